"""What a workflow would be forecast to take and to cost, if every step and cycle ran."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import events, instructions
from stretto.core.design import Design
from stretto.core.planning import planner
from stretto.core.planning.plan import Note, Outlook
from stretto.core.reactor import Reactor
from stretto.core.stage import program
from stretto.core.workflow import amendments, graph, schedule, status
from stretto.core.workflow.loads import NEVER
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.shares import Course
from stretto.core.workflow.state import Workflow
from stretto.simulator import preview
from stretto.simulator.preview import Option
from stretto.simulator.workflows import rewritten

_UID = "preview"
# Long enough for the first steps' plans to be taken into the whole.
_SETTLED = 0.25


class Share(NamedTuple):
    """Of a step. The time and the cost are those of one run."""

    step: str
    runs: int
    members: int
    seconds: float | None
    cost: float | None


@dataclass(frozen=True)
class Subject:
    resource: EnsembleWorkflow
    designs: Mapping[str, Design]

    def options(self, pools: list[WorkerPool], deadlines: Iterable[float] = ()) -> list[Option]:
        return preview.compared(self.resource, lambda each: self._option(pools, each), deadlines)

    def shares(self, pools: list[WorkerPool]) -> list[Share]:
        """How the time and the money would be shared out at first."""
        workflow = self._started(pools, self.resource)
        course, ahead = Course(workflow, _SETTLED), schedule.runs_ahead(workflow)
        found = []
        for node in workflow.root.leaves():
            if load := course.loads.get(node):
                runs, seconds = ahead[node] + (node in workflow.running), load.seconds(course.ease)
                figures = (seconds, load.cost(seconds)) if seconds < NEVER else (None, None)
                found.append(Share(node.path, runs, self.designs[node.path].total, *figures))
        return found

    def _option(self, pools: list[WorkerPool], resource: EnsembleWorkflow) -> Option:
        workflow = self._started(pools, resource)
        kind, seen = preview.kind_of(resource, workflow.deadline), workflow.forecast
        if workflow.ending and not workflow.ending.succeeded:
            cause = Note(workflow.ending.reason, workflow.ending.message)
            return Option(kind, workflow.deadline, None, {}, cause)
        if seen is None:
            return Option(kind, workflow.deadline, None, {}, status.stalled(workflow))
        outlook = Outlook(seen.finish, seen.bound, seen.probability, seen.cost)
        return Option(kind, workflow.deadline, outlook, {}, workflow.obstacle)

    def _started(self, pools: list[WorkerPool], resource: EnsembleWorkflow) -> Workflow:
        reactor = Reactor()
        agenda: list[events.Event] = [events.PoolSeen(0.0, pool) for pool in pools]
        agenda.append(events.WorkflowAdded(0.0, _UID, resource, designs=self.designs))
        agenda.append(events.Tick(_SETTLED, _UID))
        while agenda:
            event = agenda.pop(0)
            agenda[:0] = [
                events.PlanMade(event.time, asked.stage, planner.plan(asked.snapshot))
                for asked in reactor.handle(event)
                if isinstance(asked, instructions.MakePlan)
            ]
        return reactor.workflows[_UID]


def told_apart(
    resource: EnsembleWorkflow, stored: Mapping[str, EnsembleStage], pools: list[WorkerPool]
) -> tuple[EnsembleWorkflow, dict[str, EnsembleStage], list[WorkerPool]]:
    """Makes each step a program of its own, so that each can be given its own runtime.

    Pools remember of it what they did of the step in `stored`.
    """

    def marked(node: Node, spec: dict[str, Any]) -> dict[str, Any]:
        return spec | {"template": spec["template"] | {"command": [node.path]}}

    resource, namespace = rewritten(resource, marked), resource.metadata.namespace
    steps, heirs = {}, []
    for node in graph.build(resource.spec).leaves():
        before, spec = stored[node.path], amendments.amended(resource.spec, node)
        steps[node.path] = preview.edited(before, template=spec.template, inputs=spec.inputs)
        heirs.append((program(namespace, before.spec), program(namespace, spec)))
    return resource, steps, [_passed_on(pool, heirs) for pool in pools]


def _passed_on(pool: WorkerPool, heirs: list[tuple[str, str]]) -> WorkerPool:
    if pool.status is None:
        return pool
    seen = {runtime.program: runtime for runtime in pool.status.runtimes}
    runtimes = [seen[old].model_copy(update={"program": new}) for old, new in heirs if old in seen]
    return pool.model_copy(update={"status": pool.status.model_copy(update={"runtimes": runtimes})})
