"""Workflows for tests, with only what a test cares about spelled out."""

from stretto.api.ledger import head_name
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import events
from stretto.core.workflow import graph, ledger, status
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec
from tests.unit.core import builders

UID = "flow"
# Members this short need only one plan a step, and plans are what takes a test's time.
BRIEF = 0.01
_OF_STEP = {"after", "afterEach", "when", "repeat"}


def step(name, members=1, image="model", **fields):
    spec = {
        "members": members if isinstance(members, dict) else {"count": members},
        "template": {"image": image, "command": [name], "cores": 1},
        "outputs": ["out"],
    }
    own = {field: fields.pop(field) for field in _OF_STEP & fields.keys()}
    return {"name": name, "spec": spec | fields, **own}


def group(name, *steps, **fields):
    return {"name": name, "steps": list(steps), **fields}


def loop(times, members=4, **repeat):
    return group(
        "cycle",
        step("forecast", members),
        step("analysis", after=["forecast"]),
        repeat={"times": times, **repeat},
    )


def workflow(*steps, **spec):
    return EnsembleWorkflow.model_validate(
        {
            "metadata": {"name": UID, "creationTimestamp": "1970-01-01T00:00:00Z"},
            "spec": {"steps": list(steps), "store": {"volume": {"claimName": "results"}}, **spec},
        }
    )


def edited(resource, **changes):
    spec = resource.spec.manifest() | changes
    return EnsembleWorkflow.model_validate(resource.manifest() | {"spec": spec})


def free(workers=4, **more):
    return builders.pool("free", workers, **more)


def cloud(workers=20, **more):
    """A second of a worker costs one unit."""
    return builders.pool("cloud", workers, price=3600, **more)


class Flow:
    """One workflow in the simulator. A step's truth is its members' seconds, or a StepTruth."""

    def __init__(self, resource, pools=None, truths=None, **steps):
        self.resource, self.pools = resource, pools or [free()]
        known = {name: PoolTruth.model_validate(each) for name, each in (truths or {}).items()}
        self.simulation = Simulation(self.pools, known)
        leaves = graph.build(resource.spec).leaves()
        truth = {leaf.path: _truth(steps.get(leaf.name, BRIEF)) for leaf in leaves}
        self.world = WorldSpec.model_validate({"steps": truth})
        self.simulation.add(resource, self.world)
        self.runs = {}
        """Every run of a step that there has been, by its label."""

    def until(self, time):
        while self.simulation.step(time):
            if workflow := self.simulation.reactor.workflows.get(UID):
                self.runs |= {run.label: run for run in workflow.steps.values()}
        return self

    def to_the_end(self):
        return self.until(float("inf"))

    def edit(self, time, **changes):
        self.until(time)
        self.resource = edited(self.resource, **changes)
        self.simulation.schedule(events.WorkflowEdited(time, UID, self.resource))
        return self.until(time)

    @property
    def workflow(self):
        return self.simulation.reactor.workflows[UID]

    @property
    def status(self):
        return status.status(self.workflow, self.simulation.now)

    @property
    def trace(self):
        return self.simulation.trace(UID)

    @property
    def order(self):
        return [".".join(map(str, [run.step, *run.cycles])) for run in self.trace.steps]

    @property
    def phases(self):
        return {each.name: each.phase for each in self.status.steps}

    def attempts(self, label):
        return [r for r in self.runs[label].journal.tail if hasattr(r, "benchmark")]

    def members(self, label):
        return sorted({each.member for each in self.attempts(label)})

    def condition(self, kind):
        return next(c for c in self.status.conditions if c.type == kind)

    def said(self, reason):
        return [each.message for each in self.trace.decisions if each.reason == reason]

    def stored(self):
        write = ledger.prepare(self.workflow, self.simulation.now)
        return write.chunks | {head_name(UID): write.head}


def _truth(given):
    if isinstance(given, dict):
        return {"memberWork": [BRIEF]} | given
    return {"memberWork": given if isinstance(given, list) else [given]}
