"""The photosphere's radius and velocity."""

import numpy as np

from sngrid.schema import Array
from sngrid.simulators.hydro.compiled import kernel
from sngrid.simulators.hydro.opacity import continuum_opacity
from sngrid.simulators.hydro.step import State
from sngrid.simulators.hydro.zones import Zones

LEAST_OPACITY = 3e-3  # cm²/g: with less, the temperature rises as the plateau ends, while real supernovae redden


@kernel
def photosphere(zones: Zones, table: Array, state: State) -> tuple[float, float]:
    """Means of radius and velocity weighted by exp(-1.5 τ) dτ, whose mean depth is 2/3.

    Unlike the surface at τ = 2/3, they move smoothly from zone to zone and stay finite in transparent ejecta.
    """
    n = zones.mass.size
    core = 0.3 * state.radius[n // 4]  # softens the column through the very centre
    seen, radius, velocity = 1.0, 0.0, 0.0
    for i in range(n - 1, -1, -1):
        r, width = 0.5 * (state.radius[i] + state.radius[i + 1]), state.radius[i + 1] - state.radius[i]
        opacity = max(
            continuum_opacity(table, zones.hydrogen[i], state.density[i], state.temperature[i]), LEAST_OPACITY
        )
        depth = 1.5 * opacity * state.density[i] * width / (1 + (core / r) ** 2)
        stopped = -np.expm1(-depth)
        inward = 1 / depth - (1 - stopped) / stopped if depth > 1e-3 else 0.5
        radius += seen * stopped * (state.radius[i + 1] - inward * width)
        velocity += seen * stopped * ((1 - inward) * state.velocity[i + 1] + inward * state.velocity[i])
        seen *= 1 - stopped
        if seen < 1e-5:
            break
    return radius / (1 - seen), velocity / (1 - seen)
