import pytest

from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import Acknowledge, CancelAttempt, Publish, StartAttempt
from stretto.core.planning.plan import Lease
from tests.unit.core.script import CRASH, on_prem, only, said


def start(worker, member, attempt=0):
    return StartAttempt("stage", worker, AttemptId(member, attempt))


def test_a_member_has_succeeded_only_once_it_is_published():
    script = on_prem(2)
    ended = script.end("free-0", 0)
    assert only(Publish, ended) == [Publish("stage", "free-0", AttemptId(0, 0), "free-0")]
    assert only(StartAttempt, ended) == [start("free-0", 1)]
    assert script.status.members.succeeded == 0
    script.published("free-0", 0)
    assert script.status.members.succeeded == 1


def test_a_result_that_is_told_twice_counts_once():
    script = on_prem(2)
    script.finish("free-0", 0)
    assert script.finish("free-0", 0) == [Acknowledge("stage", "free-0", AttemptId(0, 0))]
    assert (script.status.members.succeeded, script.status.pools[0].succeeded) == (1, 1)


def test_a_failing_member_is_retried_and_then_fails_with_its_cause():
    script = on_prem(2, retries=1)
    assert only(StartAttempt, script.end("free-0", 0, 0, CRASH)) == [start("free-0", 0, 1)]
    last = script.end("free-0", 0, 1, CRASH)
    assert only(StartAttempt, last) == [start("free-0", 1)]
    assert said("MemberFailed", last) == [
        "No retry is left: member 0 failed with ExitCode 3: diverged"
    ]


def test_a_retry_that_its_own_worker_may_not_take_goes_to_an_idle_one():
    script = on_prem(2, workers=2)
    script.end("free-1", 1)
    script.plan(leases={"free-0": Lease(last_start=1)})
    assert only(StartAttempt, script.at(5).end("free-0", 0, 0, CRASH)) == [start("free-1", 0, 1)]


@pytest.mark.parametrize("reason", ["CannotStart", "BadInput"])
def test_a_failure_that_cannot_pass_is_not_retried(reason):
    script = on_prem(1, retries=5)
    script.end("free-0", 0, 0, Failure(reason))
    assert [failure.reason for failure in script.status.failures] == [reason]


def test_a_long_message_keeps_its_start_and_its_end():
    script = on_prem(1, retries=0)
    script.end("free-0", 0, 0, Failure("ExitCode", 1, f"first {'x' * 9000} last"))
    message = script.status.failures[0].message
    assert (message[:5], message[-4:]) == ("first", "last")
    assert len(message) < 1100


def test_a_lost_worker_costs_its_member_no_retry():
    script = on_prem(1, retries=1)
    script.gone("free-0")
    assert only(StartAttempt, script.hire(free=1)) == [start("free-1", 0, 1)]
    assert only(StartAttempt, script.end("free-1", 0, 1, CRASH)) == [start("free-1", 0, 2)]


def test_another_worker_publishes_what_a_lost_one_had_won():
    script = on_prem(2, workers=2)
    script.end("free-0", 0)
    after = script.gone("free-0") + script.end("free-1", 1)
    assert Publish("stage", "free-1", AttemptId(0, 0), "free-0") in after
    assert not only(StartAttempt, after)


@pytest.mark.parametrize(("result", "tries"), [("gone", 1), ("error", 5)])
def test_outputs_that_cannot_be_published_cost_a_retry(result, tries):
    def refuse():
        return [order for _ in range(tries) for order in script.published("free-0", 0, result)]

    script = on_prem(1, retries=1)
    script.end("free-0", 0)
    assert only(StartAttempt, refuse()) == [start("free-0", 0, 1)]
    script.end("free-0", 0, 1)
    refuse()
    assert script.status.failures[0].reason == "StoreError"
    assert script.status.pools[0].succeeded == 0


def test_a_worker_that_was_given_up_cannot_deliver_a_second_result():
    script = on_prem(2, workers=2)
    script.send(events.WorkerDisconnected, "free-0")
    script.until(61)
    assert only(StartAttempt, script.finish("free-1", 1)) == [start("free-1", 0, 1)]
    assert not only(Publish, script.end("free-0", 0))
    assert script.stage.running == 1


def test_a_worker_that_returns_too_late_drops_its_outputs_unless_they_had_won():
    script = on_prem(3, workers=1)
    script.end("free-0", 0)
    script.send(events.WorkerDisconnected, "free-0")
    script.until(61)
    orders = script.connect("free-0", ended=[script.report("free-0", m) for m in (0, 1)])
    assert [each.attempt.member for each in only(Acknowledge, orders)] == [1]


def test_an_order_that_never_arrived_is_given_again():
    script = on_prem(1)
    script.send(events.WorkerDisconnected, "free-0")
    assert only(StartAttempt, script.connect("free-0")) == [start("free-0", 0)]


def test_a_worker_that_reconnects_carries_on():
    script = on_prem(3, cpu=2)
    script.send(events.WorkerDisconnected, "free-0")
    back = script.at(9).connect("free-0", [(AttemptId(1, 0), 9)], [script.report("free-0", 0)])
    assert [each.attempt.member for each in only(Publish, back)] == [0]
    assert only(StartAttempt, back) == [start("free-0", 2)]
    assert not only(CancelAttempt, back)


def test_an_attempt_at_a_member_that_runs_elsewhere_is_cancelled():
    script = on_prem(2, workers=2)
    back = script.connect("free-1", [(AttemptId(1, 0), 1), (AttemptId(0, 0), 1)])
    assert only(CancelAttempt, back) == [CancelAttempt("stage", "free-1", AttemptId(0, 0))]


@pytest.mark.parametrize("nonsense", [-1, 0.2, 7, float("nan")])
def test_progress_that_goes_back_or_is_nonsense_is_ignored(nonsense):
    script = on_prem(1)
    for progress in (0.5, nonsense):
        script.send(events.AttemptProgressed, "free-0", AttemptId(0, 0), progress)
    assert script.stage.workers["free-0"].running[AttemptId(0, 0)].progress == 0.5
