"""All live stages and workflows, each with its keeper."""

import asyncio
from collections import defaultdict
from functools import partial

from stretto.controller.client import Object
from stretto.controller.context import Context
from stretto.controller.keeper import Keeper, is_live, namespace_labels
from stretto.controller.sorts import Sort, sorts
from stretto.controller.sweeper import stage_of
from stretto.core import events


class Stages:
    def __init__(self, context: Context, keepers: dict[str, Keeper]) -> None:
        self._context, self._keepers = context, keepers
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._closed = False
        for sort in sorts(context):
            sort.mirror.subscribe(partial(self._on_seen, sort))
        context.pods.subscribe(self._on_pod)

    def wants(self, pod: Object) -> bool:
        """The pods of a live stage that is not loaded are left alone."""
        keeper = self._keepers.get(stage_of(pod))
        return keeper is not None and (keeper.run is None or keeper.run.fleet.wants(pod))

    async def loaded(self) -> None:
        for keeper in list(self._keepers.values()):
            await keeper.tried.wait()

    async def flush(self) -> None:
        await asyncio.gather(*(k.run.ledger.flush() for k in self._keepers.values() if k.run))

    async def review_namespaces(self) -> None:
        """Labels decide which pools and urgencies a namespace may use, and may change."""
        driver = self._context.driver
        specs = (pool.resource.spec for pool in driver.reactor.pools.values())
        if not any(spec.namespace_selector or spec.urgency for spec in specs):
            return
        by_namespace: dict[str, list[str]] = defaultdict(list)
        for uid, keeper in self._keepers.items():
            if keeper.run:
                by_namespace[keeper.run.stage.resource.metadata.namespace].append(uid)
        for namespace, uids in by_namespace.items():
            labels = await namespace_labels(self._context.client, namespace)
            for uid in uids:
                driver.handle(events.NamespaceSeen(driver.now(), uid, labels))

    async def close(self) -> None:
        """Stop, and leave every stage and worker as it is for the next operator."""
        self._closed = True
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def _on_seen(self, sort: Sort, resource: Object) -> None:
        uid = resource["metadata"]["uid"]
        gone = uid not in sort.mirror.objects
        if keeper := self._keepers.get(uid):
            if gone or resource["metadata"].get("deletionTimestamp"):
                self._tasks[uid].cancel()
            else:
                keeper.on_seen(resource)
        elif not gone and is_live(resource) and not self._closed:
            keeper = self._keepers[uid] = Keeper(self._context, sort, resource)
            self._tasks[uid] = asyncio.create_task(keeper.keep())
            self._tasks[uid].add_done_callback(lambda _: self._forget(sort, uid))

    def _on_pod(self, pod: Object) -> None:
        if (keeper := self._keepers.get(stage_of(pod))) and keeper.run:
            keeper.run.fleet.on_pod(pod)

    def _forget(self, sort: Sort, uid: str) -> None:
        if self._closed:
            return
        del self._tasks[uid]
        self._keepers.pop(uid).tried.set()
        self._context.sweeper.sweep(uid)
        self._context.driver.remove(uid)
        # An edit that came as the stage ended, such as a rerun, found its keeper leaving.
        if resource := sort.mirror.objects.get(uid):
            self._on_seen(sort, resource)
