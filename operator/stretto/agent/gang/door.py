"""Where leads find a worker. It hosts the ranks of one attempt at a time."""

import asyncio
import contextlib
import logging
import os
from collections.abc import Callable
from typing import Final

from stretto.agent.context import Context
from stretto.agent.gang.channel import Channel
from stretto.agent.gang.mate import Service
from stretto.agent.gang.messages import Busy, Join
from stretto.dispatch import protocol
from stretto.dispatch.connection import ClosedError

_MOST_STRANGERS: Final = 64

log = logging.getLogger(__name__)


class Door:
    def __init__(self, free: Callable[[], Context | None]) -> None:
        """`free` gives the worker's context, unless it runs an attempt itself or is leaving."""
        self.described: protocol.Door | None = None
        self._free = free
        self._key = os.urandom(32).hex()
        self._strangers: dict[asyncio.StreamWriter, None] = {}
        self._service: Service | None = None

    @property
    def hosting(self) -> bool:
        return self._service is not None and not self._service.over.is_set()

    async def open(self, address: str) -> None:
        try:
            # Any port will do, and workers may share an address.
            server = await asyncio.start_server(self._answer, address, 0)
        except OSError as error:
            log.info("Cannot listen for other workers at %s: %s", address, error)
            return
        self.described = protocol.Door(server.sockets[0].getsockname()[1], self._key)

    def end(self, why: str, notice: float = 0.0) -> None:
        if self._service:
            self._service.end(why, notice)

    async def finish(self, seconds: float) -> None:
        if self._service:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._service.over.wait(), seconds)

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(ClosedError):
            channel = await self._greet(reader, writer)
            try:
                if isinstance(join := await channel.receive(), Join):
                    await self._host(channel, join)
                    await channel.linger()
            finally:
                channel.abort("the conversation is over")

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Channel:
        # Idle connections must neither use up the descriptors nor keep a lead out.
        if len(self._strangers) >= _MOST_STRANGERS:
            oldest = next(iter(self._strangers))
            del self._strangers[oldest]
            oldest.transport.abort()
        self._strangers[writer] = None
        try:
            return await Channel.open(reader, writer, self._key, leads=False)
        finally:
            self._strangers.pop(writer, None)

    async def _host(self, channel: Channel, join: Join) -> None:
        while (context := self._free()) and context.work.store_path == join.store_path:
            if (before := self._service) is None or before.over.is_set():
                self._service = Service(context, channel, join)
                await self._service.run()
                return
            # A lead that the operator has given up may be slow enough to come after its successor.
            if join.order.issued < before.order.issued:
                break
            before.end("a newer lead has come")
            await before.over.wait()
        channel.send(Busy("it has other work, or is leaving"))
