"""Takes the snapshot that the planner works on."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from stretto.api import units
from stretto.core import (
    admission,
    attempts,
    checkpoints,
    crew_views,
    endings,
    gangs,
    retries,
    sharing,
)
from stretto.core.billing import Tariff
from stretto.core.events import AttemptId
from stretto.core.members import State
from stretto.core.planning.plan import Ints
from stretto.core.planning.snapshot import PoolView, Running, Snapshot, WorkerView
from stretto.core.signals import capacity
from stretto.core.signals.informing import informed
from stretto.core.stage import Stage
from stretto.core.tuning import planned
from stretto.core.turnaround import measuring
from stretto.core.urgency import prospects, rights
from stretto.core.worker import Worker


def usable_pools(stage: Stage) -> list[str]:
    barren = stage.tuner.barren if stage.spec.tuning else ()
    return [name for name in fitting_pools(stage) if name not in barren]


def fitting_pools(stage: Stage) -> list[str]:
    return [
        name
        for name in sorted(set(stage.spec.pools or stage.pools))
        if name in stage.pools
        and stage.pools[name].resource.spec.admits(stage.namespace_labels)
        and admission.fits(stage.spec, stage.pools[name].resource.spec)
    ]


def claim(stage: Stage, name: str, workers: int, level: int | None = None) -> sharing.Claim:
    pool = stage.pools[name]
    return sharing.Claim(
        stage.due + sharing.PATIENCE * (stage.uid in pool.put_back),
        stage.opened,
        workers,
        gangs.width(stage, name),
        rights.on(stage, pool, level),
        stage.resource.metadata.namespace,
        # A workflow's steps that run side by side may be waiting for each other.
        bool(stage.plan.paces) and stage.bench is None,
    )


def wish(stage: Stage, name: str, claimed: sharing.Claim) -> sharing.Claim | None:
    """A claim of the least more, if its last plan took all that other stages had left to it."""
    offered = stage.uses[name].offered if name in stage.uses else None
    more = claimed.workers + claimed.unit
    held_back = offered is not None and more > offered and stage.keeps_workers and stage.waiting
    return claimed._replace(workers=more) if held_back else None


def may_rent(stage: Stage) -> bool:
    """Stretto never spends unasked: neither with no deadline or budget, nor on a hopeless stage."""
    return stage.asked_to_spend and not endings.all_failing(stage)


def snapshot(stage: Stage, now: float, others: dict[str, Stage]) -> Snapshot:
    names = usable_pools(stage)
    ladder = rights.ladder(stage, names)
    if now < stage.level_kept_until:
        ladder = [level for level in ladder if level >= min(stage.level, ladder[-1])]
    # The lowest level comes last, and so says what the stage was offered.
    *higher, lowest = (_at(stage, level, names, now, others) for level in reversed(ladder))
    return replace(lowest, higher=tuple(reversed(higher))) if higher else lowest


def _at(
    stage: Stage, level: int, names: list[str], now: float, others: dict[str, Stage]
) -> Snapshot:
    spec = stage.spec
    kept = [w for w in stage.workers.values() if w.released is None and w.pool in names]
    hidden = _hidden(stage)
    seen = [_worker_view(w, names.index(w.pool), hidden, now) for w in kept]
    blocked = Counter(names[view.pool] for view in seen if not view.slots)
    waiting = _waiting(stage, kept, now)
    spent = stage.cost(now)
    budget_left = math.inf if stage.budget is None else max(stage.budget - spent, 0.0)
    benchmark = None if stage.benchmarks_failed else spec.benchmark
    plain = Snapshot(
        time=now,
        started=stage.started,
        deadline=stage.deadline,
        confidence=stage.confidence,
        objective=spec.objective,
        budget=stage.budget if may_rent(stage) else None,
        spent=spent,
        budget_left=budget_left if may_rent(stage) else 0.0,
        max_running=spec.max_running or math.inf,
        fraction=benchmark.fraction if benchmark else None,
        program=stage.program,
        seed=spec.members.seed,
        weights=stage.members.weights,
        waiting=waiting,
        chosen=stage.members.chosen,
        pools=tuple(_pool_view(stage, name, level, now, others, blocked[name]) for name in names),
        workers=tuple(view for view in seen if view.slots),
        margin=stage.plan.margin,
        level=level,
        held_level=stage.level,
        earlier=stage.earlier,
        in_workflow=stage.bench is not None,
        saved={m: s for m, s in stage.saved.items() if stage.members.state(m) is State.WAITING},
    )
    return crew_views.merged(
        stage, informed(planned.shown(stage, _lots(stage, plain)), stage.pools)
    )


def _lots(stage: Stage, plain: Snapshot) -> Snapshot:
    members, quorum = stage.members, stage.spec.quorum
    if members.lots is None:
        return plain
    certain = members.certain(quorum if isinstance(quorum, int) else 0)
    rest, skipped = members.lots[certain:], members.having(State.SKIPPED)
    optional = rest[np.isin(rest, np.union1d(plain.waiting, skipped))]
    waiting = np.setdiff1d(plain.waiting, optional)
    return replace(plain, waiting=waiting, certain=certain, optional=optional)


def _hidden(stage: Stage) -> set[AttemptId]:
    """Attempts that only take up a slot: each has a rival that should win, or is to get one."""
    hidden = {stage.stragglers[member].attempt for member in stage.endangered}
    for worker in stage.workers.values() if stage.doubled else ():
        for key in worker.running:
            if (rival := attempts.rival(stage, key)) and rival[1] > key:
                hidden.add(key)
    return hidden


def _waiting(stage: Stage, kept: list[Worker], now: float) -> Ints:
    """A member that is about to be retried counts, or the plan would let its worker go."""
    waiting = stage.members.having(State.WAITING)
    near = retries.near(stage, now, max((worker.tariff.startup for worker in kept), default=0))
    more = near + stage.endangered
    return np.union1d(waiting, more) if more else waiting


def _pool_view(
    stage: Stage, name: str, level: int, now: float, others: dict[str, Stage], blocked: int
) -> PoolView:
    pool, use = stage.pools[name], stage.uses[name]
    spec = pool.resource.spec
    slots, cores, width = gangs.fit(stage, name)
    level = rights.on(stage, pool, level)
    claims = pool.claims | {stage.uid: claim(stage, name, spec.max_workers, level)}
    shares = pool.share_out(claims)
    prospect = prospects.Prospect()
    if rights.ceiling(stage):
        prospect = prospects.of(stage, pool, level, shares, others, now)
    limit = use.offered = shares.pop(stage.uid)
    ends = [others[uid].forecast for uid, share in shares.items() if share]
    # When another operator's stages end is not known here.
    ends += [None] * (pool.portion < spec.max_workers)
    later = spec.max_workers - limit
    mine = [w for w in stage.workers.values() if w.pool == name]
    if now < use.avoid_until or stage.blocked:
        # One worker at a time still tries, or nobody would see the block lifted. Where some
        # worker has started, the block may be another pool's alone, so each pool tries.
        started = any(w.ready is not None for w in stage.workers.values())
        tried = any(w.ready is None for w in (mine if started else stage.workers.values()))
        limit, later = min(limit, use.kept + width * (now >= use.avoid_until and not tried)), 0
        stage.replan_by(use.avoid_until if now < use.avoid_until else math.inf)
    unused_grants = sum(w.granted - (w.held(now) or 0) for w in mine if w.granted is not None)
    return PoolView(
        name=name,
        tariff=Tariff.of(spec),
        slots=slots,
        cores=cores,
        limit=max(limit - blocked, 0),
        later=later,
        later_at=max((end.finish if end else math.inf for end in ends), default=math.inf),
        preemptible=spec.preemptible,
        lifetime=units.seconds(spec.max_worker_lifetime) if spec.max_worker_lifetime else math.inf,
        save_interval=checkpoints.interval(stage, name) if stage.saves else math.inf,
        allowance=pool.core_hours_due * 3600 / units.quantity(spec.worker.cpu) + unused_grants,
        startup=measuring.startup(stage, pool, level),
        handovers=prospect.handovers,
        queued=prospect.queued,
        held_below=capacity.held_below(pool, level, stage.uid) if level else 0,
        workers_lost=pool.workers_lost,
        worker_seconds=pool.worker_hours * 3600
        + sum(now - w.ready for w in mine if w.ready is not None),
        history=dict(pool.runtimes),
        timings=tuple(use.timings),
        benchmarks=tuple(use.benchmarks),
    )


def _worker_view(worker: Worker, pool: int, hidden: set[AttemptId], now: float) -> WorkerView:
    running = tuple(
        Running(key.member, key.benchmark, attempt.origin, attempt.progress, attempt.progress_at)
        for key, attempt in worker.running.items()
        if key not in hidden
    )
    return WorkerView(
        worker.name,
        pool,
        worker.tariff,
        worker.slots - min(len(worker.running) - len(running), worker.slots - bool(running)),
        worker.requested,
        worker.billed_from(now),
        worker.ready,
        running,
    )
