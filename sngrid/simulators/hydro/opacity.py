"""Rosseland opacity from OPAL (Iglesias & Rogers 1996) and Ferguson et al. 2005, with a floor for lines.

Diffusion uses the potential Φ = ∫ dE / κ, E being the radiation's energy density. Its difference between two zones
rises with the hotter one's temperature even across the recombination front, where κ changes a hundredfold.
"""

from functools import cache

import numpy as np

from sngrid.physics.constants import RADIATION
from sngrid.schema import Array
from sngrid.simulators.hydro.compiled import kernel

HYDROGEN = np.array([0.0, 0.03, 0.1, 0.35, 0.7])
LOG_DENSITY = np.linspace(-19.0, -5.0, 29)
LOG_TEMPERATURE = np.linspace(3.0, 6.0, 151)
ENERGY = RADIATION * 10 ** (4 * LOG_TEMPERATURE)
SOLAR_METALS = 0.02


@cache
def rosseland_table() -> Array:
    """Opacity in cm²/g at solar metallicity. Gas below 2,500 K is held there, since the ejecta form no dust."""
    import rm_tables

    log_t = np.maximum(LOG_TEMPERATURE, np.log10(2500))
    cube = 3 * (log_t - 6)
    density = 10 ** (np.clip(LOG_DENSITY[:, None] - cube, -8, 1) + cube)
    sources = [rm_tables.opacity(X=x, Z=SOLAR_METALS, cold="ferguson-g93", opal_set="GN93hz") for x in HYDROGEN]
    return np.array([source(10**log_t, density) for source in sources])


@kernel
def hydrogen_cell(hydrogen: float) -> tuple[int, float]:
    """The table's cell that holds a mass fraction of hydrogen, and the place within it."""
    k = min(max(int(np.searchsorted(HYDROGEN, hydrogen)) - 1, 0), HYDROGEN.size - 2)
    return k, (hydrogen - HYDROGEN[k]) / (HYDROGEN[k + 1] - HYDROGEN[k])


@kernel
def table_cell(value: float, nodes: Array) -> tuple[int, float]:
    """The cell of evenly spaced nodes that holds a value, and the place within it; the ends are held."""
    place = (value - nodes[0]) * ((nodes.size - 1) / (nodes[-1] - nodes[0]))
    place = min(place, nodes.size - 1.000001) if place > 0 else 0.0
    return int(place), place - int(place)


@kernel
def tabulate(table: Array, hydrogen: Array, floor: Array) -> Array:
    """Φ and 1/κ over (outer edge, density, temperature), taking 1/κ as linear in E between nodes."""
    n = hydrogen.size
    potential = np.empty((n, LOG_DENSITY.size, ENERGY.size, 2))
    for i in range(n):
        outer = min(i + 1, n - 1)
        k, x = hydrogen_cell(0.5 * (hydrogen[i] + hydrogen[outer]))
        least = 0.5 * (floor[i] + floor[outer])
        for d in range(LOG_DENSITY.size):
            row = potential[i, d]
            for t in range(ENERGY.size):
                row[t, 1] = 1 / max(least, (1 - x) * table[k, d, t] + x * table[k + 1, d, t])
            row[0, 0] = ENERGY[0] * row[0, 1]
            for t in range(1, ENERGY.size):
                row[t, 0] = row[t - 1, 0] + 0.5 * (ENERGY[t] - ENERGY[t - 1]) * (row[t, 1] + row[t - 1, 1])
    return potential


@kernel
def read_potential(potential: Array, edge: int, d: int, x: float, t: int, energy: float) -> tuple[float, float]:
    """Φ and 1/κ at an edge, a share `x` into density cell `d`, for an energy density in temperature cell `t`."""
    start = (1 - x) * potential[edge, d, t, 0] + x * potential[edge, d + 1, t, 0]
    low = (1 - x) * potential[edge, d, t, 1] + x * potential[edge, d + 1, t, 1]
    high = (1 - x) * potential[edge, d, t + 1, 1] + x * potential[edge, d + 1, t + 1, 1]
    width = ENERGY[t + 1] - ENERGY[t]
    inside = min(max(energy - ENERGY[t], 0.0), width)
    slope = low + (high - low) * inside / width
    return start + 0.5 * (low + slope) * inside + slope * (energy - ENERGY[t] - inside), slope


@kernel
def continuum_opacity(table: Array, hydrogen: float, density: float, temperature: float) -> float:
    """The opacity without its floor."""
    k, x = hydrogen_cell(hydrogen)
    d, y = table_cell(np.log10(density), LOG_DENSITY)
    t, z = table_cell(np.log10(temperature), LOG_TEMPERATURE)
    total = 0.0
    for a, share in ((k, 1 - x), (k + 1, x)):
        for b, part in ((d, 1 - y), (d + 1, y)):
            total += share * part * ((1 - z) * table[a, b, t] + z * table[a, b, t + 1])
    return total
