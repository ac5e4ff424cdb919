"""One end of a connection, for the operator and the agent alike: frames and heartbeats."""

import asyncio
import math
from collections.abc import Callable
from typing import Final

from stretto.dispatch import protocol, wire
from stretto.dispatch.pace import Pace
from stretto.dispatch.protocol import Heartbeat, Message
from stretto.dispatch.wire import ProtocolError

_MOMENTS: Final = 20


class ClosedError(Exception):
    """The connection has ended; the text says why."""


class Connection:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        max_unsent: int | None = None,
        *,
        one_of_many: bool = False,
    ) -> None:
        self._one_of_many = one_of_many
        self._max_unsent = max_unsent
        self._reader = reader
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._unsent: list[bytes] = []
        self._writable = True
        self._why_closed: str | None = None
        self._listening = False
        self._silent_beats = 0
        self.received = 0
        """Bytes so far."""
        self.pace: Pace | None = None
        """Charged for each message, until the next is asked for."""
        self.heartbeat: Callable[[], Heartbeat] = Heartbeat
        self.heard = Heartbeat()
        """The other end's last."""
        self._next_beat = self._plan_beat()

    def send(self, message: Message) -> None:
        """Never blocks. What is sent in one turn of the event loop goes out in one write."""
        frame = wire.encode(message)
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent.append(frame)

    async def receive(self, limit: int = wire.MAX_FRAME, beats: float = math.inf) -> Message:
        """The next message after at most `beats` heartbeats.

        Raises ClosedError or ProtocolError.
        """
        while self._why_closed is None:
            if self.pace:
                await self.pace.rest()
            self._listening = True
            try:
                size = int.from_bytes(await self._reader.readexactly(wire.HEADER), "big")
                if size > limit:
                    raise ProtocolError(f"a frame of {size} bytes is over the limit of {limit}")
                if not size:
                    raise EOFError
                body = await self._reader.readexactly(size)
                self.received += size
            except EOFError:
                self.abort("the other end closed the connection")
            except OSError as error:
                self.abort(str(error))
            else:
                self._silent_beats = 0
                if self._why_closed is not None:
                    break
                if self.pace:
                    self.pace.begin()
                message = wire.decode(body)
                if not isinstance(message, Heartbeat) or (beats := beats - 1) < 0:
                    return message
                self.heard = message
            finally:
                self._listening = False
        raise ClosedError(self._why_closed)

    def finish(self) -> None:
        """Send what is left and no more. The peer reads it all, then closes.

        Closing outright with data unread would reset the connection, and could lose the last words.
        """
        # TLS cannot close one direction alone, so an empty frame stands for that.
        self._unsent.append(bytes(wire.HEADER))
        self._flush()
        self._writable = False

    def abort(self, why: str) -> None:
        if self._why_closed is None:
            self._why_closed = why
            self._writable = False
            self._next_beat.cancel()
            self._writer.transport.abort()

    def _flush(self) -> None:
        frames, self._unsent = self._unsent, []
        if frames and self._writable and not self._writer.is_closing():
            self._writer.write(b"".join(frames))
            if (
                self._max_unsent
                and self._writer.transport.get_write_buffer_size() > self._max_unsent
            ):
                self.abort("the other end does not read")

    def _beat(self) -> None:
        # Counting beats, not seconds, keeps a pause of this process from being blamed on the peer.
        if self._listening:
            self._silent_beats += 1
        if self._silent_beats > protocol.SILENT_BEATS:
            self.abort("the other end has gone silent")
            return
        self.send(self.heartbeat())
        self._next_beat = self._plan_beat()

    def _plan_beat(self) -> asyncio.TimerHandle:
        due = self._loop.time() + protocol.HEARTBEAT_SECONDS
        if self._one_of_many:
            # Waking the process costs more than a beat does, so many share each moment.
            step = protocol.HEARTBEAT_SECONDS / _MOMENTS
            due = round(due / step) * step
        return self._loop.call_at(due, self._beat)
