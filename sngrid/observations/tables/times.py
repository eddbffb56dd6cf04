"""Julian dates, whole or truncated, and calendar dates, as MJD."""

from __future__ import annotations

import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from sngrid.observations.tables.cells import to_number
from sngrid.observations.tables.table import Table
from sngrid.observations.vocabulary import split_name
from sngrid.schema import Array

JD_OF_MJD_ZERO = 2400000.5
EARLIEST, LATEST = 15_020, 100_000
"""The MJDs, in 1900 and 2132, outside which a number is not taken for a date. JD-2450000 is now about 10,000."""

_MJD_ZERO = datetime(1858, 11, 17, tzinfo=UTC)
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d\.?\d*))?Z?$"
_REMEDY = "Say what the times are with --time-format: JD-2450000, say, or MJD-58000.3 for days since that date."


def with_whole_dates(table: Table) -> Table:
    """Columns of years, months and days become one of dates."""
    names = [table.first(*keys) for keys in (("year", "yr", "yyyy"), ("month", "mon", "mo", "mm"), ("day", "dd"))]
    if None in names or table.has("date"):
        return table
    parts = zip(*map(table.text, names), strict=True)
    dates = ["-".join(date) if all(date) else "" for date in parts]
    return replace(table, frame=table.frame.drop(columns=names).assign(date=dates))


def observation_times(table: Table, relative: bool = False) -> Array:
    """Each row's MJD. Calendar dates, with any time of day, serve where there is no Julian date or only a phase."""
    column = table.need("time")
    dates = table.named("dateobs", "obsdate", "date", "utdate", "dateut")
    if not dates or "time" in table.options.columns or "jd" in (table.options.time_format or "").lower():
        return read_times(table, column, relative)
    clocks = [
        name for name in table.named("time", "ut", "utc", "timeobs", "uttime") if table.matches(name, _CLOCK).any()
    ]
    days = pd.to_numeric(table.frame[column], errors="coerce")
    julian = column not in (*dates, *clocks) and ("jd" in column.lower() or not days.max() < EARLIEST)
    mjd = np.array(read_times(table, column) if julian else table.numbers(None))
    if (lacking := np.isnan(mjd)).any():
        rest = replace(table, frame=table.frame[lacking])
        mjd[lacking] = read_times(rest, dates[0])
        if clocks:
            parts = pd.Series(rest.text(clocks[0])).str.extract(f"^{_CLOCK}").astype(float).fillna(0).to_numpy()
            mjd[lacking] = np.floor(mjd[lacking]) + parts @ [1 / 24, 1 / 1440, 1 / 86400]
        if julian and not lacking.all():  # a bare date would pass for as good a time as the other rows have
            mjd[lacking & (mjd % 1 == 0)] = np.nan
    return mjd


def read_times(table: Table, column: str, relative: bool = False) -> Array:
    """A column as MJD, with NaN where it is empty. If `relative`, days from an unstated origin pass as they are."""
    cells = table.frame[column]
    if pd.api.types.is_datetime64_any_dtype(cells):
        return ((pd.to_datetime(cells, utc=True) - _MJD_ZERO) / pd.Timedelta(days=1)).to_numpy(float)
    if not pd.api.types.is_numeric_dtype(cells):
        codes, words = table.words(column)
        dates = sum(to_number(word) is None and not re.fullmatch(r"[\d.\s]+,\d+", word) for word in words)
        if "jd" not in column.lower() and dates and 2 * dates >= sum(map(bool, words)):
            return _calendar(table, column, codes, words)
    return _julian(table, column, relative)


def _julian(table: Table, column: str, relative: bool) -> Array:
    """Numbers are told apart by their size, unless the table or the user says what they are."""
    values = table.numbers(column)
    key, low = split_name(column)[0], np.fmin.reduce(values, initial=np.inf)
    if low < 0:
        values = np.where(np.isin(values, (-99, -999, -9999, -777)), np.nan, values)
        low = np.fmin.reduce(values, initial=np.inf)
    if (offset := _stated_offset(table, column)) is not None:
        return np.where(values > 2.4e6, values - JD_OF_MJD_ZERO, values + offset)
    if low == np.inf:
        return values
    high = np.fmax.reduce(values)
    if low > 1.8e7 and high < 2.2e7:
        return _calendar(table, column, *table.words(column))
    if relative and high < EARLIEST and not re.match("[hb]?jd|julian", key):
        return values
    if "date" in key and "julian" not in key and high < 50_000:
        remedy = "Give --time-format MJD, or MJD-15018 for Excel's."
        raise table.error(f"these could be MJDs or a spreadsheet's day numbers. {remedy}", column)
    truncated = 0.5 * bool(re.match("[hbr]?jd|julian", key))
    mjd = np.where(values > 2.4e6, values - JD_OF_MJD_ZERO, values - truncated) if high > 2.4e6 or truncated else values
    if low < EARLIEST < high:
        mjd = np.where(np.isin(values, (0, -1, 99)), np.nan, mjd)
    outside = (mjd < (40_000 if truncated and high < 2.4e6 else EARLIEST)) | (mjd > LATEST)
    table.refuse(f"is not an MJD, a JD or a date. {_REMEDY}", column, outside)
    return mjd


def _stated_offset(table: Table, column: str) -> float | None:
    """What to add to get MJD, if the user, the column's name, its unit or its description says."""
    given = (table.options.time_format or "").removesuffix("day-first").removesuffix("month-first")
    if given:
        match = re.fullmatch(r"(?i)(m?)jd\s*(?:-\s*(\d+\.?\d*))?", given.strip())
        if not match:
            raise table.error(f"--time-format {given!r} is none of MJD, JD, JD-N, MJD-N, day-first and month-first.")
        return float(match[2] or 0) - (0 if match[1] else JD_OF_MJD_ZERO)
    label = f"{column}; {table.unit(column, 'time')}; {table.descriptions.get(column, '')}"
    match = re.search(r"(?<![\d.])(24\d{5}|[45]\d{4}|6\d000)(\.\d+)?(?!\d)", re.sub(r"(?<=\d)[, ](?=\d{3})", "", label))
    if not match or not re.search("(?i)jd|julian", label):
        return None
    offset = float(match[0])
    if offset < 2e6:
        return offset if re.search("(?i)mjd|modified", label) else offset - 0.5
    return 0.0 if re.match("(?i)mjd", column) and offset < 2400001 else offset - JD_OF_MJD_ZERO


def _calendar(table: Table, column: str, codes: Array, words: list[str]) -> Array:
    pairs = [match.groups() for word in words if (match := re.match(r"(\d\d?)[-/.](\d\d?)[-/.]\d\d", word))]
    day_first, month_first = (any(int(pair[place]) > 12 for pair in pairs) for place in (0, 1))
    if table.options.time_format in ("day-first", "month-first"):
        day_first = table.options.time_format == "day-first"
    elif pairs and (day_first == month_first or not any(re.search(r"\d{4}", word) for word in words)):
        message = "the order of day and month is ambiguous. Give --time-format day-first or month-first."
        raise table.error(message, column)
    parsed = [date_to_mjd(word, day_first) if word else np.nan for word in words]
    table.refuse("is not a date.", column, np.array([value is None for value in parsed])[codes])
    return np.array(parsed, float)[codes]


def date_to_mjd(text: str, day_first: bool = False) -> float | None:
    """A date, in UTC unless it has a zone, with any time or fraction of a day. None if it is not a whole date."""
    from dateutil import parser

    fraction = re.fullmatch(r"(\d{8}|\d{4}[-/ ]+\w+\.?[-/ ]+\d\d?|\d\d?[-/]\d\d?[-/]\d{4})(\.\d+)", text)
    text, days = (fraction[1], float(fraction[2])) if fraction else (text, 0.0)
    try:
        if re.match(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?$", text):
            moment = datetime.fromisoformat(text)
        else:
            text, order = re.sub(r"\s*UTC?$", "", text), day_first and not re.match(r"\d{4}", text)
            moment, other = (parser.parse(text, dayfirst=order, default=datetime(n, n, n)) for n in (1, 3))
            if moment != other:
                return None
    except (ValueError, OverflowError):
        return None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _MJD_ZERO) / timedelta(days=1) + days


def stated_time(table: Table) -> float:
    """The time of a spectrum from its header, or else from its file's name; NaN if neither has one."""
    keys = ("mjd", "mjdobs", "obsmjd", "jd", "jdobs", "hjd", "dateobs", "obsdate", "utshut", "datebeg")
    for text in (str(table.meta[key]).strip() for key in keys if key in table.meta):
        number = to_number(text)
        mjd = date_to_mjd(text) if number is None else number - JD_OF_MJD_ZERO * (number > 2.4e6)
        if mjd is not None and EARLIEST < mjd < LATEST:
            return mjd
    return time_in_name(table.source.replace("\\", "/").rpartition("/")[2])


def time_in_name(name: str) -> float:
    """The time in a name such as `MJD58008.5`, `2458386.856`, `2017-05-27_11-38-14` or `20050710.252`, or NaN."""
    if match := re.search(r"(?i)mjd[_-]?(\d{5}(?:\.\d+)?)|(?<![\d.])(24[3-9]\d{4}\.\d+)", name):
        return float(match[1]) if match[1] else float(match[2]) - JD_OF_MJD_ZERO
    day = r"(?<!\d)((?:19|20)\d\d)-?([01]\d)-?([0-3]\d)(?:(\.\d+)|[_T](\d\d)[-:](\d\d)[-:](\d\d)|(?!\d))"
    if (match := re.search(day, name)) and (mjd := date_to_mjd("-".join(match.groups()[:3]))):
        fraction, hours, minutes, seconds = (float(part or 0) for part in match.groups()[3:])
        return mjd + fraction + (hours + (minutes + seconds / 60) / 60) / 24
    return np.nan
