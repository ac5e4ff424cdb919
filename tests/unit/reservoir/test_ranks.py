import subprocess

import numpy as np
import psutil
import pytest


def assert_same_run(one, other):
    assert np.array_equal(one.state["permeability"], other.state["permeability"])
    assert other.state["saturation"] == pytest.approx(one.state["saturation"], abs=1e-5)
    assert other.state["pressure"] == pytest.approx(one.state["pressure"], rel=1e-6)
    for column in ["day", "oil_rate", "water_rate", "bhp"]:
        assert other.wells[column] == pytest.approx(one.wells[column], abs=1e-3)


def test_two_ranks_give_what_one_gives(run, default_case):
    assert_same_run(default_case, run("mpiexec -n 2 reservoir"))


@pytest.mark.parametrize(
    ("ranks", "options"),
    [
        (2, "--grid 11x4x3"),
        (2, "--grid 3x3x9"),
        (3, "--grid 20x1x1 --wells pair"),
        (4, "--grid 5x5x2"),
    ],
)
def test_the_result_does_not_depend_on_where_the_grid_is_cut(run, ranks, options):
    command = f"reservoir --steps 2 --days 400 {options}"
    assert_same_run(run(command), run(f"mpiexec -n {ranks} {command}"))


def test_more_ranks_than_the_grid_can_feed_are_refused(run):
    result = run("mpiexec -n 3 reservoir --grid 2x1x1 --wells pair", check=False)
    assert result.code == 2
    assert result.stderr.count("cannot be cut into 3 boxes") == 1


def test_a_state_saved_on_one_rank_carries_on_on_two(run, run_python):
    code = """
import pathlib, pickle, sys
from mpi4py import MPI
from reservoir.options import read_run
from reservoir.permeability import draw_permeability
from reservoir.simulation import Simulation
from reservoir.state import initial_state
from reservoir.outputs import write_outputs

run, saved, start = read_run(["--grid", "8x7x3"], {}), pathlib.Path("saved"), None
if MPI.COMM_WORLD.rank == 0:
    start = initial_state(run.model, draw_permeability(run.model, run.geology, run.seed))
    start = pickle.loads(saved.read_bytes()) if saved.exists() else start
simulation = Simulation(run.model, run.solver, start, MPI.COMM_WORLD)
for day in sys.argv[1:]:
    simulation.step_to(float(day))
if state := simulation.state():
    saved.write_bytes(pickle.dumps(state))
    write_outputs(state)
"""
    first = run_python(1, code, "300", "600")
    resumed = run_python(2, code, "900", "1200", directory=first.directory)
    assert_same_run(run("reservoir --grid 8x7x3 --steps 4 --days 1200"), resumed)


@pytest.mark.usefixtures("clean_shared_memory")
def test_a_failure_on_one_rank_ends_them_all(run):
    # Only rank 0 writes progress; rank 1 is by then waiting for it in the next solve.
    result = run("mpiexec -n 2 reservoir --grid 5x5x2", check=False, STRETTO_PROGRESS="absent/file")
    assert result.code == 1
    assert "No such file or directory" in result.stderr


@pytest.fixture
def long_run(environ, tmp_path, clean_shared_memory):
    """mpiexec and its two ranks, once they are stepping."""
    command = ["mpiexec", "-n", "2", "reservoir", "--steps", "100000"]
    with subprocess.Popen(command, cwd=tmp_path, env=environ, stdout=subprocess.PIPE) as mpiexec:
        next(line for line in mpiexec.stdout if line.startswith(b"step"))
        family = [psutil.Process(mpiexec.pid), *psutil.Process(mpiexec.pid).children(True)]
        ranks = [process for process in family if process.name() == "python"]
        assert len(ranks) == 2
        yield mpiexec, family, ranks
        for process in family:
            if process.is_running():
                process.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_mpi_opens_no_network_socket(long_run):
    _, family, _ = long_run
    assert [socket for process in family for socket in process.net_connections("inet")] == []


def test_a_killed_rank_fails_the_run_and_leaves_no_other(long_run):
    mpiexec, _, ranks = long_run
    ranks[1].kill()
    mpiexec.communicate(timeout=60)
    assert mpiexec.returncode == 137
    assert all(map(has_ended, ranks))


def test_terminating_mpiexec_fails_the_run_and_leaves_no_rank(long_run):
    mpiexec, _, ranks = long_run
    mpiexec.terminate()
    mpiexec.communicate(timeout=60)
    assert mpiexec.returncode != 0
    assert all(map(has_ended, ranks))
