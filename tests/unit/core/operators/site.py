"""Real cores that share one pool's status, through an API server that keeps preconditions."""

import json

from stretto.api.pool import WorkerPool
from stretto.core import events
from stretto.core.operators import exchange, rivalry
from stretto.core.reactor import Reactor
from tests.unit.core import builders
from tests.unit.core.script import Script

POOL = "shared"


class Site:
    def __init__(self, workers=4, **terms):
        self.manifest = builders.pool(POOL, workers, **terms).manifest()
        self.version, self.now = 1, 0.0
        self.running = {}

    @property
    def pool(self):
        return WorkerPool.model_validate(json.loads(json.dumps(self.manifest)))

    @property
    def status(self):
        return self.pool.status

    def condition(self):
        return next(c for c in self.status.conditions if c.type == "OperatorsHealthy")

    def write(self, status, version):
        if version == self.version and status != self.manifest.get("status"):
            self.manifest["status"], self.version = status, version + 1

    def mark_gone(self, name):
        self.manifest["status"]["operators"][name]["gone"] = True
        self.version += 1

    def start(self, name, *namespaces, reactor=None, loaded=True):
        """With no namespaces named, it serves the one of its own name."""
        served = () if namespaces == ("*",) else namespaces or (name,)
        process = self.running[name] = Process(self, name, served, reactor or Reactor())
        process.turn()
        if loaded:
            process.tell(events.OperatorLoaded)
        return process

    def kill(self, name):
        del self.running[name]

    def stop(self, name):
        self.running[name].tell(events.OperatorStopped)
        self.running.pop(name).turn()

    def wait(self, seconds=2):
        """Returns how many writes there were."""
        before = self.version
        for _ in range(seconds * 2):
            self.now += 0.5
            for process in self.running.values():
                process.turn()
        return self.version - before


class Process:
    def __init__(self, site, name, namespaces, reactor):
        self.site, self.name, self.namespaces, self.reactor = site, name, namespaces, reactor
        self.version, self.pods, self.written = 0, set(), None
        self.look()
        self.tell(events.OperatorStarted, name, namespaces)

    @property
    def pool(self):
        return self.reactor.pools[POOL]

    @property
    def refusal(self):
        return rivalry.refusal(self.pool.reservation, self.site.now)

    @property
    def doubt(self):
        return rivalry.doubt(self.pool.reservation, self.site.now)

    def tell(self, kind, *fields):
        self.reactor.handle(kind(self.site.now, *fields))

    def look(self):
        if self.version < self.site.version:
            self.version = self.site.version
            self.tell(events.PoolSeen, self.site.pool)

    def prepare(self):
        """A write and its precondition, or None."""
        self.tell(events.PodsSeen, POOL, frozenset(self.pods))
        if self.pool.reservation.engaged:
            status = exchange.prepare(self.pool, f"{self.name}:1", self.site.now)
        else:
            status = exchange.prepare_alone(self.pool, f"{self.name}:1", self.site.now)
        return status and (status.manifest(), self.version)

    def turn(self):
        self.look()
        if write := self.prepare():
            self.site.write(*write)
            self.look()

    def stage(self, name="stage", stored=None, resource=None, **spec):
        usual = builders.stage(1000, name=name, created=int(self.site.now), **spec)
        metadata = usual.metadata.model_copy(update={"namespace": self.name})
        resource = resource or usual.model_copy(update={"metadata": metadata})
        return Script(self.reactor, resource, stored, self.site.now)

    def want(self, workers, name="stage", **spec):
        script = self.stage(name, **spec)
        script.plan({POOL: workers})
        return script
