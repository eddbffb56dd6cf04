"""The gas at each radius: its populations, what it does to radiation, and the equations that it must satisfy.

A state is an array over (unknown, place) of logarithms: the departure coefficients of hydrogen, then the rows below.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from sngrid.physics.constants import BOLTZMANN, LIGHT_SPEED, PLANCK, STEFAN_BOLTZMANN
from sngrid.schema import Array
from sngrid.simulators.sobolev import elements, hydrogen
from sngrid.simulators.sobolev.metals import LOG_TEMPERATURE, Metals, look_up
from sngrid.simulators.sobolev.transfer import Medium

LEVELS = 15
ELECTRONS, TEMPERATURE, RADIATION, DILUTION, DENSITY = range(LEVELS, LEVELS + 5)
THOMSON = 6.6524587e-25
N = np.arange(1.0, LEVELS + 1)[:, None]
LOWER, UPPER = np.triu_indices(LEVELS, 1)
_INTO = np.eye(LEVELS)[:, LOWER] - np.eye(LEVELS)[:, UPPER]
"""What a downward transition does to each level."""
_LYMAN_ALPHA = 0.75 * hydrogen.RYDBERG
_TWO_PHOTON = 2.06
"""Decays a second for each atom with n = 2."""
_MEAN_PHOTON = 3.832 * BOLTZMANN / PLANCK


def _frequency_nodes() -> Array:
    """From the Lyman limit to the red, with a node on every hydrogen line and edge."""
    fixed = np.sort(np.append(hydrogen.line_frequency(LOWER + 1.0, UPPER + 1.0), hydrogen.LYMAN_LIMIT / N**2))[::-1]
    nodes = [fixed[:1]]
    for blue, red in pairwise(fixed):
        spacing = 0.01 if blue > LIGHT_SPEED / 1.3e-4 else 0.08
        nodes.append(np.geomspace(blue, red, int(np.log(blue / red) / spacing) + 2)[1:])
    return np.concatenate(nodes)


def _collision_table() -> Array:
    """Downward rate coefficients of the lines, then those of three-body recombination, over temperature."""
    temperature = np.exp(LOG_TEMPERATURE)
    saha = hydrogen.saha_factor(N, temperature)
    down = hydrogen.collisional_excitation(N[LOWER], N[UPPER], temperature) * saha[LOWER] / saha[UPPER]
    return np.concatenate([down, hydrogen.collisional_ionisation(N, temperature) * saha]).T.copy()


FREQUENCY = _frequency_nodes()
WEIGHT = -np.diff(FREQUENCY, prepend=FREQUENCY[0])
_LINE_NODE = np.abs(np.log(hydrogen.line_frequency(N[LOWER], N[UPPER]) / FREQUENCY)).argmin(axis=1)
_COLLISIONS = _collision_table()


def _cross_sections(frequency: Array) -> Array:
    """Over (level, frequency). The Lyman continuum is in detailed balance, and so is left out."""
    return hydrogen.photoionisation(N, frequency) * (N > 1)


_PHOTOIONISATION = 4 * np.pi * _cross_sections(FREQUENCY) * WEIGHT / (PLANCK * FREQUENCY)


def escape(tau: Array) -> Array:
    """Sobolev's escape probability, which is kept from growing in an inverted line."""
    thick, inverted = np.maximum(tau, 1e-30), np.minimum(tau, 0)
    return -np.expm1(-thick) / thick + inverted / (2 * (inverted - 1))


def hydrogen_lines(levels: Array, lower: Array, upper: Array, time: float) -> tuple[Array, Array]:
    """Each line's Sobolev optical depth, and that times its source function, from the indices of its levels."""
    low, high = lower[:, None] + 1.0, upper[:, None] + 1.0
    frequency = hydrogen.line_frequency(low, high)
    scale = hydrogen.LINE_CROSS_SECTION * hydrogen.oscillator_strength(low, high) * LIGHT_SPEED / frequency * time
    stimulated = scale * (low / high) ** 2 * levels[upper]
    tau = scale * levels[lower] - stimulated
    return tau, stimulated * (2 * PLANCK * frequency**3 / LIGHT_SPEED**2)


@dataclass(frozen=True)
class Ejecta:
    """What is the same at every radius. `time` is in seconds; metal lines thermalise the share `thermalised`."""

    metals: Metals
    metallicity: float
    time: float
    thermalised: float

    def metal_lines(self, state: Array, edges: Array) -> tuple[Array, ...]:
        """The electrons that metals give up, then the sums of `Metals.bin_lines`."""
        electrons, temperature, radiation, dilution, density = np.exp(state[LEVELS:])
        atoms = density[:, None] * elements.atoms_per_gram(self.metallicity)
        ions, freed = self.metals.ionise(atoms, electrons, temperature, radiation, dilution)
        populations = self.metals.populations(ions, radiation, dilution)
        return freed, *self.metals.bin_lines(populations, radiation, self.time, edges, self.thermalised)

    @cached_property
    def coupling(self) -> Array:
        """The rate, per cm of path, at which redshift carries light from one frequency node to the next."""
        return np.append(0, FREQUENCY[:-1] / (LIGHT_SPEED * self.time * WEIGHT[1:]))

    def expansion_opacity(self, state: Array) -> tuple[Array, Array]:
        """The electrons that metals give up, and their lines' extinction at the frequency nodes."""
        freed, _, caught, _ = self.metal_lines(state, np.append(FREQUENCY[0], FREQUENCY))
        return freed, caught * self.coupling[:, None]


class Gas:
    """Hydrogen's populations in a state."""

    def __init__(self, state: Array) -> None:
        values = np.exp(state)
        self.departure = values[:LEVELS]
        self.electrons, self.temperature, self.radiation, self.dilution, density = values[LEVELS:]
        self.hydrogen = density * elements.HYDROGEN_PER_GRAM
        saha = self.electrons * hydrogen.saha_factor(N, self.temperature)
        self.ionised = 1 / (1 + (self.departure * saha).sum(axis=0))
        self.protons = self.hydrogen * self.ionised
        self.lte = self.protons * saha
        self.levels = self.departure * self.lte

    def continuum(self, frequency: Array) -> tuple[Array, Array, Array]:
        """Absorption, emission and the Planck function, over (frequency, place)."""
        nu, temperature = frequency[:, None], self.temperature
        boltzmann = np.exp(nu * (-PLANCK / (BOLTZMANN * temperature)))
        wien = 2 * PLANCK * nu**3 / LIGHT_SPEED**2 * boltzmann
        # The free-free Gaunt factor is equation 10.9 of Draine 2011, at 8,000 K.
        free = np.log(np.exp(5.96) * (nu / 1e9 * 0.8**-1.5) ** -0.5513 + np.e) * 3.692e8 / nu**3
        thermal = self.electrons**2 / np.sqrt(temperature)
        sections = np.hstack([_cross_sections(frequency).T, free])
        balanced = sections @ np.vstack([self.lte, thermal])
        absorption = sections @ np.vstack([self.levels, thermal]) - balanced * boltzmann
        return absorption, balanced * wien, wien / (1 - boltzmann)


class Balance(Gas):
    """A state's medium at the frequency nodes, and its equations: one for each unknown but the density."""

    def __init__(self, state: Array, ejecta: Ejecta, freed: Array, expansion: Array) -> None:
        super().__init__(state)
        self.freed, self.line_rate = freed, 4 * np.pi / (PLANCK * LIGHT_SPEED * ejecta.time)
        absorption, emission, planck = self.continuum(FREQUENCY)
        tau, glow = hydrogen_lines(self.levels, LOWER, UPPER, ejecta.time)
        self.caught, self.added = np.array([tau, glow]) * escape(tau)
        keep, add = np.ones_like(planck), np.zeros_like(planck)
        keep[_LINE_NODE], add[_LINE_NODE] = 1 - self.caught, self.added
        extinction = absorption + expansion + THOMSON * self.electrons
        thermal = ejecta.thermalised * expansion
        self.medium = Medium(absorption + thermal, extinction, emission + thermal * planck, planck, keep, add, keep)
        self.cooling = 4 * np.pi * WEIGHT @ self.medium.emission

    def relaxed_departures(self, intensity: Array, recombination: Array, renewal: Array) -> Array:
        """The departure coefficients that the rates give if the field and the escape probabilities stay put.

        `renewal` is the rate at which gas from below replaces that at each radius.
        """
        collisions, blue = self.electrons * look_up(_COLLISIONS, self.temperature).T, intensity[_LINE_NODE]
        stimulated = self.added * LIGHT_SPEED**2 / (2 * PLANCK * FREQUENCY[_LINE_NODE, None] ** 3)
        collisional = collisions[:-LEVELS] * self.lte[UPPER]
        up = collisional + self.line_rate * (self.caught + stimulated) * blue / self.departure[LOWER]
        down = collisional + self.line_rate * (self.added + stimulated * blue) / self.departure[UPPER]
        up[0] += self._two_photon_absorption * self.lte[0]
        down[0] += _TWO_PHOTON * self.lte[1]
        flows = np.zeros((LEVELS, *self.lte.shape))
        flows[UPPER, LOWER], flows[LOWER, UPPER] = up, down
        three_body = collisions[-LEVELS:] * self.electrons * self.protons / self.lte
        losses = flows.sum(axis=0) / self.lte + three_body + _PHOTOIONISATION @ intensity
        gains = three_body + self._recombination(intensity)
        losses[0] += renewal
        gains[0] += renewal * self.departure[0] - self.hydrogen * recombination / self.lte[0]
        matrix = np.eye(LEVELS)[:, :, None] * losses - flows / self.lte[:, None]
        return np.linalg.solve(matrix.transpose(2, 0, 1), gains.T[:, :, None])[:, :, 0].T

    def _recombination(self, intensity: Array) -> Array:
        return _PHOTOIONISATION @ (self.medium.planck + self._boltzmann * (intensity - self.medium.planck))

    def residuals(self, intensity: Array, recombination: Array) -> Array:
        """Zero in balance. `recombination` is the rate at which the ionised fraction falls with time."""
        collisions = self.electrons * look_up(_COLLISIONS, self.temperature).T
        radiative = self.line_rate * (self.added - self.caught * intensity[_LINE_NODE])
        radiative[0] += _TWO_PHOTON * self.levels[1] - self._two_photon_absorption * self.levels[0]
        change = self.departure[UPPER] - self.departure[LOWER]
        rates = _INTO @ (radiative + collisions[:-LEVELS] * self.lte[UPPER] * change)
        rates += collisions[-LEVELS:] * self.electrons * self.protons * (1 - self.departure)
        rates[0] -= self.hydrogen * recombination
        rates = rates / self.lte + self._recombination(intensity) - self.departure * (_PHOTOIONISATION @ intensity)

        heating = 4 * np.pi * WEIGHT @ (self.medium.absorption * intensity)
        heating += hydrogen.RYDBERG * self.hydrogen * recombination - PLANCK * FREQUENCY[_LINE_NODE] @ radiative
        total = WEIGHT @ intensity
        others = [
            np.log((self.protons + self.freed) / self.electrons),
            heating / self.cooling - 1,
            np.log((WEIGHT * FREQUENCY) @ intensity / (total * _MEAN_PHOTON * self.radiation)),
            np.log(np.pi * total / (STEFAN_BOLTZMANN * self.radiation**4 * self.dilution)),
        ]
        return np.vstack([rates, *others])

    @property
    def _two_photon_absorption(self) -> Array:
        return 4 * _TWO_PHOTON * self.dilution**2 * np.exp(-_LYMAN_ALPHA / (BOLTZMANN * self.radiation))

    @cached_property
    def _boltzmann(self) -> Array:
        return np.exp(FREQUENCY[:, None] * (-PLANCK / (BOLTZMANN * self.temperature)))

    def intensity_slopes(self, intensity: Array) -> Array:
        """The derivatives of `residuals` by J, over (place, equation, frequency)."""
        slopes = np.zeros((len(self.cooling), DENSITY, len(FREQUENCY)))
        slopes[:, :LEVELS] = _PHOTOIONISATION * (self._boltzmann.T[:, None] - self.departure.T[:, :, None])
        slopes[:, TEMPERATURE] = 4 * np.pi * WEIGHT * (self.medium.absorption / self.cooling).T
        absorbed = self.line_rate * self.caught
        slopes[:, LOWER, _LINE_NODE] -= (absorbed / self.lte[LOWER]).T
        slopes[:, UPPER, _LINE_NODE] += (absorbed / self.lte[UPPER]).T
        slopes[:, TEMPERATURE, _LINE_NODE] += PLANCK * FREQUENCY[_LINE_NODE] * (absorbed / self.cooling).T
        slopes[:, DILUTION] = WEIGHT / (WEIGHT @ intensity)[:, None]
        slopes[:, RADIATION] = WEIGHT * FREQUENCY / ((WEIGHT * FREQUENCY) @ intensity)[:, None] - slopes[:, DILUTION]
        return slopes

    def recombination_slopes(self) -> Array:
        """The derivatives of `residuals` by `recombination`."""
        slopes = np.zeros((DENSITY, len(self.cooling)))
        slopes[0], slopes[TEMPERATURE] = -self.hydrogen / self.lte[0], hydrogen.RYDBERG * self.hydrogen / self.cooling
        return slopes
