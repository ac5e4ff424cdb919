"""`stretto simulate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from stretto.cli import options, threads
from stretto.cli.check import StandIn
from stretto.cli.report import Picture

if TYPE_CHECKING:
    from stretto.simulator.scenario import Result


def simulate(
    files: options.Files,
    picture: Picture = None,
    table: StandIn = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run a stage on a virtual clock, without a cluster.

    The files hold WorkerPools, one EnsembleStage, and one World that says how long members and
    machines really take. Exits 1 if the stage does not succeed, except with -o json.
    """
    threads.use_one()
    from stretto.cli import scenarios, summary

    scenario = scenarios.read(files, table)
    result, name = scenario.run(), scenario.stage.metadata.name
    failed = result.status.phase == "Failed"
    if output is options.Format.JSON:
        print(json.dumps({"name": name, "status": _status(result)} | summary.as_json(result.trace)))
    else:
        print(*_troubles(result), summary.text(result.trace, failed=failed), sep="\n", flush=True)
        picture = picture or Path(f"{name[:200]}-timeline.png")
    if picture:
        from stretto.cli.picture import write

        stage = scenario.stage.model_copy(update={"status": result.status})
        where = write(picture, stage, result.trace, clock=None)
    if output is options.Format.TEXT:
        print(f"\n{where}")
        raise typer.Exit(0 if result.status.phase == "Succeeded" else 1)


def _status(result: "Result") -> dict[str, Any]:
    """The final status, without its dates: the trace has those times, in seconds."""
    return result.status.model_dump(
        mode="json",
        include={
            "phase": True,
            "members": True,
            "conditions": {"__all__": {"type", "status", "reason", "message"}},
        },
    )


def _troubles(result: "Result") -> list[str]:
    """Why the stage did not succeed."""
    phase, members = result.status.phase, result.status.members
    assert members is not None
    if phase == "Succeeded":
        return []
    how = {"Failed": "failed", "Suspended": "is suspended"}.get(str(phase), "cannot go on")
    lines = {"": f"The stage {how}, with {members.succeeded} of {members.total} members done."}
    for kind in ("Failed", "BudgetExhausted", "Stalled"):
        if found := result.holding(kind):
            label = kind if kind == found.reason else f"{kind} ({found.reason})"
            lines.setdefault(found.message or kind, f"{label}: {found.message}")
    return [*lines.values(), ""]
