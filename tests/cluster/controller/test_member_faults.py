"""Members that take their pod with them, and a store whose keys change.

The local nodes enforce no limit on memory or disk, so the tests write the status that a kubelet
would.
"""

import json

import pytest

from stretto.store.location import Bucket
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

# Member 1 is at fault. Member 0 runs beside it at first, and ends at once on a later attempt.
PAIR = """
case $STRETTO_MEMBER-$STRETTO_ATTEMPT in
0-0) gate;;
1-*) until rm "$SCRATCH/notice" 2>/dev/null; do sleep 0.05; done; kill $PPID; gate;;
esac"""
LOW_ON_DISK = "The node was low on resource: ephemeral-storage. Container worker was using 9Gi."


def set_status(kubectl, pod, **status):
    patch = json.dumps({"status": status})
    kubectl.run("patch", "pod", pod, "--subresource=status", "--type=merge", "-p", patch)


def evict_for_disk(user, pod):
    set_status(user.kubectl, pod, reason="Evicted", message=LOW_ON_DISK)
    (user.scratch / "notice").touch()


def kill_for_memory(user, pod):
    [container] = user.kubectl.get("pod", pod)["status"]["containerStatuses"]
    state = {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}
    ended = container | {"state": state, "ready": False, "started": False}
    set_status(user.kubectl, pod, containerStatuses=[ended])


@pytest.mark.parametrize(
    ("strike", "reason", "words"),
    [
        (evict_for_disk, "OutOfDisk", "ephemeral-storage"),
        pytest.param(kill_for_memory, "OutOfMemory", "1Gi", marks=pytest.mark.long),
    ],
)
def test_a_member_that_takes_its_pod_down_fails_and_its_neighbour_does_not(
    user, strike, reason, words
):
    user.pool(workers=1, cpu=2)
    user.stage(PAIR, count=2, template={"cores": 1}, retries=0)
    struck = []
    for starts in ({0: 1, 1: 1}, {0: 2, 1: 2}):
        eventually(lambda starts=starts: user.starts() == starts, f"the starts {starts}")
        [pod] = {pod["metadata"]["name"] for pod in user.pods()}.difference(struck)
        user.kubectl.wait("pod", pod, "Ready")
        strike(user, pod)
        struck.append(pod)

    status = user.status("Failed")
    [failure] = status["failures"]
    assert (failure["member"], failure["reason"]) == (1, reason)
    assert words in failure["message"]
    assert reason in user.event("MemberFailed")["message"]
    assert user.starts() == {0: 2, 1: 2}
    assert user.outputs(status) == indexes([0])
    user.pods_go()


@pytest.mark.long
def test_a_secret_that_is_replaced_in_mid_run_reaches_the_worker_that_waits(
    user, kubectl, s3_server
):
    def set_keys(keys):
        metadata = {"name": "keys"}
        kubectl.apply(
            {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": keys}
        )

    set_keys(s3_server.keys | {"AWS_SECRET_ACCESS_KEY": "revoked"})
    store = {"url": s3_server.new_bucket(), "endpoint": s3_server.endpoint, "secretName": "keys"}
    user.pool(workers=1)
    user.stage(count=2, store={"s3": store}, retries=0)

    assert "access denied" in user.event("StoreUnavailable")["message"]
    set_keys(s3_server.keys)

    status = user.status("Complete")
    files = Bucket(store["url"], store["endpoint"], keys=s3_server.keys).files()
    assert b"".join(files.read(f"{status['storePath']}/members/1/out")) == b"1\n"
    assert user.starts() == {0: 1, 1: 1}
    assert len([each for each in kubectl.list("events") if each["reason"] == "Scheduled"]) == 1
