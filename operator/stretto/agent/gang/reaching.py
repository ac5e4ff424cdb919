"""How a lead gets a mate to join it."""

import asyncio
import os
import time
from typing import Final

from stretto.agent.failure import AttemptError
from stretto.agent.gang.channel import HANDSHAKE_SECONDS, Channel
from stretto.agent.gang.messages import Busy, Join, Joined
from stretto.dispatch.connection import ClosedError
from stretto.dispatch.protocol import Mate

# A mate that is dead looks like one behind a wall. By this time the operator has found out which,
# and has cancelled the attempt if it is dead.
PATIENCE: Final = 90.0
_FIRST_PAUSE: Final = 0.05
_LONGEST_PAUSE: Final = 2.0


async def reach(mate: Mate, join: Join) -> tuple[Channel, Joined]:
    if not (mate.address and mate.door.port):
        message = f"worker {mate.name} does not listen for other workers. Its pod's log says why."
        raise AttemptError("WorkerError", message)
    give_up, pause = time.monotonic() + PATIENCE, _FIRST_PAUSE
    while True:
        try:
            return await _ask(mate, join)
        except ClosedError as error:
            cause = str(error)
        except OSError as error:
            cause = os.strerror(error.errno).lower() if error.errno else "no answer"
        if time.monotonic() >= give_up:
            raise AttemptError(
                "WorkerError",
                f"worker {mate.name} at {mate.address}:{mate.door.port} could not be reached for "
                f"{PATIENCE:g} s: {cause}. Let the pods with the label stretto.dev/gang reach each "
                "other on every port, in any NetworkPolicy, firewall or service mesh.",
            )
        await asyncio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)


async def _ask(mate: Mate, join: Join) -> tuple[Channel, Joined]:
    async with asyncio.timeout(HANDSHAKE_SECONDS):
        streams = await asyncio.open_connection(mate.address, mate.door.port)
    channel = await Channel.open(*streams, mate.door.key, leads=True)
    try:
        channel.send(join)
        answer = await channel.receive()
        if not isinstance(answer, Joined):
            raise ClosedError(answer.why if isinstance(answer, Busy) else "it spoke out of turn")
    except BaseException:
        channel.abort("it did not join")
        raise
    return channel, answer
