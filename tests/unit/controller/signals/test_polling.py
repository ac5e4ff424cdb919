"""When signals are read, and what a slow Prometheus holds up."""

import asyncio
import logging
import os
import signal

import pytest

from stretto.controller.signals import AT_ONCE
from tests.unit.controller.signals.proxy import Proxy
from tests.unit.controller.signals.reader import is_failed, is_read


@pytest.fixture(scope="module")
def past():
    return {"speed": [(second, 0.5) for second in range(-60, 1)]}


async def test_without_prometheus_every_poll_of_every_signal_names_the_flag(new_reader, caplog):
    reader = new_reader(None, interval=0.05)
    reader.apply(speed="a", capacity="b")
    told = [await reader.next() for _ in range(6)]
    assert sorted(event.signal for event in told) == ["capacity"] * 3 + ["speed"] * 3
    assert all("--prometheus-url" in event.message for event in told)
    assert [(line.pool, line.reason) for line in caplog.records] == [("pool", "NoPrometheus")] * 2


async def test_an_edited_query_is_read_at_once_and_the_others_are_not(new_reader, prometheus):
    reader = new_reader(prometheus.url, interval=3600)
    reader.apply(speed="1", capacity="4")
    await reader.next(), await reader.next()
    reader.apply(speed="2", capacity="4")
    assert (await reader.next()).value == 2
    await reader.read("1")
    assert reader.driver.told["pool"].empty()


async def test_history_comes_once_for_a_pool_and_again_for_its_successor(new_reader, prometheus):
    reader = new_reader(prometheus.url, interval=0.05)
    reader.apply(speed="speed")
    assert (await reader.next()).history
    assert not (await reader.next()).history
    reader.apply(uid="successor", speed="speed")
    await reader.until(lambda event: event.history)


async def test_history_waits_for_a_reading_that_the_core_believes(new_reader, prometheus):
    with Proxy(prometheus).running() as proxy:
        proxy.answer = 200, b'{"data": {"resultType": "scalar", "result": [0, "1000"]}}'
        reader = new_reader(proxy.url, interval=0.05)
        reader.apply(speed="speed")
        assert (await reader.next()).value == 1000
        proxy.answer = None
        assert (await reader.until(lambda event: event.value == 0.5)).history


async def test_a_deleted_pool_or_signal_is_read_no_more(new_reader):
    reader = new_reader(None, interval=0.01)
    reader.mirror.deleted(reader.apply("deleted", speed="1"))
    reader.apply("edited", speed="1")
    reader.apply("edited")
    reader.apply(speed="1")
    for _ in range(3):
        await reader.next()
    assert list(reader.driver.told) == ["pool"]


async def test_a_frozen_prometheus_times_out_and_is_read_again(new_reader, prometheus, caplog):
    caplog.set_level(logging.INFO)
    reader = new_reader(prometheus.url, interval=0.05)
    reader.apply(speed="speed")
    await reader.until(is_read)
    os.kill(prometheus.pid, signal.SIGSTOP)
    try:
        failure = await reader.until(is_failed)
    finally:
        os.kill(prometheus.pid, signal.SIGCONT)
    [status] = reader.status().signals
    assert (failure.reason, status.state, status.value) == ("Timeout", "Held", 0.5)
    await reader.until(is_read)
    assert reader.status().signals[0].state == "Live"
    assert "The speed signal of WorkerPool pool is read again." in caplog.messages


async def test_planning_waits_for_first_readings_but_not_for_ever(new_reader, prometheus):
    with Proxy(prometheus).running() as proxy:
        proxy.stalls = lambda path, query: query == "stuck"
        reader = new_reader(proxy.url, interval=30)
        reader.apply(speed="speed")
        await reader.signals.first_readings()
        assert reader.status().signals[0].value == 0.5
        reader.apply("stuck", speed="stuck")
        await reader.signals.first_readings()
        assert reader.status("stuck").signals[0].reason == "NotReadYet"


async def test_a_number_comes_even_if_its_age_and_history_do_not(new_reader, prometheus):
    with Proxy(prometheus).running() as proxy:
        proxy.stalls = lambda path, query: "range" in path or "timestamp" in query
        event = await new_reader(proxy.url, interval=1).read("speed")
    assert (event.value, event.age, event.history) == (0.5, 0, ())


async def test_slow_queries_are_bounded_and_hold_up_no_other(new_reader, prometheus):
    with Proxy(prometheus).running() as proxy:
        proxy.stalls = lambda path, query: query == "stuck"
        reader = new_reader(proxy.url, interval=0.05)
        names = [f"stuck-{number}" for number in range(AT_ONCE)]
        for name in names:
            reader.apply(name, speed="stuck")
        for name in names:
            assert (await reader.next(name)).reason == "Timeout"
        reader.apply(speed="speed")
        for _ in range(3):
            assert is_read(await reader.next())
        assert all(reader.driver.told[name].empty() for name in names)
        assert proxy.stalled < 2 * AT_ONCE


async def test_a_bug_in_the_core_is_logged_once_and_polling_goes_on(new_reader, caplog):
    reader = new_reader(None, interval=0.01)
    reader.apply(speed="1")
    calls = asyncio.Queue()
    reader.driver.handle = lambda event: calls.put_nowait(event) or 1 / 0
    for _ in range(3):
        await asyncio.wait_for(calls.get(), 30)
    assert caplog.messages == ["A signal hit a bug"]
