"""A pod's status, from those of its containers."""

from collections.abc import Sequence

from stretto.local.client import Object
from stretto.local.container import Container

# Ends that a pod's containers did not choose. Each overrides the phase that they would give it.
DEADLINE_EXCEEDED: Object = {
    "phase": "Failed",
    "reason": "DeadlineExceeded",
    "message": "Pod was active on the node longer than the specified deadline",
}
NODE_LOST: Object = {
    "phase": "Failed",
    "reason": "NodeLost",
    "message": "The pod's node was deleted.",
    "conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "DeletionByPodGC"}],
}
SHUT_DOWN: Object = {
    "phase": "Failed",
    "reason": "Terminated",
    "message": "Pod was terminated because the local cluster was stopped.",
    "conditions": [
        {"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}
    ],
}


def pod_status(
    pod: Object,
    init: Sequence[Container],
    main: Sequence[Container],
    *,
    initialized: bool,
    ended: bool,
    now: str,
) -> Object:
    if ended:
        phase = "Succeeded" if all(container.succeeded for container in main) else "Failed"
    else:
        phase = "Running" if all(container.log for container in main) else "Pending"
    lasting = [*(container for container in init if container.is_sidecar), *main]
    ready = not ended and all("running" in container.state for container in lasting)
    unready = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(phase, "ContainersNotReady")
    before = {each["type"]: each for each in pod["status"].get("conditions", [])}

    def condition(kind: str, holds: bool, why_not: str | None) -> Object:
        status, earlier = str(holds), before.get(kind, {})
        since = earlier["lastTransitionTime"] if earlier.get("status") == status else now
        reason = None if holds else why_not
        return {"type": kind, "status": status, "reason": reason, "lastTransitionTime": since}

    def status_of(container: Container) -> Object:
        status = container.status()
        if init and container.state == {"waiting": {"reason": "ContainerCreating"}}:
            return status | {"state": {"waiting": {"reason": "PodInitializing"}}}
        if container in init and not container.is_sidecar:
            return status | {"ready": container.succeeded}
        return status

    has_sandbox = not ended and any(container.log for container in (*init, *main))
    return {
        "phase": phase,
        "hostIP": "127.0.0.1",
        "podIP": "127.0.0.1",
        "conditions": [
            condition("PodScheduled", True, None),
            condition("PodReadyToStartContainers", has_sandbox, None),
            condition("Initialized", initialized or not init, "ContainersNotInitialized"),
            condition("ContainersReady", ready, unready),
            condition("Ready", ready, unready),
        ],
        "initContainerStatuses": [status_of(container) for container in init],
        "containerStatuses": [status_of(container) for container in main],
    }


def shut_down_status(pod: Object) -> Object:
    """For a pod whose processes ended with the cluster, before anybody could say so."""
    unknown = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}
    unready = [
        {"type": kind, "status": "False", "reason": "PodFailed"}
        for kind in ("ContainersReady", "Ready")
    ]
    status = SHUT_DOWN | {"conditions": SHUT_DOWN["conditions"] + unready}
    for field in ("initContainerStatuses", "containerStatuses"):
        status[field] = [
            container | {"state": unknown, "ready": False, "started": False}
            if "running" in container["state"]
            else container
            for container in pod["status"].get(field, [])
        ]
    return status
