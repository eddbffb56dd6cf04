"""From the solver's steps to what a distant observer sees, on the grid's times."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sngrid.physics.constants import DAY, KILOMETRE, LIGHT_SPEED
from sngrid.schema import FIRST_LIGHT, Array
from sngrid.simulators.hydro.evolution import History
from sngrid.simulators.interface import SimulationError


def _times(first: float, last: float, count: int) -> Array:
    """Days that are geometric at first and evenly spaced after about day 30."""
    return 30 * np.log1p(np.exp(np.linspace(np.log(np.expm1(first / 30)), np.log(np.expm1(last / 30)), count)))


TIME = _times(0.1, 400.0, 360).round(4)
FINE = _times(0.08, 405.0, 4000)
SMOOTHING = 5  # steps of FINE: 2.4% of the time at first and 0.7 d later, which hides the passage of single zones


def observe(history: History, surface: float) -> dict[str, Array]:
    """Luminosity, radius and velocity at `TIME` days from first light, and the delay of first light."""
    arrival = (history.time - (history.outer_radius - surface) / LIGHT_SPEED) / DAY
    middle = 0.5 * (arrival[1:] + arrival[:-1])
    luminosity = np.diff(history.radiated) / (np.diff(arrival) * DAY)
    first = int(np.argmax(luminosity > FIRST_LIGHT))
    if first == 0:
        raise SimulationError(f"the luminosity never rises through {FIRST_LIGHT:g} erg/s")
    rise = slice(first - 1, first + 1)
    delay = np.interp(FIRST_LIGHT, luminosity[rise], middle[rise])
    fine = {
        "luminosity": np.gradient(np.interp(FINE + delay, arrival, history.radiated), FINE * DAY),
        "radius": np.interp(FINE + delay, arrival, history.radius),
        "velocity": np.interp(FINE + delay, arrival, history.velocity) / KILOMETRE,
    }
    fine["velocity"] = np.maximum(fine["velocity"], 10.0)  # an unshocked wind's own speed
    curves = {name: np.interp(TIME, FINE, gaussian_filter1d(v, SMOOTHING, mode="nearest")) for name, v in fine.items()}
    return curves | {"first_light_delay": np.array(delay), "energy_error": np.array(history.energy_error)}
