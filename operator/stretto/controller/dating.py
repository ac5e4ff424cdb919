"""When things happened to a worker's pod, which after an outage is long before they are heard of.

Kubernetes cuts its times to whole seconds, and what the operator saw for itself narrows that down.
Any doubt that is left lengthens the bill, since a short one would let the budget be passed.
"""

from typing import Final

from stretto.api import units
from stretto.controller import pod_states
from stretto.controller.client import Object
from stretto.controller.pods import CONTAINER
from stretto.core.worker import Worker

_CUT: Final = 1.0
# From an agent's hanging up to the end of its processes.
_EXIT: Final = 0.05
# A connection that ends this shortly before a worker is known to have, ended with the worker.
_LAST_MOMENT: Final = 2.0


def created(pod: Object, sent: float | None, now: float) -> float:
    """`sent` is when the request that made it went out, if that is known."""
    return min(max(units.timestamp(pod["metadata"]["creationTimestamp"]), sent or 0), now)


def ended(pod: Object, worker: Worker, by: float) -> float:
    """`by` is a time at which the pod is known to have been over, or gone."""
    hung_up, stamp = worker.silent_since, finished(pod)
    if stamp is not None:
        by = min(by, stamp + _CUT)
    if hung_up is None or hung_up > by:
        return by
    # Otherwise it may have been cut off, and have run on.
    told_to_go = worker.leaving or (worker.released is not None and worker.released <= hung_up)
    with_it = by - hung_up <= _LAST_MOMENT or (told_to_go and stamp is None)
    return min(hung_up + _EXIT, by) if with_it else by


def finished(pod: Object) -> float | None:
    """By the node's clock, unless that is behind: the pod then starts before it is placed."""
    status, placed_at = pod.get("status", {}), pod_states.placed_since(pod)
    for container in status.get("containerStatuses", []):
        times = container.get("state", {}).get("terminated", {})
        stamps = [status.get("startTime"), times.get("startedAt"), times.get("finishedAt")]
        if container["name"] == CONTAINER and placed_at is not None and all(stamps):
            seconds = [units.timestamp(stamp) for stamp in stamps]
            return seconds[-1] if min(seconds) >= placed_at else None
    return None
