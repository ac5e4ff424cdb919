"""The connection between a lead and a mate, with somebody on the wire."""

import asyncio
import socket

import pytest

from stretto.agent.gang.channel import Channel
from stretto.agent.gang.messages import Run
from stretto.dispatch.connection import ClosedError


@pytest.fixture
async def wire():
    """A lead and a mate that have shaken hands, and the lead's end of the stream."""
    ends = [await asyncio.open_connection(sock=each) for each in socket.socketpair()]
    channels = await asyncio.gather(
        Channel.open(*ends[0], "key", leads=True), Channel.open(*ends[1], "key", leads=False)
    )
    yield *channels, ends[0][1]
    for channel in channels:
        channel.abort("the test is over")


def intercepted(lead, stream, message):
    frames = []
    stream.write = frames.append
    lead.send(message)
    del stream.write
    return frames[0]


async def test_a_command_that_was_changed_is_not_delivered(wire):
    lead, mate, stream = wire
    stream.write(intercepted(lead, stream, Run("true")).replace(b"true", b"halt"))
    with pytest.raises(ClosedError, match="changed"):
        await mate.receive()


async def test_a_command_is_delivered_only_once(wire):
    lead, mate, stream = wire
    stream.write(2 * intercepted(lead, stream, Run("true")))
    assert await mate.receive() == Run("true")
    with pytest.raises(ClosedError, match="changed"):
        await mate.receive()


async def test_a_mates_own_words_do_not_pass_for_a_leads():
    ours, theirs = [await asyncio.open_connection(sock=each) for each in socket.socketpair()]
    opening = asyncio.create_task(Channel.open(*ours, "key", leads=False))
    for _ in ("nonce", "proof"):
        theirs[1].write(await theirs[0].readexactly(32))
    with pytest.raises(ClosedError, match="same key"):
        await opening
    theirs[1].close()
