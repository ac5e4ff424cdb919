"""Two operators, each with a namespace of its own, and one pool."""

import contextlib
import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.controller.user import User, indexes
from tests.cluster.kubectl import condition, eventually


@pytest.fixture
def teams(cluster, kubectl, new_namespace, tmp_path):
    """A user and an operator for each of two namespaces. The operators are not started."""
    made = []
    for name in (kubectl.namespace, new_namespace()):
        (tmp_path / name).mkdir()
        log, flags = tmp_path / name / "log", [f"--watch-namespace={name}"]
        user = User(kubectl.within(name), tmp_path / name)
        made.append((user, OperatorProcess(cluster.kubeconfig, log, flags=flags)))
    yield made
    for user, operator in made:
        user.kubectl.run("delete", "stages", "--all", "--wait=false")
        if operator.running:
            operator.stop()
    kubectl.run("delete", "pools", *made[0][0].pools, "--wait=false")
    logs = [operator.log.read_text() for _, operator in made if operator.process]
    print(*logs, sep="\n")
    assert not any("Traceback" in log for log in logs)


@contextlib.contextmanager
def counting_pods(kubectl, pool):
    """Gives a list that then holds how many pods had not ended, after each change to any."""
    watch = f"/api/v1/pods?watch=true&labelSelector=stretto.dev/pool%3D{pool}"
    command, counts = kubectl.command("get", "--raw", watch), []

    def count(lines):
        there = {}
        for event in map(json.loads, lines):
            pod = event["object"]
            ended = event["type"] == "DELETED" or pod["status"]["phase"] in ("Succeeded", "Failed")
            there[pod["metadata"]["uid"]] = not ended
            counts.append(sum(there.values()))

    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor() as reader,
    ):
        counted = reader.submit(count, process.stdout)
        try:
            yield counts
            assert process.poll() is None
        finally:
            process.kill()
    counted.result()


def test_they_share_a_pool_and_never_pass_its_max_workers_even_through_a_kill(teams):
    (patient, first), (hurried, second) = teams
    pool = patient.pool(workers=3, allocation={"coreHours": 10})
    with ThreadPoolExecutor() as threads:
        list(threads.map(OperatorProcess.start, (first, second)))

    def entry(user):
        return user.kubectl.get("pool", pool)["status"]["operators"][user.kubectl.namespace]

    with counting_pods(patient.kubectl, pool) as counts:
        # The first three members wait for the gate, and the others for a second one.
        patient.stage(
            'gate; until [ $STRETTO_MEMBER -lt 3 -o -e "$SCRATCH/last" ]; do sleep 0.05; done',
            count=9,
        )
        patient.running(3)
        hurried.stage("gate", count=4, pools=[pool], deadline="10m")
        eventually(lambda: entry(hurried)["demands"], "the second operator to ask")

        first.kill()
        first.start()
        assert (entry(patient)["reserved"], hurried.pods()) == (3, [])

        patient.open_gate()
        hurried.running(2)
        patient.running(1)
        patient.kubectl.wait("pool", pool, lambda each: each["status"]["workers"] == 3)
        assert second.samples("stretto_pool_workers", pool=pool) == [3]

        second.kill()
        hurried.open_gate()
        second.start()
        assert hurried.outputs(hurried.status("Complete")) == indexes(range(4))
        patient.running(3)
        (patient.scratch / "last").touch()
        assert patient.outputs(patient.status("Complete")) == indexes(range(9))

    assert max(counts) == 3
    assert set(patient.starts().values()) == set(hurried.starts().values()) == {1}
    lives = [worker for user in (patient, hurried) for worker in user.trace().workers]
    status = patient.kubectl.wait("pool", pool, lambda each: not each["status"]["workers"])[
        "status"
    ]
    held = sum(worker.ended - worker.requested for worker in lives)
    assert 3600 * status["coreHoursUsed"] == pytest.approx(held, rel=0.25)


@pytest.mark.long
def test_one_beside_an_operator_that_serves_all_is_refused_and_touches_nothing(teams):
    (user, confined), (_, general) = teams
    general.flags = []
    general.start()
    pool = user.pool()
    user.stage("gate", count=2)
    user.running(2)
    pods = {pod["metadata"]["uid"] for pod in user.pods()}

    refused = subprocess.run(confined.command, capture_output=True, text=True, timeout=60)

    assert refused.returncode == 1
    said = " ".join(refused.stderr.split())
    assert f"all-namespaces already serves the namespace {user.kubectl.namespace}" in said
    found = condition(user.kubectl.get("pool", pool), "OperatorsHealthy")
    assert found["reason"] == "NamespacesOverlap"
    assert {pod["metadata"]["uid"] for pod in user.pods()} == pods
    user.open_gate()
    user.status("Complete")


@pytest.mark.long
def test_of_two_that_serve_all_one_stops_and_the_other_runs_the_stage(teams):
    (user, first), (_, second) = teams
    user.pool()
    for operator in (first, second):
        operator.flags = []
        operator.start()
    user.stage("gate", count=2)

    (stopped,) = eventually(lambda: [o for o in (first, second) if not o.running], "one to stop")

    assert stopped.process.returncode == 1
    assert "Another operator runs as all-namespaces" in " ".join(stopped.log.read_text().split())
    user.open_gate()
    assert user.outputs(user.status("Complete", timeout=120)) == indexes(range(2))


@pytest.mark.long
def test_the_command_in_the_condition_frees_the_room_of_one_that_is_gone(teams):
    (leaver, first), (stayer, second) = teams
    pool = leaver.pool(workers=1)
    first.start()
    leaver.stage("gate", count=1)
    leaver.running(1)
    first.stop()
    second.start()
    stayer.stage(count=1, pools=[pool])

    def away(each):
        return condition(each, "OperatorsHealthy")["reason"] == "OperatorAway"

    message = condition(stayer.kubectl.wait("pool", pool, away), "OperatorsHealthy")["message"]
    assert not stayer.pods()
    leaver.kubectl.run("delete", "stage", "stage")
    leaver.pods_go()
    stayer.kubectl.run(*shlex.split(message.partition("kubectl ")[2]))
    stayer.status("Complete")
