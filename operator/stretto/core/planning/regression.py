"""Fits one Bayesian linear model to the logarithms of all runtimes:

    log seconds = pace[pool] + curve(log weight) + member's own deviation
                  + (benchmark bias + benchmark's error, if it is a benchmark)

Two runs of one member share its deviation, so their difference measures pools against each other
far better than their number suggests. An attempt that has not ended enters as a lower bound.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stretto.api.pool import Spread
from stretto.core.planning import changes
from stretto.core.planning.evidence import Evidence, Kind
from stretto.core.planning.plan import Floats, Ints
from stretto.core.planning.shape import normal_hazard
from stretto.core.planning.snapshot import Snapshot

# What is believed before anything is measured. Spreads are standard deviations of logarithms.
_CORE_SCALING, _CORE_SCALING_SPREAD = 0.85, 0.2  # speed grows as this power of the cores
_POOL_SPREAD = 0.3  # between machines with as many cores
_MEMBER_SPREAD, _WEIGHTED_SPREAD = 0.4, 0.25
# The curve is a line that may bend at these quantiles of the weights: they are guesses,
# and those of the short members, which run last, may be off in another way than the others.
_SLOPE, _SLOPE_SPREAD, _BEND_SPREAD = 0.9, 0.2, 0.2
_BENDS = (0.08, 0.2, 0.4, 0.65)
_BIAS_SPREAD, _BENCHMARK_ERROR = 0.2, 0.15
_RERUN_SPREAD = 0.05  # between two runs of the same thing
_NEW_STAGE_SPREAD, _SAME_PROGRAM_SPREAD, _OTHER_PROGRAM_SPREAD = 0.25, 0.1, 0.25
_VAGUE = 10.0
_PRIOR_COUNT, _MOST_EARLIER = 2, 30
_NEXT_CYCLE_SPREAD = 0.15
# A stage that is this many standard errors off its program's history is doing other work.
_OTHER_WORK = 4.0
_STRETCH = 2**16


@dataclass(frozen=True)
class Fit:
    log_paces: Floats
    # Of the time that the members that are waiting would take on each pool.
    covariance: Floats
    # The variance of each pace alone, without that of the curve.
    pace_variances: Floats
    # By member, going by its weight.
    work: Floats
    bias: float
    sigma: float
    benchmark_error: float
    # One deviation for each member that was seen, and whether it is more than a lower bound.
    deviations: Floats
    whole: np.ndarray
    # The members that were benchmarked, and their deviations by that.
    benchmarked: Ints
    benchmark_deviations: Floats


def best_history(snapshot: Snapshot) -> tuple[bool, dict[int, Spread]]:
    """This program's runtimes by pool; else those of the one that was seen on most pools."""
    programs: dict[str, dict[int, Spread]] = {}
    for index, pool in enumerate(snapshot.pools):
        for program, spread in pool.history.items():
            programs.setdefault(program, {})[index] = spread
    if snapshot.program in programs:
        return True, programs[snapshot.program]
    return False, max(programs.values(), key=len, default={})


def fit(snapshot: Snapshot, evidence: Evidence) -> Fit:
    model = _Model(snapshot, evidence)
    model.solve()
    found = model.suspects()
    for _ in range(2):
        certain = {pool: c.time for pool, c in found.items() if c.probability > 0.5}
        if not certain:
            break
        model.changed_at |= certain
        model.solve()
        found = model.suspects()
    return model.result(found)


def _thinned(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: len(values) // 5000 + 1]


class _Model:
    """The columns are each pool's pace, each pool's offset before it changed, the benchmark
    bias, the difference from earlier stages, and the curve's terms."""

    def __init__(self, snapshot: Snapshot, evidence: Evidence) -> None:
        self.evidence = e = evidence
        self.pools = pools = len(snapshot.pools)
        self.bias, self.stage_shift, self.curve = range(2 * pools, 2 * pools + 3)
        self.changed_at: dict[int, float] = {}
        self.log_weights, self.waiting = np.log(snapshot.weights), snapshot.waiting
        weighted = bool(np.ptp(self.log_weights))
        self.bends = np.quantile(_thinned(self.log_weights), _BENDS if weighted else [])
        self.columns = self.curve + 1 + len(self.bends)
        self.own_history, self.history = best_history(snapshot)
        self.log_cores = np.log([pool.cores for pool in snapshot.pools])

        self.prior_sigma = _WEIGHTED_SPREAD if weighted else _MEMBER_SPREAD
        if self.own_history:
            self.prior_sigma = max(max(s.sigma for s in self.history.values()), _RERUN_SPREAD)
        self.earlier = min(len(snapshot.earlier), _MOST_EARLIER) if self.own_history else 0
        if self.earlier:
            self.prior_sigma = max(float(np.std(snapshot.earlier)), _RERUN_SPREAD)
        self.sigma, self.error, self.bias_spread = self.prior_sigma, _BENCHMARK_ERROR, _VAGUE
        self.shift_spread = self._shift_spread()

        # A member's first benchmark is set against its whole run, and later ones against the first.
        rows = np.flatnonzero(e.kind == Kind.BENCHMARK)
        self.benchmarked, first, which = np.unique(
            e.member[rows], return_index=True, return_inverse=True
        )
        self.first = rows[first]
        self.against = np.full(len(e.kind), -1)
        self.against[rows] = self.first[which]
        self.against[self.first] = -1
        self.repeat = self.against >= 0
        whole = np.flatnonzero(e.kind == Kind.WHOLE)
        _, of_first, of_whole = np.intersect1d(
            self.benchmarked, e.member[whole], return_indices=True
        )
        self.against[self.first[of_first]] = whole[of_whole]
        self.paired = (self.against >= 0) & ~self.repeat
        self.alone = (e.kind == Kind.BENCHMARK) & (self.against < 0)
        self.bound = e.kind == Kind.AT_LEAST
        # Benchmarked members are started for being long, so they are judged against that.
        self.foretold = self.bound & np.isin(e.member, self.benchmarked)
        places = np.searchsorted(self.benchmarked, e.member[self.foretold])
        self.against[self.foretold] = self.first[places]

    def _shift_spread(self) -> float:
        """How far this stage's runtimes, all together, may be from those in the history."""
        e, whole = self.evidence, self.evidence.kind == Kind.WHOLE
        # What this stage shows of itself soon outweighs what the last one did.
        if not self.own_history or (not self.earlier and whole.sum() >= 3):
            return _VAGUE
        spread = _NEXT_CYCLE_SPREAD if self.earlier else _NEW_STAGE_SPREAD
        usual = np.full(self.pools, np.nan)
        usual[list(self.history)] = np.log([s.median_seconds for s in self.history.values()])
        off = e.log_seconds - usual[e.pool] - _SLOPE * self.log_weights[e.member]
        known, drift = ~np.isnan(off), math.hypot(spread, _SAME_PROGRAM_SPREAD)
        # The first to end are the shortest, so their number makes them no more telling.
        ended, begun = off[whole & known], off[(whole | (e.kind == Kind.AT_LEAST)) & known]
        if len(ended) and -ended.mean() > _OTHER_WORK * math.hypot(drift, self.prior_sigma):
            return _VAGUE
        error = math.hypot(drift, self.prior_sigma / math.sqrt(len(begun) or 1))
        return _VAGUE if len(begun) and begun.mean() > _OTHER_WORK * error else spread

    def _terms(self, log_weights: Floats) -> Floats:
        """The curve's columns. A bend changes the slope below it; all are 0 at weight 1."""
        bent = np.minimum(log_weights[:, None] - self.bends, 0) - np.minimum(-self.bends, 0)
        return np.column_stack([log_weights, bent])

    def _work(self) -> Floats:
        """A stretch at a time: the terms of a million members would take 100 MB."""
        work = np.empty_like(self.log_weights)
        for first in range(0, len(work), _STRETCH):
            these = slice(first, first + _STRETCH)
            work[these] = np.exp(self._terms(self.log_weights[these]) @ self.theta[self.curve :])
        return work

    def _design(self) -> Floats:
        e = self.evidence
        x = np.zeros((len(e.kind), self.columns))
        x[np.arange(len(x)), e.pool] = 1
        for pool, time in self.changed_at.items():
            x[:, self.pools + pool] = (e.pool == pool) & (e.start < time)
        x[:, self.curve :] = self._terms(self.log_weights[e.member])
        x[:, self.bias] = e.kind == Kind.BENCHMARK
        return x

    def _prior(self) -> tuple[Floats, Floats]:
        """Its precision, and that times its mean."""
        n, cores = self.pools, self.log_cores - self.log_cores.mean()
        spreads = [_POOL_SPREAD] * n + [changes.SIZE] * n
        spreads += [self.bias_spread, self.shift_spread]
        spreads += [_SLOPE_SPREAD] + [_BEND_SPREAD] * len(self.bends)
        covariance = np.diag(np.square(spreads))
        covariance[:n, :n] += _VAGUE**2 + _CORE_SCALING_SPREAD**2 * np.outer(cores, cores)
        mean = np.zeros(len(covariance))
        mean[:n], mean[self.curve] = -_CORE_SCALING * cores, _SLOPE
        precision = np.linalg.inv(covariance)
        pull = precision @ mean
        drift = _SAME_PROGRAM_SPREAD if self.own_history else _OTHER_PROGRAM_SPREAD
        for pool, spread in self.history.items():
            row = np.zeros(len(mean))
            row[[pool, self.stage_shift]] = 1
            weight = 1 / (drift**2 + spread.sigma**2 / spread.samples)
            precision += weight * np.outer(row, row)
            pull += weight * row * math.log(spread.median_seconds)
        return precision, pull

    def solve(self) -> None:
        e, differenced = self.evidence, self.against >= 0
        self.x = self._design()
        x, y = self.x.copy(), e.log_seconds.copy()
        x[differenced] -= self.x[self.against[differenced]]
        y[differenced] -= e.log_seconds[self.against[differenced]]
        self.weight, self.working = 1.0 * ~self.bound, y.copy()
        self.bias_spread = _VAGUE if (e.kind == Kind.WHOLE).any() else _BIAS_SPREAD
        for step in range(5):
            variance = np.select(
                [self.repeat, self.paired | self.foretold, self.alone],
                [2 * _RERUN_SPREAD**2, self.error**2, self.sigma**2 + self.error**2],
                self.sigma**2 + e.doubt,
            )
            precision, pull = self._prior()
            weighted = x.T * (self.weight / variance)
            self.covariance = np.linalg.inv(precision + weighted @ x)
            self.theta = self.covariance @ (pull + weighted @ self.working)
            fitted = x @ self.theta
            if step == 1 and self._benchmarks_seem_honest():
                self.bias_spread = _BIAS_SPREAD
                continue
            leverage = np.minimum(((x @ self.covariance) * x).sum(axis=1), variance)
            self._update(y, fitted, leverage)
        self.residual = self.working - fitted

    def _benchmarks_seem_honest(self) -> bool:
        """They are taken to be unless members clearly show otherwise. Start-up makes many too
        long; one that seems too short has more likely met a long member."""
        bias = self.theta[self.bias]
        doubt = math.sqrt(self.covariance[self.bias, self.bias] + _BIAS_SPREAD**2)
        return bool(abs(bias) < doubt * (2 if self.paired.any() else 3.5 if bias > 0 else 6))

    def _update(self, y: Floats, fitted: Floats, leverage: Floats) -> None:
        """One Newton step for the lower bounds, and one step of EM for the two variances."""
        bound = self.bound
        scale = np.where(self.foretold[bound], self.error, self.sigma)
        z = np.maximum((y - fitted)[bound] / scale, -4)
        hazard = normal_hazard(z)
        self.weight[bound] = np.clip(hazard * (hazard - z), 1e-6, 1)
        self.working[bound] = fitted[bound] + scale * hazard / self.weight[bound]
        squares = (y - fitted) ** 2 + leverage
        whole, telling = self.evidence.kind == Kind.WHOLE, (z > -1) & ~self.foretold[bound]
        believed = _PRIOR_COUNT + self.earlier
        total = believed * self.prior_sigma**2 + squares[whole].sum()
        total += squares[self.alone].sum() * self.sigma**2 / (self.sigma**2 + self.error**2)
        total += self.sigma**2 * (1 + z * hazard)[telling].sum()
        count = believed + whole.sum() + self.alone.sum() + telling.sum()
        self.sigma = math.sqrt(total / count)
        # A benchmark that is mostly start-up says little about its member.
        prior_error = max(_BENCHMARK_ERROR, min(abs(self.theta[self.bias]), 1.0) / 2)
        total = _PRIOR_COUNT * prior_error**2 + squares[self.paired].sum()
        self.error = math.sqrt(total / (_PRIOR_COUNT + self.paired.sum()))

    def suspects(self) -> dict[int, changes.Change]:
        e, found = self.evidence, {}
        residual, scale = self.residual.copy(), np.where(self.foretold, self.error, self.sigma)
        runs = self.against[self.paired]
        residual[runs], scale[runs] = -self.residual[self.paired], self.error
        telling = (e.kind == Kind.WHOLE) | self.bound
        for pool in range(self.pools):
            rows = telling & (e.pool == pool) & (e.start >= self.changed_at.get(pool, -math.inf))
            columns = (e.start, residual, self.weight, scale)
            if rows.sum() > 4 and (change := changes.likeliest(*(c[rows] for c in columns))):
                found[pool] = change
        return found

    def result(self, suspected: dict[int, changes.Change]) -> Fit:
        n, e = self.pools, self.evidence
        view = np.eye(n, self.columns)
        if len(self.waiting):
            waiting = self.log_weights[_thinned(self.waiting)]
            view[:, self.curve :] = np.average(self._terms(waiting), 0, np.exp(waiting))
        log_paces, covariance = self.theta[:n].copy(), view @ self.covariance @ view.T
        for pool, (probability, _, shift) in suspected.items():
            log_paces[pool] += probability * shift
            covariance[pool, pool] += probability * (1 - probability) * shift**2
        raw = e.log_seconds - self.x @ self.theta
        share = self.sigma / math.hypot(self.sigma, self.error)
        seen = (e.kind == Kind.WHOLE) | self.alone | (self.bound & ~self.foretold)
        return Fit(
            log_paces,
            covariance,
            np.diag(self.covariance)[:n],
            self._work(),
            float(self.theta[self.bias]),
            self.sigma,
            self.error,
            np.where(self.alone, share * raw, raw)[seen],
            ~self.bound[seen],
            self.benchmarked,
            raw[self.first],
        )
