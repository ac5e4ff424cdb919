"""All that the planner may know: a copy of one stage's state, safe to read on another thread."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stretto.api.pool import Spread
from stretto.api.signals import SignalName
from stretto.core.billing import Tariff
from stretto.core.events import Choice
from stretto.core.planning.plan import Floats, Ints


class Timing(NamedTuple):
    """How long an attempt ran; a lower bound on its runtime unless it is `whole`."""

    member: int
    start: float
    seconds: float
    whole: bool = True
    # The pool's mean speed meanwhile, if a signal told of it.
    speed: float | None = None
    choice: Choice | None = None

    @property
    def normal_seconds(self) -> float:
        """How long it would have run at the pool's normal speed."""
        return self.seconds * (self.speed or 1.0)


class Saved(NamedTuple):
    """A member's newest checkpoint, and the seconds that its work took on that pool."""

    attempt: int
    pool: str
    seconds: float


class Running(NamedTuple):
    member: int
    benchmark: bool
    start: float
    progress: float = 0.0
    progress_at: float = 0.0
    # The pool's mean speed since its start: until now, and until `progress_at`.
    speed: float = 1.0
    progress_speed: float = 1.0

    def normal_seconds(self, now: float) -> float:
        return (now - self.start) * self.speed


@dataclass(frozen=True)
class PoolView:
    name: str
    tariff: Tariff
    slots: int
    cores: int
    # The most workers that the stage can hold now; and how many more once other stages end.
    limit: int
    later: int = 0
    later_at: float = math.inf
    preemptible: bool = False
    lifetime: float = math.inf
    # The time between checkpoints; infinite if members are not known to save any.
    save_interval: float = math.inf
    # The worker-seconds that its allocation has left; infinite if it has none.
    allowance: float = math.inf
    startup: Spread | None = None
    workers_lost: float = 0.0
    worker_seconds: float = 0.0
    history: Mapping[str, Spread] = field(default_factory=dict)
    timings: tuple[Timing, ...] = ()
    benchmarks: tuple[Timing, ...] = ()
    # The rest is what signals forecast, and how far off they have been, as a share.
    forecasts: Mapping[SignalName, float] = field(default_factory=dict)
    errors: Mapping[SignalName, float] = field(default_factory=dict)
    full: bool = False
    # How many of the pool's workers each of those in this view stands for.
    width: int = 1
    # For an urgent stage: in how many seconds other stages give up each worker of `limit` that
    # they hold, the soonest first; and the seconds before which no worker begins to start.
    handovers: tuple[float, ...] = ()
    queued: float = 0.0
    held_below: int = 0

    @property
    def speed(self) -> float:
        return self.forecasts.get("speed", 1.0)


@dataclass(frozen=True)
class WorkerView:
    name: str
    pool: int
    tariff: Tariff
    slots: int
    requested: float
    billed_from: float
    ready: float | None
    running: tuple[Running, ...] = ()
    # What the start-up signal said when it was requested.
    told_startup: float = math.inf


@dataclass(frozen=True)
class Snapshot:
    time: float
    # When the stage began to run.
    started: float
    deadline: float | None
    confidence: float
    objective: str
    budget: float | None
    spent: float
    # What may still be spent: 0 for a stage that may not rent, infinite with no budget.
    budget_left: float
    max_running: float
    # A benchmark's share of a member; None if there are none to be had.
    fraction: float | None
    program: str
    seed: int
    weights: Floats
    waiting: Ints
    # The members that run at all.
    chosen: Ints
    pools: tuple[PoolView, ...]
    workers: tuple[WorkerView, ...] = ()
    margin: float = 0.0
    # From a step's earlier runs: the logarithms of members' times over what was typical of them.
    earlier: tuple[float, ...] = ()
    in_workflow: bool = False
    # Of members that wait.
    saved: Mapping[int, Saved] = field(default_factory=dict)
    # Under `members.min`: how many must run; and the others, first those that are kept first.
    certain: int = 0
    optional: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    # The urgency that the pools are shown for, and the one that the stage has now; and the same
    # moment at each higher level that it may use.
    level: int = 0
    held_level: int = 0
    higher: tuple["Snapshot", ...] = ()

    @property
    def even_odds(self) -> bool:
        """Whether being as often late as early will do, so that nothing is spent on caution."""
        return self.confidence <= 0.5

    @property
    def last_activity(self) -> float:
        """When an attempt last started or ended."""
        ends = [t.start + t.seconds for pool in self.pools for t in pool.timings[-1:]]
        return max([self.started, *ends, *(a.start for w in self.workers for a in w.running)])
