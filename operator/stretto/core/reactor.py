"""The core's one entrance: an event in, instructions out."""

import math
from collections.abc import Callable
from typing import Any

from stretto.api import units
from stretto.core import (
    attempts,
    conditions,
    dispatching,
    endings,
    events,
    grants,
    provisioning,
    recovery,
    repricing,
    reruns,
    retries,
    sharing,
    views,
    workers,
)
from stretto.core.design import Design
from stretto.core.instructions import Instruction
from stretto.core.ledger import Stored
from stretto.core.pool import Pool
from stretto.core.signals import following
from stretto.core.stage import Stage
from stretto.core.worker import Worker

_WORKER_HANDLERS: dict[type, Callable[[Stage, Worker, Any], None]] = {
    events.WorkerCreated: workers.on_worker_created,
    events.WorkerPlaced: workers.on_worker_placed,
    events.WorkerBlocked: workers.on_worker_blocked,
    events.WorkerRefused: workers.on_worker_refused,
    events.WorkerConnected: workers.on_worker_connected,
    events.WorkerDisconnected: workers.on_worker_disconnected,
    events.WorkerEnded: workers.on_worker_ended,
    events.AttemptProgressed: attempts.on_attempt_progressed,
    events.AttemptEnded: workers.on_attempt_ended,
    events.PublishEnded: attempts.on_publish_ended,
}


class Reactor:
    """All pools and stages.

    After any event, a stage whose `wake_at` has come wants a `Tick`, and one whose `revision` has
    risen wants its ledger written. `woken` collects the stages whose `wake_at` may have moved,
    for the driver to take; an event about one stage or a pool can wake others.
    """

    def __init__(self) -> None:
        self.pools: dict[str, Pool] = {}
        self.stages: dict[str, Stage] = {}
        self.woken: set[str] = set()

    def handle(self, event: events.Event) -> list[Instruction]:
        if isinstance(event, events.PoolSeen):
            self._on_pool_seen(event)
        elif isinstance(event, events.PoolRemoved):
            self.pools.pop(event.name, None)
            self._replan_all(event.time)
        elif isinstance(event, events.SignalEvent) and (pool := self.pools.get(event.pool)):
            woken = following.on_signal(pool, event, self.stages.values())
            self.woken.update(stage.uid for stage in woken)
        elif isinstance(event, events.StageAdded):
            return self._settle(self._on_stage_added(event), event.time)
        elif isinstance(event, events.StageEvent) and (stage := self.stages.get(event.stage)):
            if isinstance(event, events.StageRemoved):
                self._on_stage_removed(stage, event.time)
                return []
            self._on_stage_event(stage, event)
            return self._settle(stage, event.time)
        return []

    def _on_pool_seen(self, event: events.PoolSeen) -> None:
        name = event.pool.metadata.name
        pool = self.pools.get(name)
        if pool is None:
            pool = self.pools[name] = Pool.restore(event.pool, event.time)
            for stage in self.stages.values():
                for worker in stage.workers.values():
                    if worker.pool == name:
                        pool.live[stage.uid, worker.name] = worker
                        pool.core_hours_reserved += (worker.granted or 0) * worker.cpu / 3600
        elif pool.resource.spec == event.pool.spec:
            return
        pool.resource = event.pool
        pool.signals.declare(event.pool, event.time)
        pool.shares = sharing.share_out(event.pool.spec.max_workers, pool.claims)
        self._replan_all(event.time)

    def _on_stage_added(self, event: events.StageAdded) -> Stage:
        if (earlier := self.stages.get(event.stage)) is not None:
            # Its workers live on in the ledger, and will be charged to their pools when they end.
            for worker in list(earlier.workers.values()):
                workers.strike_off(earlier, worker)
            self._on_stage_removed(earlier, event.time)
        stored = Stored(event.stage, event.ledger) if event.ledger else None
        design = event.design or Design(
            event.resource.spec.members, stored.table() if stored else None
        )
        stage = Stage(event.resource, event.stage, design, self.pools, event.time)
        stage.namespace_labels = event.namespace_labels
        if stored:
            recovery.restore(stage, stored, stored.records(), event.time)
            reruns.consider(stage, event.time)
        self.stages[stage.uid] = stage
        self._claim(stage, event.time)
        return stage

    def _on_stage_removed(self, stage: Stage, now: float) -> None:
        for worker in list(stage.workers.values()):
            workers.close(stage, worker, now)
        del self.stages[stage.uid]
        for pool in self.pools.values():
            if pool.claims.pop(stage.uid, None) is not None:
                self._share_out(pool, stage, now)
                self._offer(pool, now)

    def _on_stage_event(self, stage: Stage, event: events.StageEvent) -> None:
        if isinstance(event, events.WorkerEvent):
            self._on_worker_event(stage, event)
        elif isinstance(event, events.PlanMade):
            provisioning.on_plan_made(stage, event)
        elif isinstance(event, events.StageEdited):
            _on_stage_edited(stage, event)
        elif isinstance(event, events.NamespaceSeen) and event.labels != stage.namespace_labels:
            stage.namespace_labels = event.labels
            self._replan(stage, event.time)
        elif isinstance(event, events.Tick):
            stage.wake_by(event.time)

    def _on_worker_event(self, stage: Stage, event: events.WorkerEvent) -> None:
        worker, now = stage.workers.get(event.worker), event.time
        if worker is None:
            return
        waiting, awaited = stage.waiting, bool(stage.awaited)
        at_cap = stage.running == stage.spec.max_running
        _WORKER_HANDLERS[type(event)](stage, worker, event)
        if worker.name not in stage.workers:
            if pool := self.pools.get(worker.pool):
                self._offer(pool, now)
            stage.wake_by(now)
            return
        put_back = stage.waiting > waiting
        if (at_cap or put_back) and worker.usable:
            stage.idle[worker.name] = worker
            dispatching.feed_idle(stage, now)
        else:
            dispatching.feed(stage, worker, now)
        emptied = waiting and not stage.waiting
        leaving = worker.released is not None or not stage.active
        # A retry that has started at once needs no look at every worker.
        if emptied or stage.waiting > waiting or stage.orphans or awaited or leaving:
            stage.wake_by(now)

    def _settle(self, stage: Stage, now: float) -> list[Instruction]:
        """Bring the stage up to date. Most events need only the cheap part of that."""
        endings.conclude(stage, now)
        if now >= stage.wake_at:
            stage.wake_at = math.inf
            self._sweep(stage, now)
        if endings.admitted(stage):
            provisioning.ask_for_plan(stage, now, self.stages)
        self.woken.add(stage.uid)
        instructions, stage.out = stage.out, []
        return instructions

    def _sweep(self, stage: Stage, now: float) -> None:
        recovery.stop_waiting(stage, now)
        repricing.follow(stage, now)
        retries.queue_due(stage, now)
        self._claim(stage, now)
        dispatching.feed_idle(stage, now)
        for worker in list(stage.workers.values()):
            provisioning.inspect(stage, worker, now)
            if worker.name not in stage.workers and (pool := self.pools.get(worker.pool)):
                self._offer(pool, now)
        if stage.waiting or stage.orphans:
            dispatching.feed_idle(stage, now)
        provisioning.place_requests(stage, now)
        provisioning.report_releases(stage, now)
        self._claim(stage, now)
        endings.conclude(stage, now)
        conditions.announce_changes(stage, now)

    def _claim(self, stage: Stage, now: float) -> None:
        """Tell the pools how many workers the stage wants of each."""
        wanted, usable = provisioning.wanted(stage), views.usable_pools(stage)
        for name, pool in self.pools.items():
            # While a plan is being made, the requests that it will repeat are not known.
            if stage.planning and stage.active and name in usable:
                continue
            claim = views.claim(stage, wanted[name] if name in usable else 0)
            if claim != pool.claims.get(stage.uid, claim._replace(workers=0)):
                pool.claims[stage.uid] = claim
                self._share_out(pool, stage, now)

    def _share_out(self, pool: Pool, cause: Stage, now: float) -> None:
        before = pool.shares
        pool.shares = sharing.share_out(pool.resource.spec.max_workers, pool.claims)
        full = sum(before.values()) >= pool.resource.spec.max_workers
        for uid, stage in self.stages.items():
            moved = pool.shares.get(uid, 0) != before.get(uid, 0)
            # A stage that found the pool full asked for less than it could use.
            if stage is not cause and stage.active and (moved or (full and stage.waiting)):
                self._replan(stage, now)

    def _offer(self, pool: Pool, now: float) -> None:
        """A worker has left the pool, so a stage that waits for room may now have it."""
        for uid in pool.claims:
            if self.stages[uid].requests:
                self.stages[uid].wake_by(now)
                self.woken.add(uid)

    def _replan_all(self, now: float) -> None:
        for stage in self.stages.values():
            if not stage.done:
                self._replan(stage, now)

    def _replan(self, stage: Stage, now: float) -> None:
        stage.replan_by(now)
        stage.wake_by(now)
        self.woken.add(stage.uid)


def _on_stage_edited(stage: Stage, event: events.StageEdited) -> None:
    before, now = stage.spec, event.time
    stage.resource = event.resource
    reruns.consider(stage, now)
    if stage.spec == before or stage.ending is not None:
        return
    stage.deadline = stage.spec.deadline_time(stage.opened)
    stage.revision += 1
    stage.warned_at = -math.inf
    if stage.spec.suspend != before.suspend:
        stage.requests = []
        if stage.spec.suspend:
            message = "Running attempts are stopped, and will start again; all workers are let go."
            stage.announce(now, "Suspended", message)
        else:
            stage.announce(now, "Resumed", f"Members left to run: {stage.waiting}.")
    if stage.spec.retry_delay != before.retry_delay:
        retries.reschedule(stage)
    if stage.spec.template.memory != before.template.memory:
        workers.repack(stage)
    if stage.spec.pools != before.pools and stage.workers_requested:
        for problem in endings.problems(stage):
            stage.announce(now, problem.reason, problem.message, warning=True)
    budget = stage.spec.budget
    if budget is not None and budget != before.budget and not grants.spare_budget(stage):
        message = (
            f"{units.money(stage.committed)} is already spent or promised to workers, so with a "
            f"budget of {units.money(budget)} nothing more is."
        )
        stage.announce(now, "BudgetLowered", message, warning=True)
    stage.replan_by(now)
    stage.wake_by(now)
