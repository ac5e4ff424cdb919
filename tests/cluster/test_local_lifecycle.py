"""However a local cluster ends, it leaves its data and no process."""

import fcntl
import http.client
import os
import signal
import ssl
import subprocess
import sys

import psutil
import pytest

from stretto.local.cluster import Cluster, LocalError, down, up
from tests.cluster.kubectl import Kubectl, eventually
from tests.unit.local.pods import ended, pod, printed_process, shell
from tests.unit.local.processes import LEAVE_ORPHAN, alive

pytestmark = pytest.mark.long


@pytest.fixture
def directory(tmp_path):
    yield tmp_path / "it's a cluster"
    down(tmp_path / "it's a cluster")


def start(directory, **options):
    return Kubectl(up(directory, **{"operator": False, "tied_to": os.getpid()} | options))


def processes(directory):
    supervisor = psutil.Process(int(Cluster(directory).lock.read_text()))
    return [supervisor, *supervisor.children(recursive=True)]


def named(directory, name):
    return next(process for process in processes(directory) if process.name() == name)


def run_stubborn_pod(kubectl):
    main = shell(
        f"trap '' TERM; echo kept > /v/file; {LEAVE_ORPHAN}; sleep 600",
        volumeMounts=[{"name": "v", "mountPath": "/v"}],
    )
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]
    kubectl.apply(pod(main, volumes=volumes))
    return printed_process(kubectl)


def test_down_ends_everything_and_up_finds_the_data_again(directory, tmp_path):
    orphan = run_stubborn_pod(start(directory))
    with pytest.raises(LocalError, match="already running"):
        start(directory)
    everything = processes(directory)
    assert orphan in everything
    down(directory)
    assert not any(map(alive, everything[1:]))
    down(directory)

    (tmp_path / "show").symlink_to("/bin/sh")
    kubectl = start(directory, extra_path=[tmp_path])
    assert ended(kubectl)["status"]["reason"] == "Terminated"
    main = shell("cat /v/file", volumeMounts=[{"name": "v", "mountPath": "/v"}])
    main["command"][0] = "show"
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "v"}}]
    kubectl.apply(pod(main, volumes=volumes, name="again"))
    ended(kubectl, "again")
    assert kubectl.run("logs", "again") == "kept\n"


def test_a_cluster_ends_when_the_process_it_is_tied_to_is_killed(directory):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as owner:
        run_stubborn_pod(start(directory, tied_to=owner.pid))
        everything = processes(directory)
        owner.kill()
        eventually(lambda: not any(map(alive, everything)))


def test_a_killed_component_returns_and_a_killed_supervisor_takes_all_with_it(directory):
    kubectl = start(directory)
    orphan = run_stubborn_pod(kubectl)
    named(directory, "kube-apiserver").kill()
    ready = kubectl.command("get", "--raw=/readyz")
    eventually(lambda: subprocess.run(ready, capture_output=True).returncode == 0)
    kubectl.apply(pod(shell("true"), name="later"))
    assert ended(kubectl, "later")["status"]["phase"] == "Succeeded"
    assert alive(orphan)

    everything = processes(directory)
    everything[0].kill()
    eventually(lambda: not any(map(alive, everything)))


def test_every_port_is_on_loopback_and_wants_the_clusters_key(directory):
    start(directory)
    assert Cluster(directory).kubeconfig.stat().st_mode & 0o077 == 0
    listening = [
        connection.laddr
        for process in processes(directory)
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert [address.ip for address in listening] == ["127.0.0.1"] * 4
    keyless = ssl.create_default_context(cafile=Cluster(directory).state / "pki" / "ca.crt")

    def answer(address):
        connection = http.client.HTTPSConnection(*address, context=keyless)
        try:
            connection.request("GET", "/api/v1/pods")
            return str(connection.getresponse().status)
        except (ssl.SSLError, ConnectionError):
            return "hung up"
        finally:
            connection.close()

    assert sorted(map(answer, listening)) == ["403", "hung up", "hung up", "hung up"]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_up_leaves_nothing_running(directory, how):
    script = (
        "import pathlib, signal, sys, stretto.local.cluster as local\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "local.up(pathlib.Path(sys.argv[1]), operator=False)"
    )
    with subprocess.Popen([sys.executable, "-c", script, directory]) as starter:
        eventually(Cluster(directory).log("kube-apiserver").exists, timeout=240)
        everything = processes(directory)
        starter.send_signal(how)
    eventually(lambda: not any(map(alive, everything)))


def test_a_failed_up_names_the_component_and_its_log(directory):
    Cluster(directory).state.mkdir(parents=True)
    (Cluster(directory).state / "etcd").write_text("not a directory")
    with pytest.raises(LocalError, match=r"etcd exited with status \d+. Its log is .*etcd.log"):
        start(directory)


def test_up_does_not_overwrite_a_kubeconfig_of_the_users(tmp_path):
    (tmp_path / "kubeconfig").write_text("mine")
    with pytest.raises(LocalError, match="would be overwritten"):
        start(tmp_path)
    assert (tmp_path / "kubeconfig").read_text() == "mine"


def test_up_does_not_overwrite_a_prometheus_of_the_users(tmp_path):
    (tmp_path / "prometheus").mkdir()
    with pytest.raises(LocalError, match="prometheus is not a local cluster's"):
        start(tmp_path, prometheus=True)
    assert list((tmp_path / "prometheus").iterdir()) == []


def test_down_spares_a_process_that_has_the_old_supervisors_pid(directory):
    Cluster(directory).state.mkdir(parents=True)
    # It holds the lock for a moment, as the shims of a killed supervisor do.
    with Cluster(directory).lock.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        bystander = subprocess.Popen(["sleep", "1"], pass_fds=[lock.fileno()])
        lock.write(str(bystander.pid))
    down(directory)
    assert bystander.wait() == 0
