"""Tells the core of the PriorityClasses that pools name."""

import asyncio
import logging
from typing import Final

from stretto.api.urgency import URGENCIES
from stretto.controller.client import PRIORITY_CLASSES, ApiError, Client
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.tasks import wait_for
from stretto.core import events
from stretto.core.pool import Pool
from stretto.core.urgency import rights

# They are read by name, so an operator that lacks the right to watch them serves other pools.
_SPACING: Final = 5.0

log = logging.getLogger(__name__)


class Priorities:
    def __init__(self, client: Client, driver: Driver, pools: Mirror) -> None:
        self._client, self._driver = client, driver
        self._named = asyncio.Event()
        pools.subscribe(lambda _: self._on_pool())

    async def run(self) -> None:
        while True:
            await wait_for(self._named, _SPACING)
            await self.read()

    async def read(self) -> None:
        for name in {name for pool in self._driver.reactor.pools.values() for name in _named(pool)}:
            try:
                found = await self._read(name)
            except ApiError as error:
                log.debug("Cannot read the PriorityClass %s: %s", name, error)
            else:
                self._driver.handle(events.PriorityClassSeen(self._driver.now(), name, found))

    def _on_pool(self) -> None:
        if any(_named(pool) - pool.classes.keys() for pool in self._driver.reactor.pools.values()):
            self._named.set()

    async def _read(self, name: str) -> events.PriorityClass:
        try:
            found = await self._client.find(PRIORITY_CLASSES.path(name=name))
        except ApiError as error:
            if error.status != 403:
                raise
            trouble = f"The operator may not get the PriorityClass {name}. Upgrade the chart."
            return events.PriorityClass(trouble=trouble)
        if found is None:
            trouble = f"The PriorityClass {name} does not exist. Create it, or name another."
            return events.PriorityClass(trouble=trouble)
        return events.PriorityClass(found["value"], found.get("preemptionPolicy") != "Never")


def _named(pool: Pool) -> set[str]:
    prewarm = pool.resource.spec.prewarm
    names = [rights.class_name(pool, level) for level in range(len(URGENCIES))]
    return set(filter(None, [*names, prewarm.priority_class_name if prewarm else None]))
