"""Notices that a pool's speed has changed."""

from typing import NamedTuple

import numpy as np

from stretto.core.planning.plan import Floats

# The odds that a pool changes in the course of a stage, and by how much (a logarithm) if it does.
_ODDS = 0.1
SIZE = 0.5
# A straggler is not a change: one measurement says no more than this many deviations would.
_CLIP = 3.0


class Change(NamedTuple):
    probability: float
    time: float
    # How far recent measurements lie from the mean of all, if it is real.
    shift: float


def likeliest(starts: Floats, residuals: Floats, weights: Floats, sigmas: Floats) -> Change | None:
    """Weigh every moment at which the mean may have stepped against its having stayed put."""
    order = np.argsort(starts, kind="stable")
    starts, weights, sigmas = starts[order], weights[order], sigmas[order]
    # A residual of little weight stands for a running attempt, and is large by construction.
    limit = _CLIP * sigmas / np.maximum(weights, 1e-9)
    sums = np.cumsum(weights / sigmas**2 * np.clip(residuals[order], -limit, limit))
    counts, precisions = np.cumsum(weights), np.cumsum(weights / sigmas**2)
    enough = (counts[:-1] >= 3) & (counts[-1] - counts[:-1] >= 1)
    splits = np.flatnonzero(enough & (np.diff(starts) > 0))
    if not len(splits):
        return None
    before, after = precisions[splits], precisions[-1] - precisions[splits]
    step = (sums[-1] - sums[splits]) / after - sums[splits] / before
    noise = 1 / before + 1 / after
    signal = SIZE**2 / (SIZE**2 + noise)
    evidence = 0.5 * (np.log(1 - signal) + signal * step**2 / noise)
    best = int(np.argmax(evidence))
    relative = np.exp(evidence - evidence[best])
    odds = _ODDS * relative.mean() * np.exp(min(evidence[best], 50))
    shift = relative @ (signal * step * before / precisions[-1]) / relative.sum()
    return Change(float(odds / (1 + odds)), float(starts[splits[best] + 1]), float(shift))
