"""Saved work is counted on, and workers whose end is known leave time to save it."""

import pytest

from stretto.core import events
from stretto.core.events import AttemptId
from stretto.core.instructions import CancelAttempt, ReleaseWorker, StartAttempt
from stretto.core.members import State
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec
from tests.unit.core import builders
from tests.unit.core.script import Script, cluster, on_prem, only, rented, said

STORE = {"volume": {"claimName": "results"}}
FIRST = AttemptId(0, 0)
HOUR = 3600


def simulate(pools, members, work, *, checkpoints, truths=None, **spec):
    known = {name: PoolTruth.model_validate(truth) for name, truth in (truths or {}).items()}
    simulation = Simulation(pools, known)
    world = WorldSpec(member_work=[float(work)] * members, checkpoints=checkpoints)
    uid = simulation.add(builders.stage(members, store=STORE, **spec), world)
    simulation.run()
    return simulation.reactor.stages[uid], simulation.trace(uid)


def save(script, worker, at, took=0.5, trouble=None):
    return script.send(events.AttemptSaved, worker, FIRST, at, took, trouble)


def stopped(script, worker, seconds, saved):
    more = None, 0.0, events.Findings(), False, saved
    return script.send(events.AttemptEnded, worker, FIRST, "cancelled", seconds, *more)


def interval(**terms):
    script = Script(cluster(builders.pool("free", 1, **terms)), builders.stage(1, store=STORE))
    return only(StartAttempt, script.hire(free=1))[0].checkpoint_interval


def test_a_pool_that_loses_workers_saves_more_often():
    assert 10 < interval(preemptible=True) < interval() / 3 < 200


def test_checkpoints_that_are_slow_to_copy_are_taken_less_often():
    script = on_prem(2, store=STORE)
    save(script.at(50), "free-0", 5, took=100)
    assert only(StartAttempt, script.end("free-0", 0))[0].checkpoint_interval == 600


def test_the_spec_may_name_the_interval():
    script = on_prem(2, store=STORE, checkpointInterval="2s")
    assert only(StartAttempt, script.end("free-0", 0))[0].checkpoint_interval == 2


def test_the_planner_is_told_of_saved_work_also_after_a_restart():
    script = on_prem(1, store=STORE)
    save(script.at(80), "free-0", 75)
    script.gone("free-0")
    script = script.write().restart(90)
    assert script.snapshot.saved[0].seconds == 75


def test_a_resumed_attempt_measures_the_whole_member():
    script = on_prem(1, store=STORE)
    save(script.at(80), "free-0", 75)
    script.gone("free-0")
    script.hire(free=1)
    more = None, 0.0, events.Findings(), True
    script.at(105).send(events.AttemptEnded, "free-1", AttemptId(0, 1), "succeeded", 25, *more)
    timing = script.stage.uses["free"].timings[-1]
    assert (timing.seconds, timing.whole) == (100, True)


def test_trouble_with_checkpoints_is_said_once():
    script = on_prem(1, store=STORE)
    assert (
        "the disk is full"
        in said("CheckpointFailed", save(script, "free-0", None, 0, "the disk is full"))[0]
    )
    assert not said("CheckpointFailed", save(script, "free-0", None, 0, "still"))


def test_suspending_lets_members_save_before_their_workers_go():
    script = on_prem(1, store=STORE)
    save(script.at(10), "free-0", 5)
    orders = script.at(100).edit(suspend=True)
    assert only(CancelAttempt, orders)[0].within > 5
    assert not only(ReleaseWorker, orders)

    assert only(ReleaseWorker, stopped(script.at(101), "free-0", 101, saved=100))
    assert script.stage.saved[0].seconds == 100


def test_a_member_that_does_not_answer_holds_no_suspension_up():
    script = on_prem(1, store=STORE)
    save(script.at(10), "free-0", 5)
    script.edit(suspend=True)
    assert only(ReleaseWorker, script.until(30))


def test_members_save_before_the_budget_runs_out():
    script = rented(1, store=STORE, budget=500)
    save(script.at(10), "cloud-0", 5)
    assert not only(CancelAttempt, script.until(480))
    orders = script.until(495)
    assert only(CancelAttempt, orders)
    assert not only(ReleaseWorker, orders)
    script.until(600)
    assert script.stage.cost(600) <= 500


@pytest.mark.parametrize("checkpoints", [True, False])
def test_a_member_outlives_its_workers_only_with_checkpoints(checkpoints):
    pool = builders.pool("free", 2, maxWorkerLifetime="1h")
    stage, trace = simulate([pool], 2, 3.5 * HOUR, checkpoints=checkpoints, retries=0)

    assert all(worker.ended - worker.ready <= HOUR for worker in trace.workers)
    if checkpoints:
        assert stage.members.count(State.SUCCEEDED) == 2
        assert trace.finished < 1.01 * 3.5 * HOUR
    else:
        assert [failure.reason for failure in stage.failures] == ["Timeout"] * 2


def test_long_members_that_save_use_the_spot_pool_and_cost_less():
    pools = [
        builders.pool("spot", 20, price=0.3, preemptible=True),
        builders.pool("safe", 20, price=1),
    ]
    truths = {"spot": {"lifetimeSeconds": [2000, 5000, 900, 3500, 7000]}}
    costs = {}
    for checkpoints in (True, False):
        stage, trace = simulate(
            pools, 16, 4 * HOUR, checkpoints=checkpoints, truths=truths, deadline="20h"
        )
        assert stage.members.count(State.SUCCEEDED) == 16
        assert trace.finished <= 20 * HOUR
        costs[checkpoints] = trace.cost
    assert costs[True] < 1.3 * 16 * 4 * 0.3 < costs[False] / 2


def test_a_day_without_an_operator_is_not_taken_for_a_lost_members_runtime():
    script = on_prem(4, workers=2)
    script.at(10).gone("free-1")
    again = script.write().restart(24 * HOUR)
    again.send(events.WorkerEnded, "free-0", None)
    for each in (again, again.write().restart(25 * HOUR)):
        assert [timing.seconds for timing in each.stage.uses["free"].timings] == [10]
