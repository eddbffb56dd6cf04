"""Helium and the metals in the nebular approximation (Mazzali & Lucy 1993), and the optical depths of their lines."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numba import njit

from sngrid.physics.constants import BOLTZMANN, DAY, ELECTRON_VOLT, LIGHT_SPEED, PLANCK
from sngrid.schema import Array
from sngrid.simulators.sobolev import elements, hydrogen
from sngrid.simulators.sobolev.elements import STAGES
from sngrid.simulators.sobolev.transfer import escape_probability

GROUND_RECOMBINATION = 0.4
"""The share of recombinations that go straight to the ground state, taken for every ion to be about that of iron."""
_KELVIN_PER_WAVENUMBER = PLANCK * LIGHT_SPEED / BOLTZMANN
_KELVIN_PER_VOLT = ELECTRON_VOLT / BOLTZMANN
_IONS = STAGES * len(elements.ATOMIC_NUMBER)
LOG_TEMPERATURE = np.linspace(np.log(1e3), np.log(2e5), 400)


def look_up(table: Array, temperature: Array) -> Array:
    """Interpolate a table whose first axis is `LOG_TEMPERATURE`."""
    place = np.interp(np.log(temperature), LOG_TEMPERATURE, np.arange(len(table)))
    row = np.minimum(place.astype(int), len(table) - 2)
    share = (place - row).reshape(row.shape + (1,) * (table.ndim - 1))
    return table[row] * (1 - share) + table[row + 1] * share


@dataclass(frozen=True)
class Metals:
    """The lines that can matter, from blue to red, their lower levels, and each ion's partition function."""

    frequency: Array
    strength: Array
    """Sobolev optical depth, per second since explosion and per atom in a state of the lower level in a cm³."""
    level: Array
    level_ion: Array
    level_energy: Array
    """In kelvin."""
    level_metastable: Array
    partition: Array
    """Over temperature, (metastable levels, the others) and ion."""

    def ionise(
        self, atoms: Array, electrons: Array, temperature: Array, radiation: Array, dilution: Array
    ) -> tuple[Array, Array]:
        """For each place, the density of each ion over its partition function, and the electrons given up."""
        sums = look_up(self.partition, radiation)
        partition = (sums[:, 0] + dilution[:, None] * sums[:, 1]).reshape(len(sums), -1, STAGES)
        factor = dilution * (GROUND_RECOMBINATION + np.minimum(dilution, 1) * (1 - GROUND_RECOMBINATION))
        factor *= 2 * np.sqrt(temperature / radiation) / (hydrogen.thermal_volume(radiation) * electrons)
        steps = np.log(factor)[:, None, None] - elements.IONISATION_ENERGY * _KELVIN_PER_VOLT / radiation[:, None, None]
        share = np.exp(np.cumulative_sum(steps, axis=2, include_initial=True))
        share *= (atoms / (share * partition).sum(axis=2))[:, :, None]
        return share.reshape(len(sums), -1), (share * partition).sum(axis=1) @ np.arange(STAGES)

    def populations(self, ions: Array, radiation: Array, dilution: Array) -> Array:
        """Atoms in one state of each level in a cm³, over (level, place)."""
        diluted = np.concatenate([ions.T * dilution, ions.T])[self.level_ion + _IONS * self.level_metastable]
        return diluted * np.exp(np.multiply.outer(self.level_energy, -1 / radiation))

    def bin_lines(
        self, populations: Array, radiation: Array, time: float, edges: Array, thermalised: float
    ) -> tuple[Array, Array, Array]:
        """Between falling `edges`, over (bin, place): Σ τ, Σ (1 - exp -τ) and Π [1 - ε (1 - exp -τ)]."""
        first = np.searchsorted(-self.frequency, -edges)
        depth, caught, kept = np.zeros((3, len(edges) - 1, len(radiation)))
        stimulated = -np.expm1(np.multiply.outer(edges[1:], -PLANCK / (BOLTZMANN * radiation)))
        _sum_lines(first, self.level, self.strength * time, populations, stimulated, thermalised, depth, caught, kept)
        return depth, caught, kept


@njit(cache=True, fastmath=True, error_model="numpy")
def _sum_lines(
    first: Array,
    level: Array,
    strength: Array,
    populations: Array,
    stimulated: Array,
    thermalised: float,
    depth: Array,
    caught: Array,
    kept: Array,
) -> None:
    kept[:] = 1
    for k in range(len(first) - 1):
        for line in range(first[k], first[k + 1]):
            lower, scale = populations[level[line]], strength[line]
            for i in range(len(lower)):
                tau = scale * lower[i] * stimulated[k, i]
                share = tau * escape_probability(tau)
                depth[k, i] += tau
                caught[k, i] += share
                kept[k, i] *= 1 - thermalised * share


def build_metals(lines: pd.DataFrame) -> Metals:
    """Find the levels that a line list implies, and keep the lines that are ever strong enough to matter."""
    lines = lines[lines["Z"].isin(elements.ATOMIC_NUMBER) & lines["charge"].between(0, STAGES - 2)]
    lines = lines.sort_values("wavelength_vac", kind="stable")
    ion = STAGES * np.searchsorted(elements.ATOMIC_NUMBER, lines["Z"]) + lines["charge"].to_numpy(int)
    wavelength, gf = lines["wavelength_vac"].to_numpy(), 10 ** lines["log_gf"].to_numpy()

    labels = np.concatenate([lines["level_lower"], lines["level_upper"]]).astype(int) * _IONS + np.tile(ion, 2)
    labels, first, level = np.unique(labels, return_index=True, return_inverse=True)
    lower, upper = level.reshape(2, -1)
    level_ion = labels % _IONS
    energy = np.concatenate([lines["E_lower"], lines["E_lower"] + 1e8 / wavelength])[first] * _KELVIN_PER_WAVENUMBER
    weight = np.concatenate([lines["g_lower"], lines["g_upper"]])[first]
    metastable = np.bincount(upper, 6.6702e15 * gf / (weight[upper] * wavelength**2), len(labels)) < 1e3
    # Levels just below the limit are dissolved, and would swamp the partition function.
    bound = energy < (elements.IONISATION_ENERGY[level_ion // STAGES, level_ion % STAGES] - 0.25) * _KELVIN_PER_VOLT

    column = level_ion + _IONS * ~metastable
    terms = (bound * weight * np.exp(-energy / temperature) for temperature in np.exp(LOG_TEMPERATURE))
    partition = np.array([np.bincount(column, row, 2 * _IONS) for row in terms], float).reshape(-1, 2, _IONS)
    partition[:, 0] = partition[:, 0].clip(1)
    partition[:, 0, STAGES - 1 :: STAGES] = elements.LAST_STAGE_WEIGHT

    strength = hydrogen.LINE_CROSS_SECTION * gf * wavelength * 1e-8 * bound[lower]
    return _strong_lines(
        Metals(1e8 * LIGHT_SPEED / wavelength, strength, lower, level_ion, energy, metastable, partition)
    )


def _strong_lines(metals: Metals) -> Metals:
    """Those with τ > 0.01 at some temperature in dense, metal-rich ejecta. One list serves all models."""
    temperature = np.geomspace(4500, 20000, 7)
    one = np.ones_like(temperature)
    ions, _ = metals.ionise(1e-13 * elements.atoms_per_gram(3.0), 1e10 * one, temperature, temperature, one)
    most = metals.populations(ions, temperature, one).max(axis=1)
    strong = metals.strength * 20 * DAY * most[metals.level] > 0.01
    used, level = np.unique(metals.level[strong], return_inverse=True)
    return replace(
        metals,
        frequency=metals.frequency[strong],
        strength=metals.strength[strong],
        level=level,
        level_ion=metals.level_ion[used],
        level_energy=metals.level_energy[used],
        level_metastable=metals.level_metastable[used],
    )
