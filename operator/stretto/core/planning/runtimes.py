"""How long each member will take on each pool, and how sure that is.

A member's *work* is a number near 1, and a pool's *pace* is the seconds that a work of 1 takes.
"""

import copy
import math
from dataclasses import replace

import numpy as np

from stretto.api.pool import Spread
from stretto.core.planning import evidence, regression
from stretto.core.planning.evidence import Evidence, Kind
from stretto.core.planning.plan import Floats, Ints, Order
from stretto.core.planning.shape import Shape
from stretto.core.planning.snapshot import Snapshot

# A member's work is "at worst" what it exceeds with this chance.
_WORST = 0.005
# A benchmark may be all start-up. It is believed once a member has run for this share of what it
# predicts, or once this share of the time to the deadline has gone on waiting for that.
_BORNE_OUT = 0.4
_WAIT_SHARE = 0.03
# But never before members have outlasted it this many times.
_OUTLASTED = 3
# However well they are measured, paces may drift by this much.
_DRIFT = 0.03
# The share of a speed signal's error that is taken to last; the rest averages out over a member.
_LASTING = 0.5
# A member that resumes is taken to have at least this share of its saved work still to do.
_LEAST_LEFT = 0.1


class Runtimes:
    def __init__(self, snapshot: Snapshot, found: Evidence, *, firm: bool) -> None:
        self.firm = firm
        """False while all that is known is a lower bound."""
        self.fit = fit = regression.fit(snapshot, found)
        self.finished = np.bincount(found.pool[found.kind == Kind.WHOLE], None, len(snapshot.pools))
        whole = np.concatenate([fit.whole, np.ones(len(snapshot.earlier), dtype=bool)])
        self.shape = Shape.fit(np.concatenate([fit.deviations, snapshot.earlier]), whole, fit.sigma)

        # The share of a member's deviation that its benchmark reveals.
        self.told = told = fit.sigma**2 / (fit.sigma**2 + fit.benchmark_error**2)
        self.screened_shape = Shape.normal(1.1 * math.sqrt(told) * fit.benchmark_error)
        self.screened = np.zeros(len(snapshot.weights), dtype=bool)
        self.screened[fit.benchmarked] = True

        self.typical: Floats = (
            fit.work.copy() if len(fit.benchmarked) or snapshot.saved else fit.work
        )
        self.typical[fit.benchmarked] *= np.exp(told * fit.benchmark_deviations)
        self.speeds = np.array([pool.speed for pool in snapshot.pools])
        self.paces: Floats = np.exp(fit.log_paces) / self.speeds
        self._waiting = snapshot.waiting
        self._unsaved = self._shares_to_do(snapshot)
        if self._unsaved is not None:
            self.typical *= self._unsaved
        self._rank()

        # Beside the paces' own doubt, a skewed shape's mean is less sure than its middle.
        skew = max(self.shape.variation - fit.sigma**2, 0) / (whole.sum() + 2)
        self.covariance: Floats = fit.covariance + min(skew, 0.25) + _DRIFT**2
        errors = np.array([pool.errors.get("speed", 0.0) for pool in snapshot.pools])
        self.signal_variances: Floats = (_LASTING * errors) ** 2
        self.covariance += np.diag(self.signal_variances)
        # How unsure each pool's pace is, beside that of the best-known one.
        variances = np.diag(fit.covariance)
        anchor = int(np.argmin(variances))
        relative = variances + variances[anchor] - 2 * fit.covariance[anchor]
        self.relative_doubt: Floats = np.sqrt(np.maximum(relative, 0))

    def _shares_to_do(self, snapshot: Snapshot) -> Floats | None:
        if not snapshot.saved:
            return None
        paces = {pool.name: pace for pool, pace in zip(snapshot.pools, self.paces, strict=True)}
        shares = np.ones(len(self.typical))
        for member, saved in snapshot.saved.items():
            whole = self.typical[member] * self.shape.mean
            done = saved.seconds / paces.get(saved.pool, self.paces.max()) / whole
            # One that is past its expected end has not ended for that.
            shares[member] = max(1 - done, _LEAST_LEFT * done)
        return shares

    def _rank(self) -> None:
        self.mean: Floats = self.typical * self._either(self.shape.mean, self.screened_shape.mean)
        worst = (shape.exceeded_with(_WORST) for shape in (self.shape, self.screened_shape))
        self.high: Floats = self.typical * self._either(*worst)
        longest_first = np.argsort(-self.high, kind="stable")
        whole = self.mean if self._unsaved is None else self.mean / self._unsaved
        self.order = Order(longest_first, self.mean, self.high, whole)
        waits = np.zeros(len(self.high), dtype=bool)
        waits[self._waiting] = True
        self.queue: Ints = self.order.members[waits[self.order.members]]
        self.queued_work = float(self.mean[self.queue].sum())

    def once_screened(self, members: Ints) -> "Runtimes":
        """What will typically be known when these members have been benchmarked."""
        future = copy.copy(self)
        future.typical, future.screened = self.typical.copy(), self.screened.copy()
        # Evenly spread chances, in an order that has nothing to do with the members' weights.
        chances = (np.argsort(np.arange(len(members)) * 0.618 % 1) + 0.5) / len(members)
        factors = np.exp(self.shape.at(-np.log(chances)))
        factors *= self.shape.mean / self.screened_shape.mean / factors.mean()
        future.typical[members] *= factors
        future.screened[members] = True
        future._rank()
        return future

    def _either(self, unscreened: float, screened: float) -> Floats:
        return np.where(self.screened, screened, unscreened)

    def deviations(self, members: Ints, scores: Floats) -> Floats:
        """The last axis of `scores` runs over the members."""
        screened, found = self.screened[members], np.empty_like(scores)
        found[..., screened] = self.screened_shape.at(scores[..., screened])
        found[..., ~screened] = self.shape.at(scores[..., ~screened])
        return found

    def scores(self, members: Ints, deviations: Floats) -> Floats:
        screened, found = self.screened[members], np.empty_like(deviations)
        found[..., screened] = self.screened_shape.score(deviations[..., screened])
        found[..., ~screened] = self.shape.score(deviations[..., ~screened])
        return found

    def lessons(self, snapshot: Snapshot) -> dict[str, Spread]:
        """What later stages should know of the pools that this one measured, at normal speed."""
        return {
            pool.name: Spread(
                samples=int(self.finished[index]) or len(pool.benchmarks),
                median_seconds=float(np.exp(self.fit.log_paces[index])),
                sigma=self.fit.sigma,
            )
            for index, pool in enumerate(snapshot.pools)
            if self.finished.any() and (self.finished[index] or pool.benchmarks)
        }


def estimate(snapshot: Snapshot) -> Runtimes | None:
    found = evidence.gather(snapshot)
    measured = np.isin(found.kind, (Kind.WHOLE, Kind.PROJECTED)).any()
    if measured or regression.best_history(snapshot)[0]:
        return Runtimes(snapshot, found, firm=True)
    if snapshot.time >= benchmarks_believed_at(snapshot):
        return Runtimes(snapshot, found, firm=True)
    if not len(found.kind):
        return None
    # Nothing has ended, but a member takes at least as long as the longest has run.
    seconds = found.log_seconds + (found.kind == Kind.BENCHMARK) * math.log(snapshot.fraction or 1)
    row = [int(np.argmax(seconds - np.log(snapshot.weights[found.member])))]
    longest = Evidence(*(column[row] for column in vars(found).values()))
    longest = replace(longest, kind=np.array([Kind.WHOLE]), log_seconds=seconds[row])
    return Runtimes(snapshot, longest, firm=False)


def benchmarks_believed_at(snapshot: Snapshot) -> float:
    timings = [timing for pool in snapshot.pools for timing in pool.benchmarks]
    if not timings or snapshot.fraction is None:
        return math.inf
    first = min(timings, key=lambda timing: timing.start + timing.seconds)
    ended = first.start + first.seconds
    starts = [a.start for w in snapshot.workers for a in w.running if not a.benchmark]
    borne_out = min(starts, default=math.inf) + _BORNE_OUT * first.seconds / snapshot.fraction
    if snapshot.deadline is None or snapshot.deadline < ended:
        return borne_out
    wait = max(_WAIT_SHARE * (snapshot.deadline - ended), _OUTLASTED * first.seconds)
    return min(borne_out, ended + wait)
