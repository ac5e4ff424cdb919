"""One workflow, its pools and its World: run from time 0, and told in times since the start."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowSpec, EnsembleWorkflowStatus
from stretto.core.journal import Trace
from stretto.core.workflow import graph
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.status import status
from stretto.simulator.scenario import deadline_from_zero, retold
from stretto.simulator.simulation import Simulation
from stretto.simulator.world import WorldSpec


class WorkflowResult(NamedTuple):
    trace: Trace
    status: EnsembleWorkflowStatus


@dataclass(frozen=True)
class WorkflowScenario:
    pools: list[WorkerPool]
    workflow: EnsembleWorkflow
    world: WorldSpec

    def run(self) -> WorkflowResult:
        simulation = Simulation(self.pools, self.world.pools)
        uid = simulation.add(self.workflow, self.world)
        simulation.run()
        final = status(simulation.reactor.workflows[uid], simulation.now)
        return WorkflowResult(*retold(simulation.trace(uid), final))


def rewritten(
    workflow: EnsembleWorkflow, change: Callable[[Node, dict[str, Any]], dict[str, Any]]
) -> EnsembleWorkflow:
    """`change` gets each step's spec as it is written, and returns another."""
    # Through JSON, since with a YAML alias two steps have one spec.
    data = json.loads(json.dumps(workflow.spec.manifest()))
    for node in graph.build(workflow.spec).leaves():
        step = reduce(getitem, node.where[1:], data)
        step["spec"] = change(node, step["spec"])
    return workflow.model_copy(update={"spec": EnsembleWorkflowSpec.model_validate(data)})


def at_time_zero(workflow: EnsembleWorkflow, now: float) -> EnsembleWorkflow:
    """As if it were applied afresh at `now`, on a clock that then reads 0."""

    def moved(node: Node, spec: dict[str, Any]) -> dict[str, Any]:
        deadline = deadline_from_zero(node.spec.deadline, now)
        return spec | {"deadline": deadline} if deadline else spec

    spec = rewritten(workflow, moved).spec
    return EnsembleWorkflow(
        metadata=workflow.metadata.model_copy(update={"creation_timestamp": None}),
        spec=spec.model_copy(update={"deadline": deadline_from_zero(spec.deadline, now)}),
    )


def without_tables(
    workflow: EnsembleWorkflow, counted: Mapping[str, EnsembleStage]
) -> EnsembleWorkflow:
    """A World knows nothing of parameters. `counted` has the steps whose tables were read."""

    def change(node: Node, spec: dict[str, Any]) -> dict[str, Any]:
        if node.spec.members.table is None:
            return spec
        if node.path in counted:
            return spec | {"members": counted[node.path].spec.members.manifest()}
        # The World's table has rows and no columns, so nothing may name one.
        plain: dict[str, Any] = json.loads(json.dumps(spec).replace("{{", "{ {"))
        plain["members"].pop("weightBy", None)
        return plain

    return rewritten(workflow, change)
