import numpy as np
import pytest

PORE_VOLUME = 500 * 500 * 40 * 0.2
DARCY = 0.00852702


def test_the_water_that_the_wells_leave_behind_is_in_the_rock(default_case):
    gained = (default_case.state["saturation"].mean() - 0.2) * PORE_VOLUME
    assert -default_case.wells["water_rate"].sum() * 180 == pytest.approx(gained, rel=1e-11)


def test_the_oil_produced_has_left_the_rock(default_case):
    lost = (default_case.state["saturation"].mean() - 0.2) * PORE_VOLUME
    assert default_case.wells["oil_rate"].sum() * 180 == pytest.approx(lost, rel=1e-6)
    assert default_case.summary["oil_produced"] == pytest.approx(lost, rel=1e-6)
    assert default_case.summary["recovery"] == pytest.approx(lost / (0.8 * PORE_VOLUME), rel=1e-6)


def test_saturation_stays_within_its_limits_even_in_one_long_step(run):
    saturation = run("reservoir --grid 12x10x4 --steps 1 --sigma 3").state["saturation"]
    assert 0.2 <= saturation.min() < saturation.max() <= 0.8


def test_the_default_flood_starts_dry_and_ends_wet(default_case):
    assert 180 < default_case.summary["breakthrough_day"] < 1800
    assert default_case.summary["water_cut"] > 0.5
    assert default_case.well("INJ")["water_rate"] == pytest.approx(-300)


def test_pressure_follows_darcy_in_the_rock_and_peaceman_at_the_wells(run):
    result = run("reservoir --wells pair --grid 10x1x2 --size 1000x100x10 --sigma 0 --steps 1")
    resistance = 300 * 5 / (DARCY * 100 * 10)
    rock = resistance * 900 / 100
    well = resistance * np.log(0.14 * np.hypot(100, 100) / 0.1) / (2 * np.pi)
    expected = 200 + well + np.linspace(rock, 0, 10)
    assert result.state["pressure"][1, 0] == pytest.approx(expected, rel=1e-5)
    assert result.well("INJ")["bhp"] == pytest.approx(200 + rock + 2 * well, rel=1e-5)


def test_the_pressure_balances_every_cell_of_a_heterogeneous_anisotropic_grid(run):
    state = run("reservoir --grid 7x5x4 --steps 1 --vertical-ratio 0.3 --rtol 1e-12").state
    spacing = np.array([40 / 4, 500 / 5, 500 / 7])
    outflow = np.zeros((4, 5, 7))
    for axis, ratio in enumerate([0.3, 1, 1]):
        k, p, out = (
            np.moveaxis(a, axis, 0) for a in (state["permeability"], state["pressure"], outflow)
        )
        harmonic = 2 / (1 / k[1:] + 1 / k[:-1])
        flux = DARCY * ratio * harmonic / 5 * spacing.prod() / spacing[axis] ** 2 * (p[:-1] - p[1:])
        out[:-1] += flux
        out[1:] -= flux
    assert outflow[:, 2, 3].sum() == pytest.approx(300, rel=1e-5)
    outflow[:, 2, 3] = outflow[:, ::4, ::6] = 0
    assert np.abs(outflow).max() < 1e-6


def test_uniform_rock_feeds_the_four_producers_alike(run):
    result = run("reservoir --grid 9x9x2 --sigma 0")
    for name in ["P2", "P3", "P4"]:
        assert result.well(name)["oil_rate"] == pytest.approx(result.well("P1")["oil_rate"])


def test_permeability_has_the_median_spread_and_correlation_asked_for(run):
    result = run(
        "reservoir --grid 60x50x40 --size 600x1000x200 --correlation 30x40x5 "
        "--permeability 50 --sigma 0.5 --steps 1 --days 1 --rtol 1e-4"
    )
    field = np.log(result.state["permeability"] / 50) / 0.5
    assert field.mean() == pytest.approx(0, abs=0.06)
    assert field.std() == pytest.approx(1, abs=0.04)
    for axis, lag in enumerate([1, 2, 3]):
        along = np.moveaxis(field, axis, 0)
        assert (along[lag:] * along[:-lag]).mean() == pytest.approx(np.exp(-1), abs=0.05)
