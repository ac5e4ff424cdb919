"""What an operator should have in its entry at the moment."""

import math

from stretto.api import units
from stretto.api.operators import OperatorEntry
from stretto.core.operators import division
from stretto.core.operators.reservation import Reservation
from stretto.core.pool import Pool


def wanted(pool: Pool, reservation: Reservation) -> OperatorEntry:
    """It has the serial of the last one, so that the two are equal if nothing has changed."""
    operator = reservation.operator
    last = reservation.entry or OperatorEntry(since=operator.since, serial=0)
    bids = division.bids(pool.claims) if reservation.shared and not operator.stopped else []
    if operator.loaded:
        workers, demands = pool.workers, [division.demand_of(bid.claim) for bid in bids]
    else:
        workers, demands = last.workers, last.demands
    granted = _granted(pool, reservation, last)
    draws = pool.resource.spec.allocation is not None and bool(
        granted or (not operator.stopped and (demands or _prewarms(pool) or not reservation.shared))
    )
    return OperatorEntry(
        namespaces=list(operator.namespaces) or None,
        since=operator.since,
        serial=last.serial,
        workers=workers,
        reserved=_workers(pool, reservation, last),
        demands=demands,
        core_hours_granted=granted,
        core_hours_reserved=_core_hours(pool, reservation, granted) if draws else 0.0,
        draws_core_hours=draws,
        stopped=operator.stopped,
    )


def _workers(pool: Pool, reservation: Reservation, last: OperatorEntry) -> int:
    operator, most = reservation.operator, pool.resource.spec.max_workers
    # A pod that has just been made may be counted twice. That may keep room, but not take any.
    held = max(len(reservation.pods), min(pool.workers + pool.lingering, last.reserved))
    if not operator.loaded:
        held = last.reserved
    if operator.stopped:
        due = 0
    elif not reservation.peers.entries:
        # Alone it takes all, so that no worker has to wait for a write.
        due = most
    else:
        leaving = pool.lingering + sum(w.released is not None for w in pool.live.values())
        due = min(sum(pool.shares.values()) + leaving, pool.portion)
    return division.reserve(most, others=reservation.workers_of_others, held=held, due=due)


def _granted(pool: Pool, reservation: Reservation, last: OperatorEntry) -> float:
    spec = pool.resource.spec
    if spec.allocation is None:
        return 0.0
    holds = pool.prewarming.holds if pool.prewarming else ()
    seconds = sum(len(hold.placeholders) * hold.longest for hold in holds)
    granted = _rounded(pool.core_hours_reserved + seconds * units.quantity(spec.worker.cpu) / 3600)
    # A pod that the core does not have may be that of a stage that could not be loaded.
    unknown = not reservation.operator.loaded or pool.lingering
    return max(granted, last.core_hours_granted) if unknown else granted


def _core_hours(pool: Pool, reservation: Reservation, granted: float) -> float:
    assert pool.resource.spec.allocation is not None
    left = pool.resource.spec.allocation.core_hours - pool.core_hours_used
    due = granted + reservation.core_hours_due(left - granted, pool.core_hours_to_begin)
    others = reservation.core_hours_of_others
    return _rounded(division.reserve(left, others=others, held=granted, due=due))


def _prewarms(pool: Pool) -> bool:
    return pool.prewarming is not None and pool.prewarming.expects


def _rounded(hours: float) -> float:
    """Or what is left over of adding and subtracting would be written, and be answered."""
    return max(math.floor(hours * 1e9 + 0.01) / 1e9, 0.0)
