"""Magnitudes and fluxes, with their errors and limits, as AB microjansky."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sngrid.observations.photometry.bands import Band
from sngrid.observations.tables.table import Table
from sngrid.observations.tables.units import PER_FREQUENCY, PER_WAVELENGTH, unit_factor
from sngrid.observations.vocabulary import ERROR_NAMES, ROLES, split_name
from sngrid.physics.filters import AB_ZERO_POINT, load_filter
from sngrid.schema import Array

PER_MAGNITUDE = 0.4 * np.log(10)
_LIMIT_WORDS = r"(upper[ _-]?)?lim(its?)?\b|non[ _-]?det|u?l$|upper$|[<>]$"
_ONE_SIDED = re.compile(r"(?i)(?<![a-z])(lo|low|lower|hi|high|up|upper|down|plus|minus)(?![a-z])|[+-]$")


@dataclass
class Brightness:
    """A limit's flux is the limit. An error is NaN if it is absent, and negative if it is marked as missing."""

    flux: Array
    error: Array
    limit: Array

    def fill(self, rows: Array, other: Brightness) -> None:
        self.flux, self.error = np.where(rows, other.flux, self.flux), np.where(rows, other.error, self.error)
        self.limit = np.where(rows, other.limit, self.limit)


def read_brightness(table: Table, codes: Array, bands: list[Band]) -> Brightness:
    """From a row's flux if it has one in a known unit, else from its magnitude, else from its limiting magnitude."""
    offsets = [load_filter(band.curve).vega_offset if band.curve and band.system == "vega" else 0 for band in bands]
    zeros = 10 ** (0.4 * (AB_ZERO_POINT - np.array(offsets)))
    zero = zeros.take(codes) if np.ptp(zeros) else zeros[0]
    flagged, depth = _limit_flags(table)
    mag, flux = table.find("mag"), table.find("flux")
    if not (mag or flux or depth):
        table.need("mag")
    found = _from_magnitudes(table, mag, zero, flagged) if mag else None
    if flux and (fluxes := _from_fluxes(table, flux, codes, bands, zero, flagged)):
        if found is None:
            found = fluxes
        else:
            says_more = found.limit | np.isnan(fluxes.error) | bool(table.options.systems)
            found.fill(np.isfinite(fluxes.flux) & ~(np.isfinite(found.flux) & says_more), fluxes)
    if depth:
        limits = _from_magnitudes(table, depth, zero, np.ones(len(codes), bool))
        found = found or limits
        found.fill(np.isnan(found.flux), limits)
    assert found is not None
    return found


def _limit_flags(table: Table) -> tuple[Array, str | None]:
    """The rows marked as limits, and the column of limiting magnitudes. A column named `limit` may be either."""
    flag, depth = table.find("upper_limit"), table.find("limiting_mag")
    if flag and pd.api.types.is_numeric_dtype(table.frame[flag]) and table.frame[flag].max() > 5:
        flag, depth = None, depth or flag
    flagged = table.flags(flag)
    for name in table.frame.select_dtypes(bool) if flag is None else ():
        flagged = flagged | (table.flags(name) & bool(re.search("(?i)upper|limit|non_?det", name)))
    if detected := table.find("detected"):
        flagged = flagged | (~table.flags(detected) & table.matches(detected, "."))
    for status in table.named(*ROLES["status"]):
        flagged = flagged | table.matches(status, _LIMIT_WORDS)
    return flagged, depth


def _error_column(table: Table, role: str, value: str) -> str | None:
    """By name, or else by place. A bare `err` belongs to the magnitude or flux before it, where a table has both."""
    column = table.find(role)
    bare = column and role not in table.options.columns and split_name(column)[0] in ERROR_NAMES
    return table.error_after(value) if not column or (bare and table.find("mag") and table.find("flux")) else column


def _cells(table: Table, column: str, error_column: str | None) -> tuple[Array, Array, Array]:
    """Values, errors and the marks of limits. A word such as `limit` may stand in place of an error."""
    values, inline, marked = table.measured(column)
    if error_column is None:
        return values, np.array(inline), marked
    if not pd.api.types.is_numeric_dtype(table.frame[error_column]):
        words = table.matches(error_column, _LIMIT_WORDS)
        cells = [cell.strip("()± ") for cell in np.where(words, "", table.text(error_column))]
        marked, table = marked | words, table.with_column(error_column, cells)
    error = table.numbers(error_column)
    if (other := table.error_after(error_column)) and all(map(_ONE_SIDED.search, (error_column, other))):
        error = (abs(error) + abs(table.numbers(other))) / 2
    return values, error if np.isnan(inline).all() else np.where(np.isnan(error), inline, error), marked


def _from_magnitudes(table: Table, column: str, zero: Array, flagged: Array) -> Brightness:
    error_column = _error_column(table, "mag_err", column) if column == table.find("mag") else None
    mag, error, marked = _cells(table, column, error_column)
    if not error_column and (ratio := table.first("snr", "signaltonoise")):
        error = 1 / (PER_MAGNITUDE * np.where(table.numbers(ratio) > 0, table.numbers(ratio), np.nan))
    valid = (mag > 0) & (mag < 50)
    if not valid.all() and ((mag < -10) & (mag > -30)).sum() > valid.sum() and not table.find("flux"):
        raise table.error("these look like absolute magnitudes. A fit needs apparent ones.", column)
    factor = _error_scale(table, error_column, error, flagged) if error_column else 1.0
    flux = mag * -PER_MAGNITUDE  # and in place from here, which halves the time of a long table
    flux[~valid] = np.nan
    np.exp(flux, out=flux)
    flux *= zero
    flux_error = error * (factor * PER_MAGNITUDE)
    flux_error[error >= min(99, 9 / factor)] = -1
    flux_error *= flux
    return Brightness(flux, flux_error, flagged | marked)


def _error_scale(table: Table, column: str, error: Array, flagged: Array) -> float:
    """Magnitudes per unit. Errors in whole numbers are hundredths or thousandths, as journals print them."""
    unit = table.unit(column, "mag_err")
    factor = 1.0 if re.fullmatch(r"(?i)|(ab|vega)? ?(mag\w*)?(\(ab\))?", unit) else unit_factor(unit, "mag")
    no_fractions = not unit and not ((error > 0) & (error < 1)).any()
    whole = no_fractions and ((error >= 1) & (error < 90) & ~flagged & (error % 1 == 0)).any()
    if factor is None or whole:
        remedy = "Give --unit mag_err=cmag for hundredths of a magnitude, mmag for thousandths, or mag."
        raise table.error(f"the errors' unit is unclear. {remedy}", column)
    return factor


def _from_fluxes(
    table: Table, column: str, codes: Array, bands: list[Band], zero: Array, flagged: Array
) -> Brightness | None:
    """None if the fluxes have no unit but there are magnitudes to use."""
    unit, error_column = table.unit(column, "flux"), _error_column(table, "flux_err", column)
    if (scale := _unit_scale(table, unit, codes, bands)) is not None:
        _check_systems(table, bands)
    elif (points := _zero_points(table, unit)) is not None:
        scale = zero * 10 ** (-0.4 * points)
    elif table.find("mag"):
        return None
    else:
        fault = f"unknown unit {unit!r}" if unit else "the flux has no unit or zero point"
        remedy = "Give --unit flux=mJy, or another unit, or a zero point as in --unit flux=zp27.5."
        raise table.error(f"{fault}. {remedy}", column)
    flux, error, marked = _cells(table, column, error_column)
    error_unit = table.unit(error_column, "flux_err") if error_column else ""
    error_scale = _unit_scale(table, error_unit, codes, bands) if error_unit not in ("", unit) else None
    # A flux flagged as undetected is a measurement, and not a limit, if it is too near zero to be one.
    near_zero = (flux < 2 * error) & (flux != error) & ~(table.numbers(table.find("limit_sigma")) > 0) & ~marked
    measured = (error > 0) & ((flux <= 0) | near_zero)
    absent = np.isin(flux, (-999, -9999, -99999)) | (np.isin(flux, (-99, 0, 99, 999)) & ((flux == error) | (error < 0)))
    error = error * (scale if error_scale is None else error_scale)
    return Brightness(np.where(absent, np.nan, flux * scale), error, (flagged | marked) & ~measured)


def _zero_points(table: Table, unit: str) -> Array | float | None:
    """From a unit such as `zp27.5`, or else from a column, or else from the header."""
    column = table.find("zero_point")
    if given := re.fullmatch(
        r"(?i)zp\s*=?\s*(\d+\.?\d*)", unit or ("" if column else f"zp{table.stated('zero_point')}")
    ):
        return float(given[1])
    points = table.numbers(column)
    return np.where((points > -9) & (points < 90), points, np.nan) if column else None


def _unit_scale(table: Table, unit: str, codes: Array, bands: list[Band]) -> Array | float | None:
    """Microjansky per unit of flux, where the unit may also stand in a column or the header."""
    if not unit:
        unit_codes, words = table.words(table.find("flux_unit"), table.stated("flux_unit"))
        factors = np.array([unit_factor(word, PER_FREQUENCY) or np.nan for word in words])
        if np.isfinite(factors).any():
            return factors[unit_codes]
        unit = words[0]
    if factor := unit_factor(unit, PER_FREQUENCY):
        return factor
    if factor := unit_factor(unit, PER_WAVELENGTH):
        curves = [load_filter(band.curve) if band.curve else None for band in bands]
        responses = np.array([curve.weights(curve.wavelength).sum() if curve else np.nan for curve in curves])
        return factor * responses[codes]
    return None


def _check_systems(table: Table, bands: list[Band]) -> None:
    """Flux densities are on no magnitude system, so an option that sets one must not pass as if it had worked.

    The bands of a table that was read before get back the systems that their magnitudes had.
    """
    taken = table.meta.get("bands taken", {})
    for n, band in enumerate(bands if not table.find("mag") else ()):
        system = taken.get(band.name, {}).get("system", "ab")
        if table.options.systems.get(band.name, table.options.systems.get("*", system)) not in system:
            raise table.error(f"band {band.name} is a flux density already. Give --system with the file of magnitudes.")
        bands[n] = replace(band, system=system)
