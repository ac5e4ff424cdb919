"""How much of their time 64 slots spend on members of `sleep 1`.

A member counts as busy for its one second, so starting its process counts as idle. A worker's time
runs from its being ready: until the stage's last member begins, and until its own last has ended.
"""

import math
from statistics import median

from benchmarks import lab
from benchmarks.speed.results import Result, Row
from benchmarks.speed.stage_runs import add_pool, run_stage
from stretto.core.journal import Trace

WORKERS, SLOTS, EACH = 4, 16, 30


def _share(trace: Trace, until: float = math.inf) -> float:
    held = 0.0
    for worker in trace.workers:
        assert worker.ready is not None
        ends = [attempt.end for attempt in trace.attempts if attempt.worker == worker.name]
        held += worker.slots * ((max(ends) if until == math.inf else until) - worker.ready)
    return sum(min(max(until - attempt.end + 1, 0), 1) for attempt in trace.attempts) / held


def run(rounds: int) -> Result:
    members = WORKERS * SLOTS * EACH
    with lab.fresh_cluster() as cluster:
        add_pool(cluster, "onprem", WORKERS, cpu=SLOTS)
        runs = [run_stage(cluster, {"count": members}, ["sleep", "1"]).trace for _ in range(rounds)]
    fed = median(_share(each, max(attempt.start for attempt in each.attempts)) for each in runs)
    whole = median(map(_share, runs))
    case = f"{members:,} members of `sleep 1` on {WORKERS * SLOTS} slots, while any waits"
    return Result(
        [
            Row(case, f"{fed:.1%} busy", "the ideal: 100%", "99%", fed >= 0.99),
            Row(
                "The same, to each worker's last end", f"{whole:.1%} busy", "", "99%", whole >= 0.99
            ),
        ]
    )
