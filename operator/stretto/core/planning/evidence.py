"""Gathers all that has been measured of a stage's runtimes into one table."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from stretto.core.planning.plan import Floats, Ints
from stretto.core.planning.snapshot import Running, Snapshot

# Nothing is timed more finely than this, so members that take no time have a logarithm.
SHORTEST = 1e-3
# Progress below this says more about the program's start than about its work.
_LEAST_PROGRESS = 0.1


class Kind(IntEnum):
    WHOLE = 0
    AT_LEAST = 1
    PROJECTED = 2
    BENCHMARK = 3


@dataclass(frozen=True)
class Evidence:
    """A row for each attempt. `log_seconds` is of a whole member, at normal speed."""

    kind: Ints
    pool: Ints
    member: Ints
    start: Floats
    log_seconds: Floats
    # The variance that projecting from progress adds.
    doubt: Floats


def projection(attempt: Running) -> tuple[float, float] | None:
    """Its whole time at normal speed, by its reported progress; and the variance of its log."""
    progress = attempt.progress
    if progress < _LEAST_PROGRESS or attempt.benchmark:
        return None
    seconds = max(attempt.progress_at - attempt.start, SHORTEST) * attempt.progress_speed / progress
    return seconds, (0.3 * (1 - progress)) ** 2 / progress + 0.02**2


def gather(snapshot: Snapshot) -> Evidence:
    rows: list[tuple[int, int, int, float, float, float]] = []
    whole, at_least, projected, benchmark = map(int, Kind)
    for index, pool in enumerate(snapshot.pools):
        rows += [
            (whole if t.whole else at_least, index, t.member, t.start, t.normal_seconds, 0.0)
            for t in pool.timings
        ]
        if snapshot.fraction is not None:
            rows += [
                (benchmark, index, t.member, t.start, t.normal_seconds / snapshot.fraction, 0.0)
                for t in pool.benchmarks
            ]
    for worker in snapshot.workers:
        for attempt in worker.running:
            if attempt.benchmark:
                continue
            where = (worker.pool, attempt.member, attempt.start)
            elapsed = attempt.normal_seconds(snapshot.time)
            if (found := projection(attempt)) and found[0] > elapsed:
                rows.append((projected, *where, *found))
            elif elapsed > 0:
                rows.append((at_least, *where, elapsed, 0.0))
    table = np.array(rows, dtype=float).reshape(-1, 6)
    kind, pools, member = table[:, :3].astype(np.intp).T
    log_seconds = np.log(np.maximum(table[:, 4], SHORTEST))
    return Evidence(kind, pools, member, table[:, 3], log_seconds, table[:, 5])
