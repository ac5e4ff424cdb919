"""`stretto results`."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stretto.api import units
from stretto.cli import options, terminal
from stretto.cli.options import TableFormat
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.client.columns import Sheet

_SUFFIXES = {f".{each}": each for each in TableFormat if each is not TableFormat.TEXT}


def results(
    name: options.StageName,
    to: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the table to a .csv, .json or .parquet file."),
    ] = None,
    files: Annotated[
        Path | None,
        typer.Option(
            "--files",
            "--download",
            metavar="DIR",
            help="Also download the outputs, to DIR/<member>/. With --state failed, what failed "
            "members kept goes to DIR/failed/<member>/.",
        ),
    ] = None,
    step: options.Step = None,
    cycle: options.Cycle = None,
    state: options.States = None,
    indexes: options.Members = None,
    wide: options.Wide = False,
    kubeconfig: options.Kubeconfig = None,
    context: options.Context = None,
    namespace: options.Namespace = None,
    output: Annotated[
        TableFormat | None,
        typer.Option("--output", "-o", help="The table's format, if not text or that of --to."),
    ] = None,
) -> None:
    """Give each member's parameters and summary as a table, and download its files.

    It works while the stage runs. Members that have not succeeded are in the table too.

    For a workflow it gives a row for each run of a step, with the summary if that has one member.
    With --step it gives that step's members, in every cycle or in the one that --cycle names.
    """
    to = None if str(to) == "-" else to
    form = _format(output, to)
    with terminal.in_bulk():
        import asyncio

        from stretto.cli import transfer
        from stretto.client import naming, remote
        from stretto.client.members import Selection
        from stretto.client.workflow_results import read

        selection = Selection.of(state, indexes)

        async def run() -> None:
            async with (
                remote.connect(name, kubeconfig, context, namespace) as connection,
                read(
                    await naming.resolve(connection), step, cycle, selection, terminal.note
                ) as found,
            ):
                if files:
                    found.require_store()
                sheet = await found.sheet()
                if to:
                    save(to, form, sheet)
                    terminal.note(f"Wrote {units.counted(sheet.rows, sheet.noun)} to {to}.")
                if files:
                    with transfer.shown() as progress:
                        downloaded = await found.download(files, progress)
                    terminal.note(transfer.outcome(downloaded, files))
            # Last, so that a reader who leaves early does not stop the download.
            if not to:
                show(form, sheet, wide=wide)

        asyncio.run(run())


def _format(output: TableFormat | None, to: Path | None) -> TableFormat:
    named = _SUFFIXES.get(to.suffix.lower()) if to else None
    if to and not (named or output):
        raise StrettoError(
            f"Cannot tell the format of {to}. End it in .csv, .json or .parquet, or give -o."
        )
    if named and output and named is not output:
        raise StrettoError(f"-o {output} does not agree with the name {to}. Leave -o out.")
    if output is TableFormat.PARQUET and not to and sys.stdout.isatty():
        raise StrettoError("Parquet is not for a terminal. Write it with --to results.parquet.")
    return output or named or TableFormat.TEXT


def show(form: TableFormat, sheet: "Sheet", *, wide: bool = False) -> None:
    if form is TableFormat.TEXT:
        terminal.show(_columns(sheet), wide=wide)
    elif sys.stdout.isatty():
        terminal.write(terminal.harmless(line, keep="\n") for line in _lines(form, sheet))
    else:
        sys.stdout.buffer.writelines(_bytes(form, sheet))
        sys.stdout.buffer.flush()


def save(path: Path, form: TableFormat, sheet: "Sheet") -> None:
    from stretto.client import saving

    try:
        with contextlib.ExitStack() as stack:
            # A device, a pipe or a link, such as /dev/stdout, must not be replaced by a file.
            if path.is_symlink() or (path.exists() and not path.is_file()):
                stack.enter_context(path.open("wb")).writelines(_bytes(form, sheet))
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                file = stack.enter_context(saving.whole(path))
                file.writelines(_bytes(form, sheet))
    except OSError as error:
        raise StrettoError(f"Cannot write {path}: {error.strerror}.") from error


def _bytes(form: TableFormat, sheet: "Sheet") -> Iterable[bytes]:
    from stretto.client import exports

    if form is TableFormat.PARQUET:
        return [exports.parquet(sheet.flat())]
    return (line.encode(errors="backslashreplace") for line in _lines(form, sheet))


def _lines(form: TableFormat, sheet: "Sheet") -> Iterator[str]:
    from stretto.client import exports

    if form is TableFormat.JSON:
        return exports.json_lines(sheet.records())
    if form is TableFormat.CSV:
        return exports.csv_lines(sheet.flat())
    return terminal.table(_columns(sheet))[0]


def _columns(sheet: "Sheet") -> list[terminal.Column]:
    from stretto.client.columns import text

    def column(head: str, values: list[object], rank: int = 0) -> terminal.Column:
        numeric = set(map(type, values)) <= {int, float, type(None)}
        return terminal.Column(head, list(map(text, values)), rank, right=numeric)

    def ranked(part: dict[str, list[object]]) -> Iterator[terminal.Column]:
        return map(column, part, part.values(), terminal.ranks(part.values()))

    flat = sheet.flat()
    reasons = flat.after.get("reason", [])
    figures = {} if "reason" in flat.after else flat.after
    # In a narrow terminal, parameters and summaries share the room evenly.
    return [
        *(column(head.upper(), values) for head, values in flat.before.items()),
        *ranked(flat.parameters),
        *ranked(flat.summaries),
        *([column("REASON", reasons)] if any(reasons) else []),
        *map(column, map(str.upper, figures), figures.values(), count(2)),
    ]
