"""Plain text tables, as people save and type them."""

from __future__ import annotations

import csv
import io
import re
import warnings
from dataclasses import replace
from itertools import islice, takewhile
from typing import Any

import numpy as np
import pandas as pd

from sngrid.errors import InputError
from sngrid.observations.tables.cells import MISSING, to_text
from sngrid.observations.tables.files import Content
from sngrid.observations.tables.table import Table
from sngrid.observations.tables.text_layout import RULE, VALUE, Layout, find_layout, find_separator, is_remark, split
from sngrid.observations.vocabulary import ROLES, designation_in, split_name

MAX_COLUMNS, MAX_LINE = 2000, 100_000
_HEAD_LINES, _HEAD_BYTES = 2000, 2**22
"""The header must lie within these."""

_REMARK_AMONG_ROWS = re.compile(
    rb"[\r\n](?:[ \t]*(?:#(?!N/A|[A-Z/0]+[!?][,;\t])|```)[^\r\n]*|[-=]{3}[-= |+]*(?![^\r\n]))"
)
_SPACED_NAME = re.compile(rb"(?m)^(SN|AT) (\d{4}[A-Za-z]+)(?=[ \t]+[-\d])")
_SPACED_DATE = re.compile(rb"(?m)^ *((?:19|20)\d\d) +([A-Z][a-z]{2,8}|[01]?\d)\.? +([0-3]?\d(?:\.\d+)?)(?=[ \t])")
_SPACED_CLOCK = re.compile(rb"(\d{4}-\d\d-\d\d) (\d\d:\d\d)")
_VIZIER_COLUMN = re.compile(r"(?m)^#Column\t(\S+)\t\S+\t([^\t\n]*)")
_STATEMENT = re.compile(
    r"^[#%\s\"]*(?:@(\w+)\s|([A-Za-z][\w ().-]{0,30}?)\s*(?:[:=\t]|[,;](?! [A-Za-z])))[\s,;'\"]*([^\n]*)", re.M
)
_LABELS = {*ROLES["object"], *ROLES["file"]}
_NULLS = sorted({spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN"})


def parse_text(content: Content, source: str) -> Table:
    """Find the separator and the header among the first lines, and leave the rows to pandas."""
    if np.frombuffer(content, np.uint8).max(initial=0) > 127:
        content = str(content, "utf-8-sig", "replace").encode()
    stream = io.TextIOWrapper(io.BytesIO(content[:_HEAD_BYTES]), "utf-8", "replace")
    lines = [line.rstrip("\n") for line in islice(stream, _HEAD_LINES)]
    if max(map(len, lines), default=0) > MAX_LINE:
        raise InputError(f"{source} has a line past the limit of {MAX_LINE:,} characters.")
    filled = [n for n, line in enumerate(lines) if line.lstrip()[:1].isdigit() or not is_remark(line)]
    if not filled:
        raise InputError(f"{source}: the table is empty.")
    if lines[filled[0]].count("\0") > 1:
        raise InputError(f"{source} is not UTF-8 text, nor a binary format that sngrid reads. Save it as UTF-8 CSV.")
    try:
        separator, width = find_separator([lines[n] for n in filled[-20:]])
        if width > MAX_COLUMNS:
            raise InputError(f"{source} has more than the limit of {MAX_COLUMNS:,} columns.")
        layout = find_layout(lines, filled, separator, width)
        if separator == " " and (joined := _with_words_joined(content, lines, layout)):
            return parse_text(joined, source)
        return _table(content, source, layout)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{source}: the rows do not form a table: {str(error).strip()}.") from None


def _with_words_joined(content: Content, lines: list[str], layout: Layout) -> bytes | None:
    """With `SN 2020a`, `2020 Mar 14` or `2020-03-14 06:00` as one cell, if a table split at spaces has such."""
    head = content[:_HEAD_BYTES]
    if _SPACED_NAME.search(head) and not any(map(RULE.fullmatch, lines)):
        return _SPACED_NAME.sub(rb"\1\2 ", content)
    if "date" not in " ".join(layout.names).lower() or any(
        len(row.split()) <= len(layout.names) for row in layout.sample
    ):
        return None
    if _SPACED_DATE.search(head):
        return _SPACED_DATE.sub(lambda date: b"-".join(date.groups()).ljust(len(date[0])), content)
    return _SPACED_CLOCK.sub(rb"\1T\2", content) if _SPACED_CLOCK.search(head) else None


def _table(content: Content, source: str, layout: Layout) -> Table:
    table = Table(pd.DataFrame(columns=layout.names), source, units=layout.units, comments=layout.comments)
    table.meta, table.ragged = statements(layout.comments), layout.ragged
    table.descriptions = dict(_VIZIER_COLUMN.findall(layout.comments))
    if table.descriptions:  # VizieR's `Name` is the catalogue's
        table.meta["name"] = designation_in(table.meta.get("title", ""))
    if not layout.sample:
        return table
    body = _body(content, layout.start)
    if layout.spans:
        table.frame = pd.read_fwf(body, colspecs=layout.spans, names=layout.names, dtype=str)
    else:
        table.frame = _read_rows(body, layout.names, layout.separator, layout.sample)
    return _without_stray_rows(_without_stray_columns(table, layout))


def statements(comments: str) -> dict[str, str]:
    """What lines such as `# redshift: 0.01`, `OBJECT = 'SN 2020a' / name` and `@z 0.01` state."""
    found = [(at or key, re.split(r"\s/|['\"#]", value)[0]) for at, key, value in _STATEMENT.findall(comments)]
    found += [("z", value) for value in re.findall(r"(?<![\w-])z ?= ?(0\.\d+)", comments)]
    return {split_name(key)[0]: value.strip(" ,;\t") for key, value in reversed(found)}


def _decimal(cells: list[str], separator: str) -> str:
    """A comma, if some number shows that it cannot be setting off thousands."""
    commas = [cell for cell in cells if separator != "," and re.fullmatch(r"(?i)-?\d+,\d+(e[-+]?\d+)?", cell)]
    certain = any(not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for cell in commas)
    return "," if certain and not any(re.fullmatch(r"-?\d*\.\d+", cell) for cell in cells) else "."


def _body(content: Content, start: int) -> Any:
    """The rows, with remarks among them blanked."""
    offset = sum(map(len, content[:_HEAD_BYTES].splitlines(keepends=True)[:start]))
    if any(content.find(mark, offset) >= 0 for mark in (b"#", b"`")) or b"---" in content[-2000:]:
        return io.BytesIO(_REMARK_AMONG_ROWS.sub(b"", b"\n" + content[offset:]))
    body = io.BytesIO(content) if isinstance(content, bytes) else content
    body.seek(offset)
    return body


def _read_rows(body: Any, names: list[str], separator: str, sample: list[str]) -> pd.DataFrame:
    """Each setting that slows pandas is made only where the sample of rows shows a need for it."""
    cells = [split(row, separator) for row in sample]
    numbered = {name for row in cells for name, cell in zip(names, row, strict=False) if VALUE.fullmatch(cell)}
    types = {name: "str" for name in numbered if split_name(name)[0] in _LABELS}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        return pd.read_csv(
            body,
            sep=r"\s+" if separator == " " else separator,
            comment="#" if separator == " " else None,
            names=names + [f"col{n + 1}" for n in range(len(names), max(map(len, cells)))],
            dtype=types or None,
            decimal=_decimal([cell for row in cells for cell in row], separator),
            skipinitialspace=any(f"{separator} " in row or row[0] == " " for row in sample),
            keep_default_na=False,
            na_values=_NULLS,
        )


def _without_stray_columns(table: Table, layout: Layout) -> Table:
    """Those that a trailing separator made, or the spaces in a last column of remarks."""
    frame, names = table.frame, layout.names
    in_words = layout.separator == " " and re.search(r"(?i)note|comment|remark|source|ref|tel|inst", names[-1])
    if frame.shape[1] > len(names) and not in_words:
        extra = frame.iloc[:, len(names) :].notna().to_numpy().any(axis=1)
        table.refuse(f"there are more cells than the {len(names)} columns. Quote those with a separator.", None, extra)
    filled = [name for place, name in enumerate(names, 1) if name != f"col{place}" or frame[name].notna().any()]
    return table if len(filled) == frame.shape[1] else replace(table, frame=frame[filled])


def _without_stray_rows(table: Table) -> Table:
    """Empty rows, repeats of the header, and the totals and footnotes at the end."""
    if table.frame.empty:
        return table
    name = table.frame.columns[0]
    if table.frame[name].hasnans:
        table.frame = table.frame.dropna(how="all")
    if pd.api.types.is_numeric_dtype(table.frame[name]):
        return table
    table = table.without((table.frame[name] == name).to_numpy(bool, na_value=False), "repeated header")
    closing = sum(1 for _ in takewhile(_is_closing, table.frame.iloc[:-21:-1].itertuples(index=False)))
    return table.without(np.arange(len(table.frame))[::-1] < closing, "closing row") if closing else table


def _is_closing(row: tuple[Any, ...]) -> bool:
    first = to_text(row[0])
    in_words = len(first.split()) > 2 and not re.search(r"\d", "".join(map(to_text, row[1:])))
    return bool(re.fullmatch(r"(?i)(totals?|sum|end):?", first) or (in_words and re.search(r"[a-z]{4} [a-z]", first)))
