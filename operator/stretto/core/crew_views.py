"""Shows the planner the workers that run one member together as one large worker."""

from dataclasses import replace

from stretto.core import gangs
from stretto.core.billing import Tariff
from stretto.core.planning.plan import Plan
from stretto.core.planning.snapshot import PoolView, Snapshot, WorkerView
from stretto.core.stage import Stage


def merged(stage: Stage, snapshot: Snapshot) -> Snapshot:
    """The stage remembers how, for `unmerged`."""
    stage.widths, stage.crews = {}, {}
    if not stage.spec.template.spans:
        return snapshot
    views, pools, workers = {view.name: view for view in snapshot.workers}, [], []
    for pool in snapshot.pools:
        size = stage.widths[pool.name] = gangs.width(stage, pool.name)
        pools.append(_pool(pool, size))
        for crew in gangs.crews(stage, pool.name, size):
            if seen := [views[each.name] for each in crew if each.name in views]:
                stage.crews[seen[0].name] = [each.name for each in seen]
                workers.append(_crew(seen, size, snapshot.time))
    return replace(snapshot, pools=tuple(pools), workers=tuple(workers))


def unmerged(stage: Stage, plan: Plan) -> Plan:
    if not stage.widths:
        return plan
    return replace(
        plan,
        requests=tuple(r._replace(workers=r.workers * stage.widths[r.pool]) for r in plan.requests),
        leases={name: plan.leases[first] for first, crew in stage.crews.items() for name in crew},
        fleet={pool: count * stage.widths[pool] for pool, count in plan.fleet.items()},
    )


def _times(tariff: Tariff, size: int) -> Tariff:
    return tariff._replace(per_hour=tariff.per_hour * size)


def _pool(view: PoolView, size: int) -> PoolView:
    return replace(
        view,
        tariff=_times(view.tariff, size),
        limit=view.limit // size,
        later=(view.limit + view.later) // size - view.limit // size,
        allowance=view.allowance / size,
        width=size,
        handovers=view.handovers[::-size][::-1],
    )


def _crew(seen: list[WorkerView], size: int, now: float) -> WorkerView:
    running = tuple(attempt for each in seen for attempt in each.running)
    ready = [each.ready for each in seen if each.ready is not None]
    complete = len(seen) >= size or bool(running)
    return replace(
        seen[0],
        tariff=_times(seen[0].tariff, max(size, len(seen))),
        slots=max(seen[0].slots, len(running)),
        requested=max(each.requested for each in seen) if complete else now,
        ready=min(ready) if ready and complete and len(ready) == len(seen) else None,
        running=running,
    )
