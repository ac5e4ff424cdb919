"""A pool as all stages share it: who holds it, what is left of it, and what was learned of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.api import units
from stretto.api.base import Condition
from stretto.api.pool import Losses, ProgramRuntime, Spread, WorkerPool, WorkerPoolStatus
from stretto.api.tuning import RememberedTuning
from stretto.core import sharing
from stretto.core.billing import Tariff
from stretto.core.events import PriorityClass
from stretto.core.operators.reservation import Reservation
from stretto.core.prewarm.prewarming import Prewarming
from stretto.core.sharing import Claim
from stretto.core.signals.board import Board
from stretto.core.turnaround.history import History
from stretto.core.worker import Worker

# Memories fade, so that a pool that changes is followed.
_STARTUPS_REMEMBERED = 20
_LOSSES_REMEMBERED = 30
PROGRAMS_REMEMBERED = 32


class Want(NamedTuple):
    """What an urgent stage lacks: room for so many workers, and nodes for these."""

    level: int
    missing: int
    stuck: tuple[Worker, ...]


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
    # Of stages that took all that they were offered: their claims, with room for one more member.
    wishes: dict[str, Claim] = field(default_factory=dict)
    # By stage, as of its last plan: its deadline, and the worker-seconds that it needs here.
    needs: dict[str, tuple[float, float]] = field(default_factory=dict)
    shares: dict[str, int] = field(default_factory=dict)
    signals: Board = field(default_factory=Board)
    tunings: dict[str, RememberedTuning] = field(default_factory=dict)
    history: History = field(default_factory=History)
    wants: dict[str, Want] = field(default_factory=dict)
    # The stages that go after the others of their level, so that more deadlines are met.
    put_back: set[str] = field(default_factory=set)
    classes: dict[str, PriorityClass] = field(default_factory=dict)
    prewarming: Prewarming | None = None
    refused_placeholder: str | None = None
    conditions: dict[str, Condition] = field(default_factory=dict)
    reservation: Reservation | None = None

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
        pool.history = History(status)
        pool.conditions = {each.type: each for each in status.conditions}
        if status.prewarm:
            pool.prewarming = Prewarming(status.prewarm, Tariff.of(resource.spec))
        return pool

    def level_of(self, stage: str) -> int:
        return self.claims[stage].level if stage in self.claims else 0

    @property
    def usual_startup(self) -> float:
        measured = self.startup.median_seconds if self.startup else None
        declared = units.seconds(self.resource.spec.startup_time)
        return self.signals.forecast("startup") or measured or declared

    @property
    def placeholder_trouble(self) -> str | None:
        prewarm = self.resource.spec.prewarm
        if prewarm is None or (found := self.classes.get(prewarm.priority_class_name)) is None:
            return None
        if found.trouble is None and found.value >= 0:
            name = prewarm.priority_class_name
            return f"No worker would displace a placeholder: {name} needs a value below 0."
        return found.trouble

    @property
    def workers(self) -> int:
        return len(self.live)

    @property
    def portion(self) -> int:
        """The part of `maxWorkers` that this operator's stages share among them."""
        most = self.resource.spec.max_workers
        if self.reservation and self.reservation.shared:
            return self.reservation.divide(most, self.claims)[1]
        return most

    @property
    def room(self) -> int:
        """How many workers this operator could have without waiting for another's to end."""
        most = self.resource.spec.max_workers
        if self.reservation and self.reservation.shared:
            return max(most - self.reservation.workers_of_others, 0)
        return most

    @property
    def lingering(self) -> int:
        """Pods that the core has no worker for, such as those of a stage that was just deleted."""
        if self.reservation is None or not self.reservation.pods:
            return 0
        return len(self.reservation.pods - {worker.pod for worker in self.live.values()})

    @property
    def vacancies(self) -> int:
        """How many more workers may be asked for at this moment."""
        if self.reservation is None or not self.reservation.binds:
            return self.room - self.workers
        held = self.workers + (self.lingering if self.reservation.shared else 0)
        return min(self.room, self.reservation.workers) - held

    def share_out(self, claims: Mapping[str, Claim]) -> dict[str, int]:
        most = self.resource.spec.max_workers
        if self.reservation and self.reservation.shared:
            return self.reservation.divide(most, claims)[0]
        return sharing.share_out(most, claims)

    @property
    def _core_hours_spare(self) -> float:
        allocation = self.resource.spec.allocation
        if allocation is None:
            return math.inf
        return max(allocation.core_hours - self.core_hours_used - self.core_hours_reserved, 0.0)

    @property
    def core_hours_left(self) -> float:
        """What is neither used nor set aside for a worker or for another operator."""
        spare, reservation = self._core_hours_spare, self.reservation
        if reservation is None or not reservation.binds or spare == math.inf:
            return spare
        unwritten = self.core_hours_used - reservation.settled.core_hours_used
        return min(spare, max(reservation.core_hours - unwritten - self.core_hours_reserved, 0.0))

    @property
    def core_hours_to_begin(self) -> float:
        """What this operator needs for its first worker here. Nothing, if it has one."""
        if self.live:
            return 0.0
        spec = self.resource.spec
        return Tariff.of(spec).first_reservation * units.quantity(spec.worker.cpu) / 3600

    @property
    def core_hours_due(self) -> float:
        """What plans may count on: this operator gets that much of the allocation if it asks."""
        if self.reservation and self.reservation.shared:
            return self.reservation.core_hours_due(self._core_hours_spare, self.core_hours_to_begin)
        return self._core_hours_spare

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
        if len(self.runtimes) > PROGRAMS_REMEMBERED:
            del self.runtimes[next(iter(self.runtimes))]

    def saw_tuning(self, key: str, times: dict[str, float], time: float) -> None:
        self.tunings.pop(key, None)
        self.tunings[key] = RememberedTuning(key=key, times=times, last_seen=units.rfc3339(time))
        if len(self.tunings) > PROGRAMS_REMEMBERED:
            del self.tunings[next(iter(self.tunings))]

    def status(self, now: float | None = None) -> WorkerPoolStatus:
        losses = Losses(workers_lost=self.workers_lost, worker_hours=self.worker_hours)
        others = self.reservation.peers.entries.values() if self.reservation else ()
        return WorkerPoolStatus(
            workers=self.workers + sum(entry.workers for entry in others),
            core_hours_used=self.core_hours_used,
            startup=self.startup,
            losses=losses if self.worker_hours else None,
            runtimes=list(self.runtimes.values()),
            tunings=list(self.tunings.values()) or None,
            waits=self.history.of_waits(),
            phases=self.history.of_phases(),
            prewarm=self.prewarming.status() if self.prewarming else None,
            signals=[signal.status(now) for signal in self.signals.signals.values()],
            conditions=[self.signals.condition] if self.signals.condition else [],
        )
