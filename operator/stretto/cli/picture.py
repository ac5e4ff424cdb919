"""What `--picture` writes for `report` and `simulate`: a timeline, or a whole page."""

from collections.abc import Sequence
from pathlib import Path

from stretto.api.stage import EnsembleStage
from stretto.client import ending
from stretto.core.journal import AttemptRecord, Trace


def write(
    path: Path,
    stage: EnsembleStage,
    trace: Trace,
    *,
    running: Sequence[AttemptRecord] = (),
    clock: float | None,
) -> str:
    """Returns a line that says where it is. A simulated stage has no `clock`."""
    if path.suffix.lower() in (".html", ".htm"):
        from stretto.cli.page import document, stages

        document.save(stages.page(stage, trace, running, clock), path)
        return f"Page: {path}"
    from stretto.cli import drawing, timeline

    title = stage.metadata.name + " (simulated)" * (clock is None)
    figure = timeline.figure(trace, title, failed=ending.failed(stage), running=running)
    drawing.save(figure, path, endings=".png, .svg, .pdf or .html")
    return f"Timeline: {path}"
