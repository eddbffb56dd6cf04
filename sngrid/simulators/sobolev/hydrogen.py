"""The hydrogen atom, one level for each principal quantum number, from the formulae of Johnson 1972 (ApJ 174, 227)."""

import numpy as np
from scipy.special import expn

from sngrid.physics.constants import BOLTZMANN, ELECTRON_MASS, ELECTRON_VOLT, PLANCK
from sngrid.schema import Array

RYDBERG = 13.598434599702 * ELECTRON_VOLT
LYMAN_LIMIT = RYDBERG / PLANCK
LINE_CROSS_SECTION = 0.026540
"""π e² / (m c), in cm² Hz."""
_KRAMERS = 32 / (3 * np.sqrt(3) * np.pi)
_BOHR_AREA = 8.79735e-17


def thermal_volume(temperature: Array) -> Array:
    """The cube of the electron's thermal de Broglie wavelength, in cm³."""
    return (PLANCK**2 / (2 * np.pi * ELECTRON_MASS * BOLTZMANN * temperature)) ** 1.5


def saha_factor(n: Array, temperature: Array) -> Array:
    """A level's population in LTE, divided by the densities of electrons and protons."""
    return n**2 * thermal_volume(temperature) * np.exp(RYDBERG / (BOLTZMANN * temperature * n**2))


def _gaunt_terms(n: Array) -> Array:
    high = [
        0.9935 + 0.2328 / n - 0.1296 / n**2,
        -(0.6282 - 0.5598 / n + 0.5299 / n**2) / n,
        (0.3887 - 1.181 / n + 1.470 / n**2) / n**2,
    ]
    low = zip((1.1330, -0.4059, 0.07014), (1.0785, -0.2319, 0.02947), high, strict=True)
    return np.array([np.select([n == 1, n == 2], [first, second], rest) for first, second, rest in low])


def _gaunt(n: Array, x: Array) -> Array:
    g0, g1, g2 = _gaunt_terms(n)
    return g0 + g1 / x + g2 / x**2


def line_frequency(lower: Array, upper: Array) -> Array:
    """In Hz."""
    return LYMAN_LIMIT * (1 / lower**2 - 1 / upper**2)


def oscillator_strength(lower: Array, upper: Array) -> Array:
    """For absorption."""
    x = 1 - (lower / upper) ** 2
    return _KRAMERS * lower / (upper * x) ** 3 * _gaunt(lower, x)


def photoionisation(n: Array, frequency: Array) -> Array:
    """The cross-section in cm², which is zero below the edge."""
    x = frequency * n**2 / LYMAN_LIMIT
    return np.where(x > 1 - 1e-12, 7.907e-18 * n / x**3 * _gaunt(n, x), 0.0)


def _collision_terms(n: Array, temperature: Array) -> tuple[Array, Array, Array]:
    """Johnson's b and r, and the factor before the braces of his rates."""
    b = np.where(n == 1, -0.603, (4 - 18.63 / n + 36.24 / n**2 - 28.09 / n**3) / n)
    speed = np.sqrt(8 * BOLTZMANN * temperature / (np.pi * ELECTRON_MASS))
    return b, np.where(n == 1, 0.45, 1.94 * n**-1.57), 2 * n**2 * _BOHR_AREA * speed


def collisional_excitation(lower: Array, upper: Array, temperature: Array) -> Array:
    """The rate coefficient in cm³/s."""
    b, r, scale = _collision_terms(lower, temperature)
    x = 1 - (lower / upper) ** 2
    y = x * RYDBERG / (lower**2 * BOLTZMANN * temperature)
    z = y + r * x
    optical = 2 * lower**2 * oscillator_strength(lower, upper) / x
    binary = 4 * lower**4 / (upper**3 * x**2) * (1 + 4 / (3 * x) + b / x**2) - optical * np.log(2 * lower**2 / x)
    first = (1 / y + 0.5) * expn(1, y) - (1 / z + 0.5) * expn(1, z)
    return scale * y**2 / x * (optical * first + binary * (expn(2, y) / y - expn(2, z) / z))


def collisional_ionisation(n: Array, temperature: Array) -> Array:
    """The rate coefficient in cm³/s."""
    b, r, scale = _collision_terms(n, temperature)
    y = RYDBERG / (n**2 * BOLTZMANN * temperature)
    g0, g1, g2 = _gaunt_terms(n)
    optical = _KRAMERS * n * (g0 / 3 + g1 / 4 + g2 / 5)
    binary = 2 / 3 * n**2 * (5 + b) - optical * np.log(2 * n**2)
    at_y, at_z = (optical * expn(1, t) / t + binary * (expn(0, t) - 2 * expn(1, t) + expn(2, t)) for t in (y, y + r))
    return scale * y**2 * (at_y - at_z)
