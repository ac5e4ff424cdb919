"""A workflow's workers go from one step to another, by way of a bench."""

import math

from stretto.api import units
from stretto.core import admission, gangs, views, workers
from stretto.core.instructions import Assign
from stretto.core.planning.plan import Lease, Request
from stretto.core.stage import Stage
from stretto.core.worker import Worker


def retire(stage: Stage, worker: Worker, now: float, why: str | None = None) -> None:
    """The stage has no more use for the worker, though a later step may have."""
    stopping = any(name == worker.name for name, _ in stage.stopping)
    idle = not (worker.running or worker.lead or worker.publishing or (stopping and stage.waiting))
    if stage.bench is not None and idle and _is_sound(worker):
        _move(stage, stage.bench, worker, now)
        worker.lease = Lease()
    else:
        workers.release(stage, worker, now, why)


def take(stage: Stage, request: Request, now: float) -> bool:
    """In place of asking for a worker."""
    waiting = [each for each in _on_bench(stage) if each.pool == request.pool]
    worker = next((each for each in waiting if _affords(stage, each, now)), None)
    if worker is not None:
        _give(stage, worker, request.lease, now)
    elif waiting and stage.bench is not None:
        # It makes room for a new one, with a shorter grant.
        workers.release(stage.bench, waiting[0], now)
    return worker is not None


def take_enough(stage: Stage, now: float) -> None:
    """For the members that wait, before any plan, which sends back those it does not want."""
    kept = (w for w in stage.workers.values() if w.released is None)
    wanted = min(stage.waiting, stage.spec.max_running or math.inf)
    wanted -= sum(worker.slots - len(worker.running) for worker in kept)
    choice = len(views.usable_pools(stage)) > 1
    for worker in _on_bench(stage):
        if wanted > 0 and _affords(stage, worker, now):
            _give(stage, worker, Lease(), now)
            wanted -= worker.slots / gangs.width(stage, worker.pool)
            # The longest members go first, and only a plan can keep them from a slow pool.
            if not worker.tariff.free or (choice and stage.plan.made == -math.inf):
                worker.measured_at = now


def _affords(stage: Stage, worker: Worker, now: float) -> bool:
    """A grant cannot be taken back, so what is left of it has to fit in the step's own budget."""
    if worker.tariff.free or worker.granted is None:
        return True
    spent = worker.carried + (0 if worker.ready is None else worker.cost(now))
    promised, budget = worker.cost_of(worker.granted) - spent, stage.spec.budget
    return views.may_rent(stage) and (budget is None or stage.committed + promised <= budget)


def _is_sound(worker: Worker) -> bool:
    going = worker.released is not None or worker.leaving or worker.drain
    return not going and (worker.connected or worker.ready is None)


def _on_bench(stage: Stage) -> list[Worker]:
    """Those that the stage could use, the best first."""
    if stage.bench is None or not stage.active:
        return []
    # After an edit to a pool's size, its old workers would be packed wrongly.
    sizes = {
        name: units.quantity(stage.pools[name].resource.spec.worker.cpu)
        for name in views.usable_pools(stage)
    }
    fit = (w for w in stage.bench.workers.values() if _is_sound(w) and sizes.get(w.pool) == w.cpu)
    return sorted(fit, key=lambda w: (w.ready is None, not w.tariff.free, w.requested))


def _give(stage: Stage, worker: Worker, lease: Lease, now: float) -> None:
    assert stage.bench is not None
    _move(stage.bench, stage, worker, now)
    pool = stage.pools[worker.pool].resource.spec
    worker.slots, worker.cores, _ = admission.loosest(stage.spec, pool)
    worker.served, worker.overtaken = None, set()
    worker.lease, worker.measured_at, worker.assigned = lease, -math.inf, False
    stage.workers_requested += 1
    if worker.connected:
        stage.out.append(Assign(stage.uid, worker.name))


def _move(source: Stage, target: Stage, worker: Worker, now: float) -> None:
    """What it has cost so far stays with the source; its grant goes along."""
    source.idle.pop(worker.name, None)
    source.awaited.discard(worker.name)
    source.uses[worker.pool].kept -= 1
    workers.strike_off(source, worker)
    if worker.ready is not None:
        worker.carried += workers.charge(source, worker.record(now, ended=True))
    worker.since = now
    workers.enrol(target, worker)
    source.revision += 1
    source.wake_by(now)
    target.wake_by(now)
