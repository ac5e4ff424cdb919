"""The distribution of a time about its typical value, on a logarithmic scale.

It is a table from *score* to deviation, where a score is minus the logarithm of the chance of a
larger deviation. Scores are exponentially distributed, so they have no memory: the fate of
something that has already lasted a while is its score so far plus a fresh one.
"""

import math
from statistics import NormalDist
from typing import Self

import numpy as np

from stretto.core.planning.plan import Floats

_Z = np.linspace(-4, 9, 131)
_BEYOND = np.array([math.erfc(z / math.sqrt(2)) / 2 for z in _Z])
_SCORES = -np.log(_BEYOND)
_MASS = -np.gradient(_BEYOND) / -np.gradient(_BEYOND).sum()
_HAZARD = np.array([NormalDist().pdf(z) for z in _Z]) / _BEYOND

_PER_ROOT = 150
_EVEN_SCORES = (np.arange(math.sqrt(_SCORES[-1]) * _PER_ROOT + 2) / _PER_ROOT) ** 2

# How many measurements the normal curve that is first assumed counts for.
_PRIOR_WEIGHT = 4
_TAIL_SHARE = 0.1
# How fast deviations grow with the score: in a normal tail, per sigma; and at the very most.
_NORMAL_SLOPE = 0.45
_STEEPEST = 0.6


def normal_hazard(z: Floats) -> Floats:
    """The mean of a standard normal that is known to exceed z."""
    return np.asarray(np.maximum(np.interp(z, _Z, _HAZARD), z + 1e-2))


class Shape:
    def __init__(self, deviations: Floats, trusted: float, steepest: float = 0.5) -> None:
        """Past the score `trusted` nothing is known, so the tail turns ever heavier, up to one in
        which what has been slow so far is expected to stay slow in proportion."""
        steps = np.diff(_SCORES)
        slopes = np.maximum(np.diff(deviations) / steps, 1e-4)
        unknown = _SCORES[1:] > trusted
        last = max(slopes[np.argmax(unknown)], 0.01)
        heavier = np.minimum(last * 2 ** (_SCORES[1:] - trusted), max(steepest, last))
        rises = np.where(unknown, heavier, slopes) * steps
        self._table = deviations[0] + np.concatenate([[0], np.cumsum(rises)])
        self._even = np.interp(_EVEN_SCORES, _SCORES, self._table)
        self._rises = np.diff(self._even)
        # The far tail is for judging stragglers; it is too much of a guess to move the mean.
        factors = np.exp(np.minimum(self._table, self.at(trusted - 1)))
        self.mean = float(_MASS @ factors)
        self.variation = float(_MASS @ (factors / self.mean - 1) ** 2)

    @classmethod
    def normal(cls, sigma: float, trusted: float = 7.0, steepest: float = 0.5) -> Self:
        return cls(sigma * _Z, trusted, steepest)

    @classmethod
    def fit(cls, deviations: Floats, whole: np.ndarray, sigma: float) -> Self:
        """From measurements, of which those that are not `whole` are only lower bounds."""
        count = int(whole.sum())
        trusted = math.log(count + _PRIOR_WEIGHT) + 4
        if count < 2 * _PRIOR_WEIGHT:
            return cls.normal(sigma * (1 + 1 / (count + 2)), trusted)
        order = np.argsort(deviations, kind="stable")
        deviations, whole = deviations[order], whole[order]
        # Kaplan and Meier's estimate, with room left for one that is larger than all so far.
        at_risk = np.arange(len(deviations), 0, -1)
        scores = np.cumsum(-np.log1p(-1 / (at_risk + 1)) * whole)[whole]
        values = deviations[whole]
        z = np.interp(scores, _SCORES, _Z)
        table = np.interp(_Z, z, values)
        spread = min(sigma, float(values.std()))
        table += np.minimum(_Z - z[0], 0) * spread / 2
        # The largest few are too noisy to use one by one: an exponential tail is fitted to them.
        top = min(max(round(_TAIL_SHARE * count), 3), 30)
        excess = np.maximum(deviations - values[-top - 1], 0).sum()
        slope = min((excess + 2 * _NORMAL_SLOPE * spread) / (top + 2), 1.5 * sigma, _STEEPEST)
        over = _SCORES - scores[-top - 1]
        table = np.where(over > 0, values[-top - 1] + slope * over, table)
        trust = count / (count + _PRIOR_WEIGHT)
        return cls(trust * table + (1 - trust) * sigma * _Z, trusted)

    def at(self, scores: Floats | float) -> Floats:
        # The table is resampled evenly in the root of the score, where a lookup needs no search.
        place = np.sqrt(np.minimum(scores, _SCORES[-1])) * _PER_ROOT
        below = place.astype(np.intp)
        return np.asarray(self._even[below] + self._rises[below] * (place - below))

    def score(self, deviations: Floats) -> Floats:
        return np.asarray(np.interp(deviations, self._table, _SCORES))

    def exceeded_with(self, chance: float) -> float:
        """The factor on the typical value that is exceeded with this chance."""
        return float(np.exp(self.at(-math.log(chance))))

    def given(self, least: Floats, scores: Floats | float) -> Floats:
        """The deviation of something that is known to exceed `least`, at a fresh score."""
        so_far = np.minimum(self.score(least), _SCORES[-1] - 12)
        return self.at(so_far + scores) + np.maximum(least - self.at(so_far), 0)
