"""The photometry table, from any table with a time, a band and a magnitude or flux."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from sngrid.observations.bands import Band, read_bands
from sngrid.observations.brightness import PER_MAGNITUDE, Brightness, read_brightness
from sngrid.observations.objects import add_stated_facts
from sngrid.observations.table import Table
from sngrid.observations.times import read_times
from sngrid.observations.wide import one_row_a_point
from sngrid.schema import Array

_FIVE_SIGMA = ("ztf", "atlas", "lsst")
"""Surveys that quote five-sigma limits. Others' are taken as three."""


def photometry_table(table: Table) -> pd.DataFrame:
    """Sorted by object, time and curve, without repeats."""
    if table.frame.empty:
        raise table.nothing_usable()
    table = one_row_a_point(table.chosen_object())
    mjd = read_times(table, table.need("time"))
    objects, names = table.names()
    add_stated_facts(table, objects, names)
    codes, bands = read_bands(table, names)
    light = read_brightness(table, codes, bands)
    sigma = _limit_sigma(table, codes, bands)
    guessed, problems = _settle_errors(table, light, objects, mjd)
    keep = np.ones(len(mjd), bool)
    for reason in dict.fromkeys(band.problem for band in bands if band.problem):
        rows = np.array([band.problem == reason for band in bands])[codes]
        table.count(reason, rows)
        keep &= ~rows
    problems = {"no time": np.isnan(mjd), "no object name": objects == (0 if names[0] == "" else -1)} | problems
    for reason, rows in problems.items():
        table.count(reason, keep & rows)
        keep &= ~rows
    if not keep.any():
        raise table.nothing_usable()
    curves = np.unique([band.curve for band in bands], return_inverse=True)[1][codes]
    order = _sorted_without_repeats(table, np.flatnonzero(keep), objects, mjd, curves, light, guessed)
    if count := guessed[order].sum():
        table.notes.append(f"{count} detections have no error and were given {table.options.missing_error} mag.")
    codes, flux, limit = codes[order], light.flux[order], light.limit[order]
    sigma = np.where(limit, sigma[order], np.nan)
    columns = {
        "object": pd.Index(names).take(objects[order]),
        "mjd": mjd[order],
        "band": pd.Index([band.name for band in bands]).take(codes),
        "filter": pd.Index([band.curve for band in bands]).take(codes),
        "flux_ujy": flux,
        "flux_err_ujy": np.where(limit, flux / sigma, light.error[order]),
        "upper_limit": limit,
        "limit_sigma": sigma,
    }
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = table.attrs("photometry") | {"bands": _report([bands[n] for n in np.flatnonzero(np.bincount(codes))])}
    return frame


def _limit_sigma(table: Table, codes: Array, bands: list[Band]) -> Array:
    if table.options.limit_sigma:
        return np.full(len(codes), float(table.options.limit_sigma))
    usual = np.array([5.0 if band.curve.startswith(_FIVE_SIGMA) else 3.0 for band in bands])[codes]
    stated = table.numbers(table.find("limit_sigma"))
    return np.where(stated > 0, stated, usual)


def _settle_errors(table: Table, light: Brightness, objects: Array, mjd: Array) -> tuple[Array, dict[str, Array]]:
    """Give detections without errors the default. Returns those rows, and the rows that cannot be used, by reason."""
    lacking = ~(light.error > 0) & ~light.limit
    problems = {"no magnitude or flux": np.isnan(light.flux)}
    if isinstance(table.options.missing_error, str):
        light.limit, lacking = light.limit | lacking, np.zeros_like(lacking)
    elif lacking.any():
        if not (table.find("upper_limit") or table.find("detected") or light.limit.any()):
            doubtful = lacking & ((light.error < 0) | _early_and_faint(light, objects, mjd))
            problems["no error, and perhaps a limit (give --missing-error limit)"] = doubtful
        light.error = np.where(lacking, table.options.missing_error * PER_MAGNITUDE * light.flux, light.error)
    return lacking, problems | {"flux not positive, with no error": (lacking | light.limit) & (light.flux <= 0)}


def _early_and_faint(light: Brightness, objects: Array, mjd: Array) -> Array:
    """Rows before an object's first point with an error, and a magnitude fainter: where unmarked limits are."""
    points = pd.DataFrame({"mjd": mjd, "flux": light.flux}, objects)[light.error > 0]
    first = points.sort_values("mjd").groupby(level=0).first().reindex(objects)
    return (mjd < first.mjd.to_numpy()) & (2.5 * light.flux < first.flux.to_numpy())


def _sorted_without_repeats(
    table: Table, rows: Array, objects: Array, mjd: Array, curves: Array, light: Brightness, guessed: Array
) -> Array:
    """One integer key sorts many times faster than three columns, and only the rows that share a key need more."""
    time = mjd[rows] - mjd[rows].min()
    span, count = time.max() + 1, int(curves.max()) + 1
    ticks = min(1e6, 2.0**61 / (span * count * (int(objects.max()) + 1)))
    key = (
        objects[rows].astype(np.int64) * int(span * ticks) + np.rint(time * ticks).astype(np.int64)
    ) * count + curves[rows]
    order = np.argsort(key)
    rows, key = rows[order], key[order]
    follows = np.r_[False, key[1:] == key[:-1]]
    tied = np.flatnonzero(follows | np.roll(follows, -1))
    if not tied.size:
        return rows
    group = rows[tied]
    group = group[np.lexsort((light.error[group], guessed[group], light.flux[group], light.limit[group], key[tied]))]
    rows[tied] = group
    flux, limit, follows = light.flux[group], light.limit[group], follows[tied]
    repeated = follows & (limit == np.roll(limit, 1)) & np.isclose(flux, np.roll(flux, 1), rtol=1e-6, atol=0)
    # Detections sort first. A limit from the same image only states its depth.
    beside_detection = limit & ~limit[~follows][np.cumsum(~follows) - 1] & ~repeated
    table.count("repeated row", repeated)
    table.count("limit at the time of a detection", beside_detection)
    return np.delete(rows, tied[repeated | beside_detection])


def _report(bands: list[Band]) -> dict[str, dict[str, Any]]:
    """The curve and system taken for each band."""
    return {
        band.name: {
            "filter": band.curve,
            "system": " and ".join(sorted({b.system for b in bands if b.name == band.name})),
        }
        for band in sorted(bands, key=lambda band: band.name)
    }
