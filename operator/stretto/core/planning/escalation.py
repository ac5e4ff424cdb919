"""The lowest level of urgency that meets the deadline, and the fewest workers taken by force."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from stretto.api.urgency import CRITICAL
from stretto.core.planning.plan import Plan
from stretto.core.planning.snapshot import PoolView, Snapshot

_SLACK = 0.02
# A level is given up only for a lower one that is all but sure to do.
_SURE = 0.99
# While runtimes are not known, this share of the time that is left may go on waiting for others.
_PATIENCE, _LEAST_UNKNOWN = 0.1, 120.0
# Of the workers that other stages hold, the shares to try counting on.
_WAITED_FOR, _TAKEN = (1.0, 0.5, 0.0), (0.0, 0.125, 0.25, 0.5, 1.0)


def escalated(snapshot: Snapshot, make: Callable[[Snapshot], Plan]) -> Plan:
    rungs = [replace(snapshot, higher=()), *snapshot.higher]
    top = _counting_on(rungs[-1], 1.0)
    if snapshot.deadline is None:
        return replace(make(top), level=top.level)
    tried: list[tuple[Snapshot, Plan]] = []
    for option in _options(rungs):
        made = next((plan for other, plan in tried if _alike(other, option)), None)
        made = replace(made or make(option), level=option.level)
        idle = not len(option.waiting) and option.level >= option.held_level
        if idle or _holds(made, option):
            return made
        tried.append((option, made))
    # None does. A level that would gain nothing is not used even so.
    alike = [(o, plan) for o, plan in tried if _alike(o, top)]
    return next((plan for o, plan in alike if o.level >= snapshot.held_level), alike[-1][1])


def _options(rungs: list[Snapshot]) -> Iterator[Snapshot]:
    for rung in rungs:
        for share in _TAKEN if rung.level == CRITICAL else _WAITED_FOR:
            yield _counting_on(rung, share)


def _counting_on(rung: Snapshot, share: float) -> Snapshot:
    def view(pool: PoolView) -> PoolView:
        handovers = pool.handovers[: pool.limit]
        count = math.ceil(share * len(handovers))
        return replace(
            pool,
            limit=pool.limit - len(handovers) + count,
            queued=max([pool.queued, *handovers[:count]]),
            handovers=handovers[count:],
        )

    return replace(rung, pools=tuple(map(view, rung.pools)))


def _alike(one: Snapshot, other: Snapshot) -> bool:
    return all(
        (a.limit, a.queued, a.startup) == (b.limit, b.queued, b.startup)
        for a, b in zip(one.pools, other.pools, strict=True)
    )


def _holds(plan: Plan, option: Snapshot) -> bool:
    assert option.deadline is not None
    lower = option.level < option.held_level
    if plan.outlook is not None and plan.outlook.probability is not None:
        enough = _SURE if lower else option.confidence - _SLACK
        return bool(plan.paces) and plan.outlook.probability >= enough
    if lower:
        return False
    if option.level == CRITICAL:
        # How many it needs is not known, so it takes all that it can use.
        return not any(pool.handovers for pool in option.pools)
    if any(worker.ready is not None for worker in option.workers) and not plan.paces:
        return True
    return _wait(plan, option) <= _PATIENCE * (option.deadline - option.time)


def _wait(plan: Plan, option: Snapshot) -> float:
    """For other stages to leave it a worker. If they have no forecast, as long again as so far."""
    asked = {r.pool for r in plan.requests} | {option.pools[w.pool].name for w in option.workers}
    unknown = max(option.time - option.started, _LEAST_UNKNOWN)
    waits = [pool.queued for pool in option.pools if pool.name in asked]
    later = (pool.later_at - option.time for pool in option.pools if pool.later and not pool.limit)
    return min([*waits, *(w if w < math.inf else unknown for w in later)], default=math.inf)
