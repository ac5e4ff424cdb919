"""Keeps the placeholder pods that the core wants, and no others."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Final

from stretto.api.base import POOL_LABEL
from stretto.controller.client import AT_ONCE, PODS, ApiError, Client, Object
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.pods import PLACEHOLDER_LABEL, label_value, placeholder_pod
from stretto.controller.pools import Pools
from stretto.core import events

_SPACING: Final = 1.0
# How often strays are looked for while no node is held.
_IDLE_SPACING: Final = 30.0

log = logging.getLogger(__name__)


class Placeholders:
    """It lists them instead of watching: kopf takes one label selector for all pods."""

    def __init__(
        self, client: Client, driver: Driver, pools: Pools, namespaces: Sequence[str], image: str
    ) -> None:
        self._client, self._driver, self._pools, self._image = client, driver, pools, image
        self._pods = Mirror(PODS, PLACEHOLDER_LABEL, namespaces)
        self._listed_at = -_IDLE_SPACING
        self._refusals: dict[str, str] = {}
        self._turn = asyncio.Semaphore(AT_ONCE)
        self._clearing = asyncio.Lock()

    async def run(self) -> None:
        while True:
            try:
                await self._reconcile()
            except ApiError as error:
                log.warning("Cannot tend the placeholders: %s", error)
            await asyncio.sleep(_SPACING)

    async def clear(self) -> None:
        """Delete those that are not wanted. Raises ApiError.

        It comes before the pod that one was held for. That may lack the quota or the right to
        preempt; and if its victim goes while it preempts, the scheduler leaves it waiting.
        """
        async with self._clearing:
            await asyncio.gather(*map(self._delete, self._unwanted()))

    async def _reconcile(self) -> None:
        pools = {name: p for name, p in self._driver.reactor.pools.items() if p.prewarming}
        holding = any(pool.prewarming and pool.prewarming.holds for pool in pools.values())
        stale = bool(pools) and self._driver.now() - self._listed_at >= _IDLE_SPACING
        if holding or stale or self._pods.objects:
            await self._pods.refresh(self._client)
            self._listed_at = self._driver.now()
        for name in pools:
            pods = {
                pod["metadata"]["name"]: pod["status"].get("phase") == "Running"
                for pod in self._pods.objects.values()
                if pod["metadata"]["labels"].get(POOL_LABEL) == label_value(name)
                if pod["status"].get("phase") not in ("Succeeded", "Failed")
            }
            now, refusal = self._driver.now(), self._refusals.get(name)
            self._driver.handle(events.PlaceholdersSeen(now, name, pods, refusal))
        await self.clear()
        for name in pools:
            await self._create_missing(name)

    def _unwanted(self) -> list[Object]:
        wanted = {
            (hold.namespace, name)
            for pool in self._driver.reactor.pools.values()
            for hold in (pool.prewarming.holds if pool.prewarming else ())
            for name in hold.wanted
        }
        return [
            pod
            for pod in self._pods.objects.values()
            if (pod["metadata"]["namespace"], pod["metadata"]["name"]) not in wanted
            if not pod["metadata"].get("deletionTimestamp")
        ]

    async def _delete(self, pod: Object) -> None:
        async with self._turn:
            await self._client.delete(PODS.path_of(pod), pod["metadata"]["uid"])
        self._pods.deleted(pod)

    async def _create_missing(self, name: str) -> None:
        pool = self._driver.reactor.pools.get(name)
        if pool is None or pool.prewarming is None or pool.resource.spec.prewarm is None:
            return
        missing = [
            (hold, placeholder_pod(pool.resource, hold, each, kind, self._image))
            for hold in pool.prewarming.holds
            if (kind := pool.prewarming.memory.kind(hold.namespace, hold.kind))
            for each in hold.wanted
            if each not in hold.seen
        ]
        if not pool.prewarming.holds:
            self._refusals.pop(name, None)
        # What they may cost is on record before any of them exists.
        if missing and await self._pools.write_status(name):
            self._refusals.pop(name, None)
            # Another operator may have got its hold on record first.
            standing = (pod for hold, pod in missing if hold in pool.prewarming.holds)
            await asyncio.gather(*(self._create(name, pod) for pod in standing))

    async def _create(self, pool: str, pod: Object) -> None:
        namespace = pod["metadata"]["namespace"]
        try:
            async with self._turn:
                self._pods.seen(await self._client.create(PODS.path(namespace), pod))
        except ApiError as error:
            if not error.transient and error.reason != "AlreadyExists":
                self._refusals[pool] = f"The API server refused one in {namespace}: {error}"
