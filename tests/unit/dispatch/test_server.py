import asyncio
import contextlib

import pytest

from stretto.dispatch import protocol as p
from stretto.dispatch import server, wire
from stretto.dispatch.connection import ClosedError, Connection
from tests.unit.dispatch.loopback import Operator, until

ATTEMPT = p.AttemptId(0, 0)


@pytest.fixture
async def operator():
    operator = Operator()
    await operator.start()
    yield operator
    await operator.server.close()


@pytest.fixture
async def dial(operator):
    writers = []

    async def dial():
        reader, writer = await asyncio.open_connection("127.0.0.1", operator.port)
        writers.append(writer)
        return reader, writer

    yield dial
    for writer in writers:
        writer.transport.abort()


@pytest.fixture
def join(operator, dial):
    async def join(name):
        connection = Connection(*await dial())
        connection.send(p.Hello(p.VERSION, name))
        assert await connection.receive() == p.Welcome(operator.work, name)
        connection.send(p.Inventory())
        await operator.take(name, p.Inventory)
        return connection

    return join


async def hung_up(reader):
    with contextlib.suppress(ConnectionResetError):
        await asyncio.wait_for(reader.read(), 30)
    return reader.at_eof() or reader.exception()


async def test_orders_and_reports_arrive_in_order(operator, join):
    agent = await join("w")
    orders = [p.Start(p.AttemptId(member, 0)) for member in range(500)]
    operator.send("w", *orders)
    assert [await agent.receive() for _ in orders] == orders
    agent.send(p.Published(1))
    agent.send(p.Published(2))
    assert [(await operator.take("w", p.Published)).member for _ in "12"] == [1, 2]


async def test_an_order_for_an_absent_worker_is_reported_unsent(operator):
    assert not operator.server.send("nobody", p.Release())


async def test_a_long_list_travels_in_several_frames(operator, join):
    agent = await join("w")
    attempts = tuple(p.AttemptId(member, 0) for member in range(server.ITEMS_PER_FRAME + 1))
    operator.send("w", p.Acknowledge(attempts))
    assert (await agent.receive()).attempts == attempts[:-1]
    assert (await agent.receive()).attempts == attempts[-1:]


async def test_a_new_connection_replaces_the_old_one(operator, join):
    old = await join("w")
    new = await join("w")
    with pytest.raises(ClosedError):
        await old.receive()
    operator.send("w", p.Release())
    assert await new.receive() == p.Release()
    assert operator.events == [("w", None)]


@pytest.mark.parametrize(
    ("version", "verdict", "retry", "words"),
    [
        (p.VERSION + 1, None, False, "protocol version"),
        (p.VERSION, p.Refused("not ours"), False, "not ours"),
        (p.VERSION, OSError("the API server is away"), True, "cannot check"),
    ],
)
async def test_a_refusal_says_why_and_whether_to_retry(
    operator, dial, version, verdict, retry, words
):
    operator.verdicts["w"] = verdict
    agent = Connection(*await dial())
    agent.send(p.Hello(version, "w"))
    refusal = await agent.receive()
    assert (refusal.retry, words in refusal.reason) == (retry, True)
    assert operator.events == []


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"\0\0\0\3abc",
        (wire.MAX_HELLO + 1).to_bytes(4, "big"),
        wire.encode(p.Published(0)),
    ],
)
async def test_garbage_drops_only_its_sender(operator, dial, join, caplog, data):
    agent = await join("w")
    reader, writer = await dial()
    writer.write(data)
    assert await hung_up(reader)
    assert "Dropped" in caplog.text and "in time" not in caplog.text
    operator.send("w", p.Release())
    assert await agent.receive() == p.Release()
    assert operator.tokens == ["w"]


async def test_heartbeats_do_not_stand_in_for_a_hello(dial, monkeypatch):
    monkeypatch.setattr(server, "HELLO_SECONDS", 0.2)
    monkeypatch.setattr(p, "HEARTBEAT_SECONDS", 0.02)
    with pytest.raises(ClosedError, match=r"closed|reset"):
        await Connection(*await dial()).receive()


async def test_a_silent_worker_is_dropped_and_an_idle_one_is_kept(
    operator, dial, join, monkeypatch
):
    monkeypatch.setattr(p, "HEARTBEAT_SECONDS", 0.02)
    idle = await join("idle")
    _, writer = await dial()
    writer.write(wire.encode(p.Hello(p.VERSION, "silent")) + wire.encode(p.Inventory()))
    await operator.take("silent", None)
    operator.send("idle", p.Release())
    assert await idle.receive() == p.Release()


async def test_a_worker_that_does_not_read_is_dropped(operator, join, monkeypatch):
    monkeypatch.setattr(server, "MAX_UNSENT", 1000)
    await join("w")
    order = p.Publish((p.Winner(0, 0, "w" * 1_000_000),))
    await until(lambda: not operator.server.send("w", order))
    assert operator.events == [("w", None)]


async def test_a_worker_that_gives_orders_is_dropped(operator, join):
    (await join("w")).send(p.Start(ATTEMPT))
    await until(lambda: operator.events)
    assert operator.events == [("w", None)]


async def test_a_dropped_worker_is_reported_disconnected(operator, join):
    await join("w")
    operator.server.drop("w")
    await operator.take("w", None)
    assert not operator.server.send("w", p.Release())
