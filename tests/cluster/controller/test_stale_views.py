"""The API server throttles the operator, or its watches are late, expire or miss events."""

import pytest

from tests.cluster.controller.front import front_of
from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

pytestmark = pytest.mark.long

KINDS = "pods", "ensemblestages", "workerpools"


@pytest.fixture
def front(cluster, tmp_path):
    with front_of(cluster, tmp_path) as front:
        yield front


@pytest.fixture
def operator(front, tmp_path):
    operator = OperatorProcess(front.kubeconfig, tmp_path / "log")
    operator.start()
    yield operator
    operator.stop()
    print(log := operator.log.read_text())
    assert "Traceback" not in log


def pods_made(kubectl):
    """Any pod that has been, by its Events."""
    about = (event["involvedObject"] for event in kubectl.list("events"))
    return {each["uid"] for each in about if each["kind"] == "Pod"}


def test_members_go_on_under_429_and_410_and_all_converges_after(user, kubectl, front, operator):
    pool = user.pool(workers=1)
    user.stage("gate", count=10)
    user.running(1)

    front.throttling, front.watches = True, dict.fromkeys(KINDS, "expired")
    user.edit_pool(pool, maxWorkers=2)
    user.stage(count=1, name="later", template={"command": ["touch", "out"]})
    user.open_gate()
    eventually(lambda: len(user.starts()) == 10, "all members to run")
    eventually(lambda: front.meddled["expired"] >= 2, "the watches to expire")
    eventually(lambda: "LedgerNotWritten" in operator.log.read_text(), "the operator to complain")
    assert user.status()["members"]["succeeded"] == 0
    front.throttling, front.watches = False, {}

    assert user.outputs(user.status("Complete")) == indexes(range(10))
    assert user.starts() == dict.fromkeys(range(10), 1)
    user.status("Complete", "later")
    eventually(lambda: not kubectl.list("pods"), "the workers to go")


def test_what_the_watches_miss_is_made_up_for(user, kubectl, front):
    pool = user.pool(workers=3)
    user.stage("gate", count=1, retries=0)
    user.stage(count=1, name="doomed", template={"command": ["sleep", "600"]})
    user.running(1)
    user.running(1, "doomed")

    front.watches = dict.fromkeys(KINDS, "lost")
    kubectl.run("delete", "stage", "doomed")
    kubectl.run("delete", "pod", user.pods()[0]["metadata"]["name"], "--force")
    user.stage(count=1, name="later", template={"command": ["touch", "out"]})
    user.pods_go("doomed")
    eventually(lambda: front.meddled["lost"] >= 4, "their events to be lost")
    front.watches = {}
    eventually(lambda: user.starts() == {0: 2}, "the member to start again")
    user.open_gate()

    assert user.outputs(user.status("Complete")) == indexes([0])
    user.status("Complete", "later")
    kubectl.wait("pool", pool, lambda pool: pool["status"]["workers"] == 0)
    assert not kubectl.list("pods")


def test_a_late_watch_makes_no_second_pod_and_starts_no_finished_stage(user, kubectl, front):
    user.pool(workers=3)
    front.watches = {"pods": "held"}
    user.stage("gate", count=2)
    user.running(2)
    front.watches = {"ensemblestages": "held"}
    user.open_gate()
    finished = user.status("Complete")

    front.watches = {}
    # It comes after all that was held back.
    user.stage(count=1, name="later", template={"command": ["touch", "out"]})
    user.status("Complete", "later")

    assert front.meddled["held"] >= 2
    assert user.status() == finished
    assert user.starts() == {0: 1, 1: 1}
    assert len(pods_made(kubectl)) == 3
