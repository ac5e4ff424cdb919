"""Lets a workflow go on from the step that failed, perhaps with that step amended."""

import contextlib
import time
from collections.abc import Callable
from typing import Any

from stretto.api.status import MemberFailure
from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowSpec, StepStatus
from stretto.client import ending, naming, runs
from stretto.client import retry as retrying
from stretto.client.remote import RemoteStage, RemoteWorkflow
from stretto.client.retry import Changes, Retried
from stretto.core.workflow import amendments, scopes
from stretto.core.workflow.nodes import GraphError, Node
from stretto.errors import StrettoError


async def retry(
    remote: RemoteStage | RemoteWorkflow,
    changes: Changes,
    step: str | None,
    warn: Callable[[str], None],
) -> Retried:
    """The changes are to `step`, or else to the steps that have failed members."""
    if isinstance(remote, RemoteStage):
        await naming.refuse_steps(remote, step)
        return await retrying.retry(remote, changes, warn)
    workflow = await remote.get()
    status, failures = workflow.status, await troubled(remote, workflow)
    if status and status.phase == "Succeeded":
        return Retried(0, None, f'The workflow "{remote.name}" has succeeded. Nothing to retry.')
    if status is None or not (status.phase == "Failed" or failures):
        said = f'Nothing in "{remote.name}" has failed, and it has not ended. Nothing to retry.'
        edit = f"kubectl edit ensembleworkflow {remote.name} -n {remote.namespace}"
        return Retried(0, None, said + f" To change it as it runs: {edit}" * bool(changes.patch()))

    root = runs.tree(workflow)
    stopped = [each for each in status.steps if each.phase == "Failed" or each.name in failures]
    amended = [runs.leaf(root, name) for name in ([step] if step else [s.name for s in stopped])]
    patch = retrying.reopening(workflow, changes)
    amendment = {k: v for k, v in vars(changes).items() if v is not None and k not in patch}
    if amendment and not amended:
        raise StrettoError(
            f"No step has failed by itself, so name the one to change with --step. "
            f"{ending.message(workflow)}"
        )
    if amendment:
        patch["amendments"] = {_key(workflow.spec, root, node): amendment for node in amended}
    spec = _patched(workflow.spec, patch)
    if changes.memory or changes.disk:
        for node in amended:
            await retrying.check_fit(remote, amendments.amended(spec, node), warn)
    for warning in retrying.doubts_of_terms(workflow, spec, time.time()):
        warn(warning)
    for name, its_failures in failures.items():
        old, new = (
            amendments.amended(each, runs.leaf(root, name)) for each in (workflow.spec, spec)
        )
        for warning in retrying.unmended(its_failures, old, new):
            warn(f"{name}: {warning}")
    await retrying.send(remote, workflow.metadata.uid, patch)
    return _outcome(remote.name, stopped, patch["rerun"])


async def troubled(
    remote: RemoteWorkflow, workflow: EnsembleWorkflow
) -> dict[str, list[MemberFailure]]:
    """The steps that are not over and have failed members, each with its first failures."""
    found = {}
    for step in workflow.status.steps if workflow.status else []:
        over = step.phase in ("Pending", "Succeeded", "Skipped")
        if step.stage and step.members and step.members.failed and not over:
            stage = await RemoteStage(remote.client, remote.namespace, step.stage).find()
            found[step.name] = stage.status.failures if stage and stage.status else []
    return found


def _key(spec: EnsembleWorkflowSpec, root: Node, node: Node) -> str:
    """The step may have been amended under a shorter name, and only its first amendment counts."""
    for name in spec.amendments:
        with contextlib.suppress(GraphError):
            if scopes.leaf(root, name) is node:
                return name
    return node.path


def _patched(spec: EnsembleWorkflowSpec, patch: dict[str, Any]) -> EnsembleWorkflowSpec:
    before = spec.manifest()
    amendments = dict(before.get("amendments", {}))
    for name, amendment in patch.get("amendments", {}).items():
        amendments[name] = amendments.get(name, {}) | amendment
    return EnsembleWorkflowSpec.model_validate(before | patch | {"amendments": amendments})


def _outcome(name: str, stopped: list[StepStatus], rerun: int) -> Retried:
    again = sum(
        counts.total - counts.succeeded if step.phase == "Failed" else counts.failed
        for step in stopped
        if (counts := step.members)
    )
    where = ", ".join(runs.current(step) for step in stopped) or "where it stopped"
    members = f": {again:,} {'member runs' if again == 1 else 'members run'} again" * bool(again)
    return Retried(again, rerun, f'"{name}" goes on from {where}{members}.')
