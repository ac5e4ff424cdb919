"""Runs a coroutine for a caller that blocks, and may be inside an event loop, as a notebook is."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, TypeVar

Value = TypeVar("Value")


def run(work: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
    """An interrupt cancels the work, and waits while it clears up, such as a pod that it made."""
    cancel: Future[None] = Future()
    outcome: Future[Value] = Future()

    async def main() -> Value:
        task = asyncio.create_task(work())
        asyncio.wrap_future(cancel).add_done_callback(lambda _: task.cancel())
        return await task

    def serve() -> None:
        try:
            outcome.set_result(asyncio.run(main()))
        except BaseException as error:
            outcome.set_exception(error)

    cancel.set_running_or_notify_cancel()
    try:
        threading.Thread(target=serve, name="stretto", daemon=True).start()
        # An interrupt that comes just as a wait begins is noticed only when that wait ends.
        while not outcome.done():
            wait([outcome], timeout=0.2)
        return outcome.result()
    except KeyboardInterrupt:
        cancel.set_result(None)
        with contextlib.suppress(Exception, asyncio.CancelledError):
            outcome.result()
        raise
