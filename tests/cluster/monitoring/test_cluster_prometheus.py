"""`stretto cluster up --prometheus`."""

import subprocess
import sys

import psutil
import pytest

from stretto.local.cluster import Cluster, down
from stretto.local.prometheus import Prometheus, install
from tests.cluster.kubectl import Kubectl, eventually
from tests.exporter import Exporter
from tests.queries import values

pytestmark = pytest.mark.long

POOL = """
apiVersion: stretto.dev/v1alpha1
kind: WorkerPool
metadata: {name: onprem}
spec: {site: OnPrem, worker: {cpu: 1, memory: 1Gi}, maxWorkers: 7, signals: {speed: my_speed}}
"""


def test_metrics_go_both_ways_and_outlast_the_cluster(tmp_path):
    cluster = Cluster(tmp_path / "it's a [cluster]*")
    command = [sys.executable, "-m", "stretto", "cluster", "up", "--prometheus"]
    try:
        with Exporter(my_speed=0.75).running() as exporter:
            said = subprocess.check_output([*command, "--dir", cluster.directory], text=True)
            url, targets = cluster.prometheus_url(), cluster.prometheus / "targets.yaml"
            assert url in said and str(targets) in said
            with targets.open("a") as file:
                file.write(f'- targets: ["{exporter.address}"]\n')
            kubectl = Kubectl(cluster)
            kubectl.apply(POOL)
            kubectl.wait(
                "pool", "onprem", lambda pool: pool["status"]["signals"][0]["value"] == 0.75
            )
        eventually(lambda: values(url, 'stretto_pool_max_workers{job="stretto"}') == [7])
        everything = psutil.Process(int(cluster.lock.read_text())).children(recursive=True)
        [server] = [each for each in everything if each.name() == "prometheus"]
        listening = [c.laddr.ip for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
        assert listening == ["127.0.0.1"]
    finally:
        down(cluster.directory)
    assert not server.is_running()

    again = Prometheus(install(), cluster.prometheus)
    assert again.url == url
    assert exporter.address in targets.read_text()
    with again.running():
        assert values(url, "max_over_time(stretto_pool_max_workers[1h])") == [7]
