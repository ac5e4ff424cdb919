"""The promises hold whenever the operator is killed. Each run comes from its seed alone."""

import math
import os

import pytest

from stretto.core import status
from stretto.core.members import State
from tests.unit.core.rough_world import RoughWorld

WORLDS = int(os.environ.get("STRETTO_WORLDS", "30"))


@pytest.mark.parametrize("seed", range(WORLDS))
def test_the_promises_hold_through_restarts_at_any_moment(seed):
    world = RoughWorld(seed)
    world.run(until=3000)
    stage, final = world.stage, status.status(world.stage, world.now)

    assert not world.started_after_recording
    assert all(len(winners) == 1 for winners in world.published.values())
    assert set(stage.members.having(State.SUCCEEDED).tolist()) <= world.published.keys()
    assert all(world.most_pods[name] <= p.spec.max_workers for name, p in world.pools.items())
    assert all(pod.ended is not None for pod in world.pods.values())

    # A second of a cloud pod costs one unit, if it ever had a machine.
    rented = [pod for pod in world.pods.values() if pod.pool == "cloud" and pod.placed]
    used = sum(pod.ended - pod.created for pod in rented)
    assert used <= final.cost + 1e-3
    assert final.cost <= (stage.spec.budget or math.inf)

    if stage.done:
        assert final.members.succeeded == len(world.published)
        assert final.members.succeeded + final.members.failed == final.members.total
    else:
        assert {"Stalled", "BudgetExhausted"} <= {
            condition.type for condition in final.conditions if condition.status == "True"
        }
