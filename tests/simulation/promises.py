"""What must hold at each step, judged by what truly happens rather than by the core's books."""

import math
from collections import Counter

from stretto.core import events, instructions
from tests.simulation.bills import Bills


class BrokenPromiseError(AssertionError):
    def __init__(self, promise, how):
        super().__init__(f"{promise}: {how}")
        self.promise = promise


def require(holds, promise, how):
    if not holds:
        raise BrokenPromiseError(promise, how)


class Promises:
    def __init__(self, world):
        self.world, self.bills = world, Bills(world)
        self.stages = {}
        """By path: each stage, or run of a step, that has started a member."""
        self.own_failures, self.crashes = Counter(), Counter()
        self.asked_at, self.end_told_at = {}, {}
        self._budget = self._ceiling = world.scenario.resource.spec.budget or math.inf
        self._most_promised = 0.0
        self._given = {}
        self._finished = None

    def at_each_step(self):
        if self.bills.renting and self._ceiling < math.inf and not self.world.scenario.wild_prices:
            spent = self.bills.spent(self.world.now)
            if spent > self._ceiling + 1e-6:
                require(False, "within the budget", f"{spent} is spent of {self._ceiling}")

    def on_budget_seen(self, budget):
        """A lower one does not recall what was promised to workers."""
        if budget is not None and budget != self._budget:
            self._budget, self._ceiling = budget, max(budget, self._most_promised)

    def on_event(self, event, owner):
        if self._ceiling < math.inf:
            promised = owner.committed
            self._most_promised = max(self._most_promised, promised)
            # The true price under a signal is by definition the one that the core has read.
            if self.world.scenario.wild_prices:
                cost = owner.cost(event.time)
                holds = cost <= promised + 1e-6 <= self._ceiling + 1e-5
                require(holds, "within the budget", f"{cost} spent and {promised} promised")
        if isinstance(event, events.WorkerEnded):
            self.end_told_at[event.worker] = event.time

    def on_instruction(self, order):
        match order:
            case instructions.StartAttempt():
                self._on_start(order, self.world.reactor.stages[order.stage])
            case instructions.RequestWorker():
                self.asked_at.setdefault(order.worker, self.world.now)

    def _on_start(self, order, stage):
        path, member, published = stage.store_path, order.attempt.member, self.world.store.published
        self.stages[path] = stage
        self._given.setdefault(order.worker, set()).add((path, member))
        self._stays_finished(order)
        crew = [stage.workers[name] for name in order.mates]
        alone = not any(mate.running for mate in crew)
        taken = [
            name for w in stage.workers.values() for a in w.running.values() for name in a.mates
        ]
        require(alone and len(taken) == len(set(taken)), "a gang has its workers to itself", order)
        require(order.worker not in taken, "a gang has its workers to itself", order)
        if crew:
            self.world.note("member spans workers")
        if order.fraction:
            self.world.note("trial of a candidate")
        if member in stage.doubled:
            self.world.note("second attempt of a straggler")
        if not order.attempt.benchmark:
            require((path, member) not in published, "no published member runs again", order)
        if self.world.scenario.steps:
            node = stage.node
            due = all(stage.parent.places[other].over for other in node.needs)
            if node.each and not order.attempt.benchmark:
                due &= (f"{path.rpartition('/')[0]}/{node.each.name}", member) in published
            require(due, "steps run in order", order)

    def on_running(self, path):
        most = self.stages[path].spec.max_running
        if most is None:
            return
        running = [
            (pod, process)
            for pod in self.world.pods
            for slots in pod.slots
            if slots.path == path
            for process in slots.running.values()
        ]
        if len(running) <= most:
            return
        unheard = frozenset().union(*(process.unheard for _, process in running))
        counted = [(pod.name, process.attempt) for pod, process in running if pod not in unheard]
        require(len(counted) <= most, "within maxRunning", f"{counted} run, of {most}")
        self.world.note("limit: over maxRunning by a worker not heard from since a restart")

    def on_publishing(self, path, attempt, author):
        earlier = self.world.store.published.get((path, attempt.member))
        require(earlier is None, "published once", f"{attempt} of {author}, after {earlier}")

    def on_own_failure(self, path, member, reason):
        self.own_failures[path, member, reason] += 1

    def on_crash(self, pod):
        self.crashes.update(self._given.get(pod.name, ()))

    def on_pod_created(self, pod):
        self._stays_finished(pod.name)
        pods = self.world.pods
        kept = [p.name for p in pods if p.pool == pod.pool and p.ended is None]
        most = self.world.scenario.pools[pod.pool].spec.max_workers
        require(len(kept) <= most, "within maxWorkers", kept)

    def on_placed(self, pod):
        self.bills.open(pod)
        self.at_each_step()

    def on_pod_ended(self, pod):
        self.bills.close(pod)

    def on_finished(self, owner):
        self._finished = owner.rerun
        left = [pod.name for pod in self.world.pods if pod.ended is None]
        require(not left, "no worker is left", f"the status says that it is over, but {left} live")

    def _stays_finished(self, what):
        rerun = self.world.api.resource.spec.rerun or 0
        require(self._finished is None or rerun > self._finished, "finished for good", what)
