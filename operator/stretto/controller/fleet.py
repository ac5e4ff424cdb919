"""Keeps one pod for each worker of a stage or workflow, and tells the core what becomes of it."""

import asyncio
import logging
from dataclasses import dataclass, field

from stretto.controller import logs, pod_states, pod_troubles
from stretto.controller.client import PODS, ApiError, Object
from stretto.controller.context import Context
from stretto.controller.ledgers import Writer
from stretto.controller.pod_states import Block, End
from stretto.controller.pods import pod_name, worker_pod
from stretto.controller.tasks import Tasks, pauses, wait_for
from stretto.core import events
from stretto.core.reactor import Owner

log = logging.getLogger(__name__)


@dataclass
class Berth:
    """A worker's place among the pods."""

    worker: str
    name: str
    first_grant: float | None
    # Whether a pod with this name may be ours already: an earlier operator's, or the result of a
    # request that got no answer.
    asked: bool = False
    uid: str | None = None
    released: bool = False
    # The last pod that was seen with this name.
    pod: Object | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    # The store path of the work that its agent was last told of.
    told: str | None = None


class Fleet:
    def __init__(self, context: Context, stage: Owner, ledger: Writer, tasks: Tasks) -> None:
        self._context, self._stage, self._ledger, self._tasks = context, stage, ledger, tasks
        self._driver = context.driver
        self.berths: dict[str, Berth] = {}
        """By the pod's name."""
        self._by_worker: dict[str, Berth] = {}
        self._events_read_at = 0.0

    def resume(self) -> None:
        """Take up the workers that the ledger tells of."""
        labelled = self._context.sweeper.pods_of(self._stage.uid)
        pods = {pod["metadata"]["name"]: pod for pod in labelled if self._is_beside(pod)}
        for worker in self._stage.workers.values():
            first_grant = None if worker.granted is None else worker.tariff.first_grant
            berth = self._add(worker.name, first_grant)
            berth.asked, berth.uid = True, worker.pod
            if (pod := pods.get(berth.name)) and worker.pod in (None, pod["metadata"]["uid"]):
                berth.pod, berth.uid = pod, pod["metadata"]["uid"]
            had_pod = (worker.pod, worker.placed, worker.released) != (None, None, None)
            self._tasks.start(self._resume(berth, had_pod))

    def request(self, worker: str, first_grant: float | None) -> None:
        self._tasks.start(self._launch(self._add(worker, first_grant)))

    def berth(self, worker: str) -> Berth | None:
        return self._by_worker.get(worker)

    def release(self, worker: str) -> None:
        if berth := self.berth(worker):
            berth.released = True
            berth.changed.set()
            if berth.pod:
                self._context.sweeper.consider(berth.pod)

    def wants(self, pod: Object) -> bool:
        berth = self._berth_of(pod)
        return berth is not None and not berth.released

    def on_pod(self, pod: Object) -> None:
        if berth := self._berth_of(pod):
            berth.pod = pod
            berth.changed.set()

    def _berth_of(self, pod: Object) -> Berth | None:
        berth = self.berths.get(pod["metadata"]["name"]) if self._is_beside(pod) else None
        return berth if berth and berth.uid in (None, pod["metadata"]["uid"]) else None

    def _is_beside(self, pod: Object) -> bool:
        """Anybody can copy a worker's name and labels into a namespace of their own."""
        return bool(pod["metadata"]["namespace"] == self._stage.resource.metadata.namespace)

    def _add(self, worker: str, first_grant: float | None) -> Berth:
        name = pod_name(self._stage.resource, worker)
        berth = self.berths[name] = self._by_worker[worker] = Berth(worker, name, first_grant)
        return berth

    async def _resume(self, berth: Berth, had_pod: bool) -> None:
        if berth.pod is None and not had_pod:
            await self._launch(berth)
            return
        # What happened while no operator looked is dated by the pod; the rest by our own clock.
        end: End | None = End(None, "its pod went while the operator was away")
        if berth.pod is not None:
            if (since := pod_states.placed_since(berth.pod)) is not None:
                node = berth.pod["spec"]["nodeName"]
                self._driver.handle(events.WorkerPlaced(*self._about(berth), since, node))
            end = pod_states.end(berth.pod)
        await self._close(berth, end or await self._follow(berth))

    async def _launch(self, berth: Berth) -> None:
        try:
            await self._create(berth)
        except ApiError as error:
            self._driver.handle(events.WorkerRefused(*self._about(berth), str(error)))
            await self._vacate(berth)
            return
        if berth.uid is None:
            await self._close(berth, End(self._driver.now(), "its pod was never created"))
        else:
            self._driver.handle(events.WorkerCreated(*self._about(berth), berth.uid))
            await self._close(berth, await self._follow(berth))

    async def _create(self, berth: Berth) -> None:
        """Learn the pod's UID, unless it is no longer needed. Raises if the pod is refused."""
        for pause in pauses():
            try:
                async with self._context.creations:
                    await self._try_to_create(berth)
                return
            except ApiError as error:
                ours = error.reason == "AlreadyExists" and berth.asked
                # A plain conflict is over a ResourceQuota's books, which another request changed.
                if not (error.transient or ours or error.reason == "Conflict"):
                    raise
                about = logs.about(self._stage.resource.manifest())
                log.info(
                    "Cannot create the pod %s yet: %s",
                    berth.name,
                    error,
                    extra=about | {"pod": berth.name},
                )
                berth.asked |= error.transient
                await wait_for(berth.changed, pause)

    async def _try_to_create(self, berth: Berth) -> None:
        if berth.asked and berth.pod:
            berth.uid = berth.pod["metadata"]["uid"]
            return
        holder = self._stage.holder(berth.worker)
        pool = holder.pools.get(holder.workers[berth.worker].pool) if holder else None
        if berth.released or holder is None or pool is None:
            return
        stage, agent = self._stage.resource, self._context.agent
        wanted = worker_pod(
            stage, holder.pod, pool.resource, berth.worker, berth.first_grant, agent, holder.shunned
        )
        # A misspelt field of the podTemplate would otherwise be dropped without a word.
        path, strict = PODS.path(stage.metadata.namespace), {"fieldValidation": "Strict"}
        pod = await self._context.client.create(path, wanted, strict)
        berth.uid = pod["metadata"]["uid"]
        # The watch may have brought a newer state already.
        if berth.pod is None or berth.pod["metadata"]["uid"] != berth.uid:
            berth.pod = pod
        # From now on its absence from the mirror means that it is gone.
        self._context.pods.seen(pod)

    async def _follow(self, berth: Berth) -> End:
        placed, blocked_since = False, None
        while True:
            assert berth.pod is not None
            pod, now = berth.pod, self._driver.now()
            if not placed and pod_states.placed_since(pod) is not None:
                placed = True
                node = pod["spec"]["nodeName"]
                self._driver.handle(events.WorkerPlaced(*self._about(berth), now, node))
            if end := pod_states.end(pod):
                return end._replace(at=now)
            if berth.uid not in self._context.pods.objects:
                return End(now, pod_states.disruption(pod) or "its pod was deleted")
            block = pod_states.block(pod)
            suspect = block is not None or pod_troubles.may_be_unmounted(pod)
            blocked_since = (blocked_since or now) if suspect else None
            lasting = blocked_since and now - blocked_since >= pod_troubles.GRACE
            if lasting and (block := block or await self._unmounted(pod, now)):
                self._driver.handle(events.WorkerBlocked(*self._about(berth), *block))
            await wait_for(berth.changed, pod_troubles.GRACE if suspect else None)

    async def _unmounted(self, pod: Object, now: float) -> Block | None:
        """All of a stage's pods mount the same, so one at a time is looked into."""
        if now - self._events_read_at < pod_troubles.GRACE:
            return None
        self._events_read_at = now
        return await pod_troubles.unmounted(self._context.client, pod)

    async def _close(self, berth: Berth, end: End) -> None:
        self._driver.handle(events.WorkerEnded(*self._about(berth), *end))
        await self._vacate(berth)

    async def _vacate(self, berth: Berth) -> None:
        self._context.server.drop((self._stage.uid, berth.worker))
        # Until the ledger has the worker's end, the pod is the only record of it.
        await self._ledger.flush()
        del self.berths[berth.name], self._by_worker[berth.worker]
        if berth.pod:
            self._context.sweeper.consider(berth.pod)

    def _about(self, berth: Berth) -> tuple[float, str, str]:
        return self._driver.now(), self._stage.uid, berth.worker
