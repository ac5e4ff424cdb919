"""Polls each pool's signals, and tells the core what came of it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable
from dataclasses import dataclass, field
from typing import Final, TypeVar

from stretto.api import units
from stretto.api.signals import SignalName
from stretto.controller import signal_reading
from stretto.controller.client import Object
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.prometheus import Prometheus, QueryError
from stretto.core import events
from stretto.core.signals import readings

AT_ONCE: Final = 16
_SLOW_AT_ONCE: Final = 8
_SHORTEST_TIMEOUT: Final = 2.0
_LONGEST_TIMEOUT: Final = 30.0
_FIRST_READINGS: Final = 2.0

_T = TypeVar("_T")

log = logging.getLogger(__name__)


@dataclass
class _Signal:
    pool: str
    name: SignalName
    query: str
    began: float = field(default_factory=time.monotonic)
    polled: asyncio.Event = field(default_factory=asyncio.Event)
    has_history: bool = False
    slow: bool = False
    failure: str | None = None


class Signals:
    """Make it after Pools, which must have told the core of a pool before this hears of it."""

    def __init__(
        self, prometheus: Prometheus | None, driver: Driver, pools: Mirror, interval: float
    ) -> None:
        self._prometheus, self._driver, self._interval = prometheus, driver, interval
        self._timeout = min(max(interval, _SHORTEST_TIMEOUT), _LONGEST_TIMEOUT)
        self._polls: dict[str, dict[tuple[str, ...], tuple[_Signal, asyncio.Task[None]]]] = {}
        # Queries that were slow the last time queue among themselves, and hold up no other.
        self._lanes = {False: asyncio.Semaphore(AT_ONCE), True: asyncio.Semaphore(_SLOW_AT_ONCE)}
        self._closed = False
        pools.subscribe(self._on_pool)

    async def first_readings(self) -> None:
        """Wait a moment for new queries, so that nothing is rented at a price that has passed."""
        for signal in [each for polls in self._polls.values() for each, _ in polls.values()]:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(signal.began + _FIRST_READINGS - time.monotonic()):
                    await signal.polled.wait()

    async def close(self) -> None:
        self._closed = True
        tasks = [task for polls in self._polls.values() for _, task in polls.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        if self._prometheus:
            await self._prometheus.close()

    def _on_pool(self, resource: Object) -> None:
        name = resource["metadata"]["name"]
        former = self._polls.pop(name, {})
        pool = self._driver.reactor.pools.get(name)
        if pool and pool.resource.spec.signals and not self._closed:
            current = self._polls[name] = {}
            for signal_name, query in pool.resource.spec.signals.queries().items():
                key = pool.resource.metadata.uid, signal_name, query
                kept = key in former
                current[key] = former.pop(key) if kept else self._start(name, signal_name, query)
        for _, task in former.values():
            task.cancel()

    def _start(self, pool: str, name: SignalName, query: str) -> tuple[_Signal, asyncio.Task[None]]:
        signal = _Signal(pool, name, query)
        return signal, asyncio.create_task(self._keep_polling(signal))

    async def _keep_polling(self, signal: _Signal) -> None:
        while True:
            began = time.monotonic()
            try:
                event = await self._poll(signal)
                self._driver.handle(event)
                _log_change(signal, event)
            except Exception:
                if signal.failure != "InternalError":
                    log.exception("A signal hit a bug", extra=_fields(signal))
                signal.failure = "InternalError"
            signal.polled.set()
            await asyncio.sleep(began + self._interval - time.monotonic())

    async def _poll(self, signal: _Signal) -> events.SignalEvent:
        try:
            if self._prometheus is None:
                raise QueryError(
                    "NoPrometheus", "The operator has no Prometheus. Give it --prometheus-url."
                )
            return await self._read_in_turn(self._prometheus, signal)
        except QueryError as error:
            about = self._driver.now(), signal.pool, signal.name, signal.query
            return events.SignalFailed(*about, error.reason, str(error))

    async def _read_in_turn(self, prometheus: Prometheus, signal: _Signal) -> events.SignalRead:
        loop, lane = asyncio.get_running_loop(), self._lanes[signal.slow]
        deadline = loop.time() + self._timeout
        try:
            async with asyncio.timeout_at(deadline):
                await lane.acquire()
            began = loop.time()
            try:
                return await self._read(prometheus, signal, deadline)
            finally:
                lane.release()
                # One that got its turn too late to finish has shown nothing.
                if (slow := loop.time() - began > self._timeout / 4) or loop.time() < deadline:
                    signal.slow = slow
        except TimeoutError:
            raise QueryError(
                "Timeout",
                f"{prometheus.url} did not answer in {units.span(self._timeout)}. Check its "
                "health, or make the query cheaper with a recording rule.",
            ) from None

    async def _read(
        self, prometheus: Prometheus, signal: _Signal, deadline: float
    ) -> events.SignalRead:
        async with asyncio.timeout_at(deadline):
            at, value = await signal_reading.number(prometheus, signal.query)
        answered = self._driver.now()
        age = await _or_else(0.0, signal_reading.age(prometheus, signal.query), deadline)
        past: list[tuple[float, float]] = []
        # The core takes the past only with a reading that it believes.
        spec = self._driver.reactor.pools[signal.pool].resource.spec
        if not (signal.has_history or readings.fault(signal.name, value, age, spec)):
            signal.has_history = True
            asking = signal_reading.history(prometheus, signal.query, at, self._interval)
            past = await _or_else(past, asking, deadline)
        # By our clock, whatever Prometheus's says.
        history = tuple((answered + offset, each) for offset, each in past)
        about = self._driver.now(), signal.pool, signal.name, signal.query
        return events.SignalRead(*about, value, age, history)


async def _or_else(default: _T, asking: Awaitable[_T], deadline: float) -> _T:
    """A number is worth having without its age or its past."""
    try:
        async with asyncio.timeout_at(deadline):
            return await asking
    except (QueryError, TimeoutError):
        return default


def _log_change(signal: _Signal, event: events.SignalEvent) -> None:
    about, fields = f"The {signal.name} signal of WorkerPool {signal.pool}", _fields(signal)
    if isinstance(event, events.SignalFailed):
        if event.reason != signal.failure:
            fields["reason"] = event.reason
            log.warning("%s cannot be read. %s", about, event.message, extra=fields)
        signal.failure = event.reason
    elif signal.failure:
        log.info("%s is read again.", about, extra=fields)
        signal.failure = None


def _fields(signal: _Signal) -> dict[str, str]:
    return {"pool": signal.pool, "signal": signal.name}
