"""Where the header, the units and the columns of a text table are, from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace

from sngrid.observations.vocabulary import ROLES, split_name

_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?][,;\t])|%|@|//|```|sep=.$)")
RULE = re.compile(r"[\s#|+:,;]*[-=_]{3}[-=_\s|+:,;]*")
VALUE = re.compile(r"[<>]?[-+−]?(\d[\d.,]*|\.\d+)([ed][-+]?\d+)?|\d+[-/.]\d+[-/.]\d+.*", re.I)
_UNIT = re.compile(r"[(\[].*[)\]]|d|days?|mag|ab|å|aa|angstroms?|[nuµ]m|[munµ]?jy|mpc|k|cm|km/s|erg.*|m_?sun", re.I)
_USUAL_NAMES = {name for names in ROLES.values() for name in names if len(name) > 1}


@dataclass(frozen=True)
class Layout:
    """The rows start on line `start`, counted from 0. `sample` has some of them, and one of each width."""

    separator: str
    names: list[str]
    units: dict[str, str]
    comments: str
    start: int
    sample: list[str]
    spans: list[tuple[int, int]] | None = None
    """The columns' ranges of characters, where only alignment tells them apart."""
    ragged: bool = False


def find_layout(lines: list[str], filled: list[int], separator: str, width: int) -> Layout:
    """`filled` numbers the lines that are no remarks."""
    header, start = _find_header(lines, filled, separator, width)
    names = [f"col{n + 1}" for n in range(width)] if header is None else _names(lines[header], separator)
    units = None if header is None or start == len(lines) else _units(lines[start], names, separator)
    if units is not None:
        start = next((n for n in filled if n > start), len(lines))
    rows = [lines[n] for n in filled if n >= start]
    comments = "\n".join(line for n, line in enumerate(lines[:start]) if n != header)
    layout = Layout(separator, names, units or {}, comments, start, rows[:: len(rows) // 20 + 1])
    if separator != " " or header is None:
        return layout
    by_width = {len(split(row, separator)): row for row in rows}
    if set(by_width) <= {len(names)}:
        return layout
    spans = _aligned_spans(lines[header : start + 1], rows, len(names))
    ragged = spans is None and min(by_width) < len(names)
    return replace(layout, sample=[*layout.sample, *by_width.values()], spans=spans, ragged=ragged)


def _units(line: str, names: list[str], separator: str) -> dict[str, str] | None:
    """None unless this is a line of units. One that is split at spaces cannot be used if it has gaps."""
    cells = split(line, separator)
    if not any(map(_UNIT.fullmatch, cells)) or any(map(VALUE.fullmatch, cells)):
        return None
    aligned = separator != " " or len(cells) == len(names)
    return {name: unit.strip("()[]") for name, unit in zip(names, cells, strict=False) if aligned}


def is_remark(line: str) -> bool:
    return bool(not line.strip(' \t,;"') or _COMMENT.match(line) or RULE.fullmatch(line))


def split(line: str, separator: str) -> list[str]:
    if separator != " ":
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]
    line = line.partition("#")[0]
    return [cell.strip('"') for cell in re.findall(r'"[^"]*"|\S+', line)] if '"' in line else line.split()


def find_separator(sample: list[str]) -> tuple[str, int]:
    """The first separator that splits most lines alike, and the number of cells that it gives."""
    sample = [line for line in sample if re.search(r"\d", line)] or sample[-1:]
    for separator in ";\t,|&":
        if not any(separator in line for line in sample[-2:]):
            continue
        rows = [split(line, separator) for line in reversed(sample)]
        padded = separator in "\t," and any(re.fullmatch(r"[-+\d.e]+ +[-+\d.e ]+", cell, re.I) for cell in rows[0])
        padded |= separator == "\t" and all("" in row for row in rows) and not any(c.isalpha() for c in rows[0][-1])
        widths = [len(row) for row in rows if len(row) > 1]
        if 2 * len(widths) >= len(rows) and not (padded and len({len(line.split()) for line in sample}) == 1):
            return separator, Counter(widths).most_common(1)[0][0]
    sample = [line for line in sample if any(map(VALUE.fullmatch, line.split()[:2]))][-9:] or sample
    widths = [len(split(line, " ")) for line in sample]
    return " ", max(widths, key=lambda width: (widths.count(width), width))


def _find_header(lines: list[str], filled: list[int], separator: str, width: int) -> tuple[int | None, int]:
    """The line of column names, if there is one, and the line after it on which the rows or their units start."""
    first, candidates = _first_row(lines, filled, separator, width)
    end = len(lines) if first is None else first
    remarks = [n for n in range(end) if lines[n].lstrip()[:1] in ("#", "%") and not RULE.fullmatch(lines[n])]
    scores = {}
    for n in candidates + remarks:
        cells = _cells(lines[n], separator)
        names = [name for name in cells if name]
        known = _known(names)
        if n in remarks:
            fits = len(cells) == width and not any(map(VALUE.fullmatch, names)) and not re.search("[:=] ", lines[n])
        else:
            as_wide = len(cells) == width and 2 * len(names) > width and (n < end or known > 0)
            fits = as_wide or (known > 1 and _has_axis(names))
        if fits and (n < filled[-1] or first is None):
            scores[n] = (min(known, 2), n not in remarks, len(set(names)), known, n if separator == " " else -n)
    if not scores:
        return None, filled[0] if first is None else first
    header = max(scores, key=scores.__getitem__)
    return header, next((n for n in filled if n > header), len(lines))


def _first_row(lines: list[str], filled: list[int], separator: str, width: int) -> tuple[int | None, list[int]]:
    """The first line that holds data, and the lines of words above it or soon after."""
    first, candidates = None, []
    for n in filled:
        cells = split(lines[n], separator)
        values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
        if not values or _known(cells) > max(values, 1):
            candidates.append(n)
        elif len(cells) >= width - (separator == " ") * (width > 3) and _is_row(cells, values):
            first = n if first is None else first
            if separator == " " or n > first + 30:
                break
    return first, candidates


def _is_row(cells: list[str], values: int) -> bool:
    """Not a title or a statement that happens to hold a number."""
    states = any(cell.endswith((":", "=")) for cell in cells[:2])
    return not states and (values > 1 or len(cells) < 3 or "." in "".join(cells))


def _has_axis(names: list[str]) -> bool:
    """Whether a line that is not as wide as the rows could still be their header."""
    keys = {split_name(name)[0] for name in names}
    return "=" not in names and any(
        keys.intersection(ROLES[role]) for role in ("time", "wavelength", "redshift", "file")
    )


def _known(cells: list[str]) -> int:
    """How many of these are usual names of columns."""
    return len(_USUAL_NAMES & {split_name(cell)[0] for cell in cells if len(cell) < 60 and not VALUE.fullmatch(cell)})


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip("#%")
    if separator == " ":  # a unit in brackets stays with its name; ZTF's service puts commas in the header alone
        return [cell.strip('",') for cell in re.findall(r'"[^"]*"|[^\s(\[]+(?: ?\([^)]*\)| ?\[[^]]*\])?|\S+', line)]
    return split(line if separator != "\t" else line.strip(" ").removesuffix("\t"), separator)


def _names(line: str, separator: str) -> list[str]:
    """Distinct names: a second `err` becomes `err.1`."""
    seen: Counter[str] = Counter()
    names = []
    for place, cell in enumerate(_cells(line, separator)):
        name = cell.strip("# ") or f"col{place + 1}"
        names.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return names


def _aligned_spans(heading: list[str], rows: list[str], count: int) -> list[tuple[int, int]] | None:
    """The character ranges of columns that have spaces or gaps in them, from a ruler or from their alignment."""
    lines = [line for line in heading if RULE.fullmatch(line) and len(line.split()) == count] or [heading[0], *rows]
    ink = {place for line in lines for place, character in enumerate(line) if character not in " #"}
    starts = sorted(place for place in ink if place - 1 not in ink)
    spans = list(zip([0, *starts[1:]], [*starts[1:], 10**6], strict=False))
    return spans if len(starts) == count and all(heading[0][start:stop].strip(" #") for start, stop in spans) else None
