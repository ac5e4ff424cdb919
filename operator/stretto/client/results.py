"""A stage's results: summaries from its ledger, and from its store what the ledger has not."""

import asyncio
import contextlib
import json
import threading
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from stretto.api.stage import EnsembleStage
from stretto.client import download, ending
from stretto.client.columns import Result, Sheet
from stretto.client.members import Census, Selection
from stretto.client.remote import RemoteStage
from stretto.core.journal import AttemptRecord
from stretto.core.roster import Row
from stretto.errors import StrettoError
from stretto.store import layout
from stretto.store.files import Files

Summary = tuple[dict[str, Any] | None, str | None]
"""Or else what is wrong with it."""

_NO_STORE = "the summary was dropped, because the ledger was full and the stage has no store"
_NO_RECORD = "the summary is not in the ledger, and the attempt's record is missing or damaged"


class Results:
    """The store is opened when it is first needed, which for a table is seldom."""

    def __init__(
        self,
        remote: RemoteStage,
        found: tuple[EnsembleStage, Census],
        selection: Selection,
        notify: Callable[[str], None],
        stack: contextlib.AsyncExitStack,
    ) -> None:
        self.stage, roster = found
        self.design, self.rows = roster.design, list(selection.rows(roster))
        self._remote, self._selection, self._notify, self._stack = remote, selection, notify, stack
        self._store_path = (self.stage.status and self.stage.status.store_path) or ""
        self._files: Files | None = None

    async def sheet(self) -> Sheet:
        return Sheet.of(self.design.names, await self.table())

    async def table(self) -> list[Result]:
        dropped = [row.winner for row in self.rows if row.winner and row.winner.summary_dropped]
        stored: dict[int, Summary] = {attempt.member: (None, _NO_STORE) for attempt in dropped}
        if dropped and self.stage.spec.store:
            stored = await asyncio.to_thread(self._recorded, await self._store(), dropped)
        results = []
        for row in self.rows:
            summary, error = stored.get(row.member) or _summary(row)
            parameters = self.design.parameters(row.member)
            reason = row.failure.reason if row.failure else None
            results.append(Result(row.member, row.state, parameters, summary, reason, error))
        self._tell_of_gaps(results)
        return results

    async def download(
        self, directory: Path, progress: download.Progress = lambda *_: None
    ) -> download.Downloaded:
        """Outputs; and the kept files of failed members, if the selection names that state."""
        self.require_store()
        spec, with_kept = self.stage.spec, "failed" in self._selection.states
        if not spec.keep and not spec.outputs:
            self._notify("The stage has neither outputs nor keep, so its members leave no files.")
        elif spec.keep and not with_kept and any(row.state == "failed" for row in self.rows):
            self._notify("Failed members' kept files come only if you ask for the state failed.")
        rows = [row for row in self.rows if row.winner or (with_kept and row.state == "failed")]
        if not rows or not (spec.keep or spec.outputs):
            return download.Downloaded(0, 0, 0)
        files, path, stop = await self._store(), self._store_path, threading.Event()

        def copy() -> download.Downloaded:
            wanted = [*download.outputs(files, path, rows), *download.kept(files, path, rows)]
            bare = {row.member for row in rows if row.winner} - {each.member for each in wanted}
            if bare and spec.outputs and spec.store:
                self._notify(
                    f"Warning: {_some(sorted(bare))} succeeded, but no files are in "
                    f"{spec.store.locate(layout.member_directory(path, min(bare)))}."
                )
            return download.fetch(files, wanted, directory, progress, stop)

        try:
            return await asyncio.to_thread(copy)
        finally:
            stop.set()

    def require_store(self) -> None:
        if self.stage.spec.store is None:
            raise StrettoError(
                f'"{self._remote.name}" has no store, so its files were not kept. '
                "Give the next stage a spec.store."
            )

    async def _store(self) -> Files:
        if self._files is None:
            opened = self._remote.files(self.stage.spec, self._notify)
            self._files = await self._stack.enter_async_context(opened)
        return self._files

    def _recorded(self, files: Files, attempts: list[AttemptRecord]) -> dict[int, Summary]:
        # One missing record would end the reading of all.
        there = {entry.path for entry in files.list(layout.attempts_directory(self._store_path))}
        paths = {layout.record_path(self._store_path, download.origin(a)): a for a in attempts}
        present = [path for path in paths if path in there]
        found: dict[int, Summary] = {attempt.member: (None, _NO_RECORD) for attempt in attempts}
        for path, pieces in zip(present, files.read_each(present), strict=True):
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
                if isinstance(summary := json.loads(b"".join(pieces))["summary"], dict):
                    found[paths[path].member] = summary, None
        return found

    def _tell_of_gaps(self, results: list[Result]) -> None:
        if bad := [result for result in results if result.summary_error]:
            self._notify(
                f"Warning: {_some([result.member for result in bad])} gave no usable summary: "
                f"{str(bad[0].summary_error).rstrip('.')}."
            )
        to_come = sum(result.state in ("waiting", "running") for result in results)
        if to_come and ending.message(self.stage) is None:
            self._notify(f"The stage has not ended. Members still to come: {to_come:,}.")


@contextlib.asynccontextmanager
async def read(
    remote: RemoteStage, selection: Selection, notify: Callable[[str], None]
) -> AsyncIterator[Results]:
    async with contextlib.AsyncExitStack() as stack:
        yield Results(remote, await remote.roster(), selection, notify, stack)


def _summary(row: Row) -> Summary:
    if row.winner is None:
        return None, None
    if row.winner.summary is None:
        return None, row.winner.summary_error
    try:
        return json.loads(row.winner.summary), None
    except (ValueError, RecursionError) as error:
        return None, f"the summary cannot be read: {error}"


def _some(members: list[int]) -> str:
    return f"member {members[0]}" + f" and {len(members) - 1:,} more" * (len(members) > 1)
