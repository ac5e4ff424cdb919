import pytest

from stretto.controller.promql import selectors


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("1e3 * 0x1f + .5 - Inf * NaN + time()", []),
        ('a:b{c="}", d=~\'#"\'} # e{f', [('a:b{c="}", d=~\'#"\'}', 0)]),
        ('a {\n b="c", # it\'s d\n}', [('a{\n b="c",  \n}', 0)]),
        ('{__name__="a"} or {b=`\\`}', [('{__name__="a"}', 0), ("{b=`\\`}", 0)]),
        ("SUM BY (a, b) (c) / sum(d) without (e)", [("c", 0), ("d", 0)]),
        ("a > bool on (b) group_left (c) d unless ignoring () e", [("a", 0), ("d", 0), ("e", 0)]),
        ("a * on () group_right b", [("a", 0), ("b", 0)]),
        ('label_replace(a, "b", "c(", "d", "[5m]")', [("a", 0)]),
        ("a + rate(b[1h30m])", [("a", 0), ("b", 5400)]),
        ("a + max_over_time((rate(b[1m]) + c)[1h:5m])", [("a", 0), ("b", 3660), ("c", 3600)]),
        ("a / a offset 1d + rate(b[5m] @ end())", [("a", 0)]),
        ("a + max_over_time(sum(b)[1h:] offset -5m)", [("a", 0)]),
    ],
)
def test_selectors_are_found_with_how_far_they_look_back(query, found):
    assert [(each.text, each.window) for each in selectors(query) if not each.shifted] == found
