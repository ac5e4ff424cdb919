"""Workers and a store that outlive the operator, which is killed at random moments.

Unlike in the simulator, the ledger and plans take time, links drop, and attempts fail.
"""

import heapq
import itertools
import math
import random
from dataclasses import dataclass, field

from stretto.api.ledger import head_name
from stretto.core import events, instructions, ledger
from stretto.core.events import Failure
from stretto.core.planning import planner
from tests.unit.core import builders
from tests.unit.core.script import DEAR, cluster

UID = "stage"
STARTUP = 5


@dataclass
class Pod:
    name: str
    pool: str
    created: float
    placed: float | None = None
    ended: float | None = None
    until: float = math.inf
    linked: bool = False
    running: dict = field(default_factory=dict)
    unacknowledged: dict = field(default_factory=dict)


class RoughWorld:
    def __init__(self, seed):
        self.random = draw = random.Random(seed)
        cpu = draw.choice([1, 2])
        self.pools = {
            "free": builders.pool("free", draw.choice([0, 1, 2]), cpu=cpu, startup=f"{STARTUP}s"),
            "cloud": builders.pool("cloud", 3, price=DEAR, cpu=cpu, startup=f"{STARTUP}s"),
        }
        budget = draw.choice([None, 150, 2000])
        self.resource = builders.stage(12, cores=1, deadline="150s", budget=budget, retries=1)
        self.now, self.agenda, self.order = 0.0, [], itertools.count()
        self.pods, self.stored, self.staged, self.published = {}, {}, set(), {}
        self.recorded, self.started_after_recording = set(), []
        self.most_pods = dict.fromkeys(self.pools, 0)
        self.reactor, self.life, self.kills_left = None, 0, 6
        self.start_operator()

    @property
    def stage(self):
        return self.reactor.stages[UID]

    def run(self, until):
        while self.agenda and self.agenda[0][0] < until:
            self.now, _, life, action, arguments = heapq.heappop(self.agenda)
            if life in (None, self.life):
                action(*arguments)

    def later(self, delay, action, *arguments, life=None):
        """With a `life`, it happens only if that operator is still there."""
        heapq.heappush(self.agenda, (self.now + delay, next(self.order), life, action, arguments))

    def start_operator(self):
        self.reactor = cluster(*self.pools.values(), time=self.now)
        self.held_back, self.writing, self.tick_at = [], False, math.inf
        self.tell(events.StageAdded, self.resource, dict(self.stored))
        for worker in list(self.stage.workers.values()):
            pod = self.pods.get(worker.name)
            if pod is None and worker.released is None:
                self.create(worker.name, worker.pool, worker.granted and worker.tariff.first_grant)
            elif pod is None:
                self.tell(events.WorkerEnded, worker.name, None)
            elif pod.placed is not None:
                self.tell(events.WorkerPlaced, pod.name, pod.placed)
                self.later(self.random.uniform(0, 3), self.dial, pod)
            if pod and pod.ended is not None:
                self.tell(events.WorkerEnded, pod.name, self.random.choice([pod.ended, None]))
        if self.kills_left:
            self.kills_left -= 1
            self.later(self.random.expovariate(1 / 15), self.kill_operator)

    def kill_operator(self):
        self.reactor, self.life = None, self.life + 1
        for pod in self.pods.values():
            pod.linked = False
        self.later(self.random.choice([0.1, 1, 5, 40]), self.start_operator)

    def tell(self, kind, *fields):
        if self.reactor is None:
            return
        for instruction in self.reactor.handle(kind(self.now, UID, *fields)):
            if isinstance(instruction, instructions.Recorded):
                self.held_back.append(instruction)
            else:
                self.later(0, self.obey, instruction, life=self.life)
        self.write()
        if self.stage.wake_at < self.tick_at:
            self.tick_at = self.stage.wake_at
            self.later(max(self.tick_at - self.now, 0.005), self.tick, self.tick_at, life=self.life)

    def tick(self, asked_for):
        if asked_for == self.tick_at:
            self.tick_at = math.inf
            self.tell(events.Tick)

    def write(self):
        if self.held_back and not self.writing:
            self.writing, due, self.held_back = True, self.held_back, []
            write, delay = ledger.prepare(self.stage, self.now), self.random.uniform(0.05, 1)
            self.later(delay / 2, self.store, write, set(self.stage.unpublished), life=self.life)
            self.later(delay, self.written, write, due, life=self.life)

    def store(self, write, winners):
        self.stored |= write.chunks | {head_name(UID): write.head}
        self.recorded |= winners

    def written(self, write, due):
        write.commit()
        for instruction in due:
            self.obey(instruction)
        self.writing = False
        self.write()

    def obey(self, instruction):
        pod = self.pods.get(getattr(instruction, "worker", None))
        match instruction:
            case instructions.MakePlan(snapshot=snapshot):
                self.later(0.3, self.tell, events.PlanMade, planner.plan(snapshot), life=self.life)
            case instructions.RequestWorker(worker=name, pool=pool, first_grant=first_grant):
                self.create(name, pool, first_grant)
            case instructions.ReleaseWorker() if pod:
                self.end(pod)
            case _ if pod and pod.linked:
                self.deliver(pod, instruction)

    def deliver(self, pod, order):
        match order:
            case instructions.GrantTime(until=until):
                self.grant(pod, until or math.inf)
            case instructions.StartAttempt(attempt=attempt):
                if attempt.member in self.recorded:
                    self.started_after_recording.append(attempt)
                pod.running[attempt] = self.now
                outcome = "failed" if self.random.random() < 0.1 else "succeeded"
                self.later(self.random.uniform(8, 25), self.finish, pod, attempt, outcome)
            case instructions.CancelAttempt(attempt=attempt):
                self.later(0.1, self.finish, pod, attempt, "cancelled")
            case instructions.Acknowledge(attempt=attempt):
                if pod.unacknowledged.pop(attempt, None):
                    self.staged.discard((attempt, pod.name))
            case instructions.Publish(attempt=attempt, author=author):
                if author == pod.name:
                    pod.unacknowledged.pop(attempt, None)
                self.later(self.random.uniform(0, 1), self.publish, pod, attempt, author)

    def create(self, name, pool, first_grant):
        assert name not in self.pods
        pod = self.pods[name] = Pod(name, pool, self.now)
        alive = sum(p.pool == pool and p.ended is None for p in self.pods.values())
        self.most_pods[pool] = max(self.most_pods[pool], alive)
        self.later(STARTUP, self.place, pod, first_grant or math.inf)
        self.later(STARTUP + self.random.expovariate(1 / 150), self.end, pod)
        self.later(STARTUP + self.random.expovariate(1 / 40), self.hang_up, pod)

    def place(self, pod, first_grant):
        if pod.ended is None:
            pod.placed = self.now
            self.grant(pod, self.now + first_grant)
            self.tell(events.WorkerPlaced, pod.name, self.now)
            self.dial(pod)

    def grant(self, pod, until):
        pod.until = until
        self.later(max(until - self.now, 0), lambda: pod.until == until and self.end(pod))

    def dial(self, pod):
        if self.reactor and pod.ended is None and not pod.linked:
            pod.linked = True
            running = tuple((key, self.now - since) for key, since in pod.running.items())
            ended = tuple(
                events.AttemptEnded(self.now, UID, pod.name, key, *result, self.now - at)
                for key, (at, result) in pod.unacknowledged.items()
            )
            self.tell(events.WorkerConnected, pod.name, running, ended)

    def hang_up(self, pod):
        if pod.linked:
            pod.linked = False
            self.tell(events.WorkerDisconnected, pod.name)
            self.later(self.random.choice([0.1, 3, 70]), self.dial, pod)

    def end(self, pod):
        if pod.ended is None:
            pod.ended, pod.linked = self.now, False
            pod.running.clear()
            self.tell(events.WorkerEnded, pod.name, self.now)

    def finish(self, pod, attempt, outcome):
        if attempt not in pod.running:
            return
        failure = Failure("ExitCode", 1) if outcome == "failed" else None
        result = (outcome, self.now - pod.running.pop(attempt), failure)
        pod.unacknowledged[attempt] = self.now, result
        if outcome == "succeeded":
            self.staged.add((attempt, pod.name))
        if pod.linked:
            self.tell(events.AttemptEnded, pod.name, attempt, *result)

    def publish(self, pod, attempt, author):
        if pod.ended is None:
            assert (attempt, author) in self.staged or attempt.member in self.published
            self.published.setdefault(attempt.member, set()).add((attempt, author))
            if pod.linked:
                self.tell(events.PublishEnded, pod.name, attempt.member)
