"""Every estimate that one planning pass works with, and the random draws that it reuses."""

import math
from itertools import accumulate

import numpy as np

from stretto.core.planning import evidence
from stretto.core.planning.arrivals import Arrivals
from stretto.core.planning.plan import Floats
from stretto.core.planning.runtimes import Runtimes
from stretto.core.planning.snapshot import Running, Snapshot

_FUTURES, _FUTURES_WHEN_LARGE = 300, 80
_LARGE = 1000
# For what no estimate covers: the model's own errors, and the seconds that acting takes.
_RESERVE_SHARE, _LEAST_RESERVE = 0.007, 2.0


class Beliefs:
    def __init__(self, snapshot: Snapshot, runtimes: Runtimes, arrivals: list[Arrivals]) -> None:
        self.snapshot, self.runtimes, self.arrivals = snapshot, runtimes, arrivals
        self.now = snapshot.time
        allowed = (snapshot.deadline or 0.0) - snapshot.started
        self.reserve = max(_RESERVE_SHARE * allowed, min(_LEAST_RESERVE, 0.04 * allowed), 0.0)
        """The time before the deadline that no plan counts on."""
        # The same draws in every pass, so that a plan changes only when the facts do.
        self.random = np.random.default_rng(snapshot.seed)
        attempts = [(w.pool, attempt) for w in snapshot.workers for attempt in w.running]
        self.futures = _FUTURES if len(attempts) < _LARGE else _FUTURES_WHEN_LARGE
        normal = self.random.standard_normal((self.futures // 2, len(snapshot.pools)))
        mirrored = np.stack([normal, -normal], axis=1).reshape(self.futures, -1)
        spread = np.linalg.cholesky(runtimes.covariance + 1e-12 * np.eye(len(snapshot.pools)))
        self.pace_errors: Floats = mirrored @ spread.T
        """By future and pool: the logarithm of the true pace over the estimate."""

        self.attempt_ends = self._attempt_ends(attempts)
        """By future and running attempt, in the order of the workers."""
        counts = accumulate((len(worker.running) for worker in snapshot.workers), initial=0)
        self.first_attempt = {w.name: n for w, n in zip(snapshot.workers, counts, strict=False)}
        real = [not attempt.benchmark for _, attempt in attempts]
        self.running_end: Floats = self.attempt_ends[:, real].max(axis=1, initial=self.now)

        queue = runtimes.queue
        self.member_work = runtimes.queued_work / len(queue) if len(queue) else 1.0
        slots = sum(worker.slots for worker in snapshot.workers)
        last = queue[-max(slots, 1) :]
        self.last_work = float(runtimes.mean[last].mean()) if len(last) else 1.0
        self.last_high = float(runtimes.high[last].mean()) if len(last) else 1.0
        self.free_at = self._free_at()
        """By worker: when its slots are expected to be free for a waiting member."""

    def _attempt_ends(self, attempts: list[tuple[int, Running]]) -> Floats:
        runtimes, fraction = self.runtimes, self.snapshot.fraction or 1.0
        pools = np.array([pool for pool, _ in attempts], dtype=np.intp)
        members = np.array([a.member for _, a in attempts], dtype=np.intp)
        starts = np.array([a.start for _, a in attempts])
        benchmark = math.log(fraction) + runtimes.fit.bias
        # Seconds are at normal speed here, until what is left of them is run at the present one.
        speeds = runtimes.speeds[pools]
        done = np.array([a.normal_seconds(self.now) for _, a in attempts])
        typical = np.log(runtimes.typical[members] * runtimes.paces[pools] * speeds)
        typical += benchmark * np.array([a.benchmark for _, a in attempts])
        # Doubt about the weights of the members that wait does not touch those that run.
        variances = runtimes.fit.pace_variances + runtimes.signal_variances
        share = np.minimum(variances / np.diag(runtimes.covariance), 1)
        typical = typical + (self.pace_errors * np.sqrt(share))[:, pools]
        elapsed = np.log(np.maximum(done, evidence.SHORTEST / 10))
        scores = self.random.standard_exponential((len(attempts), self.futures)).T
        log_seconds = np.empty_like(typical)
        screened = runtimes.screened[members]
        for which, shape in ((screened, runtimes.screened_shape), (~screened, runtimes.shape)):
            least = elapsed[which] - typical[:, which]
            log_seconds[:, which] = typical[:, which] + shape.given(least, scores[:, which])
        for column, (_, attempt) in enumerate(attempts):
            if (found := evidence.projection(attempt)) and found[0] > done[column]:
                # What it reports of itself is weighed against what its like have taken.
                others, (seconds, doubt) = log_seconds[:, column], found
                trust = runtimes.fit.sigma**2 / (runtimes.fit.sigma**2 + doubt)
                told = math.log(seconds) + math.sqrt(doubt) * self.random.standard_normal(
                    len(others)
                )
                log_seconds[:, column] = trust * told + (1 - trust) * others
        delays = (self.now - starts) - done / speeds
        return np.asarray(np.maximum(starts + np.exp(log_seconds) / speeds + delays, self.now))

    def _free_at(self) -> list[float]:
        # The mean of a tail that is heavy by design would be ruled by its wildest draw.
        ends = np.minimum(self.attempt_ends, np.quantile(self.attempt_ends, 0.98, axis=0))
        expected, first, free_at = ends.mean(axis=0).tolist(), 0, []
        for worker in self.snapshot.workers:
            if worker.ready is None:
                free_at.append(self.arrivals[worker.pool].ready(worker.requested))
                continue
            busy = sum(end - self.now for end in expected[first : first + len(worker.running)])
            free_at.append(self.now + busy / worker.slots)
            first += len(worker.running)
        return free_at

    def member_seconds(self, pool: int) -> float:
        return self.member_work * float(self.runtimes.paces[pool])

    def wary_paces(self, target: float) -> Floats:
        """With no time left to measure a pool, no member is risked on its being as fast as it
        looks; unless the other pools could not do without it."""
        paces = self.runtimes.paces
        windows = target - np.array([arrivals.ready(self.now) for arrivals in self.arrivals])
        doubt = np.maximum(self.runtimes.relative_doubt - 0.1, 0)
        risky = (windows < 3 * self.member_work * paces) & (doubt > 0)
        slots = np.array([pool.limit * pool.slots for pool in self.snapshot.pools])
        others = (slots * np.maximum(windows, 0) / paces)[~risky].sum()
        if self.runtimes.firm and others < self.runtimes.queued_work:
            return paces
        return np.where(risky, paces * np.exp(2 * doubt), paces)

    def efficiency(self, pool: int) -> float:
        """The share of a worker's time that goes neither on lost work nor on replacing it."""
        arrivals, view = self.arrivals[pool], self.snapshot.pools[pool]
        member = min(self.member_seconds(pool), view.save_interval)
        losses = min(arrivals.loss_rate * member, 30)
        kept = losses / math.expm1(losses) if losses > 1e-9 else 1.0
        kept /= 1 + arrivals.loss_rate * arrivals.startup
        if view.lifetime < math.inf:
            # Members that save do so before their worker's time is up.
            member *= view.save_interval == math.inf
            useful = max(view.lifetime - member / 2, member) if member < view.lifetime else 0
            kept *= useful / (useful + arrivals.startup + 1e-9) if useful else 0.01
        return max(kept, 1e-6)
