"""The promises must not rest on good plans, and these take no time to make."""

import math
import random
from collections import Counter

from stretto.core.planning.plan import Lease, Note, Pace, Plan, Request

_WHIM = Note("WorkersAdded", "on a whim.")
_USUAL = Pace(8.0, 12.0, math.inf)


def whimsical(snapshot, draw, *, calm):
    """It never heeds the budget, nor always a pool's size. Once it is calm, it lets work end."""
    now, pools = snapshot.time, snapshot.pools
    held = Counter(pools[worker.pool].name for worker in snapshot.workers)
    idle = sum(not worker.running for worker in snapshot.workers)
    more = draw.randint(0, len(snapshot.optional)) if len(snapshot.optional) else None
    wanted = max(len(snapshot.waiting) + (more or 0) - idle, 0 if snapshot.workers else 1)
    wanted = min(wanted, 2, snapshot.max_running - len(snapshot.workers) + (not idle and not calm))
    # One that changed its mind at each plan would keep the steps beside it planning for ever.
    whim = random.Random(f"{snapshot.program}{now // 20}")
    greedy = not calm and whim.random() < 0.3
    counts = {
        pool.name: 3 if greedy and wanted > 0 else min(wanted, pool.limit - held[pool.name])
        for pool in pools
    }
    asked = [name for name, count in counts.items() if count > 0 and (calm or whim.random() < 0.8)]
    paces = {pool.name: _pace(now, draw, calm) for pool in pools} if draw.random() < 0.8 else {}
    measured = () if calm or snapshot.fraction is None else tuple(snapshot.waiting[:2].tolist())
    return Plan(
        made=now,
        review_at=now + 20 + (now - snapshot.started) / 2,
        requests=tuple(Request(name, counts[name]) for name in asked),
        reasons=dict.fromkeys(asked, _WHIM),
        leases={worker.name: _lease(now, draw, calm) for worker in snapshot.workers},
        probes={pool.name: measured[:1] for pool in pools} if measured else {},
        screening=measured[1:],
        paces=paces,
        kept=None if more is None else snapshot.certain + more,
    )


def _pace(now, draw, calm):
    if calm or draw.random() < 0.7:
        return _USUAL
    seconds = draw.choice([2.0, 4.0, 40.0])
    return Pace(seconds, 1.5 * seconds, draw.choice([math.inf, math.inf, now + 20]))


def _lease(now, draw, calm):
    if calm or draw.random() < 0.85:
        return Lease()
    return draw.choice([Lease(-math.inf), Lease(now + 5), Lease(now + 10, now + 15, cut=True)])
