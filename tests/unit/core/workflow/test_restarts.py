"""A workflow's promises hold whenever the operator is killed. Each run comes from its seed."""

import math
import os

import pytest

from stretto.core.ledger import Stored
from stretto.core.workflow import ledger, status
from tests.unit.core.rough_world import UID
from tests.unit.core.workflow import generated
from tests.unit.core.workflow.rough_flow import RoughFlow

WORLDS = int(os.environ.get("STRETTO_WORLDS", "20"))


@pytest.mark.parametrize("seed", range(WORLDS))
def test_the_promises_hold_through_restarts_at_any_moment(seed):
    world = RoughFlow(seed, real_plans=seed % 20 == 9)
    world.run(until=2500)
    workflow, final = world.stage, status.status(world.stage, world.now)

    assert not world.started_after_recording
    assert not world.started_too_soon
    assert all(len(winners) == 1 for winners in world.published.values())
    assert all(world.most_pods[name] <= p.spec.max_workers for name, p in world.pools.items())
    assert all(pod.ended is not None for pod in world.pods.values())
    assert not any(pool.live for pool in world.reactor.pools.values())

    # A second of a cloud pod costs one unit, if it ever had a machine.
    rented = [pod for pod in world.pods.values() if pod.pool == "cloud" and pod.placed]
    assert sum(pod.ended - pod.created for pod in rented) <= final.cost + 1e-3
    assert final.cost <= (workflow.spec.budget or math.inf)
    assert not world.overdrawn

    write = ledger.prepare(workflow, world.now)
    world.store(write, set())
    trace = ledger.trace(Stored(UID, world.stored))
    assert trace.cost == pytest.approx(final.cost, abs=1e-3)
    assert len({run.store_path for run in trace.steps}) == len(trace.steps)
    for run in trace.steps:
        assert run.succeeded <= sum(path == run.store_path for path, _ in world.published)

    if final.phase == "Succeeded":
        assert sum(run.succeeded for run in trace.steps) == len(world.published)
        assert not workflow.steps
        ran = sorted((run.step, tuple(run.cycles)) for run in trace.steps)
        assert ran == sorted(generated.runs(world.steps))
        survivors = {}
        for run in trace.steps:
            members = {member for path, member in world.published if path == run.store_path}
            assert members <= survivors.get(run.step, members)
            survivors[run.step] = members
    elif final.phase == "Failed":
        assert workflow.ending.reason in ("MembersFailed", "MembersLost")
        assert workflow.rerun == 2
    elif world.real_plans:
        # A real plan starts no member that the rest of the budget would not finish.
        assert workflow.spec.budget is not None
        assert status.budget_exhausted(workflow)
    else:
        assert workflow.spare_budget < 30
