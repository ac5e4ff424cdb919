"""What a pod's status says of its worker."""

import re
from typing import Final, NamedTuple

from stretto.api import units
from stretto.controller.client import Object
from stretto.controller.pods import CONTAINER
from stretto.core.events import Failure

_STUCK: Final = {
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
}
_LAST_WORDS: Final = 500


class Block(NamedTuple):
    reason: str
    message: str


class End(NamedTuple):
    at: float | None
    message: str
    failure: Failure | None = None
    crashed: bool = False


def is_gated(pod: Object) -> bool:
    """Kueue admits a pod by lifting its gate."""
    return bool(pod["spec"].get("schedulingGates"))


def placed_since(pod: Object) -> float | None:
    if not pod["spec"].get("nodeName"):
        return None
    stamp = _condition(pod, "PodScheduled").get("lastTransitionTime")
    return units.timestamp(stamp or pod["metadata"]["creationTimestamp"])


def block(pod: Object) -> Block | None:
    """What keeps the pod from starting, if a person has to mend it. A wait for a node is not."""
    for container in _containers(pod):
        waiting = container.get("state", {}).get("waiting", {})
        if waiting.get("reason") in _STUCK:
            return Block(waiting["reason"], waiting.get("message") or waiting["reason"])
    scheduled = _condition(pod, "PodScheduled")
    # The scheduler gives this cause in words only.
    message = scheduled.get("message", "")
    if scheduled.get("status") == "False" and 'persistentvolumeclaim "' in message:
        cause = message[message.index('persistentvolumeclaim "') :].split(". ")[0].rstrip(".")
        return Block("MissingClaim", f"{cause}. Create the claim; the stage then goes on.")
    return None


def end(pod: Object) -> End | None:
    """The agent's container decides, since an injected sidecar may never exit."""
    status = pod.get("status", {})
    for container in _containers(pod):
        ended = container.get("state", {}).get("terminated")
        if ended and (container["name"] == CONTAINER or _failed_to_install(pod, container)):
            at = _reported_at(pod)
            # A runtime gives this reason also to a container that outlived a kill within it.
            killed = ended.get("reason") == "OOMKilled" and ended["exitCode"]
            if killed and container["name"] == CONTAINER:
                # A sidecar may have been injected in front of it.
                (own,) = (each for each in pod["spec"]["containers"] if each["name"] == CONTAINER)
                limit = own["resources"]["limits"]["memory"]
                message = f"It needed more than its worker's {limit}. Use larger workers."
                failure = Failure("OutOfMemory", ended["exitCode"], message)
                return End(at, "it ran out of memory", failure)
            cause = disruption(pod)
            if cause is None and _awaits_verdict(pod):
                return None
            crashed = cause is None and container["name"] == CONTAINER and bool(ended["exitCode"])
            return End(at, cause or _exit(container["name"], ended), _out_of_disk(status), crashed)
    if status.get("phase") in ("Succeeded", "Failed"):
        return End(None, disruption(pod) or "its pod has ended", _out_of_disk(status))
    return None


def disruption(pod: Object) -> str | None:
    """What was done to the pod from outside."""
    target = _condition(pod, "DisruptionTarget")
    told = target.get("status") == "True" and (target.get("message") or target.get("reason"))
    deleted = "its pod was deleted" if pod["metadata"].get("deletionTimestamp") else None
    return pod.get("status", {}).get("message") or told or deleted


def last_words(pod: Object) -> str | None:
    """Why a pod that is no worker has ended."""
    endings = ((c["name"], c.get("state", {}).get("terminated")) for c in _containers(pod))
    return disruption(pod) or next((_exit(name, ended) for name, ended in endings if ended), None)


def _awaits_verdict(pod: Object) -> bool:
    """A kubelet shows that it has evicted a pod only with its phase, after the containers' ends."""
    all_ended = all("terminated" in each.get("state", {}) for each in _containers(pod))
    return all_ended and pod["status"].get("phase") == "Running"


def _reported_at(pod: Object) -> float | None:
    """When the API server got the pod's status. The times in it are by the node's clock."""
    writes = pod["metadata"].get("managedFields", [])
    stamps = [w["time"] for w in writes if w.get("subresource") == "status" and "time" in w]
    # The time is cut to whole seconds, and a bill must not be.
    return max(map(units.timestamp, stamps)) + 1 if stamps else None


def _out_of_disk(status: Object) -> Failure | None:
    # The kubelet names the cause in words only.
    message = status.get("message", "")
    if status.get("reason") != "Evicted" or not re.search("ephemeral|EmptyDir|inodes", message):
        return None
    advice = "Give the template a disk that is large enough, or write less."
    return Failure("OutOfDisk", None, f"Its worker was evicted: {message.strip()} {advice}")


def _failed_to_install(pod: Object, container: Object) -> bool:
    return pod["status"].get("phase") == "Failed" and bool(
        container in pod["status"].get("initContainerStatuses", [])
        and container["state"]["terminated"]["exitCode"]
    )


def _exit(container: str, ended: Object) -> str:
    if container == CONTAINER and not ended["exitCode"]:
        return "it left by itself, as a worker does when its grant of time ends"
    words = " ".join((ended.get("message") or "").split())[-_LAST_WORDS:]
    return f"container {container} exited with code {ended['exitCode']}" + (words and f": {words}")


def _containers(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("containerStatuses", []), *status.get("initContainerStatuses", [])]


def _condition(pod: Object, kind: str) -> Object:
    conditions = pod.get("status", {}).get("conditions", [])
    return next((condition for condition in conditions if condition["type"] == kind), {})
