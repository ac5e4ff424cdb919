import pytest

from stretto.local.variables import expand


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("$(A)-$(A)", "1-1"),
        ("$(UNKNOWN)", "$(UNKNOWN)"),
        ("$$(A)", "$(A)"),
        ("$$$(A)", "$1"),
        ("$$$$", "$$"),
        ("$A ${A} $ $(A", "$A ${A} $ $(A"),
        ("$(NESTED)", "$(A)"),
        ("$(EMPTY)", ""),
    ],
)
def test_references_expand_as_on_a_kubelet(text, expanded):
    assert expand(text, {"A": "1", "NESTED": "$(A)", "EMPTY": ""}) == expanded
