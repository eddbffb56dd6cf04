"""The exports of surveys and brokers, each known by its columns, put in the terms of a plain table."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sngrid.observations.objects import STATED
from sngrid.observations.tables.table import Table
from sngrid.observations.tables.times import observation_times
from sngrid.physics.filters import AB_ZERO_POINT
from sngrid.schema import Array


def _numbers(table: Table, key: str) -> Array:
    return table.numbers(table.first(key))


def _cut(table: Table, reason: str, rows: Array) -> Table:
    return table.without(rows, reason) if table.options.cuts else table


def _outside(table: Table, ranges: Mapping[str, tuple[float, float]]) -> Array:
    return np.any(
        [(_numbers(table, key) < low) | (_numbers(table, key) > high) for key, (low, high) in ranges.items()], 0
    )


def _plain(table: Table, instrument: str, band: str | None, **columns: Any) -> Table:
    codes, names = table.names()
    kept = {role: table.frame[name] for role in STATED if (name := table.find(role))}
    kept["object"] = pd.Categorical.from_codes(codes, names)
    band = band or table.need("band")
    kept |= {
        "mjd": observation_times(table),
        "fid" if band.lower() == "fid" else "band": table.frame[band],
    }
    table.meta["instrument"] = instrument
    return table.rebuilt(kept | columns)


def _ztf_alerts(table: Table) -> Table:
    """ALeRCE, Lasair and Fink. `magpsf` is the difference from the reference image, which is the supernova."""
    table = _cut(table, "Fink's bad-quality tag", table.matches(table.first("tag"), "badquality"))
    names = ("magpsf", "sigmapsf") if table.has("magpsf") else ("mag", "emag")
    mag, error = (_numbers(table, name) for name in names)
    depth = _numbers(table, "diffmaglim")
    limit = ~(mag > 0) | (~(error > 0) & (depth > 0))
    mag = np.where(limit, depth, mag)
    flux = 10 ** (0.4 * (AB_ZERO_POINT - np.where((mag > 0) & (mag < 50), mag, np.nan)))
    sign = np.where(table.matches(table.first("isdiffpos"), r"f|-1|0$") & ~limit, -1, 1)
    error = flux * error * 0.4 * np.log(10)
    return _plain(table, "ztf", None, flux_ujy=sign * flux, flux_err_ujy=error, upper_limit=limit)


def _lasair_page(table: Table) -> Table:
    """The CSV of Lasair's object page: forced fluxes where there are any, else alerts' magnitudes and limits."""
    forced = np.isfinite(_numbers(table, "forced"))
    status = table.first("unforcedmagstatus")
    table = table.without(table.matches(status, "neg") & ~forced, "negative difference")
    names = {
        "mag": "unforcedmag",
        "mag_err": "unforcedmagerror",
        "flux_ujy": "forced",
        "flux_err_ujy": "forcedujyerror",
    }
    limit = table.matches(status, "limit") & np.isnan(_numbers(table, "forced"))
    return _plain(table, "ztf", None, upper_limit=limit, **{new: _numbers(table, old) for new, old in names.items()})


def _ztf_forced(table: Table) -> Table:
    """With the cuts and the baseline correction of Masci et al. 2023."""
    limits = {"infobitssci": (0, 2**25 - 1), "scisigpix": (0, 25), "sciinpseeing": (0, 4)}
    table = _cut(table, "ZTF's cuts on image quality", _outside(table, limits))
    harmless = table.matches(table.first("procstatus"), r"((0|57|62|65),?)*$")
    table = _cut(table, "ZTF's processing status", ~harmless)
    scale = 10 ** (0.4 * (AB_ZERO_POINT - _numbers(table, "zpdiff")))
    flux, error = (_numbers(table, name) for name in ("forcediffimflux", "forcediffimfluxunc"))
    flux, error = np.where(flux > -99998, flux, np.nan) * scale, error * scale
    if table.options.cuts and np.isfinite(flux).any():
        flux = flux - _baseline(table, flux, error)
    return _plain(table, "ztf", None, flux_ujy=flux, flux_err_ujy=error)


def _baseline(table: Table, flux: Array, error: Array) -> Array:
    """For each reference image, the median flux long before and after the peak, where it differs from zero."""
    points = pd.DataFrame({"mjd": observation_times(table), "flux": flux, "object": table.names()[0]})
    points["reference"] = table.text(table.need("band")) + " field " + table.text(table.first("field"))
    baseline = np.zeros(len(flux))
    for _, one in points[error > 0].dropna().sort_values("mjd").groupby("object"):
        peak = one.mjd[one.flux.rolling(5, center=True, min_periods=1).median().idxmax()]
        quiet = one[(one.mjd < peak - 150) | (one.mjd > peak + 700)]
        for reference, rows in one.groupby("reference"):
            level = quiet.flux[quiet.reference == reference]
            # 1.86 median deviations over root n is the standard error of a median.
            if len(level) < 10:
                table.notes.append(f"{reference} has too few epochs without the supernova to check its baseline.")
            elif abs(level.median()) > 3 * 1.86 * (level - level.median()).abs().median() / np.sqrt(len(level)):
                baseline[rows.index] = level.median()
                table.notes.append(f"A baseline of {level.median():.3g} uJy was taken from {reference}.")
    return baseline


def _atlas_forced(table: Table) -> Table:
    """With the cuts of the service's FAQ. The magnitudes, whose sign is that of the flux, are not used."""
    limits: dict[str, tuple[float, float]]
    limits = {"dujy": (0, 10000), "err": (0, 0), "x": (100, 10460), "y": (100, 10460), "maj": (1.6, 5)}
    limits |= {"min": (1.6, 5), "apfit": (-1, -0.1), "mag5sig": (17, np.inf), "sky": (17, np.inf)}
    table = _cut(table, "ATLAS's cuts on image quality", _outside(table, limits))
    table = table.without(_numbers(table, "dujy") == 0, "failed measurement")
    flux, error = _numbers(table, "ujy"), _numbers(table, "dujy")
    return _plain(table, "atlas", table.first("f"), flux_ujy=flux, flux_err_ujy=error)


def _rubin(table: Table) -> Table:
    """Sources and forced sources, in nanojansky. Where a visit has both, the forced one is free of detection bias."""
    if table.has("visit"):
        forced = table.matches(table.first("diaforcedsourceid"), ".")
        visits = pd.MultiIndex.from_arrays([table.names()[0], table.text(table.first("visit"))])
        table = table.without(~forced & visits.isin(visits[forced]), "visit also has forced photometry")
    flux = "psfdiffflux" if table.has("psfdiffflux") else "psfflux"
    flags = table.named(f"{flux}flag", "pixelflagssaturatedcenter", "pixelflagscrcenter", "pixelflagsbad")
    table = _cut(table, "Rubin's flags", np.any([table.flags(name) for name in [None, *flags]], axis=0))
    table = table.without(_numbers(table, "timewithdrawnmjdtai") > 0, "withdrawn")
    return _plain(
        table, "lsst", None, flux_ujy=_numbers(table, flux) / 1e3, flux_err_ujy=_numbers(table, f"{flux}err") / 1e3
    )


def _snana(table: Table) -> Table:
    """FLUXCAL has a zero point of 27.5, whatever the image's own was."""
    survey = str(table.stated("telescope") or "")
    flux, error = _numbers(table, "fluxcal"), _numbers(table, "fluxcalerr")
    return _plain(table, survey, None, flux=np.where(error > 0, flux, np.nan), flux_err=error, zp=27.5)


def _sousa(table: Table) -> Table:
    """Swift UVOT photometry of Brown et al. 2014, where a missing magnitude is either too faint or too bright."""
    if name := re.match(r"#\s*(\S+) magnitudes from", table.comments):
        table.meta["object"] = name[1]
    faint = _numbers(table, "rate") < 4 * _numbers(table, "rateerr")
    table = table.without(np.isnan(_numbers(table, "mag")) & ~faint, "saturated")
    names = {"mag": "mag", "mag_err": "magerr", "limiting_mag": "3sigmaglim"}
    return _plain(table, "uvot", None, **{new: _numbers(table, old) for new, old in names.items()})


def _name_server(table: Table) -> Table:
    """The Transient Name Server's table, whose `Units` are nearly always a magnitude system."""
    table = table.without(~table.matches(table.first("units"), "(ab|vega)mag"), "not a magnitude")
    names = {"mag": "magflux", "mag_err": "err", "limiting_mag": "limmagflux"}
    columns = {new: _numbers(table, old) for new, old in names.items()}
    return _plain(table, "", None, magsys=table.text(table.first("units")), **columns)


_FORMATS: dict[tuple[str, ...], Callable[[Table], Table]] = {
    ("forcediffimflux", "zpdiff"): _ztf_forced,
    ("magpsf", "fid"): _ztf_alerts,
    ("magpsf", "sigmapsf"): _ztf_alerts,
    ("diffmaglim", "fid"): _ztf_alerts,
    ("isdiffpos", "fid"): _ztf_alerts,
    ("unforcedmag",): _lasair_page,
    ("ujy", "dujy", "f"): _atlas_forced,
    ("psfflux", "midpointmjdtai"): _rubin,
    ("psfflux", "diaobjectid"): _rubin,
    ("psfdiffflux",): _rubin,
    ("fluxcal", "fluxcalerr"): _snana,
    ("3sigmaglim", "rate"): _sousa,
    ("magflux", "units"): _name_server,
}


def in_plain_terms(table: Table) -> Table:
    """A survey's table with plain columns and its cuts applied, unless the user chose the columns."""
    if any(name[1:2] == ":" for name in table.frame.columns):  # Fink marks a column's origin, as in `i:magpsf`
        frame = table.frame.rename(columns=lambda name: re.sub(r"^[a-z]:", "", name))
        table = replace(table, frame=frame.loc[:, ~frame.columns.duplicated()])
    for signature, translate in _FORMATS.items():
        if table.has(*signature) and len(table.frame) and not {"mag", "flux"} & set(table.options.columns):
            return translate(table)
    return table
