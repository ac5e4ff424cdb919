import pytest

from stretto.controller.conduct import Conduct
from stretto.dispatch import protocol as p
from stretto.dispatch.wire import ProtocolError
from tests.unit.core.script import on_prem

FIRST = p.AttemptId(0, 0)
MANY = [p.AttemptId(member, 0) for member in range(100)]


def test_a_worker_is_not_barred_for_members_that_started_before_its_slots_were_lowered():
    script = on_prem(100, cpu=64)
    script.edit(template=script.stage.spec.template.manifest() | {"memory": "2Gi"})
    (worker,) = script.stage.workers.values()
    said = p.Inventory(tuple(p.Running(each, 1) for each in MANY[:64]))
    assert Conduct(worker).inventory(script.stage, worker, said, 60.0) == said


def judged(said):
    stage = on_prem(100).stage
    (worker,) = stage.workers.values()
    conduct = Conduct(worker)
    check = conduct.inventory if isinstance(said, p.Inventory) else conduct.report
    try:
        return check(stage, worker, said, 60.0)
    except ProtocolError as error:
        assert conduct.offence == str(error)
        raise


@pytest.mark.parametrize(
    "said",
    [
        p.Ended(FIRST, "failed", 50, p.Failure("ExitCode", 3, "diverged"), "{}", ago=5),
        p.Ended(FIRST, "lost", 1),
        p.Progress((p.Reading(FIRST, 0.5),)),
        p.Published(0, "error", "the store is full"),
        p.Inventory((p.Running(FIRST, 9),), tuple(p.Ended(a, "succeeded", 1) for a in MANY[1:])),
    ],
)
def test_what_an_agent_says_passes_unchanged(said):
    assert judged(said) == said


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (p.Ended(p.AttemptId(100, 0), "succeeded", 1), "does not have"),
        (p.Progress(tuple(p.Reading(each, 0.5) for each in MANY)), "slots"),
        (p.Inventory(running=tuple(p.Running(each, 1) for each in MANY)), "slots"),
        (p.Inventory(ended=tuple(p.Ended(each, "cancelled", 1) for each in MANY)), "gives up"),
    ],
)
def test_what_no_agent_says_bars_the_worker(said, words):
    with pytest.raises(ProtocolError, match=words):
        judged(said)


def test_times_and_messages_are_cut_to_what_is_possible():
    failure = p.Failure("WorkerError", None, "\ud800" * 10**6)
    ended = judged(p.Ended(FIRST, "failed", 1e308, failure, ago=1e308))
    assert ended.seconds == ended.ago == 3660
    assert ended.failure.message == "?" * 2000


def give_up(conduct, stage, worker, outcome, now):
    attempt = p.AttemptId(0, stage.members.attempts[0])
    conduct.report(stage, worker, p.Ended(attempt, outcome, 1), now)


def test_a_worker_is_not_barred_for_trials_that_it_was_told_to_cancel():
    stage = on_prem(100).stage
    (worker,) = stage.workers.values()
    conduct = Conduct(worker)
    for number in range(100):
        conduct.started[trial := p.AttemptId(0, number, benchmark=True)] = True
        conduct.report(stage, worker, p.Ended(trial, "cancelled", 1), 60.0)
    assert not conduct.started


def test_a_lead_may_lose_mates_for_ever_but_not_all_the_time():
    stage = on_prem(100).stage
    (worker,) = stage.workers.values()
    worker.gang, conduct = 0, Conduct(worker)
    for minute in range(100):
        give_up(conduct, stage, worker, "lost", 60.0 * minute)
    with pytest.raises(ProtocolError, match="gives up"):
        for second in range(100):
            give_up(conduct, stage, worker, "lost", 6000.0 + second)
