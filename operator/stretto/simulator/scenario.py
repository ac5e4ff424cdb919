"""One stage, its pools and its World: run from time 0, and told in times since the start."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from stretto.api import units
from stretto.api.members import Members
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.status import EnsembleStageStatus
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.core.design import Design
from stretto.core.journal import Trace
from stretto.core.status import status
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec

Status = TypeVar("Status", EnsembleStageStatus, EnsembleWorkflowStatus)


class Result(NamedTuple):
    trace: Trace
    status: EnsembleStageStatus


@dataclass(frozen=True)
class Scenario:
    pools: list[WorkerPool]
    stage: EnsembleStage
    world: WorldSpec

    def run(self) -> Result:
        simulation = Simulation(self.pools, self.world.pools)
        uid = simulation.add(self.stage, self.world)
        simulation.run()
        final = status(simulation.reactor.stages[uid], simulation.now)
        return Result(*retold(simulation.trace(uid), final))


def retold(trace: Trace, final: Status) -> tuple[Trace, Status]:
    decisions = [d._replace(message=since_start(d.message)) for d in trace.decisions]
    conditions = [
        c.model_copy(update={"message": since_start(c.message)}) for c in final.conditions
    ]
    return replace(trace, decisions=decisions), final.model_copy(update={"conditions": conditions})


def at_time_zero(stage: EnsembleStage, now: float) -> EnsembleStage:
    """The stage as if it were applied afresh at `now`, on a clock that then reads 0."""
    spec = stage.spec.model_copy(update={"deadline": deadline_from_zero(stage.spec.deadline, now)})
    metadata = stage.metadata.model_copy(update={"creation_timestamp": None})
    return EnsembleStage(metadata=metadata, spec=spec)


def deadline_from_zero(deadline: str | None, now: float) -> str | None:
    if deadline is None or not re.fullmatch(units.TIME, deadline):
        return deadline
    return units.rfc3339(max(units.timestamp(deadline) - now, 0))


def counted(stage: EnsembleStage, design: Design) -> EnsembleStage:
    """The same members by count and weight alone: a World knows nothing of parameters."""
    given = stage.spec.members
    weights = None if design.weights is None else list(design.weights)
    members = Members(
        count=design.size,
        seed=given.seed,
        weights=weights,
        only=given.only,
        required=given.required,
        min=given.min,
    )
    return stage.model_copy(update={"spec": stage.spec.model_copy(update={"members": members})})


def open_to_all(pool: WorkerPool) -> WorkerPool:
    """A simulated stage has no namespace with labels."""
    spec = pool.spec.model_copy(update={"namespace_selector": None})
    return pool.model_copy(update={"spec": spec})


def since_start(message: str) -> str:
    """The core writes dates, and on a virtual clock they would all be in 1970."""
    return re.sub(
        units.TIME, lambda date: f"{units.span(units.timestamp(date[0]))} from the start", message
    )
