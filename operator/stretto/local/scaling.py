"""Which nodes a pool should gain and lose: the decisions of the stand-in for the autoscaler."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

from stretto.api.pool import WorkerPool
from stretto.api.units import seconds
from stretto.local import nodes
from stretto.local.client import Object

# How long a Cloud node outlives its pod's processes, so that `kubectl logs` can say what happened.
LINGER = 10.0


@dataclass
class Scaling:
    add: list[Object] = field(default_factory=list)
    remove: list[Object] = field(default_factory=list)
    look_again_in: list[float] = field(default_factory=list)


def is_waiting(pod: Object) -> bool:
    spec = pod["spec"]
    held = spec.get("nodeName") or spec.get("schedulingGates")
    return not (held or nodes.has_ended(pod) or pod["metadata"].get("deletionTimestamp"))


def scale(
    pool: WorkerPool,
    cap: int | None,
    present: list[Object],
    pods: list[Object],
    ages: Mapping[str, float],
) -> Scaling:
    """Decide for one pool, given its nodes and the pods that are on them or ask for the pool.

    `ages` says by UID how long a waiting pod has waited, how long ago an ended one ended, and for
    how long a node has been empty.
    A node's name follows from the state, so deciding twice on a stale view adds nothing twice.
    """
    scaling = Scaling()
    waiting = [pod for pod in pods if is_waiting(pod) and nodes.selects(pod, pool)]
    waiting.sort(key=lambda pod: -ages[_uid(pod)])
    busy = {pod["spec"].get("nodeName") for pod in pods if not nodes.has_ended(pod)}
    idle = [node for node in present if _name(node) not in busy]
    usable = [node for node in idle if nodes.is_current(node, pool)]

    if pool.spec.site == "Cloud":
        awaited = {_uid(pod) for pod in waiting}
        kept = [node for node in usable if nodes.pod_of_node(node) in awaited]
        served = {nodes.pod_of_node(node) for node in kept}
        unserved = [pod for pod in waiting if _uid(pod) not in served]
        for node in (node for node in usable if nodes.pod_of_node(node) not in awaited):
            if heir := next((pod for pod in unserved if nodes.may_take_over(pod, node)), None):
                unserved.remove(heir)
                kept.append(node)
            elif nodes.priority_of_node(node) < 0 and (left := LINGER - ages[_uid(node)]) > 0:
                # A placeholder has gone, and the worker that it was for is about to come.
                kept.append(node)
                scaling.look_again_in.append(left)
        if cap is None:
            ended = {_uid(pod): ages[_uid(pod)] for pod in pods if nodes.has_ended(pod)}
            for node in usable:
                if (left := LINGER - ended.get(nodes.pod_of_node(node) or "", LINGER)) > 0:
                    kept.append(node)
                    scaling.look_again_in.append(left)
    else:
        kept = [node for node in usable if not node["spec"].get("unschedulable")]
        unserved = waiting[len(kept) :]
        kept += [node for node in usable if node["spec"].get("unschedulable")]

    room = len(unserved)
    if cap is not None:
        kept = kept[: max(cap - (len(present) - len(idle)), 0)]
        room = max(cap - len(present), 0)
    keep = {_name(node) for node in kept}
    scaling.remove = [node for node in idle if _name(node) not in keep]

    taken = {_name(node) for node in present}
    numbered = (nodes.node_name(pool, str(index)) for index in itertools.count())
    unused = (name for name in numbered if name not in taken)
    for pod in unserved[:room]:
        if (left := seconds(pool.spec.startup_time) - ages[_uid(pod)]) > 0:
            scaling.look_again_in.append(left)
        else:
            cloud = pool.spec.site == "Cloud"
            name = nodes.node_name(pool, _uid(pod)[:8]) if cloud else next(unused)
            # The first that was made for it may have been taken over.
            scaling.add.append(nodes.pool_node(next(unused) if name in taken else name, pool, pod))
    return scaling


def _uid(pod: Object) -> str:
    return str(pod["metadata"]["uid"])


def _name(node: Object) -> str:
    return str(node["metadata"]["name"])
