import math

from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import ReleaseWorker, StartAttempt
from stretto.core.planning.plan import Lease, Pace
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, on_prem, only, rented, said

OUT_OF_MEMORY = Failure("OutOfMemory", 137)


def members(instructions):
    return [each.attempt.member for each in only(StartAttempt, instructions)]


def test_a_worker_runs_as_many_members_as_its_cores_allow():
    script = Script(cluster(builders.pool("free", 1, cpu=7)), builders.stage(9, cores=2))
    assert members(script.hire(free=1)) == [0, 1, 2]


def test_max_running_holds_and_raising_it_takes_effect_at_once():
    script = on_prem(9, workers=4, maxRunning=2)
    assert script.stage.running == 2
    assert members(script.finish("free-0", 0)) == [2]
    assert members(script.edit(maxRunning=4)) == [3, 4]


def test_a_worker_that_max_running_leaves_idle_is_let_go_for_that_reason():
    pool = builders.pool("cloud", 2, price=DEAR)
    script = Script(cluster(pool), builders.stage(9, deadline="1h", maxRunning=1))
    (message,) = said("WorkersReleased", script.hire(cloud=2) + script.until(5))
    assert "maxRunning" in message


def test_a_worker_is_released_when_no_member_waits_and_its_result_is_published():
    script = on_prem(2, workers=2)
    assert not only(ReleaseWorker, script.end("free-0", 0))
    assert only(ReleaseWorker, script.published("free-0", 0)) == [ReleaseWorker("stage", "free-0")]


def test_a_worker_takes_no_member_after_its_lease():
    script = on_prem(9)
    script.plan(leases={"free-0": Lease(last_start=10)})
    assert members(script.at(10).finish("free-0", 0)) == [1]
    after = script.at(11).finish("free-0", 1)
    assert not members(after)
    assert only(ReleaseWorker, after)


def test_a_slow_worker_gets_a_member_that_it_can_finish_in_time():
    script = Script(cluster(builders.pool("free", 1)), builders.stage(2, weights=[4, 0.25]))
    script.plan({"free": 1}, paces={"free": Pace(100, 100, finish_by=200)})
    assert members(script.connect("free-0")) == [1]


def test_a_first_timing_on_a_priced_worker_waits_for_the_plan_that_weighs_it():
    script = rented(9)
    assert not members(script.at(10).finish("cloud-0", 0))
    assert members(script.plan(paces={"cloud": Pace(10, 10, math.inf)})) == [1]


def test_a_benchmark_runs_first_and_leaves_its_member_waiting():
    resource = builders.stage(3, benchmark={"fraction": 0.1})
    script = Script(cluster(builders.pool("free", 1)), resource)
    script.plan({"free": 1}, probes={"free": (2,)})
    (started,) = only(StartAttempt, script.connect("free-0"))
    assert started.attempt == AttemptId(2, 0, benchmark=True)
    assert (script.status.phase, script.status.members.waiting) == ("Benchmarking", 3)


def test_any_number_of_members_may_have_started_since_a_plan_chose_to_screen_them():
    script = on_prem(3000, benchmark={"fraction": 0.1})
    for member in range(2000):
        script.finish("free-0", member)
    script.plan(screening=tuple(range(3000)))
    (started,) = only(StartAttempt, script.finish("free-0", 2000))
    assert started.attempt == AttemptId(2001, 0, benchmark=True)


def test_members_that_shared_a_killed_worker_run_alone_until_the_culprit_is_known():
    script = on_prem(2, cpu=2, retries=0)
    script.gone("free-0", OUT_OF_MEMORY)
    assert script.status.members.failed == 0
    assert members(script.hire(free=1)) == [0]
    assert members(script.finish("free-1", 0, 1)) == [1]
    script.gone("free-1", OUT_OF_MEMORY)
    assert [(f.member, f.reason) for f in script.status.failures] == [(1, "OutOfMemory")]


def test_a_worker_that_is_given_up_counts_against_max_running_until_it_is_gone():
    script = on_prem(1, workers=2, maxRunning=1)
    script.gone("free-1")
    script.send(events.WorkerDisconnected, "free-0")
    script.until(60)
    assert not only(StartAttempt, script.hire(free=1))
    assert [each.worker for each in only(StartAttempt, script.gone("free-0"))] == ["free-2"]
