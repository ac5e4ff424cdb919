"""A stage and a workflow, for scripts and notebooks. Each call blocks, and raises StrettoError."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from stretto.api.status import EnsembleStageStatus
from stretto.api.workflow import EnsembleWorkflowStatus
from stretto.client import ending, history, logs, polling, retry, workflow_results, workflow_retry
from stretto.client.download import Downloaded
from stretto.client.members import Member, Selection, describe
from stretto.client.remote import Found, Remote, RemoteStage, RemoteWorkflow
from stretto.client.retry import Retried
from stretto.client.runs import Cycle

if TYPE_CHECKING:
    from stretto.client.blocking import Client

Value = TypeVar("Value")
States = str | Iterable[str] | None
Indexes = str | int | Iterable[int] | None

# What a command prints on standard error. Unless logging is set up otherwise, so does this.
notify = logging.getLogger("stretto").warning


@dataclass(frozen=True)
class _Handle:
    name: str
    namespace: str
    _client: "Client" = field(repr=False, compare=False)

    def members(
        self,
        state: States = None,
        members: Indexes = None,
        *,
        step: str | None = None,
        cycle: Cycle = None,
    ) -> list[Member]:
        selection = Selection.of(state, members)

        async def work(connection: RemoteStage) -> list[Member]:
            async with history.one_run(self._remote(connection), step, cycle, notify) as stage:
                _, roster = await stage.roster()
            return list(describe(roster, selection, time.time()))

        return self._call(work)

    def results(
        self,
        state: States = None,
        members: Indexes = None,
        *,
        step: str | None = None,
        cycle: Cycle = None,
    ) -> list[dict[str, Any]]:
        """The rows, with the columns and types of `stretto results -o parquet`."""
        selection = Selection.of(state, members)

        async def work(connection: RemoteStage) -> dict[str, list[Any]]:
            remote = self._remote(connection)
            async with workflow_results.read(remote, step, cycle, selection, notify) as found:
                return (await found.sheet()).flat().typed().all()

        table = self._call(work)
        return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]

    def download(
        self,
        directory: str | PathLike[str],
        state: States = None,
        members: Indexes = None,
        progress: Callable[[int, int], None] | None = None,
        *,
        step: str | None = None,
        cycle: Cycle = None,
    ) -> Downloaded:
        """As `stretto results --files`. `progress` gets the bytes so far, and those in all."""
        selection, place = Selection.of(state, members), Path(directory).expanduser()

        async def work(connection: RemoteStage) -> Downloaded:
            remote = self._remote(connection)
            async with workflow_results.read(remote, step, cycle, selection, notify) as found:
                return await found.download(place, progress or (lambda *_: None))

        return self._call(work)

    def logs(
        self,
        member: int,
        attempt: int | None = None,
        *,
        step: str | None = None,
        cycle: Cycle = None,
    ) -> str:
        """What the member has printed, in the attempt that counts or else the latest."""
        pieces: list[bytes] = []

        async def work(connection: RemoteStage) -> None:
            async with history.one_run(self._remote(connection), step, cycle, notify) as stage:
                await logs.show(stage, logs.Request(member, attempt), pieces.append, notify)

        self._call(work)
        return b"".join(pieces).decode(errors="replace")

    def retry(
        self,
        *,
        memory: str | None = None,
        disk: str | None = None,
        timeout: str | None = None,
        deadline: str | None = None,
        budget: float | None = None,
        retries: int | None = None,
        quorum: int | str | None = None,
        step: str | None = None,
    ) -> Retried:
        """As `stretto retry`. It returns once the operator has taken that up; then `wait`."""
        changes = retry.Changes(memory, disk, timeout, deadline, budget, retries, quorum)
        return self._call(lambda c: workflow_retry.retry(self._remote(c), changes, step, notify))

    def delete(self) -> None:
        """Stop it and remove it, with its summaries. The store's files stay."""

        async def work(connection: RemoteStage) -> None:
            remote = self._remote(connection)
            if found := await remote.find():
                await remote.client.delete(remote.path, found.metadata.uid)

        self._call(work)

    def _remote(self, connection: RemoteStage) -> RemoteStage | RemoteWorkflow:
        return connection

    async def _ended(self, remote: Remote[Found], timeout: float | None) -> Found:
        try:
            async with asyncio.timeout(timeout):
                async for found, _ in polling.until_ended(remote, notify):
                    last = found
        except TimeoutError:
            raise TimeoutError(f'"{self.name}" has not ended in {timeout} s.') from None
        if ending.failed(last):
            notify(f'The {remote.noun} "{self.name}" failed. {ending.message(last)}')
        return last

    def _call(self, work: Callable[[RemoteStage], Awaitable[Value]]) -> Value:
        return self._client._call(self.name, self.namespace, work)


class Stage(_Handle):
    """The stage that has this name. `state` and `members` choose members, as in `"3,17-20"`."""

    def status(self) -> EnsembleStageStatus:
        """Its `phase` is None until the operator has taken the stage up."""
        return self._call(RemoteStage.get).status or EnsembleStageStatus()

    def wait(self, timeout: float | None = None) -> EnsembleStageStatus:
        """The status once the stage has ended, whether its `phase` is Succeeded or Failed.

        Raises TimeoutError after `timeout` seconds. The stage goes on.
        """
        status = self._call(lambda connection: self._ended(connection, timeout)).status
        assert status is not None
        return status


class Workflow(_Handle):
    """The workflow that has this name. `step` and `cycle` choose among the runs of its steps."""

    def status(self) -> EnsembleWorkflowStatus:
        return self._call(lambda c: self._remote(c).get()).status or EnsembleWorkflowStatus()

    def wait(self, timeout: float | None = None) -> EnsembleWorkflowStatus:
        """As a stage's."""
        status = self._call(lambda c: self._ended(self._remote(c), timeout)).status
        assert status is not None
        return status

    def _remote(self, connection: RemoteStage) -> RemoteWorkflow:
        return RemoteWorkflow(connection.client, connection.namespace, connection.name)
