from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import (
    CancelAttempt,
    Publish,
    ReleaseWorker,
    RequestWorker,
    StartAttempt,
)
from tests.unit.core import builders
from tests.unit.core.script import CRASH, DEAR, Script, cluster, on_prem, only, rented


def test_nothing_starts_until_the_workers_have_said_what_they_run():
    script = on_prem(5, workers=2).write().restart(5)
    assert not only(StartAttempt, script.connect("free-0", ended=[script.report("free-0", 0)]))
    back = script.connect("free-1", [(AttemptId(2, 0), 1)], [script.report("free-1", 1)])
    assert only(StartAttempt, back) == [StartAttempt("stage", "free-0", AttemptId(3, 0))]
    assert not only(CancelAttempt, back)


def test_a_worker_that_does_not_come_back_holds_the_others_up_only_briefly():
    script = on_prem(5, workers=2).write().restart(5)
    script.connect("free-0", ended=[script.report("free-0", 0)])
    assert only(StartAttempt, script.until(15))
    assert only(ReleaseWorker, script.until(65)) == [ReleaseWorker("stage", "free-1")]


def test_a_recorded_winner_is_published_and_not_run_again():
    script = on_prem(1)
    script.end("free-0", 0)
    back = script.write().restart(5).connect("free-0")
    assert only(Publish, back) == [Publish("stage", "free-0", AttemptId(0, 0), "free-0")]
    assert not only(StartAttempt, back)


def test_a_failure_that_is_recorded_and_told_again_costs_one_retry():
    script = on_prem(1, retries=1)
    script.end("free-0", 0, 0, CRASH)
    script = script.write().restart(5)
    script.connect("free-0", [(AttemptId(0, 1), 1)], [script.report("free-0", 0, 0, CRASH)])
    assert script.status.members.running == 1
    script.end("free-0", 0, 1, CRASH)
    assert script.status.members.failed == 1


def test_a_long_absence_is_not_billed_beyond_the_grant():
    script = rented(1).write()
    granted = script.stage.workers["cloud-0"].granted
    script = script.restart(9000)
    script.send(events.WorkerEnded, "cloud-0", None)
    assert script.status.cost == granted


def test_a_worker_that_was_released_is_billed_to_the_end_that_its_pod_shows():
    script = rented(1)
    script.at(10).finish("cloud-0", 0)
    script = script.write().restart(9000)
    assert only(ReleaseWorker, script.first)
    script.send(events.WorkerEnded, "cloud-0", 12)
    assert (script.status.phase, script.status.cost) == ("Succeeded", 12)


def test_a_result_is_heard_before_its_worker_is_found_too_old():
    script = rented(1, terms={"maxWorkerLifetime": "100s"}, retries=0).write().restart(120)
    assert only(Publish, script.connect("cloud-0", ended=[script.report("cloud-0", 0)]))
    assert script.status.members.failed == 0


def test_a_stage_that_ended_late_still_publishes_its_winners():
    script = on_prem(3, deadline="100s", whenLate="Fail")
    script.at(99).end("free-0", 0)
    script.until(100)
    script = script.write().restart(101)
    assert only(Publish, script.connect("free-0", [(AttemptId(1, 0), 2)]))
    assert only(ReleaseWorker, script.published("free-0", 0))


def test_a_finished_stage_never_starts_again():
    script = on_prem(1)
    script.finish("free-0", 0)
    script.gone("free-0")
    script = script.write().restart(5)
    assert script.first + script.until(1000) == []
    assert script.status.phase == "Succeeded"


def test_reading_the_ledger_again_does_not_count_workers_twice():
    script = rented(5, workers=2).write()
    pool = script.reactor.pools["cloud"]
    before = pool.workers, pool.core_hours_reserved, pool.core_hours_used
    Script(script.reactor, script.stage.resource, script.stored, 5)
    assert (pool.workers, pool.core_hours_reserved, pool.core_hours_used) == before


def unplaced(pool, **spec):
    """The ledger has two workers' pods, but not that they have nodes."""
    script = Script(cluster(pool), builders.stage(2, deadline="1h", **spec))
    for each in only(RequestWorker, script.plan({pool.metadata.name: 2})):
        script.send(events.WorkerCreated, each.worker, "uid")
    return script.write()


def test_a_worker_whose_node_the_ledger_missed_is_waited_for_too():
    script = unplaced(builders.pool("free", 2), maxRunning=1).restart(5)
    for worker in ("free-0", "free-1"):
        script.send(events.WorkerPlaced, worker, 1)
    assert not only(StartAttempt, script.connect("free-0"))
    assert not only(StartAttempt, script.connect("free-1", [(AttemptId(0, 0), 3)]))


def test_a_pod_that_went_unseen_is_billed_though_the_ledger_missed_its_node():
    script = unplaced(builders.pool("cloud", 2, price=DEAR)).restart(9000)
    granted = script.stage.workers["cloud-0"].granted
    script.send(events.WorkerEnded, "cloud-0", None)
    assert script.status.cost == granted


def test_a_pod_that_ran_out_of_memory_unseen_fails_no_member_that_it_may_have_finished():
    script = on_prem(2, retries=0).write().restart(50)
    script.gone("free-0", Failure("OutOfMemory", 137))
    assert (script.status.members.failed, script.status.members.waiting) == (0, 2)


def test_no_attempt_gets_the_number_of_one_that_its_worker_still_holds():
    script = on_prem(1, benchmark={"fraction": 0.1}).write().restart(5)
    held = AttemptId(0, 0, benchmark=True)
    script.plan(probes={"free": (0,)})
    ended = events.AttemptEnded(5, "stage", "free-0", held, "succeeded", 1.0)
    started = only(StartAttempt, script.connect("free-0", ended=[ended]))
    assert [each.attempt for each in started] == [AttemptId(0, 1, benchmark=True)]


def test_a_release_that_waits_for_the_ledger_does_not_end_the_bill():
    script = rented(1)
    script.at(10).finish("cloud-0", 0)
    script.until(200)
    assert (script.status.phase, script.status.cost) == ("Running", 200)
    script.send(events.WorkerDeleted, "cloud-0")
    script.until(300)
    assert (script.status.phase, script.status.cost) == ("Succeeded", 260)


def test_a_late_answer_about_an_earlier_winner_does_not_revoke_the_next():
    script = on_prem(1)
    script.end("free-0", 0)
    script = script.write().restart(5)
    script.connect("free-0")
    gone = events.PublishEnded, "free-0", 0, "gone", "", 0
    script.send(*gone)
    script.end("free-0", 0, attempt=1)
    assert not only(StartAttempt, script.send(*gone))
    script.published("free-0", 0)
    assert script.status.members.succeeded == 1
