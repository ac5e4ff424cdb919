from dataclasses import replace

import numpy as np
import pytest
import yaml

from stretto.cli.demo import sizing, specs
from stretto.cli.history_match import recipe
from stretto.cli.history_match.runs import Curves, Key, Runs, read_runs
from stretto.cli.history_match.scoring import Skill, score
from stretto.errors import StrettoError

KEYS = [Key("P1.oil_rate", day) for day in (1, 2, 3)]
ROCK = np.ones((1, 1, 2, 2))
RUNS = Runs(
    observed=Curves(KEYS[:1], np.array([[10.0]])),
    errors={"P1.oil_rate": 2},
    truth=Curves(KEYS, np.array([[11.0, 20, 30]])),
    prior=Curves(KEYS, np.array([[0.0, 10, 20], [20, 50, 60]])),
    rerun=Curves(KEYS[:1], np.array([[8.0], [12]])),
    prediction=Curves(KEYS[1:], np.array([[18.0, 31], [22, 35]])),
    true_rock=ROCK,
    prior_rock=ROCK,
    posterior_rock=ROCK,
)


def test_the_score_is_what_a_hand_calculation_gives():
    result = score(RUNS)
    assert result.prior == Skill(misfit=25, forecast_error=5, coverage=1, band_width=18)
    assert vars(result.posterior) == pytest.approx(
        {"misfit": 1, "forecast_error": 1.5 / 2**0.5, "coverage": 0.5, "band_width": 1.8}
    )
    assert result.shortfalls() == ["the band holds less than 80% of the truth"]


def test_a_posterior_that_is_the_prior_falls_short():
    result = score(replace(RUNS, rerun=RUNS.prior, prediction=RUNS.prior))
    assert len(result.shortfalls()) == 2 and result.fall == 1


def test_outputs_that_were_not_downloaded_are_named(tmp_path):
    with pytest.raises(StrettoError, match=r"0/observations\.csv: No such file"):
        read_runs(*[tmp_path] * 4)


def test_the_recipe_takes_its_size_seed_and_deadline_everywhere(stretto):
    text = recipe.manifest(members=128, seed=7, deadline=None)
    assert (text.count("count: 128"), text.count("--draw=128"), text.count("--seed=7")) == (4, 1, 3)
    spec = list(yaml.safe_load_all(text))[1]["spec"]
    assert (spec["deadline"], spec["budget"], spec["objective"]) == ("1200s", 12, "Fastest")
    spec = list(yaml.safe_load_all(recipe.manifest(64, 1, deadline=90)))[1]["spec"]
    assert (spec["deadline"], spec["budget"], spec["objective"]) == ("90s", 6, "Cheapest")
    run = stretto("check", "-f", "-", stdin=f"{specs.pools(sizing.Pools(1, 1))}---\n{text}")
    assert (run.code, run.err) == (0, "")


def test_an_option_before_the_demos_name_is_refused_and_not_ignored(stretto):
    run = stretto("demo", "--members", "8", "history-match")
    assert run.code == 2 and "Put the options after history-match" in run.err
