"""Tells the core of the WorkerPools, and writes what it has learned into their status."""

import asyncio
import logging
from collections import defaultdict
from typing import Final

from pydantic import ValidationError

from stretto.api.pool import WorkerPool
from stretto.controller import refusals
from stretto.controller.client import POOLS, ApiError, Client, Object
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.core import events, pool_conditions

_STATUS_SPACING: Final = 1.0

log = logging.getLogger(__name__)


class Pools:
    def __init__(self, client: Client, driver: Driver, mirror: Mirror, agent_image: str) -> None:
        self._client, self._driver, self._mirror = client, driver, mirror
        self._agent_image = agent_image
        self._uids: dict[str, str] = {}
        self._written: dict[str, Object | None] = {}
        self._writing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        mirror.subscribe(self._on_pool)

    async def keep_statuses(self) -> None:
        while True:
            await self.flush()
            await asyncio.sleep(_STATUS_SPACING)

    async def flush(self) -> None:
        await asyncio.gather(*(self.write_status(name) for name in self._uids))

    def _on_pool(self, resource: Object) -> None:
        name, uid = resource["metadata"]["name"], resource["metadata"]["uid"]
        present = uid in self._mirror.objects
        # The pool has gone; or another has its name, and word of that has come first.
        if name in self._uids and (self._uids[name] == uid) != present:
            del self._written[self._uids.pop(name)]
            self._driver.handle(events.PoolRemoved(self._driver.now(), name))
        if not present:
            return
        try:
            pool = WorkerPool.model_validate(resource)
        except ValidationError as error:
            log.warning(
                "WorkerPool %s is ignored as it is now. %s",
                name,
                refusals.describe(error),
                extra={"pool": name},
            )
            return
        self._uids[name] = uid
        self._written.setdefault(uid, resource.get("status"))
        self._driver.handle(events.PoolSeen(self._driver.now(), pool))

    async def write_status(self, name: str) -> bool:
        """Whether the API server now has it. An older one must not overtake a newer."""
        async with self._writing[name]:
            return await self._write_status(name)

    async def _write_status(self, name: str) -> bool:
        if (uid := self._uids.get(name)) is None:
            return False
        pool = self._driver.reactor.pools[name]
        status = pool_conditions.status(pool, self._driver.now()).manifest()
        status["agentImage"] = self._agent_image
        if status == self._written[uid]:
            return True
        try:
            await self._client.set_status(POOLS.path(name=name), uid, status)
        except ApiError as error:
            if error.status != 404:
                log.warning(
                    "Cannot write the status of WorkerPool %s: %s",
                    name,
                    error,
                    extra={"pool": name},
                )
            return False
        if uid in self._written:
            self._written[uid] = status
        return True
