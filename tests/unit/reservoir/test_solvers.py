import pytest

pytestmark = pytest.mark.long

CASE = "reservoir --grid 8x7x4 --steps 5"


@pytest.fixture(scope="module")
def reference(run):
    return run(f"{CASE} --rtol 1e-12")


@pytest.mark.parametrize(
    ("ksp", "pc"),
    [
        ("cg", "none"),
        ("cg", "gamg"),
        ("gmres", "bjacobi"),
        ("bicg", "bjacobi"),
        ("bicg", "none"),
        ("bcgs", "jacobi"),
    ],
)
def test_every_solver_that_converges_gives_the_same_answer(run, reference, ksp, pc):
    result = run(f"{CASE} --ksp {ksp} --pc {pc}")
    assert result.summary == pytest.approx(reference.summary, rel=1e-5)
    assert result.stdout != reference.stdout


@pytest.mark.parametrize("launcher", ["", "mpiexec -n 2"])
def test_a_solve_that_does_not_converge_fails_and_writes_nothing(run, launcher):
    result = run(
        f"{launcher} {CASE} --ksp gmres --pc none --max-iterations 20",
        check=False,
        STRETTO_SUMMARY="summary.json",
    )
    assert result.code == 3
    assert result.stderr.count("did not converge: gmres with preconditioner none") == 1
    assert "after 20 iterations" in result.stderr
    assert not list(result.directory.iterdir())
