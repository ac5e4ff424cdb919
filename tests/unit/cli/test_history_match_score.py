import importlib.util
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stretto.cli import drawing
from stretto.cli.history_match.picture import draw
from stretto.cli.history_match.runs import Curves, Key, Runs, read_runs
from stretto.cli.history_match.scoring import Skill, score
from stretto.errors import StrettoError
from stretto.local.reservoir import install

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


def test_the_workflows_commands_fit_together_from_the_prior_to_the_picture(tmp_path, monkeypatch):
    path = Path(__file__).parents[3] / "examples/history-match/by_hand.py"
    spec = importlib.util.spec_from_file_location("by_hand", path)
    spec.loader.exec_module(by_hand := importlib.util.module_from_spec(spec))
    monkeypatch.setenv("PATH", os.pathsep.join([*map(str, install()), os.environ["PATH"]]))
    runs = by_hand.match(tmp_path, seed=1, members=2, jobs=2)
    assert runs.rerun.keys == runs.observed.keys
    assert runs.rerun.keys + runs.prediction.keys == runs.truth.keys == runs.prior.keys
    assert not np.allclose(runs.posterior_rock, runs.prior_rock)
    drawing.save(draw(runs, score(runs)), tmp_path / "match.png")
    assert (tmp_path / "match.png").stat().st_size > 50_000
