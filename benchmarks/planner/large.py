"""A very large stage on many pools, simulated until it is well under way."""

from dataclasses import replace

import numpy as np

from stretto.api.base import Metadata
from stretto.api.members import Members
from stretto.api.pool import Price, WorkerPool, WorkerPoolSpec, WorkerSize
from stretto.api.stage import Benchmark, EnsembleStage, EnsembleStageSpec
from stretto.api.template import Template
from stretto.core import events, instructions, views
from stretto.core.planning.snapshot import Snapshot
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import PoolTruth, WorldSpec

_POOLS = 10
_MEMBER_SECONDS = 300


class _SeldomPlanned(Simulation):
    """Lets each plan stand until the run is half as old again, to get to mid-run quickly."""

    _stands_until = 0.0

    def _obey(self, uid: str, instruction: instructions.Instruction) -> None:
        if isinstance(instruction, instructions.MakePlan):
            if self.now < self._stands_until:
                last = self.reactor.stages[instruction.stage].plan
                kept = replace(last, requests=(), order=None, review_at=self._stands_until)
                self.schedule(events.PlanMade(self.now, instruction.stage, kept))
                return
            self._stands_until = 1.5 * self.now
        super()._obey(uid, instruction)


def mid_run(members: int, workers: int) -> Snapshot:
    """What the planner is given a third of the way to a deadline that needs about `workers`."""
    random = np.random.default_rng(0)
    weights = random.lognormal(0, 0.3, members)
    work = weights * random.lognormal(0, 0.2, members)
    work *= _MEMBER_SECONDS / work.mean()
    deadline = members * _MEMBER_SECONDS / workers
    # Each pool is so small that most of them are needed.
    pools = [_pool(index, max(workers // (_POOLS - 2), 1)) for index in range(_POOLS)]
    truths = {
        pool.metadata.name: PoolTruth(
            speed=random.lognormal(0, 0.15),
            startup_seconds=(60 * random.lognormal(0, 0.2, 16)).tolist(),
        )
        for pool in pools
    }
    spec = EnsembleStageSpec(
        members=Members(count=members, weights=weights.tolist()),
        template=Template(image="model", command=["model"]),
        deadline=f"{deadline:.0f}s",
        benchmark=Benchmark(),
    )
    simulation = _SeldomPlanned(pools, truths)
    stage = EnsembleStage(metadata=Metadata(name="large"), spec=spec)
    uid = simulation.add(stage, WorldSpec(member_work=work.tolist()))
    simulation.run(until=deadline / 3)
    stages = simulation.reactor.stages
    return views.snapshot(stages[uid], simulation.now, stages)


def _pool(index: int, most: int) -> WorkerPool:
    """The first is free; of the others, every third is billed by the hour."""
    increment = "1s" if index % 3 else "1h"
    price = Price(per_worker_hour=0.6 + index / 50, billing_increment=increment)
    spec = WorkerPoolSpec(
        site="Cloud" if index else "OnPrem",
        worker=WorkerSize(cpu=16, memory="32Gi"),
        max_workers=most,
        price=price if index else None,
    )
    return WorkerPool(metadata=Metadata(name=f"pool-{index}"), spec=spec)
