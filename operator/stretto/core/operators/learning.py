"""Brings what other operators have written of a pool into this one's own books."""

from stretto.api.pool import Losses, WorkerPoolStatus
from stretto.api.prewarm import PrewarmStatus
from stretto.api.urgency import MeasuredWaits
from stretto.core.billing import Tariff
from stretto.core.operators import merging
from stretto.core.operators.reservation import Reservation
from stretto.core.pool import Pool
from stretto.core.prewarm.prewarming import Prewarming
from stretto.core.turnaround.history import History

_SHARED = "core_hours_used", "startup", "losses", "runtimes", "tunings", "phases"
_TOTALS = "hits", "misses", "seconds_saved", "cost", "wasted", "spending"


def begin(pool: Pool, reservation: Reservation, now: float) -> None:
    """The pool has been restored from the status, of which only a part is this operator's."""
    stored, serves = reservation.seen.prewarm, reservation.operator.serves
    if stored and reservation.binds:
        own = {
            "held": [each for each in stored.held if serves(each.namespace)],
            "habits": [each for each in stored.habits if serves(each.namespace)],
            "kinds": [each for each in stored.kinds if serves(each.kind.partition("/")[0])],
        }
        pool.prewarming = Prewarming(stored.model_copy(update=own), Tariff.of(pool.resource.spec))
    view = pool.status(now)
    if view.prewarm and stored and stored.next and serves(stored.next.namespace):
        prewarm = view.prewarm.model_copy(update={"next": stored.next})
        view = view.model_copy(update={"prewarm": prewarm})
    reservation.settled = view.model_copy(update={"conditions": reservation.seen.conditions})


def catch_up(pool: Pool, reservation: Reservation, seen: WorkerPoolStatus, now: float) -> None:
    """What this operator has yet to write is kept, on top of what it sees."""
    old, own = reservation.settled, pool.status(now)
    merged = merging.status(old, own, seen, now)
    pool.core_hours_used, pool.startup = merged.core_hours_used, merged.startup
    losses = merged.losses or Losses()
    pool.workers_lost, pool.worker_hours = losses.workers_lost, losses.worker_hours
    pool.runtimes = {each.program: each for each in merged.runtimes}
    pool.tunings = {each.key: each for each in merged.tunings or ()}
    settled = {field: getattr(seen, field) for field in _SHARED}
    settled["waits"] = _history(pool, reservation, own, merged)
    if pool.prewarming and merged.prewarm:
        totals = {field: getattr(seen.prewarm or PrewarmStatus(), field) for field in _TOTALS}
        settled["prewarm"] = (old.prewarm or PrewarmStatus()).model_copy(update=totals)
        recorded = seen.prewarm.held if seen.prewarm else []
        spec = pool.resource.spec
        pool.prewarming.share(merged.prewarm, recorded, reservation.operator.serves, spec, now)
    reservation.settled = old.model_copy(update=settled)


def _history(
    pool: Pool, reservation: Reservation, own: WorkerPoolStatus, merged: WorkerPoolStatus
) -> list[MeasuredWaits]:
    """Returns the waits that are settled. More are remembered than stored, so they are replaced
    only where another operator has added some."""
    old = {(each.urgency, each.full): each for each in reservation.settled.waits or ()}
    known = [*old.values(), *(own.waits or ()), *(reservation.seen.waits or ())]
    news = [each for each in merged.waits or () if each not in known]
    before, pool.history = pool.history, History(merged.model_copy(update={"waits": news}))
    for each in pool.history.of_waits() or ():
        old[each.urgency, each.full] = each
    for key, waits in before.waits.items():
        pool.history.waits.setdefault(key, waits).pending = waits.pending
    return list(old.values())
