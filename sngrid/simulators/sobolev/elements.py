"""The elements other than hydrogen, and the composition of the ejecta."""

import numpy as np

from sngrid.physics.constants import ATOMIC_MASS
from sngrid.schema import Array

STAGES = 4

# Atomic number, weight, solar abundance (Asplund et al. 2009), three ionisation energies in eV (NIST) and the weight
# of the fourth stage's ground level. Helium has no fourth stage: its third energy only keeps that one empty.
_TABLE = np.array(
    [
        (2, 4.003, 10.93, 24.587, 54.418, 200.0, 1),  # He
        (6, 12.01, 8.43, 11.26, 24.383, 47.888, 2),  # C
        (7, 14.01, 7.83, 14.534, 29.601, 47.445, 1),  # N
        (8, 16.0, 8.69, 13.618, 35.121, 54.936, 2),  # O
        (10, 20.18, 7.93, 21.565, 40.963, 63.423, 4),  # Ne
        (11, 22.99, 6.24, 5.139, 47.286, 71.62, 5),  # Na
        (12, 24.31, 7.6, 7.646, 15.035, 80.144, 4),  # Mg
        (13, 26.98, 6.45, 5.986, 18.829, 28.448, 1),  # Al
        (14, 28.09, 7.51, 8.152, 16.346, 33.493, 2),  # Si
        (16, 32.06, 7.12, 10.36, 23.338, 34.86, 2),  # S
        (18, 39.95, 6.4, 15.76, 27.63, 40.735, 4),  # Ar
        (19, 39.1, 5.03, 4.341, 31.625, 45.803, 5),  # K
        (20, 40.08, 6.34, 6.113, 11.872, 50.913, 4),  # Ca
        (21, 44.96, 3.15, 6.561, 12.8, 24.757, 1),  # Sc
        (22, 47.87, 4.95, 6.828, 13.575, 27.492, 4),  # Ti
        (23, 50.94, 3.93, 6.746, 14.634, 29.311, 5),  # V
        (24, 52.0, 5.64, 6.767, 16.486, 30.959, 4),  # Cr
        (25, 54.94, 5.43, 7.434, 15.64, 33.668, 1),  # Mn
        (26, 55.85, 7.5, 7.902, 16.199, 30.651, 6),  # Fe
        (27, 58.93, 4.99, 7.881, 17.084, 33.5, 9),  # Co
        (28, 58.69, 6.22, 7.64, 18.169, 35.187, 10),  # Ni
        (38, 87.62, 2.87, 5.695, 11.03, 42.884, 4),  # Sr
        (56, 137.3, 2.18, 5.212, 10.004, 35.844, 4),  # Ba
    ]
)
ATOMIC_NUMBER = _TABLE[:, 0].astype(int)
IONISATION_ENERGY = _TABLE[:, 3:6]
LAST_STAGE_WEIGHT = _TABLE[:, 6]

HYDROGEN_PER_GRAM = 0.5488 / (1.008 * ATOMIC_MASS)
_PROCESSED = [0.4344, 2.22e-4, 1.037e-2, 1.74e-4]
"""Mass fractions of He, C, N and O in CNO equilibrium, as in Vogl et al. 2020."""
_SOLAR_HYDROGEN = 0.7381


def atoms_per_gram(metallicity: float) -> Array:
    """For each element. Metallicity scales the solar mass fractions of those beyond oxygen."""
    weight = _TABLE[:, 1]
    fraction = metallicity * _SOLAR_HYDROGEN * weight / 1.008 * 10 ** (_TABLE[:, 2] - 12)
    fraction[: len(_PROCESSED)] = _PROCESSED
    return fraction / (weight * ATOMIC_MASS)
