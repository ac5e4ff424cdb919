import json
import shutil

import numpy as np
import pytest

from stretto.parameters import tables


def test_the_files_get_the_kalman_update_and_the_summary_says_what_it_did(case):
    result = case.run("--method etkf", STRETTO_SUMMARY=str(case.directory / "summary"))
    prior = np.column_stack([np.log(case.k).reshape(13, -1), case.a])
    observed, values, errors = [0, 1, 35], np.array([1, 0.5, 0.8]), np.array([0.3, 0.3, 0.1])
    covariance = np.cov(prior.T)[:, observed]
    gain = covariance @ np.linalg.inv(covariance[observed] + np.diag(errors**2))
    posterior = np.column_stack([np.log(result.field("k")).reshape(13, -1), result.parameter("a")])
    expected = prior.mean(axis=0) + gain @ (values - prior.mean(axis=0)[observed])
    np.testing.assert_allclose(posterior.mean(axis=0), expected, atol=1e-12)

    summary = json.loads((case.directory / "summary").read_text())
    for suffix, members in (("", prior), ("_after", posterior)):
        scaled = (members[:, observed] - values) / errors
        assert summary[f"misfit{suffix}"] == pytest.approx(np.mean(scaled**2))
        assert summary[f"spread{suffix}"] ** 2 == pytest.approx(scaled.var(axis=0, ddof=1).mean())
    assert summary["spreads"]["a"]["after"] == pytest.approx(posterior[:, -1].std(ddof=1))
    assert (summary["members"], summary["observations_used"]) == (13, 3)

    assert result.field("day").tolist() == [30] * 13
    parameters = json.loads((result.directory / "members/4/parameters.json").read_text())
    assert parameters == {"a": posterior[4, -1], "rock": "sand"}
    table = tables.read((result.directory / "members.csv").read_bytes(), "members.csv")
    assert table.row(4) == {"source": "4", "a": str(posterior[4, -1])}


@pytest.mark.parametrize(
    "options",
    [
        "--inflation 1.1",
        "--method etkf --radius 4 --spacing 1",
        "--method esmda --iterations 4 --radius 4x3 --spacing 1",
    ],
)
def test_two_ranks_give_what_one_gives(case, options):
    shutil.rmtree(case.member(2))
    (case.member(7) / "responses.csv").unlink()
    one, two = case.run(options), case.run(options, ranks=2)
    np.testing.assert_allclose(two.field("k"), one.field("k"), rtol=1e-12)
    assert two.table("members.csv") == one.table("members.csv")
    assert two.summary["spreads"]["k"] == pytest.approx(one.summary["spreads"]["k"])
    assert two.stdout.count("Dropped member 7") == 1
    assert abs(one.field("k")[0] - case.k[0]).max() > 0.1


def test_the_seed_and_the_cycle_both_decide_the_perturbations(case):
    first = case.run(STRETTO_SEED="5", STRETTO_CYCLE="1").parameter("a")
    assert (case.run("--seed 5 --cycle 1").parameter("a") == first).all()
    assert (case.run("--seed 5 --cycle 2").parameter("a") != first).all()
    assert (case.run("--seed 6 --cycle 1").parameter("a") != first).all()


def test_bad_members_are_dropped_by_name_and_the_rest_get_what_they_would_without_them(case):
    spoiled = case.k[0].copy()
    spoiled[3, 2] = np.nan
    np.savez(case.member(0) / "state.npz", k=spoiled)
    np.savez(case.member(1) / "state.npz", k=-case.k[1])
    np.savez(case.member(2) / "state.npz", k=case.k[2].T)
    (state := case.member(3) / "state.npz").write_bytes(state.read_bytes()[:300])
    (case.member(4) / "parameters.json").write_text('{"a": 1e300}')
    (case.member(5) / "responses.csv").write_text("name,time,value\nwest,10,inf\n")
    (case.member(6) / "responses.csv").write_text("name,time,value\nwest,10,1\n")
    (case.member(7) / "state.npz").unlink()
    result = case.run()
    for index, why in enumerate(
        [
            'its field "k" is nan at [3, 2]',
            'its field "k" is -',
            'its field "k" has the shape (7, 5), not (5, 7)',
            "its state.npz cannot be read",
            'its parameter "a" is 1e+300',
            'its response "west" at 10 is inf',
            'it lacks the response "west" at 20',
            "it has no k.npy",
        ]
    ):
        assert f"Dropped member {index}: {why}" in result.stdout
    assert (result.summary["members_dropped"], result.summary["dropped"]) == (8, [*range(8)])
    assert len(list((result.directory / "members").iterdir())) == 5

    refused = case.run("--min-members 6", ranks=2, check=False)
    assert refused.code == 2 and refused.stderr.count("5 of the 13 members") == 1
    for index in range(8):
        shutil.rmtree(case.member(index))
    np.testing.assert_array_equal(result.field("k"), case.run().field("k"))


def test_outliers_missing_values_and_other_periods_have_no_effect(case):
    case.observe("west,10,1.0,0.3,0,0")
    alone = case.run()
    case.observe(
        "west,20,50,0.3,0,0", "west,10,1.0,0.3,0,0", "gauge,20,NA,NA,0,0", "west,30,1,1,0,0"
    )
    result = case.run("--outliers 3")
    np.testing.assert_array_equal(result.field("k"), alone.field("k"))
    fates = ["rejected", "used", "missing", "skipped"]
    assert [row["status"] for row in result.table("fit.csv")] == fates
    assert [result.summary[f"observations_{fate}"] for fate in fates] == [1, 1, 1, 1]


def test_with_every_observation_missing_the_members_go_on_unchanged(case):
    case.observe("west,10,NA,0.3,0,0")
    result = case.run("--inflation 2")
    np.testing.assert_array_equal(result.field("k"), case.k)
    assert result.summary["misfit"] is None


def test_cells_out_of_reach_stay_as_they_were_however_their_places_are_given(case):
    regular = case.run("--radius 3 --spacing 1").field("k")
    np.testing.assert_allclose(regular[:, :, 4:], case.k[:, :, 4:], rtol=1e-14)
    assert (abs(regular - case.k)[:, :2, :2] > 1e-6).all()
    y, x = np.mgrid[:5, :7].reshape(2, -1) + 0.5
    np.save(case.directory / "cells.npy", np.column_stack([x, y]))
    np.testing.assert_allclose(case.run("--radius 3 --positions cells.npy").field("k"), regular)


def test_bounds_hold_when_the_data_pull_past_them(case):
    case.observe("gauge,20,1.6,0.05,0,0")
    cut = case.run("--bounds a=0:1 k=0.5:")
    assert cut.parameter("a").max() == 1 and cut.field("k").min() == 0.5
    inside = case.run("--logit a=0:1").parameter("a")
    assert inside.min() > 0.9 and inside.max() < 1


def test_inflation_widens_the_updated_ensemble_about_its_mean(case):
    plain, wide = case.run().parameter("a"), case.run("--inflation 1.5").parameter("a")
    np.testing.assert_allclose(wide, plain.mean() + 1.5 * (plain - plain.mean()))


def test_npy_fields_keep_their_form_and_json_responses_may_have_dates(case):
    for index, (k, a) in enumerate(zip(case.k, case.a, strict=True)):
        np.save(case.member(index) / "k.npy", np.asfortranarray(k, dtype=np.float32))
        responses = {"gauge": {"2030-01-31T00:00:00": a}, "total": 2 * a}
        (case.member(index) / "responses.json").write_text(json.dumps(responses))
    case.observe("gauge,2030-01-31,0.8,0.1,0,0", "total,NA,1.6,0.1,0,0")
    result = case.run("--radius 2 --spacing 1")
    assert result.summary["observations_used"] == 2
    updated = np.load(result.directory / "members/3/k.npy")
    assert updated.dtype == np.float32
    np.testing.assert_allclose(updated[:, 3:], case.k[3][:, 3:], rtol=1e-6)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("wset,10,1,0.3,0,0", 'Did you mean "west"?'),
        ("west,15,1,0.3,0,0", '"west" at 15, and no member gives'),
        ("west,3600,1,0.3,0,0", "within the responses' times, 10.0 to 20.0"),
        ("west,10,1e9,0.3,0,0", "beyond what a number can hold"),
    ],
)
def test_observations_that_do_not_fit_are_refused_and_nothing_is_written(case, row, message):
    case.observe(row)
    result = case.run(check=False)
    assert result.code == 2 and message in result.stderr
    assert not result.directory.exists()
