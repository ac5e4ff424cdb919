"""A workflow's results: a row for each run of a step, or for each member of one step's runs."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Final, TypeVar

from stretto.client import columns, ending, history, naming, results, runs
from stretto.client.columns import Columns, Result, Sheet
from stretto.client.download import Downloaded, Progress
from stretto.client.history import GoneError, History, Notify
from stretto.client.members import Selection
from stretto.client.remote import RemoteStage, RemoteWorkflow
from stretto.client.results import Results
from stretto.core.journal import StepRecord
from stretto.errors import StrettoError

_AT_ONCE: Final = 8
_MOST_NOTES: Final = 5

Value = TypeVar("Value")


class WorkflowResults:
    def __init__(
        self, past: History, step: str | None, cycle: runs.Cycle, selection: Selection
    ) -> None:
        if step is None and (selection.states or selection.spans):
            raise StrettoError("Members belong to a step. Name it with --step.")
        self._past, self._step, self._runs = past, step, past.choose(step, cycle)
        # Where the files go must not depend on how far the workflow has come.
        depth = len(self._runs[0].cycles) if step else -1
        self._single = step is not None and (
            cycle == runs.LAST or depth == (0 if cycle is None else len(runs.cycles(cycle)))
        )
        self._selection = replace(selection, strict=self._single)
        self._tell, self._told, self._gone = past.notify, set[str](), set[str]()
        past.notify = self._notify

    async def sheet(self) -> Sheet:
        sheet = await (self._overview() if self._step is None else self._members())
        if self._gone:
            self._tell(
                f"Warning: summaries are gone for {len(self._gone):,} of these runs. With no "
                "store, only each step's last spec.keepCycles runs have them. Raise that, or give "
                "the next workflow a spec.store."
            )
        if ending.message(self._past.workflow) is None and not self._single:
            self._tell("The workflow has not ended.")
        return sheet

    async def download(self, directory: Path, progress: Progress = lambda *_: None) -> Downloaded:
        """One run's files go where a stage's would. Several runs' are laid out as in the store."""
        self.require_store()
        top = (self._past.workflow.status and self._past.workflow.status.store_path) or ""
        files = size = unchanged = 0
        for run in self._runs:
            spec = self._past.specs[run.step]
            if not (spec.outputs or spec.keep or self._step):
                continue
            below = "" if self._single else run.store_path.removeprefix(top).strip("/")
            if not top or ".." in below.split("/"):
                raise StrettoError(f"{run.store_path} is not in the workflow's directory, {top}.")
            async with self._read(run) as found:
                came = await found.download(directory / below, _after(size, progress))
            files, size, unchanged = (
                files + came.files,
                size + came.size,
                unchanged + came.unchanged,
            )
        return Downloaded(files, size, unchanged)

    def require_store(self) -> None:
        if self._past.workflow.spec.store is None:
            raise StrettoError(
                f'"{self._past.remote.name}" has no store, so its files were not kept. '
                "Give the next workflow a spec.store."
            )

    async def _overview(self) -> Sheet:
        """A run with one member, such as an analysis, has its summary in its row."""
        chosen, now = self._runs, time.time()
        alone = [run for run in chosen if run.total == run.succeeded == 1]
        tables = dict(
            zip((run.stage for run in alone), await _each(alone, self._table), strict=True)
        )
        summaries = [t[0].summary if (t := tables.get(run.stage)) else None for run in chosen]
        states = runs.states(chosen, self._past.workflow.status)
        figures: dict[str, list[Any]] = {
            "members": [run.total for run in chosen],
            "succeeded": [run.succeeded for run in chosen],
            "failed": [run.failed for run in chosen],
            "seconds": [round(max((run.end or now) - run.start, 0.0), 2) for run in chosen],
            "cost": [round(float(run.cost), 4) for run in chosen],
        }

        def flat() -> Columns:
            before = {"step": [run.step for run in chosen], **_cycles(chosen), "state": states}
            return Columns(before, {}, columns.spread(summaries, {*before, *figures}), figures)

        def records() -> Iterator[dict[str, Any]]:
            for place, run in enumerate(chosen):
                head = {"step": run.step, "cycles": run.cycles, "state": states[place]}
                own = {name: values[place] for name, values in figures.items()}
                yield head | own | {"summary": summaries[place]}

        return Sheet(len(chosen), "run", flat, records)

    async def _members(self) -> Sheet:
        tables = await _each(self._runs, self._table)
        places = [run for run, table in zip(self._runs, tables, strict=True) for _ in table]
        rows = [result for table in tables for result in table]
        names = list({name: None for table in tables if table for name in table[0].parameters})

        def records() -> Iterator[dict[str, Any]]:
            for run, row in zip(places, rows, strict=True):
                yield {"step": run.step, "cycles": run.cycles} | row.as_json()

        return Sheet(
            len(rows), "member", lambda: columns.flatten(names, rows, _cycles(places)), records
        )

    async def _table(self, run: StepRecord) -> list[Result]:
        try:
            async with self._read(run) as found:
                return await found.table()
        except GoneError:
            if self._single:
                raise
            self._gone.add(run.stage)
            return []

    def _read(self, run: StepRecord) -> contextlib.AbstractAsyncContextManager[Results]:
        def notify(message: str) -> None:
            self._notify(f"{runs.label(run)}: {message}")

        return results.read(self._past.open(run), self._selection, notify)

    def _notify(self, message: str) -> None:
        """What is wrong with one cycle tends to be wrong with thousands."""
        if message in self._told or len(self._told) > _MOST_NOTES:
            return
        self._told.add(message)
        self._tell(message if len(self._told) <= _MOST_NOTES else "Further remarks are left out.")


@contextlib.asynccontextmanager
async def read(
    remote: RemoteStage | RemoteWorkflow,
    step: str | None,
    cycle: runs.Cycle,
    selection: Selection,
    notify: Notify,
) -> AsyncIterator[Results | WorkflowResults]:
    if isinstance(remote, RemoteStage):
        await naming.refuse_steps(remote, step, cycle)
        async with results.read(remote, selection, notify) as found:
            yield found
    else:
        async with history.read(remote, notify) as past:
            yield WorkflowResults(past, step, cycle, selection)


def _cycles(records: Sequence[StepRecord]) -> dict[str, list[Any]]:
    """A column for each loop, from the outside: `2.10` in one would be read as a number."""
    depth = max((len(run.cycles) for run in records), default=0)
    return {
        f"cycle{level + 1 if level else ''}": [
            run.cycles[level] if level < len(run.cycles) else None for run in records
        ]
        for level in range(depth)
    }


def _after(before: int, progress: Progress) -> Progress:
    return lambda done, total: progress(before + done, before + total)


async def _each(
    records: Sequence[StepRecord], work: Callable[[StepRecord], Awaitable[Value]]
) -> list[Value]:
    found: dict[int, Value] = {}
    rest = enumerate(records)

    async def take() -> None:
        for place, run in rest:
            found[place] = await work(run)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(_AT_ONCE):
                group.create_task(take())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [found[place] for place in range(len(records))]
