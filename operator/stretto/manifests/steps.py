"""The mistakes in the fields of a workflow's steps, which the API server keeps unread."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import ValidationError

from stretto.api.files import Input
from stretto.api.members import Members, TableSource
from stretto.api.stage import EnsembleStageSpec
from stretto.api.workflow import (
    MAX_LEVELS,
    MAX_STEPS,
    EnsembleWorkflowSpec,
    Step,
    StepInput,
    StepTable,
)
from stretto.core.workflow import graph
from stretto.core.workflow.nodes import GraphError
from stretto.manifests.documents import FieldPath, Tree
from stretto.manifests.explanations import explain

_NAME_HELP = "A step's name starts with a lower-case letter, and has only letters, digits, - and _."


# These validate nothing. They hold every field that may be written, for the explanations.
class _Input(StepInput, Input):
    pass


class _Table(StepTable, TableSource):
    pass


class _Members(Members):
    table: _Table | None = None


class _Spec(EnsembleStageSpec):
    members: _Members
    inputs: list[_Input]  # type: ignore[assignment]


class _Step(Step):
    spec: _Spec | None = None  # type: ignore[assignment]


def is_in_a_step(path: FieldPath) -> bool:
    return path[:2] == ("spec", "steps") and len(path) > 2


def flaws(workflow: dict[str, Any], tree: Tree) -> Iterator[tuple[FieldPath, str]]:
    """Of all steps at once, where the operator would stop at the first."""
    for where, given in islice(_walk(workflow.get("spec"), ("spec",), 0), MAX_STEPS + 1):
        errors = dict(_errors(given))
        for at, error in errors.items():
            found = dict(explain(error, _Step, tree, within=where, at=at))
            for details in error.errors():
                path = (*where, *at, *details["loc"])
                if message := _of_steps_alone(error.title, details["type"], path, details["input"]):
                    found[path] = message
            yield from found.items()


def _walk(group: object, where: FieldPath, level: int) -> Iterator[tuple[FieldPath, object]]:
    listed = group.get("steps") if isinstance(group, dict) and level <= MAX_LEVELS else None
    for index, step in enumerate(listed if isinstance(listed, list) else ()):
        yield (*where, "steps", index), step
        yield from _walk(step, (*where, "steps", index), level + 1)


def _errors(given: object) -> Iterator[tuple[FieldPath, ValidationError]]:
    """Each with the path in the step to what it is about."""
    try:
        Step.model_validate(given, by_alias=True, by_name=False)
    except ValidationError as error:
        yield (), error
    if isinstance(given, dict) and isinstance(spec := given.get("spec"), dict):
        try:
            graph.build(EnsembleWorkflowSpec(steps=[Step(name="alone", spec=spec)]))
        except GraphError as error:
            if error.cause:
                yield error.path[3:], error.cause


def _of_steps_alone(model: str, kind: str, path: FieldPath, value: object) -> str | None:
    if model == Step.__name__ and kind == "string_pattern_mismatch":
        inside = "." in str(value) and path[-1] != "name"
        return _NAME_HELP + " For a step inside a group, name the group." * inside
    if kind != "extra_forbidden":
        return None
    shape = _Table if path[-3:-1] == ("members", "table") else _Input
    known = path[-1] in {field.alias for field in shape.model_fields.values()}
    if known and model in (StepInput.__name__, StepTable.__name__):
        return "This does not go with step. Keep one of the two."
    if known and (shape is _Table or path[-3] == "inputs"):
        return "This is for another step's outputs. Name that step in step, or remove this."
    return None
