import numpy as np
import pytest

from assimilate.analysis import Stochastic, Taper, Transform, analyse, coefficients
from assimilate.localization import Localization, gaspari_cohn

MEAN = np.array([1.0, -2.0, 0.5])
COVARIANCE = np.array([[2.0, 0.8, 0.3], [0.8, 1.0, -0.4], [0.3, -0.4, 1.5]])
OBSERVE = np.array([[1.0, 1.0, 0.0], [0.0, 2.0, -1.0]])
VALUES, ERRORS = np.array([1.5, -2.0]), np.array([0.5, 1.5])


def kalman(mean, covariance):
    total = OBSERVE @ covariance @ OBSERVE.T + np.diag(ERRORS**2)
    gain = covariance @ OBSERVE.T @ np.linalg.inv(total)
    return mean + gain @ (VALUES - OBSERVE @ mean), covariance - gain @ OBSERVE @ covariance


def residuals(members):
    return (VALUES - members @ OBSERVE.T) / ERRORS


def distance_from_kalman(method, count, seed):
    rng = np.random.default_rng(seed)
    members = rng.multivariate_normal(MEAN, COVARIANCE, count)
    for alpha in coefficients([8, 4, 2, 1] if method == "esmda" else [1]):
        now = residuals(members)
        update = Transform(now) if method == "etkf" else Stochastic(now, rng, alpha)
        members = analyse(members, update, None, 1)
    mean, covariance = kalman(MEAN, COVARIANCE)
    return max(abs(members.mean(axis=0) - mean).max(), abs(np.cov(members.T) - covariance).max())


@pytest.mark.parametrize("method", ["enkf", "etkf", "esmda"])
def test_a_growing_ensemble_converges_to_the_kalman_update(method):
    few, some, many = (
        np.mean([distance_from_kalman(method, count, seed) for seed in range(8)])
        for count in (20, 2_000, 50_000)
    )
    print(f"{method}: {few:.3f}, {some:.3f}, {many:.4f}")
    assert some < few / 5 and many < some / 2.5 and many < 0.015


def test_the_etkf_is_exact_for_the_ensembles_own_mean_and_covariance():
    members = np.random.default_rng(0).multivariate_normal(MEAN, COVARIANCE, 6)
    mean, covariance = kalman(members.mean(axis=0), np.cov(members.T))
    updated = analyse(members, Transform(residuals(members)), None, 1)
    np.testing.assert_allclose(updated.mean(axis=0), mean, atol=1e-12)
    np.testing.assert_allclose(np.cov(updated.T), covariance, atol=1e-12)


def test_the_enkfs_perturbations_do_not_move_the_mean():
    rng = np.random.default_rng(0)
    members = rng.multivariate_normal(MEAN, COVARIANCE, 6)
    updated = analyse(members, Stochastic(residuals(members), rng), None, 1)
    mean, _ = kalman(members.mean(axis=0), np.cov(members.T))
    np.testing.assert_allclose(updated.mean(axis=0), mean, atol=1e-12)


@pytest.mark.parametrize("method", ["enkf", "etkf"])
def test_a_taper_of_one_changes_nothing_and_one_of_zero_stops_the_update(method):
    rng = np.random.default_rng(0)
    members = rng.multivariate_normal(MEAN, COVARIANCE, 6)
    now = residuals(members)
    update = Transform(now) if method == "etkf" else Stochastic(now, rng)
    tapered = analyse(members, update, Taper(np.arange(2), np.array([[1.0, 0, 1]] * 2)), 1)
    np.testing.assert_allclose(tapered[:, ::2], analyse(members, update, None, 1)[:, ::2])
    np.testing.assert_array_equal(tapered[:, 1], members[:, 1])


def test_coefficients_keep_their_proportions_and_their_inverses_add_up_to_one():
    assert coefficients([1, 1, 1, 1]) == [4, 4, 4, 4]
    assert coefficients([4, 2, 1]) == [7, 3.5, 1.75]


def test_the_taper_has_gaspari_and_cohns_values():
    found = gaspari_cohn(np.array([0, 0.25, 0.5, 0.75, 1, 3]))
    np.testing.assert_allclose(found, [1, 263 / 384, 5 / 24, 19 / 1152, 0, 0], atol=1e-15)


def test_distance_counts_by_axis_and_only_where_both_places_are_known():
    observed = np.array([[0, 0, np.nan], [500, 0, 0], [np.nan] * 3])
    cells = np.array([[50.0, 0, 999], [0, 5, 999]])
    taper = Localization(observed, (100, 10, 1)).taper(cells)
    assert taper.observations.tolist() == [0, 2]
    np.testing.assert_allclose(taper.weights, [[5 / 24] * 2, [1, 1]])
