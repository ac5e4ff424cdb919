"""What an operator makes of each status of a pool that it sees, and what it writes next."""

import math
from collections.abc import Iterable

from stretto.api import units
from stretto.api.operators import OperatorEntry
from stretto.api.pool import WorkerPoolStatus
from stretto.core import events, pool_conditions
from stretto.core.operators import entries, learning, merging, peers
from stretto.core.operators.peers import Operator
from stretto.core.operators.reservation import Recount, Reservation
from stretto.core.pool import Pool
from stretto.core.signals.board import HEALTHY


def introduce(event: events.OperatorStarted, pools: Iterable[Pool]) -> Operator:
    """One that restarts keeps its seniority. A new one has the least, whatever its clock says."""
    statuses = (pool.resource.status for pool in pools)
    found = [each for one in statuses if one and one.operators for each in one.operators.items()]
    namespaces = tuple(sorted(event.namespaces))
    own = [
        e.since for name, e in found if (name, *(e.namespaces or ())) == (event.name, *namespaces)
    ]
    last = max((units.timestamp(entry.since) + 1 for _, entry in found), default=event.time)
    since = min(own, default=units.rfc3339(max(event.time, last)))
    return Operator(event.name, namespaces, since, event.time)


def join(pool: Pool, operator: Operator, now: float) -> None:
    status = pool.resource.status or WorkerPoolStatus()
    pool.reservation = Reservation(operator, status)
    learning.begin(pool, pool.reservation, now)
    see(pool, status, now)


def see(pool: Pool, status: WorkerPoolStatus, now: float) -> None:
    """It is newer than the last, so each write that was on its way has landed or never will."""
    reservation = pool.reservation
    assert reservation is not None
    last, entry = reservation.entry, (status.operators or {}).get(reservation.operator.name)
    reservation.peers.see(status.operators or {}, now)
    if entry and entry.serial in reservation.sent:
        reservation.settled = reservation.sent[entry.serial]
        reservation.first_landed = min(reservation.first_landed, now)
        reservation.last_landed = now
    elif entry and entry.serial > (last.serial if last else 0):
        # At first it may be a late write of its predecessor's.
        begun = reservation.first_landed < math.inf
        reservation.twin |= begun or (reservation.operator.loaded and not reservation.engaged)
    reservation.sent.clear()
    if reservation.engaged:
        learning.catch_up(pool, reservation, status, now)
    else:
        reservation.settled = status
        # Two that serve all namespaces have no entries by which to find each other.
        foreign = status.workers not in (reservation.seen.workers, reservation.recount.after)
        reservation.contested = foreign and reservation.operator.loaded
    reservation.contested |= any(map(reservation.peers.answered, reservation.peers.rivals()))
    reservation.seen = status
    # Until a write of its own has landed, one of its predecessor's may still give the room up.
    if entry and reservation.first_landed < math.inf and not reservation.twin:
        reservation.workers, reservation.core_hours = entry.reserved, entry.core_hours_reserved
    else:
        reservation.workers, reservation.core_hours = 0, 0.0


def on_refused(reservation: Reservation) -> None:
    """The count that it has seen since is not its own, even if it is the one that it sent."""
    if not reservation.engaged:
        reservation.contested = reservation.seen.workers != reservation.recount.before


def prepare_alone(pool: Pool, image: str, now: float) -> WorkerPoolStatus:
    """The status, by an operator that needs no entry."""
    assert pool.reservation is not None
    pool.reservation.recount = Recount(pool.reservation.seen.workers, pool.workers)
    return _own_view(pool, image, now)


def _own_view(pool: Pool, image: str, now: float) -> WorkerPoolStatus:
    return pool_conditions.status(pool, now).model_copy(update={"agent_image": image})


def is_pressing(pool: Pool) -> bool:
    """Whether a worker, here or elsewhere, may be waiting for this operator's next write."""
    if (reservation := pool.reservation) is None or not reservation.engaged:
        return False
    last, entry = reservation.entry, entries.wanted(pool, reservation)
    if last is None or reservation.first_landed == math.inf:
        return True
    moved = abs(entry.core_hours_reserved - last.core_hours_reserved)
    return (entry.reserved, entry.demands) != (last.reserved, last.demands) or (
        moved > min(entry.core_hours_reserved, last.core_hours_reserved) / 4
    )


def prepare(pool: Pool, image: str, now: float) -> WorkerPoolStatus | None:
    """What is to be written, on condition that the status is still the one last seen."""
    reservation = pool.reservation
    assert reservation is not None
    operator, seen, view = reservation.operator, reservation.seen, _own_view(pool, image, now)
    if not operator.loaded:
        # It may yet have to give way to a rival, and knows nothing that the status does not.
        status, view = seen, reservation.settled
    else:
        status = _with_views(pool, merging.status(reservation.settled, view, seen, now), view, now)
    others, charged = reservation.peers.tidied(now)
    entry = entries.wanted(pool, reservation)
    signs = others or reservation.binds or (reservation.contested and not operator.stopped)
    every = others | {operator.name: entry} if signs else None
    totals = {
        "operators": every,
        "workers": entry.workers + sum(each.workers for each in others.values()),
        "core_hours_used": status.core_hours_used + charged,
    }
    status = status.model_copy(update=totals)
    if status == seen and not _must_renew(pool, reservation, entry, now):
        reservation.settled = view
        return None
    # Each write changes the object, or one that was delayed could land after it.
    reservation.serial = max(reservation.serial, entry.serial) + 1
    reservation.sent[reservation.serial] = view
    reservation.recount = Recount(seen.workers, status.workers)
    unwritten = view.core_hours_used - reservation.settled.core_hours_used
    reservation.workers = min(reservation.workers, entry.reserved)
    reservation.core_hours = min(reservation.core_hours, entry.core_hours_reserved + unwritten)
    signed = {operator.name: entry.model_copy(update={"serial": reservation.serial})}
    return status.model_copy(update={"operators": every and every | signed})


def _with_views(
    pool: Pool, merged: WorkerPoolStatus, view: WorkerPoolStatus, now: float
) -> WorkerPoolStatus:
    """Each operator reads the signals for itself, and the first by name tells of them."""
    reservation = pool.reservation
    assert reservation is not None
    if not reservation.peers.entries:
        own = {field: getattr(view, field) for field in ("signals", "conditions", "agent_image")}
        return merged.model_copy(update=own)
    ahead = (name for name in reservation.peers.entries if name < reservation.operator.name)
    first = all(reservation.peers.is_quiet(name, now) for name in ahead)
    teller = view if first or not pool.signals.signals else reservation.seen
    conditions = [each for each in teller.conditions if each.type == HEALTHY]
    conditions += [each for each in merged.conditions if each.type != HEALTHY]
    return merged.model_copy(update={"signals": teller.signals, "conditions": conditions})


def _must_renew(pool: Pool, reservation: Reservation, entry: OperatorEntry, now: float) -> bool:
    # One that is unanswered may still land, and give up what is wanted again.
    if reservation.first_landed == math.inf or reservation.sent:
        return True
    if reservation.peers.rivals():
        return now >= reservation.last_landed + peers.ANSWER / 4
    needed = peers.holds_or_wants(entry) or bool(pool.signals.signals)
    return reservation.shared and needed and now >= reservation.last_landed + peers.RENEWAL
