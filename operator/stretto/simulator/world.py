"""The truth of a simulated run. Only the simulator reads it; the planner never does."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from stretto.api.base import Metadata, Model

Seconds = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]


class Slowdown(Model):
    at: Seconds
    factor: Positive


class PoolTruth(Model):
    speed: Positive = 1.0
    """An attempt takes its member's work divided by this."""
    startup_seconds: list[Seconds] | None = Field(default=None, min_length=1)
    """The wait of each worker, in the order of request, repeated. Absent: `startupTime`."""
    lifetime_seconds: list[Positive] = Field(default=[])
    """How long after it is ready each worker is lost, likewise."""
    outage: list[Seconds] | None = Field(default=None, min_length=2, max_length=2)
    """From the first time to the second, the pool has no workers."""
    slowdown: Slowdown | None = None
    """Attempts that start at or after `at` run at `speed` times `factor`."""

    @model_validator(mode="after")
    def _outage_ends_after_it_begins(self) -> Self:
        if self.outage and self.outage[1] < self.outage[0]:
            raise ValueError("an outage is [from, to], and cannot end before it begins")
        return self

    def ready_at(self, index: int, requested: float, declared: float) -> float:
        waits = self.startup_seconds or [declared]
        wait = waits[index % len(waits)]
        if self.outage and requested < self.outage[1] and requested + wait >= self.outage[0]:
            return self.outage[1] + wait
        return requested + wait

    def lost_at(self, index: int, ready: float) -> float:
        lives = self.lifetime_seconds or [math.inf]
        down = self.outage[0] if self.outage and ready < self.outage[0] else math.inf
        return min(ready + lives[index % len(lives)], down)

    def speed_at(self, time: float) -> float:
        slowed = self.slowdown.factor if self.slowdown and time >= self.slowdown.at else 1.0
        return self.speed * slowed


class WorldSpec(Model):
    member_work: list[Seconds] = Field(min_length=1)
    """The seconds that each member takes at speed 1."""
    benchmark_error: list[Seconds] | None = None
    """How many times its fraction of the work each member's benchmark takes. Absent: 1."""
    pools: dict[str, PoolTruth] = Field(default={})
    """A pool that is not named here has speed 1 and starts as it declares."""


class World(Model):
    api_version: Literal["stretto.dev/v1alpha1"] = "stretto.dev/v1alpha1"
    kind: Literal["World"] = "World"
    metadata: Metadata | None = None
    spec: WorldSpec
