"""A connection between a lead and a mate, on which both prove that they have the mate's key.

The key never travels here. Each frame is signed for its direction and its place in this very
connection, so none can be forged or replayed. Nothing is encrypted, as nothing is between ranks.
"""

import asyncio
import hmac
import itertools
import os
import typing
from typing import Final, Self

from stretto.agent.gang.messages import Message
from stretto.dispatch import protocol, wire
from stretto.dispatch.connection import ClosedError

HANDSHAKE_SECONDS: Final = 5.0
_DIGEST: Final = 32
_BEAT, _MESSAGE, _DATA = b"b", b"m", b"d"
_TYPES: Final = {kind.__name__: kind for kind in typing.get_args(Message)}


class _Signer:
    def __init__(self, key: str, role: bytes, nonces: bytes) -> None:
        self._key = hmac.digest(key.encode(), role + nonces, "sha256")
        self._count = itertools.count()

    def sign(self, body: bytes) -> bytes:
        return hmac.digest(self._key, next(self._count).to_bytes(8, "big") + body, "sha256")


class Channel:
    """Whatever goes wrong with it is a ClosedError."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        ours: _Signer,
        theirs: _Signer,
    ) -> None:
        self._reader, self._writer, self._ours, self._theirs = reader, writer, ours, theirs
        self._why_closed: str | None = None
        self._listening = False
        self._silent_beats = 0
        self._beat()

    @classmethod
    async def open(
        cls, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, key: str, *, leads: bool
    ) -> Self:
        try:
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                writer.write(nonce := os.urandom(_DIGEST))
                other = await reader.readexactly(_DIGEST)
                nonces = nonce + other if leads else other + nonce
                lead, mate = _Signer(key, b"lead", nonces), _Signer(key, b"mate", nonces)
                ours, theirs = (lead, mate) if leads else (mate, lead)
                writer.write(ours.sign(b""))
                if not hmac.compare_digest(await reader.readexactly(_DIGEST), theirs.sign(b"")):
                    raise ClosedError("the other end does not have the same key")
        except BaseException as error:
            writer.close()
            if isinstance(error, OSError | EOFError):
                raise ClosedError("the other end did not shake hands") from None
            raise
        return cls(reader, writer, ours, theirs)

    def send(self, message: Message) -> None:
        self._write(_MESSAGE + wire.encode(message)[wire.HEADER :])

    async def send_data(self, data: bytes) -> None:
        """Waits while the other end is behind."""
        self._write(_DATA + data)
        try:
            await self._writer.drain()
        except OSError as error:
            self.abort(str(error))
        if self._why_closed:
            raise ClosedError(self._why_closed)

    async def receive(self) -> Message | bytes:
        while self._why_closed is None:
            self._listening = True
            try:
                body = await self._read()
                if body[:1] == _DATA:
                    return body[1:]
                if body[:1] == _MESSAGE:
                    return typing.cast(Message, wire.decode_as(_TYPES, body[1:]))
            except EOFError:
                self.abort("it closed the connection")
            except (OSError, wire.ProtocolError) as error:
                self.abort(str(error))
            finally:
                self._listening = False
        raise ClosedError(self._why_closed)

    def abort(self, why: str) -> None:
        if self._why_closed is None:
            self._why_closed = why or "the connection broke"
            self._next_beat.cancel()
            self._writer.transport.abort()

    async def linger(self) -> None:
        """Until the other end closes. Closing first could reset it before it has read all."""
        try:
            while True:
                await self.receive()
        except ClosedError:
            return

    async def _read(self) -> bytes:
        size = int.from_bytes(await self._reader.readexactly(wire.HEADER), "big")
        if size > wire.MAX_FRAME + 1:
            raise wire.ProtocolError(f"a frame of {size} bytes is over the limit")
        body = await self._reader.readexactly(size)
        if not hmac.compare_digest(
            await self._reader.readexactly(_DIGEST), self._theirs.sign(body)
        ):
            raise wire.ProtocolError("a frame was changed on its way")
        self._silent_beats = 0
        return body

    def _write(self, body: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(
                len(body).to_bytes(wire.HEADER, "big") + body + self._ours.sign(body)
            )

    def _beat(self) -> None:
        # Counting beats, not seconds, keeps a pause of this process from being blamed on the peer.
        self._silent_beats += self._listening
        loop = asyncio.get_running_loop()
        self._next_beat: asyncio.TimerHandle = loop.call_later(
            protocol.HEARTBEAT_SECONDS, self._beat
        )
        if self._silent_beats > protocol.SILENT_BEATS:
            self.abort("it has gone silent")
        self._write(_BEAT)
