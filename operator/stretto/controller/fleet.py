"""Keeps one pod for each worker of a stage or workflow, and tells the core what becomes of it."""

import asyncio
import contextlib
import logging
from dataclasses import dataclass, field

from stretto.controller import dating, logs, pod_states, pod_troubles
from stretto.controller.client import PODS, ApiError, Object
from stretto.controller.context import Context
from stretto.controller.ledgers import Writer
from stretto.controller.pod_states import Block, End
from stretto.controller.pods import pod_name, worker_pod
from stretto.controller.tasks import Tasks, pauses, wait_for
from stretto.core import events
from stretto.core.reactor import Owner
from stretto.core.urgency import rights
from stretto.dispatch import protocol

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
    # When the request that made its pod went out, if the answer came.
    sent: float | None = None
    released: bool = False
    # The last pod that was seen with this name.
    pod: Object | None = None
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    # The store path of the work that its agent was last told of.
    told: str | None = None
    # The attempts that it was told to start and has not ended, and whether each was cancelled.
    started: dict[protocol.AttemptId, bool] = field(default_factory=dict)
    # Where the other workers of its gang find it. Only the door is the agent's word.
    address: str = ""
    door: protocol.Door | None = None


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
            # The last operator's last write may still be on its way, and strike the worker off.
            await self._ledger.flush()
            await self._launch(berth)
            return
        end = End(None, "its pod went while the operator was away")
        await self._close(berth, end if berth.pod is None else await self._follow(berth))

    async def _launch(self, berth: Berth) -> None:
        if (holder := self._stage.holder(berth.worker)) and holder.workers[berth.worker].prewarmed:
            with contextlib.suppress(ApiError):
                await self._context.placeholders.clear()
        try:
            await self._create(berth)
        except ApiError as error:
            self._driver.handle(events.WorkerRefused(*self._about(berth), str(error)))
            await self._vacate(berth)
            return
        if berth.uid is None:
            # It is over as early as it can be, which costs nothing.
            await self._close(berth, End(0.0, "its pod was never created"))
        else:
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
                passing = error.transient or ours or error.reason == "Conflict"
                if not passing or _by_webhook(error):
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
        worker = holder.workers[berth.worker]
        priority = rights.class_name(pool, rights.on(holder, pool, worker.level))
        wanted = worker_pod(
            *(stage, holder.pod, pool.resource, berth.worker, berth.first_grant, agent),
            *(holder.shunned, worker.gang, priority),
        )
        # A misspelt field of the podTemplate would otherwise be dropped without a word.
        path, strict = PODS.path(stage.metadata.namespace), {"fieldValidation": "Strict"}
        sent = self._driver.now()
        pod = await self._context.client.create(path, wanted, strict)
        berth.uid, berth.sent = pod["metadata"]["uid"], sent
        # The watch may have brought a newer state already.
        if berth.pod is None or berth.pod["metadata"]["uid"] != berth.uid:
            berth.pod = pod
        # From now on its absence from the mirror means that it is gone.
        self._context.pods.seen(pod)

    async def _follow(self, berth: Berth) -> End:
        assert berth.pod is not None and berth.uid is not None
        created = dating.created(berth.pod, berth.sent, self._driver.now())
        gated = pod_states.is_gated(berth.pod)
        self._driver.handle(events.WorkerCreated(*self._about(berth), berth.uid, created, gated))
        placed, blocked_since = False, None
        while True:
            pod, now = berth.pod, self._driver.now()
            if gated and not (gated := pod_states.is_gated(pod)):
                self._driver.handle(events.WorkerAdmitted(*self._about(berth)))
            if not placed and (since := pod_states.placed_since(pod)) is not None:
                placed = True
                node = pod["spec"]["nodeName"]
                self._driver.handle(events.WorkerPlaced(*self._about(berth), since, node))
            if end := pod_states.end(pod):
                return end._replace(at=min(end.at or now, now))
            if berth.uid not in self._context.pods.objects:
                return End(now, pod_states.disruption(pod) or "its pod was deleted")
            if pod["metadata"].get("deletionTimestamp"):
                self._driver.handle(events.WorkerDeleted(*self._about(berth)))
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
        at, ran_until = end.at, None
        if at and berth.pod and (holder := self._stage.holder(berth.worker)):
            at = dating.ended(berth.pod, holder.workers[berth.worker], at)
            ran_until = dating.finished(berth.pod)
        self._driver.handle(events.WorkerEnded(*self._about(berth), at, *end[1:], ran_until))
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


def _by_webhook(error: ApiError) -> bool:
    """One that is down is answered with a 500, and one that denies with any code it likes."""
    return "failed calling webhook" in str(error) or "admission webhook" in str(error)
