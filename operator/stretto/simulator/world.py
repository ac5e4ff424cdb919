"""The truth of a simulated run. Only the simulator reads it; the planner never does."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stretto.api.base import Metadata, Model
from stretto.api.members import MAX_MEMBERS, Value, text

Seconds = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class Slowdown(Model):
    at: Seconds
    factor: Positive


class Change(Model):
    at: Seconds
    factor: Positive


class CapacityChange(Model):
    at: Seconds
    workers: int = Field(ge=0)


def factor_at(changes: list[Change], time: float) -> float:
    return next((change.factor for change in reversed(changes) if change.at <= time), 1.0)


class CandidateTruth(Model):
    options: dict[str, Value] = Field(default={})
    """It holds for the candidates that have these values."""
    cores: int | None = Field(default=None, ge=1)
    """And these cores, if given."""
    pool: str | None = None
    """And on this pool, if given."""
    factor: Positive = 1.0
    """They take this many times a member's work. The factors of all entries that hold multiply."""
    fails: bool = False
    """They fail, once that time is over."""
    summary: dict[str, Any] | None = None
    """What they write."""

    def holds(self, options: Iterable[tuple[str, str]], cores: int, pool: str) -> bool:
        values = {(name, text(value)) for name, value in self.options.items()}
        there = self.cores in (None, cores) and self.pool in (None, pool)
        return there and values <= set(options)


class PoolTruth(Model):
    speed: Positive = 1.0
    """An attempt takes its member's work divided by this."""
    startup_seconds: list[Seconds] | None = Field(default=None, min_length=1)
    """The wait of each worker, in the order of request, repeated. Absent: `startupTime`."""
    lifetime_seconds: list[Positive] = Field(default=[])
    """How long after it is ready each worker is lost, likewise."""
    worker_speeds: list[Positive] = Field(default=[])
    """How many times `speed` each worker has, likewise."""
    outage: list[Seconds] | None = Field(default=None, min_length=2, max_length=2)
    """From the first time to the second, the pool has no workers."""
    slowdown: Slowdown | None = None
    """Attempts that start at or after `at` run at `speed` times `factor`."""
    speed_changes: list[Change] = Field(default=[])
    """From each `at` on, all attempts, running ones too, go at `speed` times `factor`."""
    price_changes: list[Change] = Field(default=[])
    """From each `at` on, the price is the declared one times `factor`."""
    startup_changes: list[Change] = Field(default=[])
    """From each `at` on, a new worker's wait is `factor` times as long."""
    capacity_changes: list[CapacityChange] = Field(default=[])
    """From each `at` on, a new worker waits while the pool has this many. Those there stay."""
    signal_noise: float = Field(default=0.0, ge=0, le=3)
    """The standard deviation of the logarithm of readings of price, speed and start-up."""
    signal_seed: int = 0
    """Another seed gives other noise."""
    signal_outage: list[Seconds] | None = Field(default=None, min_length=2, max_length=2)
    """From the first time to the second, Prometheus does not answer for the pool."""

    @model_validator(mode="after")
    def _outage_ends_after_it_begins(self) -> Self:
        if any(span and span[1] < span[0] for span in (self.outage, self.signal_outage)):
            raise ValueError("an outage is [from, to], and cannot end before it begins")
        return self

    @model_validator(mode="after")
    def _changes_are_in_order(self) -> Self:
        factors = self.speed_changes, self.price_changes, self.startup_changes
        for changes in (*factors, self.capacity_changes):
            if any(first >= second for first, second in pairwise(c.at for c in changes)):
                raise ValueError("list changes in the order of their times, each time once")
        return self

    def ready_at(self, index: int, requested: float, declared: float) -> float:
        waits = self.startup_seconds or [declared]
        wait = waits[index % len(waits)] * factor_at(self.startup_changes, requested)
        if self.outage and requested < self.outage[1] and requested + wait >= self.outage[0]:
            return self.outage[1] + wait
        return requested + wait

    def lost_at(self, index: int, ready: float) -> float:
        lives = self.lifetime_seconds or [math.inf]
        down = self.outage[0] if self.outage and ready < self.outage[0] else math.inf
        return min(ready + lives[index % len(lives)], down)

    def speed_of(self, index: int) -> float:
        return self.worker_speeds[index % len(self.worker_speeds)] if self.worker_speeds else 1.0

    def speed_at(self, time: float) -> float:
        slowed = self.slowdown.factor if self.slowdown and time >= self.slowdown.at else 1.0
        return self.speed * slowed

    def seconds_for(self, work: float, start: float) -> float:
        left, since = work / self.speed_at(start), start
        factor = factor_at(self.speed_changes, start)
        for change in self.speed_changes:
            if since < change.at < since + left / factor:
                left, since, factor = left - (change.at - since) * factor, change.at, change.factor
        return since - start + left / factor

    def machines_at(self, time: float) -> float:
        past = (change.workers for change in reversed(self.capacity_changes) if change.at <= time)
        return next(past, math.inf)


class StepTruth(Model):
    member_work: list[Seconds] = Field(min_length=1)
    """The seconds that members take at speed 1. Each run goes on where the last stopped, and the
    list is repeated."""
    summaries: list[dict[str, Any]] = Field(default=[])
    """What its members write in each run. The last is repeated."""
    members: list[Annotated[int, Field(ge=1, le=MAX_MEMBERS)]] = Field(default=[])
    """The rows of its table in each run, likewise."""
    failing: list[int] = Field(default=[])
    """Members that always fail."""


class WorldSpec(Model):
    member_work: list[Seconds] = Field(default=[], min_length=1)
    """The seconds that each member takes at speed 1."""
    steps: dict[str, StepTruth] = Field(default={})
    """For a workflow, in place of that: each step's truth, by its path."""
    benchmark_error: list[Seconds] | None = None
    """How many times its fraction of the work each member's benchmark takes. Absent: 1."""
    checkpoints: bool = False
    """Whether members save checkpoints and resume from them. That takes a `store`."""
    candidates: list[CandidateTruth] = Field(default=[])
    """How the candidates of `tuning` differ. Absent: not at all, whatever their cores."""
    start_seconds: Seconds = 0.0
    """What every attempt takes besides its work, a benchmark too."""
    noise: float = Field(default=0.0, ge=0, le=3)
    """The standard deviation of the logarithm of an attempt's time, from run to run."""
    pools: dict[str, PoolTruth] = Field(default={})
    """A pool that is not named here has speed 1 and starts as it declares."""

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if not (self.member_work or self.steps):
            raise ValueError("must have memberWork, or for a workflow steps")
        return self


class World(Model):
    api_version: Literal["stretto.dev/v1alpha1"] = "stretto.dev/v1alpha1"
    kind: Literal["World"] = "World"
    metadata: Metadata | None = None
    spec: WorldSpec
