"""A stage of a million members, and a thousand stages that come and go."""

import json
import signal
import subprocess
import time

import pytest

from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.kubectl import eventually

pytestmark = pytest.mark.long

# On SIGUSR1 it says how many objects it holds.
COUNTING = """
import gc, signal, sys
from stretto.cli.main import main

def count(*_):
    gc.collect()
    held = gc.get_objects()
    entries = sum(len(each) for each in held if type(each) in (dict, set, list))
    print("Holding", len(held), entries, file=sys.stderr, flush=True)

signal.signal(signal.SIGUSR1, count)
main()
"""
FIRST, MORE = 100, 1000


@pytest.fixture
def operator(cluster, tmp_path):
    operator = OperatorProcess(cluster.kubeconfig, tmp_path / "log", ("-c", COUNTING))
    operator.start()
    yield operator
    operator.stop()
    assert "Traceback" not in operator.log.read_text()


def held(operator):
    def counts():
        lines = operator.log.read_text().splitlines()
        return [line.split()[1:] for line in lines if line.startswith("Holding")]

    known = len(counts())
    operator.process.send_signal(signal.SIGUSR1)
    return [int(count) for count in eventually(lambda: counts()[known:], "a count")[0]]


def series(operator):
    lines = operator.get("/metrics").splitlines()
    return {line.split()[0] for line in lines if line.startswith(("stretto_stage", "stretto_pool"))}


def test_a_million_members_have_a_small_status_that_is_written_once_a_second(user, kubectl):
    user.pool(workers=1, cpu=4)
    user.stage(count=1_000_000, template={"command": ["true"], "cores": 1}, outputs=[], store=None)
    user.status(lambda status: status["members"]["succeeded"] > 100)

    began, statuses = time.monotonic(), []
    command = kubectl.command("get", "stage", "stage", "--watch", '-ojsonpath={.status}{"\\n"}')
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        statuses = [watch.stdout.readline() for _ in range(12)]
        watch.kill()

    # The first was there already, and the second may have been on its way.
    assert len(statuses) - 3 <= time.monotonic() - began
    assert max(map(len, statuses)) < 4096
    first, last = (json.loads(statuses[i])["members"]["succeeded"] for i in (0, -1))
    assert last - first > len(statuses)


def test_a_thousand_stages_leave_neither_objects_nor_series_behind(user, kubectl, operator):
    user.pool(workers=2)

    def come_and_go(count):
        """Some run a member. Pods are dear, so the rest end as soon as they are loaded."""
        for index in range(2):
            user.stage(count=1, name=f"run-{index}", ttlAfterFinished="1s")
        spec = {"members": {"count": 1}, "template": {"image": "member", "command": ["true"]}}
        spec |= {"pools": user.pools, "ttlAfterFinished": "1s"}
        spec |= {"deadline": "2020-01-01T00:00:00Z", "whenLate": "Fail"}
        stage = {"apiVersion": "stretto.dev/v1alpha1", "kind": "EnsembleStage", "spec": spec}
        items = [stage | {"metadata": {"generateName": "late-"}}] * count
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        kubectl.run("create", "--validate=false", "-f-", input=listed, timeout=200)
        eventually(lambda: not kubectl.run("get", "stages,pods", "-oname"), "all to go", 200)
        eventually(lambda: not operator.samples("stretto_stage_members"), "their series to go")

    come_and_go(FIRST)
    before, series_before = held(operator), series(operator)

    come_and_go(MORE)

    assert operator.samples("stretto_decisions_total", reason="DeadlineExceeded") == [FIRST + MORE]
    assert series(operator) == series_before

    def level():
        objects, entries = (now - then for now, then in zip(held(operator), before, strict=True))
        print(f"{MORE} more stages: {objects} more objects, {entries} more entries")
        # A deleted stage's UID is remembered for ten minutes.
        return objects < MORE / 2 and entries < 2 * MORE

    eventually(level, "the operator to let go of them", 30)
