"""Turns a course into requests for workers now, and leases for those that there are."""

import math
from collections import Counter

from stretto.core.planning.exploration import Exploration
from stretto.core.planning.offers import Offer
from stretto.core.planning.plan import Lease, Request
from stretto.core.planning.steering import Course

# A worker is let go only when the others could do without it with this much of their time to
# spare. Otherwise the next small surprise would have it rented again.
_HEADROOM = 0.08
_UNWANTED = Lease(-math.inf)


def requests(course: Course, exploration: Exploration) -> list[Request]:
    beliefs = course.market.beliefs
    pools, found = beliefs.snapshot.pools, []
    # Free workers beyond one for each waiting member would have nothing to do.
    unserved = len(beliefs.snapshot.waiting) - sum(
        w.slots - sum(not a.benchmark for a in w.running)
        for w in beliefs.snapshot.workers
        if (w.ready is not None or not beliefs.arrivals[w.pool].overdue)
        and _would_get_work(course, w.pool, beliefs.now)
    )
    new = [shift for shift in course.schedule.shifts if shift.offer.worker is None]
    free = [shift for shift in new if shift.offer.tariff.free]
    for offer, count, *_, lease in sorted(free, key=lambda s: -s.offer.rate / s.offer.slots):
        count = min(count, math.ceil(unserved / offer.slots))
        if count > 0 and not offer.later:
            found.append(Request(pools[offer.pool].name, count, lease))
            unserved -= count * offer.slots * (not beliefs.arrivals[offer.pool].overdue)

    held_back = exploration.held_back
    priced = [
        s for s in new if not s.offer.tariff.free and _would_get_work(course, s.offer.pool, s.start)
    ]
    for shift in sorted(priced, key=lambda s: (-s.start + s.offer.start, s.offer.work(s.end))):
        offer, each = shift.offer, shift.offer.work(shift.end - shift.start + shift.offer.start)
        waiting = round(min(max(held_back, 0) / each, shift.workers))
        if shift.start > offer.start or (offer.coarse and _better_can_wait(course, offer)):
            waiting = shift.workers
        if offer in course.market.long and shift.end == course.market.long[offer].end:
            waiting = 0
        held_back -= waiting * each
        if waiting < shift.workers:
            found.append(Request(pools[offer.pool].name, shift.workers - waiting, shift.lease))
    for pool in exploration.trials:
        if all(request.pool != pools[pool].name for request in found):
            found.append(Request(pools[pool].name, 1))
    if priced and not found and not beliefs.snapshot.workers:
        # With no worker at all, waiting would teach nothing.
        first = min(priced, key=lambda shift: shift.start)
        if first.start <= first.offer.start:
            found.append(Request(pools[first.offer.pool].name, 1, first.lease))
    return found


def fleet(course: Course) -> dict[str, int]:
    snapshot, counts = course.market.beliefs.snapshot, Counter[int]()
    for shift in course.schedule.shifts:
        counts[shift.offer.pool] += shift.workers
    members = len(snapshot.waiting) + sum(len(worker.running) for worker in snapshot.workers)
    return {
        pool.name: min(counts[index], math.ceil(members / pool.slots))
        for index, pool in enumerate(snapshot.pools)
        if counts[index]
    }


def _would_get_work(course: Course, pool: int, start: float) -> bool:
    """Dispatch may leave a slow worker idle, whatever the market made of it."""
    runtimes = course.market.beliefs.runtimes
    if not len(runtimes.queue):
        return False
    shortest = runtimes.high[runtimes.queue[-1]] * course.schedule.wary_paces[pool]
    return bool(start + shortest <= course.schedule.finish_by[pool])


def _better_can_wait(course: Course, offer: Offer) -> bool:
    """A poorer pool that only tops the purchase up is not rented while the best one could still
    be had later: by then the need is better known."""
    best = course.market.best_offer
    if course.due is None or best is None or best.pool == offer.pool:
        return False
    planned = sum(s.workers for s in course.schedule.shifts if s.offer is best)
    return planned < best.count and best.boundary(best.start) + best.member < best.horizon


def leases(course: Course, review_at: float) -> dict[str, Lease]:
    beliefs = course.market.beliefs
    snapshot = beliefs.snapshot
    found = dict.fromkeys((worker.name for worker in snapshot.workers), _UNWANTED)
    held = [s for s in course.schedule.shifts if s.offer.worker is not None]
    found |= {s.offer.worker.name: s.lease for s in held if s.offer.worker}

    metered = [s for s in held if not s.offer.coarse and not s.offer.tariff.free]
    in_use = Counter[int]()
    for shift in metered:
        in_use[shift.offer.pool] += shift.end > shift.start
    for pool, count in in_use.items():
        shifts = sorted((s for s in metered if s.offer.pool == pool), key=lambda s: -s.end)
        offer = shifts[0].offer
        window = max(offer.horizon - beliefs.now, 1e-9)
        load = sum(min(s.end, s.offer.horizon) - s.start for s in shifts[:count]) / window
        headroom = _HEADROOM * max(1 - 3 * offer.member / window, 0) * (course.due is not None)
        for shift in shifts[: math.ceil(load * (1 + headroom)) if load > 0.5 else 0]:
            assert shift.offer.worker is not None
            if headroom and shift.lease.last_start < review_at:
                found[shift.offer.worker.name] = Lease(review_at + offer.member / 10)

    # When it is touch and go, plans swing between pools. Asking again would start the wait anew.
    funded = 2 * course.schedule.purchase.cost < course.market.budget
    if course.strained and snapshot.deadline is not None and funded:
        coming = [w for w in snapshot.workers if w.ready is None]
        for worker in coming[: len(snapshot.waiting)]:
            if found[worker.name] is _UNWANTED and not beliefs.arrivals[worker.pool].overdue:
                found[worker.name] = Lease()

    # A worker that is there to measure its pool stays until it has.
    for index, worker in {w.pool: w for w in reversed(snapshot.workers)}.items():
        view = snapshot.pools[index]
        measured = view.benchmarks or any(timing.whole for timing in view.timings)
        wanted = course.market.need > 0 and not beliefs.arrivals[index].overdue
        if wanted and not measured and found[worker.name].end == math.inf:
            found[worker.name] = Lease()
    return found
