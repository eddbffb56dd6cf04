"""A spectrum's axis as wavelengths in Å, and its flux and error per Å."""

from __future__ import annotations

import re

import numpy as np

from sngrid.observations.tables.table import Table
from sngrid.observations.tables.units import PER_FREQUENCY, PER_WAVELENGTH, unit_factor
from sngrid.observations.vocabulary import ROLES, split_name
from sngrid.physics.constants import ANGSTROM, LIGHT_SPEED, MAGNITUDES, PLANCK
from sngrid.physics.filters import AB_ZERO_POINT, MICROJANSKY
from sngrid.schema import Array

_NO_UNIT = r"(?i)|other|uncalibrated|arbitrary.*|relative|normali[sz]ed|scaled|counts?|ct|adu|dn|unknown|a|aa|cgs"
_AB = r"(?i)(mag)?\W*ab\W*(mag)?"
_NAMED_UNITS = {"fnu": "fnu", "abmag": "ABmag", "magab": "ABmag"} | dict.fromkeys(
    ("nufnu", "lambdaflambda", "lamflam", "νfν", "λfλ"), "erg/(s cm2)"
)

# For each kind of flux, its unit, and the factor and power of the wavelength in Å that make it a density per Å.
_DENSITIES = (
    (PER_WAVELENGTH, 1.0, 0),
    (PER_FREQUENCY, MICROJANSKY * LIGHT_SPEED / ANGSTROM, -2),
    ("erg/(s Angstrom)", 1.0, 0),
    ("erg/(s cm2)", 1.0, -1),
    ("photon/(s cm2 Angstrom)", PLANCK * LIGHT_SPEED / ANGSTROM, -1),
)
# Likewise each kind of axis that runs against the wavelength, and its product with the wavelength.
_RECIPROCALS = {"Hz": LIGHT_SPEED / ANGSTROM, "1/cm": 1 / ANGSTROM, "erg": PLANCK * LIGHT_SPEED / ANGSTROM}


def read_wavelength(table: Table, stated_unit: str) -> tuple[Array, bool]:
    """The wavelengths, and whether the file gives them as frequencies, wavenumbers or energies."""
    column = table.need("wavelength")
    values = table.numbers(column)
    values = 10 ** np.minimum(values, 99) if split_name(column)[0].startswith("log") else values
    if not (values > 0).any():
        raise table.error("there is no positive wavelength.", column)
    low, high = values[values > 0].min(), np.nanmax(values)
    unit = table.unit(column, "wavelength") or stated_unit or _likely_unit(low, high)
    if (factor := unit_factor(unit, "Angstrom")) and 300 < high * factor < 1e6:
        return values * factor, False
    for reciprocal, product in _RECIPROCALS.items():
        if (factor := unit_factor(unit, reciprocal)) and 300 < product / (low * factor) < 1e6:
            return product / (np.where(values > 0, values, np.nan) * factor), True
    remedy = "Give --unit wavelength=Angstrom, nm, um, Hz or the like."
    raise table.error(f"wavelengths of {low:g} to {high:g} {unit or 'with no unit'} are ambiguous. {remedy}", column)


def _likely_unit(low: float, high: float) -> str:
    """None for 1,000 to 2,600, the ultraviolet in Å or the infrared in nm, nor from 40,000, likelier an MJD."""
    if 0.05 < low < 3 and high < 30:
        return "um"
    if 90 < low < 1000 and high < 2600:
        return "nm"
    return "Angstrom" if low < 40_000 and high >= 2600 else "Hz" * bool(low > 1e13)


def read_flux(table: Table, wavelength: Array, reciprocal: bool, listed_unit: str) -> tuple[Array, Array]:
    """The flux and its error, with NaN for what is missing. With no unit, a flux along wavelengths is per Å."""
    column = table.need("flux")
    values = table.numbers(column)
    values = np.where(np.isin(values, (-99, -999, -9999)), np.nan, values)
    error, name = _error(table, values), split_name(column)[0]
    unit = table.unit(column, "flux") or listed_unit or _unit_in_header(table)
    if re.fullmatch(_NO_UNIT, unit):
        unit = _NAMED_UNITS.get(name.removeprefix("log").removeprefix("10"), "")
    if not unit and (reciprocal or name in ROLES["mag"]):
        raise table.error("its unit is unclear. Give --unit flux=flam, fnu, mJy, ABmag or the like.", column)
    if re.fullmatch(_AB, unit):
        values, unit = 10 ** (0.4 * (AB_ZERO_POINT - np.where(abs(values) < 90, values, np.nan))), PER_FREQUENCY
        error = error * values / MAGNITUDES
    elif name.startswith("log"):
        values = 10 ** np.minimum(values, 99)
        error = error * values * np.log(10)
    elif np.fmax.reduce(values) < 0:
        raise table.error("every flux is negative. If these are logarithms, name the column log_flux.", column)
    scale = _per_angstrom(table, column, unit, wavelength)
    error_column = table.find("flux_err")
    own = table.unit(error_column, "flux_err") if error_column else ""
    if error_column and not re.fullmatch(f"{_NO_UNIT}|mag|dex", own) and own != table.unit(column, "flux"):
        return values * scale, error * _per_angstrom(table, error_column, own, wavelength)
    return values * scale, error * scale


def _error(table: Table, flux: Array) -> Array:
    if column := table.find("flux_err") or table.find("mag_err"):
        return table.numbers(column)
    for role, power in (("variance", 0.5), ("inverse_variance", -0.5)):
        if column := table.find(role):
            values = table.numbers(column)
            return np.where(values > 0, values, np.nan) ** power
    names = table.frame.columns.tolist()
    unnamed = len(names) == 3 and (names[2] == "col3" or not table.named(*ROLES["wavelength"]))
    if unnamed and names[:2] == [table.find("wavelength"), table.find("flux")]:
        return _third_column(table, flux)
    return table.numbers(None)


def _third_column(table: Table, flux: Array) -> Array:
    """Some pipelines write the variance, which in CGS is smaller by many powers of ten."""
    third = table.numbers(table.frame.columns[2])
    third = np.where(third > 0, third, np.nan)
    if np.isfinite(third * flux).any() and (level := np.nanmedian(np.abs(flux))):
        for power in (1, 0.5):
            if 1e-5 < np.nanmedian(third) ** power / level < 10:
                return third**power
    table.notes.append("The third column does not look like an error and is not used.")
    return table.numbers(None)


def _unit_in_header(table: Table) -> str:
    """The first that is a flux density: a header's other units are those of the raw frame."""
    stated = table.text(table.find("flux_unit"), table.stated("flux_unit"))[0]
    units = re.split("[,;]", f"{table.meta.get('bunit', '')},{stated}")
    if table.comments.count("\n") < 20:  # and so not a copy of a FITS header
        units += re.findall(r"(?<![\w.])(?:1e-?\d+ )?(?:[munµ]?Jy\b|erg\S+Hz)", table.comments)
    return next((unit for unit in units if unit_factor(unit, PER_WAVELENGTH) or unit_factor(unit, PER_FREQUENCY)), "")


def _per_angstrom(table: Table, column: str, unit: str, wavelength: Array) -> Array | float:
    if not unit:
        return 1.0
    for target, constant, power in _DENSITIES:
        if factor := unit_factor(unit, target):
            return factor * constant * np.where(wavelength > 0, wavelength, np.nan) ** power
    raise table.error(f"{unit!r} is not a flux per wavelength or frequency. Give --unit flux=UNIT.", column)
