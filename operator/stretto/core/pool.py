"""A pool as all stages share it: who holds it, what is left of it, and what was learned of it."""

import math
from dataclasses import dataclass, field

from stretto.api import units
from stretto.api.pool import Losses, ProgramRuntime, Spread, WorkerPool, WorkerPoolStatus
from stretto.api.tuning import RememberedTuning
from stretto.core.sharing import Claim
from stretto.core.signals.board import Board
from stretto.core.worker import Worker

# Memories fade, so that a pool that changes is followed.
_STARTUPS_REMEMBERED = 20
_LOSSES_REMEMBERED = 30
_PROGRAMS_REMEMBERED = 32


@dataclass
class Pool:
    resource: WorkerPool
    core_hours_used: float = 0.0
    startup: Spread | None = None
    workers_lost: float = 0.0
    worker_hours: float = 0.0
    runtimes: dict[str, ProgramRuntime] = field(default_factory=dict)
    # By the stage's UID and the worker's name.
    live: dict[tuple[str, str], Worker] = field(default_factory=dict)
    core_hours_reserved: float = 0.0
    claims: dict[str, Claim] = field(default_factory=dict)
    shares: dict[str, int] = field(default_factory=dict)
    signals: Board = field(default_factory=Board)
    tunings: dict[str, RememberedTuning] = field(default_factory=dict)

    @classmethod
    def restore(cls, resource: WorkerPool, now: float = 0.0) -> "Pool":
        status = resource.status or WorkerPoolStatus()
        losses = status.losses or Losses()
        runtimes = {runtime.program: runtime for runtime in status.runtimes}
        pool = cls(
            resource,
            status.core_hours_used,
            status.startup,
            losses.workers_lost,
            losses.worker_hours,
            runtimes,
        )
        pool.tunings = {each.key: each for each in status.tunings or ()}
        pool.signals.restore(resource, now)
        return pool

    @property
    def workers(self) -> int:
        return len(self.live)

    @property
    def core_hours_left(self) -> float:
        """What is neither used nor set aside for a worker."""
        allocation = self.resource.spec.allocation
        if allocation is None:
            return math.inf
        return max(allocation.core_hours - self.core_hours_used - self.core_hours_reserved, 0.0)

    def saw_startup(self, seconds: float) -> None:
        seconds = max(seconds, 1e-3)
        if self.startup is None:
            self.startup = Spread(samples=1, median_seconds=seconds, sigma=0.0)
            return
        samples = min(self.startup.samples + 1, _STARTUPS_REMEMBERED)
        surprise = math.log(seconds / self.startup.median_seconds)
        variance = (1 - 1 / samples) * (self.startup.sigma**2 + surprise**2 / samples)
        self.startup = Spread(
            samples=samples,
            median_seconds=self.startup.median_seconds * math.exp(surprise / samples),
            sigma=math.sqrt(variance),
        )

    def saw_life(self, seconds: float, *, lost: bool) -> None:
        self.workers_lost += lost
        self.worker_hours += seconds / 3600
        if self.workers_lost > _LOSSES_REMEMBERED:
            self.worker_hours *= _LOSSES_REMEMBERED / self.workers_lost
            self.workers_lost = _LOSSES_REMEMBERED

    def saw_runtime(self, program: str, runtime: Spread, time: float) -> None:
        self.runtimes.pop(program, None)
        self.runtimes[program] = ProgramRuntime(
            program=program, last_seen=units.rfc3339(time), **dict(runtime)
        )
        if len(self.runtimes) > _PROGRAMS_REMEMBERED:
            del self.runtimes[next(iter(self.runtimes))]

    def saw_tuning(self, key: str, times: dict[str, float], time: float) -> None:
        self.tunings.pop(key, None)
        self.tunings[key] = RememberedTuning(key=key, times=times, last_seen=units.rfc3339(time))
        if len(self.tunings) > _PROGRAMS_REMEMBERED:
            del self.tunings[next(iter(self.tunings))]

    def status(self, now: float | None = None) -> WorkerPoolStatus:
        losses = Losses(workers_lost=self.workers_lost, worker_hours=self.worker_hours)
        return WorkerPoolStatus(
            workers=self.workers,
            core_hours_used=self.core_hours_used,
            startup=self.startup,
            losses=losses if self.worker_hours else None,
            runtimes=list(self.runtimes.values()),
            tunings=list(self.tunings.values()) or None,
            signals=[signal.status(now) for signal in self.signals.signals.values()],
            conditions=[self.signals.condition] if self.signals.condition else [],
        )
