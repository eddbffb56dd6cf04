"""Circumstellar matter: a wind that accelerates by a beta law (Moriya et al. 2018)."""

import numpy as np

from sngrid.physics.constants import KILOMETRE
from sngrid.simulators.hydro.progenitor import SURFACE_DENSITY
from sngrid.simulators.hydro.zones import COLD, Profile

TERMINAL_SPEED = 10 * KILOMETRE
# The density halves at the outer radius and then falls by this power. A sharp edge would put a step into the light
# curve when the shock leaves the wind, which real supernovae do not show.
TAPER, REACH = 8, 1.7


def attach_wind(star: Profile, mass_loss_rate: float, beta: float, outer_radius: float) -> Profile:
    """The star with a wind of its surface composition, in CGS. It starts at a red supergiant's surface density."""
    surface = star.radius[-1]
    radius = surface + np.geomspace(1e-5 * surface, REACH * outer_radius - surface, 2000)
    width = np.diff(radius, prepend=surface)
    start = mass_loss_rate / (4 * np.pi * surface**2 * SURFACE_DENSITY)
    middle = radius - width / 2
    speed = start + (TERMINAL_SPEED - start) * (1 - surface / middle) ** beta
    return Profile(
        np.append(star.radius, radius),
        np.append(star.mass, mass_loss_rate * width / speed / (1 + (middle / outer_radius) ** TAPER)),
        np.pad(star.hydrogen, (0, radius.size), mode="edge"),
        np.pad(star.floor, (0, radius.size), mode="edge"),
        np.pad(star.nickel, (0, radius.size)),
        None if star.temperature is None else np.pad(star.temperature, (0, radius.size), constant_values=COLD),
        star.mass_cut,
    )
