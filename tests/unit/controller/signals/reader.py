"""Signals, put together as in the operator, with a record of what it tells the core."""

import asyncio
import itertools
from collections import defaultdict

from stretto.controller.client import POOLS
from stretto.controller.driver import Driver
from stretto.controller.mirror import Mirror
from stretto.controller.pools import Pools
from stretto.controller.prometheus import Prometheus
from stretto.controller.prometheus_access import Access
from stretto.controller.signals import Signals
from stretto.core import events


class RecordingDriver(Driver):
    def __init__(self):
        super().__init__()
        self.told = defaultdict(asyncio.Queue)

    def handle(self, event):
        super().handle(event)
        if isinstance(event, events.SignalEvent):
            self.told[event.pool].put_nowait(event)


class Reader:
    def __init__(self, url, interval=15.0, **access):
        self.driver, self.mirror, self._versions = (
            RecordingDriver(),
            Mirror(POOLS),
            itertools.count(),
        )
        Pools(None, self.driver, self.mirror, "image")
        prometheus = Prometheus(Access(url, **access)) if url else None
        self.signals = Signals(prometheus, self.driver, self.mirror, interval)

    def apply(self, name="pool", uid=None, **signals):
        version = str(next(self._versions))
        pool = {
            "apiVersion": "stretto.dev/v1alpha1",
            "kind": "WorkerPool",
            "metadata": {"name": name, "uid": uid or name, "resourceVersion": version},
            "spec": {
                "site": "OnPrem",
                "worker": {"cpu": 1, "memory": "1Gi"},
                "maxWorkers": 1,
                "signals": signals,
            },
        }
        self.mirror.seen(pool)
        return pool

    async def next(self, name="pool"):
        return await asyncio.wait_for(self.driver.told[name].get(), 30)

    async def until(self, test, name="pool"):
        async with asyncio.timeout(30):
            while not test(event := await self.next(name)):
                pass
        return event

    async def read(self, query):
        """What the first poll of this query gives."""
        name = f"pool-{len(self.mirror.objects)}"
        self.apply(name, speed=query)
        return await self.next(name)

    def status(self, name="pool"):
        return self.driver.reactor.pools[name].status()


def is_read(event):
    return isinstance(event, events.SignalRead)


def is_failed(event):
    return isinstance(event, events.SignalFailed)
