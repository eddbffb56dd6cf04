"""Entries of the Open Supernova Catalog, in its early and later schemas."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
import pandas as pd

from sngrid.observations.options import Options
from sngrid.observations.photometry.bands import plain_name
from sngrid.observations.tables.cells import to_degrees, to_number, to_text
from sngrid.observations.tables.table import Table
from sngrid.schema import Array

Entry = dict[str, Any]

# Each column's keys. Despite its name, `abmag` holds a magnitude on its band's usual system.
_KEYS = {
    "time": ("time",),
    "band": ("band",),
    "mag": ("magnitude", "abmag"),
    "mag_err": ("e_magnitude", "aberr", "e_upper_magnitude", "e_lower_magnitude"),
    "upper_limit": ("upperlimit",),
    "limit_sigma": ("upperlimitsigma",),
    "system": ("system",),
    "instrument": ("instrument",),
    "telescope": ("telescope", "survey"),
}
_CORRECTED = ("kcorrected", "scorrected", "mcorrected")
_AMATEURS = re.compile(r"VSNET|AAVSO|AFOEV", re.I)


def catalogue_entries(document: Any) -> dict[str, Entry]:
    """The entries by name; none if this JSON is not the catalogue's."""
    if not isinstance(document, dict):
        return {}
    entries = {str(document.get("name", "")): document} if "sources" in document else document
    marks = {"photometry", "spectra", "sources"}
    return entries if all(isinstance(entry, dict) and marks & set(entry) for entry in entries.values()) else {}


def records(entry: Entry, key: str) -> list[Entry]:
    found = entry.get(key)
    return [record for record in found if isinstance(record, dict)] if isinstance(found, list) else []


def first_of(record: Entry, *keys: str) -> Any:
    return next((record[key] for key in keys if key in record), None)


def preferred(entry: Entry, key: str) -> str:
    """The catalogue lists the value that it prefers first."""
    listed = records(entry, key)
    return to_text(first_of(listed[0], "value", "type") if listed else entry.get(key))


def catalogue_table(entries: dict[str, Entry], rows: list[Entry], source: str, options: Options) -> Table:
    """With each entry's redshift and Galactic reddening. Its distance restates the redshift or an old compilation."""
    table = Table(pd.DataFrame(rows, dtype=object), source, options)
    for name, entry in entries.items():
        facts = {role: to_number(preferred(entry, key)) for role, key in (("redshift", "redshift"), ("mw_ebv", "ebv"))}
        table.objects[name] = {role: value for role, value in facts.items() if value is not None and -0.01 < value < 20}
        position = {role: to_degrees(preferred(entry, role), role) for role in ("ra", "dec")}
        table.objects[name] |= {
            role: angle for role, angle in position.items() if angle is not None and abs(angle) <= 360
        }
        if "lumdist" in entry:
            table.notes.append(f"The catalogue's distance of {preferred(entry, 'lumdist')} Mpc is not used.")
    return table


def catalogue_photometry(entries: dict[str, Entry], source: str, options: Options) -> Table:
    rows = []
    for name, entry in entries.items():
        amateurs = {str(s.get("alias")) for s in records(entry, "sources") if _AMATEURS.search(str(s.get("name")))}
        for point in records(entry, "photometry"):
            row = {column: first_of(point, *keys) for column, keys in _KEYS.items()}
            if isinstance(row["time"], list):  # the start and end of an exposure
                row["time"] = np.mean([to_number(str(time)) or np.nan for time in row["time"]])
            rows.append(
                row | {"object": name, "paper": str(point.get("source")), "problem": _problem(point, row, amateurs)}
            )
    table = catalogue_table(entries, rows, source, options)
    if not rows:
        raise table.error("the entry has no photometry.")
    for reason in sorted({row["problem"] for row in rows} - {""}):
        table = table.without((table.frame.problem == reason).to_numpy(), reason)
    return table.without(_copies(table), "repeated by another source")


def _problem(point: Entry, row: Entry, amateurs: set[str]) -> str:
    if "realization" in point or "model" in point:
        return "a model's prediction"
    if any(point.get(key) for key in _CORRECTED):
        return "already corrected for dust or redshift"
    if point.get("host") or point.get("includeshost"):
        return "includes the host's light"
    if str(first_of(point, "u_time", "timeunit") or "MJD").upper() not in ("MJD", "JD"):
        return "time is not a date"
    return "amateur estimate" if row["mag_err"] is None and amateurs & set(str(point.get("source")).split(",")) else ""


def _copies(table: Table) -> Array:
    """Points that another source has too, but for the rounding of time and magnitude. The one with an error stays."""
    points = pd.DataFrame({"object": table.text("object"), "band": [plain_name(band) for band in table.text("band")]})
    points = points.assign(time=table.numbers("time"), mag=table.numbers("mag"), paper=table.text("paper"))
    points = points.assign(bare=~(table.numbers("mag_err") > 0)).dropna().sort_values(["object", "band", "time"])
    points = points.assign(row=points.index, slack=np.where(points.time == points.time.round(1), 0.051, 0.0051))
    copies = np.zeros(len(table.frame), bool)
    for before in map(points.shift, (1, 2, 3)):
        same = (points.object == before.object) & (points.band == before.band) & (points.paper != before.paper)
        same &= (points.time - before.time < np.maximum(points.slack, before.slack)) & (
            abs(points.mag - before.mag) < 0.0051
        )
        copies[np.where(before.bare.eq(True), before.row, points.row)[same].astype(int)] = True
    return copies
