"""Shows a transfer on standard error: as a bar in a terminal, and as a few lines elsewhere."""

import contextlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from stretto.api import units
from stretto.cli import terminal
from stretto.client.download import Downloaded, Progress

_QUIET_SECONDS = 5


@contextlib.contextmanager
def shown(verb: str = "Downloading") -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _lines(verb)
        return
    from rich import progress
    from rich.console import Console

    columns = progress.DownloadColumn(binary_units=True), progress.TimeRemainingColumn()
    with progress.Progress(
        *(verb, progress.BarColumn(), *columns),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def outcome(downloaded: Downloaded, directory: Path) -> str:
    files, size, unchanged = downloaded
    there = f"{units.counted(unchanged, 'file')} {'was' if unchanged == 1 else 'were'}"
    if not files:
        return (
            f"{there} in {directory} already." if unchanged else "There are no files to download."
        )
    said = f"Downloaded {units.counted(files, 'file')} ({terminal.size(size)}) to {directory}."
    return f"{said} {there} there already." if unchanged else said


def _lines(verb: str) -> Progress:
    due = 0.0

    def tell(done: int, total: int) -> None:
        nonlocal due
        if total and time.monotonic() >= due:
            due = time.monotonic() + _QUIET_SECONDS
            terminal.note(f"{verb}: {terminal.size(done)} of {terminal.size(total)}.")

    return tell
