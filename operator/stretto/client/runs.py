"""Which runs of a workflow's steps `--step` and `--cycle` mean."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowStatus, StepStatus
from stretto.core.journal import StepRecord
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.core.workflow.nodes import Node

LAST: Final = "last"

Cycle = str | int | Sequence[int] | None


class NotYetError(StrettoError):
    """There is no such run, though one may come."""


def tree(workflow: EnsembleWorkflow) -> "Node":
    from stretto.core.workflow import graph, nodes

    try:
        return graph.build(workflow.spec)
    except nodes.GraphError as error:
        raise StrettoError(f'The steps of "{workflow.metadata.name}" cannot run. {error}') from None


def leaf(root: "Node", name: str) -> "Node":
    from stretto.core.workflow import nodes, scopes

    try:
        return scopes.leaf(root, name)
    except nodes.GraphError as error:
        raise StrettoError(str(error)) from None


def cycles(given: str | int | Sequence[int]) -> list[int]:
    text = (
        dotted(given) if isinstance(given, Sequence) and not isinstance(given, str) else str(given)
    )
    if not re.fullmatch(r"[0-9]{1,9}([.][0-9]{1,9})*", text):
        raise StrettoError(
            f'Cannot read the cycle "{text}". Give a number from 0, or {LAST}; in nested loops, '
            "a number for each from the outside, like 2.0."
        )
    return list(map(int, text.split(".")))


def dotted(indexes: Sequence[int]) -> str:
    return ".".join(map(str, indexes))


def label(run: StepRecord) -> str:
    return run.step + f" (cycle {dotted(run.cycles)})" * bool(run.cycles)


def current(step: StepStatus) -> str:
    return step.name + f" (cycle {step.cycle})" * (step.cycle is not None)


def states(records: Sequence[StepRecord], status: EnsembleWorkflowStatus | None) -> list[str]:
    """Only a step's latest run can have failed, or be suspended, and the status tells of that."""
    phases = {step.stage: step.phase for step in status.steps} if status else {}
    return [
        phase.lower()
        if (phase := phases.get(run.stage, "")) in ("Failed", "Suspended")
        else ("running" if run.end is None else "succeeded")
        for run in records
    ]


def choose(records: Sequence[StepRecord], node: "Node | None", cycle: Cycle) -> list[StepRecord]:
    """In the order of their start. Fewer indexes than loops mean all the inner cycles."""
    of_step = [run for run in records if node is None or run.step == node.path]
    found, who = of_step, node.path if node else "The workflow"
    if isinstance(cycle, str) and cycle == LAST:
        found = list({run.step: run for run in of_step}.values())
    elif cycle is not None:
        wanted = cycles(cycle)
        if node and len(wanted) > (depth := len(node.loops())):
            where = "no loop" if not depth else "one loop" if depth == 1 else f"{depth} loops"
            raise StrettoError(f"{who} is in {where}, so it has no cycle {dotted(wanted)}.")
        found = [run for run in of_step if run.cycles[: len(wanted)] == wanted]
    if found or (node is None and cycle is None):
        return found
    if not of_step:
        raise NotYetError(f"{who} has not run.")
    had = sorted(run.cycles for run in of_step if run.cycles)
    span = " to ".join(dict.fromkeys(map(dotted, [*had[:1], *had[-1:]])))
    raise NotYetError(
        f"{who} has not run in cycle {dotted(cycles(cycle or 0))}. "
        + (f"Its cycles so far: {span}." if had else "It has had no cycles.")
    )


def obvious(root: "Node", status: EnsembleWorkflowStatus | None) -> "Node":
    """The step that is meant if none is named: the only one that there is, has failed, or runs."""
    leaves = root.leaves()
    if len(leaves) == 1:
        return leaves[0]
    for phases in (("Failed",), ("Running", "Suspended")):
        names = [step.name for step in (status.steps if status else []) if step.phase in phases]
        if len(names) == 1:
            return next(node for node in leaves if node.path == names[0])
        if names:
            break
    listed = ", ".join(node.path for node in leaves[:20]) + " and more" * (len(leaves) > 20)
    raise StrettoError(f"Choose one of the workflow's steps with --step: {listed}.")
