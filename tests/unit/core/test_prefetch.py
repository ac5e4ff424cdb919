import math

import pytest

from stretto.core import events, prefetch
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import Publish, RecallAttempt, ReleaseWorker, StartAttempt
from stretto.core.planning.plan import Lease, Pace
from tests.unit.core import builders
from tests.unit.core.script import Script, cluster, only

OOM = Failure("OutOfMemory", 137)


def ahead(instructions):
    return [each.attempt.member for each in only(StartAttempt, instructions) if each.ahead]


def at_once(instructions):
    return [(e.worker, e.attempt.member) for e in only(StartAttempt, instructions) if not e.ahead]


def recalled(instructions):
    return [each.attempt.member for each in only(RecallAttempt, instructions)]


def join(script, worker, *, queues=True, running=(), ended=()):
    return script.send(events.WorkerConnected, worker, running, ended, False, queues)


def paced(script, seconds, **more):
    return script.plan(paces={"free": Pace(seconds, seconds, math.inf)}, **more)


def busy(members=100, seconds=0.5, workers=1, queues=True, **spec):
    """free-0 has finished member 0 and runs member 1. Returns what it was sent then, too."""
    script = Script(cluster(builders.pool("free", 2)), builders.stage(members, cores=1, **spec))
    script.plan({"free": workers})
    join(script, "free-0", queues=queues)
    paced(script, seconds)
    (first,) = script.stage.workers["free-0"].running
    return script, script.finish("free-0", first.member)


def test_a_worker_gets_a_second_of_short_members_ahead_and_they_count_as_waiting():
    script, sent = busy(seconds=0.25)
    assert (at_once(sent), ahead(sent)) == ([("free-0", 1)], [2, 3, 4, 5])
    assert (script.status.members.running, script.status.members.waiting) == (1, 98)


@pytest.mark.parametrize(
    "why",
    [{"seconds": 60}, {"queues": False}, {"maxRunning": 1}, {"members": {"count": 100, "min": 9}}],
    ids=["long members", "an agent that cannot", "licences", "members may be skipped"],
)
def test_nothing_is_sent_ahead_with(why):
    script, sent = busy(**why)
    assert len(at_once(sent)) == 1
    assert not ahead(sent) and not script.stage.members.reserved


def test_a_worker_that_has_finished_nothing_gets_nothing_ahead():
    script, _ = busy(workers=2)
    sent = join(script, "free-1")
    assert (at_once(sent), ahead(sent)) == ([("free-1", 4)], [])


def test_each_end_begins_the_next_in_the_queue_with_no_order_to_start_it():
    script, _ = busy()
    sent = script.at(5).end("free-0", 1)
    assert (at_once(sent), ahead(sent)) == ([], [4])
    running = script.stage.workers["free-0"].running
    assert {key.member: each.start for key, each in running.items()} == {2: 5}


def test_a_member_may_end_while_the_one_before_it_still_stores_its_outputs():
    script, _ = busy()
    published = only(Publish, script.end("free-0", 2) + script.end("free-0", 1))
    assert [each.attempt for each in published] == [AttemptId(2, 0), AttemptId(1, 0)]
    assert list(script.stage.workers["free-0"].running) == [AttemptId(3, 0)]


def test_the_last_members_are_kept_for_whichever_worker_is_free():
    _, sent = busy(members=3, workers=2)
    assert ahead(sent) == []


def test_members_behind_a_straggler_go_to_a_worker_that_has_run_out():
    script, sent = busy(members=6, workers=2)
    assert ahead(sent) == [2, 3]
    join(script, "free-1")
    script.finish("free-1", 4)
    sent = script.finish("free-1", 5)
    assert recalled(sent) == [2, 3] and not only(ReleaseWorker, sent)
    sent = script.send(events.AttemptsReturned, "free-0", (AttemptId(2, 0), AttemptId(3, 0)))
    assert at_once(sent) == [("free-1", 2)]


def test_a_recalled_member_that_had_begun_stays_where_it_is():
    script, _ = busy()
    assert recalled(paced(script, 0.5, leases={"free-0": Lease(-math.inf)})) == [2, 3]
    script.end("free-0", 1)
    script.send(events.AttemptsReturned, "free-0", (AttemptId(3, 0),))
    assert list(script.stage.workers["free-0"].running) == [AttemptId(2, 0)]
    assert script.stage.members.first_waiting() == 3


def test_a_queue_is_recalled_when_the_worker_s_lease_ends():
    script, _ = busy()
    assert not recalled(paced(script, 0.5, leases={"free-0": Lease(30)}))
    assert recalled(script.until(31)) == [2, 3]


def test_a_lost_worker_s_queue_goes_back_untouched():
    script, _ = busy(workers=2)
    script.gone("free-0")
    join(script, "free-1")
    sent = only(StartAttempt, script.end("free-1", 1, attempt=1))
    assert sent[0].attempt == AttemptId(2, 0)


def test_what_a_worker_did_of_its_queue_during_a_restart_is_not_run_again():
    script, _ = busy()
    script = script.write().restart(10)
    ended = script.report("free-0", 1), script.report("free-0", 2)
    sent = join(script, "free-0", running=((AttemptId(3, 0), 0.1),), ended=ended)
    assert [each.attempt.member for each in only(Publish, sent)] == [1, 2]
    assert at_once(script.end("free-0", 3)) == [("free-0", 4)]


def test_a_worker_that_dies_with_a_queue_costs_no_member_a_retry_and_they_then_run_alone():
    script, _ = busy(workers=2, retries=0)
    script.gone("free-0", OOM)
    assert script.status.members.failed == 0
    join(script, "free-1")
    assert not ahead(script.finish("free-1", 1, attempt=1))
    script.gone("free-1", OOM)
    assert [failure.member for failure in script.status.failures] == [2]


def test_one_answer_can_tell_of_many_members_published():
    script, _ = busy()
    script.end("free-0", 1)
    script.end("free-0", 2)
    script.send(events.PublishEnded, "free-0", 1, "published", "", 0, (AttemptId(2, 0),))
    assert script.status.members.succeeded == 3
    assert not script.stage.unpublished


def test_a_worker_whose_members_now_need_more_memory_gets_none_ahead():
    """Its agent would begin them in the slots that are to stay empty."""
    script = Script(cluster(builders.pool("free", 1, cpu=4)), builders.stage(100, cores=1))
    script.plan({"free": 1})
    join(script, "free-0")
    paced(script, 1)
    queued = ahead(script.finish("free-0", 0))
    sent = script.edit(template=script.stage.spec.template.manifest() | {"memory": "4Gi"})
    assert queued and recalled(sent) == queued
    script.send(events.AttemptsReturned, "free-0", tuple(AttemptId(each, 0) for each in queued))
    sent = [each for member in range(1, 5) for each in script.finish("free-0", member)]
    assert at_once(sent) and not ahead(sent)


def test_nothing_is_sent_ahead_while_too_many_results_wait_to_be_published(monkeypatch):
    monkeypatch.setattr(prefetch, "MOST_UNPUBLISHED", 2)
    script, _ = busy(seconds=0.25)
    assert ahead(script.end("free-0", 1))
    assert not ahead(script.end("free-0", 2) + script.end("free-0", 3))
    for member in (1, 2, 3):
        script.published("free-0", member)
    assert len(script.stage.workers["free-0"].ahead) == 4
