"""When things happened to a worker's pod, which after an outage is long before they are heard of.

Kubernetes cuts its times to whole seconds. So news that is fresh is dated by the operator's own
clock, and other news by the pod, in such a way that the bill is not the shorter for it.
"""

from typing import Final

from stretto.api import units
from stretto.controller import pod_states
from stretto.controller.client import Object
from stretto.controller.pods import CONTAINER
from stretto.core.worker import Worker

_CUT: Final = 1.0
# How long a stamp may be made before the answer that carries it, with nothing amiss.
_PROMPT: Final = 0.25
# A connection that ends this shortly before a worker is known to have, ended with the worker.
_LAST_MOMENT: Final = 2.0


def created(pod: Object, now: float) -> float:
    return _heard(units.timestamp(pod["metadata"]["creationTimestamp"]), now)


def placed(pod: Object, now: float) -> float | None:
    since = pod_states.placed_since(pod)
    return None if since is None else _heard(since, now)


def ended(pod: Object, worker: Worker, by: float) -> float:
    """`by` is a time at which the pod is known to have been over, or gone."""
    hung_up, finished = worker.silent_since, _finished(pod)
    if finished is not None:
        by = min(by, finished + _CUT)
    if hung_up is None or hung_up > by:
        return by
    # Otherwise it may have been cut off, and have run on.
    told_to_go = worker.leaving or (worker.released is not None and worker.released <= hung_up)
    with_it = by - hung_up <= _LAST_MOMENT or (told_to_go and finished is None)
    return hung_up if with_it else by


def _heard(stamp: float, now: float) -> float:
    return now if now < stamp + _CUT + _PROMPT else stamp


def _finished(pod: Object) -> float | None:
    """By the node's clock, unless that is behind: the pod then starts before it is placed."""
    status, placed_at = pod.get("status", {}), pod_states.placed_since(pod)
    for container in status.get("containerStatuses", []):
        times = container.get("state", {}).get("terminated", {})
        stamps = [status.get("startTime"), times.get("startedAt"), times.get("finishedAt")]
        if container["name"] == CONTAINER and placed_at is not None and all(stamps):
            seconds = [units.timestamp(stamp) for stamp in stamps]
            return seconds[-1] if min(seconds) >= placed_at else None
    return None
