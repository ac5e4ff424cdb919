"""A worker's slots: gives each to the next attempt that waits, and tells how those are doing."""

import asyncio
import logging
from collections.abc import Callable
from typing import Final

from stretto.agent import devices
from stretto.agent.attempt import Attempt
from stretto.agent.capture import Capture
from stretto.agent.context import Context
from stretto.agent.endings import Endings
from stretto.agent.failure import AttemptError
from stretto.agent.waiting import Waiting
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

# With this many waiting for each slot, the operator can hear of an end a moment later.
PLENTY: Final = 8

log = logging.getLogger(__name__)


class Slots:
    def __init__(self, context: Context, report: Callable[[Report], None]) -> None:
        self._context = context
        self._report = report
        self._waiting = Waiting(context)
        self._count = devices.slots(context.work)
        self._free = list(range(self._count))
        self._held: dict[AttemptId, int] = {}
        """The other attempts that run are only storing their outputs."""
        self._running: dict[AttemptId, Attempt] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended = Endings(report)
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
            self._waiting.add(order)
            self._fill()

    def recall(self, identity: AttemptId) -> None:
        if (order := self._waiting.get(identity)) and order.ahead:
            self._waiting.drop(identity)
            self._ended.flush()
            self._report(Progress((), returned=(identity,)))

    def stop(
        self, identity: AttemptId, outcome: Outcome, notice: float, *, overtaken: bool = False
    ) -> None:
        if self._waiting.get(identity):
            self._waiting.drop(identity)
            self._ended.add(Ended(identity, outcome, 0.0))
        elif attempt := self._running.get(identity):
            attempt.stop(outcome, notice, overtaken=overtaken)

    def stop_all(self, outcome: Outcome, notice: float) -> None:
        self._waiting.drop_those_ahead()
        self._ended.flush()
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
            self._ended.add(Ended(identity, "lost", attempt.elapsed, saved=saved))
        for task in self._tasks:
            task.cancel()

    def forget(self, identity: AttemptId) -> Ended | None:
        return self._ended.forget(identity)

    def inventory(self) -> Inventory:
        # Whoever asks is a new listener, who has heard no progress yet.
        self._progress.clear()
        self._saves.clear()
        self._store_trouble = None
        self._waiting.drop_those_ahead()
        return Inventory(
            (
                *(Running(identity, each.elapsed) for identity, each in self._running.items()),
                *(Running(identity, 0.0) for identity in self._waiting),
            ),
            self._ended.all(),
            store_path=self._context.work.store_path,
            queues=True,
        )

    async def report_progress(self) -> None:
        self._ended.log_the_rest()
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
        while self._free and self._waiting:
            capture, slot = Capture(self._context.redaction), self._free.pop(0)
            attempt = Attempt(self._context, self._waiting.take(), slot, capture)
            if self._ended.may_log():
                log.info("Started %s", attempt.identity)
            self._running[attempt.identity], self._held[attempt.identity] = attempt, slot
            task = asyncio.create_task(self._run(attempt))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        self._waiting.fetch_inputs()

    def _pass_on(self, identity: AttemptId) -> bool:
        """To one that was sent ahead. A store that is away holds up one attempt for each slot."""
        following = self._waiting.get(next(iter(self._waiting), identity))
        if not (following and following.ahead) or self._storing >= self._count:
            return False
        self._free.append(self._held.pop(identity))
        self._fill()
        return True

    @property
    def _storing(self) -> int:
        return len(self._running) - len(self._held)

    async def _run(self, attempt: Attempt) -> None:
        identity = attempt.identity
        try:
            ended = await attempt.run(lambda: self._pass_on(identity))
        except Exception as error:
            # It costs a retry: what a member left may well do the same on every worker.
            log.info("Could not conclude %s: %r", identity, error)
            message = f"what it left cannot be collected: {error!r}"
            failure = AttemptError("MissingOutput", self._context.redaction.text(message)).failure
            ended = Ended(identity, "failed", attempt.elapsed, failure)
        del self._running[identity]
        if identity in self._held:
            self._free.append(self._held.pop(identity))
        self._progress.pop(identity, None)
        self._saves.pop(identity, None)
        self._ended.add(ended, can_wait=len(self._waiting) >= PLENTY * self._count)
        self._fill()
