"""Members that span worker pods, on a cluster in a network of its own: see `scenes_spanning.py`."""

from pathlib import Path

import pytest

from stretto.local import cluster, reservoir
from tests import network
from tests.cluster.chart.helm import Helm


@pytest.mark.long
@pytest.mark.timeout(900)
def test_the_scenes(tmp_path):
    for mpi in ("mpich", "openmpi"):
        reservoir.install_spanning(mpi)
    cluster.install()
    Helm(tmp_path).run("version")
    network.play(Path(__file__).with_name("scenes_spanning.py"), tmp_path)
