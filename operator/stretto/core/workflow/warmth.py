"""Which workers wait on a bench for a later step, and which are asked for ahead of it."""

import math
from collections import Counter

from stretto.api import units
from stretto.core import dispatching, provisioning, views, workers
from stretto.core.billing import Tariff
from stretto.core.planning.plan import Request
from stretto.core.worker import Worker
from stretto.core.workflow import terms
from stretto.core.workflow.holders import Bench, Demand, Step
from stretto.core.workflow.state import Workflow

# A free worker costs nothing, but others may want its node: it waits this many start-ups at most,
# or this long.
_FREE_STARTUPS, _FREE_WAIT = 4, 300.0
# And it is asked for this many start-ups ahead, in case the step begins early.
_FREE_LEAD = 3
# A rented one waits this many when the workflow is behind.
_PRESSED_STARTUPS = 5
_PRICED = ""


def thin_out(workflow: Workflow, bench: Bench, now: float) -> None:
    if not workflow.active:
        bench.demands = []
    steps = [step for step in workflow.running.values() if step.bench is bench and step.active]
    # Those that are at work come back before the barrier does, so they count first.
    ranks = Counter(_kind(w) for step in steps for w in step.workers.values() if w.released is None)
    for worker in sorted(bench.workers.values(), key=lambda w: (w.ready is None, w.requested)):
        if worker.released is not None or worker.name in bench.awaited:
            continue
        if any(_is_coming_for(step, worker, now) for step in steps if step not in workflow.resting):
            bench.wake_by(now + 1.0)
        elif _is_in_the_way(workflow, bench, worker) or not _stays(
            bench, worker, ranks[_kind(worker)], now
        ):
            workers.release(bench, worker, now)
            continue
        ranks[_kind(worker)] += 1
    bench.let_go.clear()


def _kind(worker: Worker) -> str:
    return worker.pool if worker.tariff.free else _PRICED


def _is_coming_for(step: Step, worker: Worker, now: float) -> bool:
    """Whether a step that runs has asked for such a worker, or is about to say if it does."""
    pool = step.pools.get(worker.pool)
    room = pool is not None and provisioning.owed(step, pool) > 0
    if room and any(request.pool == worker.pool for request in step.requests):
        step.wake_by(now)
        return True
    return bool(step.waiting) and (step.planning or step.replan_at <= now)


def _is_in_the_way(workflow: Workflow, bench: Bench, worker: Worker) -> bool:
    """Of another stage, or of a step with another pod. One with this pod would take the worker."""
    if worker.pool not in views.usable_pools(bench):
        return True
    pool = bench.pools[worker.pool]
    kin = [bench, *(step for step in workflow.steps.values() if step.bench is bench)]
    others = sum(pool.shares.values()) - sum(pool.shares.get(holder.uid, 0) for holder in kin)
    kept = sum(holder.uses[worker.pool].kept for holder in kin)
    return kept + others > pool.portion


def _stays(bench: Bench, worker: Worker, rank: int, now: float) -> bool:
    demands = [demand for demand in bench.demands if worker.pool in demand.workers]
    startup = bench.pools[worker.pool].usual_startup
    if worker.granted is None and worker.ready is None and bench.demands:
        # Asking again would lose its place in the queue.
        return True
    paid = worker.paid_until(now) - dispatching.LEAVE_EARLY
    if demands and not worker.tariff.free and worker.ready is not None and now < paid:
        bench.wake_by(paid)
        return True
    wanted = next((d for d in demands if rank < d.workers[worker.pool]), None)
    if wanted is None:
        return False
    patience = startup if worker.granted is not None else max(_FREE_STARTUPS * startup, _FREE_WAIT)
    if wanted.pressing:
        patience *= _PRESSED_STARTUPS
    idle_since = max(worker.since or -math.inf, worker.ready or now)
    free_at = now if worker.ready is not None else max(now, worker.requested + startup)
    # A forecast may be wrong, so there is a limit to the wait whatever it says.
    limit = idle_since + patience * (2 if wanted.sure else 1)
    if now >= limit or (wanted.sure and wanted.start - free_at > patience):
        return False
    bench.wake_by(limit)
    return True


def missing(workflow: Workflow, bench: Bench, now: float) -> dict[str, tuple[Demand, int]]:
    """By pool: the workers to ask for now, so that they are ready when a step begins."""
    holders = [bench, *(step for step in workflow.running.values() if step.bench is bench)]
    held = Counter(_kind(w) for h in holders for w in h.workers.values() if w.released is None)
    found: dict[str, tuple[Demand, int]] = {}
    costless = {name for name, pool in bench.pools.items() if Tariff.of(pool.resource.spec).free}
    for demand in (each for each in bench.demands if workflow.active and each.sure):
        for name, wanted in demand.workers.items():
            if not (free := name in costless) and name != demand.rented:
                continue
            count = math.floor(wanted) - held[name if free else _PRICED]
            if count <= 0 or name not in bench.pools or now < bench.uses[name].avoid_until:
                continue
            if bench.prepared.get((demand.node, name)) == workflow.steps_opened:
                continue
            pool = bench.pools[name].resource.spec
            lead = bench.pools[name].usual_startup * (
                _FREE_LEAD if free and not pool.allocation else 1
            )
            if not free and demand.node.conditional and demand.start - now < lead / 2:
                # It will soon be known whether the step runs at all.
                continue
            # After a restart, the workers that there are come first.
            if now < (due := max(demand.start - lead, workflow.resumed + 1)):
                bench.wake_by(due)
            else:
                found.setdefault(name, (demand, count))
    return found


def prepare(workflow: Workflow, bench: Bench, now: float) -> None:
    """Ask for what is missing, as far as the pools have room that nobody else wants."""
    for name, (demand, count) in missing(workflow, bench, now).items():
        node = demand.node
        bench.node, bench.resource = node, terms.of_bench(workflow, node)
        added = provisioning.ask(bench, Request(name, count), now)
        if added == count:
            bench.prepared[node, name] = workflow.steps_opened
        if added:
            when = units.span(max(demand.start - now, 0))
            message = (
                f"Added {added} worker{'s' * (added > 1)} on {name}, to be ready for {node.path}, "
                f"which begins in about {when}."
            )
            workflow.announce_of(node, now, "WorkersPrepared", message)
