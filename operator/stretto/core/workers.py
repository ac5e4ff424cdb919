"""A worker's life: requested, connected, released or lost, and billed."""

import math
from collections.abc import Iterable
from dataclasses import replace

from stretto.api import units
from stretto.core import admission, attempts, draining, gangs, grants, publishing, queues
from stretto.core.billing import Meter, Tariff
from stretto.core.events import (
    AttemptEnded,
    Failure,
    Outcome,
    WorkerAdmitted,
    WorkerAssigned,
    WorkerBlocked,
    WorkerConnected,
    WorkerCreated,
    WorkerDisconnected,
    WorkerEnded,
    WorkerLeaving,
    WorkerPlaced,
    WorkerRefused,
)
from stretto.core.instructions import Acknowledge, ReleaseWorker, RequestWorker
from stretto.core.journal import WorkerRecord
from stretto.core.planning.plan import Lease, Note
from stretto.core.stage import Stage
from stretto.core.turnaround import measuring
from stretto.core.urgency import rights
from stretto.core.worker import Worker

# How long a worker may be out of touch before its members are given to others.
SILENCE = 60.0
# How long a released worker may take to go before its bill is closed anyway.
LEAVING = 60.0
_FIRST_BACKOFF = 5.0
_LONGEST_BACKOFF = 1800.0


def request(stage: Stage, pool: str, lease: Lease, now: float) -> bool:
    """Ask for a worker, unless the budget or the allocation cannot cover its start."""
    spec = stage.pools[pool].resource.spec
    cpu, (tariff, meter) = units.quantity(spec.worker.cpu), _terms(stage, pool)
    granted = grants.first_reservation(stage, pool, tariff, cpu)
    if granted == 0:
        return False
    slots, cores, _ = admission.loosest(stage.spec, spec)
    lifetime = units.seconds(spec.max_worker_lifetime) if spec.max_worker_lifetime else None
    name = f"{pool}-{(number := stage.number_worker())}"
    worker = Worker(name, pool, tariff, cpu, slots, cores, lifetime, now, granted)
    worker.gang = gangs.number_for_next(stage, pool, number)
    worker.meter, worker.lease = meter, lease
    worker.level = rights.on(stage, stage.pools[pool])
    if prewarming := stage.pools[pool].prewarming:
        worker.prewarmed = prewarming.on_request(stage.owner, tariff.startup, now)
    if not worker.prewarmed:
        measuring.begin_wait(stage, worker, now)
    enrol(stage, worker)
    first_grant = None if granted is None else tariff.first_grant
    stage.out.append(RequestWorker(stage.uid, name, pool, first_grant))
    return True


def _terms(stage: Stage, pool: str) -> tuple[Tariff, Meter | None]:
    tariff = Tariff.of(stage.pools[pool].resource.spec)
    if not tariff.free and (price := stage.pools[pool].signals.reading("price")):
        return tariff._replace(per_hour=price), Meter(tariff.per_hour)
    return tariff, None


def affordable(stage: Stage, pool: str) -> int:
    """How many workers the budget and the allocation can start."""
    offered, (tariff, _) = stage.pools[pool], _terms(stage, pool)
    seconds, most = tariff.first_reservation, offered.resource.spec.max_workers
    hours = seconds * units.quantity(offered.resource.spec.worker.cpu) / 3600
    by_budget = most if tariff.free else stage.spare_budget / tariff.cost(seconds)
    return int(min(most, by_budget, offered.core_hours_left / hours))


def enrol(stage: Stage, worker: Worker) -> None:
    stage.workers[worker.name] = worker
    stage.uses[worker.pool].workers += 1
    stage.uses[worker.pool].kept += worker.released is None
    if pool := stage.pools.get(worker.pool):
        pool.live[stage.uid, worker.name] = worker
    grants.reserve(stage, worker, +1)
    stage.revision += 1


def repack(stage: Stage) -> None:
    """Members that now need more memory must not be packed as tightly as before."""
    for worker in stage.workers.values():
        if pool := stage.pools.get(worker.pool):
            # A pool on which none fits any more is no longer usable, and its workers leave.
            slots = max(admission.loosest(stage.spec, pool.resource.spec).slots, 1)
            if slots < worker.slots:
                # Its agent would begin members from a queue in the slots that are to stay empty.
                worker.slots, worker.queues = slots, False
                queues.recall(stage, worker)


def release(stage: Stage, worker: Worker, now: float, why: str | None = None) -> None:
    """Let a worker go. `why` is announced, unless the caller has said more."""
    if worker.released is None:
        if why is not None:
            stage.let_go[worker.pool, why] += 1
        if worker.running:
            stage.replan_by(now)
        _withdraw(stage, worker, now, "cancelled")
        stage.out.append(ReleaseWorker(stage.uid, worker.name))
        stage.wake_by(now + LEAVING)


def _withdraw(stage: Stage, worker: Worker, now: float, outcome: Outcome) -> None:
    for attempt in list(worker.running):
        attempts.end(stage, worker, attempt, now, outcome)
    queues.drop(stage, worker, now)
    gangs.desert(stage, worker, notice=False)
    publishing.orphan_publications(stage, worker)
    measuring.end_wait(stage, worker, now, served=False)
    stage.idle.pop(worker.name, None)
    stage.awaited.discard(worker.name)
    stage.uses[worker.pool].kept -= 1
    worker.released = now
    stage.revision += 1


def close(stage: Stage, worker: Worker, now: float, *, lost: bool = False) -> None:
    """Settle the bill of a worker that is gone."""
    if worker.released is None:
        _withdraw(stage, worker, now, "lost")
    strike_off(stage, worker)
    charge(stage, worker.record(now, ended=True, lost=lost))
    stage.remember_worker(worker.life(now, ended=True, lost=lost))
    if pool := stage.pools.get(worker.pool):
        pool.core_hours_used += (worker.held(now) or 0) * worker.cpu / 3600
        if worker.ready is not None:
            pool.saw_life(max(now - worker.ready, 0), lost=lost)


def charge(stage: Stage, record: WorkerRecord) -> float:
    stage.record(record)
    stage.committed += record.cost
    stage.uses[record.pool].cost_of_ended += record.cost
    return record.cost


def strike_off(stage: Stage, worker: Worker) -> None:
    grants.reserve(stage, worker, -1)
    del stage.workers[worker.name]
    attempts.stopped(stage, worker)
    stage.uses[worker.pool].workers -= 1
    if pool := stage.pools.get(worker.pool):
        pool.live.pop((stage.uid, worker.name), None)


def avoid(stage: Stage, pool: str, now: float, note: Note, at_least: float = 0.0) -> None:
    """Ask nothing more of a pool for a while: twice as long at each setback."""
    use = stage.uses[pool]
    use.trouble = note
    if now >= use.avoid_until:
        pause = max(_FIRST_BACKOFF, at_least) * 2 ** min(use.setbacks, 20)
        use.avoid_until = now + min(pause, max(_LONGEST_BACKOFF, at_least))
        use.setbacks += 1
        stage.announce(now, *note, warning=True)
    stage.requests = [r for r in stage.requests if r.pool != pool]
    stage.replan_by(now)


def on_worker_created(stage: Stage, worker: Worker, event: WorkerCreated) -> None:
    worker.gated = event.gated
    if worker.pod is None:
        worker.pod = event.pod
        stage.revision += 1
    # If it was admitted while no operator looked, that may have been at once.
    if worker.created is None and event.since is not None and not event.gated:
        worker.created = max(event.since, worker.requested)


def on_worker_admitted(stage: Stage, worker: Worker, event: WorkerAdmitted) -> None:
    if worker.gated:
        worker.gated, worker.created = False, event.time
        stage.revision += 1
        stage.wake_by(event.time)


def on_worker_placed(stage: Stage, worker: Worker, event: WorkerPlaced) -> None:
    worker.node = event.node or worker.node
    if worker.placed is None:
        worker.placed = min(max(event.since, worker.began), event.time)
        stage.revision += 1
        stage.wake_by(event.time)


def on_worker_blocked(stage: Stage, worker: Worker, event: WorkerBlocked) -> None:
    if worker.ready is None and worker.released is None:
        message = f"Worker {worker.name} cannot start: {event.message}"
        if stage.blocked is None:
            stage.replan_by(event.time)
            stage.announce(event.time, event.reason, message, warning=True)
        stage.blocked = Note(event.reason, message)


def on_worker_refused(stage: Stage, worker: Worker, event: WorkerRefused) -> None:
    if worker.released is None:
        _withdraw(stage, worker, event.time, "lost")
    strike_off(stage, worker)
    stage.revision += 1
    message = f"The API server refused a worker on {worker.pool}: {event.message}"
    avoid(stage, worker.pool, event.time, Note("WorkerRefused", message))


def on_worker_connected(stage: Stage, worker: Worker, event: WorkerConnected) -> None:
    now = event.time
    if worker.released is not None:
        _turn_away(stage, worker, event.ended)
        return
    if worker.ready is None:
        on_worker_admitted(stage, worker, WorkerAdmitted(now, stage.uid, worker.name))
        measuring.end_wait(stage, worker, now, served=True)
        worker.ready = now
        worker.placed = now if worker.placed is None else worker.placed
        stage.revision += 1
        use = stage.uses[worker.pool]
        use.trouble, use.helped_in_vain = None, False
        # A worker that waited for the operator to come back says nothing about its pool.
        usual = worker.requested >= stage.resumed and not worker.prewarmed
        if (pool := stage.pools.get(worker.pool)) and usual and not (worker.level and pool.startup):
            pool.saw_startup(now - worker.requested)
        if pool and pool.prewarming and worker.prewarmed:
            cold = pool.startup.median_seconds if pool.startup else worker.tariff.startup
            pool.prewarming.on_ready(stage.owner, cold - (now - worker.requested))
        if stage.blocked or now - worker.requested > worker.tariff.longest_billed_wait:
            stage.replan_by(now)
        stage.blocked = None
        if stage.doubted:
            # A worker under suspicion may have been waiting for this one.
            stage.wake_by(now)
    worker.connected, worker.assigned, worker.silent_since = True, True, None
    worker.leaving, worker.queues = event.leaving, event.queues
    queues.drop(stage, worker, now)
    # What it was told before may not have arrived.
    worker.drain = worker.drain and worker.drain._replace(by=math.inf)
    stage.awaited.discard(worker.name)
    publishing.orphan_publications(stage, worker)
    grants.renew(stage, worker, now)
    grants.tell(stage, worker, now)
    ended = tuple(draining.judged(worker, _excused(each)) for each in event.ended)
    attempts.catch_up(stage, worker, replace(event, ended=ended))
    _drop_if_broken(stage, worker, event.ended, now)
    draining.consider(stage, worker, now)
    stage.wake_by(worker.expires)


def _turn_away(stage: Stage, worker: Worker, ended: Iterable[AttemptEnded]) -> None:
    """What it finished after it was given up counts for nothing, and must not stay in the store."""
    for attempt in (each.attempt for each in ended if each.outcome == "succeeded"):
        winner = stage.unpublished.get(attempt.member)
        if winner is None or (winner.attempt, winner.author) != (attempt, worker.name):
            stage.out.append(Acknowledge(stage.uid, worker.name, attempt))
    stage.out.append(ReleaseWorker(stage.uid, worker.name))


def on_worker_assigned(stage: Stage, worker: Worker, event: WorkerAssigned) -> None:
    worker.assigned = True


def on_worker_leaving(stage: Stage, worker: Worker, event: WorkerLeaving) -> None:
    worker.leaving = True
    queues.drop(stage, worker, event.time, begun=event.running)
    attempts.take_back(stage, worker, event.running, event.time)
    gangs.desert(stage, worker, notice=True)


def on_attempt_ended(stage: Stage, worker: Worker, event: AttemptEnded) -> None:
    queues.on_attempt_ended(stage, worker, event.attempt)
    attempts.on_attempt_ended(stage, worker, draining.judged(worker, _excused(event)))
    if event.failure:
        _drop_if_broken(stage, worker, [event], event.time)
    queues.advance(stage, worker, event.time - event.ago)


def _workers_fault(event: AttemptEnded) -> Failure | None:
    return event.failure if event.failure and event.failure.reason == "WorkerError" else None


def _excused(event: AttemptEnded) -> AttemptEnded:
    return replace(event, outcome="lost", failure=None) if _workers_fault(event) else event


def _drop_if_broken(
    stage: Stage, worker: Worker, ended: Iterable[AttemptEnded], now: float
) -> None:
    """A worker that could not run a member at all would fail every other one as quickly."""
    fault = next(filter(None, map(_workers_fault, ended)), None)
    if fault is not None and worker.released is None:
        release(stage, worker, now)
        message = f"Worker {worker.name} cannot run members, and is dropped: {fault.message}"
        avoid(stage, worker.pool, now, Note("WorkerFailed", message))


def on_worker_disconnected(stage: Stage, worker: Worker, event: WorkerDisconnected) -> None:
    if worker.connected:
        worker.connected, worker.silent_since = False, event.time
        stage.idle.pop(worker.name, None)
        publishing.orphan_publications(stage, worker)
        stage.wake_by(event.time + SILENCE)


def on_worker_ended(stage: Stage, worker: Worker, event: WorkerEnded) -> None:
    lost = worker.released is None
    # An end that nobody saw is charged up to the end of the grant.
    at = event.time if event.at is None else min(event.at, event.time)
    worker.stopped = at if worker.ready is None else max(at, worker.ready)
    if event.ran_until is not None:
        grants.cover_overrun(stage, worker, event.ran_until)
    known = worker.released, worker.since, worker.ready or worker.requested
    at = max(at, *(time for time in known if time is not None))
    members = len(worker.running) or worker.served is not None
    close(stage, worker, at, lost=lost)
    if not lost:
        return
    cause = f": {event.message}" if event.message else ""
    if worker.ready is None:
        message = f"Worker {worker.name} ended before it was ready{cause}"
        avoid(stage, worker.pool, event.time, Note("WorkerFailed", message))
    else:
        how = "goes on from its checkpoint" if stage.saves else "starts again"
        again = f" What it was running {how}, at no cost in retries." * bool(members)
        message = f"Worker {worker.name} was lost{cause.rstrip('.')}.{again}"
        stage.announce(event.time, "WorkerLost", message, warning=True)
        # The plan has allowed for losses on a preemptible pool, so several can share a new one.
        pool, plan = stage.pools.get(worker.pool), stage.plan
        expected = pool is not None and pool.resource.spec.preemptible and bool(stage.workers)
        stage.replan_by((plan.made + 2 * plan.review_at) / 3 if expected else event.time)
