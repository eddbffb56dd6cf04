"""How the physics and the emulator may be wrong: Gaussian processes over time and wavelength, as finite bases.

A basis is a (point, function) matrix whose product with its transpose is the covariance of ln flux. Its width does
not grow with the number of points.
"""

from functools import cache

import numpy as np

from sngrid.models.lightcurve import interpolate
from sngrid.schema import Array

# The model's error relative to that in the optical, against rest wavelength in Å: the ultraviolet is least certain.
BY_WAVELENGTH = np.array([(2000, 4.0), (3600, 2.0), (4400, 1.2), (5400, 1.0), (8000, 1.0), (22000, 2.0)]).T
COLOUR_SHARE, COLOUR_LENGTH = 0.8, 0.12  # of the variance; in ln wavelength
LASTING_SHARE = 0.08  # of the variance does not change with time
MODEL_TIME, EMULATOR_TIME = 0.6, 1.0  # correlation lengths in the square root of the age in days
HEAVY_TAILS = 1.25  # the rms of an emulator's misses over their 68th percentile, as for Student's t with 4 degrees
KNOT_SPACING = 0.4  # in the square root of the age in days
UNRESOLVED_ERROR, UNRESOLVED_SLIP = 0.03, 0.002  # in ln flux, and as a share of the age


def relative_error(age: Array, wavelength: Array) -> Array:
    """The model's error at each point, relative to the plateau's in the optical. Quantities have a NaN wavelength."""
    colour = np.nan_to_num(np.interp(np.log(wavelength), np.log(BY_WAVELENGTH[0]), BY_WAVELENGTH[1]), nan=1.0)
    age = np.maximum(age, 0)
    return colour * (1 + 6 * np.exp(-age) + (age / 300) ** 2)


def _root(covariance: Array) -> Array:
    """A basis without the directions that hold under a thousandth of a point's variance."""
    values, vectors = np.linalg.eigh(covariance)
    kept = values > 1e-3 * len(covariance) ** 0.5
    return vectors[:, kept] * np.sqrt(values[kept])


@cache
def _time_knots(length: float, lasting: float) -> tuple[Array, Array]:
    """An exponential covariance in the square root of the age, plus a constant, at knots to day 1,000.

    It is rough on purpose. A smooth one would punish a small wiggle of the model more than a large offset.
    """
    knots = np.arange(0.2, 32, KNOT_SPACING)
    return knots**2, np.linalg.cholesky(lasting + (1 - lasting) * np.exp(-abs(knots - knots[:, None]) / length))


def _over_time(age: Array, length: float, lasting: float) -> Array:
    basis = interpolate(*_time_knots(length, lasting)[::-1], np.maximum(age, 1e-3), 0)
    return basis[:, basis.any(0)]


def _over_bands(band: Array, wavelength: Array, colour_share: float) -> Array:
    """Filters share an error, and more of it the closer they are; each quantity has its own."""
    _, first, index = np.unique(band, return_index=True, return_inverse=True)
    apart = np.log(wavelength[first] / wavelength[first, None]) / COLOUR_LENGTH
    shared = 1 - colour_share + colour_share * np.exp(-0.5 * apart**2)
    return _root(np.where(np.isnan(shared), np.eye(first.size), shared))[index]


def _product(first: Array, second: Array) -> Array:
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def model_basis(age: Array, band: Array, wavelength: Array) -> Array:
    """For an error of 1 on the plateau."""
    basis = _product(_over_time(age, MODEL_TIME, LASTING_SHARE), _over_bands(band, wavelength, COLOUR_SHARE))
    return basis * relative_error(age, wavelength)[:, None]


def emulator_basis(age: Array, band: Array, wavelength: Array, error: Array) -> Array:
    """For the emulator's stated error at each point, which is nearly the same in all filters."""
    return (
        _product(_over_time(age, EMULATOR_TIME, 0.1), _over_bands(band, wavelength, 0.1)) * HEAVY_TAILS * error[:, None]
    )


def unresolved_error(age: Array, wavelength: Array, slope: Array) -> Array:
    """The model's error on times too short for the bases, as an independent error. `slope` is d ln flux / d ln age.

    Its variance counts once for every point that shares it, so that a crowd of points cannot average it away.
    """
    phase = np.sqrt(np.maximum(age, 0))
    sharing = np.searchsorted(phase, phase + KNOT_SPACING / 3) - np.searchsorted(phase, phase - KNOT_SPACING / 3)
    return np.sqrt(sharing) * np.hypot(UNRESOLVED_ERROR * relative_error(age, wavelength), UNRESOLVED_SLIP * slope)
