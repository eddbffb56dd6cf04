"""What is known of a supernova besides its data: from the file, then an objects table, then the options."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sngrid.errors import InputError, unknown_name
from sngrid.observations.vocabulary import object_key
from sngrid.physics.constants import KILOMETRE, LIGHT_SPEED
from sngrid.physics.distances import luminosity_distance
from sngrid.priors import Prior, fixed, lomax, normal
from sngrid.schema import Parameter, in_unit

DISTANCE = Parameter("distance", "Mpc", 0.01, 1e5)
HOST_EBV = Parameter("host_ebv", "mag", 0.0, 2.0)
EXPLOSION_TIME = Parameter("explosion_time", "MJD", -1e4, 1e5)
PECULIAR_REDSHIFT = 300 * KILOMETRE / LIGHT_SPEED
# The hosts of 330 Type II supernovae in ZTF's local census: 10% above 0.23 mag, 5% above 0.43 and 2% above 0.66.
HOST_SHAPE, HOST_SCALE = 2.5, 0.17
_LIMITS = {"redshift": (-0.003, 5.0), "mw_ebv": (0.0, 5.0)}


@dataclass(frozen=True)
class Facts:
    """None where nothing is known. `distance` and `host_ebv` are (value, sigma); `explosion_time` is (first, last)."""

    redshift: float | None = None
    mw_ebv: float | None = None
    distance: tuple[float, float] | None = None
    host_ebv: tuple[float, float] | None = None
    explosion_time: tuple[float, float] | None = None

    def host_prior(self) -> Prior:
        """If nothing is known: most Type II supernovae are little reddened, and a few much."""
        return lomax(HOST_SHAPE, HOST_SCALE, HOST_EBV) if self.host_ebv is None else normal(*self.host_ebv, HOST_EBV)

    def distance_prior(self, cosmology: Any = None) -> Prior:
        """The stated distance, or the redshift's, give or take a peculiar velocity until that is under 1%."""
        if self.distance is not None:
            return normal(*self.distance, DISTANCE)
        redshift = max(self.redshift or 0.0, 1e-4)
        near, far = luminosity_distance(np.array([redshift, redshift + PECULIAR_REDSHIFT]), cosmology).tolist()
        return fixed(near) if far < 1.01 * near else normal(near, far - near, Parameter("distance", "Mpc", 0.5, 1e5))


def _numbers(name: str, value: Any, unit: str, most: int) -> list[float]:
    value = getattr(value, "mjd", value)  # an astropy Time
    several = isinstance(value, list | tuple) or np.ndim(value)
    parts = value.split(",") if isinstance(value, str) else value if several else [value]
    numbers = np.hstack([[], *(in_unit(getattr(part, "mjd", part), unit, name) for part in parts)]).tolist()
    if not 1 <= len(numbers) <= most or not np.isfinite(numbers).all():
        raise InputError(f"{name} takes {'one number' if most == 1 else 'one or two numbers'}, not {value!r}.")
    return numbers


def _stated(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row of an objects table, as options."""
    row = {name: value for name, value in row.items() if pd.notna(value)}
    stated = {name: row[name] for name in _LIMITS if name in row}
    stated |= {name: (row[name], row.get(f"{name}_err", 0.0)) for name in ("distance", "host_ebv") if name in row}
    window = [row[name] for name in ("explosion_time_first", "explosion_time_last") if name in row]
    if len(window) == 1:
        raise InputError(f"{row.get('object')} has one end of its explosion window; give both or neither.")
    return stated | ({"explosion_time": window} if window else {})


def gather_facts(name: str, attrs: Mapping[str, Any], objects: pd.DataFrame | None, **options: Any) -> Facts:
    """`attrs` are those of the data as read, and the options are the fields of `Facts`, as numbers or text."""
    known = _stated(attrs.get("objects", {}).get(name, {}))
    if objects is not None:
        rows = objects[objects["object"].map(object_key) == object_key(name)]
        if rows.empty:
            near = unknown_name("object", name, objects["object"][:30])
            raise InputError(f"{objects.attrs.get('source', 'The objects table')}: {near} Name the data with --object.")
        known |= _stated(rows.iloc[0].to_dict())
    known |= {key: value for key, value in options.items() if value is not None}
    facts: dict[str, Any] = {}
    for key, value in known.items():
        if key in _LIMITS:
            (facts[key],), (low, high) = _numbers(key, value, "mag" * (key == "mw_ebv"), 1), _LIMITS[key]
            if not low <= facts[key] <= high:
                raise InputError(f"{key} of {name} is {facts[key]:g}; it must be from {low:g} to {high:g}.")
        else:
            numbers = _numbers(key, value, {"distance": "Mpc", "host_ebv": "mag"}.get(key, "d"), 2)
            facts[key] = (*numbers, numbers[0] if key == "explosion_time" else 0.0)[:2]
    return Facts(**facts)
