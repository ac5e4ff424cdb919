"""Streams the lead's working directory and checkpoint to its mates, with no copy on any disk."""

import asyncio
import errno
import tarfile
from collections.abc import Sequence
from typing import IO, Final, cast

from stretto.agent.context import Context
from stretto.agent.failure import AttemptError
from stretto.agent.gang.channel import Channel
from stretto.agent.workspace import Workspace
from stretto.dispatch.connection import ClosedError

_PIECE: Final = 2**17
_OF_THE_FILES: Final = (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENAMETOOLONG, errno.ELOOP)


class _Outlet:
    """A file for another thread to write to."""

    def __init__(self, channels: Sequence[Channel]) -> None:
        self._channels, self._loop = channels, asyncio.get_running_loop()

    def write(self, data: bytes) -> None:
        if data:
            asyncio.run_coroutine_threadsafe(self.send(data), self._loop).result()

    async def send(self, data: bytes) -> None:
        for channel in self._channels:
            await channel.send_data(data)


class _Inlet:
    """A file for another thread to read, piece by piece. An empty piece ends it."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._loop = channel, asyncio.get_running_loop()
        self._ended = False

    def read(self, _size: int = 0) -> bytes:
        if self._ended:
            return b""
        piece = asyncio.run_coroutine_threadsafe(self._channel.receive(), self._loop).result()
        if not isinstance(piece, bytes):
            raise ClosedError("the lead broke off its files")
        self._ended = not piece
        return piece


async def send(context: Context, workspace: Workspace, channels: Sequence[Channel]) -> None:
    outlet = _Outlet(channels)

    def pack() -> None:
        with tarfile.open(fileobj=cast(IO[bytes], outlet), mode="w|", bufsize=_PIECE) as archive:
            for directory in (workspace.directory, workspace.checkpoint):
                if directory.exists():
                    archive.add(directory, directory.name)

    try:
        await context.off_loop(pack)
    except (OSError, RecursionError) as error:
        if isinstance(error, OSError) and error.errno not in _OF_THE_FILES:
            raise
        # It would be the same on any worker, so it is not put down to this one.
        message = f"the working directory cannot be copied to the other workers: {error}"
        raise AttemptError("BadInput", message) from None
    await outlet.send(b"")


async def receive(context: Context, workspace: Workspace, channel: Channel) -> None:
    inlet = _Inlet(channel)

    def unpack() -> None:
        with tarfile.open(fileobj=cast(IO[bytes], inlet), mode="r|", bufsize=_PIECE) as archive:
            # The lead may run any command here, so a filter would guard nothing, and lose links.
            # It is not an argument, because the Python of Debian 12 has none such.
            archive.extraction_filter = lambda member, _: member
            archive.extractall(workspace.root)
        while inlet.read():
            pass

    await context.off_loop(unpack)
