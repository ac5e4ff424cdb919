"""What makes the simulator fast saves work, and changes no answer. Work is counted, not timed."""

import re

import numpy as np
import pytest

CASE = "reservoir --grid 12x10x6"
DARCY = 9.869233e-16 * 1e5 / 1e-3 * 86400


def iterations(result):
    """Of each step."""
    return np.diff([0, *map(int, re.findall(r"(\d+) iterations", result.stdout))])


def calls(result, event):
    return int(re.search(rf"^{re.escape(event)} +(\d+)", result.stdout, re.MULTILINE)[1])


def test_each_cell_comes_after_its_lower_neighbours_so_ilu_is_the_usual_one(run_python):
    code = """
from mpi4py import MPI
from reservoir.grid import Grid

grid = Grid((5, 4, 3), MPI.COMM_WORLD)
earlier = grid.numbers_beyond < grid.numbers
assert (earlier[:3] == grid.is_open[:3]).all() and not earlier[3:].any()
"""
    run_python(1, code)


def test_the_packed_matrix_moves_water_as_plain_upwinding_does(run):
    result = run("reservoir --grid 7x5x4 --steps 1 --days 600 --rtol 1e-12")
    k, p = result.state["permeability"], result.state["pressure"]
    spacing = np.array([40 / 4, 500 / 5, 500 / 7])
    faces = []
    for axis, ratio in enumerate([0.1, 1, 1]):
        low, high = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        geometry = DARCY * ratio * spacing.prod() / spacing[axis] ** 2
        faces.append((low, high, geometry * 2 / (5 / k[low] + 5 / k[high]) * (p[low] - p[high])))

    def net_inflow(share):
        net = np.zeros_like(share)
        for low, high, rate in faces:
            carried = rate * np.where(rate > 0, share[low], share[high])
            net[low] -= carried
            net[high] += carried
        return net

    produced = net_inflow(np.ones_like(p))
    substeps = int(re.search(r"(\d+) sub-steps", result.stdout)[1])
    s = np.zeros_like(p)
    for _ in range(substeps):
        share = s**2 / (s**2 + (1 - s) ** 2 / 5)
        gain = net_inflow(share) - produced * np.where(produced > 0, share, 1)
        s += gain * 600 / substeps / (0.2 * 0.6 * spacing.prod())
    assert result.state["saturation"] == pytest.approx(0.2 + 0.6 * s, abs=1e-8)


def test_in_short_steps_the_guess_saves_a_third_of_the_last_solutions_iterations(run, run_python):
    options = f"{CASE} --steps 100 --days 500"
    code = "import reservoir.guess; reservoir.guess._KEPT = 1; import reservoir.__main__"
    from_last, guessed = run_python(1, code, *options.split()[1:]), run(options)
    assert iterations(guessed).sum() < 2 / 3 * iterations(from_last).sum()
    assert guessed.state["saturation"] == pytest.approx(from_last.state["saturation"], abs=1e-5)


def test_a_flow_that_does_not_change_needs_no_more_iterations(run):
    result = run(f"{CASE} --steps 8 --days 1e-30")
    assert not iterations(result)[1:].any()
    assert result.stderr == ""


def test_the_matrix_is_allocated_once(run):
    assert calls(run(CASE, PETSC_OPTIONS="-log_view"), "MatSetPreallCOO") == 1


@pytest.mark.parametrize("launcher", ["", "mpiexec -n 2"])
def test_multigrid_is_kept_while_the_matrix_changes_little(run, launcher):
    result = run(f"{launcher} {CASE} --pc gamg", PETSC_OPTIONS="-log_view")
    assert 1 < calls(result, "PCSetUp_GAMG+") <= 5


def test_multigrid_is_not_kept_when_a_step_changes_the_matrix_much(run):
    first, *later = iterations(run(f"{CASE} --steps 4 --oil-viscosity 200 --pc gamg"))
    assert max(later) < 1.5 * first


def test_a_solve_that_fails_with_an_old_multigrid_is_done_again_with_a_new_one(run):
    free = run(f"{CASE} --pc gamg")
    limit = iterations(free)[0]
    assert iterations(free).max() > limit
    limited = run(f"{CASE} --pc gamg --max-iterations {limit}")
    assert limited.summary == pytest.approx(free.summary, rel=1e-5)
