"""Workers wait for the next step where that pays, and are asked for ahead of it."""

from collections import Counter
from itertools import pairwise

import pytest

from stretto.core import events
from stretto.simulator.world import WorldSpec
from tests.unit.core import builders
from tests.unit.core.workflow.flows import Flow, cloud, free, group, loop, step, workflow


def test_steps_much_shorter_than_a_start_up_all_run_on_the_first_workers():
    steps = step("a", 3), step("b", 3, afterEach="a"), step("c", after=["b"])
    resource = workflow(step("prior"), group("cycle", *steps, after=["prior"], repeat={"times": 4}))
    flow = Flow(resource, [free(2, startup="1s")], a=0.05, b=0.05, c=0.05).to_the_end()
    assert (flow.status.phase, len(flow.trace.workers)) == ("Succeeded", 2)
    assert len(flow.said("WorkersPrepared")) <= 1


def test_free_workers_wait_across_a_barrier_and_the_next_step_starts_at_once():
    flow = Flow(workflow(loop(3)), [free(startup="5s")], forecast=10, analysis=3).to_the_end()
    assert len(flow.trace.workers) == 4
    for before, after in pairwise(map(flow.attempts, flow.runs)):
        assert max(each.start for each in after) - max(each.end for each in before) < 0.1


def test_workers_with_another_pod_are_ready_when_their_step_begins():
    steps = step("a"), step("b", 2, image="other", after=["a"])
    resource = workflow(group("cycle", *steps, repeat={"times": 2}))
    flow = Flow(resource, [free(startup="20s")], a=400, b=1).to_the_end()
    (a,), b = flow.attempts("cycle.a (cycle 1)"), flow.attempts("cycle.b (cycle 1)")
    assert max(each.start for each in b) - a.end < 0.1
    theirs = [w for w in flow.trace.workers if w.name in {each.worker for each in b}]
    assert min(worker.requested for worker in theirs) > a.end - 100


@pytest.mark.parametrize(("pause", "kept"), [(5, True), (100, False)])
def test_a_rented_worker_waits_only_if_that_is_cheaper_than_starting_again(pause, kept):
    steps = step("a", pools=["cloud"]), step("b", after=["a"], pools=["free"])
    resource = workflow(group("cycle", *steps, repeat={"times": 3}), budget=10_000)
    pools = [free(1, startup="1s"), cloud(1, startup="30s")]
    flow = Flow(resource, pools, a=10, b=pause).to_the_end()
    second, third = (flow.attempts(f"cycle.a (cycle {cycle})")[0] for cycle in (1, 2))
    assert (second.worker == third.worker) == kept
    assert third.start - flow.attempts("cycle.b (cycle 1)")[0].end < 3


def test_a_waiting_worker_gives_way_to_a_stage_that_wants_its_pool():
    flow = Flow(workflow(loop(2, members=2)), [free(2, startup="1s")], forecast=1, analysis=40)
    stage = builders.stage(1, cores=1)
    later = stage.metadata.model_copy(update={"creation_timestamp": "1970-01-01T00:00:20Z"})
    stage = stage.model_copy(update={"metadata": later})
    uid = flow.simulation.add(stage, WorldSpec(member_work=[1]))
    assert flow.to_the_end().status.phase == "Succeeded"
    assert flow.simulation.trace(uid).finished < 25


def test_what_happens_in_every_cycle_is_not_announced_in_every_cycle():
    steps = step("a"), step("b", image="other", after=["a"]), step("never", when="false")
    resource = workflow(group("cycle", *steps, repeat={"times": 30}), budget=10_000)
    flow = Flow(resource, [cloud(1, startup="0.1s")]).to_the_end()
    assert len(flow.trace.workers) >= 60
    said = Counter(each.reason for each in flow.trace.decisions)
    assert said["StepSkipped"] == 10
    assert max(each.time for each in flow.trace.decisions[:-1]) < flow.trace.finished / 2


def test_a_worker_that_is_asked_for_ahead_is_let_go_when_its_pool_is_removed():
    steps = step("a", pools=["free"]), step("b", image="other", after=["a"], pools=["spare"])
    resource = workflow(group("cycle", *steps, repeat={"times": 2}))
    flow = Flow(resource, [free(1), builders.pool("spare", 1, startup="20s")], a=400, b=1)
    benches = flow.until(1).workflow.benches.values()
    time = next(t for t in range(500, 900, 5) if flow.until(t) and any(b.workers for b in benches))
    flow.simulation.schedule(events.PoolRemoved(time, "spare"))
    assert not any(
        worker.pool == "spare" for worker in flow.until(time + 1).workflow.workers.values()
    )
