"""The operator's end of dispatch. It carries messages and decides nothing."""

import asyncio
import base64
import contextlib
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Final, Generic, TypeVar

from stretto.dispatch import protocol, wire
from stretto.dispatch.complaints import Complaints
from stretto.dispatch.connection import ClosedError, Connection
from stretto.dispatch.lobby import Lobby
from stretto.dispatch.pace import Pace
from stretto.dispatch.protocol import (
    Acknowledge,
    Ended,
    Fetch,
    Heartbeat,
    Hello,
    Inventory,
    Order,
    Piece,
    Publish,
    Refused,
    Report,
    Running,
    Unreadable,
    Welcome,
)
from stretto.dispatch.wire import ProtocolError

HELLO_SECONDS: Final = 5.0
AUTHENTICATE_SECONDS: Final = 30.0
ARRIVAL_SECONDS: Final = 120.0
ITEMS_PER_FRAME: Final = 10_000
MAX_UNSENT: Final = 32 * 2**20
MAX_ATTEMPTS: Final = 200_000
"""In one inventory."""
MAX_INVENTORIES: Final = 128 * 2**20
"""The bytes of all that are on their way. Past it, the largest has to start again."""

Identity = TypeVar("Identity", bound=Hashable)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Admitted(Generic[Identity]):
    """Who a token belongs to, and the work that is theirs."""

    identity: Identity
    welcome: Welcome
    pace: Pace = field(default_factory=Pace)
    """The same for all of a worker's connections, or dialling again would clear its debt."""


@dataclass(frozen=True)
class Errand:
    """A token belongs to a pod that is there to send one file. `done` gets the file."""

    fetch: Fetch
    done: Callable[[bytes | Unreadable], None]
    pace: Pace = field(default_factory=Pace)


class Server(Generic[Identity]):
    """For each identity the callbacks come as connected, any messages, disconnected, and again.

    `authenticate` says "try again" with `Refused(reason, retry=True)`, or by raising. The other
    callbacks run on the event loop and may call `send`. If one raises, that worker's connection is
    dropped, and it comes back with a fresh inventory.
    """

    def __init__(
        self,
        *,
        authenticate: Callable[[str], Awaitable[Admitted[Identity] | Errand | Refused]],
        connected: Callable[[Identity, Inventory], None],
        message: Callable[[Identity, Report], None],
        disconnected: Callable[[Identity], None],
        leads: Callable[[], bool] = lambda: True,
    ) -> None:
        self._leads = leads
        self._authenticate = authenticate
        self._connected = connected
        self._message = message
        self._disconnected = disconnected
        self._workers: dict[Identity, Connection] = {}
        self._arriving: dict[Identity | Errand, Connection] = {}
        """Those that have been let in, and are sending an inventory or a file."""
        self._lobby: Lobby | None = None
        self._tls: ssl.SSLContext | None = None
        # Apart, so that strangers cannot crowd out what is said of workers.
        self._of_strangers = Complaints("connections with no good token")
        self._of_workers = Complaints("workers' connections")

    async def start(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> int:
        """Listen, and return the port, which the system picks if `port` is 0."""
        self._tls, self._lobby = tls, Lobby(self._converse, self._of_strangers.say)
        return await self._lobby.open(host, port)

    async def close(self) -> None:
        """Stop listening and hang up, with no callbacks. The agents keep working."""
        self._workers.clear()
        if self._lobby:
            await self._lobby.close()

    def send(self, identity: Identity, order: Order) -> bool:
        """Never blocks. False if the worker is not connected: the order is not kept for later."""
        connection = self._workers.get(identity)
        if connection is None:
            return False
        for part in _parts(order):
            connection.send(part)
        return True

    def drop(self, identity: Identity) -> None:
        """Hang up on a worker. If it dials again it is authenticated again."""
        if connection := self._workers.get(identity):
            connection.abort("dropped by the operator")

    async def _converse(self, accepted: socket.socket, peer: str) -> None:
        complaints = self._of_strangers
        try:
            connection = await _shake_hands(accepted, self._tls)
        except OSError as error:
            # A probe of the port connects and hangs up, which is no news.
            if not isinstance(error, ConnectionResetError):
                why = getattr(error, "reason", None) or error
                complaints.say(f"Dropped {peer}: there was no TLS handshake: {why}")
            return
        try:
            verdict = await self._judge(connection)
            if isinstance(verdict, Refused):
                complaints.say(f"Refused {peer}: {verdict.reason}", logging.INFO)
                await _refuse(connection, verdict)
                return
            assert self._lobby
            self._lobby.let_in()
            complaints, connection.pace = self._of_workers, verdict.pace
            if isinstance(verdict, Errand):
                async with self._arrival(verdict, connection):
                    verdict.done(await _fetched(connection, verdict.fetch))
                return
            peer = verdict.welcome.worker
            await self._serve(verdict, connection)
        except ClosedError as error:
            log.debug("The connection of %s ended: %s", peer, error)
        except ProtocolError as error:
            complaints.say(f"Dropped {peer}: {error}")
        except Exception:
            line = f"Dropped {peer} after an error in handling its message"
            complaints.say(line, logging.ERROR, bug=True)
        finally:
            connection.abort("the conversation is over")
            if connection.pace:
                connection.pace.end()

    async def _judge(self, connection: Connection) -> Admitted[Identity] | Errand | Refused:
        try:
            async with asyncio.timeout(HELLO_SECONDS):
                hello = await connection.receive(wire.MAX_HELLO, beats=0)
        except TimeoutError:
            raise ProtocolError("it did not say hello in time") from None
        if not isinstance(hello, Hello):
            raise ProtocolError(f"it began with {type(hello).__name__}")
        if hello.version != protocol.VERSION:
            return Refused(
                f"the agent speaks protocol version {hello.version} and the operator "
                f"{protocol.VERSION}. Use the agent of the operator's own release."
            )
        try:
            async with asyncio.timeout(AUTHENTICATE_SECONDS):
                return await self._authenticate(hello.token)
        except Exception as error:
            self._of_strangers.say(f"Could not check a worker's token: {error!r}")
            return Refused("the operator cannot check tokens just now", retry=True)

    @contextlib.asynccontextmanager
    async def _arrival(self, who: Identity | Errand, connection: Connection) -> AsyncIterator[None]:
        """One token must not hold many connections, nor one for long without getting to work."""
        if old := self._arriving.get(who):
            old.abort("replaced by a new connection")
        self._arriving[who] = connection
        try:
            async with asyncio.timeout(ARRIVAL_SECONDS):
                yield
        except TimeoutError:
            raise ProtocolError("it did not send what it was asked for in time") from None
        finally:
            if self._arriving.get(who) is connection:
                del self._arriving[who]

    async def _inventory(self, connection: Connection) -> Inventory:
        running: list[Running] = []
        ended: list[Ended] = []
        while True:
            part = await connection.receive()
            if not isinstance(part, Inventory):
                raise ProtocolError(f"it sent {type(part).__name__} before its inventory")
            running += part.running
            ended += part.ended
            if len(running) + len(ended) > MAX_ATTEMPTS:
                raise ProtocolError(f"its inventory is over the limit of {MAX_ATTEMPTS} attempts")
            if not part.more:
                return replace(part, running=tuple(running), ended=tuple(ended))
            arriving = self._arriving.values()
            if sum(each.received for each in arriving) > MAX_INVENTORIES:
                largest = max(arriving, key=lambda each: each.received)
                if largest is connection:
                    raise ProtocolError(f"inventories are over their {MAX_INVENTORIES} bytes")
                largest.abort("its inventory was the largest of too many")

    async def _serve(self, admitted: Admitted[Identity], connection: Connection) -> None:
        identity = admitted.identity
        connection.heartbeat = lambda: Heartbeat(unsure=not self._leads())
        connection.send(admitted.welcome)
        async with self._arrival(identity, connection):
            inventory = await self._inventory(connection)
        if old := self._workers.pop(identity, None):
            old.abort("replaced by a new connection")
            self._disconnected(identity)
        self._workers[identity] = connection
        try:
            self._connected(identity, inventory)
            del inventory
            while True:
                report = await connection.receive()
                if not isinstance(report, Report):
                    raise ProtocolError(f"an agent may not send {type(report).__name__} here")
                self._message(identity, report)
        finally:
            if self._workers.get(identity) is connection:
                del self._workers[identity]
                self._disconnected(identity)


async def _shake_hands(accepted: socket.socket, tls: ssl.SSLContext | None) -> Connection:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    transport, stream = await loop.connect_accepted_socket(
        lambda: asyncio.StreamReaderProtocol(reader),
        accepted,
        ssl=tls,
        ssl_handshake_timeout=HELLO_SECONDS if tls else None,
    )
    writer = asyncio.StreamWriter(transport, stream, reader, loop)
    return Connection(reader, writer, MAX_UNSENT, one_of_many=True)


async def _refuse(connection: Connection, refusal: Refused) -> None:
    connection.send(refusal)
    connection.finish()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(HELLO_SECONDS):
            waited = (AUTHENTICATE_SECONDS + HELLO_SECONDS) / protocol.HEARTBEAT_SECONDS
            await connection.receive(wire.MAX_HELLO, beats=waited)


async def _fetched(connection: Connection, fetch: Fetch) -> bytes | Unreadable:
    connection.send(fetch)
    content = bytearray()
    while isinstance(part := await connection.receive(), Piece):
        try:
            content += base64.b64decode(part.data, validate=True)
        except ValueError:
            raise ProtocolError("it sent a piece that is not base64") from None
        if len(content) > fetch.limit:
            raise ProtocolError("it sent more than it was asked for")
        if part.last:
            return bytes(content)
    if isinstance(part, Unreadable):
        return part
    raise ProtocolError(f"it sent {type(part).__name__} in place of a file")


def _parts(order: Order) -> Iterator[Order]:
    match order:
        case Publish(winners, together):
            for first in range(0, len(winners), ITEMS_PER_FRAME):
                yield Publish(winners[first : first + ITEMS_PER_FRAME], together)
        case Acknowledge(attempts):
            for first in range(0, len(attempts), ITEMS_PER_FRAME):
                yield Acknowledge(attempts[first : first + ITEMS_PER_FRAME])
        case _:
            yield order
