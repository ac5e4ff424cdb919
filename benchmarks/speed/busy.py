"""How much of their time 64 slots spend on members of `sleep 1`.

A member counts as busy for its one second, so starting its process counts as idle. A worker's time
runs from its being ready until its last member has ended.
"""

from statistics import median

from benchmarks import lab
from benchmarks.speed.results import Result, Row
from benchmarks.speed.stage_runs import add_pool, run_stage
from stretto.core.journal import Trace

WORKERS, SLOTS, EACH = 4, 16, 30


def _share(trace: Trace) -> float:
    held = 0.0
    for worker in trace.workers:
        assert worker.ready is not None
        ends = [attempt.end for attempt in trace.attempts if attempt.worker == worker.name]
        held += worker.slots * (max(ends) - worker.ready)
    return len(trace.attempts) / held


def run(rounds: int) -> Result:
    members = WORKERS * SLOTS * EACH
    with lab.fresh_cluster() as cluster:
        add_pool(cluster, "onprem", WORKERS, cpu=SLOTS)
        runs = [run_stage(cluster, {"count": members}, ["sleep", "1"]) for _ in range(rounds)]
    share = median(_share(each.trace) for each in runs)
    case = f"{members:,} members of `sleep 1` on {WORKERS * SLOTS} slots"
    return Result([Row(case, f"{share:.1%} busy", "the ideal: 100%", "99%", share >= 0.99)])
