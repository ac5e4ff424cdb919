import math

import pytest

from benchmarks.planner.floor import floor
from benchmarks.planner.queueing import Worker
from benchmarks.planner.sites import bill
from tests.unit.simulator import small

HOURLY = small.cloud(billingIncrement="1h")


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        # The free workers do 2 × 590 s of the 2,400. Three rented ones do the rest, and start up.
        ({}, 0.001 * (1220 + 3 * 10)),
        ({"world": {"pools": {"cloud": {"speed": 4}}}}, 0.001 * (305 + 10)),
        ({"world": {"pools": {"onprem": {"outage": [310, 900]}}}}, 0.001 * (1800 + 4 * 10)),
        ({"pools": [small.pool("onprem", 2), HOURLY]}, 3 * 3.6),
        ({"pools": [small.cloud(minimumBilled="20m")]}, 5 * 1.2),
        ({"deadline": "21m"}, 0),
        ({"pools": [small.cloud(workers=4)]}, math.inf),
        ({"deadline": "5s"}, math.inf),
    ],
)
def test_the_floor_is_what_a_hand_calculation_gives(changes, expected):
    assert floor(small.scenario(**changes)) == pytest.approx(expected)


def test_an_hour_that_the_deadline_cuts_short_is_not_counted_whole():
    pools = [small.cloud(workers=2, billingIncrement="1h")]
    # In 90 minutes, three paid hours give 3,590 + 5,390 s of work, not 3 × 3,600.
    costs = [
        floor(small.scenario(pools=pools, deadline="90m", world={"memberWork": [each] * 24}))
        for each in (374, 375)
    ]
    assert costs == pytest.approx([3 * 3.6, 4 * 3.6])


@pytest.mark.parametrize(
    ("wait", "ended", "seconds"), [(10, 100.5, 101), (10, 5, 60), (500, 600, 120), (500, 400, 0)]
)
def test_a_worker_is_billed_in_increments_and_not_for_a_long_wait(wait, ended, seconds):
    scenario = small.scenario(
        pools=[small.cloud(minimumBilled="60s")],
        world={"pools": {"cloud": {"startupSeconds": [wait]}}},
    )
    assert bill(scenario, [Worker("cloud", 0, ended=ended)]) == pytest.approx(0.001 * seconds)
