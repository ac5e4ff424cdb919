"""What a workflow's steps do in a World."""

import json
from typing import NamedTuple, TypeVar

from stretto.core.events import Failure, Findings
from stretto.core.workflow.holders import Step
from stretto.core.workflow.state import Workflow
from stretto.parameters.table import Table
from stretto.simulator.world import WorldSpec

Item = TypeVar("Item")


class Fate(NamedTuple):
    work: float
    failure: Failure | None = None
    findings: Findings = Findings()


def fate(world: WorldSpec, workflow: Workflow, step: Step, member: int) -> Fate:
    truth, run = world.steps[step.node.path], workflow.places[step.node].runs
    work = truth.member_work[(run * step.members.size + member) % len(truth.member_work)]
    if member in truth.failing:
        return Fate(work, Failure("ExitCode", 1, "the World has it fail"))
    summary = json.dumps(_of_run(truth.summaries, run)) if truth.summaries else None
    return Fate(work, None, Findings(summary=summary))


def table(world: WorldSpec, workflow: Workflow, path: str) -> Table:
    run = next(place.runs for node, place in workflow.places.items() if node.path == path)
    rows = _of_run(world.steps[path].members or [1], run)
    return Table(("row",), [str(index) for index in range(rows)])


def _of_run(items: list[Item], run: int) -> Item:
    return items[min(run, len(items) - 1)]
