"""A bad node costs members no retries, and a bad member no workers without end."""

from stretto.core import events
from stretto.core.events import AttemptId
from stretto.core.instructions import Publish, ReleaseWorker, StartAttempt
from stretto.core.members import State
from tests.unit.core import builders
from tests.unit.core.script import CRASH, Script, cluster, on_prem, only, said


def fail(script, worker, times):
    orders = []
    for _ in range(times):
        [key] = script.stage.workers[worker].running
        orders += script.end(worker, key.member, key.attempt, CRASH)
    return orders


def test_a_worker_that_fails_every_member_is_dropped_and_they_keep_their_retries():
    script = on_prem(10, workers=2, retries=0)
    script.send(events.WorkerPlaced, "free-1", 0, "sick")
    script.finish("free-0", 0)
    orders = fail(script, "free-1", 3)

    assert [each.worker for each in only(ReleaseWorker, orders)] == ["free-1"]
    assert "on node sick failed 3 members" in said("WorkerFailed", orders)[0]
    assert script.stage.shunned == {"sick"}
    for each in (script, script.write().restart(5)):
        assert (each.status.members.failed, each.status.failures) == (0, [])
        assert not any(each.stage.members.failures)


def test_what_it_ate_before_any_other_worker_could_show_better_is_given_back():
    script = on_prem(30, workers=2, retries=0)
    fail(script, "free-1", 29)
    assert script.status.members.failed == 29
    script.until(60)
    assert (script.status.members.failed, script.status.members.waiting) == (0, 29)


def up_first():
    script = Script(cluster(builders.pool("free", 2, cpu=1)), builders.stage(9, cores=1, retries=0))
    script.plan({"free": 2})
    script.connect("free-0")
    fail(script, "free-0", 3)
    assert (script.stage.running, script.stage.waiting) == (0, 6)
    return script


def test_a_failing_worker_that_is_up_first_leaves_members_for_the_one_on_its_way():
    script = up_first()
    script.connect("free-1")
    script.finish("free-1", 3)
    assert said("WorkerFailed", fail(script, "free-0", 1))
    assert script.status.members.failed == 0


def test_it_goes_on_once_the_other_is_up_or_overdue():
    joined, alone = up_first(), up_first()
    joined.connect("free-1")
    alone.until(3600)
    assert joined.stage.workers["free-0"].running
    assert alone.stage.workers["free-0"].running


def test_members_that_fail_everywhere_blame_no_worker():
    script = on_prem(8, workers=2, retries=0)
    orders = fail(script, "free-0", 3) + fail(script, "free-1", 4) + fail(script, "free-0", 1)
    assert not said("WorkerFailed", orders)
    assert script.status.members.failed == 8


def test_where_sound_workers_meet_failures_too_a_few_prove_nothing():
    script = on_prem(20, workers=2, retries=0)
    fail(script, "free-0", 4)
    [key] = script.stage.workers["free-0"].running
    script.finish("free-0", key.member)
    assert not said("WorkerFailed", fail(script, "free-1", 5))


def test_a_member_under_which_workers_keep_dying_fails_in_the_end():
    script = on_prem(1, retries=0)
    for number in range(4):
        assert script.stage.members.state(0) is State.RUNNING
        cause = "container worker exited with code 137"
        script.send(events.WorkerEnded, f"free-{number}", script.now, cause, None, True)
        script.hire(free=1)
    assert [failure.reason for failure in script.status.failures] == ["WorkerCrashed"]


def test_a_worker_on_notice_hands_back_what_it_has_not_started_and_gets_no_more():
    script = on_prem(4, workers=1, cpu=2)
    orders = script.send(events.WorkerLeaving, "free-0", (AttemptId(0, 0),))
    orders += script.finish("free-0", 0)
    assert not only(StartAttempt, orders)
    assert script.stage.members.having(State.WAITING).tolist() == [1, 2, 3]
    assert script.stage.members.attempts[1] == 0


def test_a_publication_that_meets_a_failing_store_is_tried_again_without_a_new_attempt():
    script = on_prem(1)
    script.end("free-0", 0)
    orders = script.published("free-0", 0, "error")
    assert said("StoreUnavailable", orders)
    assert only(Publish, orders)
    assert not only(StartAttempt, orders)
    script.published("free-0", 0)
    assert script.stage.ending.succeeded
