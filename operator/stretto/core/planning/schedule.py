"""Turns a purchase into times: when each worker is requested, and when it stops taking members."""

import math
from typing import NamedTuple

import numpy as np

from stretto.core.planning.market import Market, Purchase
from stretto.core.planning.offers import Hold, Offer
from stretto.core.planning.plan import Floats, Lease


class Shift(NamedTuple):
    """So many workers of an offer. New ones are requested at `requested`."""

    offer: Offer
    workers: int
    requested: float
    start: float
    end: float
    lease: Lease


class Schedule(NamedTuple):
    purchase: Purchase
    shifts: list[Shift]
    # By pool: see `Pace.finish_by`.
    finish_by: list[float]
    wary_paces: Floats


def arrange(market: Market, purchase: Purchase, due: float | None) -> Schedule:
    """`due` is the time up to which no member is late; None if the sooner the better."""
    shifts = [_shift(market, hold, due) for hold in purchase.holds]
    working = [
        shift for shift in shifts if shift.offer.work(shift.end) > 0 and shift.end < math.inf
    ]
    if working and not any(_stays(market, shift) for shift in shifts):
        # Members do not divide as evenly as work does, so someone must take the last one.
        last = max(working, key=lambda shift: shift.end)
        shifts[shifts.index(last)] = last._replace(workers=1, end=math.inf, lease=Lease())
        if last.workers > 1:
            shifts.append(last._replace(workers=last.workers - 1))
    return Schedule(purchase, shifts, _finish_by(market, shifts, due), market.wary_paces)


def _shift(market: Market, hold: Hold, due: float | None) -> Shift:
    offer, workers, end = hold
    now, last = market.beliefs.now, market.beliefs.last_work / market.beliefs.member_work
    requested = offer.worker.requested if offer.worker else offer.billed_from
    to_the_end = end >= offer.horizon > offer.start
    if end == math.inf or (to_the_end and not offer.retreats and not offer.coarse):
        return Shift(offer, workers, requested, offer.start, math.inf, Lease())
    wait = 0.0
    if due is not None and _can_wait(market, offer):
        # What can be rented later for the same price is: by then it may not be needed.
        length = end - requested
        # A metered lease leaves itself room to grow, since that costs nothing.
        room = (
            offer.member if offer.coarse else length + (due - market.beliefs.snapshot.started) / 5
        )
        spare = offer.horizon - end - room
        wait = spare if spare > (due - now) / 20 else 0.0
    start, end = offer.start + wait, end + wait
    if offer.coarse:
        paid = offer.boundary(end - wait) + wait
        if paid >= market.target and not offer.retreats:
            return Shift(offer, workers, requested + wait, start, math.inf, Lease())
        rerun = market.beliefs.arrivals[offer.pool].startup + offer.member
        lease = Lease(paid, paid, cut=paid + rerun < offer.horizon)
        return Shift(offer, workers, requested + wait, start, paid, lease)
    last_start = end - offer.member * (last if to_the_end else 1) / 2
    if offer.worker is None or offer.worker.ready is None:
        # A worker that is paid for starting up runs at least one member, however late it is.
        last_start = max(last_start, 2 * start - requested - wait) if end > start else -math.inf
    elif end <= offer.start:
        last_start = -math.inf
    return Shift(offer, workers, requested + wait, start, end, Lease(last_start))


def _can_wait(market: Market, offer: Offer) -> bool:
    """Waiting tells nothing of the need unless other workers are at work meanwhile."""
    if offer.worker or offer.tariff.free or offer in market.long:
        return False
    return any(o.tariff.free and o.work(o.horizon) for o in market.offers)


def _finish_by(market: Market, shifts: list[Shift], due: float | None) -> list[float]:
    """A slow worker may take a member that it will finish in time, or before a faster one would."""
    beliefs = market.beliefs
    paces = market.wary_paces
    staying = [shift.offer.pool for shift in shifts if _stays(market, shift)]
    if not staying:
        return [math.inf] * len(paces)
    fastest = float(paces[staying].min())
    pools = [s.offer.pool for s in shifts]
    rates = np.array([s.workers * s.offer.rate for s in shifts])
    starts, ends = np.array([(s.start, s.end) for s in shifts]).T
    lead = (beliefs.last_high - beliefs.last_work / 2) * paces[pools]
    slower = paces[pools] > fastest

    # Hurrying is free unless it takes work from slow workers to ones that are paid by the second.
    metered = any(
        s.end == math.inf and paces[s.offer.pool] == fastest and not s.offer.coarse
        for s in shifts
        if not s.offer.tariff.free
    )
    in_time = due if due is not None and metered else -math.inf

    def limit(drained: float) -> float:
        return max(drained + beliefs.last_high * fastest, in_time)

    first = float(starts[~slower & (ends == math.inf)].min())
    early, late = beliefs.now, first + beliefs.runtimes.queued_work / rates.min()
    while late - early > beliefs.last_work * fastest / 10:
        drained = (early + late) / 2
        stops = np.minimum(np.where(slower, limit(drained) - lead, math.inf), drained)
        done = rates @ np.maximum(np.minimum(stops, ends) - starts, 0)
        early, late = (drained, late) if done < beliefs.runtimes.queued_work else (early, drained)
    # On average the queue empties half a member before its work is done.
    emptied = max(late - beliefs.last_work * fastest / 2, first)
    return [limit(emptied) if pace > fastest else math.inf for pace in paces]


def _stays(market: Market, shift: Shift) -> bool:
    """Whether it can be counted on to be there until the members run out."""
    worker, beliefs = shift.offer.worker, market.beliefs
    if worker is not None and worker.ready is not None:
        return shift.end == math.inf
    asked = worker is not None or (shift.start <= shift.offer.start and not shift.offer.later)
    return shift.end == math.inf and asked and not beliefs.arrivals[shift.offer.pool].overdue
