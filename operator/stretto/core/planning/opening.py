"""The plan before anything is known of runtimes: get something running, as cheaply as possible."""

import math
from collections import Counter

from stretto.core.planning import obstacles
from stretto.core.planning.arrivals import Arrivals
from stretto.core.planning.plan import Lease, Note, Plan, Request
from stretto.core.planning.snapshot import PoolView, Snapshot

FREE = Note("FreeWorkersAdded", "the pool is free.")


def opening(snapshot: Snapshot, arrivals: list[Arrivals]) -> Plan:
    held = Counter(worker.pool for worker in snapshot.workers)
    affordable = [
        index
        for index, pool in enumerate(snapshot.pools)
        if _can_start(snapshot, pool, held[index])
    ]
    priced = [i for i in affordable if not snapshot.pools[i].tariff.free]
    free = [i for i in affordable if i not in priced]
    if snapshot.objective == "Conserve" and priced:
        free = [i for i in free if snapshot.pools[i].allowance == math.inf]

    # Even with every member done, outputs may be waiting for a worker to publish them.
    running = sum(not a.benchmark for worker in snapshot.workers for a in worker.running)
    wanted = min(max(len(snapshot.waiting) + running, 1), snapshot.max_running)
    all_told = wanted
    wanted -= sum(w.slots for w in snapshot.workers if not arrivals[w.pool].overdue)
    requests, reasons = [], {}
    for index in sorted(free, key=lambda i: -snapshot.pools[i].cores * snapshot.pools[i].speed):
        pool = snapshot.pools[index]
        most = min(pool.limit, math.ceil(all_told / pool.slots))
        count = min(most - held[index], math.ceil(wanted / pool.slots))
        # An allocation is a grant for all stages, so it is tried with one worker.
        if pool.allowance < math.inf:
            count = min(count, int(pool.allowance / (pool.tariff.longest_billed_wait + 3600)) or 1)
        if count > 0:
            requests.append(Request(pool.name, count))
            reasons[pool.name] = FREE
            wanted -= count * pool.slots * (not arrivals[index].overdue)

    coming = any(w.ready is not None or not arrivals[w.pool].overdue for w in snapshot.workers)
    asked = (i for i in free if snapshot.pools[i].name in reasons)
    coming |= any(not (arrivals[i].overdue or _is_long(snapshot, i)) for i in asked)
    patient = _is_patient(snapshot)
    waiting_is_free = patient and any(pool.tariff.free and pool.later for pool in snapshot.pools)
    priced = [i for i in priced if not held[i]]
    if priced and (not coming or _too_slow(snapshot, arrivals)) and not waiting_is_free:
        pool = min((snapshot.pools[i] for i in priced), key=_likely_price)
        requests.append(Request(pool.name, 1))
        why = "no free worker is at hand, and a member must be timed before more can be planned."
        reasons[pool.name] = Note("TrialAdded", why)

    overdue = [a.overdue_at + 1e-3 for a in arrivals if snapshot.time < a.overdue_at]
    quiet = max(
        snapshot.time - snapshot.last_activity, min((a.typical for a in arrivals), default=0), 2
    )
    return Plan(
        made=snapshot.time,
        review_at=min([snapshot.time + quiet / 4, *overdue]),
        requests=tuple(requests),
        reasons=reasons,
        leases={worker.name: Lease() for worker in snapshot.workers},
        obstacle=None if requests or snapshot.workers else obstacles.nothing_to_be_had(snapshot),
    )


def _is_long(snapshot: Snapshot, pool: int) -> bool:
    """Whether other stages will keep the pool's workers for much of the time to the deadline."""
    left = math.inf if snapshot.deadline is None else snapshot.deadline - snapshot.time
    return snapshot.pools[pool].queued > max(left / 3, 0)


def _is_patient(snapshot: Snapshot) -> bool:
    if snapshot.objective == "Fastest" or snapshot.deadline is None:
        return snapshot.objective != "Fastest"
    early = snapshot.time - snapshot.started < (snapshot.deadline - snapshot.started) / 4
    # The free workers may be with a step beside it, which soon passes them on.
    return snapshot.in_workflow and early


def _too_slow(snapshot: Snapshot, arrivals: list[Arrivals]) -> bool:
    """Whether the workers that are on their way will take much of the time to the deadline."""
    if snapshot.deadline is None or not snapshot.workers:
        return False
    if any(w.ready is not None or not w.tariff.free for w in snapshot.workers):
        return False
    first = min(arrivals[w.pool].ready(w.requested) for w in snapshot.workers)
    sooner = any(a.ready(snapshot.time) < (snapshot.time + first) / 2 for a in arrivals)
    return sooner and first - snapshot.time > (snapshot.deadline - snapshot.time) / 3


def _can_start(snapshot: Snapshot, pool: PoolView, held: int) -> bool:
    least = pool.tariff.first_reservation
    funded = pool.tariff.free or pool.tariff.cost(least) <= snapshot.budget_left
    return held < pool.limit and funded and least <= pool.allowance


def _likely_price(pool: PoolView) -> float:
    return float(pool.tariff.per_hour / (pool.slots * pool.cores**0.85 * pool.speed))
