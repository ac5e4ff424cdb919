"""A cluster for more workers than the machine could hold as processes.

etcd, the API server, the garbage collector and the operator are the real ones. The calling process
stands in for the scheduler, the nodes and the agents. Each worker has its own pod, token and TLS
connection, but its members are timers: `timer LEAST MOST` takes between so many seconds.

    async with crowd() as cluster:
        await cluster.add_pool("onprem", workers=1000)
        await cluster.finished(await cluster.add_stage("many", members=10_000, seconds=2))
"""

import asyncio
import contextlib
import gc
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from benchmarks.speed.crowd.gauges import Gauges
from benchmarks.speed.crowd.nodes import Nodes
from benchmarks.speed.crowd.plane import bare_plane, follow
from stretto.api.base import API_VERSION
from stretto.local.client import Client, Object
from stretto.local.layout import Cluster

POOLS = f"/apis/{API_VERSION}/workerpools"
STAGES = f"/apis/{API_VERSION}/namespaces/default/ensemblestages"
LEDGERS = f"/apis/{API_VERSION}/namespaces/default/ledgers"


class Crowd:
    def __init__(self, cluster: Cluster, client: Client, tokens: Path) -> None:
        self.cluster, self.client = cluster, client
        self.nodes = Nodes(client, tokens)
        self.seen = self.nodes.seen
        self.operator = Gauges(cluster)
        self.stages: dict[str, Object] = {}
        """By UID."""
        self._ended: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)

    async def add_pool(self, name: str, workers: int, slots: int = 1, **spec: Any) -> None:
        size = {"cpu": slots, "memory": "1Gi"}
        plain = {"site": "OnPrem", "worker": size, "maxWorkers": workers, "startupTime": "0s"}
        await self._create(POOLS, "WorkerPool", name, plain | spec)

    async def resize_pool(self, name: str, workers: int) -> None:
        pool = {"apiVersion": API_VERSION, "kind": "WorkerPool", "metadata": {"name": name}}
        await self.client.apply(f"{POOLS}/{name}", pool | {"spec": {"maxWorkers": workers}})

    async def add_stage(
        self, name: str, members: int, seconds: float = 0, spread: float = 0, **spec: Any
    ) -> str:
        """Returns the UID."""
        command = ["timer", f"{seconds - spread:g}", f"{seconds + spread:g}"]
        template = {"image": "any", "command": command, "cores": 1}
        plain = {"members": {"count": members}, "template": template}
        return await self._create(STAGES, "EnsembleStage", name, plain | spec)

    async def finished(self, uid: str) -> Object:
        """Waits for the stage to succeed, and returns it."""
        await self._ended[uid].wait()
        if (stage := self.stages[uid])["status"]["phase"] != "Succeeded":
            raise RuntimeError(f"A stage has failed: {stage['status']}")
        return stage

    async def delete(self, uid: str) -> None:
        await self.until(lambda: uid in self.stages)
        await self.client.delete(f"{STAGES}/{self.stages[uid]['metadata']['name']}", uid)

    async def clear(self) -> None:
        """Deletes every stage, and waits for their pods and ledgers to go."""
        await asyncio.gather(*map(self.delete, list(self.stages)))
        await self.until(lambda: not (self.stages or self.nodes.pods))
        while (await self.client.get(f"{LEDGERS}?limit=1"))["items"]:
            await asyncio.sleep(0.2)

    async def until(self, holds: Callable[[], object], seconds: float = 300) -> None:
        async with asyncio.timeout(seconds):
            while not holds():
                await asyncio.sleep(0.05)

    def on_stage(self, stage: Object, present: bool) -> None:
        uid = stage["metadata"]["uid"]
        if not present:
            self.stages.pop(uid, None)
            self._ended.pop(uid, None)
            return
        self.stages[uid] = stage
        if stage.get("status", {}).get("phase") in ("Succeeded", "Failed"):
            self._ended[uid].set()

    async def _create(self, path: str, kind: str, name: str, spec: Object) -> str:
        body = {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
        return str((await self.client.post(path, body))["metadata"]["uid"])


@contextlib.asynccontextmanager
async def crowd() -> AsyncIterator[Crowd]:
    async with bare_plane() as (cluster, client), asyncio.TaskGroup() as tasks:
        (tokens := cluster.state / "tokens").mkdir()
        made = Crowd(cluster, client, tokens)
        duties = [made.nodes.run(), follow(client, STAGES, made.on_stage)]
        running = [tasks.create_task(duty) for duty in duties]
        # A full collection stops all these agents at once, which would count against the operator.
        thresholds = gc.get_threshold()
        gc.set_threshold(*thresholds[:2], 2**30)
        try:
            yield made
        finally:
            gc.set_threshold(*thresholds)
            for task in running:
                task.cancel()
