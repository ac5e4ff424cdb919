"""Feeds the real Reactor one event at a time. The test plays the planner and the workers."""

import math

from stretto.api.ledger import head_name
from stretto.core import events, ledger, status
from stretto.core.events import AttemptId, Failure
from stretto.core.instructions import Announce, MakePlan, RequestWorker
from stretto.core.planning.plan import Lease, Note, Plan, Request
from stretto.core.reactor import Reactor
from tests.unit.core import builders

# One unit of money a second, so that a cost reads as a time.
DEAR = 3600
CRASH = Failure("ExitCode", 3, "diverged")


def only(kind, instructions):
    return [each for each in instructions if isinstance(each, kind)]


def said(reason, instructions):
    return [each.message for each in only(Announce, instructions) if each.reason == reason]


def cluster(*pools, time=0):
    reactor = Reactor()
    for pool in pools:
        reactor.handle(events.PoolSeen(time, pool))
    return reactor


class Script:
    """One stage. Each method is an event, and returns the instructions that follow from it."""

    def __init__(self, reactor, resource, stored=None, time=None, design=None, labels=None):
        self.reactor, self.uid = reactor, resource.metadata.name
        self.stored = dict(stored or {})
        self.now = resource.created if time is None else time
        self.snapshot = None
        self.first = self.send(events.StageAdded, resource, self.stored, design, labels)

    @property
    def stage(self):
        return self.reactor.stages[self.uid]

    @property
    def status(self):
        return status.status(self.stage, self.now)

    def condition(self, kind):
        return next(c for c in self.status.conditions if c.type == kind)

    def send(self, kind, *fields):
        instructions = self.reactor.handle(kind(self.now, self.uid, *fields))
        for asked in only(MakePlan, instructions):
            self.snapshot = asked.snapshot
        return instructions

    def at(self, time):
        """Move the clock with no ticks, to say when the next event happens."""
        self.now = time
        return self

    def until(self, time):
        """Let time pass, with only the ticks that the stage asks for."""
        instructions = []
        for _ in range(1000):
            if self.stage.wake_at > time:
                self.now = time
                return instructions
            self.now = max(self.now, self.stage.wake_at)
            instructions += self.send(events.Tick)
        raise AssertionError("the stage asks for ticks without end")

    def plan(self, requests=None, lease=Lease(), **more):  # noqa: B008
        requests = requests or {}
        plan = Plan(
            made=self.now,
            review_at=math.inf,
            requests=tuple(Request(pool, count, lease) for pool, count in requests.items()),
            reasons=dict.fromkeys(requests, Note("WorkersAdded", "the test says so.")),
            **more,
        )
        return self.send(events.PlanMade, plan)

    def hire(self, lease=Lease(), **counts):  # noqa: B008
        """Plan these workers, and connect all that are then requested."""
        instructions = self.plan(counts, lease)
        for request in only(RequestWorker, instructions):
            instructions += self.connect(request.worker)
        return instructions

    def edit(self, **changes):
        return self.send(events.StageEdited, builders.edited(self.stage.resource, **changes))

    def connect(self, worker, running=(), ended=()):
        return self.send(events.WorkerConnected, worker, tuple(running), tuple(ended))

    def report(self, worker, member, attempt=0, failure=None):
        """An attempt's end, as a worker tells of it on reconnecting."""
        outcome = "failed" if failure else "succeeded"
        key = AttemptId(member, attempt)
        return events.AttemptEnded(self.now, self.uid, worker, key, outcome, 1.0, failure)

    def end(self, worker, member, attempt=0, failure=None, summary=None):
        outcome = "failed" if failure else "succeeded"
        key = AttemptId(member, attempt)
        findings = events.Findings(summary=summary)
        return self.send(events.AttemptEnded, worker, key, outcome, 1.0, failure, 0.0, findings)

    def published(self, worker, member, result="published"):
        return self.send(events.PublishEnded, worker, member, result)

    def finish(self, worker, member, attempt=0, summary=None):
        return self.end(worker, member, attempt, summary=summary) + self.published(worker, member)

    def gone(self, worker, failure=None):
        return self.send(events.WorkerEnded, worker, self.now, "", failure)

    def write(self):
        write = ledger.prepare(self.stage, self.now)
        self.stored |= write.chunks | {head_name(self.uid): write.head}
        write.commit()
        return self

    def restart(self, time):
        """A new operator, which has only the ledger as it was last written."""
        pools = [pool.resource for pool in self.reactor.pools.values()]
        return Script(cluster(*pools, time=time), self.stage.resource, self.stored, time)


def on_prem(members, workers=1, cpu=1, **spec):
    """A stage that has just started its first members on free-0, free-1 and so on."""
    resource = builders.stage(members, cores=1, **spec)
    script = Script(cluster(builders.pool("free", workers, cpu=cpu)), resource)
    script.hire(free=workers)
    return script


def rented(members, workers=1, terms=None, **spec):
    """Likewise on cloud-0, cloud-1 and so on."""
    pool = builders.pool("cloud", workers, price=DEAR, **terms or {})
    script = Script(cluster(pool), builders.stage(members, **{"deadline": "10h"} | spec))
    script.hire(cloud=workers)
    return script
