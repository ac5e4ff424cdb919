"""The runtimes that a preview rests on: given by the user, seen before, or guessed from those."""

import math
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from stretto.api import units
from stretto.api.pool import ProgramRuntime, WorkerPool, WorkerPoolStatus
from stretto.core.planning import runtimes
from stretto.core.planning.snapshot import PoolView, Snapshot

USUAL_SPREAD = 0.3
# What the user gives counts for as much as a long earlier run.
_SAMPLES = 1000


class Assumption(NamedTuple):
    pool: str
    # Of one member.
    cores: int
    mean_seconds: float
    source: Literal["given", "measured", "guessed"]
    # What the pool's signals say at present, in words.
    signals: tuple[str, ...] = ()


def with_runtimes(
    pools: list[WorkerPool], snapshot: Snapshot, means: Mapping[str, float], spread: float | None
) -> list[WorkerPool]:
    """The pools as if an earlier run of the stage had taken `means` there, on average."""
    program = snapshot.program
    statuses = {pool.metadata.name: pool.status or WorkerPoolStatus() for pool in pools}
    seen = {
        name: runtime
        for name, status in statuses.items()
        for runtime in status.runtimes
        if runtime.program == program
    }
    if spread is None:
        spread = max((runtime.sigma for runtime in seen.values()), default=USUAL_SPREAD)
    else:
        means = {n: _mean(snapshot, r.median_seconds, r.sigma) for n, r in seen.items()} | {**means}
    for name, mean in means.items():
        runtime = ProgramRuntime(
            program=program,
            last_seen=units.rfc3339(0),
            samples=_SAMPLES,
            median_seconds=mean / _mean(snapshot, 1.0, spread),
            sigma=spread,
        )
        others = [other for other in statuses[name].runtimes if other.program != program]
        statuses[name] = statuses[name].model_copy(update={"runtimes": [*others, runtime]})
    return [pool.model_copy(update={"status": statuses[pool.metadata.name]}) for pool in pools]


def assumed(snapshot: Snapshot, given: Mapping[str, float]) -> tuple[list[Assumption], float]:
    """Each usable pool's normal runtime, and the spread between members. Empty if unknown."""
    estimates = runtimes.estimate(snapshot)
    if estimates is None:
        return [], 0.0
    history = [pool.history.get(snapshot.program) for pool in snapshot.pools]
    spread = max(seen.sigma for seen in history if seen)
    return [
        Assumption(
            pool.name,
            pool.cores,
            _mean(snapshot, seen.median_seconds, seen.sigma)
            if seen
            else _mean(snapshot, pace * pool.speed, spread),
            "given" if pool.name in given else "measured" if seen else "guessed",
            _signals(pool),
        )
        for pool, seen, pace in zip(snapshot.pools, history, estimates.paces.tolist(), strict=True)
    ], spread


def _signals(pool: PoolView) -> tuple[str, ...]:
    said: dict[str, Callable[[float], str]] = {
        "price": lambda value: f"costs {units.money(value)} an hour",
        "capacity": lambda value: f"has room for {value:.0f} more",
        "speed": lambda value: f"runs at {value:.0%} of normal speed",
        "startup": lambda value: f"starts a worker in {units.span(value)}",
    }
    return tuple(said[name](value) for name, value in pool.forecasts.items())


def _mean(snapshot: Snapshot, median: float, sigma: float) -> float:
    """Pools remember the median for a member of typical weight; people think in averages."""
    return median * math.exp(sigma**2 / 2) * float(snapshot.weights.mean())
