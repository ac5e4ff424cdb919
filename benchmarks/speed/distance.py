"""A relay on loopback that delays what passes it, as the way to another site would."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator


class Distance:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.round_trip = 0.0
        """In seconds. A new connection takes one more, for TCP's handshake."""
        self._loop = loop

    def relay(self, port: int) -> int:
        """Returns the port that leads to this one."""

        async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.suppress(OSError), contextlib.closing(writer):
                await asyncio.sleep(self.round_trip)
                answers, onward = await asyncio.open_connection("127.0.0.1", port)
                await asyncio.gather(self._carry(reader, onward), self._carry(answers, writer))

        starting = asyncio.start_server(converse, "127.0.0.1", 0, limit=2**20)
        server = asyncio.run_coroutine_threadsafe(starting, self._loop).result()
        return int(server.sockets[0].getsockname()[1])

    async def _carry(self, source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        on_the_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

        async def deliver() -> None:
            while True:
                due, data = await on_the_way.get()
                await asyncio.sleep(due - self._loop.time())
                if not data or target.is_closing():
                    return
                target.write(data)

        with contextlib.closing(target):
            delivery = asyncio.create_task(deliver())
            with contextlib.suppress(OSError):
                while data := await source.read(2**20):
                    on_the_way.put_nowait((self._loop.time() + self.round_trip / 2, data))
            on_the_way.put_nowait((self._loop.time() + self.round_trip / 2, b""))
            await delivery


@contextlib.contextmanager
def distance() -> Iterator[Distance]:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield Distance(loop)
    finally:
        loop.call_soon_threadsafe(loop.stop)
