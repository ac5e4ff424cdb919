"""How well a history match did. Differences are in units of the observations' errors."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from stretto.cli.history_match.runs import Array, Curves, Key, Runs

BAND: Final = (5, 95)
LEAST_FALL: Final = 5
LEAST_COVERAGE: Final = 0.8


@dataclass(frozen=True)
class Skill:
    misfit: float
    """The mean square, over members and observations, of runs from day 0 with no update."""
    forecast_error: float
    """The root mean square of the ensemble's mean less the truth, after the last observation."""
    coverage: float
    """The share of the truth's values in that period that lie inside the band."""
    band_width: float


@dataclass(frozen=True)
class Score:
    prior: Skill
    posterior: Skill

    @property
    def fall(self) -> float:
        return self.prior.misfit / self.posterior.misfit

    def shortfalls(self) -> list[str]:
        claims = {
            f"the misfit fell less than {LEAST_FALL}-fold": self.fall >= LEAST_FALL,
            "the forecast is no better than the prior's": (
                self.posterior.forecast_error < self.prior.forecast_error
            ),
            f"the band holds less than {LEAST_COVERAGE:.0%} of the truth": (
                self.posterior.coverage >= LEAST_COVERAGE
            ),
        }
        return [shortfall for shortfall, holds in claims.items() if not holds]


def score(runs: Runs) -> Score:
    return Score(_skill(runs, runs.prior, runs.prior), _skill(runs, runs.rerun, runs.prediction))


def _skill(runs: Runs, past: Curves, future: Curves) -> Skill:
    def scaled(curves: Curves, keys: list[Key]) -> Array:
        errors: Array = np.array([runs.errors[key.name] for key in keys])
        return curves.at(keys) / errors

    observed = runs.observed.keys
    last = max(key.day for key in observed)
    unseen = [key for key in runs.truth.keys if key.day > last]
    truth, forecast = scaled(runs.truth, unseen)[0], scaled(future, unseen)
    low, high = np.percentile(forecast, BAND, axis=0)
    return Skill(
        misfit=float(np.mean((scaled(past, observed) - scaled(runs.observed, observed)) ** 2)),
        forecast_error=float(np.sqrt(np.mean((forecast.mean(axis=0) - truth) ** 2))),
        coverage=float(np.mean((low <= truth) & (truth <= high))),
        band_width=float(np.mean(high - low)),
    )
