"""What stops the operator from starting is said plainly."""

import socket
import subprocess

import pytest
import yaml

from tests.cluster.controller.operator_process import RELEASE, OperatorProcess
from tests.cluster.controller.user import User


def complaint(operator, *flags):
    done = subprocess.run([*operator.command, *flags], capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.fixture
def edited(cluster, tmp_path):
    """An operator, not yet started, with a changed copy of the cluster's kubeconfig."""

    def make(*, server=None, token=None):
        config = yaml.safe_load(cluster.kubeconfig.read_text())
        if server:
            config["clusters"][0]["cluster"]["server"] = server
        if token:
            for user in config["users"]:
                user["user"] = {"token": token}
        (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
        return OperatorProcess(tmp_path / "kubeconfig", tmp_path / "log")

    return make


def test_a_busy_port_is_named_with_its_flag(edited):
    operator = edited()
    with socket.create_server(("127.0.0.1", operator.metrics_port)):
        said = complaint(operator)
    assert f"127.0.0.1:{operator.metrics_port}: Address already in use" in said
    assert "--metrics-address" in said


def test_an_unreachable_api_server_is_named(edited):
    # Bound but not listening: it is ours, and it refuses.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"https://127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot reach the API server at {server}" in complaint(edited(server=server))


def test_a_missing_kubeconfig_or_context_is_named(edited, tmp_path):
    assert "There is no kubeconfig at" in complaint(edited(), f"--kubeconfig={tmp_path}/none")
    assert "elsewhere" in complaint(edited(), "--context=elsewhere")


def test_missing_crds_are_named(edited, kubectl):
    def serve(served):
        patch = f'[{{"op": "replace", "path": "/spec/versions/0/served", "value": {served}}}]'
        kubectl.run("patch", "crd", "ledgers.stretto.dev", "--type=json", "-p", patch)

    serve("false")
    try:
        assert "CRDs are not installed" in complaint(edited())
    finally:
        serve("true")


def test_missing_rights_are_named(edited, kubectl):
    said = complaint(edited(token=kubectl.run("create", "token", "default").strip()))
    assert "refuses the operator" in said
    assert "docs/" in said


def test_an_operator_that_could_never_reserve_a_worker_says_so(edited, kubectl, tmp_path):
    name, user = f"reader-{kubectl.namespace}", User(kubectl, tmp_path)
    pool = user.pool()
    kinds = "--resource=workerpools,ledgers,ensemblestages,ensembleworkflows,pods"
    kubectl.run("create", "clusterrole", name, "--verb=get,list,watch", kinds)
    account = f"--serviceaccount={kubectl.namespace}:default"
    kubectl.run("create", "clusterrolebinding", name, f"--clusterrole={name}", account)
    try:
        operator = edited(token=kubectl.run("create", "token", "default").strip())
        said = complaint(operator, f"--watch-namespace={kubectl.namespace}")
    finally:
        kubectl.run("delete", f"pool/{pool}", f"clusterrole/{name}", f"clusterrolebinding/{name}")
    assert "workerpools/status" in said
    assert "docs/security.md" in said


def test_the_suites_operator_is_the_charts_service_account(edited, kubectl):
    who = "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}"
    (context,) = (flag for flag in edited().command if flag.startswith("--context"))
    assert kubectl.run(context, *who) == f"system:serviceaccount:{RELEASE}:{RELEASE}"
