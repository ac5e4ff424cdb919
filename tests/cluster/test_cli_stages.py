"""`stretto watch` and `stretto report`, against a real operator."""

import contextlib
import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
import yaml

from tests.cluster.controller.operator_process import OperatorProcess
from tests.cluster.controller.user import User
from tests.cluster.kubectl import eventually


@pytest.fixture(scope="module")
def operator(cluster, tmp_path_factory):
    process = OperatorProcess(cluster.kubeconfig, tmp_path_factory.mktemp("operator") / "log")
    process.start()
    yield process
    process.stop()


@pytest.fixture
def user(operator, kubectl, tmp_path):
    user = User(kubectl, tmp_path)
    user.pool()
    yield user
    kubectl.run("delete", "stages", "--all", "--wait=false")
    kubectl.run("delete", "pools", *user.pools, "--wait=false")


class Command:
    def __init__(self, process, log):
        self.process, self.log = process, log

    def says(self, text):
        eventually(lambda: text in self.log.read_text(), f"{text!r} in {self.log}")

    def result(self):
        return self.process.wait(60), self.log.read_text()


@pytest.fixture
def kubeconfig(cluster, namespace, tmp_path):
    """The cluster's, with the test's namespace as the context's."""
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["contexts"][0]["context"]["namespace"] = namespace
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    return tmp_path / "kubeconfig"


@pytest.fixture
def stretto(kubeconfig, tmp_path):
    started = []

    def start(*arguments, terminal=None):
        log = tmp_path / f"log-{len(started)}"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", "stretto", *arguments],
                env=os.environ | {"KUBECONFIG": str(kubeconfig), "TERM": "xterm"},
                cwd=tmp_path,
                stdout=terminal or file,
                stderr=file,
            )
        started.append(process)
        return Command(process, log)

    yield start
    for process in started:
        process.kill()
        process.wait()


class Relay:
    """Stands between a client and the API server, and drops connections while it is `broken`."""

    def __init__(self, port):
        self.broken = False
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self._serve, args=[port], daemon=True).start()

    def _serve(self, port):
        with contextlib.suppress(OSError):
            while near := self.listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", port))
                threading.Thread(target=self._copy, args=[near, far], daemon=True).start()

    def _copy(self, near, far):
        with near, far, contextlib.suppress(OSError):
            while source := select.select([near, far], [], [])[0][0]:
                if self.broken or not (data := source.recv(65536)):
                    return
                (far if source is near else near).sendall(data)


@pytest.fixture
def relay(kubeconfig):
    config = json.loads(kubeconfig.read_text())
    server = config["clusters"][0]["cluster"]
    relay = Relay(urlsplit(server["server"]).port)
    server["server"] = f"https://127.0.0.1:{relay.listener.getsockname()[1]}"
    kubeconfig.write_text(json.dumps(config))
    yield relay
    relay.listener.shutdown(socket.SHUT_RDWR)
    relay.listener.close()


def test_watch_follows_a_stage_through_a_broken_connection(user, stretto, relay):
    user.stage("gate", deadline="1h")
    watch = stretto("watch", "stage")
    watch.says("0 of 4 done")
    relay.broken = True
    watch.says("Lost the cluster")
    user.open_gate()
    user.status("Complete")
    relay.broken = False
    code, text = watch.result()
    assert code == 0
    assert "4 of 4 done" in text
    assert text.count("All 4 members succeeded") == 1
    assert "before the deadline" in text.splitlines()[-1]
    events = user.kubectl.list("events")
    added = [event["message"] for event in events if event["message"].startswith("Added")]
    assert added
    assert all(text.count(message) == added.count(message) for message in added)
    assert "\x1b" not in text


def test_watch_redraws_in_a_terminal_and_ctrl_c_leaves_the_stage(user, stretto):
    user.stage("gate")
    ours, theirs = pty.openpty()
    watch = stretto("watch", "stage", terminal=theirs)
    screen = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 65536))
        return text in screen

    eventually(lambda: shows(b"2 running"), "progress on the screen")
    watch.process.send_signal(signal.SIGINT)
    eventually(lambda: shows(b"\x1b[?25h"), "the cursor to come back")
    assert watch.result() == (130, "")
    assert user.status()["phase"] == "Running"
    os.close(ours)
    os.close(theirs)


def test_watch_and_report_say_why_a_stage_failed(user, stretto, tmp_path):
    user.stage("echo no licence >&2; exit 3", count=1, retries=0)
    code, text = stretto("watch", "stage").result()
    assert code == 1
    assert "no licence" in text.partition('Error: The stage "stage" failed.')[2]
    code, text = stretto("report", "stage", "--picture", "stage.html").result()
    assert code == 0
    assert "no licence" in text.partition("Failed after")[0]
    page = (tmp_path / "stage.html").read_text()
    assert "<strong>Failed</strong>" in page
    assert "no licence" in page.partition("<pre>")[2].partition("</pre>")[0]


def test_a_missing_or_deleted_stage_is_said_to_be(user, stretto):
    user.stage("gate", name="forecast")
    code, text = stretto("watch", "forcast").result()
    assert code == 1
    assert 'Did you mean "forecast"?' in text
    code, text = stretto("-n", "kube-public", "report", "forecast").result()
    assert code == 1
    assert "in the namespace kube-public" in text
    watch = stretto("watch", "forecast")
    watch.says("0 of 4 done")
    user.kubectl.run("delete", "stage", "forecast")
    code, text = watch.result()
    assert code == 1
    assert "was deleted" in text


def test_report_works_in_mid_run_and_afterwards(user, stretto, tmp_path):
    user.stage('[ "$STRETTO_MEMBER" -lt 2 ] || gate')
    user.status(lambda status: status["members"]["succeeded"] == 2)
    code, text = stretto("report", "stage").result()
    assert code == 0
    assert text.startswith("Not finished")
    assert (tmp_path / "stage-timeline.png").read_bytes().startswith(b"\x89PNG")
    user.open_gate()
    code, text = stretto("watch", "stage", "-o", "json").result()
    assert json.loads(text.splitlines()[-1])["status"]["phase"] == "Succeeded"
    trace = json.loads(stretto("report", "stage", "-o", "json").result()[1])
    assert sorted(attempt["member"] for attempt in trace["attempts"]) == [0, 1, 2, 3]
    assert all(0 <= a["start"] <= a["end"] <= trace["finished"] for a in trace["attempts"])
    assert [(pool["name"], pool["members"]) for pool in trace["pools"]] == [(user.pools[0], 4)]
