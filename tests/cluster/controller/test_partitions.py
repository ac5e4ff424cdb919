"""The way between a worker and the operator fails."""

import pytest

from tests.cluster.controller.admission import denying
from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.controller.relay import Passage
from tests.cluster.kubectl import eventually

pytestmark = pytest.mark.long

# Each attempt ends when the test says so, and tells which it was.
ON_CUE = """
trap '' TERM
until [ -e "$SCRATCH/$STRETTO_MEMBER-$STRETTO_ATTEMPT" ]; do sleep 0.05; done
echo $STRETTO_ATTEMPT > out; exit
"""


def end(user, *attempts):
    for attempt in attempts:
        (user.scratch / attempt).touch()


@pytest.fixture
def operator(cluster, tmp_path):
    operator = OperatorProcess(cluster.kubeconfig, tmp_path / "log")
    operator.passage = Passage(lambda: operator.dispatch_port)
    operator.flags = [f"--advertise-address=127.0.0.1:{operator.passage.port}"]
    operator.start()
    yield operator
    operator.stop()
    operator.passage.close()
    print(log := operator.log.read_text())
    assert "Traceback" not in log


def test_a_worker_on_notice_hands_back_the_member_that_was_on_its_way(user, kubectl, operator):
    user.pool(workers=1, cpu=2)
    patient = {"cores": 1, "podTemplate": {"terminationGracePeriodSeconds": 300}}
    user.stage(ON_CUE, count=3, retries=0, template=patient)
    eventually(lambda: len(user.starts()) == 2, "two members to start")

    operator.passage.losing_answers = True
    end(user, "0-0")
    user.status(lambda status: status["members"]["waiting"] == 0)
    pod = user.pods()[0]["metadata"]["name"]
    kubectl.run("delete", "pod", pod, "--wait=false")
    eventually(lambda: "Leaving" in kubectl.run("logs", pod), "its notice")
    operator.passage.cut()
    operator.passage.mend()

    user.status(lambda status: status["members"]["waiting"] == 1)
    end(user, "1-0", "1-1", "2-0")
    assert user.outputs(user.status("Complete")).keys() == {0, 1, 2}
    attempts = {(each.member, each.attempt): each for each in user.trace().attempts}
    assert [key for key in attempts if key[0] != 1] == [(0, 0), (2, 0)]
    assert attempts[2, 0].worker != attempts[0, 0].worker
    assert (user.starts()[0], user.starts()[2]) == (1, 1)


def test_a_worker_that_returns_with_a_result_that_another_has_delivered_changes_nothing(
    user, kubectl, operator
):
    pool = user.pool(workers=1)
    user.stage(ON_CUE, count=3, retries=0)
    eventually(user.starts, "the first member to start")
    away = user.pods()[0]["metadata"]["name"]
    user.edit_pool(pool, maxWorkers=2)
    user.running(2)
    store = kubectl.cluster.volume(kubectl.namespace, "results")

    # A node that is cut off does not hear that its pod is deleted, either.
    with denying(kubectl, "DELETE", "the node is away"):
        operator.passage.cut(only=0)
        end(user, "0-0")
        eventually(lambda: "attempt 0: succeeded" in kubectl.run("logs", away), "its result")
        user.status(lambda status: status["members"]["running"] == 1, timeout=120)
        assert "out of touch" in user.event("WorkerLost")["message"]
        end(user, "1-0", "0-1")
        user.status(lambda status: status["members"]["succeeded"] == 2)
        assert len(list(store.glob("**/out"))) == 3

        operator.passage.mend()
        kubectl.wait("pod", away, lambda pod: pod["status"]["phase"] == "Succeeded")
        assert "released by the operator" in kubectl.run("logs", away)

    end(user, "2-0")
    assert user.outputs(user.status("Complete")) == {0: "1", 1: "0", 2: "0"}
    assert len(list(store.glob("**/out"))) == 3
    user.pods_go()
