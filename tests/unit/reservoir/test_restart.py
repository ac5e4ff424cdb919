import numpy as np
import pytest

CASE = "reservoir --grid 8x6x2"


@pytest.fixture(scope="module")
def whole(run):
    return run(f"{CASE} --days 3000 --steps 10 --seed 3 --observe 2400 --rate-error 2")


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None)


def test_a_restart_on_other_ranks_carries_on_as_if_never_stopped(run, whole):
    first = run(f"{CASE} --days 1200 --steps 4 --seed 3")
    rest = run(
        f"mpiexec -n 2 {CASE} --days 1800 --steps 6 --restart", first.directory / "state.npz"
    )
    for name in ("day", "saturation", "permeability", "pressure"):
        np.testing.assert_allclose(rest.state[name], whole.state[name], atol=1e-5)
    np.testing.assert_allclose(rest.wells["oil_rate"], whole.wells["oil_rate"][20:], atol=1e-3)
    together = first.summary["oil_produced"] + rest.summary["oil_produced"]
    assert together == pytest.approx(whole.summary["oil_produced"])


def test_a_states_permeability_can_be_run_again_from_the_start(run, whole):
    again = run(f"{CASE} --days 3000 --steps 10 --permeability-from", whole.directory / "state.npz")
    np.testing.assert_array_equal(again.wells, whole.wells)


def test_drawn_states_differ_from_each_other_and_from_the_run_with_their_seed(run, whole):
    members = run(f"{CASE} --draw 3 --seed 3").directory / "members"
    states = [np.load(members / f"{index}/state.npz") for index in range(3)]
    assert len({state["permeability"].sum() for state in [*states, whole.state]}) == 4
    assert all(state["day"] == 0 and (state["saturation"] == 0.2).all() for state in states)


def test_observations_are_the_responses_with_the_stated_noise(whole):
    responses = table(whole.directory / "responses.csv")
    found = responses[responses["name"] == "P2.water_rate"]["value"]
    np.testing.assert_array_equal(found, whole.well("P2")["water_rate"])
    observed = table(whole.directory / "observations.csv")
    responses = responses[responses["time"] <= 2400]
    assert observed[["name", "time"]].tolist() == responses[["name", "time"]].tolist()
    assert np.std((observed["value"] - responses["value"]) / observed["error"]) == pytest.approx(
        1, abs=0.25
    )
    assert observed[observed["name"] == "P2.oil_rate"][["error", "x"]][0].tolist() == (2, 468.75)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"saturation": np.full((2, 6, 8), 0.9)}, "allow 0.2 to 0.8"),
        ({"permeability": np.full((2, 6, 8), np.nan)}, "holds NaN"),
        ({"permeability": np.ones((2, 8, 6))}, "Give the --grid"),
    ],
)
def test_a_state_that_cannot_be_is_refused_once_by_all_ranks(run, whole, tmp_path, change, message):
    np.savez(tmp_path / "bad.npz", **whole.state | change)
    result = run(f"mpiexec -n 2 {CASE} --restart", tmp_path / "bad.npz", check=False)
    assert result.code == 2 and result.stderr.count(message) == 1
