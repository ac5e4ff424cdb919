"""One schedule: a cluster, a store and a user, and operators that come and go among them."""

import heapq
from unittest import mock

from stretto.core import events, ledger
from stretto.core.reactor import Reactor
from tests.simulation import audit
from tests.simulation.clock import Clock
from tests.simulation.ledgers import Api
from tests.simulation.pods import Pod
from tests.simulation.promises import Promises, require
from tests.simulation.run import KilledError, Run
from tests.simulation.store import Store
from tests.simulation.user import User

_HORIZON, _MOST_STEPS = 50_000, 30_000


class World(Clock):
    def __init__(self, scenario, *, tracing=False):
        super().__init__(scenario.draw, scenario.rates, scenario.calm, tracing=tracing)
        self.scenario, self.uid = scenario, scenario.resource.metadata.name
        self.pools, self.pods = dict(scenario.pools), []
        self.api, self.store, self.promises = Api(scenario.resource), Store(self), Promises(self)
        self.reactor = self.run = self.last_owner = None
        self.at(0, self._start_operator)
        self.user = User(self)

    def play(self):
        """Until nothing is left to happen. Raises BrokenPromiseError."""
        # Small chunks, or no schedule would be long enough to seal one.
        with mock.patch.object(ledger, "_CHUNK_RECORDS", self.scenario.chunk_records):
            self._play()
        audit.at_the_end(self)
        return self

    def _play(self):
        agenda, check, steps = self.agenda, self.promises.at_each_step, 0
        while agenda:
            self.now, _, action, arguments = heapq.heappop(agenda)
            steps += 1
            if steps > _MOST_STEPS or (self.now > _HORIZON and self.run):
                require(False, "it ends", f"it is still going after {steps} steps")
            check()
            try:
                action(*arguments)
            except KilledError:
                self._kill_operator()
        self.counts["steps"] = steps

    def _start_operator(self):
        self.reactor = Reactor()
        for pool in filter(None, self.pools.values()):
            self.reactor.handle(events.PoolSeen(self.now, pool))
        self.load(self.reactor)

    def _kill_operator(self):
        self.run.writer.abandon()
        self.end_run()
        self.reactor = None
        self.later(self.draw.choice([0.2, 0.2, 2, 2, 12, 70, 700]), self._start_operator)

    def load(self, reactor):
        """The stage is read afresh, as the watch may not yet show that it has finished."""
        api = self.api
        if reactor is not self.reactor or self.run or api.deleted:
            return
        if api.back > self.now:
            self.at(api.back, self.load, reactor)
        elif api.finished != api.generation:
            self.trace("the ledger is read")
            if api.finished is not None:
                self.note("finished stage read again")
            for pod in self.pods:
                if pod.agent:
                    pod.agent.dial_soon(2)
            self.run = Run(self, reactor)
            self.run.go()

    def end_run(self):
        self.run.end()
        self.run = None

    def create_pod(self, name, pool, first_grant):
        pod = Pod(self, name, pool, first_grant)
        self.pods.append(pod)
        self.promises.on_pod_created(pod)
        if self.api.deleted:
            self.later(1, pod.delete)
        return pod

    def on_pool_event(self, event):
        if self.run:
            self.run.handle(event)
        elif self.reactor:
            self.reactor.handle(event)

    def on_stage_seen(self, resource, generation):
        if self.run:
            self.run.on_seen(resource, generation)
        elif self.reactor:
            self.load(self.reactor)

    def on_finished(self, owner):
        self.trace("the status says:", owner.ending)
        self.last_owner = owner
        self.promises.on_finished(owner)
        self.end_run()
        self.later(0.1, self.load, self.reactor)
        if not owner.ending.succeeded:
            self.user.on_failed()

    def on_deleted(self):
        """Kubernetes collects the pods."""
        if self.run:
            self.end_run()
        if self.reactor:
            self.reactor.handle(events.StageRemoved(self.now, self.uid))
        for pod in self.pods:
            pod.delete()
