"""The Kalman updates. Arrays have a row for each member, and a column for each variable.

An update is worked out from the responses alone. It then changes any block of variables without
regard to the others, which is why the state can be split over ranks and needs no covariance.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indexes = NDArray[np.intp]


class Taper(NamedTuple):
    """How much each observation within reach counts for each variable of a block, from 0 to 1."""

    observations: Indexes
    weights: Array


class Update(Protocol):
    def increment(self, anomalies: Array, taper: Taper | None) -> Array: ...


class _Mixing:
    """A matrix of members × members, kept as two factors if they are the smaller."""

    def __init__(self, left: Array, right: Array) -> None:
        self._factors = [right, left] if 2 * len(right) < len(left) else [left @ right]

    def __call__(self, anomalies: Array) -> Array:
        for factor in self._factors:
            anomalies = factor @ anomalies
        return anomalies


class Stochastic:
    """The EnKF with perturbed observations. With `alpha` above 1 it is one step of ES-MDA.

    `residuals` are the observations less the responses, in units of the observations' errors.
    """

    def __init__(self, residuals: Array, rng: np.random.Generator, alpha: float = 1.0) -> None:
        noise = rng.standard_normal(residuals.shape)
        # Centred, so that the noise does not move the mean.
        self._innovations = residuals + np.sqrt(alpha) * (noise - noise.mean(axis=0))
        u, s, vt = _decompose(residuals)
        u = u * (s / (s**2 + alpha)) / np.sqrt(len(residuals) - 1)
        self._gain = u @ vt
        self._mixing = _Mixing(self._innovations @ vt.T, u.T)

    def increment(self, anomalies: Array, taper: Taper | None) -> Array:
        if taper is None:
            return self._mixing(anomalies)
        gain = self._gain[:, taper.observations].T @ anomalies
        gain *= taper.weights
        result: Array = self._innovations[:, taper.observations] @ gain
        return result


class Transform:
    """The ETKF, with the symmetric square root. Localized, it is the LETKF."""

    def __init__(self, residuals: Array) -> None:
        self._residuals = residuals
        self._mixing = _transform(residuals)

    def increment(self, anomalies: Array, taper: Taper | None) -> Array:
        if taper is None:
            return self._mixing(anomalies)
        # Variables that weigh the observations alike, as a column of cells may, share an analysis.
        alike: dict[bytes, list[int]] = {}
        for variable, weights in enumerate(taper.weights.T):
            alike.setdefault(weights.tobytes(), []).append(variable)
        result = np.zeros_like(anomalies)
        for variables in alike.values():
            weights = taper.weights[:, variables[0]]
            if (near := weights > 0).any():
                local = self._residuals[:, taper.observations[near]] * np.sqrt(weights[near])
                result[:, variables] = _transform(local)(anomalies[:, variables])
        return result


def analyse(block: Array, update: Update, taper: Taper | None, inflation: float) -> Array:
    result = block + update.increment(block - block.mean(axis=0), taper)
    if inflation != 1:
        result += (inflation - 1) * (result - result.mean(axis=0))
    return result


def coefficients(weights: Sequence[float]) -> list[float]:
    """ES-MDA's inflation coefficients: in these proportions, with inverses that add up to 1."""
    total = sum(1 / weight for weight in weights)
    return [weight * total for weight in weights]


def outliers(residuals: Array, deviations: float) -> NDArray[np.bool_]:
    """Which observations lie further from the mean response than spread and error can explain."""
    expected = np.sqrt(residuals.var(axis=0, ddof=1) + 1)
    far: NDArray[np.bool_] = np.abs(residuals.mean(axis=0)) > deviations * expected
    return far


def _decompose(residuals: Array) -> tuple[Array, Array, Array]:
    # Of the responses' anomalies, and not of their covariance, whose condition is the square.
    anomalies = (residuals.mean(axis=0) - residuals) / np.sqrt(len(residuals) - 1)
    return np.linalg.svd(anomalies, full_matrices=False)


def _transform(residuals: Array) -> _Mixing:
    u, s, vt = _decompose(residuals)
    shift = s / (s**2 + 1) * (vt @ residuals.mean(axis=0)) / np.sqrt(len(residuals) - 1)
    return _Mixing(u * (1 / np.sqrt(s**2 + 1) - 1) + shift, u.T)
