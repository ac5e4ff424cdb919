"""How soon a stage would get the workers that other stages hold, at each level."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from stretto.api.urgency import CRITICAL
from stretto.core import gangs
from stretto.core.pool import Pool
from stretto.core.stage import Stage
from stretto.core.urgency import rights
from stretto.core.worker import Worker

# With nothing to go by, what has taken so long takes this many times as long again, or this long.
_UNKNOWN, _LEAST_UNKNOWN = 4, 120.0
_LATE, _MOMENT = 1.5, 1.0


class Prospect(NamedTuple):
    handovers: tuple[float, ...] = ()
    """For each worker of its share that is not to be had at once: in how many seconds it is."""
    queued: float = 0.0
    """The seconds for which any new pod would wait, because the cluster has no nodes to give."""


def late_at(worker: Worker) -> float:
    """When it will be clear that its pod waits for more than a node's start."""
    if worker.placed is not None or worker.released is not None:
        return math.inf
    return worker.began + _LATE * worker.tariff.startup + _MOMENT


def is_immune(victim: Stage, stage: Stage, pool: Pool) -> bool:
    """One that is due sooner, and may be Critical itself, would only take its workers back."""
    peer = rights.on(victim, pool, CRITICAL) == CRITICAL and victim.due <= stage.due
    return peer or pool.level_of(victim.uid) == CRITICAL or victim.owner == stage.owner


def of(
    stage: Stage,
    pool: Pool,
    level: int,
    shares: Mapping[str, int],
    others: Mapping[str, Stage],
    now: float,
) -> Prospect:
    name = pool.resource.metadata.name
    theirs = [(others[uid], w) for (uid, _), w in pool.live.items() if uid != stage.uid]
    room = pool.room - len(theirs)
    late = ((uid, w) for (uid, _), w in pool.live.items() if late_at(w) <= now)
    stuck = [worker for uid, worker in late if uid == stage.uid or not worker.gated]
    if shares[stage.uid] <= room and not stuck:
        return Prospect()

    def makes_way(other: Stage, worker: Worker) -> bool:
        over = other.uses[name].kept > shares.get(other.uid, 0)
        return over or worker.released is not None or pool.level_of(other.uid) < level

    def free_in(other: Stage, worker: Worker) -> float:
        seconds = min(_busy_for(other, worker, now), max(worker.yield_by - now, 0))
        forced = level == CRITICAL and not is_immune(other, stage, pool)
        return min(seconds, gangs.grace(other)) if forced else seconds

    times = sorted((free_in(*each), each[1].placed is None) for each in theirs if makes_way(*each))
    count = max(shares[stage.uid] - max(room, 0), 0)
    handovers = [seconds for seconds, _ in times[:count]]
    handovers += [_LEAST_UNKNOWN] * (count - len(handovers))
    # One that has waited at a lower level tells nothing of this, unless nodes are short.
    waited = max((now - w.requested for w in stuck if w.level >= level), default=0.0)
    nodes = [seconds for seconds, unplaced in times if not unplaced]
    unknown = max(_UNKNOWN * waited, _LEAST_UNKNOWN) if waited else 0.0
    queued = nodes[0] if nodes and (level or not unknown) else unknown
    return Prospect(tuple(handovers), queued if stuck else 0.0)


def _busy_for(stage: Stage, worker: Worker, now: float) -> float:
    """On the long side."""
    pace, longest = stage.plan.paces.get(worker.pool), 0.0
    for key, attempt in stage.workers.get(worker.lead or "", worker).running.items():
        ran = now - attempt.origin
        left = max(_UNKNOWN * ran, _LEAST_UNKNOWN)
        if pace is not None:
            left = pace.likely * float(stage.members.order.high[key.member]) - ran
        longest = max(longest, left if left > 0 else ran)
    return longest
