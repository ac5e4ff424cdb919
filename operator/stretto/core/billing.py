"""What a worker's time costs."""

import math
from typing import NamedTuple, Self

from stretto.api import units
from stretto.api.pool import WorkerPoolSpec

# A time that is within this of a billing boundary is on it, whatever floating point says.
_ROUNDING = 1e-4
# Changes of price that a worker remembers one by one, for an end that is learned of late.
_MARKS = 4


class Tariff(NamedTuple):
    per_hour: float
    increment: float
    minimum: float
    startup: float

    @classmethod
    def of(cls, spec: WorkerPoolSpec) -> Self:
        startup = units.seconds(spec.startup_time)
        if spec.price is None or spec.price.per_worker_hour == 0:
            return cls(0.0, 1.0, 0.0, startup)
        return cls(
            spec.price.per_worker_hour,
            units.seconds(spec.price.billing_increment),
            units.seconds(spec.price.minimum_billed),
            startup,
        )

    @property
    def free(self) -> bool:
        return self.per_hour == 0

    @property
    def longest_billed_wait(self) -> float:
        return 2 * self.startup

    @property
    def first_grant(self) -> float:
        """How long a new worker may take to reach the operator before it must give up."""
        return min(max(self.startup, 10.0), 60.0)

    @property
    def first_reservation(self) -> float:
        """The time that must be set aside before a worker can be requested."""
        return self.billed(self.longest_billed_wait + self.first_grant)

    def billed(self, held: float) -> float:
        """The seconds that are charged for a worker that is held this long."""
        increments = math.ceil(max(held - _ROUNDING, 0) / self.increment)
        return max(increments * self.increment, self.minimum)

    def cost(self, held: float) -> float:
        return self.billed(held) * self.per_hour / 3600

    def affordable(self, amount: float) -> float:
        """The longest that a worker can be held for this amount; 0 if not at all."""
        if self.free or amount == math.inf:
            return math.inf
        seconds = amount * 3600 / self.per_hour + _ROUNDING / 1000
        if seconds < self.minimum:
            return 0.0
        return math.floor(seconds / self.increment) * self.increment


class Meter(NamedTuple):
    """What a worker had run up when its price changed: billed seconds, and their cost in all.

    A billing increment costs the price at which it began, so no change reaches back.
    """

    # The price that its pool declared when it was requested, to which it falls back.
    declared: float
    marks: tuple[tuple[float, float], ...] = ()

    @property
    def seconds(self) -> float:
        return self.marks[-1][0] if self.marks else 0.0

    def cost(self, tariff: Tariff, held: float) -> float:
        """`tariff` has the price since the last change."""
        billed, since, before = tariff.billed(held), 0.0, 0.0
        for seconds, total in self.marks:
            if billed < seconds:
                return before + (total - before) * (billed - since) / (seconds - since)
            since, before = seconds, total
        return before + (billed - since) * tariff.per_hour / 3600

    def affordable(self, tariff: Tariff, amount: float) -> float:
        """The longest that the worker can be held, for this amount in all."""
        if not self.marks or amount == math.inf:
            return tariff.affordable(amount)
        seconds, total = self.marks[-1]
        most = seconds + max(amount - total, 0.0) * 3600 / tariff.per_hour + _ROUNDING / 1000
        return math.floor(most / tariff.increment) * tariff.increment

    def marked(self, tariff: Tariff, held: float) -> "Meter":
        """Close the account at the old price."""
        if (billed := tariff.billed(held)) <= self.seconds:
            return self
        return self._replace(marks=(*self.marks, (billed, self.cost(tariff, held)))[-_MARKS:])
