"""Makes a plan."""

import math

from stretto.core.planning.plan import Note, Plan, Request
from stretto.core.planning.snapshot import Snapshot


def plan(snapshot: Snapshot) -> Plan:
    requests = []
    for index, pool in enumerate(snapshot.pools):
        held = sum(worker.pool == index for worker in snapshot.workers)
        count = min(pool.limit, math.ceil(len(snapshot.waiting) / pool.slots)) - held
        if pool.tariff.free and count > 0:
            requests.append(Request(pool.name, count))
    reasons = {r.pool: Note("WorkersAdded", "the pool is free.") for r in requests}
    return Plan(snapshot.time + 5, tuple(requests), reasons)
