"""`stretto try`: run one member here, without a cluster."""

import json
import os
import shlex
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from stretto.cli import options
from stretto.errors import StrettoError

if TYPE_CHECKING:
    from stretto.agent.alone import Result
    from stretto.dispatch.protocol import Start, Work

_FILES_SHOWN = 20


def try_member(
    files: options.Files,
    member: Annotated[
        int | None, typer.Option("--member", min=0, help="Its index, if not the first.")
    ] = None,
    stage: Annotated[
        str | None,
        typer.Option("--stage", "--workflow", help="Its name, if the files hold several."),
    ] = None,
    step: options.Step = None,
    cycle: options.Cycle = None,
    directory: Annotated[
        Path | None,
        typer.Option("--dir", help="A new or empty directory to work in, if not a temporary one."),
    ] = None,
    table: Annotated[
        Path | None, typer.Option("--table", help="A file that stands for the stage's table.")
    ] = None,
    store: Annotated[
        Path | None,
        typer.Option("--store", help="A directory that stands for the store. It is only read."),
    ] = None,
    stand_ins: Annotated[
        list[str] | None,
        typer.Option(
            "--input",
            metavar="INDEX=PATH|STEP=DIR",
            help="What stands for an input, counted from 0; or for another step's outputs: one "
            "member's files, or a directory for each member. May be repeated.",
        ),
    ] = None,
    output: options.Output = options.Format.TEXT,
) -> None:
    """Run one member on this machine, without a cluster.

    The image is not used, so the programs must be installed here. Inputs, limits and outputs are
    as on a worker, and the working directory is kept. With `tuning`, it runs with each option's
    first value and the fewest cores. Exits 1 if the member fails.
    """
    import asyncio

    from stretto.agent import alone
    from stretto.api import units
    from stretto.cli import stand_ins as here
    from stretto.controller import translation
    from stretto.core.admission import Fit
    from stretto.core.workflow import holders
    from stretto.dispatch.protocol import AttemptId, Start

    choice = here.Choice(stage, step, cycle, table, store, stand_ins or [])
    loaded, design, trial = subject = here.subject(files, choice)
    name = loaded.resource.metadata.name
    if trial:
        name += f", step {holders.label(trial.node, trial.cycles)},"
    spec = loaded.resource.spec
    member = next(design.indexes()) if member is None else member
    if member >= design.size:
        raise StrettoError(f"There is no member {member}. Choose from 0 to {design.size - 1}.")
    threads = spec.template.mpi.threads_per_rank if spec.template.mpi else 1
    tuned = spec.tuning and spec.tuning.cores and min(spec.tuning.cores)
    cores = tuned or spec.template.cores or max(_cores_here() // threads, 1) * threads
    work = translation.work(spec, "", Fit(slots=1, cores=cores))
    order = Start(AttemptId(member, 0), design.parameters(member), translation.terms(spec))
    if spec.tuning:
        order = replace(order, options=spec.tuning.first, cores=cores)
    if spec.checkpoint_interval:
        order = replace(order, checkpoint_interval=units.seconds(spec.checkpoint_interval))
    as_json = output is options.Format.JSON
    echo = _Echo(sys.stderr if as_json else sys.stdout)
    with tempfile.TemporaryDirectory(prefix="stretto-", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary).resolve()
        inputs, sources = here.inputs(subject, choice, work.inputs, member, scratch)
        work = replace(work, inputs=inputs, image="", store_patience=0)
        work = replace(work, cycle=trial.cycle) if trial else work
        directory = _working_directory(directory, member)
        echo.say(_heading(name, spec.template.image, work, order))
        result = asyncio.run(
            alone.run(work, order, sources, directory=directory, scratch=scratch, echo=echo.write)
        )
    if as_json:
        shown = result.record | {"files": result.files, "directory": str(directory)}
        print(json.dumps(shown, indent=2))
    else:
        echo.say(_verdict(result, directory))
    raise typer.Exit({"succeeded": 0, "failed": 1}.get(result.ended.outcome, 130))


class _Echo:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._in_mid_line = False

    def write(self, data: bytes) -> None:
        self._in_mid_line = not data.endswith(b"\n")
        try:
            self._stream.buffer.write(data)
            self._stream.buffer.flush()
        except OSError:
            # The reader has gone, as `head` does, and the member goes on without it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())

    def say(self, text: str) -> None:
        self.write(b"\n" * self._in_mid_line + text.encode(errors="replace") + b"\n")


def _cores_here() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _working_directory(wanted: Path | None, member: int) -> Path:
    if wanted is None:
        return Path(tempfile.mkdtemp(prefix=f"stretto-try-{member}-"))
    if wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise StrettoError(
            f"{wanted} is not an empty directory, and a member starts in one. "
            "Remove it, or give --dir another."
        )
    wanted.mkdir(parents=True, exist_ok=True)
    return wanted.absolute()


def _heading(stage: str, image: str, work: "Work", order: "Start") -> str:
    from stretto.agent import launch
    from stretto.agent.failure import AttemptError
    from stretto.agent.filling import Filling

    member = order.attempt.member
    lines = [f"Trying member {member} of {stage} on this machine. The image {image} is not used."]
    lines += _listed("Parameters", [f"{name} = {text}" for name, text in order.parameters.items()])
    lines += _listed("Options", [f"{name} = {text}" for name, text in order.options.items()])
    try:
        setup, main, finish = launch.commands(
            work, order.attempt, Filling(member, order.parameters | order.options, work.cycle)
        )
    except AttemptError:
        # The attempt meets the same fault, and reports it.
        return "\n".join(lines)
    for title, commands in (("Setup", setup), ("Command", [main]), ("Finish", finish)):
        lines += _listed(title, [shlex.join(command.line) for command in commands])
    return "\n".join([*lines, ""])


def _verdict(result: "Result", directory: Path) -> str:
    from stretto.agent.failure import size
    from stretto.api.units import span

    ended, files = result.ended, result.files[:_FILES_SHOWN]
    how = "was stopped" if ended.outcome == "cancelled" else ended.outcome
    lines = ["", f"Member {ended.attempt.member} {how} after {span(ended.seconds)}."]
    if failure := ended.failure:
        lines += _listed("Reason", f"{failure.reason}: {failure.message}".splitlines())
    summary = json.loads(ended.summary or "{}")
    values = [
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in summary.items()
    ]
    lines += _listed("Summary", [ended.summary_error] if ended.summary_error else values)
    if more := len(result.files) - len(files):
        files.append(f"and {more} more")
    lines += _listed("Files kept", files)
    if ended.cpu_seconds is not None and ended.peak_memory is not None:
        lines += _listed("CPU time", [span(ended.cpu_seconds)])
        lines += _listed("Peak memory", [size(ended.peak_memory)])
    return "\n".join(lines + _listed("Directory", [str(directory)]))


def _listed(title: str, items: list[str]) -> list[str]:
    return [f"{'' if row else f'{title}:':<13}{item}" for row, item in enumerate(items)]
