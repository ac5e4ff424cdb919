"""The commands and the Python client, on workflows that a real operator runs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from stretto.client import Client, StrettoError, Workflow
from tests.cluster.controller.test_results import contents
from tests.cluster.kubectl import eventually
from tests.unit.cli import conftest as in_process
from tests.unit.cli.test_completion import offered
from tests.unit.cli.workflow_cases import EXAMPLE, workflow

command = in_process.stretto


@pytest.fixture
def stretto(command, cluster, namespace):
    def run(line, code=0):
        done = command(f"--kubeconfig={cluster.kubeconfig}", "-n", namespace, *line.split())
        assert code in (done.code, None), done.err
        return done

    return run


def rows(run, *keys):
    return [tuple(row[key] for key in keys) for row in json.loads(run.out)]


def test_a_failed_loop_is_looked_into_and_retried_and_its_pruned_cycles_are_read(
    user, stretto, kubectl, cluster
):
    user.pool()
    Path("unit").write_text("m")
    script = """
        echo $STRETTO_PARAM_K$STRETTO_CYCLE$(cat unit) | tee out
        [ $STRETTO_CYCLE$STRETTO_MEMBER != 21 -o -e "$SCRATCH/gate" ] || { echo NaN >&2; exit 3; }
    """
    sweep = {"members": {"grid": {"k": ["a", "b"]}}, "inputs": [{"local": "unit"}], "retries": 0}
    steps = [
        user.step("run", script, spec=sweep),
        user.step(
            "fit", 'echo misfit = $((9 - STRETTO_CYCLE)) > "$STRETTO_SUMMARY"', after=["run"]
        ),
    ]
    manifest = workflow(
        {"name": "cycle", "repeat": {"times": 3}, "steps": steps},
        user.step("alarm", after=["cycle"], when="cycle.fit.summary.misfit > 9"),
        store={"volume": {"claimName": "results"}},
        pools=user.pools,
        keepCycles=1,
    )
    Path("w.yaml").write_text(yaml.safe_dump(manifest | {"metadata": {"name": "flow"}}))

    assert "stretto retry workflow/flow" in stretto("submit -f w.yaml --watch", code=1).err
    failed = stretto("members flow --state failed -o json")
    assert rows(failed, "member", "exitCode") == [(1, 3)]
    assert "cycle.run (cycle 2)" in failed.err
    assert set(stretto("logs flow 1").out.split()) == {"b2m", "NaN"}

    user.open_gate()
    retried = stretto("retry flow --timeout 1h --watch")
    assert "goes on from cycle.run (cycle 2): 1 member runs again" in retried.out
    assert {key: n for key, n in user.starts().items() if n > 1} == {("run", 2, 1): 2}
    assert "Nothing to retry" in stretto("retry flow").out
    stretto("submit -f w.yaml")
    spec = kubectl.get("ensembleworkflow", "flow")["spec"]
    assert (spec["rerun"], spec["amendments"]) == (1, {"cycle.run": {"timeout": "1h"}})

    report = json.loads(stretto("report flow -o json --picture flow.html").out)
    runs = [(run["step"], run["cycles"], run["state"]) for run in report["steps"]]
    assert runs == [(f"cycle.{s}", [n], "succeeded") for n in range(3) for s in ("run", "fit")]
    assert "cycle.fit" in Path("flow.html").read_text()
    assert ["alarm", "skipped"] in map(str.split, stretto("report flow").out.splitlines())
    assert Path("flow-timeline.png").stat().st_size > 10_000

    last = json.loads(stretto(f"report {report['steps'][-1]['stage']} -o json").out)
    assert [attempt["outcome"] for attempt in last["attempts"]] == ["succeeded"]

    kubectl.wait_gone("stage", report["steps"][0]["stage"])
    pruned = stretto("members flow --step run --cycle 0 -o json")
    assert rows(pruned, "state", "parameters") == [("succeeded", {"k": k}) for k in "ab"]
    assert stretto("logs flow 1 --step run --cycle 0").out == "b0m\n"
    overview = stretto("results flow -o json --files all")
    assert rows(overview, "summary")[1::2] == [({"misfit": misfit},) for misfit in (9, 8, 7)]
    assert contents(Path("all"))["cycle/1/run/0/out"] == "a1m"
    assert "alarm was skipped" in stretto("members flow --step alarm", code=1).err
    assert "so far: 0 to 2" in stretto("logs flow 0 --step run --cycle 3", code=1).err

    line = "stretto", "--kubeconfig", str(cluster.kubeconfig), "logs", "-n", kubectl.namespace
    assert offered(*line, "flow", "--step", "cy") == ["cycle.run", "cycle.fit"]


def test_in_mid_run_the_running_step_is_meant_and_a_later_ones_log_is_waited_for(
    user, stretto, cluster, namespace
):
    user.pool()
    user.workflow(
        user.step("first", "echo one; gate"), user.step("then", "echo two", after=["first"])
    )
    eventually(lambda: "running" in stretto("members flow --step first", None).out, "it to start")
    user.status(lambda status: status["steps"][0]["phase"] == "Running")

    assert rows(stretto("members flow -o json"), "state") == [("running",)]
    assert rows(stretto("results flow -o json"), "step", "state") == [("first", "running")]
    assert "Not finished" in stretto("report flow").out
    assert "Nothing to retry" in stretto("retry flow").out

    where = f"--kubeconfig={cluster.kubeconfig}", "-n", namespace
    line = [sys.executable, "-m", "stretto", *where, "logs", "flow", "0", "--step=then", "-f"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as follower:
        try:
            assert b"then has not run. Waiting for it." in follower.stderr.readline()
            user.open_gate()
            assert follower.communicate(timeout=60)[0] == b"two\n"
        finally:
            follower.kill()
    assert rows(stretto("results flow --step first -o json --files got"), "member") == [(0,)]
    assert contents(Path("got")) == {"0/out": ""}


def test_a_script_submits_the_example_and_reads_its_steps(user, cluster, namespace, tmp_path):
    *_, manifest = yaml.safe_load_all(EXAMPLE.read_text())
    manifest["spec"] |= {"pools": [user.pool()], "keepCycles": 8}
    client = Client(cluster.kubeconfig, namespace=namespace)

    flow = client.submit(manifest)

    assert isinstance(flow, Workflow)
    assert flow == client.workflow("guess")
    assert flow.wait(timeout=120).phase == "Succeeded"
    misses = [(row["cycle"], row["miss"]) for row in flow.results(step="update")]
    assert misses == [(0, 32), (1, 16), (2, 8), (3, 4), (4, 2)]
    assert flow.results()[-1]["estimate"] == 41
    assert [member.state for member in flow.members(step="score", cycle=1)] == ["succeeded"] * 4
    flow.download(tmp_path / "got", members=3, step="guess", cycle="last")
    assert contents(tmp_path / "got") == {"3/guess": "43"}
    with pytest.raises(StrettoError, match="Choose one of the workflow's steps"):
        flow.logs(0)
    flow.delete()
    user.kubectl.wait_gone("ensembleworkflow", "guess")
