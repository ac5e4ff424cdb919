"""Reads a workflow's steps, which no schema can check, into a tree."""

import json
from typing import Any, NamedTuple, TypeVar

from pydantic import ValidationError

from stretto.api.base import Model
from stretto.api.stage import EnsembleStageSpec
from stretto.api.workflow import (
    MAX_CYCLES,
    MAX_LEVELS,
    MAX_STEPS,
    EnsembleWorkflowSpec,
    Step,
    StepInput,
    StepTable,
)
from stretto.core.workflow import links
from stretto.core.workflow.expressions import CYCLE, Expression, ExpressionError, identifier
from stretto.core.workflow.nodes import FieldPath, GraphError, Node

_WORKFLOWS_OWN = ("store", "suspend", "rerun", "ttlAfterFinished")

Parsed = TypeVar("Parsed", bound=Model)


class _Limits(NamedTuple):
    level: int
    cycles: int


def build(spec: EnsembleWorkflowSpec) -> Node:
    """Returns the root. Raises GraphError."""
    root, written = Node("", ("spec",), None), dict[Node, links.Written]()
    _add_children(root, spec.steps, spec, written, _Limits(0, 1))
    links.link(root, written)
    _sort_into_pods(root.leaves())
    return root


def _add_children(
    group: Node,
    steps: list[Step],
    workflow: EnsembleWorkflowSpec,
    written: dict[Node, links.Written],
    limits: _Limits,
) -> None:
    for index, step in enumerate(steps):
        where = (*group.where, "steps", index)
        inner = _Limits(
            limits.level + 1, limits.cycles * ((step.repeat and step.repeat.times) or 1)
        )
        _check_place(group, step, where, len(written), inner)
        node = Node(step.name, where, group, step.repeat, _compile(step.when, (*where, "when")))
        node.until = _compile(
            step.repeat.until if step.repeat else None, (*where, "repeat", "until")
        )
        group.children.append(node)
        written[node] = links.Written(step, {}, None)
        if step.spec is not None:
            written[node] = _read_spec(node, step, step.spec, workflow)
            continue
        nested = [_parse(Step, s, (*where, "steps", i)) for i, s in enumerate(step.steps or [])]
        _add_children(node, nested, workflow, written, inner)


def _check_place(group: Node, step: Step, where: FieldPath, before: int, limits: _Limits) -> None:
    if before >= MAX_STEPS:
        message = f"A workflow may have {MAX_STEPS} steps, groups included."
        raise GraphError(where, f"{message} Use repeat, or split it.")
    if step.steps and limits.level > MAX_LEVELS:
        message = f"Groups may be nested {MAX_LEVELS} levels deep. Move these steps outward."
        raise GraphError((*where, "steps"), message)
    if limits.cycles > MAX_CYCLES:
        message = f"With the loops around it this makes {limits.cycles:,} cycles, and the limit is"
        raise GraphError((*where, "repeat", "times"), f"{message} {MAX_CYCLES:,}. Lower times.")
    if identifier(step.name).lower() in (identifier(c.name).lower() for c in group.children):
        message = f'Another step in this list is called "{step.name}", or nearly. Rename one.'
        raise GraphError((*where, "name"), message)
    if step.name == CYCLE:
        raise GraphError((*where, "name"), f"{CYCLE} is a name of Stretto's own. Choose another.")


def _compile(text: str | None, where: FieldPath) -> Expression | None:
    try:
        return Expression(text) if text else None
    except ExpressionError as error:
        raise GraphError(where, str(error)) from None


def _read_spec(
    node: Node, step: Step, given: dict[str, Any], workflow: EnsembleWorkflowSpec
) -> links.Written:
    where = (*node.where, "spec")
    for name in _WORKFLOWS_OWN:
        if name in given:
            raise GraphError((*where, name), f"{name} is for the whole workflow. Move it there.")
    spec: dict[str, Any] = given | {"store": workflow.store}
    node.written = frozenset(given)
    inputs, table = {}, None
    if isinstance(listed := spec.get("inputs"), list):
        spec["inputs"] = list(listed)
        for index, each in enumerate(listed):
            if _names_a_step(each):
                found = inputs[index] = _parse(StepInput, each, (*where, "inputs", index))
                stand_in = {"path": found.path or found.step, "to": found.to}
                spec["inputs"][index] = stand_in | {"render": found.render}
    if isinstance(members := spec.get("members"), dict) and _names_a_step(members.get("table")):
        table = _parse(StepTable, members["table"], (*where, "members", "table"))
        source = {"path": table.path, "sheet": table.sheet, "decimal": table.decimal}
        spec["members"] = members | {"table": source}
    node.declared = _parse(EnsembleStageSpec, spec, where)
    return links.Written(step, inputs, table)


def _names_a_step(source: object) -> bool:
    return isinstance(source, dict) and not source.keys().isdisjoint(("step", "firstCycle"))


def _parse(model: type[Parsed], given: object, where: FieldPath) -> Parsed:
    try:
        return model.model_validate(given, by_name=False)
    except ValidationError as error:
        first = error.errors()[0]
        inner = ".".join(map(str, first["loc"]))
        message = first["msg"].removeprefix("Value error, ").rstrip(".")
        raise GraphError(where, f"{inner}: {message}." if inner else f"{message}.", error) from None


def _sort_into_pods(leaves: list[Node]) -> None:
    """A pod mounts the ConfigMaps of all the steps that it may serve, but no other's Secrets."""
    kinds: dict[str, list[Node]] = {}
    for node in leaves:
        template, inputs = node.spec.template, node.spec.inputs
        fields = {"image", "pod_template", "disk"} | (
            {"cores", "memory"} if template.disk else set()
        )
        secrets = {given.s3.secret_name if given.s3 else given.secret for given in inputs}
        key = [template.model_dump(include=fields), sorted(filter(None, secrets)), template.spans]
        kinds.setdefault(json.dumps(key, sort_keys=True), []).append(node)
    for number, nodes in enumerate(kinds.values()):
        mounted = {given.mounts: given for node in nodes for given in node.spec.inputs}
        for node in nodes:
            node.pod, node.mounted = number, [given for key, given in mounted.items() if key]
