"""How long a program's members have taken on one pool to fetch, to run, and to store."""

from collections.abc import Iterable
from typing import Final

import numpy as np

from stretto.core.planning.plan import Floats
from stretto.core.turnaround import samples

NAMES: Final = ("fetching", "running", "storing")
SAMPLED: Final = 32
"""Of the members of one run. Runs with fewer are put together."""
_RUNS = 8
# History has stopped applying when so many in a row lie outside all that was usual: by this
# factor, and by this share of a member's whole time.
_IN_A_ROW, _FACTOR, _MATTERS = 3, 1.25, 0.02


class Phases:
    def __init__(self, packed: Iterable[str] = ()) -> None:
        runs = (samples.unpacked(text, len(NAMES)) for text in packed)
        self.runs = [run for run in runs if len(run)]
        """A row for each member. Running is for a unit of weight."""

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def packed(self) -> list[str]:
        return list(map(samples.packed, self.runs))

    def bounds(self, confidence: float = samples.CONFIDENCE) -> list[float] | None:
        if len(self) < samples.needed(confidence):
            return None
        return [samples.bound(each, confidence) or 0.0 for each in np.vstack(self.runs).T]

    def add(self, run: Floats) -> None:
        """The order of its members must have nothing to do with their times."""
        merged = bool(self.runs) and len(self.runs[-1]) + len(run) <= SAMPLED
        self.runs.append(np.vstack([self.runs.pop(), run]) if merged else run)
        rows, recent = np.vstack(self.runs), max(len(run), _IN_A_ROW)
        if _has_changed(rows[:-recent], rows[-recent:]):
            self.runs = [rows[-recent:]]
        del self.runs[:-_RUNS]


def _has_changed(before: Floats, since: Floats) -> bool:
    """Among many, it is enough that three in four lie outside."""
    if len(before) < samples.needed():
        return False
    low, high = np.quantile(before, [1 - samples.CONFIDENCE, samples.CONFIDENCE], axis=0)
    slack = _MATTERS * np.median(before.sum(axis=1))
    sides = since > high * _FACTOR + slack, since < low / _FACTOR - slack
    return any(side.mean(axis=0).max() >= 0.75 for side in sides)
