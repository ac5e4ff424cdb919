"""The stand-in for the kubelets of all local nodes: it runs the pods that are bound to them."""

import asyncio
import contextlib
import logging
import os
import shutil
from pathlib import Path

from stretto.local.client import ApiError, Object
from stretto.local.container import Container, Host
from stretto.local.mirror import Mirror, reconcile
from stretto.local.nodes import has_ended
from stretto.local.pod import Pod, pod_path
from stretto.local.pod_status import shut_down_status

logger = logging.getLogger(__name__)


class Kubelet:
    def __init__(self, host: Host, pods: Mirror, nodes: Mirror) -> None:
        self._host = host
        self._pods, self._nodes = pods, nodes
        self._directory = host.cluster.state / "pods"
        self._known: dict[str, Pod] = {}
        self._lives: dict[str, asyncio.Task[None]] = {}
        self._removals: dict[str, asyncio.Task[None]] = {}
        self._closed = False

    async def run(self) -> None:
        await asyncio.to_thread(_remove_tree, self._directory)
        await reconcile(self._step, self._pods, self._nodes)

    async def shut_down(self) -> None:
        """Give every pod its SIGTERM, and a moment to act on it."""
        self._closed = True
        for pod in self._known.values():
            pod.shut_down()
        if self._lives:
            await asyncio.wait(self._lives.values(), timeout=3)

    def find(self, namespace: str, name: str, container: str) -> Container | None:
        # The newest first: a pod that was deleted by force may still be dying under the name.
        for pod in reversed(self._known.values()):
            metadata = pod.object["metadata"]
            if (metadata["namespace"], metadata["name"]) == (namespace, name):
                return pod.containers.get(container)
        return None

    async def _step(self) -> None:
        if self._closed:
            return
        node_uids = {node["metadata"]["name"]: uid for uid, node in self._nodes.by_uid.items()}
        strays = []
        for uid, pod in self._pods.by_uid.items():
            node_uid = node_uids.get(pod["spec"].get("nodeName"))
            if node_uid and uid not in self._known:
                if "startTime" in pod["status"] or has_ended(pod):
                    strays.append(pod)
                else:
                    self._known[uid] = Pod(self._host, pod, node_uid, self._directory / uid[:13])
                    self._lives[uid] = asyncio.create_task(self._known[uid].run())
        for uid, known in self._known.items():
            current = self._pods.by_uid.get(uid)
            if known.node_uid not in self._nodes.by_uid:
                known.lose_node()
            if current:
                known.observe(current)
            else:
                known.stop(grace=0)
            deleted = not current or "deletionTimestamp" in current["metadata"]
            if deleted and uid not in self._removals:
                self._removals[uid] = asyncio.create_task(self._remove(uid))
        for pod in strays:
            await self._settle(pod)

    async def _settle(self, pod: Object) -> None:
        """Close the books on a pod that does not run here: it did before the last `down`."""
        path, metadata = pod_path(pod), pod["metadata"]
        if not has_ended(pod):
            await self._host.client.patch_status(path, metadata["uid"], shut_down_status(pod))
        if metadata.get("deletionGracePeriodSeconds"):
            await self._host.client.delete(path, metadata["uid"])

    async def _remove(self, uid: str) -> None:
        pod = self._known[uid]
        await self._lives[uid]
        await asyncio.to_thread(_remove_tree, pod.directory)
        # Forgotten any sooner, a stale copy of the pod would look like one to start.
        while uid in self._pods.by_uid:
            try:
                await self._host.client.delete(pod_path(pod.object), uid)
            except ApiError as error:
                logger.warning("Cannot delete %s: %s", pod_path(pod.object), error)
            await asyncio.sleep(2)
        del self._known[uid], self._lives[uid], self._removals[uid]


def _remove_tree(root: Path) -> None:
    # A pod may leave directories that even their owner cannot empty as they are.
    for parent, names, _ in os.walk(root):
        for directory in (Path(parent, name) for name in names):
            if not directory.is_symlink():
                with contextlib.suppress(OSError):
                    directory.chmod(0o700)
    shutil.rmtree(root, ignore_errors=True)
