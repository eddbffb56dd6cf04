"""From the name of a band, and of its instrument, to a filter curve and the usual magnitude system."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sngrid.observations.tables.table import Table
from sngrid.observations.vocabulary import split_name
from sngrid.physics.filters import load_filter, shipped_curves
from sngrid.schema import Array


def _family(prefix: str, bands: Iterable[str], **others: str) -> dict[str, str]:
    return {band.lower(): f"{prefix}_{band}" for band in bands} | others


_UVOT = _family("uvot", ["u", "b", "v", "w1", "m2", "w2"])
_UVOT_ONLY = {f"uv{band}": curve for band, curve in _UVOT.items()} | {f"u{b}": _UVOT[b] for b in ("w1", "m2", "w2")}

# A pattern for a survey, instrument or system, and its curves by band in lower case.
_FAMILIES = {
    "swift[ _/.-]*uvot|uvot|swift": _UVOT | _UVOT_ONLY | {band * 2: _UVOT[band] for band in "ubv"},
    "ztf": _family("ztf", "gri"),
    "i?ptf|p48": _family("ztf", "gri"),  # ZTF's curves are the nearest shipped to those of its forerunner
    "lsst|rubin": _family("lsst", "ugrizy"),
    "ps1md|ps1|ps2|pan-?starrs1?|gpc1": _family("ps1", "grizyw"),
    "atlas": _family("atlas", "co", cyan="atlas_c", orange="atlas_o"),
    "decam|des": _family("decam", "ugrizY"),
    "sdss|sloan": _family("sdss", "ugriz"),
    "2mass|twomass": _family("2mass", ["J", "H", "Ks"], k="2mass_Ks"),
    "gaia": _family("gaia", ["g", "bp", "rp"]),
    "bessell?|johnson|cousins|landolt|standard": _family("bessell", "UBVRI", ux="bessell_U"),
}
_SURVEYS = [*list(_FAMILIES)[:7], "gaia"]
_PLAIN = {
    **{band: f"bessell_{band}" for band in "UBVRI"},
    **{band + mark: f"sdss_{band}" for band in "ugriz" for mark in ("", "'", "′", "’", "p", "prime")},
    **{f"z{band}": f"ztf_{band}" for band in "gri"},
    **dict.fromkeys(("K", "Ks", "KS", "K_s", "ks", "K'", "Kp"), "2mass_Ks"),
    **{"J": "2mass_J", "H": "2mass_H", "Y": "vista_vircam_Y", "y": "ps1_y", "w": "ps1_w", "zs": "ps1_z"},
    **{"c": "atlas_c", "cyan": "atlas_c", "o": "atlas_o", "orange": "atlas_o"},
}
_VEGA = ("bessell", "2mass", "uvot", "vista", "gaia", "spitzer", "wise", "ukirt")
_UNFILTERED = ("C", "0", "CV", "CR", "clear", "unfiltered", "unf", "open", "white", "vis", "vis.", "visual", "pg")


@dataclass(frozen=True)
class Band:
    """A band as some rows have it. `problem` says why those rows cannot be used."""

    name: str
    curve: str = ""
    system: str = ""
    problem: str = ""


def curve_for(band: str, instrument: str = "") -> str:
    """The name of the curve, or an empty string. A bare letter keeps its case: `r` is not `R`."""
    if band in shipped_curves():
        return band
    lower = band.lower()
    for pattern in _SURVEYS:
        if lower in _FAMILIES[pattern] and re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", instrument, re.I):
            return _FAMILIES[pattern][lower]
    if curve := _PLAIN.get(band) or _UVOT_ONLY.get(lower):
        return curve
    for pattern, curves in _FAMILIES.items():
        match = re.fullmatch(rf"(?:(?:{pattern})[\W_]*)+(\w+?)'?|(\w+?)'?[\W_]*(?:{pattern})\)?", lower[:60])
        if match and (curve := curves.get(match[1] or match[2])):
            return curve
    return ""


def plain_name(band: str) -> str:
    """`Rc` and `Ic` are the bands `R` and `I`."""
    band = re.sub(r"(?i)(?<=\w)[ _-]band$", "", band)
    return band[0] if re.fullmatch(r"[RI]_?[cC]|[UBV]_?[jJ]", band) else band


def read_bands(table: Table, objects: Collection[str]) -> tuple[Array, list[Band]]:
    """Each row's band, as codes into the distinct combinations of name, curve and system."""
    column = table.find("band")
    lone = table.options.bands[0] if len(table.options.bands) == 1 else table.stated("band")
    if column is None and not lone:
        table.need("band", ", or give the one band with --bands")
    curve = table.find("curve")
    parts = [
        table.words(column, "" if column else lone),
        table.words(curve if curve != column else None),
        table.words(table.find("instrument"), _stated_instrument(table)),
        table.words(table.find("telescope")),
        table.words(table.find("system"), _stated_system(table)),
    ]
    codes, rows = _combinations(parts)
    if column and split_name(column)[0] == "fid":
        rows = [[{"1": "g", "2": "r", "3": "i"}.get(row[0], row[0]), row[1], "ztf", *row[3:]] for row in rows]
    hint = _implied_instrument({row[0] for row in rows}, objects)
    bands = [
        _band(name, stated, f"{camera} {site}".strip() or hint, system) for name, stated, camera, site, system in rows
    ]
    return codes, _apply_options(table, distinct_names(bands))


def _combinations(parts: list[tuple[Array, list[str]]]) -> tuple[Array, list[list[str]]]:
    """The distinct rows of several columns of words, and each row's code into them."""
    codes, rows = parts[0][0], [[word] for word in parts[0][1]]
    for more, words in parts[1:]:
        if len(words) == 1:
            rows = [row + words for row in rows]
        else:
            codes, pairs = pd.factorize(codes.astype(np.int64, copy=False) * len(words) + more)
            rows = [[*rows[pair // len(words)], words[pair % len(words)]] for pair in pairs]
    return codes, rows


def _stated_instrument(table: Table) -> str:
    """What a header says, unless it lists several."""
    words = " ".join(
        str(table.meta.get(key, "")) for key in ("instrument", "instrume", "telescope", "telescop", "survey")
    )
    return "" if re.search(r",|;|&|\+|\band\b", words) else words


def _stated_system(table: Table) -> str:
    """From the header, the magnitude column's name or unit, or a remark that all magnitudes are on one system."""
    column = table.find("mag")
    label = f"{column} {table.unit(column, 'mag')} {table.descriptions.get(column, '')}" if column else ""
    remarks = " ".join(re.findall(r"(?i)\ball (?:mag|phot).*", table.comments))
    for text in (str(table.stated("system") or ""), label, remarks):
        found = {word.lower() for word in re.findall(r"(?i)(?:\b|_|mag)(ab|vega)(?:\b|_|mag)", text)}
        if len(found) == 1:
            return found.pop()
    return ""


def _implied_instrument(bands: set[str], objects: Collection[str]) -> str:
    """For rows that name none, what the other bands or the objects' names give away."""
    if bands <= {"g", "r", "i", ""} and all(name.startswith("ZTF") for name in objects if name):
        return "ztf"
    if {"u", "y"} <= bands <= set("ugrizy"):
        return "lsst"
    ultraviolet = any(band.lower() in ("uvw1", "uvw2", "uvm2", "m2") for band in bands)
    return "lower-case uvot" if ultraviolet and (bands & {"b", "v", "m2", "M2"}) else ""


def _band(name: str, stated_curve: str, instrument: str, system: str) -> Band:
    name = plain_name(name)
    if instrument == "lower-case uvot" and name in ("U", "B", "V"):
        instrument = ""
    own_file = bool(stated_curve) and "." in stated_curve and Path(stated_curve).is_file()
    curve = (
        stated_curve if own_file else curve_for(stated_curve, instrument) or curve_for(name, f"{instrument} {system}")
    )
    if re.search(r"(?i)\bi?ptf", instrument) and curve.startswith("ztf"):
        name = f"ptf_{name}" if len(name) == 1 else name
    word = system.lower()
    if re.match(r"ab|sdss|sloan|ps1|pan-?starrs|ztf", word):
        return Band(name, curve, "ab")
    if re.match(r"vega|johnson|cousins|landolt|bessel|2mass|swift|uvot", word):
        return Band(name, curve, "vega")
    known = re.fullmatch(r"|standard|natural|unknown", word)
    return Band(
        name, curve, "", "" if known else f"unknown magnitude system {system} (give --system {name}=ab or vega)"
    )


def distinct_names(bands: list[Band]) -> list[Band]:
    """Where one name stands for several curves, the plain band keeps it and the others take their curves' names."""
    curves: dict[str, set[str]] = {}
    for band in bands:
        curves.setdefault(band.name, set()).add(band.curve)
    shared = {name for name, found in curves.items() if len(found) > 1}
    if any(band.curve.startswith("bessell") for band in bands):
        shared |= {"U", "B", "V"}  # so that UVOT's never pass for more of the same set
    return [
        replace(band, name=band.curve)
        if band.name in shared and band.curve not in ("", _PLAIN.get(band.name))
        else band
        for band in bands
    ]


def _meant(name: str, bands: list[Band]) -> set[str]:
    """The bands that a name in an option means: itself, or else the same curve, or else `ztfg` for `g`."""
    curve = curve_for(plain_name(name))
    for found in (
        {band.name for band in bands if name == "*" or band.name == plain_name(name)},
        {band.name for band in bands if curve and band.curve == curve},
        {band.name for band in bands if band.curve.endswith(f"_{name}")},
    ):
        if found:
            return found
    return set()


def _apply_options(table: Table, bands: list[Band]) -> list[Band]:
    options = table.options
    meant = {name: _meant(name, bands) for name in (*options.bands, *options.filters, *options.systems)}
    if (absent := [name for name, found in meant.items() if not found]) and not options.one_of_several:
        names = ", ".join(sorted({band.name for band in bands} - {""}))
        raise table.error(f"no band {absent[0]!r}. The table has: {names}.")
    curves = {
        band: curve_for(str(curve)) or str(curve) for name, curve in options.filters.items() for band in meant[name]
    }
    systems = {band: options.systems[name] for name in sorted(options.systems, key="*".__ne__) for band in meant[name]}
    wanted = {band for name in options.bands for band in meant[name]}
    result = []
    for band in bands:
        curve = load_filter(curves[band.name]).name if band.name in curves else band.curve
        usual = "vega" if (band.curve or curve).startswith(_VEGA) else "ab"
        problem = "" if band.name in systems else band.problem
        if not curve:
            problem = f"unknown band {band.name} (give --filter {band.name}=CURVE)" if band.name else "no band"
            if band.name in wanted:
                raise table.error(f"{problem}.")
            if band.name in _UNFILTERED or band.name.lower() in _UNFILTERED:
                problem = f"unfiltered or visual, band {band.name}"
            elif re.fullmatch(r"\(?[A-Za-z]'?[-−][A-Za-z]'?\)?", band.name):
                problem = f"a colour, {band.name} (give the magnitudes themselves)"
        elif options.bands and band.name not in wanted:
            problem = "band not asked for"
        result.append(Band(band.name, curve, systems.get(band.name) or band.system or usual, problem))
    return result
