"""What one run of a step passes on to the next."""

import numpy as np
import pytest

from stretto.core.planning.plan import Order, Pace, Plan
from stretto.core.workflow import lessons
from tests.unit.core.workflow.flows import Flow, free, step, workflow


def test_a_pool_remembers_the_members_of_earlier_cycles_too():
    flow = Flow(workflow(step("a", 4, repeat={"times": 3}))).to_the_end()
    (remembered,) = flow.workflow.pools["free"].runtimes.values()
    assert 8 <= remembered.samples <= 12


def test_a_member_that_was_slow_in_one_cycle_starts_first_in_the_next():
    resource = workflow(step("a", 8, repeat={"times": 2}))
    flow = Flow(resource, [free(1, startup="0.1s")], a=[0.01] * 7 + [0.1]).to_the_end()
    first = [flow.attempts(f"a (cycle {cycle})")[0].member for cycle in (0, 1)]
    assert first == [0, 7]


def test_a_slower_pool_is_judged_by_what_a_member_is_expected_to_lose_there():
    order = Order(np.arange(2), np.ones(2), np.full(2, 5.0), np.ones(2))
    paces = {"fast": Pace(10, 10, 99), "slow": Pace(12, 15, 99)}
    bolder = lessons.emboldened(Plan(0, 1, order=order, paces=paces)).paces
    assert (bolder["fast"].wary, bolder["slow"].wary) == pytest.approx((10, 11))
