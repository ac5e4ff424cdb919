"""`make fuzz` needs Atheris. This keeps its targets in step with the code without that."""

from importlib import import_module
from pathlib import Path

import pytest

import stretto
from tests.fuzz import planted

TARGETS = sorted(path.stem for path in Path(planted.__file__).parent.glob("targets/*.py"))


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_holds_for_its_seeds_and_its_bug_can_be_planted(name):
    target = import_module(f"tests.fuzz.targets.{name}")
    for seed in target.seeds():
        target.check(seed)
    file, right, _ = planted.BUGS[name]
    assert right in Path(stretto.__path__[0], file).read_text()
