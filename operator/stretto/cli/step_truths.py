"""Matches a World's `steps` with a workflow's, and refuses those that do not fit."""

from stretto.core.workflow import scopes
from stretto.core.workflow.nodes import GraphError
from stretto.manifests.reading import Document, Problem
from stretto.manifests.workflows import LoadedWorkflow
from stretto.simulator.world import StepTruth, World

_STEPS = ("spec", "steps")


def gather(
    world: Document[World], workflow: LoadedWorkflow
) -> tuple[dict[str, StepTruth], list[Problem]]:
    """A truth for every step, by its path."""
    spec, problems = world.resource.spec, []
    names: dict[str, str] = {}
    for name in spec.steps:
        try:
            path = scopes.leaf(workflow.root, name).path
        except GraphError as error:
            problems.append(world.problem((*_STEPS, name), str(error)))
            continue
        if names.setdefault(path, name) != name:
            message = f'This is the same step as "{names[path]}". Keep one.'
            problems.append(world.problem((*_STEPS, name), message))
    if spec.benchmark_error is not None:
        problems.append(
            world.problem(("spec", "benchmarkError"), "This is for a stage. Remove it.")
        )
    missing = [node.path for node in workflow.steps if node.path not in names]
    if missing and not spec.member_work and not problems:
        message = f"Nothing is said of {', '.join(missing)}. Add each, or spec.memberWork for all."
        problems.append(world.problem(_STEPS, message))
    if problems:
        return {}, problems

    truths = {}
    for node, step in workflow.steps.items():
        where = (*_STEPS, names.get(node.path, node.path), "members")
        truth = spec.steps.get(names.get(node.path, "")) or StepTruth(member_work=spec.member_work)
        if truth.members and step.design and not node.table:
            message = f"The workflow itself says that {node.path} has {step.design.size:,}."
            problems.append(world.problem(where, f"{message} Remove this."))
        elif not truth.members and step.design:
            rows = step.design.size // (node.spec.members.count or 1)
            truth = truth.model_copy(update={"members": [rows]})
        elif not truth.members:
            message = f"{node.path} takes its members from a table. Give its rows, like [50, 40]"
            problems.append(world.problem(where, f"{message} for two runs, or use --table."))
        truths[node.path] = truth
    return truths, problems
