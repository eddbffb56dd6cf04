import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sngrid.inference.likelihood import MAGNITUDES, Likelihood
from sngrid.inference.model_error import emulator_basis, model_basis, relative_error


def table(value, error, upper_limit=False):
    return pd.DataFrame({"value": value, "error": error, "upper_limit": upper_limit})


def scene(count):
    rng = np.random.default_rng(count)
    age, wavelength = np.sort(rng.uniform(1, 300, count)), rng.choice([4400.0, 5400, 8000], count)
    flux = 1e4 * np.exp(-age / 100)
    bases = (
        emulator_basis(age, wavelength, wavelength, np.full(count, 0.02)),
        model_basis(age, wavelength, wavelength),
    )
    return (
        table(flux, 0.01 * flux),
        bases,
        np.log(flux) + 0.05 * np.sin(age / rng.uniform(20, 60, (5, 1))) + rng.normal(0, 0.02, count),
    )


@pytest.mark.parametrize("count", [20, 600])
@pytest.mark.parametrize("size", [0.0, 0.1, 0.4])
def test_bright_points_follow_the_dense_gaussian_in_the_logarithm(count, size):
    points, (emulator, model), log_model = scene(count)
    likelihood = Likelihood(points, np.log(points.value.to_numpy()), 0.02, emulator, model, 0.5)
    covariance = (
        (0.01**2 + 0.02**2) * np.eye(count) + emulator @ emulator.T + (size / MAGNITUDES) ** 2 * model @ model.T
    )
    dense = stats.multivariate_normal(np.log(points.value), covariance).logpdf(log_model) - np.log(points.value).sum()
    # Dropping the faintest directions costs a constant, which is small beside the number of points.
    fast = likelihood(log_model.astype(np.float32), np.full(5, size))
    np.testing.assert_allclose(fast - fast.mean(), dense - dense.mean(), atol=0.1, rtol=0.01)
    assert fast.mean() == pytest.approx(dense.mean(), abs=0.3 + 0.002 * count)


def test_independent_error_adds_in_quadrature():
    points, _, log_model = scene(50)
    likelihood = Likelihood(points, np.log(points.value.to_numpy()), 0.0, np.zeros((50, 1)), None, 0.167)
    dense = (
        stats.norm(np.log(points.value), np.hypot(0.01, 0.167 / MAGNITUDES)).logpdf(log_model).sum(1)
        - np.log(points.value).sum()
    )
    np.testing.assert_allclose(likelihood(log_model.astype(np.float32), np.full(5, 0.167)), dense, atol=0.05)


def test_faint_points_and_limits_are_gaussian_in_flux():
    points, model = (
        table([-1.0, 0.5, 2.0, 5.0, 3.0], 1.0, [False, False, False, True, True]),
        np.array([1e-9, 1.0, 1.0, 1e-9, 4.0]),
    )
    likelihood = Likelihood(points, np.log(model), 0.0, np.zeros((5, 1)), np.ones((5, 1)), 0.0)
    expected = (
        stats.norm(model[:3]).logpdf(points.value[:3]).sum() + stats.norm(model[3:]).logcdf(points.value[3:]).sum()
    )
    assert likelihood(np.log(model, dtype=np.float32)[None], np.zeros(1))[0] == pytest.approx(expected, abs=0.03)


def test_ten_times_the_points_do_not_shrink_a_common_error():
    def width(count):
        points, bases, _ = scene(count)
        shifted = np.log(points.value.to_numpy(np.float32)) + np.array([[0], [0.1]], np.float32)
        return 0.1 / np.sqrt(
            -2
            * np.diff(Likelihood(points, np.log(points.value.to_numpy()), 0.02, *bases, 0.1)(shifted, np.full(2, 0.1)))[
                0
            ]
        )

    assert 0.03 < width(600) < width(60) < 1.3 * width(600)


def test_model_basis_has_the_stated_variance():
    age, wavelength = np.geomspace(1, 400, 50), np.resize([2500.0, 5400, np.nan], 50)
    sigma = np.linalg.norm(model_basis(age, wavelength.astype(str), wavelength), axis=1)
    # Between knots some of it is left to the unresolved error.
    share = sigma / relative_error(age, wavelength)
    assert 0.85 < share.min() < 0.99 < share.max() < 1.001
