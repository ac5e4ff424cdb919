"""Tells the core of the WorkerPools, and writes what it has learned into their status."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from typing import Final

from pydantic import ValidationError

from stretto.api.base import POOL_LABEL
from stretto.api.pool import WorkerPool
from stretto.controller import refusals
from stretto.controller.client import POOLS, ApiError, Client, Object
from stretto.controller.driver import Driver
from stretto.controller.errors import StartupError
from stretto.controller.mirror import Mirror
from stretto.controller.pods import label_value
from stretto.core import events
from stretto.core.operators import exchange

# At a write, while others keep getting in first.
_TRIES: Final = 5

log = logging.getLogger(__name__)


class Pools:
    def __init__(self, client: Client, driver: Driver, mirror: Mirror, agent_image: str) -> None:
        self._client, self._driver, self._mirror = client, driver, mirror
        self._agent_image = agent_image
        self._uids: dict[str, str] = {}
        self._versions: dict[str, str] = {}
        """By name: the one whose status the core has seen."""
        self._written: dict[str, Object | None] = {}
        self._writing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._pods: dict[str, set[str]] = defaultdict(set)
        """The UIDs of those that have not ended, by their pool's label."""
        self.pressed = asyncio.Event()
        """A status should be written without delay."""
        mirror.subscribe(self._on_pool)

    def watch_pods(self, pods: Mirror) -> None:
        def on_pod(pod: Object) -> None:
            uid, label = pod["metadata"]["uid"], pod["metadata"].get("labels", {}).get(POOL_LABEL)
            for uids in self._pods.values():
                uids.discard(uid)
            ended = pod.get("status", {}).get("phase") in ("Succeeded", "Failed")
            if label and uid in pods.objects and not ended:
                self._pods[label].add(uid)

        pods.subscribe(on_pod)

    def count_pods(self, name: str) -> None:
        if (reservation := self._driver.reactor.pools[name].reservation) and reservation.engaged:
            pods = frozenset(self._pods[label_value(name)])
            self._driver.handle(events.PodsSeen(self._driver.now(), name, pods))

    async def refresh(self) -> None:
        await self._mirror.refresh(self._client)

    async def flush(self) -> bool:
        return all(await asyncio.gather(*(self.write_status(name) for name in self._uids)))

    def _on_pool(self, resource: Object) -> None:
        name, uid = resource["metadata"]["name"], resource["metadata"]["uid"]
        present = uid in self._mirror.objects
        # The pool has gone; or another has its name, and word of that has come first.
        if name in self._uids and (self._uids[name] == uid) != present:
            del self._written[self._uids.pop(name)], self._versions[name]
            self._driver.handle(events.PoolRemoved(self._driver.now(), name))
        if not present or (pool := self._read(resource)) is None:
            return
        self._uids[name], self._versions[name] = uid, resource["metadata"]["resourceVersion"]
        self._written.setdefault(uid, resource.get("status"))
        self._driver.handle(events.PoolSeen(self._driver.now(), pool))
        if exchange.is_pressing(self._driver.reactor.pools[name]):
            self.pressed.set()

    def _read(self, resource: Object) -> WorkerPool | None:
        name = resource["metadata"]["name"]
        try:
            return WorkerPool.as_shared(resource)
        except ValidationError as error:
            log.warning(
                "WorkerPool %s is ignored as it is now. %s",
                name,
                refusals.describe(error),
                extra={"pool": name},
            )
        if known := self._driver.reactor.pools.get(name):
            # Its last good spec stands, and the other operators' entries still count.
            with contextlib.suppress(ValidationError):
                return WorkerPool.as_shared(resource | {"spec": known.resource.spec})
            if not (known.reservation and known.reservation.engaged):
                self._versions[name] = resource["metadata"]["resourceVersion"]
        return None

    async def write_status(self, name: str) -> bool:
        """Whether the API server now has it."""
        async with self._writing[name]:
            for _ in range(_TRIES):
                try:
                    return await self._write_status(name)
                except ApiError as error:
                    if error.status == 409:
                        await self._read_again(name)
                        self._driver.handle(events.StatusRefused(self._driver.now(), name))
                        continue
                    if error.status == 403 and self._is_joining(name):
                        raise StartupError(
                            f"The API server refuses the operator: {error}. With named namespaces "
                            "it reserves workers in each pool's status. It needs the rights that "
                            "docs/security.md lists."
                        ) from error
                    if error.status != 404:
                        log.warning(
                            "Cannot write the status of WorkerPool %s: %s",
                            name,
                            error,
                            extra={"pool": name},
                        )
                    break
            return False

    def _is_joining(self, name: str) -> bool:
        pool = self._driver.reactor.pools.get(name)
        return bool(pool and pool.reservation and not pool.reservation.operator.loaded)

    async def _write_status(self, name: str) -> bool:
        if (uid := self._uids.get(name)) is None:
            return False
        pool = self._driver.reactor.pools[name]
        if (reservation := pool.reservation) is None or reservation.twin:
            return False
        self.count_pods(name)
        now = self._driver.now()
        if reservation.engaged:
            if (prepared := exchange.prepare(pool, self._agent_image, now)) is None:
                return True
            status = prepared.manifest()
        elif not reservation.operator.loaded:
            # It does not know its workers yet, and nobody needs to hear from it.
            return True
        else:
            status = exchange.prepare_alone(pool, self._agent_image, now).manifest()
            if status == self._written[uid]:
                return True
        path = POOLS.path(name=name)
        answer = await self._client.set_status(path, uid, status, self._versions[name])
        if "operators" in status and "operators" not in answer["status"]:
            raise StartupError(
                "The CRDs are older than this operator. Upgrade the release that has them, or: "
                "kubectl apply -f crds/"
            )
        if uid in self._written:
            self._written[uid] = status
        self._mirror.seen(answer)
        return True

    async def _read_again(self, name: str) -> None:
        """The operator may list pools, but not get one."""
        with contextlib.suppress(ApiError):
            for resource in (await self._client.list(POOLS.path(), name=name))[0]:
                self._mirror.seen(resource)
