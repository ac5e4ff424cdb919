import pytest

from stretto.core.events import Failure
from stretto.core.ledger import Stored
from stretto.core.tally import BOUNDS, Durations, Tally
from tests.unit.core.script import CRASH, on_prem, rented


def test_a_duration_on_a_bound_is_within_it():
    durations = Durations()
    for seconds in (-1, 60, 60.1, 1e9):
        durations.add(seconds)
    edges = [*BOUNDS, "more"]
    found = {edge: count for edge, count in zip(edges, durations.counts, strict=True) if count}
    assert found == {0.1: 1, 60: 1, 120: 1, "more": 1}


def test_only_successes_are_runtimes_and_each_failure_counts():
    script = on_prem(2, retries=2)
    script.at(1).end("free-0", 0, failure=CRASH)
    script.at(2).end("free-0", 0, attempt=1, failure=Failure("a reason of its own"))
    script.at(3).end("free-0", 0, attempt=2)
    script.published("free-0", 0, "gone")

    pool = script.stage.tally.pools["free"]
    assert pool.outcomes == {"failed": 2, "succeeded": 1}
    assert pool.failures == {"ExitCode": 1, "Other": 1, "StoreError": 1}
    assert (sum(pool.runtimes.counts), pool.runtimes.total) == (1, 1.0)


def test_a_preemption_is_the_loss_of_a_worker_that_was_ready():
    script = rented(9, workers=3)
    script.at(5).gone("cloud-0")
    script.plan({"cloud": 1})
    script.at(6).gone("cloud-3")
    script.edit(suspend=True)
    script.at(7).gone("cloud-1")

    tally = script.stage.tally
    assert tally.pools["cloud"].preemptions == tally.decisions["WorkerLost"] == 1
    assert sum(tally.pools["cloud"].startups.counts) == 2


@pytest.mark.parametrize(
    ("script", "pool", "idle"), [(rented, "cloud", 9.0), (on_prem, "free", 0.0)]
)
def test_idle_paid_time_is_what_members_left_of_a_priced_workers(script, pool, idle):
    script = script(1)
    script.at(1).finish(f"{pool}-0", 0)
    script.at(10).gone(f"{pool}-0")
    assert script.stage.tally.pools[pool].idle_paid_seconds == idle


def test_a_restart_gives_the_tally_back_from_sealed_chunks_and_the_head():
    script = on_prem(700, workers=2)
    script.at(0.5).gone("free-1")
    for time in range(1, 600):
        (attempt,) = script.stage.workers["free-0"].running
        script.at(time).finish("free-0", attempt.member, attempt.attempt)
    before = script.write().stage

    assert before.journal.chunks
    assert before.tally.pools["free"].outcomes == {"succeeded": 599, "lost": 1}
    assert script.restart(600).stage.tally == before.tally
    assert Tally.of(Stored(script.uid, script.stored).records()) == before.tally
