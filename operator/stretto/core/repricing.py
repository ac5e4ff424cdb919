"""Bills live workers at their pool's price as it changes, within what the budget has room for."""

from stretto.core import grants, workers
from stretto.core.billing import Meter
from stretto.core.signals.signal import UNREAD
from stretto.core.stage import Stage
from stretto.core.worker import Worker


def price_due(stage: Stage, worker: Worker) -> float:
    """A worker that was free when it was requested has no grant, so it stays free."""
    pool, price = stage.pools.get(worker.pool), worker.tariff.per_hour
    if pool is None or worker.tariff.free:
        return price
    signal = pool.signals.signals.get("price")
    if signal is not None and signal.fault == UNREAD:
        return price
    return pool.signals.reading("price") or (worker.meter.declared if worker.meter else price)


def follow(stage: Stage, now: float) -> None:
    due = [
        (w, p) for w in stage.workers.values() if (p := price_due(stage, w)) != w.tariff.per_hour
    ]
    shortened = [worker for worker, price in due if _reprice(stage, worker, price, now)]
    for worker in shortened:
        if worker.ready is None and (worker.granted or 0) < worker.tariff.first_reservation:
            # Its pod was given its first grant, and cannot be told of a shorter one.
            workers.release(stage, worker, now, "the budget cannot cover its new price.")
            stage.replan_by(now)
        elif worker.released is None:
            grants.renew(stage, worker, now)
            grants.tell(stage, worker, now)


def _reprice(stage: Stage, worker: Worker, price: float, now: float) -> bool:
    """Returns whether its grant had to be shortened."""
    assert worker.granted is not None
    # Time far ahead is given up rather than paid for: the money may be better spent elsewhere.
    share = 1.0 if worker.ready is None else grants.outlook_share(stage)
    funds = worker.cost_of(worker.granted) + share * stage.spare_budget
    grants.reserve(stage, worker, -1)
    meter, held = worker.meter or Meter(worker.tariff.per_hour), worker.held(now)
    worker.meter = meter.marked(worker.tariff, held or 0.0)
    worker.tariff = worker.tariff._replace(per_hour=price)
    granted, worker.granted = worker.granted, min(worker.granted, worker.affordable(funds))
    grants.reserve(stage, worker, +1)
    stage.revision += 1
    return worker.granted < granted
