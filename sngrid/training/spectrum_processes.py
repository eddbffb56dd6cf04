"""Train Gaussian processes: their length scales by the marginal likelihood, their errors by leaving one model out."""

from math import comb

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import approx_fprime, minimize

from sngrid.emulators.gaussian_process import distances, matern, monomials, warp
from sngrid.schema import Array

SEARCH_SIZE = 900
"""The most models that the search for length scales uses; its cost grows as the cube."""


def _invert(covariance: Array, noise: float) -> tuple[Array, float]:
    """The inverse, and the logarithm of the determinant."""
    factor, _ = lapack.dpotrf(covariance + noise * np.eye(len(covariance)), lower=True, overwrite_a=True)
    log_determinant = 2 * np.log(np.abs(factor.diagonal())).sum()
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    return inverse + np.tril(inverse, -1).T, log_determinant


def misfit(vector: Array, inputs: Array, targets: Array) -> tuple[float, Array]:
    """Minus the log marginal likelihood for each datum, with each column's variance at its best, and the gradient.

    `vector` is the flattened shape of `warp`, then the logarithm of the noise variance over the signal's.
    """

    def warped(flat: Array) -> Array:
        return warp(inputs, flat.reshape(-1, inputs.shape[1]))

    points, noise, (count, columns) = warped(vector[:-1]), np.exp(vector[-1]), targets.shape
    distance = distances(points, points)
    inverse, log_determinant = _invert(matern(distance), noise)
    weights = inverse @ targets
    variance = (targets * weights).mean(axis=0) + 1e-300
    by_kernel = (inverse - (weights / (variance * columns)) @ weights.T) / (2 * count)
    pull = by_kernel * (1 + distance) * np.exp(-distance) * (-2 / 3)
    by_points = pull.sum(axis=1)[:, None] * points - pull @ points
    by_shape = approx_fprime(vector[:-1], lambda flat: (warped(flat) * by_points).sum(), 1e-7)
    return (np.log(variance).mean() + log_determinant / count) / 2, np.append(by_shape, noise * by_kernel.trace())


def fit_kernel(inputs: Array, targets: Array) -> tuple[Array, float]:
    """The shape and noise that the columns of `targets` share. A weak prior keeps a small grid's shape plain."""
    inputs, targets, size = inputs[:SEARCH_SIZE], targets[:SEARCH_SIZE], inputs.shape[1]
    plain = np.append(np.vstack([np.zeros((2, size)), np.eye(size)]), -12.0)
    reach = np.append(np.vstack([np.full((2, size), 6.0), 1 - np.eye(size)]), 11.5)
    precision = np.append(np.repeat([0.1, 0.1, *[10] * size], size), 0) / len(inputs)

    def objective(vector: Array) -> tuple[float, Array]:
        value, gradient = misfit(vector, inputs, targets)
        return value + precision @ (vector - plain) ** 2 / 2, gradient + precision * (vector - plain)

    bounds = np.column_stack([plain - reach, plain + reach])
    best = minimize(
        objective, plain, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 50, "ftol": 1e-5}
    ).x
    return best[:-1].reshape(-1, size), float(np.exp(best[-1]))


def condition(inputs: Array, targets: Array, shape: Array, noise: float) -> tuple[Array, Array]:
    """The weights of the predictive mean, and each target's prediction from all the other models."""
    points = warp(inputs, shape)
    inverse, _ = _invert(matern(distances(points, points)), noise)
    weights = inverse @ targets
    return weights, targets - weights / inverse.diagonal()[:, None]


def error_degree(inputs: Array) -> int:
    """The highest degree, up to four, that leaves twelve models for each term of the polynomial."""
    count, size = inputs.shape
    return max(degree for degree in range(5) if degree == 0 or 12 * comb(size + degree, degree) <= count)


def fit_errors(inputs: Array, residuals: Array, sizes: Array) -> Array:
    """The polynomial for ln σ of each column, through the residuals' local `sizes`.

    Residuals have longer tails than a Gaussian, so σ is scaled to miss the 68% and 95% intervals by the same amount.
    """
    terms = monomials(2 * inputs - 1, error_degree(inputs))
    weights = np.linalg.lstsq(terms, np.log(sizes + 1e-7))[0]
    scores = np.sort((np.abs(residuals) / np.exp(terms @ weights)).ravel())
    factors = np.geomspace(0.5, 5, 200)
    covered = np.searchsorted(scores, np.outer(factors, [1, 2])) / max(scores.size, 1)
    weights[0] += np.log(factors[np.abs(covered - [0.683, 0.954]).max(axis=1).argmin()])
    return weights
