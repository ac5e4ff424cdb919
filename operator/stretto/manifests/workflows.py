"""Workflows checked as the operator would, and each of their steps as a stage."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Any

from stretto.api.pool import WorkerPool, WorkerPoolSpec
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.core import admission
from stretto.core.workflow import amendments, graph, scopes, vetting
from stretto.core.workflow.nodes import FieldPath, GraphError, Node, Source
from stretto.errors import StrettoError
from stretto.manifests import reading, review, stages
from stretto.manifests.reading import Document, Manifests, Problem
from stretto.manifests.stages import LoadedStage
from stretto.parameters.names import hint


@dataclass(frozen=True)
class LoadedWorkflow:
    document: Document[EnsembleWorkflow]
    root: Node
    steps: Mapping[Node, LoadedStage]
    """In them, what comes from another step has a stand-in path."""

    @property
    def resource(self) -> EnsembleWorkflow:
        return self.document.resource

    @property
    def data(self) -> dict[str, Any]:
        return self.document.data

    def local(self, path: str) -> Path:
        return self.document.local(path)


def named(root: Node, name: str, option: str) -> Node:
    """The step that a command's option means."""
    try:
        return scopes.leaf(root, name)
    except GraphError as error:
        raise StrettoError(f"{option}: {error}") from None


def accepted(found: Manifests, tables: Sequence[Path] = ()) -> list[LoadedWorkflow]:
    """Like `examine`, but a problem ends the command, and warnings go to standard error."""
    loaded, problems = examine(found, tables)
    reading.heed([*review.problems(found, time.time()), *problems])
    return loaded


def examine(
    found: Manifests, tables: Sequence[Path] = ()
) -> tuple[list[LoadedWorkflow], list[Problem]]:
    """Of `tables`, `STEP=FILE` stands for that step's, and a mere file for any that is not here."""
    loaded, problems, now = [], [], time.time()
    pools = {d.resource.metadata.name: d.resource.spec for d in found.of(WorkerPool)}
    for document in found.of(EnsembleWorkflow):
        try:
            root = graph.build(document.resource.spec)
        except GraphError as error:
            problems.append(document.problem(error.path, str(error)))
            continue
        steps, copies, own = {}, _copies(root, tables), list(review.overdue(document, now))
        rendered = [given for node in root.leaves() for given in node.spec.inputs if given.render]
        for node in root.leaves():
            step = LoadedStage(_as_stage(document, node), found.others)
            copy = copies.get(node) or (None if step.has_table else copies.get(None))
            steps[node], of_table = stages.with_design(step, copy)
            own += [*of_table, *stages.input_problems(steps[node], rendered), *_unkept(node, step)]
            own += review.about_stage(step.document, now)
        loaded.append(workflow := LoadedWorkflow(document, root, steps))
        known = {node: step.design for node, step in steps.items() if step.design}
        refusals = vetting.problems(document.resource.spec, root, known)
        if pools and "WorkerPool" not in found.refused:
            refusals += unfit(workflow, pools)
        own += [document.problem(each.path, each.message) for each in refusals]
        problems += sorted(own, key=lambda problem: problem.line or 0)
    return loaded, problems


def unfit(
    workflow: LoadedWorkflow, pools: Mapping[str, WorkerPoolSpec], closed: Sequence[str] = ()
) -> list[admission.Problem]:
    """A fault in the workflow's own `pools` is told once, and not for each step."""
    found = (
        problem
        if problem.path[1] == "pools" and "pools" not in node.written
        else vetting.located(node, problem)
        for node, step in workflow.steps.items()
        for problem in admission.problems(step.resource.spec, pools, closed)
    )
    return list(dict.fromkeys(found))


def _as_stage(workflow: Document[EnsembleWorkflow], node: Node) -> Document[EnsembleStage]:
    resource = workflow.resource
    stage = EnsembleStage(metadata=resource.metadata, spec=amendments.amended(resource.spec, node))
    return Document(stage, workflow.file, workflow.tree, workflow.data, within=node.where)


def _copies(root: Node, tables: Sequence[Path]) -> dict[Node | None, Path]:
    found: dict[Node | None, Path] = {}
    for given in tables:
        name, equals, file = str(given).partition("=")
        if not equals or given.exists():
            found[None] = given
        elif (node := named(root, name, "--table")).spec.members.table is None:
            raise StrettoError(f"--table: {node.path} has no members.table for it to stand for.")
        else:
            found[node] = Path(file).expanduser()
    return found


def _unkept(node: Node, step: LoadedStage) -> Iterator[Problem]:
    """A file that is taken from a step which does not keep it would be missed hours later."""
    places: dict[FieldPath, Source | None] = {("members", "table"): node.table}
    places |= {("inputs", index): source for index, source in node.inputs.items()}
    for place, source in places.items():
        if source is None or source.path is None:
            continue
        for giver in filter(None, (source.node, source.first)):
            kept = [*giver.spec.outputs, *giver.spec.keep]
            if not any(_may_overlap(source.path, pattern) for pattern in kept):
                message = f"{giver.path} does not keep {source.path}. {hint(source.path, kept)}"
                way_out = " Or add it to that step's outputs."
                yield step.document.problem(
                    ("spec", *place, "path"), message + way_out, warning=True
                )


def _may_overlap(path: str, pattern: str) -> bool:
    for part, wanted in zip(PurePosixPath(path).parts, PurePosixPath(pattern).parts, strict=False):
        if "**" in wanted or "{{" in part + wanted:
            return True
        if not fnmatchcase(part, wanted):
            return False
    return True
