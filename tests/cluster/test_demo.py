"""The demos and `stretto cluster`, each on a cluster of its own."""

import json
import os
import re
import signal
import subprocess
import sys
import uuid

import numpy as np
import psutil
import pytest
import yaml

from stretto.api import configmaps
from stretto.local.cluster import Cluster, down
from stretto.store.location import Bucket
from tests.cluster.kubectl import Kubectl, eventually

pytestmark = pytest.mark.alone


class Shell:
    """Runs commands in one directory, and can tell which processes came of them."""

    def __init__(self, directory):
        self.directory, self.mark = directory, uuid.uuid4().hex
        self.log = directory / "log"
        self.started = []

    def start(self, *arguments):
        with self.log.open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "stretto", *arguments],
                cwd=self.directory,
                env=os.environ | {"TEST_MARK": self.mark},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.started.append(process)
        return process

    def run(self, *arguments):
        return self.start(*arguments).wait(240), self.log.read_text()

    def start_until(self, text, *arguments):
        process = self.start(*arguments)

        def said():
            assert process.poll() is None, self.log.read_text()
            return re.search(text, self.log.read_text())

        eventually(said, text, 240)
        return process

    def processes(self):
        # A pod does not inherit the mark, but works inside the cluster's directory.
        return [
            process.info["cmdline"]
            for process in psutil.process_iter(["cmdline", "environ", "cwd"])
            if (process.info["environ"] or {}).get("TEST_MARK") == self.mark
            or (process.info["cwd"] or "").startswith(str(self.directory))
        ]


@pytest.fixture
def shell(tmp_path):
    shell = Shell(tmp_path)
    yield shell
    for process in shell.started:
        process.kill()
        process.wait()
    down(tmp_path / "stretto-demo" / "cluster")
    down(tmp_path / "stretto-cluster")


@pytest.mark.long
def test_kill_9_leaves_no_process_and_a_rerun_with_time_to_spare_costs_nothing(shell):
    folder = shell.directory / "stretto-demo"
    demo = shell.start_until("Running:", "demo", "--deadline", "1h")
    assert len(shell.processes()) > 5
    demo.kill()
    demo.wait()
    eventually(lambda: not shell.processes(), "the cluster to go")
    (folder / "stage.yaml").write_text("my edits")

    code, text = shell.run("demo", "--members", "4", "--deadline-share", "50")
    assert code == 0, text
    assert re.search(r"^onprem +1 +4 +0\.00$", text, re.MULTILINE)
    assert "total" not in text.partition("== Result")[2]
    for name in ("timeline.png", "production.png"):
        assert (folder / name).read_bytes().startswith(b"\x89PNG")
    assert Cluster(folder / "cluster").prometheus_url() in text
    assert "count: 4" in (folder / "stage.yaml").read_text()
    assert (folder / "stage.1.yaml").read_text() == "my edits"
    assert shell.processes() == []


@pytest.mark.long
def test_ctrl_c_leaves_no_process(shell):
    demo = shell.start_until("Running:", "demo", "--deadline", "1h")
    os.killpg(demo.pid, signal.SIGINT)
    assert demo.wait(60) == 130
    assert shell.processes() == []
    assert "Traceback" not in shell.log.read_text()


@pytest.mark.long
def test_a_late_stage_fails_the_demo(shell):
    code, text = shell.run("demo", "--members", "4", "--deadline", "1s")
    assert code == 1
    assert "after the deadline of 1s" in text
    assert "Error: The stage missed its deadline" in text
    assert shell.processes() == []


def test_a_small_history_match_goes_from_the_prior_to_the_picture(shell):
    folder = shell.directory / "stretto-demo"
    code, text = shell.run("demo", "history-match", "--members", "4")
    assert code == 0, text
    outputs = shell.directory / re.search(r"^Outputs: +(.*)", text, re.MULTILINE)[1]

    def state(path):
        return dict(np.load(outputs / path / "state.npz"))

    prior, updated = (
        state("prior/members/0/members/3"),
        state("cycle/4/analysis/members/0/members/3"),
    )
    restarted = state("cycle/5/forecast/members/3")
    assert (updated["day"], restarted["day"]) == (2250, 2700)
    assert np.array_equal(restarted["permeability"], updated["permeability"])
    assert not np.allclose(updated["permeability"], prior["permeability"])
    figures = json.loads((folder / "history-match.json").read_text())
    assert figures["posterior"]["misfit"] < figures["prior"]["misfit"]
    assert (folder / "history-match.png").read_bytes().startswith(b"\x89PNG")
    assert shell.processes() == []


@pytest.mark.long
def test_a_cluster_outlives_up_and_ends_with_down(shell):
    cluster = Cluster(shell.directory / "stretto-cluster")
    code, text = shell.run("cluster", "up", "--no-operator", "--s3")
    assert code == 0, text
    assert f"export KUBECONFIG={cluster.kubeconfig}" in text
    assert Kubectl(cluster).list("pools") == []
    s3 = yaml.safe_load(re.search("store: .*", text)[0])["store"]["s3"]
    keys = configmaps.files(Kubectl(cluster).get("secret", s3["secretName"]))
    bucket = Bucket(
        s3["url"], s3["endpoint"], keys={name: key.decode() for name, key in keys.items()}
    )
    bucket.files().write("greeting", [b"hello"])
    assert b"".join(bucket.files().read("greeting")) == b"hello"
    assert shell.run("cluster", "down")[0] == 0
    assert shell.processes() == []
