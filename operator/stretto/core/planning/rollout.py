"""Plays a schedule out in a few hundred sampled futures at once.

The last members are dealt out one by one, since they decide the finish; those before them flow as
a fluid. With many slots, one that is simulated stands for several, and so does each member.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.plan import Floats, Ints
from stretto.core.planning.schedule import Schedule

_SLOTS = 48
_LAST_WAVES = 2
_LAST_MEMBERS = _LAST_WAVES * _SLOTS + 4
_EARLY_BINS = 12
_NEVER = 1e11


class Recourse(NamedTuple):
    """The work that later plans can still add or drop, to keep the finish where it is planned."""

    obtainable: float = 0.0
    releasable: float = 0.0
    # How much later than planned the work may run before a later plan would add any.
    slack: float = 0.0


@dataclass(frozen=True)
class Outcome:
    # The chance that a member that has yet to start ends after the target.
    risk: float
    # By future: when the last such member ends, and when the last of all does.
    waiting_end: Floats
    finish: Floats


@dataclass(frozen=True)
class _Slots:
    pool: Ints
    free_at: Floats
    last_start: Floats
    # How many real slots each stands for.
    weight: float


class Rollouts:
    """All times inside are seconds from now."""

    def __init__(self, beliefs: Beliefs) -> None:
        self.beliefs = beliefs
        futures, random = beliefs.futures, beliefs.random
        rows = _LAST_MEMBERS + _EARLY_BINS
        self._scores = random.standard_exponential((futures, rows))
        self._loss_scores = random.standard_exponential((futures, rows))
        self._startup_scores = random.standard_exponential((futures, _SLOTS))
        self._pool_scores = random.standard_exponential((futures, 1))
        self._phases = random.random((futures, _SLOTS))
        self._choices = random.random((futures, _EARLY_BINS))
        self._noise = random.standard_normal(futures)
        self._first_attempt, column = {}, 0
        for worker in beliefs.snapshot.workers:
            self._first_attempt[worker.name] = column
            column += len(worker.running)
        work = beliefs.runtimes.mean[beliefs.runtimes.queue]
        self._work_before = np.concatenate([[0], np.cumsum(work)])
        variation = np.where(
            beliefs.runtimes.screened[beliefs.runtimes.queue],
            beliefs.runtimes.screened_shape.variation,
            beliefs.runtimes.shape.variation,
        )
        self._variance_before = np.concatenate([[0], np.cumsum(variation * work**2)])

    def run(self, schedule: Schedule, target: float, recourse: Recourse) -> Outcome:
        beliefs, runtimes = self.beliefs, self.beliefs.runtimes
        queue = runtimes.queue
        if not len(queue):
            return Outcome(0.0, np.full(beliefs.futures, beliefs.now), beliefs.running_end)
        slots = self._slots(schedule)
        if slots is None:
            return Outcome(1.0, *[np.full(beliefs.futures, math.inf)] * 2)
        count = min(_LAST_WAVES * len(slots.pool) + 4, max(round(len(queue) / slots.weight), 1))
        each = min(slots.weight, len(queue) / count)
        early = max(round(len(queue) - count * each), 0)
        last = queue[(early + (np.arange(count) + 0.5) * (len(queue) - early) / count).astype(int)]

        paces = runtimes.paces * np.exp(beliefs.pace_errors)
        members, repeats, starts, pools = last, np.full(count, each), [], []
        if early:
            drained, before = self._flow(slots, paces, early, recourse)
            if recourse.obtainable:
                paces = self._paces_as_learned(slots, early)
            edges = np.unique(np.round(early * (1 - np.linspace(1, 0, _EARLY_BINS + 1) ** 2)))
            middles = ((edges[:-1] + edges[1:]) / 2).astype(int)
            members = np.concatenate([last, queue[middles]])
            repeats = np.concatenate([repeats, np.diff(edges)])
            begun = np.minimum(before.min(axis=1), drained)[:, None]
            share = self._work_before[middles] / self._work_before[early]
            starts.append(begun + (drained[:, None] - begun) * share)
            pools.append(self._pools_at(slots, before, starts[0]))

        deviations = runtimes.deviations(members, self._scores[:, : len(members)])
        work = runtimes.typical[last] * np.exp(deviations[:, :count])
        start, pool = self._deal(slots, paces, work)
        start, pool = np.hstack([start, *starts]), np.hstack([pool, *pools])
        typical = runtimes.typical[members] * np.take_along_axis(paces, pool, axis=1)
        start += self._setbacks(pool, typical)

        # Given its start, a member's chance of being late is known exactly: no need to draw it.
        room = np.log(np.maximum(target - beliefs.now - start, 1e-9) / typical)
        late = np.minimum(np.exp(-runtimes.scores(members, room)), 1 - 1e-9)
        risk = 1 - np.exp(np.log1p(-late) @ repeats).mean()
        if repeats.max() > 1:
            below = np.log(-np.expm1(-self._scores[:, : len(members)])) / repeats
            deviations = runtimes.deviations(members, -np.log(-np.expm1(below)))
        end = beliefs.now + (start + typical * np.exp(deviations)).max(axis=1)
        return Outcome(float(risk), end, np.maximum(end, beliefs.running_end))

    def _slots(self, schedule: Schedule) -> _Slots | None:
        beliefs, now = self.beliefs, self.beliefs.now
        shifts = [s for s in schedule.shifts if s.lease.last_start >= now and s.end > s.start]
        if not shifts:
            return None
        shifts.sort(key=lambda s: (s.offer.pool, s.end, s.start))
        sizes = np.array([s.workers * s.offer.slots for s in shifts])
        total = min(float(sizes.sum()), beliefs.snapshot.max_running)
        count = int(min(total, _SLOTS))
        picks = ((np.arange(count) + 0.5) * sizes.sum() / count).astype(int)
        which = np.searchsorted(np.cumsum(sizes), picks, side="right")
        within = picks - (np.cumsum(sizes) - sizes)[which]

        free_at = np.full((beliefs.futures, count), now)
        pool, last_start, requested = np.empty(count, np.intp), np.empty(count), np.empty(count)
        coming = np.zeros(count, dtype=bool)
        for slot, (index, place) in enumerate(zip(which.tolist(), within.tolist(), strict=True)):
            shift = shifts[index]
            worker, pool[slot], requested[slot] = (
                shift.offer.worker,
                shift.offer.pool,
                shift.requested,
            )
            pace = beliefs.runtimes.paces[pool[slot]]
            last_start[slot] = min(
                shift.lease.last_start,
                shift.lease.end - 0.6 * min(shift.offer.member, shift.lease.end - shift.start),
                schedule.finish_by[pool[slot]] - beliefs.last_high * pace,
            )
            if worker is None or worker.ready is None:
                coming[slot] = True
            elif place < len(worker.running):
                free_at[:, slot] = beliefs.attempt_ends[:, self._first_attempt[worker.name] + place]
        for index in np.unique(pool[coming]):
            these = np.flatnonzero(coming & (pool == index))
            free_at[:, these] = beliefs.arrivals[index].sample(
                requested[these], self._startup_scores[:, these], self._pool_scores
            )
        # Were every lease to end with members left, a later plan would extend the longest.
        if last_start.max() < math.inf:
            last_start[last_start >= last_start.max() - 1e-6] = math.inf
        return _Slots(pool, free_at - now, last_start - now, total / count)

    def _flow(
        self, slots: _Slots, paces: Floats, early: int, recourse: Recourse
    ) -> tuple[Floats, Floats]:
        """Run the first `early` members. Returns when the last of them starts, and the slots'
        times of being free before; their times after are written into `slots`."""
        beliefs, runtimes = self.beliefs, self.beliefs.runtimes
        before, pace = slots.free_at.copy(), paces[:, slots.pool]
        efficiency = np.array([beliefs.efficiency(p) for p in range(paces.shape[1])])
        rates = slots.weight * efficiency[slots.pool] / pace
        # A slot is caught at a random point of a member, which is likelier to be a long one.
        recent = runtimes.queue[max(early - len(slots.pool), 0) : early]
        shape = (
            runtimes.screened_shape if runtimes.screened[recent].mean() > 0.5 else runtimes.shape
        )
        spread = np.exp(shape.at(self._startup_scores[::-1, : len(slots.pool)])) / shape.mean
        rest = self._phases[:, : len(slots.pool)] * spread * pace
        rest *= runtimes.mean[recent].mean() * (1 + min(shape.variation, 1))

        def ends(time: Floats) -> Floats:
            stop = np.minimum(time[:, None], slots.last_start)
            # A slot that has only just come free is at the start of a member, not in mid-run.
            return np.where(before < stop, stop + np.minimum(rest, 50 * (stop - before)), before)

        def done(time: Floats) -> Floats:
            return np.asarray(((ends(time) - before) * rates).sum(axis=1))

        def solve(work: Floats) -> Floats:
            staying = slots.last_start == math.inf
            low = np.zeros(len(work))
            high = (before + work[:, None] / rates)[:, staying].min(axis=1)
            for _ in range(10):
                middle = (low + high) / 2
                short = done(middle) < work
                low, high = np.where(short, middle, low), np.where(short, high, middle)
            less = done(low)
            return low + (high - low) * np.clip((work - less) / (done(high) - less + 1e-12), 0, 1)

        mean, variance = self._work_before[early], self._variance_before[early]
        work = np.maximum(mean + math.sqrt(variance) * self._noise, mean / 10)
        drained = solve(work)
        if recourse.obtainable or recourse.releasable:
            planned = np.full(len(work), np.median(drained) + recourse.slack)
            behind = work - done(planned)
            # Later plans need time to notice and act; they have little when few members are early.
            ability = early / (early + slots.weight * len(slots.pool) / 2)
            made_up = np.clip(ability * behind, -recourse.releasable, recourse.obtainable)
            drained = solve(np.maximum(work - made_up, 0))
        slots.free_at[:] = ends(drained)
        return drained, before

    def _paces_as_learned(self, slots: _Slots, early: int) -> Floats:
        """By the time that the last members start, the early ones have measured the pools."""
        runtimes = self.beliefs.runtimes
        speeds = np.bincount(slots.pool, minlength=len(runtimes.paces)) / runtimes.paces
        noise = runtimes.fit.sigma**2 / (early * speeds / speeds.sum() + 1e-9)
        kept = np.sqrt(noise / (noise + np.diag(runtimes.covariance)))
        return np.asarray(runtimes.paces * np.exp(kept * self.beliefs.pace_errors))

    def _pools_at(self, slots: _Slots, before: Floats, times: Floats) -> Ints:
        """Where members that start at these times land: on a pool that is at work, by its speed."""
        paces, middle = self.beliefs.runtimes.paces, np.median(times, axis=0)
        at_work = (np.median(before, axis=0) <= middle[:, None]) & (
            middle[:, None] <= slots.last_start
        )
        shares = np.cumsum((at_work + 1e-9) / paces[slots.pool], axis=1)
        picks = [
            np.searchsorted(s, u * s[-1]) for s, u in zip(shares, self._choices.T, strict=False)
        ]
        return np.asarray(slots.pool[np.stack(picks, axis=1)])

    def _deal(self, slots: _Slots, paces: Floats, work: Floats) -> tuple[Floats, Ints]:
        """Give each member in turn to the slot that is free first. Returns its start and pool."""
        futures, count = work.shape
        free_at = np.where(slots.free_at > slots.last_start, _NEVER, slots.free_at)
        flat, pace = free_at.reshape(-1), paces[:, slots.pool].reshape(-1)
        offsets = np.arange(futures) * len(slots.pool)
        starts, chosen = np.empty((count, futures)), np.empty((count, futures), dtype=np.intp)
        for member, amount in enumerate(work.T):
            slot = chosen[member] = free_at.argmin(axis=1)
            place = offsets + slot
            start = starts[member] = flat[place]
            end = start + amount * pace[place]
            end[end > slots.last_start[slot]] = _NEVER
            flat[place] = end
        return starts.T, slots.pool[chosen.T]

    def _setbacks(self, pool: Ints, typical: Floats) -> Floats | float:
        """The time that a member loses if its worker is taken away, until it starts again."""
        arrivals = self.beliefs.arrivals
        rates = np.array([a.loss_rate for a in arrivals])
        if not rates.any():
            return 0.0
        life = self._loss_scores[:, : pool.shape[1]] / np.maximum(rates[pool], 1e-30)
        startup = np.array([a.startup for a in arrivals])[pool]
        return np.where(life < typical, life + np.minimum(startup, typical / 2), 0.0)
