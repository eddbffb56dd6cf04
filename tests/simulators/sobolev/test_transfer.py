"""Problems with known solutions."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import quad

from sngrid.physics.constants import LIGHT_SPEED
from sngrid.simulators.sobolev.rays import ray_geometry
from sngrid.simulators.sobolev.spectrum import BIN, formal_integral
from sngrid.simulators.sobolev.structure import radiate
from sngrid.simulators.sobolev.transfer import Medium, escape_probability


def static_field(radius, extinction, absorption, planck):
    one = np.ones((2, len(radius)))
    medium = Medium(absorption * one, extinction * one, absorption * planck * one, planck * one, one, 0 * one, one)
    atmosphere, closure = SimpleNamespace(radius=radius, rays=ray_geometry(radius)), None
    for _ in range(8):
        field, closure = radiate(atmosphere, np.zeros(2), medium, closure)
    return field.intensity[1], field.flux[1] / radius**2


def slab(deepest):
    tau = np.append(np.geomspace(deepest, 1e-3, 120), 0)
    return tau, 1000 * deepest - tau


def test_the_escape_probability_matches_its_definition():
    tau = np.geomspace(1e-9, 1e9, 200)
    np.testing.assert_allclose([escape_probability(x) for x in tau], -np.expm1(-tau) / tau, rtol=4e-4)


def test_a_scattering_slab_follows_hopfs_solution():
    tau, radius = slab(30)
    intensity, flux = static_field(radius, 1.0, 0.0, 1.0)
    hopf = intensity / (3 * flux) - tau
    assert hopf[-1] == pytest.approx(3**-0.5, rel=0.02)
    assert np.interp(2, tau[::-1], hopf[::-1]) == pytest.approx(0.7079, rel=0.02)


@pytest.mark.parametrize("epsilon", [0.1, 1e-3])
def test_scattering_dilutes_the_surface_by_the_root_of_epsilon(epsilon):
    intensity, _ = static_field(slab(300)[1], 1.0, epsilon, 1.0)
    assert epsilon + (1 - epsilon) * intensity[-1] == pytest.approx(np.sqrt(epsilon), rel=0.02)


def test_a_resonance_line_gives_the_elementary_p_cygni_profile():
    """A sharp photosphere at 5,000 km/s under a line with τ = 3 (r/R)^-7 and the source function W."""
    time, bins, centre = 1e6, 601, 300
    photosphere = 50 * BIN * LIGHT_SPEED * time
    x = np.geomspace(1, 3, 51)
    one, depth = np.ones((bins, len(x))), np.zeros((bins, len(x)))
    depth[centre] = 3 * x**-7.0

    def dilution(r):
        return (1 - np.sqrt(1 - r**-2.0)) / 2

    medium = Medium(0 * one, 0 * one, 0 * one, one, np.exp(-depth), dilution(x) * -np.expm1(-depth), np.exp(-depth))
    atmosphere = SimpleNamespace(radius=photosphere * x, steps=(0, 50), ejecta=SimpleNamespace(time=time))
    flux = formal_integral(atmosphere, medium, depth, one) / (2 * np.pi * photosphere) ** 2

    def intensity(p, z):
        r, core = np.hypot(p, z), p < 1
        if not 1 < r < 3 or (core and z < 0):
            return core
        return dilution(r) + (core - dilution(r)) * np.exp(-3 * r**-7.0)

    for offset in (-110, -70, -55, -30, 0, 20, 60):
        expected = quad(lambda p, z=-offset / 50: 2 * p * intensity(p, z), 0, 3, points=[1], limit=200, epsabs=1e-4)[0]
        assert flux[centre + offset] == pytest.approx(expected, abs=0.02)
