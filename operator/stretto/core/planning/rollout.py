"""Plays a schedule out in a few hundred sampled futures at once.

The last members are dealt out one by one, since they decide the finish; those before them flow as
a fluid. When a simulated slot stands for several, so does each member that is dealt to it.
"""

import math
from typing import NamedTuple

import numpy as np

from stretto.core.planning import slots as slots_
from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.plan import Floats, Ints
from stretto.core.planning.schedule import Schedule
from stretto.core.planning.slots import Slots

_LAST_WAVES, _LAST_EXTRA = 2, 4
_EARLY_BINS = 8
_COLUMNS = _LAST_WAVES * slots_.MOST + _LAST_EXTRA + _EARLY_BINS
# A risk is computed rather than counted, so it needs fewer futures than a forecast does.
_FUTURES_FOR_RISK = 80
_NEVER = 1e11


class Recourse(NamedTuple):
    """The work that later plans can still add or drop, to keep the finish where it is planned."""

    obtainable: float = 0.0
    releasable: float = 0.0
    # The last time at which more can be rented to any purpose.
    until: float = 0.0
    # How much later than planned the work may run before a later plan would add any.
    slack: float = 0.0


class _Starts(NamedTuple):
    """A column for each simulated member, which stands for `repeats` real ones."""

    members: Ints
    repeats: Floats
    # By future: its start, in seconds from now, and its typical runtime where it runs.
    start: Floats
    typical: Floats


class Rollouts:
    def __init__(self, beliefs: Beliefs) -> None:
        self.beliefs = beliefs
        futures, random, runtimes = beliefs.futures, beliefs.random, beliefs.runtimes
        self._scores = random.standard_exponential((futures, _COLUMNS))
        self._loss_scores = random.standard_exponential((futures, _COLUMNS))
        self._startup_scores = random.standard_exponential((futures, slots_.MOST + 1))
        self._phases = random.random((futures, slots_.MOST))
        self._choices = random.random((futures, _EARLY_BINS, 1))
        self._noise = random.standard_normal(futures)
        shapes = (runtimes.shape, runtimes.screened_shape)
        self._factors = [np.exp(shape.at(self._scores)) for shape in shapes]
        self._efficiency = np.array([beliefs.efficiency(p) for p in range(len(runtimes.paces))])
        # In place, since the queue may hold a million.
        work, screened = np.zeros(len(runtimes.queue) + 1), runtimes.screened[runtimes.queue]
        work[1:] = runtimes.mean[runtimes.queue]
        variance = work**2
        for shape, these in zip(shapes, (~screened, screened), strict=True):
            np.multiply(variance[1:], shape.variation, out=variance[1:], where=these)
        self._work_before = np.cumsum(work, out=work)
        self._variance_before = np.cumsum(variance, out=variance)

    def risk(self, schedule: Schedule, target: float, recourse: Recourse) -> float:
        """The chance that a member that has yet to start ends after the target."""
        if not len(self.beliefs.runtimes.queue):
            return 0.0
        played = self._play(schedule, recourse, min(_FUTURES_FOR_RISK, self.beliefs.futures))
        if played is None:
            return 1.0
        room = np.log(np.maximum(target - self.beliefs.now - played.start, 1e-9) / played.typical)
        late = np.exp(-self.beliefs.runtimes.scores(played.members, room))
        return float(1 - np.exp(np.log1p(-np.minimum(late, 1 - 1e-9)) @ played.repeats).mean())

    def ends(self, schedule: Schedule, recourse: Recourse) -> Floats:
        """By future: when the last of the members that have yet to start ends."""
        beliefs = self.beliefs
        if not len(beliefs.runtimes.queue):
            return np.full(beliefs.futures, beliefs.now)
        played = self._play(schedule, recourse, beliefs.futures)
        if played is None:
            return np.full(beliefs.futures, math.inf)
        # The score of the longest of the members that a column stands for.
        below = np.log(-np.expm1(-self._scores[:, : len(played.members)])) / played.repeats
        longest = beliefs.runtimes.deviations(played.members, -np.log(-np.expm1(below)))
        return np.asarray(beliefs.now + (played.start + played.typical * np.exp(longest)).max(1))

    def _play(self, schedule: Schedule, recourse: Recourse, futures: int) -> _Starts | None:
        beliefs, runtimes = self.beliefs, self.beliefs.runtimes
        queue = runtimes.queue
        slots = slots_.slots_of(beliefs, schedule, self._startup_scores[:futures])
        if slots is None:
            return None
        most = _LAST_WAVES * len(slots.pool) + _LAST_EXTRA
        count = min(most, max(round(len(queue) / slots.weight), 1))
        each = slots.weight if count == most else len(queue) / count
        early = max(round(len(queue) - count * each), 0)
        last = queue[(early + (np.arange(count) + 0.5) * (len(queue) - early) / count).astype(int)]
        members, repeats = last, np.full(count, max(each, 1.0))
        errors = beliefs.pace_errors[:futures]
        if recourse.obtainable:
            errors = errors * self._left_unknown(schedule, recourse.until)
        paces, free_at, starts, pools = runtimes.paces * np.exp(errors), slots.free_at, [], []

        if early:
            drained, free_at = self._flow(slots, early, recourse, futures)
            edges = np.unique(np.round(early * (1 - np.linspace(1, 0, _EARLY_BINS + 1) ** 2)))
            middles = ((edges[:-1] + edges[1:]) / 2).astype(int)
            members = np.concatenate([last, queue[middles]])
            repeats = np.concatenate([repeats, np.diff(edges)])
            begun = np.minimum(slots.free_at.min(axis=1), drained)[:, None]
            share = self._work_before[middles] / self._work_before[early]
            starts.append(begun + (drained[:, None] - begun) * share)
            pools.append(self._landings(slots, queue[middles], starts[0]))

        unscreened, screened = (factors[:futures, :count] for factors in self._factors)
        work = runtimes.typical[last] * np.where(runtimes.screened[last], screened, unscreened)
        latest = slots.latest_starts(beliefs, last)
        start, slot = _deal(free_at, latest, paces[:, slots.pool], work)
        start, pool = np.hstack([start, *starts]), np.hstack([slots.pool[slot], *pools])
        typical = runtimes.typical[members] * np.take_along_axis(paces, pool, axis=1)
        return _Starts(members, repeats, start + self._setbacks(pool, typical), typical)

    def _flow(
        self, slots: Slots, early: int, recourse: Recourse, futures: int
    ) -> tuple[Floats, Floats]:
        """Run the first `early` members: when the last of them starts, and when slots are free."""
        runtimes, before, count = self.beliefs.runtimes, slots.free_at, len(slots.pool)
        pace = (runtimes.paces * np.exp(self.beliefs.pace_errors[:futures]))[:, slots.pool]
        rates = slots.weight * self._efficiency[slots.pool] / pace
        recent = runtimes.queue[max(early - count, 0) : early]
        # A lease is filled to its end with members that fit it.
        latest = slots.latest_starts(self.beliefs, recent[-1:])[0]
        latest += (
            np.isfinite(slots.end) * 0.4 * runtimes.mean[recent[-1]] * runtimes.paces[slots.pool]
        )
        # A slot is caught at a random point of a member, which is likelier to be a long one.
        screened = bool(runtimes.screened[recent].mean() > 0.5)
        shape = runtimes.screened_shape if screened else runtimes.shape
        lengths = self._factors[screened][::-1][:futures, :count] * runtimes.mean[recent].mean()
        rest = self._phases[:futures, :count] * lengths * runtimes.paces[slots.pool]
        rest *= (1 + min(shape.variation, 1)) / shape.mean

        def busy(time: Floats) -> Floats:
            span = np.maximum(np.minimum(time[:, None], latest) - before, 0)
            # Steep rather than a step, so that the work done has a root to find.
            return np.asarray(span + np.minimum(rest, 20 * span))

        def done(time: Floats) -> Floats:
            return np.asarray(np.einsum("ij,ij->i", busy(time), rates))

        def solve(work: Floats) -> Floats:
            low, less = np.zeros(futures), np.zeros(futures)
            high = (before + work[:, None] / rates)[:, latest == math.inf].min(axis=1)
            more = done(high)
            for step in range(7):
                share = 0.5 if step % 2 else np.clip((work - less) / (more - less + 1e-12), 0, 1)
                middle = low + (high - low) * share
                so_far = done(middle)
                short = so_far < work
                low, less = np.where(short, middle, low), np.where(short, so_far, less)
                high, more = np.where(short, high, middle), np.where(short, more, so_far)
            share = np.clip((work - less) / (more - less + 1e-12), 0, 1)
            return np.asarray(low + (high - low) * share)

        mean, variance = self._work_before[early], self._variance_before[early]
        work = np.maximum(mean + math.sqrt(variance) * self._noise[:futures], mean / 10)
        drained = solve(work)
        if recourse.obtainable or recourse.releasable:
            planned = np.full(futures, np.median(drained) + recourse.slack)
            # Later plans need time to notice and act; they have little when few members are early.
            ability = early / (early + slots.weight * count / 2)
            behind = ability * (work - done(planned))
            made_up = np.clip(behind, -recourse.releasable, recourse.obtainable)
            drained = solve(np.maximum(work - made_up, 0))
        return drained, before + busy(drained)

    def _left_unknown(self, schedule: Schedule, until: float) -> Floats:
        """By pool: the share of today's doubt that remains at this time."""
        beliefs, runtimes = self.beliefs, self.beliefs.runtimes
        timed = np.zeros(len(runtimes.paces))
        for offer, workers, _, start, end, _ in schedule.shifts:
            if (seconds := min(end, until) - start) > 0:
                timed[offer.pool] += workers * offer.slots * seconds / offer.member
                timed[offer.pool] += 2 * (beliefs.snapshot.fraction is not None)
        noise = runtimes.fit.sigma**2 / (timed + 1e-9)
        return np.asarray(np.sqrt(noise / (noise + np.diag(runtimes.covariance))))

    def _landings(self, slots: Slots, members: Ints, times: Floats) -> Ints:
        """Where members that start at these times run: on a pool that would take them, by speed."""
        latest = slots.latest_starts(self.beliefs, members)
        able = (slots.free_at[:, None] <= times[:, :, None]) & (times[:, :, None] <= latest)
        speeds = (able + 1e-6 * (latest == math.inf)) / self.beliefs.runtimes.paces[slots.pool]
        shares = np.cumsum(speeds, axis=2)
        choices = self._choices[: len(times), : len(members)] * shares[:, :, -1:]
        return np.asarray(slots.pool[(shares < choices).sum(axis=2)])

    def _setbacks(self, pool: Ints, typical: Floats) -> Floats | float:
        """The time that a member loses if its worker is taken away, until it starts again."""
        arrivals = self.beliefs.arrivals
        rates = np.array([a.loss_rate for a in arrivals])
        if not rates.any():
            return 0.0
        life = self._loss_scores[: len(pool), : pool.shape[1]] / np.maximum(rates, 1e-30)[pool]
        startup = np.array([a.startup for a in arrivals])[pool]
        saving = np.array([view.save_interval for view in self.beliefs.snapshot.pools])[pool]
        # With checkpoints a loss costs less, but a long member meets several.
        times = np.where(saving < typical, np.maximum(typical * rates[pool], 1), 1)
        lost = np.minimum(life, saving) + np.minimum(startup, typical / 2)
        return np.where(life < typical, times * lost, 0.0)


def _deal(free_at: Floats, latest: Floats, pace: Floats, work: Floats) -> tuple[Floats, Ints]:
    """Give each member in turn to the first free slot that would take it: its start and slot."""
    futures, count = work.shape
    free_at, pace = free_at.copy(), pace.reshape(-1)
    flat, offsets = free_at.reshape(-1), np.arange(futures) * free_at.shape[1]
    starts, chosen = np.empty((count, futures)), np.empty((count, futures), dtype=np.intp)
    limited = np.isfinite(latest).any()
    for member, amount in enumerate(work.T):
        willing = free_at + _NEVER * (free_at > latest[member]) if limited else free_at
        slot = chosen[member] = willing.argmin(axis=1)
        place = offsets + slot
        start = starts[member] = flat[place]
        flat[place] = start + amount * pace[place]
    return starts.T, chosen.T
