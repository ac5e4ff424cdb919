"""No expression may keep the operator, which all workflows share, busy for long."""

import pytest

from stretto.core.workflow.expressions import Expression, ExpressionError

COPYING = [
    "size(a.summaries.filter(s, s.misfit >= 0)) > 0",
    "0 in a.summaries.map(s, s.misfit)",
    "a.summaries.all(s, s.misfit >= a.summaries[0].misfit)",
]


def ensemble(size):
    return {"a": {"summaries": [{"misfit": member} for member in range(size)]}}


@pytest.mark.parametrize("text", COPYING)
def test_a_loop_that_copies_at_every_turn_is_refused_for_a_large_ensemble_only(text):
    assert Expression(text).holds(ensemble(128))
    with pytest.raises(ExpressionError, match="too long over a list of 4,000"):
        Expression(text).holds(ensemble(4000))


def test_all_and_exists_take_a_large_ensemble():
    text = "a.summaries.all(s, s.misfit >= 0) && a.summaries.exists(s, s.misfit == 9999)"
    assert Expression(text).holds(ensemble(10_000))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1].all(x, ([2].exists(y, x < y)))", "not inside each other"),
        (" && ".join(["[1].all(x, x > 0)"] * 5), "4 times"),
        ("size(['a']" + ".map(x, x + x + x)" * 4 + ") > 0", "81 times as large"),
    ],
)
def test_loops_that_could_get_out_of_hand_do_not_compile(text, message):
    with pytest.raises(ExpressionError, match=message):
        Expression(text)
