"""States that real kubelets report, several of which the local cluster's nodes never do."""

import pytest

from stretto.api.units import timestamp
from stretto.controller.pod_states import block, end, placed_since
from stretto.controller.pods import Agent
from tests.unit.controller.resources import pod_of, pool, stage

NOON = "2027-01-05T12:00:00Z"


def pod(**status):
    return pod_of(stage(), pool(), "onprem-0", None, Agent("a", "a:1", str)) | {"status": status}


def ended(name, code, reason="Error", message=""):
    state = {"exitCode": code, "reason": reason, "message": message, "finishedAt": NOON}
    return {"name": name, "state": {"terminated": state}}


def waiting(name, reason, message=""):
    return {"name": name, "state": {"waiting": {"reason": reason, "message": message}}}


def running(name):
    return {"name": name, "state": {"running": {"startedAt": NOON}}}


def unschedulable(message):
    return pod(conditions=[{"type": "PodScheduled", "status": "False", "message": message}])


def test_a_pod_is_placed_once_it_has_a_node():
    placed = pod(conditions=[{"type": "PodScheduled", "lastTransitionTime": NOON}])
    assert placed_since(placed) is None
    placed["spec"]["nodeName"] = "node"
    assert placed_since(placed) == timestamp(NOON)


@pytest.mark.parametrize("field", ["containerStatuses", "initContainerStatuses"])
def test_an_image_that_cannot_be_pulled_blocks(field):
    stuck = pod(**{field: [waiting("any", "ImagePullBackOff", 'Back-off pulling image "x"')]})
    assert block(stuck) == ("ImagePullBackOff", 'Back-off pulling image "x"')


def test_a_missing_claim_blocks_but_waiting_for_a_node_or_a_start_does_not():
    words = '0/3 nodes are available: persistentvolumeclaim "a.b" not found. preemption: 0/3'
    assert block(unschedulable(words)).message.startswith('persistentvolumeclaim "a.b" not found.')
    assert block(unschedulable("0/3 nodes are available: 3 Insufficient cpu.")) is None
    assert block(pod(containerStatuses=[waiting("worker", "PodInitializing")])) is None


def test_the_agents_end_is_the_workers_though_a_sidecar_runs_on():
    over = end(pod(phase="Running", containerStatuses=[running("mesh"), ended("worker", 0)]))
    assert (over.failure, over.crashed) == (None, False)


def test_an_end_is_dated_by_the_api_servers_clock_and_never_by_the_nodes():
    over, later = pod(containerStatuses=[ended("worker", 0)]), "2027-01-05T15:00:00Z"
    assert end(over).at is None
    over["metadata"]["managedFields"] = [
        {"manager": "kubelet", "subresource": "status", "time": later},
        {"manager": "kubectl-label", "time": "2027-01-05T18:00:00Z"},
    ]
    assert end(over).at == timestamp(later) + 1


def test_the_end_of_a_sidecar_or_of_the_installation_is_not_the_workers():
    going = pod(
        phase="Running",
        initContainerStatuses=[ended("install-agent", 0)],
        containerStatuses=[ended("mesh", 137, "OOMKilled"), running("worker")],
    )
    assert end(going) is None


def test_a_kill_for_memory_is_the_members_failure():
    killed = pod(containerStatuses=[ended("worker", 137, "OOMKilled")])
    killed["spec"]["containers"].insert(0, {"name": "mesh"})
    failure = end(killed).failure
    assert (failure.reason, failure.exit_code) == ("OutOfMemory", 137)
    assert "8Gi" in failure.message


def test_an_eviction_is_the_members_failure_only_if_it_is_for_disk():
    def evicted(message):
        return end(pod(phase="Failed", reason="Evicted", message=message)).failure

    assert evicted("The node was low on resource: ephemeral-storage.").reason == "OutOfDisk"
    assert evicted("The node was low on resource: memory.") is None


def test_the_cause_of_an_eviction_is_waited_for_when_the_containers_end_shows_first():
    gone = [ended("worker", 0)]
    assert end(pod(phase="Running", containerStatuses=gone)) is None
    words = "The node was low on resource: ephemeral-storage."
    over = end(pod(phase="Failed", reason="Evicted", message=words, containerStatuses=gone))
    assert over.failure.reason == "OutOfDisk"


def test_an_agent_that_outlived_a_kill_for_memory_blames_nobody_when_it_leaves():
    left = pod(phase="Succeeded", containerStatuses=[ended("worker", 0, "OOMKilled")])
    assert end(left).failure is None


def test_a_failed_installation_ends_the_worker_with_its_last_words():
    failed = pod(
        phase="Failed",
        initContainerStatuses=[ended("install-agent", 1, message="No space left\n")],
        containerStatuses=[waiting("worker", "PodInitializing")],
    )
    assert end(failed).message == "container install-agent exited with code 1: No space left"


def test_a_preempted_or_rejected_pod_ends_in_the_clusters_words_and_blames_no_member():
    target = {"type": "DisruptionTarget", "status": "True", "message": "preempted"}
    preempted = end(pod(conditions=[target], containerStatuses=[ended("worker", 137)]))
    assert (preempted.message, preempted.failure) == ("preempted", None)
    rejected = end(pod(phase="Failed", message="Pod was rejected"))
    assert rejected == (None, "Pod was rejected", None, False)
