"""Carries a plan out: asks for the workers that it wants, and lets go of the others."""

import math
from collections import Counter

from stretto.api import units
from stretto.core import (
    attempts,
    crew_views,
    dispatching,
    draining,
    gangs,
    grants,
    handover,
    pacing,
    publishing,
    retries,
    skipping,
    workers,
)
from stretto.core.billing import Tariff
from stretto.core.events import PlanMade, WorkerDeleted
from stretto.core.instructions import MakePlan
from stretto.core.journal import ForecastRecord
from stretto.core.planning.plan import Lease, Note, Outlook, Plan, Request
from stretto.core.pool import Pool
from stretto.core.signals import capacity
from stretto.core.stage import Stage
from stretto.core.urgency import levels, way
from stretto.core.views import may_rent, snapshot
from stretto.core.worker import Worker

# A priced worker is given up when it has waited this many times its pool's usual start-up.
_PATIENCE = 4
_LEAST_PATIENCE = 20.0
_EXCESS_WORTH_SAYING = 2.0
_QUEUE_PAUSE = 1.0


def ask_for_plan(stage: Stage, now: float, others: dict[str, Stage]) -> None:
    if stage.planning or not stage.active or stage.awaited:
        return
    due = max(stage.replan_at, pacing.next_plan(stage))
    if now < due:
        stage.wake_by(due)
        return
    stage.planning, stage.planned_at, stage.replan_at = True, now, math.inf
    # The plan will ask again for any of these that it still wants.
    stage.requests = []
    stage.out.append(MakePlan(stage.uid, snapshot(stage, now, others)))


def on_plan_made(stage: Stage, event: PlanMade, stages: int = 1) -> None:
    """`stages` is how many take turns at the planner."""
    stage.planning = stage.outdated = False
    if not stage.active:
        return
    plan, now = crew_views.unmerged(stage, event.plan), event.time
    stage.plan = plan
    levels.apply(stage, plan, now)
    skipping.apply(stage, plan, now)
    stage.replan_by(pacing.review_at(stage, plan, stages))
    if plan.order is not None:
        stage.members.reorder(plan.order)
    for name, lease in plan.leases.items():
        if worker := stage.workers.get(name):
            worker.lease = lease
    for pool in stage.tuner.hosts:
        for worker in gangs.hosts(stage, pool):
            worker.lease = Lease()
    stage.requests = [r for r in plan.requests if now >= stage.uses[r.pool].avoid_until]
    stage.probes = {
        pool: [m for m in reversed(members) if m not in stage.uses[pool].benchmarked]
        for pool, members in plan.probes.items()
    }
    stage.screening = [m for m in reversed(plan.screening) if not stage.benchmarks_started.get(m)]
    _report(stage, plan, now)
    stage.wake_by(now)


def _report(stage: Stage, plan: Plan, now: float) -> None:
    if (plan.benchmark_excess or 0) > _EXCESS_WORTH_SAYING:
        message = (
            f"Benchmarks take {plan.benchmark_excess:.1f} times their fraction of a member: the "
            "program starts slowly, or ignores STRETTO_FRACTION. Finished members correct for it."
        )
        stage.warn_once(now, Note("BenchmarkCorrected", message))
    if plan.outlook is None:
        stage.forecast = None
        return
    stage.forecast = ForecastRecord(now, *_after_delays(stage, plan.outlook), stage.cost(now))
    # A long stage is replanned many times; a few hundred forecasts tell its story.
    if now - stage.forecast_recorded_at >= (now - stage.started) / 200:
        stage.forecast_recorded_at = now
        stage.record(stage.forecast)


def _after_delays(stage: Stage, outlook: Outlook) -> Outlook:
    """The planner knows nothing of retry delays, but the stage cannot end before they have."""
    if (due := retries.last_due(stage)) is None:
        return outlook
    end = due + min((pace.likely for pace in stage.plan.paces.values()), default=0.0)
    late = stage.deadline is not None and end > stage.deadline
    finish, bound = max(outlook.finish, end), max(outlook.bound, end)
    return Outlook(finish, bound, 0.0 if late else outlook.probability, outlook.cost)


def wanted(stage: Stage) -> Counter[str]:
    """The workers that the stage has or is about to ask for, by pool."""
    counts = Counter({name: use.kept for name, use in stage.uses.items()})
    # Those that are about to be dropped would only have other stages replan, and they this one.
    for request in stage.requests if stage.requests and stage.wants_workers else ():
        counts[request.pool] += request.workers
    for crew, size in gangs.forming(stage):
        counts[crew[0].pool] += size - len(crew)
    return counts


def place_requests(stage: Stage, now: float) -> None:
    """Ask for what the plan wants, as far as the pools have room. The rest stays wanted."""
    if stage.outdated and stage.active:
        return
    added: Counter[str] = Counter()
    remaining = []
    for request in stage.requests:
        pool, count = stage.pools.get(request.pool), request.workers
        if pool is None or not stage.active or not stage.wants_workers:
            continue
        if _at_cap(stage, now + Tariff.of(pool.resource.spec).startup):
            continue
        # The plan may be older than an edit that took the deadline and the budget away.
        if not (may_rent(stage) or Tariff.of(pool.resource.spec).free):
            continue
        while count and owed(stage, pool) > 0 and handover.take(stage, request, now):
            count -= 1
        new = ask(stage, request._replace(workers=count), now)
        added[request.pool] += new
        if count := count - new:
            remaining.append(request._replace(workers=count))
    stage.requests = remaining
    for name, count in (+added).items():
        reason, why = stage.plan.reasons[name]
        stage.announce(now, reason, f"Added {count} worker{'s' * (count > 1)} on {name}: {why}")
        stage.wake_by(now)


def _at_cap(stage: Stage, time: float) -> bool:
    """Whether a worker that came then would only be sent away again, for `maxRunning`."""
    if stage.spec.max_running is None or stage.orphans:
        return False
    staying = (w for w in stage.workers.values() if w.usable and not (w.drain or w.leaving))
    open_ = (
        w for w in staying if min(w.lease.last_start, w.expires) > time and w.pool in stage.pools
    )
    fits = (gangs.fit(stage, worker.pool) for worker in open_)
    return sum(fit.slots / fit.width for fit in fits) >= stage.spec.max_running


def ask(stage: Stage, request: Request, now: float) -> int:
    """Returns how many new workers the pool had room for, and the stage the means."""
    pool, added = stage.pools[request.pool], 0
    most = min(
        request.workers,
        way.room_for(stage, pool),
        owed(stage, pool),
        capacity.room_for_requests(stage, pool, now),
    )
    if most > 0 and len(pool.wishes) >= pacing.FEW_STAGES:
        # Those before it in a long line are about to ask, and would have it give the pod up again.
        turn = pool.share_out(pool.claims | pool.wishes).get(stage.uid, 0)
        most = min(most, max(turn - stage.uses[request.pool].kept, 0))
    if stage.spec.template.spans and request.workers:
        most = min(most, workers.affordable(stage, request.pool))
        most -= int(most) % min(gangs.width(stage, request.pool), request.workers)
        if gangs.widest(stage, request.pool) > 1 and gangs.must_queue(stage, request.pool):
            stage.wake_by(now + _QUEUE_PAUSE)
            return 0
    while added < most and workers.request(stage, request.pool, request.lease, now):
        added += 1
    return added


def owed(stage: Stage, pool: Pool) -> int:
    """How many more workers its share of the pool has room for."""
    return pool.shares.get(stage.uid, 0) - stage.uses[pool.resource.metadata.name].kept


def report_releases(stage: Stage, now: float) -> None:
    """Workers mostly leave one by one, so those that leave close together share an Event."""
    pause = (stage.let_go_at - stage.started) / 10
    if not stage.let_go or (stage.active and not _due(stage, stage.let_go_at + pause, now)):
        return
    stage.let_go_at = now
    for (pool, why), count in stage.let_go.items():
        message = f"Released {count} worker{'s' * (count > 1)} on {pool}: {why}"
        stage.announce(now, "WorkersReleased", message)
    stage.let_go.clear()


def on_worker_deleted(stage: Stage, worker: Worker, event: WorkerDeleted) -> None:
    if worker.deleted is None:
        worker.deleted = event.time
        stage.wake_by(event.time + workers.LEAVING)


def inspect(stage: Stage, worker: Worker, now: float) -> None:
    """Act on whichever of a worker's time limits has come, and ask to be woken for the next."""
    if worker.name in stage.awaited:
        # It may have ended long ago, or have results: nothing is decided until that is known.
        return
    draining.consider(stage, worker, now)
    dispatching.look_ahead(stage, worker, now)
    if lead := stage.workers.get(worker.lead or ""):
        worker.lease = lead.lease
    if worker.released is not None:
        # A release waits for the ledger. Until its pod is deleted, a worker may not know of it.
        deleted = math.inf if worker.deleted is None else worker.deleted
        if _due(stage, max(worker.released, deleted) + workers.LEAVING, now):
            workers.close(stage, worker, now)
    elif worker.yield_by < math.inf and (
        _due(stage, worker.yield_by, now) or not (worker.running or worker.publishing or lead)
    ):
        workers.release(stage, worker, now, draining.PREEMPTED)
        stage.replan_by(now)
    elif not stage.keeps_workers:
        # Results that are already won are still published.
        publishing.publish_orphans(stage, worker)
        if not (worker.publishing or lead or draining.under_way(stage, worker, now)):
            handover.retire(stage, worker, now)
    elif (
        worker.lease.cut
        and not lead
        and _due(stage, worker.lease.end - dispatching.LEAVE_EARLY, now)
    ):
        _cut(stage, worker, now)
    elif not grants.renew(stage, worker, now):
        workers.release(stage, worker, now, draining.BUDGET)
        stage.replan_by(now)
    elif worker.ready is None:
        _inspect_pending(stage, worker, now)
    elif _due(stage, worker.expires, now):
        _expire(stage, worker, now)
    elif worker.drain and worker.running and _due(stage, worker.drain.by, now):
        workers.release(stage, worker, now, worker.drain.why)
    elif worker.silent_since is not None and _due(
        stage, worker.silent_since + workers.SILENCE, now
    ):
        message = f"Worker {worker.name} has been out of touch too long, and is replaced."
        stage.announce(now, "WorkerLost", message, warning=True)
        workers.release(stage, worker, now)
        stage.replan_by(now)


def _due(stage: Stage, time: float, now: float) -> bool:
    if now < time:
        stage.wake_by(time)
    return now >= time


def patience(stage: Stage, worker: Worker) -> tuple[float, float]:
    """How long to wait for it to be ready, and how long that usually takes."""
    pool = stage.pools[worker.pool]
    usual = max(worker.tariff.startup, pool.startup.median_seconds if pool.startup else 0)
    usual = max(usual, pool.signals.forecast("startup") or 0)
    # One that has a node is probably pulling a large image.
    pulling = worker.placed is not None and stage.blocked is None
    return max(_PATIENCE * usual, 600.0 if pulling else _LEAST_PATIENCE), usual


def _inspect_pending(stage: Stage, worker: Worker, now: float) -> None:
    unwanted = worker.lease.last_start < worker.requested or not stage.wants_workers
    unwanted |= worker.pool not in stage.pools
    # A bench shares its room with its steps, and is thinned out with them in view.
    if unwanted or (stage.active and dispatching.over_share(stage, worker)):
        handover.retire(stage, worker, now, dispatching.why_unneeded(stage, worker, now))
        return
    unplaced = worker.placed is None and not worker.gated
    if unplaced and way.must_stand_back(stage, stage.pools[worker.pool]):
        workers.release(stage, worker, now, way.MADE_WAY)
        stage.replan_by(now)
        return
    wait, usual = patience(stage, worker)
    if not _due(stage, max(worker.began, stage.resumed) + wait, now):
        return
    if (
        stage.shunned
        and not worker.gated
        and not any(each.usable for each in stage.workers.values())
    ):
        # A node that is under suspicion is better than none.
        stage.shunned.clear()
        for each in [w for w in stage.workers.values() if w.placed is None]:
            workers.release(stage, each, now)
        stage.replan_by(now)
        return
    note = Note(
        "PoolUnavailable",
        f"Pool {worker.pool} has not delivered a worker in {units.span(wait)}; it usually "
        f"takes {units.span(usual)}. Work goes to other pools meanwhile, if there are any.",
    )
    if worker.gated:
        message = (
            f"Kueue has not admitted a worker on {worker.pool} in {units.span(wait)}. It waits at "
            "no cost. `kubectl get workloads` tells why."
        )
        note = Note("AwaitingAdmission", message)
    if not (worker.tariff.free or worker.gated or way.awaits_node(stage, worker)):
        workers.release(stage, worker, now)
        workers.avoid(stage, worker.pool, now, note, at_least=wait)
    elif stage.uses[worker.pool].trouble is None:
        # Waiting costs nothing, and asking again would lose its place in the queue.
        stage.uses[worker.pool].trouble = note
        stage.announce(now, *note, warning=True)


def _cut(stage: Stage, worker: Worker, now: float) -> None:
    """Its paid time is over. A member is stopped only if little is lost, and only once."""
    if all(
        key.attempt == 0 and now - attempt.start < worker.tariff.increment / 2
        for key, attempt in worker.running.items()
    ):
        workers.release(stage, worker, now, "the time that was paid for is used up.")
    else:
        worker.lease = Lease(last_start=-math.inf)
        stage.replan_by(now + 2 * dispatching.LEAVE_EARLY)
        inspect(stage, worker, now)


def _expire(stage: Stage, worker: Worker, now: float) -> None:
    for attempt in list(worker.running):
        if failure := draining.outlived(worker, attempt, saved=False):
            attempts.end(stage, worker, attempt, now, "failed", failure)
    workers.release(stage, worker, now, draining.LIFETIME)
    stage.replan_by(now)
