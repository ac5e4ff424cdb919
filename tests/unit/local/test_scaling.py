from stretto.api.pool import WorkerPool
from stretto.local import nodes
from stretto.local.scaling import LINGER, scale


def pool(site="Cloud", name="p", **spec):
    size = {"worker": {"cpu": 2, "memory": "1Gi"}, "maxWorkers": 9, "startupTime": "10s"}
    return WorkerPool.model_validate(
        {"metadata": {"name": name}, "spec": {"site": site} | size | spec}
    )


def pod(uid, node=None, phase="Pending", label="p", **spec):
    return {
        "metadata": {"uid": uid, "labels": {"stretto.dev/pool": label} if label else {}},
        "spec": {"containers": [], "nodeName": node} | spec,
        "status": {"phase": phase},
    }


def names(objects):
    return [each["metadata"]["name"] for each in objects]


def test_only_a_pod_that_has_waited_the_startup_time_gets_a_node():
    scaling = scale(pool(), None, [], [pod("a"), pod("b")], {"a": 10, "b": 7})
    assert (names(scaling.add), scaling.look_again_in) == (["p-a"], [3])


def test_under_a_cap_the_longest_wait_is_served_first():
    pods, ages = [pod("a"), pod("b")], {"a": 11, "b": 12}
    assert names(scale(pool(), 1, [], pods, ages).add) == ["p-b"]
    assert scale(pool(), 0, [], pods, ages).add == []


def test_a_gated_pod_gets_no_node():
    assert scale(pool(), None, [], [pod("a", schedulingGates=[{"name": "x"}])], {}).add == []


def test_a_cloud_node_lingers_for_its_logs_unless_nodes_are_capped():
    present, pods = [nodes.pool_node("n", pool(), pod("a"))], [pod("a", "n", "Failed")]
    assert scale(pool(), None, present, pods, {"a": 1}).remove == []
    assert scale(pool(), None, present, pods, {"a": LINGER}).remove == present
    assert scale(pool(), 1, present, pods, {"a": 1}).remove == present


def test_an_idle_onprem_node_serves_the_next_pod():
    onprem = pool("OnPrem")
    present = [nodes.pool_node("p-0", onprem, pod("gone"))]
    scaling = scale(onprem, None, present, [pod("a"), pod("b")], {"a": 20, "b": 20})
    assert (names(scaling.add), scaling.remove) == (["p-1"], [])


def test_a_lower_cap_or_another_size_removes_only_idle_nodes():
    onprem, running = pool("OnPrem"), [pod("a", "p-0", "Running")]
    present = [nodes.pool_node(name, onprem, pod("a")) for name in ("p-0", "p-1")]
    assert names(scale(onprem, 0, present, running, {}).remove) == ["p-1"]
    resized = pool("OnPrem", worker={"cpu": 4, "memory": "1Gi"})
    assert names(scale(resized, None, present, running, {}).remove) == ["p-1"]


def test_a_pod_finds_its_pool_by_label_and_then_by_selector():
    long = "x" * 70
    pools = [pool(name="any"), pool(name="spot", nodeSelector={"k": "v"}), pool(name=long)]
    assert nodes.pool_of_pod(pod("a", label="any", nodeSelector={"k": "v"}), pools) == "any"
    assert nodes.pool_of_pod(pod("a", label=None, nodeSelector={"k": "v"}), pools) == "spot"
    assert nodes.pool_of_pod(pod("a", label=long[:54] + "-1a2b3c4d"), pools) == long
    assert nodes.pool_of_pod(pod("a", label=None), pools) is None
