import pytest

from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import MakePlan, ReleaseWorker, RequestWorker, StartAttempt
from tests.unit.core import builders
from tests.unit.core.script import DEAR, Script, cluster, on_prem, only, rented, said

BROKEN = Failure("WorkerError", None, "the disk is read-only")


def waiting_for(price=None, members=9):
    pool = builders.pool("pool", 5, price=price)
    script = Script(cluster(pool), builders.stage(members, deadline="1h"))
    script.plan({"pool": 1})
    return script


def limits(script):
    """How many workers the planner is now told that it may have."""
    script.plan()
    script.edit(retries=script.stage.spec.retries + 1)
    script.until(script.now + 1)
    return {pool.name: pool.limit for pool in script.snapshot.pools}


def test_no_plan_gets_more_than_max_workers():
    script = Script(cluster(builders.pool("free", 3)), builders.stage(99))
    assert len(only(RequestWorker, script.plan({"free": 9}) + script.plan({"free": 9}))) == 3


def test_only_one_plan_is_asked_for_at_a_time_and_news_during_it_brings_another():
    script = Script(cluster(builders.pool("free", 1)), builders.stage(1))
    assert only(MakePlan, script.first)
    assert not only(MakePlan, script.at(1).edit(deadline="1h"))
    assert only(MakePlan, script.at(2).plan())


def test_a_lost_worker_is_announced_and_planned_around():
    after = on_prem(2).at(5).gone("free-0")
    assert said("WorkerLost", after)
    assert only(MakePlan, after)


def test_news_of_a_worker_that_has_ended_changes_nothing():
    script = rented(2)
    script.at(5).gone("cloud-0")
    revision = script.stage.revision
    assert script.gone("cloud-0") + script.end("cloud-0", 0) + script.connect("cloud-0") == []
    assert script.stage.revision == revision


def test_a_silent_worker_keeps_its_member_for_a_minute():
    script = on_prem(1)
    script.send(events.WorkerDisconnected, "free-0")
    assert not only(ReleaseWorker, script.until(59))
    assert only(ReleaseWorker, script.until(60))
    assert script.status.members.waiting == 1


def test_a_released_worker_that_connects_is_released_again():
    script = on_prem(1)
    script.edit(suspend=True)
    assert script.connect("free-0") == [ReleaseWorker("stage", "free-0")]


def test_a_priced_worker_that_never_comes_is_given_up_and_its_pool_is_tried_again_later():
    script = waiting_for(DEAR)
    after = script.until(40)
    assert only(ReleaseWorker, after)
    assert said("PoolUnavailable", after)
    script.gone("pool-0")
    assert not only(RequestWorker, script.plan({"pool": 1}))
    assert only(MakePlan, script.until(80))
    assert only(RequestWorker, script.plan({"pool": 1}))


def test_a_free_worker_keeps_its_place_in_the_queue():
    script = waiting_for()
    assert not only(ReleaseWorker, script.until(3000))
    assert script.condition("Stalled").reason == "PoolUnavailable"


def test_a_worker_on_its_way_is_released_when_the_last_member_starts():
    script = Script(cluster(builders.pool("free", 2)), builders.stage(1))
    script.plan({"free": 2})
    assert only(ReleaseWorker, script.connect("free-0")) == [ReleaseWorker("stage", "free-1")]


def test_each_refusal_doubles_the_pause():
    script, pauses = waiting_for(), []
    for index in range(3):
        script.send(events.WorkerRefused, f"pool-{index}", "exceeded quota")
        assert "exceeded quota" in script.condition("Stalled").message
        pauses.append(script.stage.uses["pool"].avoid_until - script.now)
        script.until(script.now + pauses[-1])
        script.plan({"pool": 1})
    assert pauses == [5, 10, 20]


def test_a_blocked_worker_stops_renting_until_it_starts():
    script = waiting_for()
    script.send(events.WorkerBlocked, "pool-0", "ErrImagePull", "no such image")
    assert script.condition("Stalled").reason == "ErrImagePull"
    assert limits(script) == {"pool": 1}
    script.connect("pool-0")
    assert script.condition("Stalled").status == "False"
    assert limits(script) == {"pool": 5}


def test_a_pool_that_was_blocked_is_tried_again_while_another_is_at_work():
    pools = builders.pool("free", 1), builders.pool("cloud", 5, price=DEAR)
    script = Script(cluster(*pools), builders.stage(9, deadline="1h"))
    script.hire(free=1)
    script.plan({"cloud": 1})
    script.send(events.WorkerBlocked, "cloud-1", "ErrImagePull", "the registry is away")
    assert only(ReleaseWorker, script.until(40))
    script.gone("cloud-1")
    script.until(100)
    assert limits(script) == {"cloud": 1, "free": 1}
    assert script.condition("Stalled").status == "False"


@pytest.mark.parametrize("on_reconnecting", [False, True])
def test_a_worker_that_cannot_run_members_is_dropped_and_they_keep_their_retries(on_reconnecting):
    script = on_prem(1, retries=0)
    if on_reconnecting:
        after = script.connect("free-0", ended=[script.report("free-0", 0, 0, BROKEN)])
    else:
        after = script.end("free-0", 0, 0, BROKEN)
    assert only(ReleaseWorker, after)
    assert script.status.members.waiting == 1


def test_a_member_that_needs_more_than_a_whole_lifetime_fails():
    script = rented(1, terms={"maxWorkerLifetime": "100s"}, retries=0)
    assert only(ReleaseWorker, script.until(100))
    assert "maxWorkerLifetime" in script.status.failures[0].message


def test_a_deleted_pool_finishes_its_running_members_and_keeps_its_bill():
    script = rented(5)
    script.reactor.handle(events.PoolRemoved(1, "cloud"))
    assert not only(ReleaseWorker, script.until(10))
    assert only(ReleaseWorker, script.finish("cloud-0", 0))
    script.gone("cloud-0")
    assert (script.status.members.succeeded, script.status.cost) == (1, 10)
    assert script.condition("Stalled").reason == "NoUsablePool"


def test_a_pool_that_is_made_again_counts_the_workers_that_it_still_has():
    script = on_prem(5, workers=2)
    script.reactor.handle(events.PoolRemoved(0, "free"))
    script.reactor.handle(events.PoolSeen(0, builders.pool("free", 3)))
    assert len(only(RequestWorker, script.plan({"free": 3}))) == 1


def test_suspending_stops_attempts_and_resuming_runs_them_again():
    script = on_prem(1, retries=0)
    assert only(ReleaseWorker, script.edit(suspend=True))
    script.gone("free-0")
    assert script.status.phase == "Suspended"
    assert not script.until(1000)
    assert only(MakePlan, script.edit(suspend=False))
    assert only(StartAttempt, script.hire(free=1))[0].attempt == AttemptId(0, 1)


def test_a_worker_that_is_publishing_when_the_stage_is_suspended_goes_right_after():
    script = on_prem(2)
    script.end("free-0", 0)
    assert not only(ReleaseWorker, script.edit(suspend=True))
    assert only(ReleaseWorker, script.published("free-0", 0))
