"""Red supergiants that are continuous in initial mass, with the masses and radii of Sukhbold et al. 2016."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import expit

from sngrid.physics.constants import SOLAR_MASS, SOLAR_RADIUS
from sngrid.simulators.hydro.zones import Profile

# Initial mass, then final mass, helium core and radius, in solar units.
SUKHBOLD = np.array(
    [
        (9, 8.746, 1.57, 412),
        (11, 10.689, 2.82, 569),
        (14, 12.080, 3.95, 783),
        (15, 12.603, 4.35, 842),
        (17, 14.302, 5.02, 908),
        (19, 15.503, 5.80, 1021),
    ]
)
STRUCTURE = PchipInterpolator(SUKHBOLD[:, 0], SUKHBOLD[:, 1:])
MASS_CUT = 1.4  # solar masses
SURFACE_DENSITY = 1e-10  # g/cm³


@dataclass(frozen=True)
class Mixing:
    """The constants that stand in for Rayleigh-Taylor mixing and for lines; `benchmarks/calibration.py` fits them."""

    core_size: float = 0.015
    """The helium core's radius, as a share of the star's. A real core is far smaller, but in one dimension its reverse
    shock leaves a slow, dense centre that mixing would destroy, and the fall from the plateau then has two steps."""
    width: float = 0.19
    """The solar masses over which the composition changes."""
    nickel: float = 0.29
    """The share of the hydrogen envelope that 56Ni reaches."""
    opacity_floor: float = 0.01
    """The least opacity, in cm²/g. The data ask for no more in the metal-rich core than in the envelope."""


def red_supergiant(
    zams_mass: float, mixing: Mixing, progenitor_radius: float | None = None, envelope_mass: float | None = None
) -> Profile:
    """A star from values in solar units.

    The core's density falls as the cube of radius. The envelope's law is fitted to the same stellar models.
    """
    final_mass, core, radius = STRUCTURE(zams_mass)
    radius = radius if progenitor_radius is None else progenitor_radius
    envelope = final_mass - core if envelope_mass is None else envelope_mass
    surface = radius * SOLAR_RADIUS

    edges = np.append(np.geomspace(mixing.core_size, 0.5, 1500)[:-1], 1 - np.geomspace(0.5, 1e-5, 1500))
    edges[-1] = 1.0
    x, volume = 0.5 * (edges[1:] + edges[:-1]), 4 * np.pi / 3 * np.diff(edges**3) * surface**3
    size = np.log(radius / 800)
    shape = volume * x ** -(1.41 + 0.62 * size) * (1 - x) ** (0.54 - 0.91 * size) / (1 + (0.015 / (1 - x)) ** 4)
    outer = SURFACE_DENSITY * volume / SOLAR_MASS
    mass = np.append(np.full(500, (core - MASS_CUT) / 500), outer + (envelope - outer.sum()) * shape / shape.sum())

    def within(boundary: float) -> np.ndarray:
        return expit((boundary - (MASS_CUT + np.cumsum(mass) - mass / 2)) / mixing.width)

    return Profile(
        radius=surface * np.append(mixing.core_size * np.geomspace(0.1, 1, 501)[:-1], edges),
        mass=mass * SOLAR_MASS,
        hydrogen=(0.66 - 0.008 * (zams_mass - 14)) * (1 - within(core)),
        floor=np.full(mass.size, mixing.opacity_floor),
        nickel=within(core + mixing.nickel * envelope),
    )
