"""When a pool cannot meet every deadline: which stages go last, so that it meets the most."""

import math
from collections.abc import Mapping

import numpy as np

from stretto.core import gangs, sharing, views
from stretto.core.billing import Tariff
from stretto.core.members import State
from stretto.core.pool import Pool
from stretto.core.stage import Stage
from stretto.core.urgency import rights

# One that has been put back must fit this well to come forward, or noise would swap them about.
_MARGIN = 1.1


def note_needs(stage: Stage, now: float) -> None:
    """Tell each pool what it needs there, beyond all that its other pools can do."""
    for pool in stage.pools.values():
        pool.needs.pop(stage.uid, None)
    paces = {name: pace for name, pace in stage.plan.paces.items() if name in stage.pools}
    # A step's deadline is only a share of its workflow's.
    if stage.deadline is None or stage.bench is not None or not paces:
        return
    mean = stage.members.order.mean
    work = float(np.sum(mean[stage.members.having(State.WAITING)]))
    for worker in stage.workers.values():
        for key, attempt in worker.running.items() if worker.pool in paces else ():
            done = (now - attempt.start) / paces[worker.pool].likely
            work += max(float(mean[key.member]) - done, 0) * (not key.benchmark)
    fits = {name: gangs.fit(stage, name) for name in paces}
    rates = {name: fit.slots / fit.width / paces[name].likely for name, fit in fits.items()}
    specs = {name: stage.pools[name].resource.spec for name in paces}
    most = {
        name: rates[name] * stage.pools[name].portion * max(stage.deadline - now, 0)
        for name, spec in specs.items()
        if views.may_rent(stage) or Tariff.of(spec).free
    }
    for name, rate in rates.items():
        elsewhere = sum(most.values()) - most.get(name, 0)
        seconds = max(work - elsewhere, 0) / rate if rate else math.inf
        stage.pools[name].needs[stage.uid] = stage.deadline, seconds


def review(pool: Pool, stages: Mapping[str, Stage], now: float) -> set[str]:
    """Returns the stages whose place has changed."""
    name, capacity = pool.resource.metadata.name, max(pool.portion, 1)
    if not pool.put_back and _has_time_for_all(pool, capacity, now):
        return set()
    by_level: dict[int, dict[str, tuple[float, float]]] = {}
    for uid, (_, seconds) in pool.needs.items():
        if (stage := stages[uid]).active and stage.deadline is not None:
            done = (now - stage.plan.made) * stage.uses[name].kept
            needed = max(seconds - done, 0) / capacity
            needed *= _MARGIN if stage.uid in pool.put_back else 1
            loads = by_level.setdefault(rights.on(stage, pool), {})
            loads[stage.uid] = stage.deadline - now, needed
    before = pool.put_back
    pool.put_back = set().union(*map(sharing.put_back, by_level.values()))
    return before ^ pool.put_back


def _has_time_for_all(pool: Pool, capacity: int, now: float) -> bool:
    """Even before the first deadline. That is usual, and far cheaper to see than who goes last."""
    first, _ = min(pool.needs.values())
    return sum([seconds for _, seconds in pool.needs.values()]) / capacity < first - now


def announce(stage: Stage, pool: Pool, now: float) -> None:
    name = pool.resource.metadata.name
    if stage.uid in pool.put_back:
        message = (
            f"Pool {name} cannot meet every stage's deadline, and meets the most if this one goes "
            "last. Give it more time or another pool."
        )
        stage.announce(now, "PutBack", message, warning=True)
    elif stage.active:
        stage.announce(now, "BroughtForward", f"It takes its turn on {name} by its deadline again.")
