"""Runs the real core against a World, on a virtual clock."""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import events, instructions, ledger, views
from stretto.core.billing import Tariff
from stretto.core.journal import Record, Trace, WorkerRecord
from stretto.core.planning import planner
from stretto.core.reactor import Owner, Reactor
from stretto.core.stage import Stage
from stretto.core.urgency import rights
from stretto.core.workflow import progress
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Workflow
from stretto.simulator import candidates, steps
from stretto.simulator.attempts import Attempts
from stretto.simulator.invoice import invoiced
from stretto.simulator.machines import Key, Machines
from stretto.simulator.queues import Queues
from stretto.simulator.signals import POLL, Look, Prometheus
from stretto.simulator.world import PoolTruth, WorldSpec

# A stage that has run nothing for this long, with nothing on its way, is taken to be stuck.
_PATIENCE = 7 * 24 * 3600.0
_APPLIED = (events.StageAdded, events.StageEdited, events.WorkflowAdded, events.WorkflowEdited)


def _can_only_wait(stage: Stage) -> bool:
    """Whether it has no worker, beyond free ones in a queue, and no means of getting one."""
    if stage.running or any(
        w.ready is not None or not w.tariff.free for w in stage.workers.values()
    ):
        return False
    if rights.ceiling(stage):
        return False
    obstacle = stage.plan.obstacle
    if obstacle is not None and obstacle.reason in ("BudgetExhausted", "AllocationExhausted"):
        return True
    specs = (stage.pools[name].resource.spec for name in views.usable_pools(stage))
    return bool(stage.workers) and (
        not views.may_rent(stage) or all(Tariff.of(spec).free for spec in specs)
    )


class Simulation:
    """The ledger is written at once here, so no instruction has to wait for it."""

    def __init__(self, pools: Iterable[WorkerPool], truths: dict[str, PoolTruth]) -> None:
        self.reactor = Reactor()
        self.now = 0.0
        self._truths = truths
        self._worlds: dict[str, WorldSpec] = {}
        self._agenda: list[tuple[float, int, events.Event]] = []
        self._order = itertools.count()
        self._requested: Counter[str] = Counter()
        self._alive: dict[tuple[str, str], float] = {}
        """Each worker's own speed."""
        self._attempts = Attempts()
        self._queues = Queues()
        self._ticks: dict[str, float] = {}
        self._last_activity = 0.0
        self._machines = Machines(truths)
        self._prometheus = Prometheus(truths, self._machines)
        for pool in pools:
            name = pool.metadata.name
            self.schedule(events.PoolSeen(0.0, pool))
            if pool.spec.signals:
                self.schedule(Look(0.0, name, poll=True))
            for change in truths.get(name, PoolTruth()).capacity_changes:
                self.schedule(Look(change.at, name))

    def add(self, resource: EnsembleStage | EnsembleWorkflow, world: WorldSpec) -> str:
        """Create it at its `creationTimestamp`, or at time 0. Returns its UID."""
        uid = resource.metadata.name
        self._worlds[uid] = world
        if isinstance(resource, EnsembleWorkflow):
            self.schedule(events.WorkflowAdded(resource.created, uid, resource))
        else:
            self.schedule(events.StageAdded(resource.created, uid, resource))
        return uid

    def schedule(self, event: events.Event) -> None:
        heapq.heappush(self._agenda, (event.time, next(self._order), event))

    def _schedule_all(self, coming: list[events.Event]) -> None:
        for event in coming:
            self.schedule(event)

    def run(self, until: float = math.inf) -> None:
        """Go on until every stage is done or stuck, or to a given time."""
        while self.step(until):
            pass

    def step(self, until: float = math.inf) -> bool:
        finished = all((owner := self.reactor.owner(uid)) and owner.done for uid in self._worlds)
        if (
            (finished and not self._to_be_applied())
            or not self._agenda
            or self._agenda[0][0] > until
        ):
            return False
        if self._agenda[0][0] > self._last_activity + _PATIENCE and not self._skip_ahead():
            return False
        event = heapq.heappop(self._agenda)[2]
        if not self._still_happens(event):
            return True
        self.now = event.time
        if isinstance(event, events.WorkerConnected):
            self._handle(events.WorkerPlaced(self.now, event.stage, event.worker, self.now))
        elif isinstance(event, events.AttemptEnded):
            self._start_queued((event.stage, event.worker))
        if isinstance(event, Look):
            self._look(event)
        else:
            self._handle(event)
        if isinstance(event, events.WorkerEnded):
            self._start_machines(self._machines.give_back((event.stage, event.worker)))
        while self.reactor.woken:
            uid = min(self.reactor.woken)
            self.reactor.woken.remove(uid)
            owner = self.reactor.owner(uid)
            wake_at = self._next_tick(owner) if owner else math.inf
            if wake_at < self._ticks.get(uid, math.inf):
                self._ticks[uid] = wake_at
                self.schedule(events.Tick(wake_at, uid))
        return True

    def _handle(self, event: events.Event) -> None:
        for instruction in self.reactor.handle(event):
            owner = self.reactor.owner(instruction.stage)
            self._obey(owner.uid if owner else instruction.stage, instruction)
        for workflow in self.reactor.workflows.values():
            for step in workflow.steps.values():
                if step.done and not step.shown:
                    self.schedule(events.StepShown(self.now, workflow.uid, step.uid))

    def _look(self, look: Look) -> None:
        self._start_machines(look.pool)
        if look.poll and (pool := self.reactor.pools.get(look.pool)):
            for answer in self._prometheus.poll(pool.resource, self.now):
                self._handle(answer)
            # While nothing can run, polls thin out, or a stuck stage's week would be slow.
            stages = self.reactor.stages.values()
            busy = any(stage.running for stage in stages)
            pause = POLL if busy else max(POLL, (self.now - self._last_activity) / 100)
            self.schedule(Look(self.now + pause, look.pool, poll=True))

    def _next_tick(self, stage: Owner) -> float:
        """A stage that can only wait is looked at ever less often, or its week would be slow."""
        active = [each for each in stage.holders() if each.active]
        if stage.wake_at <= self.now or not (active and all(map(_can_only_wait, active))):
            return max(stage.wake_at, self.now)
        later = self.now + (self.now - self._last_activity) / 2
        if stage.deadline is not None and stage.deadline >= self.now:
            later = min(later, stage.deadline)
        return max(stage.wake_at, later)

    def _skip_ahead(self) -> bool:
        """Whether something is under way after all, such as a member that takes weeks."""
        busy = any(stage.running for stage in self.reactor.stages.values())
        due = self._to_be_applied()
        if busy or due:
            self._last_activity = self._agenda[0][0]
        return busy or due

    def _to_be_applied(self) -> bool:
        return any(isinstance(event, _APPLIED) for *_, event in self._agenda)

    def _still_happens(self, event: events.Event) -> bool:
        if isinstance(event, events.Tick):
            if self._ticks.get(event.stage) != event.time:
                return False
            del self._ticks[event.stage]
        elif isinstance(event, events.WorkerEvent):
            if (event.stage, event.worker) not in self._alive:
                return False
            if isinstance(event, events.WorkerEnded):
                del self._alive[event.stage, event.worker]
                self._attempts.forget((event.stage, event.worker))
                self._queues.forget((event.stage, event.worker))
            elif isinstance(event, events.AttemptEnded | events.AttemptSaved):
                if (following := self._attempts.happen(event)) is None:
                    return False
                self._schedule_all(following)
                self._last_activity = event.time
        return True

    def _obey(self, uid: str, instruction: instructions.Instruction) -> None:
        """`uid` is the owner's."""
        now = self.now
        match instruction:
            case instructions.MakePlan(snapshot=snapshot):
                self.schedule(events.PlanMade(now, instruction.stage, planner.plan(snapshot)))
            case instructions.ReadTable(step=step):
                table = steps.table(self._worlds[uid], self.reactor.workflows[uid], step)
                self.schedule(events.TableRead(now, uid, step, table))
            case instructions.Assign(worker=worker):
                self.schedule(events.WorkerAssigned(now, uid, worker))
            case instructions.RequestWorker(worker=worker, pool=pool):
                self._alive[uid, worker] = 1.0
                self._machines.ask((uid, worker), pool)
                self._start_machines(pool)
            case instructions.StartAttempt(worker=worker, ahead=True):
                self._queues.add((uid, worker), instruction)
            case instructions.RecallAttempt(worker=worker, attempt=attempt):
                if self._queues.recall((uid, worker), attempt):
                    self.schedule(events.AttemptsReturned(now, uid, worker, (attempt,)))
            case instructions.StartAttempt():
                self._start(self.reactor.stages[instruction.stage], instruction)
            case instructions.CancelAttempt(worker=worker, attempt=attempt, within=within):
                save = within is not None
                self._schedule_all(self._attempts.cancel((uid, worker), attempt, now, save=save))
            case instructions.Publish(worker=worker, attempt=attempt):
                self.schedule(events.PublishEnded(now, uid, worker, attempt.member))
            case instructions.ReleaseWorker(worker=worker):
                self._queues.forget((uid, worker))
                self.schedule(events.WorkerEnded(now, uid, worker, now))

    def _start_machines(self, pool: str) -> None:
        for uid, worker in self._machines.hand_out(pool, self.now):
            # One that the core has given up is on its way out.
            if (owner := self.reactor.owner(uid)) and (holder := owner.holder(worker)):
                self._boot(uid, worker, pool, holder.workers[worker].tariff.startup)

    def _boot(self, uid: str, worker: str, pool: str, declared: float) -> None:
        truth, index = self._truths.get(pool, PoolTruth()), self._requested[pool]
        self._requested[pool] += 1
        self._alive[uid, worker] = truth.speed_of(index)
        ready = truth.ready_at(index, self.now, declared)
        self.schedule(events.WorkerConnected(ready, uid, worker, queues=True))
        if (lost := truth.lost_at(index, ready)) < math.inf:
            self.schedule(events.WorkerEnded(lost, uid, worker, lost, "its machine was taken away"))

    def _start_queued(self, key: Key) -> None:
        if order := self._queues.first(key):
            stage = self.reactor.stages[order.stage]
            if self._attempts.count(key) < stage.workers[order.worker].slots:
                self._queues.recall(key, order.attempt)
                self._start(stage, order)

    def _start(self, stage: Stage, order: instructions.StartAttempt) -> None:
        world, uid = self._worlds[stage.owner], stage.owner
        worker, attempt = order.worker, order.attempt
        if isinstance(stage, Step):
            fate = steps.fate(world, self.reactor.workflows[uid], stage, attempt.member)
        else:
            fate = steps.Fate(world.member_work[attempt.member])
        work, failure, findings = fate
        if attempt.benchmark and stage.spec.benchmark:
            error = world.benchmark_error[attempt.member] if world.benchmark_error else 1.0
            work *= (order.fraction or stage.spec.benchmark.fraction) * error
        pool = stage.workers[worker].pool
        factor, failure, findings = candidates.fate(world, order, pool, failure, findings)
        work -= self._attempts.saved(stage.uid, attempt)
        speed = min(self._alive.get((uid, name), 1.0) for name in (worker, *order.mates))
        truth = self._truths.get(pool, PoolTruth())
        seconds = world.start_seconds + truth.seconds_for(work * factor / speed, self.now)
        outcome: events.Outcome = "failed" if failure else "succeeded"
        about = self.now + seconds, uid, worker, attempt
        end = events.AttemptEnded(*about, outcome, seconds, failure, 0.0, findings, staging=(0, 0))
        saves = world.checkpoints and stage.spec.store and not attempt.benchmark
        interval = order.checkpoint_interval if saves else None
        self._schedule_all(self._attempts.start(stage.uid, end, work, interval))

    def trace(self, uid: str) -> Trace:
        stage = self.reactor.owner(uid)
        assert stage is not None
        live: list[Record] = [each.life(self.now, ended=False) for each in stage.workers.values()]
        if isinstance(stage, Workflow):
            live += [progress.record(step, self.now) for step in stage.running.values()]
        finished = stage.ending.time if stage.ending else None
        told = ledger.trace(stage.created, stage.deadline, finished, [*stage.journal.tail, *live])
        return replace(told, workers=[self._invoiced(worker) for worker in told.workers])

    def _invoiced(self, worker: WorkerRecord) -> WorkerRecord:
        truth, pool = self._truths.get(worker.pool), self.reactor.pools.get(worker.pool)
        if truth is None or pool is None or not (truth.price_changes or truth.signal_noise):
            return worker
        return invoiced(worker, Tariff.of(pool.resource.spec), truth, self.now)
