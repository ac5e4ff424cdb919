import subprocess

import numpy as np
import pytest

RUN = "reservoir --grid 12x12x6 --steps 400"


@pytest.fixture(scope="module")
def stopped(environ, tmp_path_factory):
    """The checkpoint of two ranks that got SIGTERM at 80%."""
    saved, work = tmp_path_factory.mktemp("checkpoint"), tmp_path_factory.mktemp("first")
    variables = environ | {"STRETTO_CHECKPOINT": str(saved)}
    command = f"mpiexec -n 2 {RUN}".split()
    with subprocess.Popen(command, cwd=work, env=variables, stdout=subprocess.PIPE) as first:
        next(line for line in first.stdout if line.startswith(b"step 320/"))
        first.terminate()
        first.communicate(timeout=60)
    assert first.returncode != 0
    assert not (work / "wells.csv").exists()
    return saved


def test_a_run_goes_on_with_other_ranks_as_if_never_stopped(run, stopped):
    whole, resumed = run(RUN), run(RUN, STRETTO_CHECKPOINT=str(stopped))

    assert "step 320/" not in resumed.stdout
    assert resumed.summary == pytest.approx(whole.summary, rel=1e-6)
    assert np.allclose(resumed.state["saturation"], whole.state["saturation"], atol=1e-6)
    assert np.allclose(resumed.wells["oil_rate"], whole.wells["oil_rate"], atol=1e-4)


def test_the_checkpoint_of_another_run_is_passed_over(run, stopped, tmp_path):
    (tmp_path / "state.npz").write_bytes((stopped / "state.npz").read_bytes())
    other = run("reservoir --grid 12x12x6 --steps 4", STRETTO_CHECKPOINT=str(tmp_path))
    assert "of another run" in other.stderr
    assert "step 1/" in other.stdout


def test_a_damaged_checkpoint_is_passed_over(run, stopped, tmp_path):
    (tmp_path / "state.npz").write_bytes((stopped / "state.npz").read_bytes()[:5000])
    assert "step 1/" in run(RUN, STRETTO_CHECKPOINT=str(tmp_path)).stdout
