"""When the pools' statuses are written, and whether this operator may serve beside the others."""

import asyncio
import contextlib
import logging
import math
from typing import Final

from stretto.controller.client import ApiError
from stretto.controller.driver import Driver
from stretto.controller.errors import StartupError
from stretto.controller.pools import Pools
from stretto.controller.settings import Settings
from stretto.controller.tasks import wait_for
from stretto.core import events, pool_conditions
from stretto.core.operators import exchange, rivalry
from stretto.core.operators.reservation import Reservation

_STATUS_SPACING: Final = 1.0
# Of looks at a pool that has other operators, for whose room a stage may be waiting.
_LOOK_SPACING: Final = 0.2

log = logging.getLogger(__name__)


class Attendance:
    def __init__(self, pools: Pools, driver: Driver) -> None:
        self._pools, self._driver = pools, driver
        self._troubles: dict[str, str] = {}

    async def join(self, settings: Settings) -> None:
        """Return once no other operator can be serving its namespaces. Raises StartupError."""
        self._driver.handle(
            events.OperatorStarted(self._driver.now(), settings.name, settings.namespaces)
        )
        said: set[str] = set()
        while True:
            await self._pools.flush()
            self._give_way()
            doubts = {rivalry.doubt(each, self._driver.now()) for each in self._reservations()}
            if not (left := set(filter(None, doubts))):
                return
            for doubt in left - said:
                log.info("Waiting to see %s.", doubt)
            said |= left
            await asyncio.sleep(_STATUS_SPACING / 2)
            with contextlib.suppress(ApiError):
                await self._pools.refresh()

    def on_loaded(self) -> None:
        self._driver.handle(events.OperatorLoaded(self._driver.now()))
        self._pools.pressed.set()

    async def run(self) -> None:
        """Raises StartupError if this operator must give way to another."""
        clock, due = asyncio.get_running_loop().time, -math.inf
        while True:
            self._give_way()
            if clock() >= due:
                written, due = await self._pools.flush(), clock() + _STATUS_SPACING
                self._warn()
            else:
                written = await self._write_pressing()
            if not written:
                await asyncio.sleep(due - clock())
            elif any(each.shared for each in self._reservations()):
                await asyncio.sleep(min(due - clock(), _LOOK_SPACING))
            else:
                await wait_for(self._pools.pressed, due - clock())

    async def leave(self) -> None:
        self._driver.handle(events.OperatorStopped(self._driver.now()))
        await self._pools.flush()

    async def _write_pressing(self) -> bool:
        pools = self._driver.reactor.pools
        for name in pools:
            self._pools.count_pods(name)
        pressing = [name for name, pool in pools.items() if exchange.is_pressing(pool)]
        return all(await asyncio.gather(*map(self._pools.write_status, pressing)))

    def _reservations(self) -> list[Reservation]:
        return [
            each.reservation for each in self._driver.reactor.pools.values() if each.reservation
        ]

    def _give_way(self) -> None:
        for reservation in self._reservations():
            if refusal := rivalry.refusal(reservation, self._driver.now()):
                raise StartupError(refusal)

    def _warn(self) -> None:
        before, self._troubles = self._troubles, {}
        for name, pool in self._driver.reactor.pools.items():
            if (verdict := pool_conditions.operators(pool, self._driver.now())) and not verdict[0]:
                trouble = self._troubles[name] = verdict[1].message
                if trouble != before.get(name):
                    log.warning("WorkerPool %s: %s", name, trouble, extra={"pool": name})
