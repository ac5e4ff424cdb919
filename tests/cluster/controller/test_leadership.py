"""Two operators behind one Lease, and behind one address that follows the leader's label."""

import signal
import time

import pytest

from stretto.api import units
from tests.cluster.controller.operator_process import RELEASE, OperatorProcess
from tests.cluster.controller.relay import Passage
from tests.cluster.controller.test_authentication import idle_pod
from tests.cluster.controller.user import indexes
from tests.cluster.kubectl import eventually

TAKEOVER_SECONDS = 20
MEMBERS = 120


def labelled(home):
    return [pod["metadata"]["name"] for pod in home.list("pods", "stretto.dev/leader=true")]


@pytest.fixture
def home(kubectl):
    return kubectl.within(RELEASE)


@pytest.fixture
def replicas(cluster, home, relay, tmp_path):
    made = {}
    # The local cluster has no Services.
    service = Passage(lambda: next((made[name].dispatch_port for name in labelled(home)), None))
    home.run("patch", "lease", RELEASE, "--type=merge", "-p", '{"spec": {"holderIdentity": null}}')
    for name, kubeconfig in (("first", relay.kubeconfig), ("second", cluster.kubeconfig)):
        home.apply(idle_pod({"name": name}))
        flags = [f"--own-namespace={RELEASE}", f"--lease={RELEASE}", f"--pod-name={name}"]
        flags += [f"--tls-secret={RELEASE}-tls", f"--advertise-address=127.0.0.1:{service.port}"]
        made[name] = OperatorProcess(kubeconfig, tmp_path / name, flags=flags)
    yield list(made.values())
    service.close()
    for each in filter(lambda each: each.process, made.values()):
        each.kill()
        print(each.log.read_text())
    home.run("delete", "pods", *made)
    assert not any("Traceback" in each.log.read_text() for each in made.values() if each.process)


@pytest.fixture
def operator(replicas, home):
    """The first leads."""
    replicas[0].start()
    leads(home, "first")
    return replicas[0]


def leads(home, name):
    eventually(lambda: labelled(home) == [name], f"{name} alone to be labelled")


def test_the_standby_takes_over_at_once_from_a_leader_that_stops(user, replicas, home):
    first, second = replicas
    second.start()
    user.pool()
    user.stage("gate")
    user.running(2)
    assert first.samples("stretto_stage_members")
    assert not second.samples("stretto_stage_members")
    assert not second.samples("stretto_pool_workers")
    assert [each.samples("stretto_leader") for each in replicas] == [[1], [0]]

    assert first.stop() == 0

    assert home.get("lease", RELEASE)["spec"].get("holderIdentity") != "first"
    leads(home, "second")
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(4))
    assert set(user.starts().values()) == {1}


@pytest.mark.parametrize(
    "fault", ["cut off", *(pytest.param(f, marks=pytest.mark.long) for f in ("frozen", "killed"))]
)
def test_the_standby_takes_over_in_time_and_no_member_notices(
    user, kubectl, replicas, home, relay, fault
):
    first, second = replicas
    user.pool(cpu=2)
    # Two members run throughout, and the others keep coming and going.
    script = 'if [ $STRETTO_MEMBER -lt 2 ]; then gate; fi; [ -e "$SCRATCH/gate" ] || sleep 2'
    user.stage(script, count=MEMBERS, retries=0, template={"cores": 1})
    second.start()
    user.running(4)
    pods = [pod["metadata"]["name"] for pod in user.pods()]

    began = time.time()
    if fault == "cut off":
        relay.losing_answers = True
    else:
        first.process.send_signal(signal.SIGSTOP if fault == "frozen" else signal.SIGKILL)

    eventually(lambda: second.samples("stretto_leader") == [1], "the standby to lead")
    for pod in pods:
        eventually(lambda pod=pod: kubectl.run("logs", pod).count("Connected to") > 1, pod)
    acquired = units.timestamp(home.get("lease", RELEASE)["spec"]["acquireTime"]) - began
    print(f"{fault}: the Lease after {acquired:.1f} s, the workers {time.time() - began:.1f} s")
    assert acquired < TAKEOVER_SECONDS

    # The old leader comes back to a stage that has a worker which it has never heard of.
    user.edit_pool(user.pools[0], maxWorkers=3)
    user.running(6)
    pods = {pod["metadata"]["uid"] for pod in user.pods()}
    relay.cut()
    relay.mend()
    if fault != "killed":
        first.process.send_signal(signal.SIGCONT)
        assert first.process.wait(30) == 1
        assert "second has taken over" in first.log.read_text()
    assert {pod["metadata"]["uid"] for pod in user.pods()} == pods
    user.open_gate()
    assert user.outputs(user.status("Complete")) == indexes(range(MEMBERS))
    assert user.starts() == dict.fromkeys(range(MEMBERS), 1)
    assert "is read again" not in second.log.read_text()


@pytest.mark.long
def test_a_leader_whose_api_server_is_away_keeps_its_workers_busy_and_leads_on(
    user, kubectl, operator, relay
):
    user.pool(workers=1)
    user.stage("gate; sleep 1", count=8)
    user.running(1)

    relay.cut()
    eventually(lambda: "cannot renew its Lease" in operator.log.read_text(), "the worker's look")
    assert operator.samples("stretto_leader") == [0]
    user.open_gate()
    eventually(lambda: len(user.starts()) == 8, "all members to run")
    assert kubectl.run("logs", user.pods()[0]["metadata"]["name"]).count("Connected to") == 1
    relay.mend()

    assert user.outputs(user.status("Complete")) == indexes(range(8))
    assert user.starts() == dict.fromkeys(range(8), 1)


@pytest.mark.long
def test_a_leader_does_not_resume_after_a_successor_has_come_and_gone(
    operator, replicas, home, relay
):
    relay.cut()
    replicas[1].start()
    leads(home, "second")
    assert replicas[1].stop() == 0

    relay.mend()

    assert operator.process.wait(30) == 1
    assert "Another operator has taken over" in operator.log.read_text()
