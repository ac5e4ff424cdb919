"""The slots that a rollout simulates. With many, each one stands for several."""

import math
from dataclasses import dataclass

import numpy as np

from stretto.core.planning.beliefs import Beliefs
from stretto.core.planning.plan import Floats, Ints
from stretto.core.planning.schedule import Schedule

MOST = 32


@dataclass(frozen=True)
class Slots:
    """Times are seconds from now."""

    pool: Ints
    # How many real slots each stands for.
    weight: float
    # By future and slot.
    free_at: Floats
    # Dispatch's three limits: on a member's start, on its expected end, and on its latest end.
    last_start: Floats
    end: Floats
    finish_by: Floats
    wary_pace: Floats

    def latest_starts(self, beliefs: Beliefs, members: Ints) -> Floats:
        """By member and slot: the last moment at which dispatch would put the two together."""
        runtimes = beliefs.runtimes
        pace = runtimes.paces[self.pool]
        by_end = self.end - np.outer(runtimes.mean[members], pace)
        by_finish = self.finish_by - np.outer(runtimes.high[members], self.wary_pace)
        latest = np.minimum(np.minimum(by_end, by_finish), self.last_start)
        # When the one that stays to the end is not among these, the longest stands in for it.
        longest = latest[-1] >= latest[-1].max() - 1e-6
        latest[:, longest] = math.inf
        return latest


def slots_of(beliefs: Beliefs, schedule: Schedule, scores: Floats) -> Slots | None:
    """`scores`, by future, decide start-ups: a column for each slot, and one for the pools."""
    now = beliefs.now
    shifts = [s for s in schedule.shifts if s.lease.last_start >= now and s.end > s.start]
    # Such a lease is over before the worker is free, unless its member ends very early.
    shifts = [s for s in shifts if s.lease.last_start > s.start - s.offer.member / 4]
    if not shifts:
        return None
    shifts.sort(key=lambda s: (s.offer.pool, s.end, s.start))
    sizes = np.array([s.workers * s.offer.slots for s in shifts])
    total = min(float(sizes.sum()), beliefs.snapshot.max_running)
    count = int(min(total, MOST))
    picks = ((np.arange(count) + 0.5) * sizes.sum() / count).astype(int)
    which = np.searchsorted(np.cumsum(sizes), picks, side="right")
    places = picks - (np.cumsum(sizes) - sizes)[which]
    chosen = [shifts[index] for index in which]

    pool = np.array([shift.offer.pool for shift in chosen])
    free_at, coming = np.full((len(scores), count), now), np.zeros(count, dtype=bool)
    for slot, (shift, place) in enumerate(zip(chosen, places.tolist(), strict=True)):
        worker = shift.offer.worker
        if worker is None or worker.ready is None:
            coming[slot] = True
        elif place < len(worker.running):
            column = beliefs.first_attempt[worker.name] + place
            free_at[:, slot] = beliefs.attempt_ends[: len(scores), column]
    requested = np.array([shift.requested for shift in chosen])
    for index in set(pool[coming].tolist()):
        these = np.flatnonzero(coming & (pool == index))
        arrivals = beliefs.arrivals[index]
        free_at[:, these] = arrivals.sample(requested[these], scores[:, these], scores[:, -1:])
    last_start, end = np.array([shift.lease[:2] for shift in chosen]).T
    finish_by = np.array(schedule.finish_by)[pool]
    times = (time - now for time in (free_at, last_start, end, finish_by))
    free_at, last_start, end, finish_by = times
    return Slots(
        pool, total / count, free_at, last_start, end, finish_by, schedule.wary_paces[pool]
    )
