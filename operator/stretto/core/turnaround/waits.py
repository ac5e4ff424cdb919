"""An upper bound on the wait in a queue: a quantile of the waits of the most similar requests.

Requests are alike if they are of a size and found the queue in a like state. That state includes
the latest waits, so when the queue changes, older history stops being similar. What error remains
moves the quantile, until 5% of the bounds are missed (adaptive conformal inference).
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stretto.core.planning.plan import Floats
from stretto.core.turnaround import samples
from stretto.core.turnaround.samples import CONFIDENCE

_REMEMBERED, _NEIGHBOURS, _ASKERS = 3000, 80, 1000
# Of the logarithms in a situation.
_WEIGHTS = np.array([1.0, 0.5, 1.0, 1.0, 0.5, 0.25, 0.25])
# The distance that the oldest wait has from age alone.
_AGE = 0.3
_STEP, _LOWEST, _HIGHEST = 0.002, 0.85, 0.995
_COLUMNS = len(_WEIGHTS) + 1


class Asked(NamedTuple):
    time: float
    who: Hashable
    situation: Floats
    bound: float | None


@dataclass
class _Asker:
    waiting: dict[Hashable, float] = field(default_factory=dict)
    lately: float = 0.0


class Waits:
    def __init__(self, history: str = "", quantile: float = CONFIDENCE) -> None:
        self.quantile = quantile
        self.pending: dict[Hashable, Asked] = {}
        self.latest_bound: float | None = None
        self._askers: dict[Hashable, _Asker] = {}
        self._lately, self._count = 0.0, 0
        # A ring. Each row is a situation, and its wait.
        self._rows = np.zeros((_REMEMBERED, _COLUMNS))
        for row in samples.unpacked(history, _COLUMNS):
            self._remember(row[:-1], row[-1])

    def __len__(self) -> int:
        return min(self._count, _REMEMBERED)

    def history(self, most: int) -> str:
        newest = np.arange(self._count - min(most, len(self)), self._count)
        return samples.packed(self._rows[newest % _REMEMBERED])

    def situation(self, time: float, who: Hashable, size: float, length: float) -> Floats:
        asker = self._askers.get(who) or _Asker(lately=self._lately)
        oldest = max(time - next(iter(asker.waiting.values()), time), 0)
        logs = np.log1p([size, length, len(asker.waiting), len(self.pending), oldest])
        return np.append(logs, [asker.lately, self._lately])

    def situation_of_last(self, who: Hashable, size: int) -> Floats:
        """If so many were asked for at once, with nothing else waiting."""
        lately = self._askers[who].lately if who in self._askers else self._lately
        return np.append(np.log1p([size, 0, size - 1, size - 1, 0]), [lately, self._lately])

    def like(self, situation: Floats, count: int = _NEIGHBOURS) -> Floats:
        """The waits of the requests that were most like this, the shortest first."""
        rows, count = self._rows[: len(self)], max(count, _NEIGHBOURS)
        if len(rows) > count:
            ages = (self._count - 1 - np.arange(len(rows))) % _REMEMBERED
            distances = np.square(rows[:, :-1] - situation) @ np.square(_WEIGHTS)
            distances += ages * (_AGE / _REMEMBERED)
            rows = rows[np.argpartition(distances, count)[:count]]
        return np.sort(rows[:, -1])

    def bound(self, waits: Floats) -> float | None:
        if len(waits) < samples.needed():
            return None
        return samples.bound(waits, min(self.quantile, len(waits) / (len(waits) + 1)))

    def join(
        self, key: Hashable, time: float, who: Hashable, size: float, length: float
    ) -> float | None:
        """Returns the bound. `size` and `length` are how much is asked for, and for how long."""
        situation = self.situation(time, who, size, length)
        self.latest_bound = self.bound(self.like(situation))
        self.pending[key] = Asked(time, who, situation, self.latest_bound)
        self._askers[who] = self._askers.pop(who, _Asker(lately=self._lately))
        self._askers[who].waiting[key] = time
        if len(self._askers) > _ASKERS:
            del self._askers[next(iter(self._askers))]
        return self.latest_bound

    def leave(self, key: Hashable, time: float, *, served: bool = True) -> None:
        """One that gives up tells something only if it has outlasted its bound."""
        if (asked := self.pending.pop(key, None)) is None:
            return
        asker = self._askers.get(asked.who) or _Asker()
        asker.waiting.pop(key, None)
        wait = max(time - asked.time, 0.0)
        missed = asked.bound is not None and wait > asked.bound
        if served or missed:
            self._remember(asked.situation, wait)
            asker.lately += (math.log1p(wait) - asker.lately) / 2
            if asked.bound is not None:
                moved = self.quantile + _STEP * (missed - (1 - CONFIDENCE))
                self.quantile = min(max(moved, _LOWEST), _HIGHEST)

    def _remember(self, situation: Floats, wait: float) -> None:
        self._rows[self._count % _REMEMBERED] = *situation, wait
        self._count += 1
        self._lately += (math.log1p(wait) - self._lately) / min(self._count, 20)
