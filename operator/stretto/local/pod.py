"""The life of one pod on a node."""

import asyncio
import logging
import time
from collections.abc import Callable
from pathlib import Path

from stretto.api.units import rfc3339
from stretto.local.client import ApiError, Object
from stretto.local.container import Container, Host
from stretto.local.mirror import wait_for
from stretto.local.pod_status import DEADLINE_EXCEEDED, NODE_LOST, SHUT_DOWN, pod_status
from stretto.local.references import Unresolved
from stretto.local.volumes import Volumes

logger = logging.getLogger(__name__)
_REFRESH_VOLUMES = 15.0
_LEAST_GRACE = 2.0  # what a kubelet gives even to a pod that is deleted by force


def pod_path(pod: Object) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Pod:
    def __init__(self, host: Host, pod: Object, node_uid: str, directory: Path) -> None:
        self.object = pod
        self.node_uid = node_uid
        self.directory = directory
        self._host = host
        self._changed = asyncio.Event()
        self._init, self._main = (
            [
                Container(host, spec, directory / "containers" / spec["name"], self._changed.set)
                for spec in pod["spec"].get(field, [])
            ]
            for field in ("initContainers", "containers")
        )
        self.containers = {container.name: container for container in self._init + self._main}
        self._volumes = Volumes(host.client, host.cluster, directory / "volumes")
        self._began = time.time()
        self._initialized = self._ended = self._node_lost = False
        self._verdict: Object = {}
        self._stopping = asyncio.Event()
        self._timers: dict[Callable[[], None], asyncio.TimerHandle] = {}
        self._seen: tuple[int | None, int | None] = (None, None)

    def observe(self, pod: Object) -> None:
        self.object = pod
        grace = pod["metadata"].get("deletionGracePeriodSeconds")
        deadline = pod["spec"].get("activeDeadlineSeconds")
        if self._ended or (grace, deadline) == self._seen:
            return
        self._seen = grace, deadline
        if grace is not None:
            self.stop(grace)
        if deadline is not None:
            self._at_latest(self._expire, self._began + deadline - time.time())

    def stop(self, grace: float) -> None:
        self._stopping.set()
        # Sidecars get their SIGTERM when the others have ended.
        for container in self.containers.values():
            if not (container.is_sidecar and self._initialized):
                container.terminate()
        self._at_latest(self._kill, max(grace, _LEAST_GRACE))

    def shut_down(self) -> None:
        if not self._ended:
            self._verdict = SHUT_DOWN
            self.stop(grace=0)

    def lose_node(self) -> None:
        if not (self._ended or self._node_lost):
            self._node_lost = True
            self._verdict = NODE_LOST
            self._kill()

    async def run(self) -> None:
        reporting = asyncio.create_task(self._report())
        self._changed.set()
        try:
            if await self._mount():
                await self._run_containers()
        except Exception as error:
            logger.exception("Pod %s failed on its node", pod_path(self.object))
            self._kill()
            self._verdict = {"phase": "Failed", "reason": "NodeError", "message": str(error)}
        self._ended = True
        for timer in self._timers.values():
            timer.cancel()
        self._changed.set()
        await reporting
        if self._node_lost:
            await self._host.client.delete(pod_path(self.object), self.object["metadata"]["uid"])

    async def _mount(self) -> bool:
        complaint, failures = "", 0
        while not self._stopping.is_set():
            try:
                await self._volumes.refresh(self.object)
                return True
            except Unresolved as error:
                # The first failure is often that of a new namespace, whose ConfigMap is on its way.
                if failures and str(error) != complaint:
                    complaint = str(error)
                    await self._host.client.warn(self.object, "FailedMount", complaint)
                failures += 1
                await wait_for(self._stopping, min(0.2 * failures, 2))
        return False

    async def _run_containers(self) -> None:
        policy = self.object["spec"]["restartPolicy"]
        async with asyncio.TaskGroup() as tasks:

            def start(container: Container, policy: str) -> asyncio.Task[None]:
                return tasks.create_task(container.run(self.object, self._volumes.paths, policy))

            refreshing = tasks.create_task(self._keep_volumes_fresh())
            for container in self._init:
                if container.is_sidecar:
                    started = tasks.create_task(container.started.wait())
                    either = [start(container, "Always"), started]
                    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                    started.cancel()
                else:
                    await start(container, "Never" if policy == "Never" else "OnFailure")
                if self._stopping.is_set() or not (container.is_sidecar or container.succeeded):
                    break
            else:
                self._initialized = True
                await asyncio.wait([start(container, policy) for container in self._main])
            refreshing.cancel()
            self._at_latest(self._kill, self.object["spec"]["terminationGracePeriodSeconds"])
            if deadline := self._timers.pop(self._expire, None):
                deadline.cancel()
            for container in self._init:
                container.terminate()

    async def _keep_volumes_fresh(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_VOLUMES)
            try:
                await self._volumes.refresh(self.object)
            except Unresolved as error:
                logger.warning("%s: %s", pod_path(self.object), error)

    async def _report(self) -> None:
        while True:
            await self._changed.wait()
            # Changes come in bursts, and each write costs the API server more than this wait.
            await asyncio.sleep(0.02)
            self._changed.clear()
            ended = self._ended
            status = pod_status(
                self.object,
                self._init,
                self._main,
                initialized=self._initialized,
                ended=ended,
                now=rfc3339(time.time()),
            )
            status["startTime"] = rfc3339(self._began)
            if ended:
                conditions = status["conditions"] + self._verdict.get("conditions", [])
                status |= self._verdict | {"conditions": conditions}
            try:
                uid = self.object["metadata"]["uid"]
                await self._host.client.patch_status(pod_path(self.object), uid, status)
            except ApiError as error:
                logger.warning("Status of %s: %s", pod_path(self.object), error)
                if error.status != 422:  # which also answers for a new pod under the same name
                    await asyncio.sleep(1)
                    self._changed.set()
                    continue
            if ended:
                return

    def _at_latest(self, what: Callable[[], None], delay: float) -> None:
        loop = asyncio.get_running_loop()
        if timer := self._timers.get(what):
            if timer.when() <= loop.time() + delay:
                return
            timer.cancel()
        self._timers[what] = loop.call_later(delay, what)

    def _expire(self) -> None:
        self._verdict = DEADLINE_EXCEEDED
        self.stop(self.object["spec"]["terminationGracePeriodSeconds"])

    def _kill(self) -> None:
        self._stopping.set()
        for container in self.containers.values():
            container.kill()
