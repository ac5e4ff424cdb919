"""Copies of the API server's objects, kept fresh by watches, and loops that react to them."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable

from stretto.local.client import ApiError, Client, Object

logger = logging.getLogger(__name__)


class Mirror:
    def __init__(self, client: Client, path: str) -> None:
        self.by_uid: dict[str, Object] = {}
        self.listed = asyncio.Event()
        self.listeners: list[asyncio.Event] = []
        self._client = client
        self._path = path

    def all(self) -> list[Object]:
        return list(self.by_uid.values())

    async def run(self) -> None:
        while True:
            try:
                await self._follow()
            except ApiError as error:
                logger.warning("Cannot list %s: %s", self._path, error)
            await asyncio.sleep(0.5)

    async def _follow(self) -> None:
        listing = await self._client.get(self._path)
        # The items of a list do not say what they are.
        kind = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
        self.by_uid = {item["metadata"]["uid"]: kind | item for item in listing["items"]}
        self.listed.set()
        self._notify()
        async for event in self._client.watch(self._path, listing["metadata"]["resourceVersion"]):
            uid = event["object"]["metadata"]["uid"]
            if event["type"] == "DELETED":
                self.by_uid.pop(uid, None)
            else:
                self.by_uid[uid] = event["object"]
            self._notify()

    def _notify(self) -> None:
        for listener in self.listeners:
            listener.set()


async def reconcile(step: Callable[[], Awaitable[float | None]], *mirrors: Mirror) -> None:
    """Run `step` whenever a mirror changes, or after the seconds that it returned."""
    changed = asyncio.Event()
    for mirror in mirrors:
        mirror.listeners.append(changed)
        await mirror.listed.wait()
    while True:
        changed.clear()
        try:
            delay = await step()
        except Exception:
            # One odd object must not end the cluster.
            logger.exception("A pass failed, and will be tried again")
            await asyncio.sleep(1)
            continue
        await wait_for(changed, delay)
        # A burst of events then costs one pass.
        await asyncio.sleep(0.005)


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
