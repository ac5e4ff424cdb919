"""Background tasks that stand or fall together, and the ways in which they wait."""

import asyncio
import contextlib
import random
from collections.abc import Coroutine, Iterator
from typing import Any


class Tasks:
    """Unlike a TaskGroup it takes tasks from callbacks at any time, even while it is ending."""

    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._ended = asyncio.Event()
        self._error: BaseException | None = None

    @property
    def ended(self) -> bool:
        return self._ended.is_set()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        if self.ended:
            work.close()
            return
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._on_done)

    def end(self, error: BaseException | None = None) -> None:
        if not self.ended:
            self._error = error
            self._ended.set()
            for task in self._running:
                task.cancel()

    async def wait(self) -> None:
        """Return after `end`, or raise the error that ended the tasks."""
        try:
            await self._ended.wait()
        finally:
            self.end()
            await asyncio.gather(*self._running, return_exceptions=True)
        if self._error:
            raise self._error

    def _on_done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.end(error)


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Wait for the event or the time, whichever comes first, and leave the event cleared."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()


def pauses(first: float = 0.1, longest: float = 5.0) -> Iterator[float]:
    """How long to wait before each next try, without end."""
    pause = first
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, longest)
