"""Reads what `simulate` and `plan` work on, and refuses parts that do not fit together."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.cli import step_truths
from stretto.errors import StrettoError
from stretto.manifests import reading, stages
from stretto.manifests.explanations import nearest
from stretto.manifests.reading import Document, M, Manifests, Problem
from stretto.manifests.stages import LoadedStage
from stretto.manifests.workflows import LoadedWorkflow, accepted
from stretto.simulator import workflows
from stretto.simulator.preview import edited
from stretto.simulator.scenario import Scenario, at_time_zero, counted, open_to_all
from stretto.simulator.workflows import WorkflowScenario
from stretto.simulator.world import World

KINDS: Final = (EnsembleStage, EnsembleWorkflow, WorkerPool, World)

_WORLD_HELP = "Add one that says how long each member takes: spec: {memberWork: [300, 280, ...]}."
_STEPS_HELP = "Add one that says how long members take: spec: {steps: {NAME: {memberWork: [300]}}}."


def read(files: Sequence[Path], table: Path | None = None) -> Scenario:
    return of_stage(reading.read(files, KINDS), [table] if table else [])


def of_stage(found: Manifests, tables: Sequence[Path]) -> Scenario:
    stage, pools = stage_and_pools(found, tables)
    world = _only(found, World, _WORLD_HELP)
    _refuse([*_misfits(world, stage), *_unknown_pools(world, pools)])
    return Scenario(pools, stage, world.resource.spec)


def of_workflow(found: Manifests, tables: Sequence[Path]) -> WorkflowScenario:
    loaded, pools = workflow_and_pools(found, tables)
    if not pools:
        raise StrettoError("There is no WorkerPool in the files. Name a file of pools with -f.")
    world, now = _only(found, World, _STEPS_HELP), time.time()
    truths, problems = step_truths.gather(world, loaded)
    _refuse([*problems, *_unknown_pools(world, pools)])
    read = {
        node.path: counted(step.resource, step.design)
        for node, step in loaded.steps.items()
        if step.design and not node.table
    }
    workflow = workflows.without_tables(workflows.at_time_zero(loaded.resource, now), read)
    return WorkflowScenario(
        pools, workflow, world.resource.spec.model_copy(update={"steps": truths})
    )


def stage_and_pools(
    found: Manifests, tables: Sequence[Path]
) -> tuple[EnsembleStage, list[WorkerPool]]:
    """The one stage, as if applied now."""
    _only(found, EnsembleStage, "Add one or an EnsembleWorkflow, or name its file with -f.")
    [loaded] = stages.accepted(found, table=tables[-1] if tables else None)
    return counted_now(loaded, time.time(), "--table"), _pools(found)


def workflow_and_pools(
    found: Manifests, tables: Sequence[Path]
) -> tuple[LoadedWorkflow, list[WorkerPool]]:
    _only(found, EnsembleWorkflow, "")
    if found.of(EnsembleStage):
        raise StrettoError("The files hold both a stage and a workflow. Give only one.")
    [loaded] = accepted(found, tables)
    return loaded, _pools(found)


def counted_now(loaded: LoadedStage, now: float, option: str) -> EnsembleStage:
    if loaded.design is None:
        message = "The number of members is in this table, which is not among the files. "
        way_out = f"Give a copy of it with {option}."
        problem = loaded.document.problem(("spec", "members", "table"), message + way_out)
        raise StrettoError(str(problem))
    inputs = [
        given.model_copy(update={"local": str(loaded.local(given.local))}) if given.local else given
        for given in loaded.resource.spec.inputs
    ]
    return at_time_zero(counted(edited(loaded.resource, inputs=inputs), loaded.design), now)


def _pools(found: Manifests) -> list[WorkerPool]:
    """Of two with one name the later counts."""
    pools = {d.resource.metadata.name: open_to_all(d.resource) for d in found.of(WorkerPool)}
    return list(pools.values())


def _refuse(problems: Sequence[Problem]) -> None:
    if problems:
        raise StrettoError(reading.listing(problems))


def _only(found: Manifests, kind: type[M], way_out: str) -> Document[M]:
    documents = found.of(kind)
    if not documents:
        raise StrettoError(f"There is no {kind.__name__} in the files. {way_out}")
    if len(documents) > 1:
        places = ", ".join(f"{d.file}:{d.tree.find(())[0]}" for d in documents[:10])
        raise StrettoError(f"There is more than one {kind.__name__}: {places}. Give only one.")
    return documents[0]


def _misfits(world: Document[World], stage: EnsembleStage) -> Iterator[Problem]:
    spec, count = world.resource.spec, stage.spec.members.count
    for name, given in (("memberWork", spec.member_work), ("benchmarkError", spec.benchmark_error)):
        if given is not None and len(given) != count:
            message = f"Give one entry for each of the stage's members: {count}, not {len(given)}."
            yield world.problem(("spec", name), message)
    if spec.steps:
        yield world.problem(("spec", "steps"), "This is for a workflow. A stage has memberWork.")


def _unknown_pools(world: Document[World], known: list[WorkerPool]) -> Iterator[Problem]:
    pools = [pool.metadata.name for pool in known]
    for name in world.resource.spec.pools:
        if name not in pools:
            hint = f"The files have {', '.join(pools[:10])}." if pools else "Name its file with -f."
            if guess := nearest(name, pools):
                hint = f'Did you mean "{guess}"?'
            message = f'There is no WorkerPool named "{name}". {hint}'
            yield world.problem(("spec", "pools", name), message)
