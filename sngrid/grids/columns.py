"""Text tables whose columns and units the user names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from sngrid.errors import InputError, unknown_name
from sngrid.grids.resampling import Series, bin_edges
from sngrid.physics.constants import PARSEC
from sngrid.schema import AXES, QUANTITIES, Array

TEXT_SUFFIXES = (".dat", ".txt", ".csv", ".tsv", ".ecsv")
UNITS = AXES | {name: unit for name, (dims, unit) in QUANTITIES.items() if dims}
LAYOUTS = ({"time", "luminosity"}, {"time", "wavelength", "sed"}, {"wavelength", "spectrum"})


def read_columns(source: Any, role: str) -> tuple[str, dict[str, tuple[Any, str]]]:
    import io

    import pandas as pd

    frame = (
        source
        if isinstance(source, pd.DataFrame)
        else pd.read_csv(io.BytesIO(source) if isinstance(source, bytes) else source)
    )
    return role, {name: (frame[name].to_numpy(), "") for name in frame}


def numbers(cells: Any, place: str) -> Array:
    return np.asarray(cells, float)


def convert(values: Array, unit: str, wanted: str, name: str, wavelength: Array | None = None) -> Array:
    """From an astropy unit, `dex(UNIT)`, `Mbol`, `ABmag` (both absolute) or `foe`. Per Hz needs the `wavelength`."""
    if unit == wanted:
        return values
    from astropy import units as u

    absolute = {"Mbol": u.M_bol, "ABmag": u.mag(u.AB * 4 * np.pi * (10 * PARSEC * u.cm) ** 2)}
    spellings = {"foe": 1e51 * u.erg, "B": 1e51 * u.erg, "days": u.d, "A": u.AA, "Msol": u.solMass, "Rsol": u.solRad}
    equivalent = u.spectral() if wavelength is None else u.spectral_density(wavelength * u.AA)
    try:
        return (values << u.Unit(absolute.get(unit, spellings.get(unit, unit)))).to_value(wanted, equivalent)
    except ValueError:
        raise InputError(f"{name} is in {unit!r}, which cannot be converted to {wanted}.") from None


def parse_columns(columns: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each quantity's column and unit, from `COLUMN[:UNIT]`. A column is a name, or a number counted from 1."""
    parsed = {}
    for quantity, text in columns.items():
        if quantity not in UNITS:
            raise unknown_name("quantity", quantity, UNITS)
        column, _, unit = (part.strip() for part in str(text).partition(":"))
        parsed[quantity] = (column, unit)
        convert(np.ones(1), unit or UNITS[quantity], UNITS[quantity], quantity, _density_axis(quantity, np.ones(1)))
    axes = {dim for quantity in parsed if quantity in QUANTITIES for dim in QUANTITIES[quantity][0]}
    if (
        axes != set(parsed) & set(AXES)
        or not any(map(set(parsed).issuperset, LAYOUTS))
        or {"time", "spectrum"} <= {*parsed}
    ):
        choices = "; ".join(" and ".join(sorted(layout)) for layout in LAYOUTS)
        raise InputError(f"Name the columns of one of these: {choices}. Temperature, radius and velocity go with time.")
    return parsed


def _density_axis(quantity: str, wavelength: Array | None) -> Array | None:
    return wavelength if quantity in ("sed", "spectrum") else None


def read_named(columns: Mapping[str, tuple[str, str]], content: bytes) -> dict[str, Series]:
    """One model's table. An SED has a row for each pair of a time and a wavelength."""
    _, table = read_columns(content, "the table")
    numbered = {str(number): cells for number, cells in enumerate(table.values(), 1)} | table
    values: dict[str, Array] = {}
    for quantity in (name for name in UNITS if name in columns):
        column, unit = columns[quantity]
        if not (
            key := next(
                (name for name in (column, *numbered) if name in numbered and name.lower() == column.lower()), None
            )
        ):
            raise unknown_name("column", column, table)
        cells, stated = numbered[key]
        axis = _density_axis(quantity, values.get("wavelength"))
        given = numbers(cells, f"column {column}")
        values[quantity] = convert(given, unit or stated or UNITS[quantity], UNITS[quantity], column, axis)
    return _series(values)


def _series(values: dict[str, Array]) -> dict[str, Series]:
    time, wavelength = values.pop("time", None), values.pop("wavelength", None)
    if wavelength is None:
        rows = slice(None, None, -1 if time is not None and time[0] > time[-1] else 1)
        return {name: Series(column[rows], np.asarray(time)[rows]) for name, column in values.items()}
    centres, column_of = np.unique(wavelength, return_inverse=True)
    if time is None:
        return {"spectrum": Series(values["spectrum"][np.argsort(wavelength)], edges=bin_edges(np.sort(wavelength)))}
    times, first, row_of = np.unique(time, return_index=True, return_inverse=True)
    if len(times) * len(centres) > 2 * len(time):
        raise InputError("its SED does not have the same wavelengths at every time")
    sed = np.full((len(times), len(centres)), np.nan)
    sed[row_of, column_of] = values.pop("sed")
    others = {name: Series(column[first], times) for name, column in values.items()}
    return others | {"sed": Series(sed, times, bin_edges(centres, log=True))}
