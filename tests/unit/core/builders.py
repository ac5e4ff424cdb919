"""Resources and worlds for tests of the core, with only what a test cares about spelled out."""

from stretto.api import units
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.core import status
from stretto.core.design import Design
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec


def pool(name, workers, *, price=None, increment="1s", minimum="0s", cpu=1, startup="10s", **more):
    spec = {
        "site": "Cloud" if price else "OnPrem",
        "worker": {"cpu": cpu, "memory": "8Gi"},
        "maxWorkers": workers,
        "startupTime": startup,
        **more,
    }
    if price:
        spec["price"] = {
            "perWorkerHour": price,
            "billingIncrement": increment,
            "minimumBilled": minimum,
        }
    return WorkerPool.model_validate({"metadata": {"name": name}, "spec": spec})


def stage(members, *, name="stage", created=0, weights=None, cores=None, **spec):
    return EnsembleStage.model_validate(
        {
            "metadata": {"name": name, "creationTimestamp": units.rfc3339(created)},
            "spec": {
                "members": members
                if isinstance(members, dict)
                else {"count": members, "weights": weights},
                "template": {"image": "model", "command": ["model"], "cores": cores},
                **spec,
            },
        }
    )


def edited(resource, **changes):
    spec = resource.spec.manifest() | changes
    return EnsembleStage.model_validate(resource.manifest() | {"spec": spec})


class Run:
    """One stage in the simulator."""

    def __init__(self, pools, resource, work, benchmark_error=None, world=None, **truths):
        self.resource = resource
        known = {name: PoolTruth.model_validate(truth) for name, truth in truths.items()}
        self.simulation = Simulation(pools, known)
        count = Design(resource.spec.members).size
        work = [float(work)] * count if isinstance(work, int | float) else list(map(float, work))
        errors = None if benchmark_error is None else [float(benchmark_error)] * count
        self.world = WorldSpec(member_work=work, benchmark_error=errors, **world or {})
        self.uid = self.simulation.add(resource, self.world)

    def until(self, time):
        self.simulation.run(time)
        return self

    def to_the_end(self):
        self.simulation.run()
        return self

    @property
    def stage(self):
        return self.simulation.reactor.stages[self.uid]

    @property
    def trace(self):
        return self.simulation.trace(self.uid)

    @property
    def status(self):
        return status.status(self.stage, self.simulation.now)

    def condition(self, kind):
        return next(c for c in self.status.conditions if c.type == kind)

    def succeeded_on(self, name):
        return self.stage.uses[name].succeeded

    def workers_on(self, name):
        return [worker for worker in self.trace.workers if worker.pool == name]
