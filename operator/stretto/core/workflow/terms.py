"""The EnsembleStage that a run of a step is: its spec, with all that the workflow adds."""

from typing import Any

from stretto.api import units
from stretto.api.base import Metadata
from stretto.api.files import Input
from stretto.api.stage import EnsembleStage, EnsembleStageSpec
from stretto.core import edits
from stretto.core.workflow import holders
from stretto.core.workflow.amendments import amended
from stretto.core.workflow.holders import Run
from stretto.core.workflow.nodes import Node
from stretto.core.workflow.state import Workflow


def of_step(workflow: Workflow, node: Node, run: Run) -> EnsembleStage:
    spec = amended(workflow.spec, node)
    changes: dict[str, Any] = {"inputs": [given for given, _ in inputs(node, run)]}
    if run.table and spec.members.table:
        table = spec.members.table.model_copy(update={"path": run.table})
        changes["members"] = spec.members.model_copy(update={"table": table})
    if spec.when_late == "Fail" and spec.deadline is None and workflow.deadline is not None:
        changes["deadline"] = units.rfc3339(workflow.deadline)
    name = holders.run_name(workflow, node, run.cycles)
    return _stage(workflow, name, holders.run_uid(workflow.uid, run.number), spec, changes)


def of_bench(workflow: Workflow, node: Node) -> EnsembleStage:
    """Workers that it asks for are built for this step."""
    spec = amended(workflow.spec, node)
    own: dict[str, Any] = {"deadline": None, "budget": None, "pools": None}
    if spec.template.disk is None and not spec.template.spans:
        own["tuning"] = None
        # The pod is the same for members of any size, and so may be on a pool that fits only some.
        sizes: dict[str, Any] = {"cores": None, "memory": None, "resources": {}, "mpi": None}
        own["template"] = spec.template.model_copy(update=sizes)
    uid, name = f"{workflow.uid}-bench-{node.pod}", workflow.resource.metadata.name
    return _stage(workflow, name, uid, spec, own)


def _stage(
    workflow: Workflow, name: str, uid: str, spec: EnsembleStageSpec, changes: dict[str, Any]
) -> EnsembleStage:
    changes |= {"suspend": not workflow.active, "rerun": workflow.rerun or None}
    metadata = Metadata(name=name, namespace=workflow.resource.metadata.namespace, uid=uid)
    return EnsembleStage(metadata=metadata, spec=spec.model_copy(update=changes))


def inputs(node: Node, run: Run) -> list[tuple[Input, str | None]]:
    """Each input, and the directory of the step that it is from, if any."""
    found: list[tuple[Input, str | None]] = []
    resolved = dict(zip(node.inputs, zip(run.sources, run.singles, strict=True), strict=True))
    for index, given in enumerate(node.spec.inputs):
        if index not in resolved:
            found.append((given, None))
            continue
        (directory, single), source = resolved[index], node.inputs[index]
        if directory is not None:
            member = None if source.everyone else "0" if single else "{{ member }}"
            path = "/".join(filter(None, (directory, "members", member, source.path)))
            found.append((given.model_copy(update={"path": path}), directory))
    return found


def pass_on(workflow: Workflow, now: float) -> None:
    """After the workflow has been edited, or has ended."""
    for step in workflow.running.values():
        before = step.rerun
        edits.apply(step, of_step(workflow, step.node, step.run), now)
        step.basis, step.starved = None, False
        step.shown &= step.rerun == before
    for bench in workflow.benches.values():
        bench.resource = of_bench(workflow, bench.node)
        bench.wake_by(now)
    workflow.stir(now)
