import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

from stretto.local.reservoir import install, petsc_environment, source_root


@dataclass
class Result:
    directory: Path
    code: int
    stdout: str
    stderr: str

    @property
    def state(self):
        with np.load(self.directory / "state.npz") as arrays:
            return dict(arrays)

    @property
    def wells(self):
        return np.genfromtxt(self.directory / "wells.csv", delimiter=",", names=True, dtype=None)

    @property
    def summary(self):
        return json.loads(self.stdout.splitlines()[-1])

    def well(self, name):
        rows = self.wells
        return rows[rows["well"] == name]


@pytest.fixture(scope="session")
def environ():
    path = os.pathsep.join([*map(str, install()), os.environ["PATH"]])
    inherited = {name: value for name, value in os.environ.items() if "STRETTO_" not in name}
    return {**inherited, "PATH": path}


@pytest.fixture(scope="session")
def run(environ, tmp_path_factory):
    """Runs a command line in a directory of its own, with more variables given by keyword."""

    def run(line, *arguments, check=True, directory=None, **variables):
        directory = directory or tmp_path_factory.mktemp("member")
        done = subprocess.run(
            [*line.split(), *arguments],
            cwd=directory,
            env={**environ, **variables},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or done.returncode == 0, done.stderr
        return Result(directory, done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def run_python(run):
    """Runs Python code as MPI ranks that can import the simulator."""

    def run_python(ranks, code, *arguments, **options):
        python = str(petsc_environment() / "bin/python")
        command = [python, "-c", code, *arguments]
        return run(f"mpiexec -n {ranks}", *command, PYTHONPATH=str(source_root()), **options)

    return run_python


@pytest.fixture(scope="session")
def default_case(run):
    return run("reservoir")


@pytest.fixture
def clean_shared_memory():
    """Removes what MPICH and OpenMP leave when a rank is killed, but nothing that is in use."""

    def segments():
        return {*Path("/dev/shm").glob("mpich_shm_*"), *Path("/dev/shm").glob("__KMP_*")}

    before = segments()
    yield
    left = segments() - before
    for process in psutil.process_iter(["memory_maps"]):
        left -= {Path(region.path) for region in process.info["memory_maps"] or []}
    for segment in left:
        if segment.exists() and segment.stat().st_uid == os.getuid():
            segment.unlink(missing_ok=True)
