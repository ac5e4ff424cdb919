"""A real Prometheus that scrapes a real operator and an exporter, and that the operator reads.

Each module has its own three.
"""

import pytest

from stretto.local.prometheus import OPERATOR_JOB, Prometheus, install
from tests.cluster.controller.operator_process import OperatorProcess
from tests.exporter import Exporter


@pytest.fixture(scope="module")
def exporter():
    with Exporter().running() as exporter:
        yield exporter


@pytest.fixture(scope="module")
def rule_files():
    """For a module to override."""
    return []


@pytest.fixture(scope="module")
def _server(tmp_path_factory):
    return Prometheus(install(), tmp_path_factory.mktemp("prometheus"))


@pytest.fixture(scope="module")
def _process(cluster, _server, tmp_path_factory):
    flags = [f"--prometheus-url={_server.url}", "--signal-interval=1s"]
    log = tmp_path_factory.mktemp("operator") / "log"
    return OperatorProcess(cluster.kubeconfig, log, flags=flags)


@pytest.fixture(scope="module")
def prometheus(_server, _process, exporter, rule_files):
    """Has `url` and `pid`. It scrapes twice a second, from some 5 s after its start."""
    jobs = {OPERATOR_JOB: [f"127.0.0.1:{_process.metrics_port}"], "exporter": [exporter.address]}
    _server.configure(jobs, interval=0.5, rule_files=rule_files)
    with _server.running() as _server.pid:
        yield _server


@pytest.fixture(scope="module")
def operator(prometheus, _process):
    _process.start()
    yield _process
    if _process.running:
        _process.stop()
    log = _process.log.read_text()
    print(log)
    assert "Traceback" not in log
