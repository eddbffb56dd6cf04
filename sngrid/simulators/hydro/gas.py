"""The equation of state: an ideal gas of hydrogen and helium in Saha equilibrium."""

from typing import NamedTuple

import numpy as np

from sngrid.physics.constants import ATOMIC_MASS, BOLTZMANN, ELECTRON_MASS, ELECTRON_VOLT, PLANCK
from sngrid.schema import Array
from sngrid.simulators.hydro.compiled import kernel

# H, He and He+ ionise at 5, 9 and 20 times this energy, to 0.4%, so one exponential serves all three.
QUANTUM = 2.7206 * ELECTRON_VOLT / BOLTZMANN
SAHA = ATOMIC_MASS * (2 * np.pi * ELECTRON_MASS * BOLTZMANN / PLANCK**2) ** 1.5
GAS_CONSTANT = BOLTZMANN / ATOMIC_MASS


class Gas(NamedTuple):
    """Pressure and energy per gram, with their derivatives by ln T and ln density."""

    pressure: Array
    pressure_t: Array
    pressure_rho: Array
    energy: Array
    energy_t: Array
    energy_rho: Array


@kernel
def _ionise(
    atoms: float, saha: float, saha_t: float, free: float, free_t: float, free_rho: float
) -> tuple[float, float, float]:
    """Solve y (free + y) = saha (atoms - y) for one stage's electrons y, and differentiate by ln T and ln density."""
    root = np.sqrt((free + saha) ** 2 + 4 * saha * atoms)
    freed = 2 * saha * atoms / (free + saha + root)
    drive = freed * (free + freed)
    return freed, (drive * saha_t - freed * free_t) / root, -(drive + freed * free_rho) / root


@kernel
def gas_state(temperature: Array, density: Array, hydrogen: Array) -> Gas:
    """The gas in each zone. Stages ionise in turn, and metals count as helium."""
    n = temperature.size
    gas = Gas(np.empty(n), np.empty(n), np.empty(n), np.empty(n), np.empty(n), np.empty(n))
    boltzmann = np.exp(-np.minimum(QUANTUM / temperature, 14.0))  # the bound keeps neutral gas from underflowing
    for i in range(n):
        t, b, helium = temperature[i], boltzmann[i], 0.25 * (1 - hydrogen[i])
        saha, x = SAHA * t * np.sqrt(t) / density[i], QUANTUM / t
        b4 = (b * b) * (b * b)
        b10 = (b4 * b) * (b4 * b)
        h, h_t, h_rho = _ionise(hydrogen[i], saha * b4 * b, 1.5 + 5 * x, 0.0, 0.0, 0.0)
        he, he_t, he_rho = _ionise(helium, 4 * saha * b4 * b4 * b, 1.5 + 9 * x, h, h_t, h_rho)
        he2, he2_t, he2_rho = _ionise(helium, saha * b10 * b10, 1.5 + 20 * x, h + he, h_t + he_t, h_rho + he_rho)
        thermal = GAS_CONSTANT * t * (hydrogen[i] + helium + h + he + he2)
        thermal_t = thermal + GAS_CONSTANT * t * (h_t + he_t + he2_t)
        thermal_rho = GAS_CONSTANT * t * (h_rho + he_rho + he2_rho)
        gas.pressure[i] = density[i] * thermal
        gas.pressure_t[i] = density[i] * thermal_t
        gas.pressure_rho[i] = density[i] * (thermal + thermal_rho)
        gas.energy[i] = 1.5 * thermal + GAS_CONSTANT * QUANTUM * (5 * h + 9 * he + 20 * he2)
        gas.energy_t[i] = 1.5 * thermal_t + GAS_CONSTANT * QUANTUM * (5 * h_t + 9 * he_t + 20 * he2_t)
        gas.energy_rho[i] = 1.5 * thermal_rho + GAS_CONSTANT * QUANTUM * (5 * h_rho + 9 * he_rho + 20 * he2_rho)
    return gas
