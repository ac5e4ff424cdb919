"""The core's one entrance: an event in, instructions out."""

from stretto.api.pool import WorkerPoolStatus
from stretto.core import edits, events, recovery, reruns
from stretto.core.design import Design
from stretto.core.instructions import Instruction
from stretto.core.ledger import Stored
from stretto.core.operators import exchange
from stretto.core.operators.following import drop_unmade, follow
from stretto.core.operators.peers import Operator
from stretto.core.pool import Pool
from stretto.core.prewarm import watching
from stretto.core.signals import following
from stretto.core.stage import Stage
from stretto.core.stages import Stages
from stretto.core.workflow.conductor import Conductor
from stretto.core.workflow.state import Workflow

Owner = Stage | Workflow
"""What a user applies. It owns its pods, has a ledger and a status, and gets the events."""


class Reactor:
    """All pools, stages and workflows.

    After any event, an owner whose `wake_at` has come wants a `Tick`, and one whose `revision` has
    risen wants its ledger written. `woken` collects the owners whose `wake_at` may have moved,
    for the driver to take; an event about one of them or a pool can wake others.
    """

    def __init__(self) -> None:
        self.pools: dict[str, Pool] = {}
        self.woken: set[str] = set()
        self._stages = Stages(self.pools, self.woken)
        self.stages = self._stages.by_uid
        """Those of workflows too."""
        self.workflows: dict[str, Workflow] = {}
        self._conductor = Conductor(self._stages)
        self._operator: Operator | None = None

    def owner(self, uid: str) -> Owner | None:
        """A workflow for the UID of one of its steps."""
        stage = self.stages.get(uid)
        return self.workflows.get(stage.owner if stage else uid) or stage

    def handle(self, event: events.Event) -> list[Instruction]:
        if not isinstance(event, events.StageEvent):
            self._on_pool_event(event)
            return []
        owner, now = self.owner(event.stage), event.time
        if isinstance(event, events.StageAdded | events.WorkflowAdded):
            owner = self._on_added(event)
            watching.on_submitted(owner, new=not event.ledger)
            for holder in owner.holders():
                drop_unmade(holder, now)
        elif owner is None:
            return []
        elif isinstance(event, events.StageRemoved):
            for stage in list(owner.holders()):
                self._stages.remove(stage, now)
            self.workflows.pop(owner.uid, None)
            watching.on_ended(owner, now)
            return []
        if isinstance(owner, Workflow):
            self._conductor.handle(owner, event)
            self.woken.add(owner.uid)
        else:
            self._on_stage_event(owner, event)
            self._stages.settle(owner, now)
        if owner.ending is not None:
            watching.on_ended(owner, owner.ending.time)
        instructions = owner.out.copy()
        owner.out.clear()
        return instructions

    def set_aside(self, uid: str, now: float) -> None:
        """Forget an owner and free its share of the pools, but settle nothing."""
        owner = self.owner(uid)
        for holder in list(owner.holders()) if owner else ():
            if holder.uid in self.stages:
                self._stages.set_aside(holder, now)
        self.workflows.pop(uid, None)

    def _on_pool_event(self, event: events.Event) -> None:
        if isinstance(event, events.PoolSeen):
            self._on_pool_seen(event)
        elif isinstance(event, events.PoolRemoved):
            self.pools.pop(event.name, None)
            self._replan_all(event.time)
        elif isinstance(event, events.PriorityClassSeen):
            self._on_class_seen(event)
        elif isinstance(event, events.PodsSeen) and (pool := self.pools.get(event.pool)):
            if pool.reservation:
                pool.reservation.pods = event.pods
            self._follow_others(pool, event.time)
        elif isinstance(event, events.PlaceholdersSeen) and (pool := self.pools.get(event.pool)):
            watching.on_placeholders_seen(pool, event)
        elif isinstance(event, events.SignalEvent) and (pool := self.pools.get(event.pool)):
            woken = following.on_signal(pool, event, self.stages.values())
            self.woken.update(stage.owner for stage in woken)
        else:
            self._on_operator_event(event)

    def _on_operator_event(self, event: events.Event) -> None:
        if isinstance(event, events.OperatorStarted):
            self._operator = exchange.introduce(event, self.pools.values())
            for pool in self.pools.values():
                exchange.join(pool, self._operator, event.time)
                self._follow_others(pool, event.time)
        elif isinstance(event, events.StatusRefused):
            if (refused := self.pools.get(event.pool)) and refused.reservation:
                exchange.on_refused(refused.reservation)
        elif self._operator:
            self._operator.loaded |= isinstance(event, events.OperatorLoaded)
            self._operator.stopped |= isinstance(event, events.OperatorStopped)

    def _follow_others(self, pool: Pool, now: float) -> None:
        self.woken.update(follow(pool, self._stages, now))

    def _on_class_seen(self, event: events.PriorityClassSeen) -> None:
        known = [pool.classes.get(event.name, event.found) for pool in self.pools.values()]
        first = any(event.name not in pool.classes for pool in self.pools.values())
        for pool in self.pools.values():
            pool.classes[event.name] = event.found
        if (first and event.found.trouble) or any(each != event.found for each in known):
            self._replan_all(event.time)

    def _on_pool_seen(self, event: events.PoolSeen) -> None:
        name = event.pool.metadata.name
        pool, new = self.pools.get(name), name not in self.pools
        if pool is None:
            pool = self.pools[name] = Pool.restore(event.pool, event.time)
            for stage in self.stages.values():
                for worker in stage.workers.values():
                    if worker.pool == name:
                        pool.live[stage.uid, worker.name] = worker
                        pool.core_hours_reserved += (worker.granted or 0) * worker.cpu / 3600
        if new or pool.resource.spec != event.pool.spec:
            pool.resource = event.pool
            pool.signals.declare(event.pool, event.time)
            watching.declare(pool)
            pool.shares = pool.share_out(pool.claims)
            self._replan_all(event.time)
        if pool.reservation:
            exchange.see(pool, event.pool.status or WorkerPoolStatus(), event.time)
        elif self._operator:
            exchange.join(pool, self._operator, event.time)
        self._follow_others(pool, event.time)

    def _replan_all(self, now: float) -> None:
        self._stages.replan_all(now)
        for workflow in self.workflows.values():
            workflow.stir(now)
            self.woken.add(workflow.uid)

    def _on_added(self, event: events.StageAdded | events.WorkflowAdded) -> Owner:
        self.set_aside(event.stage, event.time)
        if isinstance(event, events.WorkflowAdded):
            self.workflows[event.stage] = self._conductor.take_up(event, self.pools)
            return self.workflows[event.stage]
        stored = Stored(event.stage, event.ledger) if event.ledger else None
        design = event.design or Design(
            event.resource.spec.members, stored.table() if stored else None
        )
        stage = Stage(event.resource, event.stage, design, self.pools, event.time)
        stage.namespace_labels = event.namespace_labels
        if stored:
            recovery.restore(stage, stored, stored.records(), event.time)
            reruns.consider(stage, event.time)
        self._stages.add(stage, event.time)
        return stage

    def _on_stage_event(self, stage: Stage, event: events.StageEvent) -> None:
        if isinstance(event, events.WorkerEvent):
            self._stages.on_worker_event(stage, event)
        elif isinstance(event, events.PlanMade):
            self._stages.on_plan_made(stage, event)
        elif isinstance(event, events.StageEdited):
            edits.apply(stage, event.resource, event.time)
        elif isinstance(event, events.NamespaceSeen) and event.labels != stage.namespace_labels:
            stage.namespace_labels = event.labels
            self._stages.replan(stage, event.time)
        elif isinstance(event, events.Tick):
            stage.wake_by(event.time)
