"""Which supernovae a survey keeps. One rule judges real light curves, injections and simulated surveys."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sngrid.errors import InputError, unknown_name
from sngrid.physics.filters import AB_ZERO_POINT
from sngrid.population.cadence import Windows, observing_log, steady_log
from sngrid.schema import Array

COMPLETE = "complete"
DETECTION_SIGMAS, USUAL_DETECTIONS = 5.0, 5
_LIMIT = re.compile(r"(?:([a-z][\w.]*)\s*(?:<=?|[=:])\s*|<\s*)?(\d\d?(?:\.\d*)?)", re.I)


@dataclass(frozen=True)
class Selection:
    """So many `detections` among the visits of a `cadence`, one of them brighter than `limit` (AB) in `band`.

    With no cadence, the survey is taken to look every third night. With no band, any counts.
    """

    cadence: Any = None
    limit: float = np.inf
    band: str | None = None
    detections: int = 1

    @classmethod
    def parse(cls, spec: Any) -> "Selection":
        """From text such as `ztf,r<18.5,detections=10`, a number, a table of visits, or a list of such parts."""
        whole = not isinstance(spec, str) or Path(spec).is_file()
        fields: dict[str, Any] = {}
        for part in spec if isinstance(spec, list | tuple) else [spec] if whole else spec.split(","):
            text = str(part).strip() if isinstance(part, str | int | float) else ""
            if count := re.fullmatch(r"(?i)detections\s*>?=\s*(\d+)", text):
                found: dict[str, Any] = {"detections": max(int(count[1]), 1)}
            elif limit := _LIMIT.fullmatch(text):
                anywhere = (limit[1] or "mag").lower() in ("mag", "magnitude", "limit", "peak")
                found = {"limit": float(limit[2]), "band": None if anywhere else limit[1]}
            else:
                found = {"cadence": text or part}
            if found.keys() & fields:
                raise InputError(f"The selection {spec!r} gives its {next(iter(found))} twice.")
            fields |= found
        if not fields.keys() & {"cadence", "limit"}:
            raise InputError("A selection is `complete`, or has a magnitude limit (r<18.5), a cadence, or both.")
        fields.setdefault("detections", USUAL_DETECTIONS if "cadence" in fields else 1)
        return cls(**fields)

    def __str__(self) -> str:
        cadence = str(self.cadence) if isinstance(self.cadence, str | Path) else "table" * (self.cadence is not None)
        limit = f"{self.band or 'mag'}<{self.limit:g}" * bool(np.isfinite(self.limit))
        return ",".join(filter(None, (cadence, limit, f"detections={self.detections}")))

    def counted(self, filters: Sequence[str]) -> Array:
        """Which of the filters the limit applies to. `r` and `ztfr` both mean `ztf_r`."""
        spellings = [(name, name.replace("_", ""), name.rpartition("_")[2], Path(name).stem) for name in filters]
        return np.array([self.band is None or self.band in names for names in spellings])

    def windows(self, filters: Sequence[str], rng: np.random.Generator) -> Windows:
        """`filters` are those of the data, if there are data."""
        log = None if self.cadence is None else observing_log(self.cadence, rng)
        visited = list(filters) if log is None else sorted(set(log["filter"]))
        for known in filter(len, (filters, visited)):
            if not self.counted(known).any():
                raise unknown_name("band for the magnitude limit", str(self.band), known)
        if filters and not set(filters) & set(visited):
            raise InputError(f"The cadence has the filters {', '.join(visited)}, and the data {', '.join(filters)}.")
        if log is None:
            log = steady_log(np.array(visited)[self.counted(visited)].tolist(), self.limit + 2)
        return Windows.within(log, rng)

    def keeps(self, flux: Array, error: Array, counted: Array) -> Array:
        """For light curves along the last axis, in µJy."""
        seen = flux > DETECTION_SIGMAS * error
        bright = seen & counted & (flux > 10 ** (0.4 * (AB_ZERO_POINT - self.limit)))
        return (seen.sum(-1) >= self.detections) & bright.any(-1)

    def keeps_photometry(self, points: Mapping[str, Array]) -> bool:
        """For the columns of one object's photometry."""
        codes, filters = pd.factorize(points["filter"])
        flux = np.where(points["upper_limit"], 0, points["flux_ujy"])
        return bool(self.keeps(flux, points["flux_err_ujy"], self.counted(list(filters))[codes]))
