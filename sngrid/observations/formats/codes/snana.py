"""SNANA's text files, and its pairs of HEAD and PHOT files in FITS."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from sngrid.observations.tables.files import Content
from sngrid.observations.tables.table import Table
from sngrid.observations.tables.text import parse_text, statements


def parse_snana(content: Content, source: str) -> Table:
    text = str(content, "utf-8-sig", "replace")
    rows = re.findall(r"^\s*(?:VARLIST|OBS):(.*)", text, re.M)
    table = parse_text("\n".join(" ".join(row.split()) for row in rows).encode(), source)
    meta = statements(text.partition("VARLIST:")[0])
    table.meta = {key: value.split()[0] for key, value in meta.items() if value and not re.match(r"-9|UNKNOWN", value)}
    return table


def join_snana(head: Table, photometry: Table) -> Table:
    """Give each row of a PHOT file the name, redshift and reddening of the object in HEAD that points to it."""
    first, last = (head.numbers(head.first(key)) for key in ("ptrobsmin", "ptrobsmax"))
    if not (len(first) and (first >= 1).all() and (last <= len(photometry.frame)).all()):
        raise head.error(f"PTROBS_MIN and PTROBS_MAX do not point into {photometry.source}.")
    owner = np.full(len(photometry.frame), -1)
    for n, (start, stop) in enumerate(zip(first.astype(int), last.astype(int), strict=True)):
        owner[start - 1 : stop] = n
    facts = {
        role: head.frame[name].to_numpy()[owner]
        for role in ("object", "redshift", "mw_ebv", "ra", "dec")
        if (name := head.find(role))
    }
    joined = replace(photometry, frame=photometry.frame.assign(**facts), meta=head.meta | photometry.meta)
    return joined.without(owner < 0, "separator between objects")
