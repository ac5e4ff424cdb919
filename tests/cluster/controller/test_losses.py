"""Workers are evicted, grow too old, stand on a bad node or are slow."""

import json

import pytest

from stretto.store.layout import MANIFEST
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

SAVE = """
save() { echo "$1" > "$STRETTO_CHECKPOINT/at.tmp"; mv "$STRETTO_CHECKPOINT"/at.tmp "$AT"; }
AT="$STRETTO_CHECKPOINT/at"
"""


def evict(kubectl, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    path = f"/api/v1/namespaces/{kubectl.namespace}/pods/{pod}/eviction"
    kubectl.run("create", "--raw", path, "-f", "-", input=json.dumps(eviction))


def test_members_of_evicted_deleted_and_vanished_workers_resume_at_no_retry(user, kubectl):
    user.pool(workers=3)
    script = """
    if [ -e "$AT" ]; then cp "$AT" out; exit; fi
    trap 'save "on notice"; exit 1' TERM
    save earlier
    gate
    """
    user.stage(SAVE + script, count=3, retries=0, checkpointInterval="1s")
    store = kubectl.cluster.volume(kubectl.namespace, "results")
    eventually(lambda: len(list(store.glob(f"**/checkpoints/*/*/{MANIFEST}"))) == 3, "checkpoints")
    evicted, deleted, vanished = user.pods()

    evict(kubectl, evicted["metadata"]["name"])
    kubectl.run("delete", "pod", deleted["metadata"]["name"], "--wait=false")
    kubectl.run("delete", "node", vanished["spec"]["nodeName"])

    outputs = user.outputs(user.status("Complete"))
    assert sorted(outputs.values()) == ["earlier", "on notice", "on notice"]
    assert user.starts() == dict.fromkeys(range(3), 2)
    assert sorted(each.outcome for each in user.trace().attempts) == ["lost"] * 3 + 3 * [
        "succeeded"
    ]
    user.event("WorkerLost")
    user.pods_go()


@pytest.mark.long
def test_a_member_that_saves_outlives_max_worker_lifetime(user):
    user.pool(workers=1, maxWorkerLifetime="8s")
    script = """
    at=$(cat "$AT" || echo 0)
    echo $at >> "$SCRATCH/resumed"
    while [ $at -lt 40 ]; do sleep 0.4; at=$((at + 1)); save $at; done
    """
    user.stage(SAVE + script, count=1, retries=0, checkpointInterval="1s")

    assert user.outputs(user.status("Complete", timeout=150)) == indexes([0])

    resumed = [int(at) for at in (user.scratch / "resumed").read_text().split()]
    assert len(resumed) >= 3
    assert resumed == sorted(set(resumed))
    assert "maxWorkerLifetime" in user.event("WorkersReleased")["message"]
    user.pods_go()


def test_a_node_that_fails_every_member_is_dropped_even_if_it_is_up_first(user, kubectl):
    pool = user.pool(annotations={"local.stretto.dev/nodes": "1"})
    node = {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}
    script = 'ln -sn $NODE "$SCRATCH/bad" || true; test $NODE != "$(readlink "$SCRATCH/bad")"'
    user.stage(script, count=12, retries=0, template={"podTemplate": {"env": [node]}})
    user.status(lambda status: status["members"]["failed"] >= 3)

    kubectl.run("annotate", "pool", pool, "local.stretto.dev/nodes-")

    status = user.status("Complete")
    assert user.outputs(status) == indexes(range(12))
    assert not status.get("failures")
    bad = (user.scratch / "bad").readlink()
    assert f"on node {bad} failed" in user.event("WorkerFailed")["message"]
    user.pods_go()


@pytest.mark.long
def test_a_straggler_gets_a_rival_and_only_that_is_published(user, kubectl):
    user.pool()
    script = """
    echo $STRETTO_ATTEMPT > out
    if [ $STRETTO_MEMBER-$STRETTO_ATTEMPT = 0-0 ]; then gate; fi
    sleep 0.5; exit
    """
    user.stage(script, count=5, retries=0, speculate=True)

    status = user.status("Complete")

    assert user.outputs(status) == {0: "1"} | dict.fromkeys(range(1, 5), "0")
    ends = {each.attempt: each.outcome for each in user.trace().attempts if each.member == 0}
    assert ends == {0: "cancelled", 1: "succeeded"}
    assert user.event("Speculating")["message"].startswith("Member 0")
    user.pods_go()


@pytest.mark.long
def test_what_was_spent_outlasts_a_new_price_a_kill_and_the_pool_itself(user, kubectl, operator):
    cloud, onprem = user.cloud(workers=1), user.pool(workers=0)
    user.stage("gate", count=3, deadline="60s")
    before = user.status(lambda status: status["members"]["running"] and status["cost"] >= 5)

    user.edit_pool(cloud, price={"perWorkerHour": 3_600_000})
    operator.kill()
    operator.start()
    user.status(lambda status: status["cost"] >= before["cost"] + 5)
    kubectl.run("delete", "pool", cloud)
    user.edit_pool(onprem, maxWorkers=1)
    user.running(2)
    user.open_gate()

    status = user.status("Complete")
    assert user.starts() == dict.fromkeys(range(3), 1)
    (rented,) = (each for each in user.trace().workers if each.pool == cloud)
    assert rented.ended - rented.ready <= status["cost"] <= rented.ended - rented.requested + 1
    assert {use["name"]: use["succeeded"] for use in status["pools"]} == {cloud: 1, onprem: 2}
    user.pods_go()


@pytest.mark.long
def test_a_namespace_that_is_deleted_in_mid_run_goes_and_frees_the_pool(user, kubectl):
    pool = user.pool()
    user.stage("gate")
    user.running(2)
    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 2)

    kubectl.run("delete", "namespace", kubectl.namespace, "--timeout=100s")

    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 0)
