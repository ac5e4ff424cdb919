"""What CEL sees of the steps that have run."""

import json
from typing import Any

from stretto.core.workflow import scopes
from stretto.core.workflow.expressions import CYCLE, Expression, ExpressionError, identifier
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Workflow

_PHASES = {"pending": "Pending", "running": "Running", "done": "Succeeded", "skipped": "Skipped"}


def holds(workflow: Workflow, expression: Expression, scope: Node) -> bool:
    """Raises ExpressionError."""
    known, cycles = scopes.visible(scope), workflow.cycles(scope)
    values: dict[str, object] = {CYCLE: cycles[-1] if cycles else 0}
    for name in expression.variables:
        if name in known:
            values[name] = _of(workflow, known[name], expression)
    return expression.holds(values)


def _of(workflow: Workflow, node: Node, expression: Expression) -> dict[str, Any]:
    place = workflow.places[node]
    value: dict[str, Any] = {"phase": _PHASES[place.state], "cycles": place.runs}
    if node.children:
        return value | {identifier(c.name): _of(workflow, c, expression) for c in node.children}
    if (latest := place.latest) is None:
        return value
    value["members"] = {name: getattr(latest, name) for name in ("total", "succeeded", "failed")}
    listed = "summaries" in expression.text and identifier(node.name) in expression.text
    if node not in workflow.summaries or not (listed or latest.size == 1):
        return value
    if (summaries := workflow.summaries[node]) is None:
        raise ExpressionError(
            f"the summaries of {node.path} are over the 4 MiB that the ledger keeps. Let a step "
            "gather what is needed, and read its summary"
        )
    value["summaries"] = [_parse(summaries[member]) for member in sorted(summaries)]
    if latest.size == 1:
        value["summary"] = (value["summaries"] or [{}])[0]
    return value


def _parse(text: str) -> object:
    """A worker may have written anything, and CEL's integers have 64 bits."""
    try:
        return json.loads(text, parse_int=lambda s: int(s) if len(s) < 19 else float(s))
    except (ValueError, RecursionError):
        return {}
