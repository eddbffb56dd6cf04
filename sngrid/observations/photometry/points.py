"""The photometry table, from any table with a time, a band and a magnitude or flux."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sngrid.observations.objects import add_stated_facts
from sngrid.observations.photometry.bands import Band, read_bands
from sngrid.observations.photometry.brightness import PER_MAGNITUDE, Brightness, read_brightness
from sngrid.observations.photometry.wide import one_row_a_point
from sngrid.observations.tables.table import Table
from sngrid.observations.tables.times import observation_times
from sngrid.schema import Array

_FIVE_SIGMA = ("ztf", "atlas", "lsst")
"""Surveys that quote five-sigma limits. Others' are taken as three."""


def photometry_table(table: Table) -> pd.DataFrame:
    """Sorted by object, time and curve, without repeats."""
    if table.frame.empty:
        raise table.nothing_usable()
    table = one_row_a_point(table.chosen_object())
    mjd = observation_times(table)
    objects, names = table.names()
    add_stated_facts(table, objects, names)
    codes, bands = read_bands(table, names)
    light = read_brightness(table, codes, bands)
    guessed, problems = _settle_errors(table, light, objects, mjd)
    stated_sigma = table.numbers(table.find("limit_sigma"))
    table.frame = pd.DataFrame()  # on a long table, fresh memory costs more time than the arithmetic
    unusable = {
        band.problem: np.array([other.problem == band.problem for other in bands]) for band in bands if band.problem
    }
    unplaced = {"no time": np.isnan(mjd)} | ({"no object name": objects == 0} if names[0] == "" else {})
    problems = {reason: flags.take(codes) for reason, flags in unusable.items()} | unplaced | problems
    keep = table.kept(problems, objects, names)
    curves = np.unique([band.curve for band in bands], return_inverse=True)[1].astype(np.int16)[codes]
    rows, follows = time_order(objects, mjd, curves, keep)
    rows = _without_repeats(table, rows, follows, light, guessed)
    if guessed.any() and (count := guessed.take(rows).sum()):
        table.notes.append(f"{count} detections have no error and were given {table.options.missing_error} mag.")
    values = [objects, mjd, codes, light.flux, light.error, light.limit]
    del objects, mjd, codes, light  # so that each sorted column can take the memory of the one before
    objects, mjd, codes, flux, error, limit = (values.pop(0).take(rows) for _ in range(6))
    limits = np.flatnonzero(limit)
    sigma = np.full(len(rows), np.nan)
    sigma[limits] = table.options.limit_sigma or _limit_sigma(stated_sigma[rows[limits]], codes[limits], bands)
    error[limits] = flux[limits] / sigma[limits]
    columns = {
        "object": _labels(names, objects),
        "mjd": mjd,
        "band": _labels([band.name for band in bands], codes),
        "filter": _labels([band.curve for band in bands], codes),
        "flux_ujy": flux,
        "flux_err_ujy": error,
        "upper_limit": limit,
        "limit_sigma": sigma,
    }
    frame = pd.DataFrame(columns, copy=False)
    used = [bands[n] for n in pd.unique(codes)]
    frame.attrs = table.attrs("photometry") | {"bands": _report(used)}
    return frame


def _labels(words: list[str], codes: Array) -> pd.Index | pd.Categorical:
    """Past a million rows, text would take more memory than all the numbers, so it is categorical."""
    if len(codes) <= 10**6:
        return pd.Index(words).take(codes)
    recoded, distinct = pd.factorize(pd.Index(words))
    codes = codes if len(distinct) == len(words) else recoded.astype(codes.dtype)[codes]
    return pd.Categorical.from_codes(codes, distinct, validate=False)


def _limit_sigma(stated: Array, codes: Array, bands: list[Band]) -> Array:
    usual = np.array([5.0 if band.curve.startswith(_FIVE_SIGMA) else 3.0 for band in bands])
    return np.where(stated > 0, stated, usual[codes])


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


def time_order(objects: Array, mjd: Array, curves: Array, keep: Array) -> tuple[Array, Array]:
    """The kept rows by object, time and curve, and which of them share all three with the one before.

    The three make one integer. Sorting its leading bits with the row number packed below them is several times
    faster than an `argsort`, and leaves so little disorder that a merge sort finishes in one pass.
    """
    kept = slice(None) if keep.all() else np.flatnonzero(keep)
    objects, time, curves = objects[kept], mjd[kept], curves[kept]
    start, count = time.min(), int(curves.max()) + 1
    span = time.max() - start + 1
    ticks = int(min(1e6, 2.0**61 / (span * count * (int(objects.max()) + 1))))
    key, rows = np.empty(len(time), np.int64), np.arange(len(time))
    for block in _blocks(len(key)):
        tick = ((time[block] - start) * ticks + 0.5).astype(np.int64)
        key[block] = (objects[block] * np.int64(span * ticks) + tick) * count + curves[block]
    if (key[1:] < key[:-1]).any():
        bits = len(key).bit_length()
        spare = max(int(key.max()).bit_length() + bits - 63, 0)
        for block in _blocks(len(key)):
            rows[block] |= key[block] >> spare << bits
        rows.sort()
        rows &= 2**bits - 1
        key = key.take(rows)
    if (key[1:] < key[:-1]).any():
        order = np.argsort(key, kind="stable")
        rows, key = rows.take(order), key.take(order)
    return rows if isinstance(kept, slice) else kept.take(rows), np.r_[False, key[1:] == key[:-1]]


def _blocks(size: int) -> Iterator[slice]:
    """Slices short enough for temporaries to stay in the processor's cache."""
    return (slice(start, start + 2**16) for start in range(0, size, 2**16))


def _without_repeats(table: Table, rows: Array, follows: Array, light: Brightness, guessed: Array) -> Array:
    """Of the rows for one time and curve, those with the same flux are one."""
    tied = np.flatnonzero(follows | np.roll(follows, -1))
    if not tied.size:
        return rows
    group = rows[tied]
    moment = np.cumsum(~follows[tied])
    group = group[np.lexsort((light.error[group], guessed[group], light.flux[group], light.limit[group], moment))]
    rows[tied] = group
    flux, limit, follows = light.flux[group], light.limit[group], follows[tied]
    repeated = follows & (limit == np.roll(limit, 1)) & np.isclose(flux, np.roll(flux, 1), rtol=1e-6, atol=0)
    # Detections sort first. A limit from the same image only states its depth.
    beside_detection = limit & ~limit[~follows][moment - 1] & ~repeated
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
