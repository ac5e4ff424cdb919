"""Money and core-hours are set aside before they are spent, so that no cap is ever passed.

A worker that costs either holds a grant of time, and exits by itself when the grant ends.
"""

import math

from stretto.core.billing import Tariff
from stretto.core.instructions import GrantTime
from stretto.core.stage import Stage
from stretto.core.worker import Worker

# How long workers carry on without an operator, budget allowing.
_OUTLOOK = 600.0
# The share of the unreserved budget that may be tied up for that, rather than for members.
_OUTLOOK_SHARE = 0.25
# A grant is renewed this long before its end; and a worker is told to stop this long before it.
_RENEWAL = 20.0
SHUTDOWN = 1.0


def outlook_share(stage: Stage) -> float:
    return _OUTLOOK_SHARE / len(stage.workers)


def first_reservation(stage: Stage, pool: str, tariff: Tariff, cpu: float) -> float | None:
    """The seconds to set aside for a new worker: None if it needs no grant, 0 if it gets none."""
    hours_left = stage.pools[pool].core_hours_left
    if tariff.free and hours_left == math.inf:
        return None
    seconds = tariff.first_reservation
    limit = min(tariff.affordable(stage.spare_budget), hours_left * 3600 / cpu)
    return seconds if seconds <= limit else 0.0


def reserve(stage: Stage, worker: Worker, sign: int) -> None:
    """Enter a worker's grant in the books, or take it out."""
    if worker.granted is not None:
        stage.committed += sign * (worker.cost_of(worker.granted) - worker.carried)
        if pool := stage.pools.get(worker.pool):
            pool.core_hours_reserved += sign * worker.granted * worker.cpu / 3600


def reach(stage: Stage, worker: Worker, now: float, share: float = 1.0) -> float:
    """The latest end that the worker's grant could have, given this share of what is spare."""
    if worker.granted is None:
        return math.inf
    pool = stage.pools.get(worker.pool)
    by_budget = worker.affordable(worker.cost_of(worker.granted) + share * stage.spare_budget)
    hours_left = pool.core_hours_left if pool else math.inf
    by_allocation = worker.granted + share * hours_left * 3600 / worker.cpu
    return worker.billed_from(now) + max(min(by_budget, by_allocation), worker.granted)


def extend(stage: Stage, worker: Worker, until: float, now: float) -> None:
    """Make the grant last to this time if it can, and somewhat beyond if that is easily spared."""
    if worker.granted is None or worker.grant_end(now) >= until:
        return
    outlook = reach(stage, worker, now, outlook_share(stage))
    wanted = max(until, min(until + _OUTLOOK, outlook))
    start = worker.billed_from(now)
    granted = min(worker.tariff.billed(wanted - start), reach(stage, worker, now) - start)
    if granted > worker.granted + 1e-6:
        reserve(stage, worker, -1)
        worker.granted = granted
        reserve(stage, worker, +1)
        stage.revision += 1
        tell(stage, worker, now)


def cover_overrun(stage: Stage, worker: Worker, ran_until: float) -> None:
    """One that started late or was frozen has outlived its grant. The others get that much less."""
    if worker.granted is not None and min(ran_until, worker.stopped) > worker.grant_end(ran_until):
        # A rise in price ends a grant sooner than a worker can stop, but may not pass the budget.
        end = min(worker.stopped, reach(stage, worker, ran_until) if worker.meter else math.inf)
        reserve(stage, worker, -1)
        worker.granted = end - worker.billed_from(ran_until)
        reserve(stage, worker, +1)


def tell(stage: Stage, worker: Worker, now: float) -> None:
    if worker.connected and worker.released is None:
        until = None if worker.granted is None else worker.grant_end(now) - SHUTDOWN
        stage.out.append(GrantTime(stage.uid, worker.name, until))


def renew(stage: Stage, worker: Worker, now: float) -> bool:
    """Keep the grant ahead of the clock. False if it has run out and cannot be renewed."""
    if worker.granted is None or worker.placed is None:
        return True
    # While there is plenty to spare, stay far enough ahead to ride out a restart at any moment.
    plenty = reach(stage, worker, now, outlook_share(stage)) >= now + _OUTLOOK
    lead = _OUTLOOK / 2 if plenty else min(_RENEWAL, worker.granted / 4)
    # A worker that is to go when its paid time ends needs none beyond that.
    if not (worker.lease.cut and worker.grant_end(now) >= worker.lease.end):
        extend(stage, worker, now + 1.5 * lead + SHUTDOWN, now)
    last_moment = worker.grant_end(now) - SHUTDOWN
    if now >= last_moment:
        return False
    stage.wake_by(last_moment - lead if last_moment - lead > now else last_moment)
    return True
