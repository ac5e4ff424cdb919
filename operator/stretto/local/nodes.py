"""What the local nodes look like, and which pods belong on which."""

import hashlib
import json
import platform
from collections.abc import Iterable

from stretto.api.base import POOL_LABEL
from stretto.api.pool import WorkerPool
from stretto.local.client import Object

GENERAL = "general"
LOCAL_LABEL = "local.stretto.dev/node"
_POOL = "local.stretto.dev/pool"
_POD = "local.stretto.dev/pod"
_PRIORITY = "local.stretto.dev/priority"
_SHAPE = "local.stretto.dev/shape"
_ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())
_LABELS = {LOCAL_LABEL: "true", "kubernetes.io/os": "linux", "kubernetes.io/arch": _ARCHITECTURE}


def has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def pool_of_pod(pod: Object, pools: Iterable[WorkerPool]) -> str | None:
    """The pool that a pod asks for, which need not exist; None if it asks for none."""
    label: str | None = pod["metadata"].get("labels", {}).get(POOL_LABEL)
    if label:
        pools = list(pools)
        if any(pool.metadata.name == label for pool in pools):
            return label
        # A name too long for a label is cut, and ends in a hash.
        stem = label.rpartition("-")[0] or label
        cut = [p for p in pools if len(p.metadata.name) > 63 and p.metadata.name.startswith(stem)]
        return _selected(pod, cut) or (cut[0].metadata.name if cut else label)
    return _selected(pod, pools)


def _selected(pod: Object, pools: Iterable[WorkerPool]) -> str | None:
    wanted = pod["spec"].get("nodeSelector", {}).items()
    matching = [
        (-len(pool.spec.node_selector), pool.metadata.name)
        for pool in pools
        if pool.spec.node_selector and pool.spec.node_selector.items() <= wanted
    ]
    return min(matching)[1] if matching else None


def pool_of_node(node: Object) -> str | None:
    return _annotation(node, _POOL)


def pod_of_node(node: Object) -> str | None:
    """The UID of the pod that a Cloud node was made for."""
    return _annotation(node, _POD)


def priority_of_node(node: Object) -> int:
    """That pod's."""
    return int(_annotation(node, _PRIORITY) or 0)


def may_take_over(pod: Object, node: Object) -> bool:
    return bool(pod["spec"].get("priority", 0) > priority_of_node(node))


def is_current(node: Object, pool: WorkerPool) -> bool:
    return _annotation(node, _SHAPE) == _shape(pool)


def selects(pod: Object, pool: WorkerPool) -> bool:
    """Whether the pod's nodeSelector would accept a new node of the pool."""
    offered = _LABELS | pool.spec.node_selector
    return all(offered.get(k) == v for k, v in pod["spec"].get("nodeSelector", {}).items())


def refusal(pod: Object, node: Object, pools: Iterable[WorkerPool]) -> str | None:
    """Why the scheduler may not put the pod on the node, in the scheduler's own style."""
    pool = pool_of_pod(pod, pools)
    if pool_of_node(node) != pool:
        return f"node(s) were not of pool {pool}" if pool else "node(s) belonged to a pool"
    if pod_of_node(node) not in (None, pod["metadata"]["uid"]) and not may_take_over(pod, node):
        return "node(s) were started for another pod"
    return None


def general_node() -> Object:
    # Roomy, because requests written for a real cluster should not keep a pod off a laptop.
    room = {"cpu": "1024", "memory": "4Ti", "ephemeral-storage": "1Pi", "pods": "1000"}
    return _node(GENERAL, {}, {}, [], room)


def node_name(pool: WorkerPool, suffix: str) -> str:
    name = pool.metadata.name
    if len(name) > 48:
        name = f"{name[:40].rstrip('.-')}-{hashlib.sha256(name.encode()).hexdigest()[:7]}"
    return f"{name}-{suffix}"


def pool_node(name: str, pool: WorkerPool, pod: Object) -> Object:
    spec = pool.spec
    annotations = {_POOL: pool.metadata.name, _SHAPE: _shape(pool)}
    if spec.site == "Cloud":
        annotations[_POD] = pod["metadata"]["uid"]
        annotations[_PRIORITY] = str(pod["spec"].get("priority", 0))
    taints = {
        (toleration.key, toleration.effect or "NoSchedule"): toleration.value or ""
        for toleration in spec.tolerations
        # A toleration with a time limit is for a taint that comes later, such as `unreachable`.
        if toleration.key and toleration.toleration_seconds is None
    }
    # Devices are pretence here, so a node has whichever ones its pod asks for.
    devices = {
        resource: amount
        for container in pod["spec"]["containers"]
        for resource, amount in container.get("resources", {}).get("requests", {}).items()
    }
    worker = {"cpu": str(spec.worker.cpu), "memory": str(spec.worker.memory), "pods": "1"}
    return _node(
        name,
        spec.node_selector,
        annotations,
        [{"key": key, "effect": effect, "value": value} for (key, effect), value in taints.items()],
        devices | worker | {"ephemeral-storage": "1Pi"},
    )


def _node(
    name: str, labels: dict[str, str], annotations: Object, taints: list[Object], room: Object
) -> Object:
    return {
        "metadata": {
            "name": name,
            "labels": _LABELS | {"kubernetes.io/hostname": name} | labels,
            "annotations": annotations,
        },
        "spec": {"taints": taints},
        "status": {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            "nodeInfo": {"operatingSystem": "linux", "architecture": _ARCHITECTURE},
        },
    }


def _shape(pool: WorkerPool) -> str:
    parts = pool.spec.model_dump(include={"site", "node_selector", "tolerations", "worker"})
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]


def _annotation(node: Object, key: str) -> str | None:
    value: str | None = node["metadata"].get("annotations", {}).get(key)
    return value
