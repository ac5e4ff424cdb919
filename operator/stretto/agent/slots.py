"""The attempts on a worker: waiting, running, and ended but not yet in the ledger."""

import asyncio
import dataclasses
import logging
import time
from collections.abc import Callable

from stretto.agent import devices
from stretto.agent.attempt import Attempt
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.failure import AttemptError
from stretto.agent.workspace import Workspace
from stretto.dispatch.protocol import (
    AttemptId,
    Ended,
    Inventory,
    Outcome,
    Progress,
    Reading,
    Report,
    Running,
    Save,
    Start,
)

log = logging.getLogger(__name__)


class Slots:
    def __init__(self, context: Context, report: Callable[[Report], None]) -> None:
        self._context = context
        self._report = report
        self._waiting: dict[AttemptId, Start] = {}
        self._free = list(range(devices.slots(context.work)))
        self._running: dict[AttemptId, Attempt] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: dict[AttemptId, tuple[Ended, float]] = {}
        self._progress: dict[AttemptId, float] = {}
        self._saves: dict[AttemptId, Save] = {}
        self._store_trouble: str | None = None

    @property
    def running(self) -> tuple[AttemptId, ...]:
        return tuple(self._running)

    @property
    def empty(self) -> bool:
        return not (self._waiting or self._running or self._ended)

    def capture(self, member: int, attempt: int | None) -> Capture | None:
        """Of the given attempt. With none given, of its latest, or else of its benchmark."""
        found = [each for each in self._running if each.member == member]
        if attempt is not None:
            found = [each for each in found if each.attempt == attempt and not each.benchmark]
        latest = max(found, key=lambda each: (not each.benchmark, each.attempt), default=None)
        return self._running[latest].capture if latest else None

    def start(self, order: Start) -> None:
        identity = order.attempt
        if identity not in self._running and identity not in self._ended:
            self._waiting[identity] = order
            self._fill()

    def stop(
        self, identity: AttemptId, outcome: Outcome, notice: float, *, overtaken: bool = False
    ) -> None:
        if identity in self._waiting:
            del self._waiting[identity]
            self._end(Ended(identity, outcome, 0.0))
        elif attempt := self._running.get(identity):
            attempt.stop(outcome, notice, overtaken=overtaken)

    def stop_all(self, outcome: Outcome, notice: float) -> None:
        for identity in [*self._waiting, *self._running]:
            self.stop(identity, outcome, notice)

    def save_soon(self) -> None:
        for attempt in self._running.values():
            attempt.save_soon()

    async def finish(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    def abandon(self) -> None:
        """The agent is about to exit, and cannot wait for these any longer."""
        for identity, attempt in self._running.items():
            attempt.stop("lost", notice=0)
            saved = attempt.save.at if attempt.save else None
            self._end(Ended(identity, "lost", attempt.elapsed, saved=saved))
        for task in self._tasks:
            task.cancel()

    def forget(self, identity: AttemptId) -> Ended | None:
        return self._ended.pop(identity)[0] if identity in self._ended else None

    def inventory(self) -> Inventory:
        # Whoever asks is a new listener, who has heard no progress yet.
        self._progress.clear()
        self._saves.clear()
        self._store_trouble = None
        now = time.monotonic()
        return Inventory(
            (
                *(Running(identity, each.elapsed) for identity, each in self._running.items()),
                *(Running(identity, 0.0) for identity in self._waiting),
            ),
            tuple(dataclasses.replace(ended, ago=now - at) for ended, at in self._ended.values()),
            store_path=self._context.work.store_path,
        )

    async def report_progress(self) -> None:
        attempts = list(self._running.values())
        if not attempts:
            return
        values = await self._context.off_loop(
            lambda: {each.identity: each.workspace.progress() for each in attempts}
        )
        changed = {
            identity: value
            for identity, value in values.items()
            if identity in self._running and value != self._progress.get(identity)
            if value is not None
        }
        saves = {
            identity: save
            for identity, attempt in self._running.items()
            if (save := attempt.save) and save != self._saves.get(identity)
        }
        trouble = next(filter(None, (each.store_trouble for each in attempts)), None)
        # Its words differ from try to try, with the names of scratch files.
        news, self._store_trouble = None if self._store_trouble else trouble, trouble
        if changed or saves or news:
            self._progress |= changed
            self._saves |= saves
            readings = tuple(Reading(*entry) for entry in changed.items())
            self._report(Progress(readings, tuple(saves.values()), store_trouble=news))

    def _fill(self) -> None:
        while self._waiting and self._free:
            identity, slot = next(iter(self._waiting)), self._free.pop(0)
            order = self._waiting.pop(identity)
            log.info("Started %s", identity)
            workspace = Workspace(self._context.work_dir, identity)
            capture = Capture(self._context.redaction)
            attempt = Attempt(self._context, order, slot, workspace, capture)
            self._running[identity] = attempt
            task = asyncio.create_task(self._run(attempt, slot))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _run(self, attempt: Attempt, slot: int) -> None:
        try:
            ended = await attempt.run()
        except Exception as error:
            # It costs a retry: what a member left may well do the same on every worker.
            log.info("Could not conclude %s: %r", attempt.identity, error)
            message = f"what it left cannot be collected: {error!r}"
            failure = AttemptError("MissingOutput", self._context.redaction.text(message)).failure
            ended = Ended(attempt.identity, "failed", attempt.elapsed, failure)
        del self._running[attempt.identity]
        self._free.append(slot)
        self._progress.pop(attempt.identity, None)
        self._saves.pop(attempt.identity, None)
        self._end(ended)
        self._fill()

    def _end(self, ended: Ended) -> None:
        self._ended[ended.attempt] = ended, time.monotonic()
        self._report(ended)
        notes = [f"{ended.failure.reason}: {ended.failure.message}"] if ended.failure else []
        notes += [ended.summary_error] if ended.summary_error else []
        detail = "".join(f"; {' '.join(note.split())}" for note in notes)
        log.info("Ended %s: %s after %.2f s%s", ended.attempt, ended.outcome, ended.seconds, detail)
