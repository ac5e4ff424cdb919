"""File descriptors as asyncio streams."""

import asyncio
import os


async def reader(descriptor: int) -> asyncio.StreamReader:
    """Takes over the descriptor, and closes it when the stream ends."""
    stream = asyncio.StreamReader()
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(stream), os.fdopen(descriptor, "rb", buffering=0)
    )
    return stream


async def writer(descriptor: int) -> asyncio.StreamWriter:
    """Takes over the descriptor, and closes it when the stream is closed."""
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()),
        os.fdopen(descriptor, "wb", buffering=0),
    )
    return asyncio.StreamWriter(transport, protocol, None, loop)
