"""One model, from its parameters to its light curve."""

from dataclasses import replace
from typing import Any

import numpy as np

from sngrid.errors import InputError
from sngrid.physics.constants import DAY, SOLAR_MASS, SOLAR_RADIUS, YEAR
from sngrid.schema import Array, Parameter, check_range, in_unit
from sngrid.simulators.hydro.evolution import evolve
from sngrid.simulators.hydro.lightcurve import observe
from sngrid.simulators.hydro.progenitor import Mixing, red_supergiant
from sngrid.simulators.hydro.stellar_profile import stellar_profile
from sngrid.simulators.hydro.wind import attach_wind
from sngrid.simulators.hydro.zones import Profile, divide

ZONES = 300
END = 440 * DAY  # day 400 after the latest first light
OPTIONS = (
    Parameter("progenitor_radius", "solRad", 100, 1400),
    Parameter("envelope_mass", "solMass", 2, 25),
    Parameter("nickel_mixing", "", 0, 1),
    Parameter("zones", "", 50, 2400),
)


def explode(
    star: Profile, nickel_mass: float, explosion_energy: float, wind: tuple[float, float, float] | None, zones: int
) -> dict[str, Array]:
    """The stored quantities. `wind` holds the mass-loss rate, beta and the outer radius, in the parameters' units."""
    surface = star.radius[-1]
    profile = star if wind is None else attach_wind(star, wind[0] * SOLAR_MASS / YEAR, *wind[1:])
    history = evolve(divide(profile, surface, nickel_mass * SOLAR_MASS, zones), explosion_energy * 1e51, END)
    return observe(history, surface) | {
        "ejecta_mass": np.array(star.mass.sum() / SOLAR_MASS),
        "progenitor_radius": np.array(surface / SOLAR_RADIUS),
    }


def _checked(options: dict[str, Any]) -> dict[str, float]:
    values = {}
    for option in OPTIONS:
        if options.get(option.name) is not None:
            value = in_unit(options[option.name], option.unit, option.name)
            if value.size != 1:
                raise InputError(f"{option.name} takes one number for all the models of a call.")
            check_range(option.name, value, option.low, option.high, option.unit)
            values[option.name] = value.item()
    return values


def run(
    zams_mass: float,
    nickel_mass: float,
    explosion_energy: float,
    mass_loss_rate: float,
    wind_beta: float,
    csm_radius: float,
    profile: Any = None,
    **options: Any,
) -> dict[str, Array]:
    """Explode the red supergiant of `zams_mass`, as changed by the options, or the star in the table `profile`."""
    values = _checked(options)
    zones = int(values.pop("zones", ZONES))
    if profile is None:
        mixing = replace(Mixing(), nickel=values.pop("nickel_mixing", Mixing.nickel))
        star = red_supergiant(zams_mass, mixing, **values)
    elif values:
        raise InputError(f"A profile is the whole star, so {' and '.join(values)} cannot be set with it.")
    else:
        star = stellar_profile(profile)
    if csm_radius <= 1.001 * star.radius[-1]:
        raise InputError(f"csm_radius = {csm_radius:g} cm lies inside the star, of radius {star.radius[-1]:g} cm.")
    return explode(star, nickel_mass, explosion_energy, (mass_loss_rate, wind_beta, csm_radius), zones)
