"""Several stages in one simulation."""

from stretto.core import events, status
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec
from tests.unit.core import builders

OPEN = {"High": {}, "Critical": {}}
STORE = {"volume": {"claimName": "results"}}


class Crowd:
    def __init__(self, *pools, **truths):
        known = {name: PoolTruth.model_validate(truth) for name, truth in truths.items()}
        self.simulation = Simulation(pools, known)

    def add(self, name, work, at=0, namespace="default", labels=None, saves=False, **spec):
        """Each has a program of its own, unless it names a `template`."""
        usual = {"template": {"image": name, "command": [name]}, "store": STORE}
        resource = builders.stage(len(work), name=name, created=at, **usual | spec)
        metadata = resource.metadata.model_copy(update={"namespace": namespace})
        world = WorldSpec(member_work=list(map(float, work)), checkpoints=saves)
        self.simulation.add(resource.model_copy(update={"metadata": metadata}), world)
        if labels:
            self.simulation.schedule(events.NamespaceSeen(at, name, labels))
        return self

    def run(self, until=float("inf")):
        self.simulation.run(until)
        return self

    def stage(self, name):
        return self.simulation.reactor.stages[name]

    def status(self, name):
        return status.status(self.stage(name), self.simulation.now)

    def attempts(self, name, outcome=None):
        return [a for a in self.simulation.trace(name).attempts if outcome in (None, a.outcome)]

    def began(self, name):
        return min(each.start for each in self.attempts(name))

    def ended(self, name):
        ending = self.stage(name).ending
        assert ending and ending.succeeded
        return ending.time

    def in_time(self, name):
        return self.ended(name) <= self.stage(name).deadline

    def said(self, name, reason):
        return [d.message for d in self.simulation.trace(name).decisions if d.reason == reason]

    def condition(self, name, kind):
        return next(each for each in self.status(name).conditions if each.type == kind)
