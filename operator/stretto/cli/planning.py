"""Works out the options of `stretto plan`, for a stage or a workflow."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stretto.api.pool import WorkerPool
from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.cli import runtimes, scenarios
from stretto.cli.choices import Choices
from stretto.cli.routes import cautions
from stretto.core import admission
from stretto.errors import StrettoError
from stretto.manifests import reading
from stretto.manifests.reading import Manifests
from stretto.simulator import preview, routes, workflow_preview, workflows
from stretto.simulator.preview import Plannable, edited
from stretto.simulator.scenario import open_to_all

_NO_RUNTIME = (
    "Nothing is known yet of how long a member takes: {why}. Give a guess, as in --runtime 5m or "
    "--runtime {pool}=5m; or run a stage of a few members with the same template first."
)
_NO_STEP_RUNTIME = (
    "Nothing is known yet of how long a member takes in {steps}: {why}. Give a guess for each "
    "step, as in --runtime {step}=5m; --runtime 10s is for all that are not named."
)


class Question(NamedTuple):
    tables: Sequence[Path]
    runtimes: Sequence[str]
    spread: float | None
    deadlines: Sequence[float]
    kubeconfig: Path | None
    context: str | None
    namespace: str | None


def choices(files: Sequence[Path], question: Question) -> Choices:
    # A World is let through, so that one file serves both commands. It is not looked at.
    found = reading.read(files, scenarios.KINDS)
    return (_of_workflow if found.of(EnsembleWorkflow) else _of_stage)(found, question)


def _of_stage(found: Manifests, question: Question) -> Choices:
    stage, pools = scenarios.stage_and_pools(found, question.tables)
    pools, namespace, labels = _pools(pools, stage, {"": stage}, question)
    stage = edited(_stored(_placed(stage, namespace)), suspend=False, when_late="Continue")
    pools, assumed = runtimes.assume(pools, stage, question.runtimes, question.spread)
    if not assumed.runtimes:
        raise StrettoError(_NO_RUNTIME.format(why=_why(found, stage), pool=assumed.usable[0]))
    options = preview.options(pools, edited(stage, urgency=None), question.deadlines)
    ranked = routes.routes(pools, stage, labels)
    notes = cautions(pools, assumed.usable, (stage.spec.urgency or "Normal") != "Normal")
    return Choices(stage, {"": assumed}, options, routes=ranked, cautions=notes)


def _of_workflow(found: Manifests, question: Question) -> Choices:
    loaded, pools = scenarios.workflow_and_pools(found, question.tables)
    now = time.time()
    steps = {
        node.path: scenarios.counted_now(step, now, f"--table {node.path}=FILE")
        for node, step in loaded.steps.items()
    }
    pools, namespace, _ = _pools(pools, loaded.resource, steps, question)
    resource = edited(
        _placed(workflows.at_time_zero(loaded.resource, now), namespace), suspend=False
    )
    stored = {path: _stored(_placed(step, namespace)) for path, step in steps.items()}
    resource, steps, pools = workflow_preview.told_apart(resource, stored, pools)
    given = runtimes.by_step(question.runtimes, loaded.root, [p.metadata.name for p in pools])
    assumed = {}
    for path, step in steps.items():
        step = edited(step, deadline=None, when_late="Continue")
        pools, assumed[path] = runtimes.assume(
            pools, step, given[path], question.spread, of_step=True
        )
    if unknown := [path for path, each in assumed.items() if not each.runtimes]:
        named, why = ", ".join(unknown[:20]), _why(found, resource)
        raise StrettoError(_NO_STEP_RUNTIME.format(steps=named, why=why, step=unknown[0]))
    designs = {node.path: step.design for node, step in loaded.steps.items() if step.design}
    subject = workflow_preview.Subject(resource, designs)
    endless = [node.path for node in loaded.root.walk() if node.repeat and not node.repeat.times]
    options = subject.options(pools, question.deadlines)
    return Choices(resource, assumed, options, subject.shares(pools), endless)


def _why(found: Manifests, resource: EnsembleStage | EnsembleWorkflow) -> str:
    if found.of(WorkerPool):
        return "the pools in the files record no run of it (leave them out to ask the cluster)"
    return f"no pool has run this template and these inputs in {resource.metadata.namespace}"


def _placed(resource: Plannable, namespace: str | None) -> Plannable:
    """Pools remember runtimes by namespace."""
    if not namespace or "namespace" in resource.metadata.model_fields_set:
        return resource
    metadata = resource.metadata.model_copy(update={"namespace": namespace})
    return resource.model_copy(update={"metadata": metadata})


def _stored(stage: EnsembleStage) -> EnsembleStage:
    if not any(given.local for given in stage.spec.inputs):
        return stage
    from stretto.client import uploads

    return uploads.as_stored(stage)


def _pools(
    of_files: list[WorkerPool],
    resource: EnsembleStage | EnsembleWorkflow,
    steps: dict[str, EnsembleStage],
    question: Question,
) -> tuple[list[WorkerPool], str | None, dict[str, str] | None]:
    """Those of the files, or else those of the cluster that it may use; and its namespace, with
    that one's labels."""
    if of_files:
        return of_files, question.namespace, None
    written = "namespace" in resource.metadata.model_fields_set
    asked = resource.metadata.namespace if written else question.namespace
    pools, namespace, labels = asyncio.run(
        _from_cluster(question.kubeconfig, question.context, asked)
    )
    specs = {pool.metadata.name: pool.spec for pool in pools}
    closed = [name for name, spec in specs.items() if not spec.admits(labels)]
    if problems := [
        f"{path}: " * bool(path) + problem.message
        for path, step in steps.items()
        for problem in admission.problems(step.spec, specs, closed)
    ]:
        raise StrettoError("\n".join(problems))
    pools = [open_to_all(pool) for pool in pools if pool.metadata.name not in closed]
    if not pools:
        raise StrettoError(f"The namespace {namespace} may use no pool. Choose another with -n.")
    return pools, namespace, labels


async def _from_cluster(
    kubeconfig: Path | None, context: str | None, namespace: str | None
) -> tuple[list[WorkerPool], str, dict[str, str] | None]:
    from stretto.client import remote
    from stretto.controller.client import POOLS
    from stretto.controller.keeper import namespace_labels

    try:
        async with remote.connect("", kubeconfig, context, namespace) as connection:
            listed = await connection.client.find(POOLS.path())
            labels = await namespace_labels(connection.client, connection.namespace)
    except StrettoError as error:
        why = "The files hold no WorkerPool: name one with -f, or the cluster's are used."
        raise StrettoError(f"{why}\n{error}") from error
    if not listed or not listed["items"]:
        raise StrettoError(
            f"Neither the files nor the cluster at {connection.client.server} hold a WorkerPool. "
            "Name a file of pools with -f, or choose another cluster with --context."
        )
    pools = [WorkerPool.model_validate(item, extra="ignore") for item in listed["items"]]
    return pools, connection.namespace, labels
