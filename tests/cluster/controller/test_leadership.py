"""Two operators behind one Lease, which share a dispatch address as they would a Service."""

import signal

import pytest

from tests.cluster.controller.operator_process import RELEASE, OperatorProcess, free_ports
from tests.cluster.controller.test_authentication import idle_pod
from tests.cluster.controller.user import User, indexes
from tests.cluster.kubectl import eventually


@pytest.fixture
def replicas(kubectl, tmp_path):
    home, made = kubectl.within(RELEASE), []
    for name in ("first", "second"):
        home.apply(idle_pod({"name": name}))
        flags = [f"--own-namespace={RELEASE}", f"--lease={RELEASE}", f"--pod-name={name}"]
        flags += [f"--tls-secret={RELEASE}-tls"]
        made.append(OperatorProcess(kubectl.cluster.kubeconfig, tmp_path / name, flags=flags))
    made[1].dispatch_port = made[0].dispatch_port
    yield made
    home.run("delete", "pods", "first", "second", "--wait=false")
    for each in filter(lambda each: each.process, made):
        each.kill()
        print(each.log.read_text())
        assert "Traceback" not in each.log.read_text()


def leads(kubectl, name):
    def labelled():
        pods = kubectl.within(RELEASE).list("pods", "stretto.dev/leader=true")
        return [pod["metadata"]["name"] for pod in pods]

    eventually(lambda: labelled() == [name], f"{name} alone to be labelled")


def test_the_standby_takes_over_from_a_leader_that_stops_or_freezes(replicas, kubectl, tmp_path):
    first, second = replicas
    first.start()
    second.start()
    leads(kubectl, "first")
    user = User(kubectl, tmp_path)
    pool = user.pool()
    user.stage("gate")
    user.running(2)
    assert first.samples("stretto_stage_members")
    assert not second.samples("stretto_stage_members")
    assert not second.samples("stretto_pool_workers")
    assert [each.samples("stretto_leader") for each in replicas] == [[1], [0]]

    assert first.stop() == 0

    assert kubectl.within(RELEASE).get("lease", RELEASE)["spec"].get("holderIdentity") != "first"
    leads(kubectl, "second")
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(4))
    assert set(user.starts().values()) == {1}
    kubectl.run("delete", "pool", pool)

    # A frozen process keeps its port.
    [first.dispatch_port] = free_ports(1)
    first.start()
    second.process.send_signal(signal.SIGSTOP)
    leads(kubectl, "first")
    second.process.send_signal(signal.SIGCONT)

    assert second.process.wait(30) == 1
    assert "first has taken over" in second.log.read_text()
    assert first.stop() == 0
