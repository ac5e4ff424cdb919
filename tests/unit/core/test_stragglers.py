"""With `speculate`, a straggler gets a second attempt, and exactly one of the two counts."""

import math

from stretto.core import events
from stretto.core.events import AttemptId
from stretto.core.instructions import Acknowledge, CancelAttempt, Publish, StartAttempt
from stretto.core.members import State
from stretto.core.planning.plan import Pace
from tests.unit.core import builders
from tests.unit.core.script import CRASH, on_prem, only, said

FIRST, SECOND = AttemptId(0, 0), AttemptId(0, 1)


def idle_beside_member(**spec):
    """Members take 10 s. Member 0 still runs on free-0, and free-1 has nothing to do."""
    script = on_prem(2, workers=2, **{"speculate": True} | spec)
    script.plan(paces={"free": Pace(10, 10, math.inf)})
    script.at(10).send(events.AttemptEnded, "free-1", AttemptId(1, 0), "succeeded", 10)
    script.published("free-1", 1)
    return script


def doubled(**spec):
    script = idle_beside_member(**spec)
    assert not only(StartAttempt, script.until(14))
    orders = script.until(17)
    assert only(StartAttempt, orders) == [StartAttempt("stage", "free-1", SECOND)]
    assert said("Speculating", orders)
    return script


def test_without_speculate_no_member_runs_twice_at_once():
    assert not only(StartAttempt, idle_beside_member(speculate=False).until(1000))


def test_the_first_to_finish_is_published_and_the_other_is_stopped():
    script = doubled()
    orders = script.at(26).end("free-1", 0, attempt=1)
    assert only(CancelAttempt, orders) == [CancelAttempt("stage", "free-0", FIRST, overtaken=True)]
    assert [each.attempt for each in only(Publish, orders)] == [SECOND]

    # The order to stop came too late.
    orders = script.end("free-0", 0)
    assert only(Acknowledge, orders)
    assert not only(Publish, orders)
    script.published("free-1", 0)
    assert script.status.members.succeeded == 2


def test_the_first_attempt_may_still_win():
    orders = doubled().end("free-0", 0)
    assert [each.attempt for each in only(CancelAttempt, orders)] == [SECOND]
    assert [each.attempt for each in only(Publish, orders)] == [FIRST]


def test_a_member_has_not_failed_while_its_other_attempt_runs():
    script = doubled(retries=0)
    orders = script.end("free-1", 0, attempt=1, failure=CRASH) + script.until(100)
    assert script.stage.members.state(0) is State.RUNNING
    assert not only(StartAttempt, orders)

    script.finish("free-0", 0)
    assert script.stage.ending.succeeded


def test_a_restart_finds_both_attempts():
    script = doubled().write().restart(20)
    script.connect("free-0", running=[(FIRST, 20)])
    orders = script.connect("free-1", ended=[script.report("free-1", 0, attempt=1)])
    assert [each.attempt for each in only(CancelAttempt, orders)] == [FIRST]
    assert script.write().restart(30).stage.members.state(0) is State.PUBLISHING


def test_a_second_attempt_that_the_ledger_missed_is_not_wasted():
    script = idle_beside_member().write().restart(30)
    script.connect("free-0", running=[(FIRST, 30)])
    orders = script.connect("free-1", ended=[script.report("free-1", 0, attempt=1)])
    assert [each.attempt for each in only(Publish, orders)] == [SECOND]


def test_progress_gives_a_straggler_away_early_and_spares_one_that_is_nearly_done():
    for progress, time, expected in ((0.2, 11, 1), (0.95, 14, 0)):
        script = idle_beside_member()
        orders = script.at(time).send(events.AttemptProgressed, "free-0", FIRST, progress)
        assert len(only(StartAttempt, orders + script.until(time + 5))) == expected


def test_a_second_attempt_counts_against_max_running():
    script = idle_beside_member()
    script.edit(maxRunning=1)
    assert not only(StartAttempt, script.until(100))


def test_slow_workers_do_not_hold_the_end_up():
    def finish(speeds, **spec):
        pools, stage = [builders.pool("free", 20)], builders.stage(210, **spec)
        run = builders.Run(pools, stage, 100, free={"workerSpeeds": speeds}).to_the_end()
        assert run.status.members.succeeded == 210
        return run.trace.finished

    healthy, slow = finish([1]), [0.1] + [1] * 99
    assert finish(slow) > 1.5 * healthy
    assert finish(slow, speculate=True) < 1.15 * healthy


def test_a_worker_is_rented_for_a_straggler_only_if_the_deadline_is_in_danger():
    def run(deadline):
        pools = [builders.pool("free", 1), builders.pool("cloud", 4, price=1)]
        stage = builders.stage(4, speculate=True, deadline=deadline)
        slowed = {"speedChanges": [{"at": 320, "factor": 0.02}]}
        return builders.Run(pools, stage, 100, free=slowed).to_the_end()

    tight, loose = run("30m"), run("10h")
    assert tight.trace.finished < 1800
    assert tight.succeeded_on("cloud") == 1
    assert loose.trace.cost == 0
