import numpy as np
import pytest
from scipy.optimize import brentq

from sngrid.physics.constants import ATOMIC_MASS, BOLTZMANN, DAY, LIGHT_SPEED, RADIATION, SOLAR_MASS
from sngrid.simulators.hydro.evolution import evolve
from sngrid.simulators.hydro.gas import gas_state
from sngrid.simulators.hydro.heating import decay_power, deposited_power
from sngrid.simulators.hydro.step import solve_blocks
from sngrid.simulators.hydro.zones import cold_zones


def uniform_sphere(radius, density, opacity, count):
    edges = np.linspace(1e-3, 1, count + 1) * radius
    mass = density * 4 * np.pi / 3 * np.diff(edges**3)
    return cold_zones(edges, mass, np.full(count, 0.7), np.full(count, float(opacity)), np.zeros(count))


def test_blast_wave_follows_sedov():
    density, energy, time = 1e-6, 1e54, 2e4
    history = evolve(uniform_sphere(1e14, density, 10, 300), energy, time)
    state = history.final
    front = state.radius[np.argmax(state.density) + 1]
    # Radiation dominates, so gamma is 4/3: the constant is 0.994 and the compression 7.
    assert front == pytest.approx(0.994 * (energy * time**2 / density) ** 0.2, rel=0.015)
    assert state.velocity.max() == pytest.approx(6 / 7 * 0.4 * front / time, rel=0.05)
    assert 6 < state.density.max() / density < 7.3
    assert abs(history.energy_error) < 1e-5


def test_hot_sphere_cools_by_the_diffusion_series():
    radius, density, opacity, count = 1e13, 1e-15, 1e4, 200
    zones = uniform_sphere(radius, density, opacity, count)._replace(temperature=np.full(count, 1800.0))
    depth = opacity * density * radius
    decay = 3 * depth * radius / (np.pi**2 * LIGHT_SPEED)
    history = evolve(zones, 0.0, 2 * decay)
    modes, late = np.arange(1, 200)[:, None], history.time > 0.1 * decay
    left = 6 / np.pi**2 * np.sum(np.exp(-(modes**2) * history.time[late] / decay) / modes**2, axis=0)
    stored = RADIATION * 1800.0**4 * 4 * np.pi / 3 * radius**3
    np.testing.assert_allclose(1 - history.radiated[late] / stored, left, rtol=0.04)


@pytest.mark.parametrize("depth", [0.01, 0.3, 3, 100])
def test_gamma_rays_leave_a_uniform_sphere_as_theory_says(depth):
    zones = uniform_sphere(1e15, depth / (0.03 * 1.7 * 1e15), 1, 300)
    gamma, positrons = decay_power(100 * DAY)
    power = deposited_power(100 * DAY, zones.radius, zones.mass, zones.hydrogen, zones.mass).sum() / zones.mass.sum()
    escape = 3 / (4 * depth) * (1 - 1 / (2 * depth**2) + (1 / depth + 1 / (2 * depth**2)) * np.exp(-2 * depth))
    assert (power - positrons) / gamma == pytest.approx(1 - escape, rel=0.01)


def test_decay_power_is_nadyozhins():
    for day in (0, 20, 200):
        expected = 6.45e43 * np.exp(-day / 8.8) + 1.45e43 * np.exp(-day / 111.3)
        assert sum(decay_power(day * DAY)) * SOLAR_MASS == pytest.approx(expected, rel=0.005)


@pytest.mark.parametrize("temperature", [3000, 5000, 6000, 8000, 20000])
def test_pure_hydrogen_obeys_saha(temperature):
    atoms = 1e-12 / ATOMIC_MASS
    saha = 2.4147e15 * temperature**1.5 * np.exp(-157803 / temperature) / atoms
    ionised = brentq(lambda x: x**2 - saha * (1 - x), 0, 1, xtol=1e-15)
    gas = gas_state(np.array([float(temperature)]), np.array([1e-12]), np.ones(1))
    assert gas.pressure[0] == pytest.approx(atoms * (1 + ionised) * BOLTZMANN * temperature, rel=2e-3)


def test_gas_derivatives_match_differences():
    rng, step = np.random.default_rng(0), 1e-6
    temperature, density, hydrogen = (
        10 ** rng.uniform(3.5, 5.5, 200),
        10 ** rng.uniform(-16, -7, 200),
        rng.uniform(0, 0.7, 200),
    )
    gas = gas_state(temperature, density, hydrogen)
    hotter, denser = (
        gas_state(temperature * (1 + step), density, hydrogen),
        gas_state(temperature, density * (1 + step), hydrogen),
    )
    for name in ("pressure", "energy"):
        value = getattr(gas, name)
        for other, suffix in ((hotter, "_t"), (denser, "_rho")):
            np.testing.assert_allclose(
                (getattr(other, name) / value - 1) / step, getattr(gas, name + suffix) / value, atol=1e-3
            )


def test_block_solver_matches_a_dense_one():
    rows = np.random.default_rng(0).normal(size=(7, 2, 7))
    rows[:, :, 2:4] += 6 * np.eye(2)
    dense = np.zeros((14, 18))
    for i in range(7):
        dense[2 * i : 2 * i + 2, 2 * i : 2 * i + 6] = rows[i, :, :6]
    expected = np.linalg.solve(dense[:, 2:-2], -rows[:, :, 6].ravel())
    np.testing.assert_allclose(solve_blocks(rows).ravel(), expected)
