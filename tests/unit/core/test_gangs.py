"""A member that spans workers starts on all of them or on none, and half a gang does not stay."""

import pytest

from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import CancelAttempt, ReleaseWorker, RequestWorker, StartAttempt
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, only, said
from tests.unit.core.tuning import races

FIRST = AttemptId(0, 0)


def spanning(members=2, cores=2, **spec):
    template = {"image": "model", "command": ["model"], "cores": cores}
    return builders.stage(members, template=template | {"mpi": {"spanWorkers": True}}, **spec)


def at_work(**spec):
    """Member 0 runs on free-1, with ranks on free-0."""
    script = Script(cluster(builders.pool("free", 3)), spanning(retries=0, **spec))
    assert len(only(RequestWorker, script.plan({"free": 1}))) == 2
    assert not only(StartAttempt, script.connect("free-0"))
    [start] = only(StartAttempt, script.connect("free-1"))
    assert (start.worker, start.mates) == ("free-1", ("free-0",))
    return script


def test_a_gang_goes_on_to_the_next_member_together():
    [start] = only(StartAttempt, at_work().finish("free-1", 0))
    assert (start.attempt.member, start.mates) == (1, ("free-0",))


@pytest.mark.parametrize("told", ["lost", "cancelled", "failed"])
def test_losing_a_mate_ends_the_attempt_at_no_retry_and_only_it_is_replaced(told):
    script = at_work()
    orders = script.gone("free-0")
    assert only(CancelAttempt, orders) == [CancelAttempt("stage", "free-1", FIRST)]
    orders += script.send(events.AttemptEnded, "free-1", FIRST, told, 1.0, CRASH)
    assert [each.worker for each in only(RequestWorker, orders)] == ["free-2"]

    [start] = only(StartAttempt, script.connect("free-2"))
    assert (start.attempt, start.mates) == (AttemptId(0, 1), ("free-1",))


def test_losing_the_lead_frees_its_mates():
    script = at_work()
    script.gone("free-1")
    [start] = only(StartAttempt, script.connect("free-2"))
    assert (start.attempt, start.mates) == (AttemptId(0, 1), ("free-0",))


def test_a_mates_notice_is_passed_on_so_that_the_member_can_save():
    orders = at_work().send(events.WorkerLeaving, "free-0", ())
    assert only(CancelAttempt, orders) == [CancelAttempt("stage", "free-1", FIRST, 30)]


def test_ranks_that_keep_killing_their_mate_fail_the_member():
    script = at_work()
    script.gone("free-0", Failure("OutOfMemory", 137, "killed"))
    script.send(events.AttemptEnded, "free-1", FIRST, "lost", 1.0)
    assert [each.reason for each in script.status.failures] == ["OutOfMemory"]


def test_after_a_restart_a_mate_is_still_taken():
    script = at_work().write().restart(5)
    orders = script.connect("free-0") + script.connect("free-1", running=[(FIRST, 5.0)])
    assert not only(StartAttempt | ReleaseWorker | CancelAttempt, orders + script.until(100))
    assert only(StartAttempt, script.finish("free-1", 0))[0].mates == ("free-0",)


@pytest.mark.parametrize("price", [None, DEAR])
def test_half_a_gang_is_let_go(price):
    script = Script(cluster(builders.pool("pool", 2, price=price)), spanning(deadline="10h"))
    script.plan({"pool": 1})
    script.at(10).connect("pool-0")
    assert not only(ReleaseWorker, script.until(39))

    orders = script.until(51)
    assert {each.worker for each in only(ReleaseWorker, orders)} == {"pool-0", "pool-1"}
    assert said("PoolUnavailable" if price else "GangIncomplete", orders)
    assert not only(RequestWorker, orders)


def test_workers_of_one_topology_domain_work_only_with_each_other():
    script = Script(cluster(builders.pool("free", 4, topologyKey="zone")), spanning())
    script.plan({"free": 2})
    assert [worker.gang for worker in script.stage.workers.values()] == [0, 0, 2, 2]
    assert not only(StartAttempt, script.connect("free-0") + script.connect("free-2"))
    assert only(StartAttempt, script.connect("free-3"))[0].mates == ("free-2",)

    script.gone("free-1")
    script.until(6)
    assert script.stage.workers["free-3"].gang == 2


@pytest.mark.parametrize(("most", "machines"), [(2, 2), (3, 3), (4, 2), (8, 3)])
def test_two_stages_never_hold_half_a_gang_each(most, machines):
    truth = {"capacityChanges": [{"at": 0.0, "workers": machines}]}
    run = builders.Run([builders.pool("free", most)], spanning(3), 100, free=truth)
    other = run.simulation.add(spanning(3, name="other"), run.world)
    run.until(3000)
    assert run.status.phase == "Succeeded"
    assert run.simulation.reactor.stages[other].ending.succeeded


def test_the_plan_rents_whole_gangs_and_no_more_than_the_deadline_needs():
    pool = builders.pool("cloud", 100, price=DEAR, cpu=4)
    run = builders.Run([pool], spanning(60, cores=12, deadline="1000s"), 100).to_the_end()
    assert run.condition("DeadlineMet").status == "True"
    assert {len(each.mates) for each in run.trace.attempts} == {2}
    assert len(run.trace.workers) % 3 == 0
    assert 60 * 3 * 100 < run.status.cost < 1.1 * 60 * 3 * 100


def test_gangs_on_a_pool_that_loses_workers_finish_within_the_budget():
    pool = builders.pool("spot", 12, price=DEAR, preemptible=True, topologyKey="zone")
    resource = spanning(20, deadline="2h", budget=9000, retries=0)
    lives = {"lifetimeSeconds": [150.0, 900.0, 420.0, 2000.0, 60.0]}
    run = builders.Run([pool], resource, 100, spot=lives).to_the_end()
    assert run.status.phase == "Succeeded"
    assert any(each.outcome == "lost" for each in run.trace.attempts)


@pytest.mark.parametrize(("factor", "cores"), [(1.3, 4), (0.3, 8)])
def test_spanning_is_raced_like_any_other_candidate(factor, cores):
    resource = races.stage(100, None, (4, 8), span=True)
    pools = [builders.pool("free", 2, cpu=4)]
    run = races.race(resource, [{"cores": 8, "factor": factor}], pools).to_the_end()
    assert races.usual(run).cores == cores
    assert any(each.mates for each in races.trials(run))
    assert run.status.phase == "Succeeded"


def test_a_spanning_candidate_whose_gang_never_comes_is_done_without():
    resource = races.stage(20, None, (2, 4, 8), span=True)
    truth = {"capacityChanges": [{"at": 0.0, "workers": 1}]}
    run = builders.Run([builders.pool("free", 2, cpu=4)], resource, 100, free=truth).until(3000)
    assert run.status.phase == "Succeeded"
