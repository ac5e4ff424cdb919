"""Sakov and Oke's (2008) twin experiment: 40 variables, all observed at every step."""

import numpy as np
import pytest

from assimilate.analysis import Stochastic, Transform, analyse
from assimilate.localization import Localization

pytestmark = pytest.mark.long

SIZE = 40
BEFORE, SECOND_BEFORE, AFTER = (np.roll(np.arange(SIZE), shift) for shift in (1, 2, -1))


def slope(x):
    return (x[..., AFTER] - x[..., SECOND_BEFORE]) * x[..., BEFORE] - x + 8


def advance(x, step=0.05):
    a = slope(x)
    b = slope(x + step / 2 * a)
    c = slope(x + step / 2 * b)
    return x + step / 6 * (a + 2 * b + 2 * c + slope(x + step * c))


def error(method, members, inflation, cycles, taper=None, seed=0):
    rng = np.random.default_rng(seed)
    # The truth is the first row, so that it is advanced with the members.
    states = np.eye(SIZE)[0] + 0.001**0.5 * rng.standard_normal((1 + members, SIZE))
    errors = []
    for _ in range(cycles):
        states = advance(states)
        residuals = states[0] + rng.standard_normal(SIZE) - states[1:]
        update = Stochastic(residuals, rng) if method == "enkf" else Transform(residuals)
        states[1:] = analyse(states[1:], update, taper, inflation)
        errors.append(np.sqrt(np.mean((states[1:].mean(axis=0) - states[0]) ** 2)))
    return np.mean(errors[cycles // 8 :])


@pytest.mark.parametrize(
    ("method", "members", "inflation", "published"),
    [("enkf", 40, 1.06, 0.22), ("etkf", 24, 1.013, 0.18)],
)
def test_the_error_is_the_published_one(method, members, inflation, published):
    found = error(method, members, inflation, cycles=3200)
    print(f"{method}, {members} members, inflation {inflation}: {found:.3f}")
    assert found == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize(("method", "members", "inflation"), [("enkf", 12, 1.1), ("etkf", 7, 1.04)])
def test_localization_keeps_too_small_an_ensemble_on_the_truth(method, members, inflation):
    angle = np.arange(SIZE) * 2 * np.pi / SIZE
    ring = np.column_stack([np.cos(angle), np.sin(angle), 0 * angle]) * SIZE / (2 * np.pi)
    taper = Localization(ring, (12, 12, 12)).taper(ring)
    assert error(method, members, inflation, 250, taper) < 0.5
    assert error(method, members, inflation, 250) > 1
