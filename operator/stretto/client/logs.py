"""One member's output: from its worker while an attempt runs, and from the store afterwards."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from stretto.agent.capture import HEAD
from stretto.api.stage import EnsembleStage
from stretto.client import ending, kept_logs
from stretto.client.execution import execute
from stretto.client.remote import RemoteStage, ShownRun
from stretto.controller.client import ApiError
from stretto.controller.pods import CONTAINER, pod_name
from stretto.core.journal import AttemptRecord
from stretto.core.roster import Row, Running
from stretto.errors import StrettoError

_AGENT: Final = "/stretto/bin/agent"
_POLL_SECONDS: Final = 0.3
_PATIENCE_SECONDS: Final = 20.0
"""How long the ledger may go on saying that an attempt runs, where its worker cannot show it."""

Attempt = AttemptRecord | Running


@dataclass(frozen=True)
class Request:
    member: int
    attempt: int | None = None
    """Absent: the attempt that counts, or else the latest."""
    previous: bool = False
    """The attempt before that."""
    follow: bool = False
    record: bool = False
    """The attempt's JSON record, in place of its log."""


async def show(
    remote: RemoteStage,
    request: Request,
    write: Callable[[bytes], object],
    notify: Callable[[str], None] = lambda _: None,
) -> None:
    """Gives `write` the member's own bytes and nothing else. All remarks go to `notify`."""
    await _Showing(remote, request, write, notify).run()


class _Showing:
    _stage: EnsembleStage
    _row: Row

    def __init__(
        self,
        remote: RemoteStage,
        request: Request,
        write: Callable[[bytes], object],
        notify: Callable[[str], None],
    ) -> None:
        self._remote, self._request, self._write, self._notify = remote, request, write, notify
        self._uid, self._pause = "", _POLL_SECONDS
        self._written = self._skip = 0

    async def run(self) -> None:
        request = self._request
        if not request.follow:
            await self._look()
        # The status, which says where the files are, can be behind the ledger.
        if request.follow or self._stage.status is None:
            await self._until_admitted()
            await self._look()
        number = await self._first()
        await self._show(number)
        if not request.follow or request.record or request.previous or request.attempt is not None:
            return
        told, shown = False, {number}
        while True:
            last = self._attempts().get(number)
            if not told and isinstance(last, AttemptRecord) and last.outcome != "succeeded":
                self._notify(kept_logs.ending(last))
                told = True
            if later := self._still_to_show(shown):
                number, told = min(later), False
                shown.add(number)
                self._notify(f"Attempt {number}:")
                await self._show(number)
            elif self._over():
                return
            else:
                await self._look_again()

    def _still_to_show(self, shown: set[int]) -> list[int]:
        """An earlier attempt may outlast its rival."""
        row = self._row
        counting = {each.attempt for each in (*row.running, row.winner) if each}
        return [
            number
            for number in self._attempts()
            if number not in shown and (number > min(shown) or number in counting)
        ]

    async def _until_admitted(self) -> None:
        """There are no members to ask about until the operator has read the stage's table."""
        began = time.monotonic()
        while True:
            stage = await self._remote.get()
            if (stage.status and stage.status.members) or ending.message(stage):
                return
            if time.monotonic() - began > _PATIENCE_SECONDS:
                self._notify("Waiting for the operator to start the stage.")
                began = math.inf
            await asyncio.sleep(_POLL_SECONDS)

    async def _first(self) -> int:
        request, told = self._request, False
        while (number := self._chosen()) not in self._attempts():
            waits = not self._over() and (number is None or number > max([-1, *self._attempts()]))
            if request.previous or not (request.follow and waits):
                raise StrettoError(self._absence(waits))
            if not told:
                self._notify(f"Waiting for member {request.member} to start.")
            told = True
            await self._look_again()
        assert number is not None
        # One who has waited wants it all, though a quick attempt has come and gone meanwhile.
        return min(self._attempts()) if told and request.attempt is None else number

    def _chosen(self) -> int | None:
        if self._request.attempt is not None:
            return self._request.attempt
        row, numbers = self._row, self._attempts()
        counting = row.winner or next(reversed(row.running), None)
        usual = counting.attempt if counting else max(numbers, default=None)
        if self._request.previous and usual is not None:
            return max((number for number in numbers if number < usual), default=None)
        return usual

    def _absence(self, waits: bool) -> str:
        request, who = self._request, f"Member {self._request.member}"
        if not (numbers := sorted(self._attempts())):
            if waits:
                return f"{who} has not started yet. Add --follow to wait for it."
            return f"{who} never started. {ending.message(self._stage) or ''}".rstrip()
        lacking = "earlier attempt" if request.previous else f"attempt {request.attempt}"
        return f"{who} has no {lacking}. Its attempts: {', '.join(map(str, numbers))}."

    async def _show(self, number: int) -> None:
        request, began = self._request, time.monotonic()
        self._written = 0
        while isinstance(attempt := self._attempts().get(number), Running):
            if request.record and not request.follow:
                raise StrettoError(
                    f"Attempt {number} is still running, and has no record until it ends. "
                    "Add --follow to wait for that."
                )
            if not request.record:
                before = self._written
                if (trouble := await self._live(attempt)) is None:
                    return
                began = began if self._written == before else time.monotonic()
                if time.monotonic() - began > _PATIENCE_SECONDS:
                    if not request.follow:
                        raise StrettoError(
                            f"{trouble} Check that the operator runs, and try again."
                        )
                    self._notify(f"{trouble} Still trying.")
                    began = math.inf
            await self._look_again()
        if attempt is None:
            raise StrettoError(f"Attempt {number} was withdrawn before it began. Try again.")
        try:
            data = await kept_logs.read(
                self._remote, self._stage, attempt, self._notify, record=request.record
            )
        except kept_logs.NoLogError as error:
            if not request.follow:
                raise
            self._notify(str(error))
            return
        # Without a store this is the end of stderr, which has been shown if anything has.
        if self._stage.spec.store or not self._written:
            self._start_over()
            self._pass_on(data)

    async def _live(self, attempt: Running) -> str | None:
        """None once all is shown. Otherwise what went wrong: mostly that it has just ended."""
        remote, request = self._remote, self._request
        owner = self._stage
        if isinstance(owner, ShownRun):
            owner = owner.model_copy(update={"metadata": owner.workflow})
        pod = pod_name(owner, attempt.worker)
        command = [_AGENT, "follow", str(request.member), "--attempt", str(attempt.attempt)]
        command += ["--follow"] if request.follow else []
        try:
            async with execute(remote.client, remote.namespace, pod, CONTAINER, command) as agent:
                started = False
                async for data in agent.output():
                    if not started:
                        if not await remote.has_worker(self._stage, attempt.worker):
                            return f"The pod {pod} has gone on to another step."
                        self._start_over()
                    started = True
                    self._pass_on(data)
        except ApiError as error:
            cause = "it is gone" if error.status == 404 else str(error)
        else:
            if agent.exit_code == 0:
                return None
            cause = agent.complaint.rstrip(".") or "the connection was cut"
        return f"Cannot read the log in the pod {pod}: {cause}."

    def _start_over(self) -> None:
        """The log is about to come from its start, though some may have been shown."""
        # Only the head of a long log is sure to be the same each time.
        if self._written > HEAD:
            self._notify("The connection was cut. Here is the log again, from its start.")
            self._written = 0
        self._skip = self._written

    def _pass_on(self, data: bytes) -> None:
        fresh, self._skip = data[self._skip :], max(0, self._skip - len(data))
        if fresh:
            self._write(fresh)
            self._written += len(fresh)

    def _attempts(self) -> dict[int, Attempt]:
        row = self._row
        found: dict[int, Attempt] = {each.attempt: each for each in row.running}
        return found | {each.attempt: each for each in row.attempts}

    def _over(self) -> bool:
        if ending.reopening(self._stage):
            return self._row.state == "succeeded"
        return self._row.state in ("succeeded", "failed") or bool(ending.message(self._stage))

    async def _look_again(self) -> None:
        await asyncio.sleep(self._pause)
        try:
            await self._look()
        except ApiError as error:
            if not (self._request.follow and error.transient) or error.status == 401:
                raise

    async def _look(self) -> None:
        began, member = time.monotonic(), self._request.member
        stage, roster = await self._remote.roster()
        # A large ledger takes seconds to read, and is read less often for it.
        self._pause = (
            max(_POLL_SECONDS, 3 * (time.monotonic() - began)) if self._uid else self._pause
        )
        if self._uid not in ("", stage.metadata.uid):
            raise StrettoError(f'The stage "{self._remote.name}" was deleted.')
        if (row := roster.member(member)) is None:
            raise StrettoError(
                f"{self._remote.title} has no member {member}. See which it has: "
                f"stretto members {self._remote.reference} -n {self._remote.namespace}"
            )
        self._uid, self._stage, self._row = stage.metadata.uid, stage, row
