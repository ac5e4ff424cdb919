"""Before there is any worker: reads tables, and checks what the schema could not."""

import asyncio
from collections.abc import Iterable

from stretto.api import configmaps
from stretto.api.members import TableSource
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.api.workflow import EnsembleWorkflow
from stretto.controller.client import CONFIG_MAPS, ApiError
from stretto.controller.context import Context
from stretto.controller.errors import RefusedError, StalledError
from stretto.controller.pods import Applied
from stretto.core import vetting
from stretto.core.admission import Problem
from stretto.core.design import Design
from stretto.core.workflow import graph
from stretto.core.workflow import vetting as step_vetting
from stretto.core.workflow.nodes import GraphError, Node
from stretto.parameters import tables
from stretto.parameters.table import Table, TableError


async def of_stage(context: Context, stage: EnsembleStage) -> Design:
    """Raises RefusedError for what has to be written anew, StalledError for what can be mended."""
    spec, source = stage.spec, stage.spec.members.table
    _refuse(vetting.problems(spec, None))
    read = await table(context, stage, "", spec, source) if source else None
    design = await asyncio.to_thread(vetting.design, spec, read)
    if isinstance(design, Problem):
        raise _refusal(design)
    _refuse(vetting.problems(spec, design))
    _refuse(await _rendering_problems(context, stage, spec, design))
    return design


async def graph_of(workflow: EnsembleWorkflow) -> Node:
    try:
        return await asyncio.to_thread(graph.build, workflow.spec)
    except GraphError as error:
        raise _refusal(Problem(error.path, "InvalidSteps", str(error))) from error


async def of_workflow(
    context: Context, workflow: EnsembleWorkflow, root: Node
) -> dict[str, Design]:
    """By path, for the steps whose members do not come from other steps. Raises as `of_stage`."""
    _refuse(step_vetting.problems(workflow.spec, root, {}))
    read = {}
    for node in root.leaves():
        if node.table is None and (source := node.spec.members.table):
            read[node] = await table(context, workflow, node.path, node.spec, source)
    designs = await asyncio.to_thread(step_vetting.designs, root, read)
    if isinstance(designs, Problem):
        raise _refusal(designs)
    _refuse(step_vetting.problems(workflow.spec, root, designs))
    for node in root.leaves():
        found = await _rendering_problems(context, workflow, node.spec, designs.get(node))
        _refuse(step_vetting.located(node, problem) for problem in found)
    return {node.path: design for node, design in designs.items()}


async def table(
    context: Context, owner: Applied, step: str, spec: EnsembleStageSpec, source: TableSource
) -> Table:
    """A stage has no `step`. Raises as `of_stage`."""
    try:
        if source.config_map:
            held = await _config_map(context, owner, source.config_map)
            return await asyncio.to_thread(configmaps.table, source, held)
        assert source.path
        content = await context.readers.read(owner, step, spec, source.path)
        name = source.path.rpartition("/")[2]
        return await asyncio.to_thread(
            tables.read, content, name, sheet=source.sheet, decimal=source.decimal
        )
    except TableError as error:
        raise RefusedError("InvalidTable", str(error)) from error


async def _rendering_problems(
    context: Context, owner: Applied, spec: EnsembleStageSpec, design: Design | None
) -> list[Problem]:
    """Without a design it still waits for each ConfigMap, which the pods will mount."""
    found, at_hand = list[Problem](), dict[int, vetting.Held]()
    for index, given in enumerate(spec.inputs):
        if given.config_map and not found:
            held = await _config_map(context, owner, given.config_map)
            at_hand[index] = held, held.__getitem__
            if design is not None:
                found += vetting.rendered(spec, index, at_hand[index], design)
    return found or list(vetting.unused(spec, at_hand))


async def _config_map(context: Context, owner: Applied, name: str) -> dict[str, bytes]:
    try:
        found = await context.client.find(CONFIG_MAPS.path(owner.metadata.namespace, name))
    except ApiError as error:
        if error.transient:
            raise
        message = f"The operator needs the right to get ConfigMaps, and lacks it: {error}"
        raise StalledError("ConfigMapRefused", message) from error
    if found is None:
        noun = "stage" if isinstance(owner, EnsembleStage) else "workflow"
        message = f'There is no ConfigMap "{name}". Create it; the {noun} then goes on.'
        raise StalledError("MissingConfigMap", message)
    return configmaps.files(found)


def _refuse(problems: Iterable[Problem]) -> None:
    for problem in problems:
        raise _refusal(problem)


def _refusal(problem: Problem) -> RefusedError:
    return RefusedError(problem.reason, f"{'.'.join(map(str, problem.path))}: {problem.message}")
