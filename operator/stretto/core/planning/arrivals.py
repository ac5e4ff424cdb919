"""When a pool's workers become ready, and how soon they are lost."""

import math

import numpy as np

from stretto.core.planning.plan import Floats
from stretto.core.planning.shape import Shape
from stretto.core.planning.snapshot import PoolView, Snapshot

# The declared start-up counts as this much of a measurement, with this spread of its logarithm.
_DECLARED_WEIGHT, _DECLARED_SPREAD = 0.3, 0.25
# Past this score a worker is overdue, and expected to take as long again as it has so far.
_OVERDUE = 4.5
_GRACE = 3.0
_SOONEST = 0.01
# A start-up signal that is this many times what it was has changed, and is not just noisy.
_GROWN = 1.5
# Before any is lost, a preemptible worker is expected to live this long.
_PRIOR_LIFE = 2 * 3600.0


class Arrivals:
    def __init__(self, snapshot: Snapshot, index: int) -> None:
        pool = snapshot.pools[index]
        self._now = snapshot.time
        self.typical, sigma = _startup(pool)
        self._shape = Shape.normal(sigma, _OVERDUE, steepest=1.0)
        self.startup = self.typical * self._shape.mean
        pending = [w for w in snapshot.workers if w.pool == index and w.ready is None]
        self._oldest = min((w.requested for w in pending), default=self._now)
        # A queue that has grown since a worker joined it has grown behind that worker.
        self._ahead = {
            w.requested: max(w.told_startup, _SOONEST) / self.typical
            for w in pending
            if w.told_startup < pool.forecasts.get("startup", 0.0) / _GROWN
        }
        # A signal may know of a queue alone, and not of the time that a pod takes to start.
        usual, patience = _measured(pool)[0], math.exp(self._shape.at(_OVERDUE + 1))
        waits = ((w.requested, self.typical * self._ahead.get(w.requested, 1.0)) for w in pending)
        self.overdue_at = min(
            (since + (max(wait, usual) * patience + _GRACE) for since, wait in waits),
            default=math.inf,
        )
        self._turn = self._now + pool.queued if pool.queued else -math.inf
        if pool.queued:
            # It is known what they wait for.
            self.overdue_at = math.inf
        self.overdue = self._now > self.overdue_at
        # One loss can befall any pool, and an outage takes many at once: neither makes a rate.
        self.loss_rate = 0.0
        if pool.preemptible:
            self.loss_rate = (
                pool.width * (pool.workers_lost + 1) / (pool.worker_seconds + _PRIOR_LIFE)
            )

    def ready(self, requested: float) -> float:
        """The expected time at which a worker that is not yet ready will be."""
        if self.overdue:
            return max(2 * self._now - self._oldest, requested + self.startup)
        startup = self.startup * self._ahead.get(requested, 1.0)
        return max(max(requested, self._turn) + startup, self._now + 0.1 * startup)

    def sample(self, requested: Floats, own: Floats, shared: Floats) -> Floats:
        """Times of becoming ready, from a score for each worker and one for the pool."""
        if self.overdue:
            waited = self._now - self._oldest
            return np.maximum(self._oldest + waited * np.exp(shared), requested + self.typical)
        typical = np.full_like(requested, self.typical)
        for since, share in self._ahead.items():
            typical[requested == since] *= share
        requested = np.maximum(requested, self._turn)
        least = np.log(np.maximum(self._now - requested, 1e-9) / typical)
        return requested + typical * np.exp(self._shape.given(least, own))


def _startup(pool: PoolView) -> tuple[float, float]:
    """The typical start-up time, and the spread of its logarithm."""
    if (told := pool.forecasts.get("startup")) is None:
        return _measured(pool)
    # What was measured of the spread may be the very changes that the signal tells of.
    sigma = min(_measured(pool)[1], _DECLARED_SPREAD)
    return max(told, _SOONEST), math.hypot(sigma, pool.errors.get("startup", 0.0))


def _measured(pool: PoolView) -> tuple[float, float]:
    declared, seen = max(pool.tariff.startup, _SOONEST), pool.startup
    if seen is None:
        return declared, _DECLARED_SPREAD
    trust = seen.samples / (seen.samples + _DECLARED_WEIGHT)
    variance = (seen.samples * seen.sigma**2 + _DECLARED_SPREAD**2) / (seen.samples + 1)
    return seen.median_seconds**trust * declared ** (1 - trust), math.sqrt(variance)
