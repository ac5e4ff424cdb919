"""How long a whole member takes on one pool with each candidate, tried there or not.

A Gaussian process on the logarithms of the trials' times. Candidates that share a value tend to
share its effect, so a few trials rule out many. What one pool has shown mostly holds on another.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

import numpy as np

from stretto.core.events import Choice
from stretto.core.planning.plan import Floats
from stretto.core.tuning.tuner import Trial

# Twice the cores are expected to take 2 to the minus this of the time.
_SCALING = 0.7
# Standard deviations, as logarithms: the effect of all options' values together, of the cores,
# and of the combination; and the share of each that is a pool's own.
_OPTIONS, _CORES, _COMBINATION, _LOCAL = 0.7, 0.25, 0.25, 0.3
# How a very short trial may mislead: it is mostly start-up, which more cores do not shorten.
_SHORT, _SHORT_CORES = 0.1, 0.2
# Only trials of one heat can be compared.
_HEAT = 10.0
# From run to run, until repeats tell better.
_NOISE, _NOISE_WEIGHT = 0.04, 2
# A trial that was cut off would have taken about this much longer.
_BEYOND = 0.25
_MOST_TRIALS = 300
_NORMAL = NormalDist()
# A gain of less than this share is none.
INDIFFERENCE = 0.02


class Times:
    def __init__(self, pool: str, candidates: Sequence[Choice], trials: Sequence[Trial]) -> None:
        trials = [each for each in trials if each.outcome != "failed"][-_MOST_TRIALS:]
        self._index = {choice: index for index, choice in enumerate(candidates)}
        rows = [(each, pool, 1.0) for each in candidates]
        rows += [(each.choice, each.pool, each.fraction) for each in trials]
        codes: dict[object, int] = {}
        self._rows = np.array(
            [
                [codes.setdefault(key, len(codes)) for key in (p, (p, f), c, c.cores, *c.options)]
                for c, p, f in rows
            ]
        )
        self._short = 1 - np.array([fraction for *_, fraction in rows])
        expected = -_SCALING * np.log([choice.cores for choice, *_ in rows])
        self._own, tried = slice(len(candidates)), slice(len(candidates), None)

        cut = np.array([each.outcome == "cut" for each in trials])
        found = np.log([each.seconds / each.fraction for each in trials]) + _BEYOND * cut
        found -= expected[tried]
        heats = self._rows[tried, 1]
        covariance = self._covariance(tried, tried) + _HEAT**2 * (heats[:, None] == heats)
        root = np.linalg.cholesky(covariance + np.diag(_noise(trials) ** 2 + _BEYOND**2 * cut))
        self._told = np.linalg.solve(root, self._covariance(tried, self._own))
        surprise = np.linalg.solve(root, found - found.mean()) if trials else found
        logs = expected[self._own] + surprise @ self._told
        self.logs: dict[Choice, float] = dict(zip(candidates, logs.tolist(), strict=True))
        """Up to a constant."""

    def doubts(self, leader: Choice) -> dict[Choice, float]:
        """The standard deviation of each one's logarithm, beside the leader's."""
        at = self._index[leader]
        shared = self._covariance(slice(at, at + 1), self._own)[0]
        learned = ((self._told - self._told[:, [at]]) ** 2).sum(axis=0)
        doubts = np.sqrt(np.maximum(2 * (shared[at] - shared) - learned, 1e-12))
        return dict(zip(self._index, doubts.tolist(), strict=True))

    def _covariance(self, these: slice, those: slice) -> Floats:
        # A column at a time: numpy is slow along a short last axis.
        pool, _, choice, cores, *options = (
            column[these, None] == column[those] for column in self._rows.T.copy()
        )
        shared = sum(options) / max(len(options), 1)
        effects = _OPTIONS**2 * shared + _CORES**2 * cores + _COMBINATION**2 * choice
        short = np.outer(self._short[these], self._short[those])
        errors = _SHORT**2 * choice + _SHORT_CORES**2 * cores
        return np.asarray(effects * (1 + _LOCAL**2 * pool) + short * errors)


def _noise(trials: Sequence[Trial]) -> float:
    repeats: dict[object, list[float]] = defaultdict(list)
    for each in trials:
        if each.outcome == "finished":
            repeats[each.pool, each.choice, each.fraction].append(math.log(each.seconds))
    squares = sum((log - fmean(logs)) ** 2 for logs in repeats.values() for log in logs)
    freedom = sum(len(logs) - 1 for logs in repeats.values())
    return math.sqrt((squares + _NOISE_WEIGHT * _NOISE**2) / (freedom + _NOISE_WEIGHT))


def gain(behind: float, doubt: float) -> float:
    """The share of the leader's cost that knowing a rival's is expected to save."""
    chance, score = _NORMAL.cdf, (-INDIFFERENCE - behind) / doubt
    rival = math.exp(min(behind + doubt**2 / 2, 50)) * chance(score - doubt)
    return max(math.exp(-INDIFFERENCE) * chance(score) - rival, 0.0)
