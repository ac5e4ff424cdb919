"""Members that fill a disk, lack a licence or mislead, and goals that are out of reach."""

import pytest

from stretto.api import units
from stretto.core import events
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import StartAttempt
from stretto.core.members import State
from tests.unit.core.builders import Run, pool, stage
from tests.unit.core.script import CRASH, on_prem, only, said

OUT_OF_DISK = Failure("OutOfDisk", None, "The node was low on resource: ephemeral-storage.")


def give_notice(script, worker):
    """As an agent answers SIGTERM, before anybody knows why it came."""
    running = tuple(script.stage.workers[worker].running)
    script.send(events.WorkerLeaving, worker, running)
    for key in running:
        script.send(events.AttemptEnded, worker, key, "lost", 1.0)


def evict(script, worker, failure=OUT_OF_DISK):
    give_notice(script, worker)
    script.gone(worker, failure)


@pytest.mark.parametrize("retries", [0, 2])
def test_a_member_that_keeps_getting_its_pod_evicted_for_disk_fails(retries):
    script = on_prem(1, retries=retries)
    for number in range(retries + 2):
        assert script.stage.members.state(0) is State.RUNNING
        evict(script, f"free-{number}")
        script.hire(free=1)
    [failure] = script.status.failures
    assert (failure.reason, failure.message) == ("OutOfDisk", OUT_OF_DISK.message)


def test_the_neighbour_of_a_member_that_fills_the_disk_keeps_its_retries():
    script = on_prem(2, cpu=2, retries=0)
    evict(script, "free-0")
    assert [each.attempt for each in only(StartAttempt, script.hire(free=1))] == [AttemptId(0, 1)]
    evict(script, "free-1")
    script.hire(free=1)
    script.finish("free-2", 1, 1)
    assert [failure.member for failure in script.status.failures] == [0]
    assert script.status.members.succeeded == 1


def test_a_member_that_is_slow_to_stop_is_not_blamed_for_a_neighbour_that_has():
    script = on_prem(2, cpu=2, retries=0)
    script.send(events.WorkerLeaving, "free-0", (AttemptId(0, 0), AttemptId(1, 0)))
    script.send(events.AttemptEnded, "free-0", AttemptId(0, 0), "lost", 1.0)
    script.gone("free-0", OUT_OF_DISK)
    assert script.status.members.waiting == 2


def test_an_eviction_for_another_cause_costs_even_a_suspect_no_retry():
    script = on_prem(1, retries=0)
    evict(script, "free-0")
    script.hire(free=1)
    evict(script, "free-1", failure=None)
    assert script.stage.members.state(0) is State.WAITING


def test_a_notice_puts_an_unsuspected_member_back_at_once():
    script = on_prem(1)
    give_notice(script, "free-0")
    assert script.stage.members.state(0) is State.WAITING


def test_a_stage_outlasts_a_licence_server_that_is_away_for_ten_minutes():
    script, starts = on_prem(3, retries=5, retryDelay="1m"), {0: [], 1: [], 2: []}
    for now in range(0, 3600, 5):
        script.until(now)
        if script.stage.ending:
            break
        for worker in list(script.stage.workers.values()):
            for key in list(worker.running):
                starts[key.member].append(now)
                if now < 600:
                    script.end(worker.name, key.member, key.attempt, CRASH)
                else:
                    script.finish(worker.name, key.member, key.attempt)
            if worker.released is not None:
                script.gone(worker.name)
        if script.stage.waiting and not script.stage.workers:
            script.hire(free=1)
    assert script.stage.ending.succeeded
    assert all(4 <= len(times) <= 5 for times in starts.values())
    assert len({times[-1] for times in starts.values()}) > 1


def test_finished_members_correct_a_benchmark_that_ignores_its_fraction():
    resource = stage(40, benchmark={"fraction": 0.05})
    trace = Run([pool("onprem", 2)], resource, 100, benchmark_error=20).to_the_end().trace
    [note] = [each for each in trace.decisions if each.reason == "BenchmarkCorrected"]
    assert "STRETTO_FRACTION" in note.message
    later = [each.finish for each in trace.forecasts if each.time >= note.time]
    assert note.time < trace.finished / 4
    assert later and later == pytest.approx([trace.finished] * len(later), rel=0.2)


def test_a_member_ten_times_as_long_as_the_rest_moves_the_forecast():
    trace = Run([pool("onprem", 4)], stage(20), [100] * 19 + [1000]).to_the_end().trace
    before = [each.finish for each in trace.forecasts if each.time <= 450][-1]
    after = [each.finish for each in trace.forecasts if each.time <= 1200][-1]
    assert before < 650
    assert after > 1200


def test_a_wait_for_the_store_is_said_once_and_ends_no_attempt():
    script = on_prem(2, workers=2)
    orders = script.send(events.StoreAwaited, "free-0", "the store is full")
    orders += script.send(events.StoreAwaited, "free-1", "the store is full")
    [message] = said("StoreUnavailable", orders)
    assert "the store is full" in message
    assert script.status.members.running == 2


def test_a_deadline_in_the_past_gets_the_finish_that_is_possible():
    resource = stage(20, created=500, deadline=units.rfc3339(100))
    risk = Run([pool("onprem", 2)], resource, 100).until(800).condition("DeadlineAtRisk")
    assert risk.reason == "DeadlinePassed"
    assert "forecast to take 1" in risk.message


def test_a_budget_that_starts_no_worker_is_said_at_once_with_what_one_takes():
    dear = pool("cloud", 4, price=10, minimum="1h")
    condition = Run([dear], stage(20, budget=1), 100).until(1).condition("BudgetExhausted")
    assert condition.status == "True"
    assert "takes up to 10.00" in condition.message


def test_a_budget_too_small_to_finish_is_said_with_the_least_cost_before_it_is_spent():
    run = Run([pool("cloud", 4, price=3.6)], stage(100, budget=2), 100).until(300)
    [note] = [each for each in run.trace.decisions if each.reason == "BudgetTooSmall"]
    assert "Finishing would cost about" in note.message
    assert run.status.cost < 1.5
