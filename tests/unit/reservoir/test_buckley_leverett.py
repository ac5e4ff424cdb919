"""A one-dimensional flood against its exact solution. `pytest -s` prints the docs' table."""

import numpy as np
import pytest

pytestmark = pytest.mark.long

FRONT_SATURATION = 0.4082
BREAKTHROUGH = 0.5798
CELLS = [50, 200, 800, 3200]
# 1,000 days inject one pore volume.
FLOOD = (
    "reservoir --wells pair --size 1000x100x10 --injection-rate 200 --sigma 0 "
    "--connate-water 0 --residual-oil 0 --oil-viscosity 5 --water-viscosity 1"
)


def exact_profile(x, pore_volumes):
    s = np.linspace(1, 6**-0.5, 10_000)
    speed = 10 * s * (1 - s) / (5 * s**2 + (1 - s) ** 2) ** 2
    return np.interp(x, speed * pore_volumes, s, right=0)


def measure(run, cells):
    s = run(f"{FLOOD} --grid {cells}x1x1 --days 400 --steps 4").state["saturation"].ravel()
    x = (np.arange(cells) + 0.5) / cells
    # The shock is smeared over a few cells, so the smooth part is extended to where it stands.
    front = np.interp(-0.2, -s, x)
    behind = (x > 0.7 * front) & (x < 0.95 * front)
    front_saturation = np.polyval(np.polyfit(x[behind], s[behind], 2), front)

    producer = run(f"{FLOOD} --grid {cells}x1x1 --days 700 --steps 700").well("P1")
    breakthrough = np.interp(0.35, producer["water_cut"], producer["day"] - 0.5) / 1000
    return front_saturation, breakthrough, np.abs(s - exact_profile(x, 0.4)).mean()


@pytest.fixture(scope="module")
def errors(run):
    measured = np.array([measure(run, cells) for cells in CELLS])
    print("\ncells, front saturation, breakthrough, mean error of the profile")
    for cells, row in zip(CELLS, measured, strict=True):
        print(cells, *row.round(5))
    return np.abs(measured - [FRONT_SATURATION, BREAKTHROUGH, 0])


def test_the_front_has_the_exact_saturation(errors):
    assert errors[-1, 0] < 0.002


def test_water_breaks_through_at_the_exact_time(errors):
    assert errors[-1, 1] < 0.002


def test_every_error_at_least_halves_when_the_cells_are_quartered(errors):
    assert (errors[1:] < errors[:-1] / 2).all()
