"""`stretto simulate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from stretto.cli import options, threads
from stretto.cli.check import StandIn
from stretto.cli.report import Picture

if TYPE_CHECKING:
    from stretto.api.stage import EnsembleStage
    from stretto.api.status import EnsembleStageStatus
    from stretto.api.workflow import EnsembleWorkflow, EnsembleWorkflowStatus
    from stretto.core.journal import Trace

    Status = EnsembleStageStatus | EnsembleWorkflowStatus

_SUMMARIES_HELP = "Here a step's summaries are the World's: steps: {NAME: {summaries: [{...}]}}."


def simulate(
    files: options.Files,
    picture: Picture = None,
    table: StandIn = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a stage or a workflow on a virtual clock, without a cluster.

    The files hold WorkerPools, one EnsembleStage or EnsembleWorkflow, and one World that says how
    long members and machines really take. Exits 1 if it does not succeed, except with -o json.
    """
    threads.use_one()
    from stretto.api.workflow import EnsembleWorkflowStatus
    from stretto.cli import races, summary

    resource, trace, status = _run(files, table or [])
    name, failed = resource.metadata.name, status.phase == "Failed"
    workflow = status if isinstance(status, EnsembleWorkflowStatus) else None
    if output is options.Format.JSON:
        told = summary.as_json(trace, workflow=workflow)
        print(json.dumps({"name": name, "status": _status(status)} | told))
    else:
        text = summary.text(trace, failed=failed, workflow=workflow)
        print(*_troubles(status), text, sep="\n", flush=True)
        if not isinstance(status, EnsembleWorkflowStatus) and status.tuning:
            print(f"\n{races.text(status.tuning)}")
        picture = picture or Path(f"{name[:200]}-timeline.png")
    if picture:
        from stretto.cli.picture import write

        where = write(picture, resource.model_copy(update={"status": status}), trace, clock=None)
    if output is options.Format.TEXT:
        print(f"\n{where}")
        raise typer.Exit(0 if status.phase == "Succeeded" else 1)


def _run(
    files: list[Path], tables: list[Path]
) -> "tuple[EnsembleStage | EnsembleWorkflow, Trace, Status]":
    from stretto.api.workflow import EnsembleWorkflow
    from stretto.cli import scenarios
    from stretto.manifests import reading

    found = reading.read(files, scenarios.KINDS)
    if found.of(EnsembleWorkflow):
        whole = scenarios.of_workflow(found, tables)
        return whole.workflow, *whole.run()
    scenario = scenarios.of_stage(found, tables)
    return scenario.stage, *scenario.run()


def _status(status: "Status") -> dict[str, Any]:
    """The final status, without its dates: the trace has those times, in seconds."""
    return status.model_dump(
        mode="json",
        include={
            "phase": True,
            "members": True,
            "steps": True,
            "tuning": True,
            "conditions": {"__all__": {"type", "status", "reason", "message"}},
        },
    )


def _troubles(status: "Status") -> list[str]:
    """Why it did not succeed."""
    from stretto.api.status import EnsembleStageStatus

    if status.phase == "Succeeded":
        return []
    how = {"Failed": "failed", "Suspended": "is suspended"}.get(str(status.phase), "cannot go on")
    lines = {"": f"The workflow {how}."}
    if isinstance(status, EnsembleStageStatus) and (members := status.members):
        lines = {"": f"The stage {how}, with {members.succeeded} of {members.total} members done."}
    holding = {each.type: each for each in status.conditions if each.status == "True"}
    for kind in ("Failed", "BudgetExhausted", "Stalled"):
        if found := holding.get(kind):
            label = kind if kind == found.reason else f"{kind} ({found.reason})"
            lines.setdefault(found.message or kind, f"{label}: {found.message}")
            if found.reason == "ExpressionFailed":
                lines[found.reason] = _SUMMARIES_HELP
    return [*lines.values(), ""]
