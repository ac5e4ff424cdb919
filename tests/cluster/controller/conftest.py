"""A real operator on the shared cluster, for as long as one module's tests run."""

import pytest

from tests.cluster.controller.operator_process import RELEASE, OperatorProcess
from tests.cluster.controller.relay import Relay
from tests.cluster.controller.user import User


@pytest.fixture(scope="module")
def _process(cluster, tmp_path_factory):
    process = OperatorProcess(cluster.kubeconfig, tmp_path_factory.mktemp("operator") / "log")
    yield process
    if process.running:
        process.stop()


@pytest.fixture
def operator(_process):
    _process.log.write_text("")
    if not _process.running:
        _process.start()
    yield _process
    log = _process.log.read_text()
    print(log)
    assert "Traceback" not in log
    assert f'User "system:serviceaccount:{RELEASE}:{RELEASE}" cannot' not in log


@pytest.fixture
def relay(cluster, tmp_path):
    """A way to the API server that a test can break."""
    relay = Relay(cluster.kubeconfig, tmp_path)
    yield relay
    relay.close()


@pytest.fixture
def user(operator, kubectl, tmp_path):
    user = User(kubectl, tmp_path)
    yield user
    kubectl.run("delete", "stages", "--all", "--wait=false")
    if user.pools:
        kubectl.run("delete", "pools", *user.pools, "--wait=false", "--ignore-not-found")
