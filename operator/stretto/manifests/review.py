"""What is wrong with manifests that the API server would accept."""

import contextlib
import re
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation

from yaml import MappingNode, ScalarNode

from stretto.api import units
from stretto.api.members import Members, text
from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import admission
from stretto.manifests.documents import FieldPath
from stretto.manifests.reading import Document, Manifests, Problem


def problems(found: Manifests, now: float) -> list[Problem]:
    """Those of the objects together, and of how they are written."""
    stages = found.of(EnsembleStage)
    pools = {d.resource.metadata.name: d.resource.spec for d in found.of(WorkerPool)}
    result = list(_repeated(found))
    for stage in stages:
        result += about_stage(stage, now)
        # With no pools here they are the cluster's; with a refused one, the list is not whole.
        if pools and "WorkerPool" not in found.refused:
            unfit = admission.problems(stage.resource.spec, pools)
            result += [stage.problem(problem.path, problem.message) for problem in unfit]
    return result


def _repeated(found: Manifests) -> Iterator[Problem]:
    first: dict[tuple[str, str, str], Problem] = {}
    for document in found.documents:
        kind, metadata = document.resource.kind, document.resource.metadata
        if document.tree.find(("metadata", "name"))[1] is None:
            continue
        here = document.problem(("metadata", "name"), "", warning=True)
        earlier = first.setdefault((kind, metadata.namespace, metadata.name), here)
        if earlier is not here:
            yield here._replace(
                message=f"This would replace the {kind} of the same name at "
                f"{earlier.file}:{earlier.line}. Rename one."
            )


def overdue(
    document: Document[EnsembleStage] | Document[EnsembleWorkflow], now: float
) -> Iterator[Problem]:
    deadline = document.resource.spec.deadline_time(now)
    if deadline is not None and deadline <= now:
        when = f"passed {units.span(now - deadline)} ago" if deadline < now else "leaves no time"
        message = f"The deadline {when}, so nothing would be rented for it. Set a later one."
        yield document.problem(("spec", "deadline"), message, warning=True)


def about_stage(document: Document[EnsembleStage], now: float) -> Iterator[Problem]:
    spec = document.resource.spec
    yield from overdue(document, now)
    if (spec.outputs or spec.keep) and spec.store is None:
        message = "There is no store, so these files would not be kept. Add spec.store."
        field = "outputs" if spec.outputs else "keep"
        yield document.problem(("spec", field), message, warning=True)
    yield from _retyped(document)
    yield from _renamed(document, ("spec", "template", "env"), warning=True)
    rows = (("list", index) for index in range(len(spec.members.list or [])))
    for path in (("grid",), ("sample",), *rows):
        yield from _renamed(document, ("spec", "members", *path), warning=False)


def _renamed(
    document: Document[EnsembleStage], path: FieldPath, *, warning: bool
) -> Iterator[Problem]:
    node = document.find(path)[1]
    for key, _ in node.value if isinstance(node, MappingNode) else []:
        bare = isinstance(key, ScalarNode) and not key.style
        if bare and key.value.lower() in ("y", "n", "yes", "no", "on", "off"):
            message = f'YAML reads the name {key.value} as true or false. Write "{key.value}".'
            problem = document.problem((*path, key.value), message, warning=warning)
            yield problem._replace(line=key.start_mark.line + 1)


def _retyped(document: Document[EnsembleStage]) -> Iterator[Problem]:
    """Bare values that would reach the member as something else than the same number or word."""
    for path, value in _values(document.resource.spec.members):
        if isinstance(value, str):
            continue
        node = document.find(("spec", "members", *path))[1]
        if not isinstance(node, ScalarNode) or node.value == (given := text(value)):
            continue
        with contextlib.suppress(InvalidOperation):
            if Decimal(node.value) == Decimal(given) and not re.match(r"0[0-9]", node.value):
                continue
        message = f'The member would get {given}. To keep it as typed, write "{node.value}".'
        yield document.problem(("spec", "members", *path), message, warning=True)


def _values(members: Members) -> Iterator[tuple[FieldPath, str | float]]:
    for name, values in (members.grid or {}).items():
        yield from ((("grid", name, index), value) for index, value in enumerate(values))
    for index, row in enumerate(members.list or []):
        yield from ((("list", index, name), value) for name, value in row.items())
    for name, law in members.sample.items():
        choices = enumerate(law.choice or [])
        yield from ((("sample", name, "choice", index), value) for index, value in choices)
