"""Members whose ranks span agents, under a real MPICH and a real Open MPI: see `scenes.py`."""

from pathlib import Path

import pytest

from stretto.local import reservoir
from tests import network


@pytest.mark.timeout(600)
@pytest.mark.parametrize("marks", ["not long", pytest.param("long", marks=pytest.mark.long)])
def test_the_scenes(marks, tmp_path):
    for mpi in ("mpich", "openmpi"):
        reservoir.petsc_environment(mpi)
    network.play(Path(__file__).with_name("scenes.py"), tmp_path, "-m", marks)
