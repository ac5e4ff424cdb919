"""The agent's connection to the operator, made again whenever it breaks."""

import asyncio
import contextlib
import logging
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Final

from stretto.agent.settings import Settings
from stretto.dispatch import tls
from stretto.dispatch.connection import ClosedError, Connection
from stretto.dispatch.protocol import VERSION, Hello, Inventory, Order, Refused, Report, Welcome
from stretto.dispatch.wire import ProtocolError

FIRST_PAUSE: Final = 0.05
LONGEST_PAUSE: Final = 2.0
DIAL_SECONDS: Final = 5.0
# Well within the time for which a new leader waits for its workers.
LOOK_SECONDS: Final = 4.0
# Even with the largest summaries, this many fit in a frame.
ENDED_PER_FRAME: Final = 50

_TROUBLES: Final = OSError, UnicodeError, ClosedError, ProtocolError

log = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        settings: Settings,
        welcomed: Callable[[Welcome], Inventory],
        ordered: Callable[[Order], None],
    ) -> None:
        self._settings = settings
        self._welcomed = welcomed
        self._ordered = ordered
        self._connection: Connection | None = None
        self._down = asyncio.Event()
        self._down_since = time.monotonic()
        self._closing = False

    @property
    def seconds_down(self) -> float:
        return 0.0 if self._connection else time.monotonic() - self._down_since

    def send(self, report: Report) -> None:
        """Dropped if there is no connection: the next inventory says what matters."""
        if self._connection:
            self._connection.send(report)

    async def maintain(self) -> str:
        """Returns only when refused for good, with the reason."""
        pause, last_trouble = FIRST_PAUSE, None
        while True:
            began = time.monotonic()
            try:
                refusal = await self._converse()
                if not refusal.retry:
                    return refusal.reason
                trouble = refusal.reason
            except _TROUBLES as error:
                trouble = str(error) or "no answer"
            was_up = self._down_since > began
            if (was_up or trouble != last_trouble) and not self._closing:
                log.info("No connection to the operator; trying again: %s", trouble)
            last_trouble = trouble
            # A connection that breaks as soon as it is made must not be retried in a tight loop.
            if time.monotonic() - began > LONGEST_PAUSE:
                pause = FIRST_PAUSE
            await asyncio.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)

    async def close(self, seconds: float) -> None:
        """Wait this long at most for the operator to read what was sent."""
        self._closing = True
        if self._connection:
            self._connection.finish()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._down.wait(), seconds)

    async def _call(self) -> Connection:
        settings = self._settings
        # The kubelet rotates the token.
        token = settings.token_file.read_text().strip()
        async with asyncio.timeout(DIAL_SECONDS):
            connection = await tls.dial(settings.host, settings.port, settings.authority)
        connection.send(Hello(VERSION, token))
        return connection

    async def _converse(self) -> Refused:
        settings, connection = self._settings, await self._call()
        looking = asyncio.create_task(self._look_for_successor(connection))
        try:
            answer = await connection.receive()
            if isinstance(answer, Refused):
                return answer
            if not isinstance(answer, Welcome):
                raise ProtocolError(f"the operator began with {type(answer).__name__}")
            log.info("Connected to %s:%d as %s", settings.host, settings.port, answer.worker)
            for part in _parts(self._welcomed(answer)):
                connection.send(part)
            self._connection = connection
            self._down.clear()
            while isinstance(order := await connection.receive(), Order):
                self._ordered(order)
            raise ProtocolError(f"the operator may not send {type(order).__name__} here")
        finally:
            looking.cancel()
            connection.abort("the conversation is over")
            if self._connection:
                self._connection, self._down_since = None, time.monotonic()
                self._down.set()

    async def _look_for_successor(self, connection: Connection) -> None:
        """An operator without its Lease cannot tell whether the API server is away for it alone.

        It admits nobody meanwhile, so whoever does is the leader. Until then its work goes on.
        """
        while True:
            await asyncio.sleep(LOOK_SECONDS * random.uniform(0.5, 1))
            if connection.heard.unsure and await self._leader_answers():
                connection.abort("it lost its Lease, and a leader answers at its address")

    async def _leader_answers(self) -> bool:
        with contextlib.suppress(*_TROUBLES):
            other = await self._call()
            try:
                answer = await other.receive()
            finally:
                other.abort("it was only a look")
            return not (isinstance(answer, Refused) and answer.retry)
        return False


def _parts(inventory: Inventory) -> Iterator[Inventory]:
    for first in range(0, len(inventory.ended), ENDED_PER_FRAME):
        yield Inventory(ended=inventory.ended[first : first + ENDED_PER_FRAME], more=True)
    yield replace(inventory, ended=())
