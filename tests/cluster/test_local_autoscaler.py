"""Pools get nodes as they would from a node autoscaler."""

import time

import pytest

from tests.cluster.kubectl import condition, eventually
from tests.unit.local.pods import ended, pod, printed_process, shell
from tests.unit.local.processes import LEAVE_ORPHAN, alive

pytestmark = pytest.mark.long


@pytest.fixture
def make_pool(kubectl, namespace):
    def make_pool(site, cap=None, **spec):
        annotations = {} if cap is None else {"local.stretto.dev/nodes": cap}
        size = {"worker": {"cpu": 2, "memory": "1Gi"}, "maxWorkers": 9, "startupTime": "0s"}
        kubectl.apply(
            {
                "apiVersion": "stretto.dev/v1alpha1",
                "kind": "WorkerPool",
                "metadata": {"name": namespace, "annotations": annotations},
                "spec": {"site": site} | size | spec,
            }
        )
        return namespace

    yield make_pool
    kubectl.run("delete", "workerpool", namespace, "--ignore-not-found")


def worker(pool, name="p", script="sleep 600"):
    return pod(shell(script), name=name, labels={"stretto.dev/pool": pool})


def test_a_cloud_node_comes_after_the_startup_time_and_goes_with_its_pod(kubectl, make_pool):
    pool = make_pool("Cloud", startupTime="2s")
    asked = time.monotonic()
    kubectl.apply(worker(pool))
    node = kubectl.wait("pod", "p", "Ready")["spec"]["nodeName"]
    assert time.monotonic() - asked >= 2
    assert kubectl.get("node", node)["status"]["allocatable"]["cpu"] == "2"
    kubectl.run("delete", "pod", "p")
    kubectl.wait_gone("node", node)


def test_an_onprem_node_is_kept_for_its_pool_alone(kubectl, make_pool):
    pool = make_pool("OnPrem")
    kubectl.apply(worker(pool, script="true"))
    node = ended(kubectl)["spec"]["nodeName"]
    kubectl.apply(worker("another-pool", "stranger"), pod(shell("true"), name="plain"))
    assert ended(kubectl, "plain")["spec"]["nodeName"] == "general"
    kubectl.wait("pod", "stranger", lambda p: condition(p, "PodScheduled")["status"] == "False")
    kubectl.apply(worker(pool, "next", "true"))
    assert ended(kubectl, "next")["spec"]["nodeName"] == node
    kubectl.run("delete", "workerpool", pool)
    kubectl.wait_gone("node", node)


def test_a_selector_finds_the_pool_whose_nodes_have_its_labels_and_taints(kubectl, make_pool):
    taint = {"key": "spot", "value": "yes", "effect": "NoSchedule"}
    placement = {"nodeSelector": {"node-pool": "selected"}, "tolerations": [taint]}
    make_pool("Cloud", **placement)
    kubectl.apply(pod(shell("sleep 600"), **placement))
    node = kubectl.get("node", kubectl.wait("pod", "p", "Ready")["spec"]["nodeName"])
    assert (node["metadata"]["labels"]["node-pool"], node["spec"]["taints"]) == (
        "selected",
        [taint],
    )


@pytest.mark.parametrize("site", ["Cloud", "OnPrem"])
def test_a_cap_holds_pods_back_until_it_is_raised_or_a_node_is_free(kubectl, make_pool, site):
    def bound():
        return [p["metadata"]["name"] for p in kubectl.list("pods") if "nodeName" in p["spec"]]

    pool = make_pool(site, cap="0")
    kubectl.apply(worker(pool, "a"), worker(pool, "b"))
    kubectl.wait("pod", "b", lambda p: condition(p, "PodScheduled")["status"] == "False")
    assert bound() == []
    make_pool(site, cap="1")
    first = eventually(bound)[0]
    kubectl.wait("pod", first, "Ready")
    assert bound() == [first]
    kubectl.run("delete", "pod", first)
    kubectl.wait("pod", "b" if first == "a" else "a", "Ready")


def test_a_cap_that_is_no_number_is_reported_on_the_pool(kubectl, make_pool):
    pool = make_pool("Cloud", cap="few")
    eventually(lambda: "whole number" in kubectl.run("describe", "workerpool", pool))


def test_deleting_a_node_kills_its_pod(kubectl, make_pool):
    kubectl.apply(worker(make_pool("Cloud"), script=f"trap '' TERM; {LEAVE_ORPHAN}; sleep 600"))
    orphan = printed_process(kubectl)
    kubectl.run("delete", "node", kubectl.get("pod", "p")["spec"]["nodeName"])
    kubectl.wait_gone("pod", "p", timeout=30)
    assert not alive(orphan)
