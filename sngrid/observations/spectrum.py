"""One spectrum, from a table of wavelength and flux."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sngrid.observations.objects import add_stated_facts
from sngrid.observations.table import Table, to_flag, to_number, to_text
from sngrid.observations.times import stated_time
from sngrid.observations.units import PER_FREQUENCY, PER_WAVELENGTH, unit_factor
from sngrid.observations.vocabulary import ROLES, split_name
from sngrid.physics.constants import ANGSTROM, LIGHT_SPEED
from sngrid.physics.filters import MICROJANSKY
from sngrid.schema import Array

_REST_FRAME = r"(?i)de-?redshifted|redshift[ -]corrected|(in|to) (the )?rest[ -]?frame|rest[ -]?(frame )?wave"
_NO_UNIT = r"(?i)|other|uncalibrated|arbitrary.*|relative|normali[sz]ed|scaled|counts?|ct|adu|dn|unknown|a|aa|cgs"


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Flux per Å at ascending wavelengths in Å, in the frame and medium of its file. Gaps have no samples.

    The flux is in erg/s/cm²/Å only if the file says so: archives often hold it scaled. What is unknown is NaN.
    """

    object: str
    mjd: float
    wavelength: Array
    flux: Array
    flux_err: Array
    frame: str = "observer"
    dereddened: bool = False
    medium: str = "air"
    redshift: float = np.nan
    source: str = ""
    left_out: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def vacuum_wavelength(self) -> Array:
        """With the refractive index of Edlén 1966 above 2,000 Å. A file that names no medium is taken to be in air."""
        if self.medium == "vacuum":
            return self.wavelength
        square = (1e4 / np.maximum(self.wavelength, 2000)) ** 2
        refractivity = 8.34213e-5 + 2.40603e-2 / (130 - square) + 1.5997e-4 / (38.9 - square)
        return self.wavelength * (1 + np.where(self.wavelength > 2000, refractivity, 0))

    def to_frame(self) -> pd.DataFrame:
        names = ("object", "mjd", "wavelength", "flux", "flux_err", "frame", "dereddened")
        return pd.DataFrame({name: getattr(self, name) for name in names})


def unnamed_columns(table: Table) -> bool:
    """Whether a table is all numbers, under no names that say what they are."""
    first = [table.frame[name] for name in table.frame.columns[:2]]
    numeric = [
        cells.dtype.kind in "fi" or any(to_number(str(x)) is not None for x in cells.iloc[:20].dropna())
        for cells in first
    ]
    return numeric == [True, True] and not any(map(table.find, ("time", "object", "band", "mag", "redshift")))


def to_spectrum(table: Table, listed: dict[str, Any] | None = None) -> Spectrum:
    """`listed` is what a collection's table says, by role. It overrides the header, and options override both."""
    listed = {role: value for role, value in (listed or {}).items() if to_text(value)}
    table = _with_roles(table)
    column, flux_column = table.need("wavelength"), table.need("flux")

    def said(role: str) -> str:
        cell = table.frame[name].iloc[0] if (name := table.find(role)) else None
        return to_text(listed.get(role)) or to_text(cell) or to_text(table.stated(role))

    wavelength = _wavelength(table, column, said("wavelength_unit"))
    flux = table.numbers(flux_column)
    error = _error(table, flux)
    scale = _per_angstrom(table, flux_column, "flux", listed.get("flux_unit", ""), wavelength) * (
        to_number(said("flux_scale") or "1") or 1
    )
    error_column = table.find("flux_err")
    own_unit = error_column and table.unit(error_column, "flux_err") not in ("", table.unit(flux_column, "flux"))
    error = error * (
        _per_angstrom(table, error_column, "flux_err", "", wavelength) if error_column and own_unit else scale
    )
    keep = _usable(table, wavelength, flux)
    codes, names = table.names()
    add_stated_facts(table, codes, names)
    table.comments += "\n" + listed.get("remarks", "")
    frame, dereddened = _state(table, column, said("frame"), said("deredshifted"), said("dereddened"))
    if frame == "rest" and not table.options.frame and not (wavelength[keep] % 1).any():
        table.notes.append("It is marked as in the rest frame, but its wavelengths are whole numbers: see --frame.")
    return Spectrum(
        listed.get("object", names[0]),
        listed["mjd"] if "mjd" in listed else stated_time(table),
        wavelength[keep],
        (flux * scale)[keep],
        np.where(error > 0, error, np.nan)[keep],
        frame,
        dereddened,
        "vacuum" if said("medium").lower().startswith("vac") else "air",
        listed.get("redshift", table.objects.get(names[0], {}).get("redshift", np.nan)),
        table.source,
        dict(table.left_out),
        tuple(table.notes),
    )


def _with_roles(table: Table) -> Table:
    """Unnamed columns are wavelength, flux and, if there is just one more, error."""
    if table.frame.empty:
        raise table.nothing_usable()
    if (table.find("wavelength") and table.find("flux")) or not unnamed_columns(table):
        return table
    names = table.frame.columns.tolist()
    roles = dict(zip(("wavelength", "flux"), names, strict=False))
    if len(names) > 3 and not table.find("flux_err"):
        table.notes.append(f"No column was taken for the error. Name one with --column flux_err={names[2]}.")
    return replace(table, options=replace(table.options, columns=roles | dict(table.options.columns)))


def _wavelength(table: Table, column: str, stated: str) -> Array:
    values = table.numbers(column)
    values = 10**values if split_name(column)[0] == "loglam" else values
    if not (values > 0).any():
        raise table.error("there is no positive wavelength.", column)
    low, high = values[values > 0].min(), np.nanmax(values)
    if unit := table.unit(column, "wavelength") or stated:
        factor = unit_factor(unit, "Angstrom")
    elif 0.05 < low < 3 and high < 30:
        factor = 1e4
    elif 90 < low < 1000 and high < 2600:
        factor = 10.0
    else:  # 1,000 to 2,600 is the ultraviolet in Å or the infrared in nm; from 40,000 on it is likelier an MJD
        factor = 1.0 if low < 40_000 and high >= 2600 else None
    if factor is None or not 300 < high * factor < 1e6:
        remedy = "Give --unit wavelength=Angstrom, nm or um."
        raise table.error(
            f"wavelengths of {low:g} to {high:g} {unit or 'with no unit'} are ambiguous. {remedy}", column
        )
    return values * factor


def _error(table: Table, flux: Array) -> Array:
    if column := table.find("flux_err"):
        return table.numbers(column)
    for role, power in (("variance", 0.5), ("inverse_variance", -0.5)):
        if column := table.find(role):
            values = table.numbers(column)
            return np.where(values > 0, values, np.nan) ** power
    names = table.frame.columns.tolist()
    if (
        len(names) == 3
        and (names[2] == "col3" or not table.named(*ROLES["wavelength"]))
        and names[:2] == [table.find("wavelength"), table.find("flux")]
    ):
        third = table.numbers(names[2])
        third = np.where(third > 0, third, np.nan)
        if np.isfinite(third * flux).any() and (level := np.nanmedian(np.abs(flux))):
            for power in (1, 0.5):  # some pipelines write the variance, which in CGS is smaller by many powers of ten
                if 1e-5 < np.nanmedian(third) ** power / level < 10:
                    return third**power
        table.notes.append("The third column does not look like an error and is not used.")
    return table.numbers(None)


def _per_angstrom(table: Table, column: str, role: str, stated: str, wavelength: Array) -> Array | float:
    header = re.split(
        "[,;]", f"{table.meta.get('bunit', '')},{table.text(table.find('flux_unit'), table.stated('flux_unit'))[0]}"
    )
    remarks = table.comments if table.comments.count("\n") < 20 else ""  # and not a copy of a FITS header
    header += re.findall(r"(?<![\w.])(?:1e-?\d+ )?(?:[munµ]?Jy\b|erg\S+Hz)", remarks)
    fluxes = (unit for unit in header if unit_factor(unit, PER_WAVELENGTH) or unit_factor(unit, PER_FREQUENCY))
    unit = table.unit(column, role) or stated or next(fluxes, "")  # a header's other units are the raw frame's
    if re.fullmatch(_NO_UNIT, unit):
        if split_name(column)[0] != "fnu":
            return 1.0
        unit = "fnu"
    if factor := unit_factor(unit, PER_WAVELENGTH):
        return factor
    if factor := unit_factor(unit, PER_FREQUENCY):
        return factor * MICROJANSKY * LIGHT_SPEED / ANGSTROM / np.where(wavelength > 0, wavelength, np.nan) ** 2
    if factor := unit_factor(unit, "erg/(s Angstrom)"):
        return factor
    raise table.error(f"{unit!r} is not a flux per wavelength or frequency. Give --unit flux=UNIT.", column)


def _usable(table: Table, wavelength: Array, flux: Array) -> Array:
    """The rows to keep, by ascending wavelength. Runs of zeros are how many pipelines pad ends and gaps."""
    missing = ~(wavelength > 0) | np.isnan(flux) | np.isin(flux, (-99, -999, -9999))
    zero = np.r_[True, flux == 0, True]
    padding = zero[1:-1] & (zero[:-2] | zero[2:]) & ~missing
    rows = np.flatnonzero(~missing & ~padding)
    first = np.unique(wavelength[rows], return_index=True)[1]
    table.count("sample with no value", missing)
    table.count("sample in a run of zeros", padding)
    table.count("repeated wavelength", len(rows) - len(first))
    if len(first) < 2:
        raise table.error("a spectrum needs at least two samples with a flux.")
    return rows[first]


def _state(table: Table, column: str, frame: str, deredshifted: str, dereddened: str) -> tuple[str, bool]:
    """Whether the spectrum is already in the rest frame, and whether already corrected for dust."""
    if frame and not re.match("(?i)rest|obs|helio|bary|topo|geo", frame) and table.find("frame"):
        raise table.error(f"the frame is 'observer' or 'rest', not {frame!r}.")
    remarks = "\n".join(
        line
        for line in re.split(r"[\n,;]| but ", table.comments)
        if not re.search(r"(?i)\b(not?|false)\b|[:=]\s*[f0]", line)
    )
    remarked = re.search(_REST_FRAME, remarks) if not (frame or deredshifted) else None
    rest = frame.lower().startswith("rest") or to_flag(deredshifted) or "rest" in column.lower() or remarked
    corrected = to_flag(dereddened) is not False and re.match("(?i)no|un", dereddened) is None
    corrected = corrected or (
        not dereddened
        and bool(
            re.search(r"(?i)de-?reddened|extinction[ -]corrected|corrected for [\w ]*(extinction|reddening)", remarks)
        )
    )
    options = table.options
    return options.frame or (
        "rest" if rest else "observer"
    ), corrected if options.dereddened is None else options.dereddened
