"""A generated workflow in the rough world, where the operator is killed at random moments."""

import itertools
import math
import random
from collections import Counter
from dataclasses import replace

from stretto.api.ledger import head_name
from stretto.core import events, instructions
from stretto.core.events import Failure, Findings
from stretto.core.ledger import pack
from stretto.core.planning import planner
from stretto.core.planning.plan import Lease, Note, Plan, Request
from stretto.core.workflow import ledger
from stretto.parameters.table import Table
from tests.unit.core import builders
from tests.unit.core.rough_world import STARTUP, UID, RoughWorld
from tests.unit.core.script import DEAR
from tests.unit.core.workflow import flows, generated


def whimsical_plan(snapshot):
    """The promises must not rest on good plans, and this one takes no time to make."""
    draw = random.Random(f"{snapshot.program}{snapshot.time // 20}")
    idle = sum(not worker.running for worker in snapshot.workers)
    wanted = len(snapshot.waiting) > idle or not snapshot.workers
    left = snapshot.budget_left
    affordable = [p for p in snapshot.pools if p.tariff.cost(p.tariff.first_reservation) <= left]
    pools = [p for p in affordable if wanted and (p.tariff.free or draw.random() < 0.6)]
    leases = [*[Lease()] * 7, Lease(-math.inf)]
    return Plan(
        made=snapshot.time,
        review_at=snapshot.time + 10 + (snapshot.time - snapshot.started) / 3,
        requests=tuple(Request(pool.name, draw.randint(1, 2)) for pool in pools),
        reasons={pool.name: Note("WorkersRented", "on a whim.") for pool in pools},
        obstacle=Note("BudgetExhausted", "") if len(affordable) < len(snapshot.pools) else None,
        leases={worker.name: draw.choice(leases) for worker in snapshot.workers},
    )


def with_summary(event):
    if isinstance(event, events.WorkerConnected):
        return replace(event, ended=tuple(map(with_summary, event.ended)))
    if isinstance(event, events.AttemptEnded) and event.outcome == "succeeded":
        return replace(event, findings=Findings(summary='{"ok": true}'))
    return event


class RoughFlow(RoughWorld):
    """Members are known by their run's directory in the store, as agents know them."""

    def __init__(self, seed, real_plans):
        self.random = draw = random.Random(seed)
        self.real_plans, cpu = real_plans, draw.choice([1, 2])
        self.pools = {
            "free": builders.pool("free", draw.choice([0, 1, 2]), cpu=cpu, startup=f"{STARTUP}s"),
            "cloud": builders.pool("cloud", 3, price=DEAR, cpu=cpu, startup=f"{STARTUP}s"),
        }
        budget, self.fragility = draw.choice([None, 150, 5000]), draw.choice([0, 0.3])
        self.steps = generated.steps(draw)
        self.resource = flows.workflow(*self.steps, deadline="400s", budget=budget)
        self.now, self.agenda, self.order = 0.0, [], itertools.count()
        self.pods, self.stored, self.staged, self.published = {}, {}, set(), {}
        self.recorded, self.started_after_recording, self.started_too_soon = set(), [], []
        self.turned_to, self.paths, self.overdrawn = {}, {}, False
        self.most_pods, self.reruns_asked = Counter(), 0
        self.reactor, self.life, self.kills_left = None, 0, 12
        self.start_operator()
        for _ in range(draw.choice([0, 2, 4])):
            self.later(draw.uniform(0, 200), self.meddle)

    def meddle(self):
        """As a user does, whether the operator is there or not."""
        draw, budget = self.random, self.resource.spec.budget
        kind = draw.choice(["suspend", "deadline", "budget"])
        if kind == "suspend":
            self.edit({"suspend": True})
            self.later(draw.choice([0.1, 2, 30]), self.edit, {"suspend": False})
        elif kind == "deadline":
            self.edit({"deadline": draw.choice(["60s", "1h"])})
        else:
            self.edit({"budget": budget and budget + 100})

    def edit(self, changes):
        self.resource = flows.edited(self.resource, **changes)
        self.tell(events.WorkflowEdited, self.resource)

    @property
    def stage(self):
        return self.reactor.workflows[UID]

    def tell(self, kind, *fields):
        if self.reactor is None:
            return
        kind = events.WorkflowAdded if kind is events.StageAdded else kind
        super().tell(lambda *given: with_summary(kind(*given)), *fields)
        ending, rerun = self.stage.ending, self.stage.rerun
        if ending and not ending.succeeded and self.reruns_asked <= rerun < 2:
            self.reruns_asked = rerun + 1
            self.later(self.random.choice([0.1, 20]), self.edit, {"rerun": rerun + 1})
        self.paths |= {holder.uid: holder.store_path for holder in self.stage.holders()}
        self.overdrawn |= self.stage.cost(self.now) > (self.stage.spec.budget or math.inf) + 1e-6
        if any(step.done and not step.shown for step in self.stage.steps.values()):
            self.write(anyway=True)

    def write(self, anyway=False):
        if (self.held_back or anyway) and not self.writing:
            self.writing, due, self.held_back = True, self.held_back, []
            steps = self.stage.steps.values()
            write, delay = ledger.prepare(self.stage, self.now), self.random.uniform(0.05, 1)
            winners = {(step.store_path, member) for step in steps for member in step.unpublished}
            done = [step.uid for step in steps if step.done and not step.shown]
            self.later(delay / 2, self.store, write, winners, life=self.life)
            self.later(delay, self.show, write, done, life=self.life)
            self.later(delay, self.written, write, due, life=self.life)

    def show(self, write, done):
        for draft in write.drafts[1:]:
            self.stored[head_name(draft.uid)] = pack(draft.head)
        for uid in done:
            self.tell(events.StepShown, uid)

    def obey(self, instruction):
        match instruction:
            case instructions.MakePlan(stage=uid, snapshot=snapshot):
                real = self.real_plans
                plan = planner.plan(snapshot) if real else whimsical_plan(snapshot)
                self.later(0.3, self.plan_made, uid, plan, life=self.life)
            case instructions.ReadTable(step=step):
                table = Table(("row",), ["0", "1", "2"])
                self.later(0.5, self.tell, events.TableRead, step, table, life=self.life)
            case _:
                super().obey(instruction)

    def plan_made(self, uid, plan):
        self.tell(lambda now, _: events.PlanMade(now, uid, plan))

    def turn(self, pod):
        """To the step that has it now. False if none has."""
        holder = self.stage.holder(pod.name)
        if holder and self.turned_to.get(pod.name) != holder.store_path:
            self.turned_to[pod.name] = holder.store_path
            pod.running.clear()
            pod.unacknowledged.clear()
        return holder is not None

    def dial(self, pod):
        if self.reactor and pod.ended is None and not pod.linked:
            self.turn(pod)
        super().dial(pod)

    def deliver(self, pod, order):
        path, holder = self.turned_to.get(pod.name), self.stage.holder(pod.name)
        if isinstance(order, instructions.GrantTime):
            super().deliver(pod, order)
        elif isinstance(order, instructions.Assign):
            if holder and holder.uid == order.stage and self.turn(pod):
                self.tell(events.WorkerAssigned, pod.name)
        elif self.paths[order.stage] != path:
            assert not isinstance(order, instructions.StartAttempt)
        elif isinstance(order, instructions.StartAttempt):
            self.check_start(self.reactor.stages[order.stage], order.attempt.member)
            super().deliver(pod, order)
        elif isinstance(order, instructions.Acknowledge):
            if pod.unacknowledged.pop(order.attempt, None):
                self.staged.discard((path, order.attempt, pod.name))
        elif isinstance(order, instructions.Publish):
            if order.author == pod.name:
                pod.unacknowledged.pop(order.attempt, None)
            delay = self.random.uniform(0, 1)
            self.later(delay, self.publish, pod, path, order.attempt, order.author)
        else:
            super().deliver(pod, order)

    def check_start(self, step, member):
        if (step.store_path, member) in self.recorded:
            self.started_after_recording.append((step.store_path, member))
        if any(not self.stage.places[other].over for other in step.node.needs):
            self.started_too_soon.append((step.store_path, member))
        if step.node.each:
            upstream = f"{step.store_path.rpartition('/')[0]}/{step.node.each.name}"
            if (upstream, member) not in self.published:
                self.started_too_soon.append((step.store_path, member))

    def finish(self, pod, attempt, outcome):
        if attempt not in pod.running:
            return
        if outcome == "succeeded" and self.random.random() < self.fragility:
            outcome = "failed"
        failure = Failure("ExitCode", 1) if outcome == "failed" else None
        result = (outcome, self.now - pod.running.pop(attempt), failure)
        pod.unacknowledged[attempt] = self.now, result
        if outcome == "succeeded":
            self.staged.add((self.turned_to[pod.name], attempt, pod.name))
        if pod.linked:
            self.tell(events.AttemptEnded, pod.name, attempt, *result)

    def publish(self, pod, path, attempt, author):
        if pod.ended is None:
            assert (path, attempt, author) in self.staged
            self.published.setdefault((path, attempt.member), set()).add((attempt, author))
            if pod.linked and self.turned_to[pod.name] == path:
                self.tell(events.PublishEnded, pod.name, attempt.member)
