"""Nodes that are held for one expected stage, and what they cost."""

import hashlib
import math
from dataclasses import dataclass, field

from stretto.api import units
from stretto.api.prewarm import Expected, Held
from stretto.core.billing import Tariff

# For a pod to be created, and to go.
_SLACK = 5.0


@dataclass
class Hold:
    namespace: str
    kind: str
    workers: int
    start: float
    end: float
    tariff: Tariff
    placeholders: list[str] = field(default_factory=list)
    """Those that may exist, and have yet to be charged."""
    wanted: list[str] = field(default_factory=list)
    hit: bool = False
    # The rest is not in the status.
    seen: set[str] = field(default_factory=set)
    ready: set[str] = field(default_factory=set)
    taken: set[str] = field(default_factory=set)

    def fill(self, pool: str) -> None:
        about = f"{pool}/{self.namespace}/{self.kind}/{self.start}"
        stem = f"placeholder-{hashlib.sha256(about.encode()).hexdigest()[:10]}"
        self.placeholders = [f"{stem}-{number}" for number in range(self.workers)]
        self.wanted = self.placeholders.copy()

    @property
    def life(self) -> int:
        """The seconds after which a placeholder that has a node ends by itself."""
        return max(math.ceil(self.end - self.start), 1)

    @property
    def longest(self) -> float:
        """For which one can be billed, even if no operator is there to delete it."""
        return self.tariff.longest_billed_wait + self.life + _SLACK

    @property
    def reserved(self) -> float:
        return len(self.placeholders) * self.tariff.cost(self.longest)

    def seconds(self, placeholder: str, now: float) -> float:
        return min(max(now - self.start, 0), self.longest) if placeholder in self.seen else 0.0

    def cost(self, placeholder: str, now: float) -> float:
        """A node that a worker takes goes on, so its time is not rounded up."""
        seconds = self.seconds(placeholder, now)
        if placeholder in self.taken or not seconds:
            return seconds * self.tariff.per_hour / 3600
        return self.tariff.cost(seconds)

    def expected(self) -> Expected:
        return Expected(
            namespace=self.namespace,
            kind=self.kind,
            workers=self.workers,
            start_time=units.rfc3339(self.start),
            end_time=units.rfc3339(self.end),
        )

    def stored(self) -> Held:
        return Held(
            **dict(self.expected()),
            placeholders=list(self.placeholders),
            wanted=list(self.wanted),
            price=self.tariff.per_hour,
            hit=self.hit,
        )

    @classmethod
    def restore(cls, held: Held, tariff: Tariff) -> "Hold":
        """Any of its pods may have run while nobody looked."""
        times = units.timestamp(held.start_time), units.timestamp(held.end_time)
        tariff = tariff._replace(per_hour=held.price)
        hold = cls(held.namespace, held.kind, held.workers, *times, tariff, hit=held.hit)
        hold.placeholders, hold.wanted = list(held.placeholders), list(held.wanted)
        hold.seen, hold.ready = set(held.placeholders), set(held.placeholders)
        return hold
