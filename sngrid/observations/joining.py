"""Several sources of one kind as one."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

import pandas as pd

from sngrid.errors import InputError
from sngrid.observations.bands import Band, distinct_names
from sngrid.observations.collection import Spectra
from sngrid.observations.containers import from_pandas
from sngrid.observations.measurements import measurements_table
from sngrid.observations.objects import objects_table
from sngrid.observations.options import Options
from sngrid.observations.photometry import photometry_table
from sngrid.observations.table import SharedDict
from sngrid.observations.vocabulary import object_key


def join(parts: list[Any], left_out: Counter[str], options: Options) -> pd.DataFrame | Spectra:
    """An object keeps the first spelling of its name, and the first value of each fact."""
    first = parts[0].attrs
    for part in parts:
        if (part.attrs["kind"], part.attrs.get("relative_time")) != (first["kind"], first.get("relative_time")):
            kinds = f"{first['source']} holds {first['kind']} and {part.attrs['source']} {part.attrs['kind']}"
            raise InputError(f"{kinds}, or their times differ in origin. Read them apart.")
    frames = [part.index if isinstance(part, Spectra) else part for part in parts]
    frame = pd.concat([pd.DataFrame(dict(one.items())) for one in frames], ignore_index=True)
    spellings: dict[str, str] = {}
    names = {name: spellings.setdefault(object_key(name), name) for name in frame["object"].unique()}
    frame["object"] = frame["object"].map(names)
    objects = SharedDict()
    for part in parts:
        left_out.update(part.attrs["left_out"])
        for name, facts in part.attrs["objects"].items():
            objects[names.get(name, name)] = facts | objects.get(names.get(name, name), {})
    attrs = first | {"source": f"{first['source']} and {len(parts) - 1} more", "left_out": dict(left_out)}
    attrs |= {"objects": objects, "notes": [note for part in parts for note in part.attrs["notes"]]}
    if first["kind"] == "spectra":
        shared = len({part.archive for part in parts}) == 1
        contents = [content for part in parts for content in (part.contents if shared or not part.archive else part)]
        return Spectra(frame, contents, attrs, options, parts[0].archive if shared else None)
    taken = [Band(name, band["filter"], band["system"]) for part in parts for name, band in part.attrs["bands"].items()]
    frame.attrs = attrs | {"bands": {band.name: {"system": band.system} for band in distinct_names(taken)}}
    table = replace(from_pandas(frame), options=Options(bands=options.bands))
    readers = {"photometry": photometry_table, "measurements": measurements_table, "objects": objects_table}
    return readers[first["kind"]](table)
