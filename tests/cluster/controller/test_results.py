"""`members`, `results`, `retry` and the Python client, against a real operator."""

import csv
import io
import json
import os
import subprocess
import sys

import numpy as np
import pytest
from arro3.io import read_parquet

from stretto.api.stage import EnsembleStage
from stretto.client import Client, StrettoError
from tests.cluster.kubectl import eventually
from tests.unit.cli.test_completion import offered


@pytest.fixture
def stretto(cluster, namespace, tmp_path):
    def run(*arguments, code=0, stdout=subprocess.PIPE):
        where = f"--kubeconfig={cluster.kubeconfig}", "-n", namespace
        command = [sys.executable, "-m", "stretto", *where, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, stdout=stdout, stderr=subprocess.PIPE, text=True
        )
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture
def client(cluster, namespace):
    return Client(cluster.kubeconfig, namespace=namespace)


def contents(directory):
    files = [path for path in directory.rglob("*") if path.is_file()]
    return {str(path.relative_to(directory)): path.read_text().strip() for path in files}


def test_a_sweep_gives_its_table_and_files_and_what_failed_runs_again(
    user, stretto, client, cluster, tmp_path
):
    user.pool()
    script = r"""
        echo "$STRETTO_PARAM_K" > note
        echo "{\"oil\": {\"rate\": $STRETTO_MEMBER.5}}" > "$STRETTO_SUMMARY"
        [ $STRETTO_MEMBER != 2 ] || echo nonsense > "$STRETTO_SUMMARY"
        [ $STRETTO_MEMBER != 1 ] || [ -e "$SCRATCH/gate" ] || { echo no licence >&2; exit 3; }
    """
    user.stage(script, members={"grid": {"k": ["007", "=1+1", "1.10"]}}, keep=["note"], retries=0)
    assert "stretto retry stage" in stretto("watch", "stage", code=1).stderr

    (failed,) = json.loads(stretto("members", "stage", "--state", "Failed", "-o", "json").stdout)
    expected = {"member": 1, "parameters": {"k": "=1+1"}, "reason": "ExitCode", "exitCode": 3}
    assert expected.items() <= failed.items()
    assert "no licence" in failed["message"]
    assert "the summary is" in client.stage("stage").members(members=2)[0].summary_error

    states = "--state", "succeeded", "--state", "failed"
    run = stretto("results", "stage", "-o", "csv", "--files", "got", *states)
    assert [row[:5] for row in csv.reader(io.StringIO(run.stdout))] == [
        ["member", "state", "k", "oil.rate", "reason"],
        ["0", "succeeded", "007", "0.5", ""],
        ["1", "failed", "'=1+1", "", "ExitCode"],
        ["2", "succeeded", "1.10", "", ""],
    ]
    assert "member 2 gave no usable summary" in run.stderr
    got = {"0/out": "0", "0/note": "007", "2/out": "2", "2/note": "1.10", "failed/1/note": "=1+1"}
    assert contents(tmp_path / "got") == got

    with pytest.raises(StrettoError, match=r"needs 2Gi of memory.* 1Gi"):
        client.stage("stage").retry(memory="2Gi")
    assert "rerun" not in user.kubectl.get("stage", "stage")["spec"]
    user.open_gate()
    run = stretto("retry", "stage", "--memory", "512Mi", "--timeout", "1m", "--watch")
    assert run.stdout.startswith('1 of the 3 members of "stage" runs again.')
    assert user.starts() == {0: 1, 1: 2, 2: 1}
    assert client.stage("stage").retry().members == 0
    spec = user.kubectl.get("stage", "stage")["spec"]
    assert (spec["rerun"], spec["timeout"], spec["template"]["memory"]) == (1, "1m", "512Mi")

    stretto("results", "stage", "--to", "table.parquet", "--members", "0-1")
    assert read_parquet(tmp_path / "table.parquet").read_all()["oil.rate"].to_pylist() == [0.5, 1.5]

    reader, writer = os.pipe()
    os.close(reader)
    assert stretto("members", "stage", stdout=writer, code=1).stderr == ""
    os.close(writer)
    where = "--kubeconfig", str(cluster.kubeconfig)
    assert offered("stretto", *where, "logs", "-n", user.kubectl.namespace, "st") == ["stage"]


async def test_a_notebook_submits_waits_and_reads_through_s3(user, client, s3_server, tmp_path):
    keys = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    user.kubectl.apply(keys | {"stringData": dict(s3_server.keys)})
    store = {"url": s3_server.new_bucket(), "endpoint": s3_server.endpoint, "secretName": "keys"}
    script = f"""
        echo begun {{{{ x }}}} | tee out
        [ {{{{ x }}}} != 3 ] || until [ -e {tmp_path}/gate ]; do sleep 0.05; done
        echo '{{"square": '$(({{{{ x }}}} * {{{{ x }}}}))'}}' > $STRETTO_SUMMARY
    """
    spec = {
        "members": {"grid": {"x": np.arange(1, 4)}},
        "template": {"image": "member", "command": ["sh", "-c", script]},
        "store": {"s3": store},
        "outputs": ["out"],
        "pools": [user.pool()],
    }
    stage = client.submit({"metadata": {"name": "stage"}, "spec": spec})

    def states():
        return [row["state"] for row in stage.results()]

    eventually(lambda: states() == ["succeeded", "succeeded", "running"], "two results", 20)
    assert stage.download(tmp_path / "got").files == 2
    with pytest.raises(TimeoutError):
        stage.wait(timeout=0.1)
    user.open_gate()
    assert stage.wait().phase == "Succeeded"
    assert stage.results() == [
        {"member": x - 1, "state": "succeeded", "x": x, "square": x * x, "reason": None}
        for x in (1, 2, 3)
    ]
    assert stage.download(tmp_path / "got") == (1, 8, 2)
    assert contents(tmp_path / "got") == {f"{i}/out": f"begun {i + 1}" for i in range(3)}
    assert stage.logs(2) == "begun 3\n"
    stage.delete()
    with pytest.raises(StrettoError, match='no EnsembleStage "stage"'):
        stage.status()


@pytest.mark.long
def test_summaries_past_the_ledgers_room_come_from_the_store_or_are_said_to_be_lost(
    user, client, caplog, tmp_path
):
    script = r"""printf '{"i": %d, "pad": "%016300d"}' $STRETTO_MEMBER 0 > $STRETTO_SUMMARY"""
    template = {"image": "member", "command": ["sh", "-c", script], "cores": 1}
    spec = {"members": {"count": 270}, "template": template, "pools": [user.pool(cpu=2)]}
    bare, kept = (
        client.submit(EnsembleStage(metadata={"name": name}, spec=spec | more))
        for name, more in {"bare": {}, "kept": {"store": {"volume": {"claimName": "c"}}}}.items()
    )
    assert bare.wait().phase == kept.wait().phase == "Succeeded"
    assert [row["i"] for row in kept.results()] == list(range(270))
    assert not caplog.text
    lost = [row for row in bare.results() if row["i"] is None]
    assert lost
    assert all("the stage has no store" in row["summaryError"] for row in lost)
    assert "the stage has no store" in caplog.text
    with pytest.raises(StrettoError, match="has no store, so its files were not kept"):
        bare.download(tmp_path / "got")


def test_watch_says_what_a_quorum_leaves_out(user, stretto):
    user.pool()
    user.stage("[ $STRETTO_MEMBER != 1 ]", quorum=3, retries=0)
    assert "The quorum is met, but of 4 members 1 failed." in stretto("watch", "stage").stdout
