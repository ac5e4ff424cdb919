"""What `--picture` writes for `report` and `simulate`: a timeline, or a whole page."""

from collections.abc import Sequence
from pathlib import Path

from stretto.api.stage import EnsembleStage
from stretto.api.workflow import EnsembleWorkflow
from stretto.client import ending
from stretto.core.journal import AttemptRecord, Trace


def write(
    path: Path,
    stage: EnsembleStage | EnsembleWorkflow,
    trace: Trace,
    *,
    running: Sequence[AttemptRecord] = (),
    clock: float | None,
) -> str:
    """Returns a line that says where it is. What was simulated has no `clock`."""
    if path.suffix.lower() in (".html", ".htm"):
        from stretto.cli.page import document, stages

        document.save(stages.page(stage, trace, running, clock), path)
        return f"Page: {path}"
    from stretto.cli import drawing, timeline

    title = stage.metadata.name + " (simulated)" * (clock is None)
    workflow = stage.status if isinstance(stage, EnsembleWorkflow) else None
    figure = timeline.figure(
        trace, title, failed=ending.failed(stage), running=running, workflow=workflow
    )
    drawing.save(figure, path, endings=".png, .svg, .pdf or .html")
    return f"Timeline: {path}"
