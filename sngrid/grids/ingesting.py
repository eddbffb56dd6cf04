"""From the output of STELLA, TARDIS or another code to a grid."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from sngrid import __version__
from sngrid.errors import InputError, unknown_name
from sngrid.grids import resampling
from sngrid.grids.columns import TEXT_SUFFIXES, parse_columns, read_named
from sngrid.grids.datasets import as_dataset, dataset_models
from sngrid.grids.files import File, list_files
from sngrid.grids.opening import open_grid
from sngrid.grids.parameters import Matched, from_pattern, from_table, grid_contents, unknown_values
from sngrid.grids.resampling import Series
from sngrid.grids.store import Contents, check_target, own_grid, pack, write_grid
from sngrid.parallel import open_journal, run
from sngrid.schema import AXES, Array, in_unit
from sngrid.storage import check_name, hash_value

if TYPE_CHECKING:
    from distributed import Client

CITATIONS = {
    "stella": "STELLA: Blinnikov et al. 1998, 2000, 2006. Cite the grid's authors too.",
    "tardis": "TARDIS: Kerzendorf & Sim 2014. Cite the grid's authors too.",
}
HAS_TIME = {"stella": True, "hydro": True, "tardis": False, "sobolev": False}
SMALL_BYTES, SMALL_FILES = 2**31, 3000
"""Below both, one process finishes before a cluster would have started."""
MOST_POINTS = {"time": 2000, "wavelength": 100_000, "both": 500_000}

Reader = Callable[[bytes], dict[str, Series]]


def ingest_grid(
    name: str,
    source: str | Path | xr.Dataset,
    *,
    parameters: Any = None,
    pattern: str | None = None,
    code: str | None = None,
    columns: Mapping[str, str] | None = None,
    files: str = "*",
    time: Any = None,
    wavelength: Any = None,
    citation: str | None = None,
    description: str | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    client: Client | str | None = None,
    overwrite: bool = False,
) -> xr.Dataset:
    """Make a grid from a folder or archive of models, or from a Dataset in sngrid's layout. The same call resumes.

    The models' parameters come from the table `parameters` or a `pattern` in their names. `code`, by default `name`,
    is `stella` or `tardis`; for other text tables, `columns` maps each axis and quantity to `"COLUMN[:UNIT]"`.
    `files` is a wildcard for the files to take. `time` and `wavelength` replace the default axes.
    Broken models are left out, and listed in the attribute `failed`.
    """
    path = own_grid(check_name(name, "grid")) if out is None else Path(out).expanduser().absolute()
    check_target(path, overwrite)
    if not isinstance(source, xr.Dataset) and Path(source).expanduser().resolve().is_relative_to(path.resolve()):
        raise InputError(f"The grid would replace its own source, {source}. Choose another place with --out.")
    given = {key: value for key, value in (("citation", citation), ("description", description)) if value}
    attrs: dict[str, Any] = {"name": name, "sngrid_version": __version__} | given
    if (dataset := as_dataset(source)) is not None:
        if any(option is not None for option in (parameters, pattern, code, columns, time, wavelength)):
            raise InputError("A Dataset brings its own parameters and axes; give none of the options for files.")
        contents, models = dataset_models(dataset, attrs)
        _write(path, contents, models)
        return open_grid(path)
    root, work = Path(source).expanduser().absolute(), path.with_name(f".{path.name}.unfinished")
    readers, timed = _readers(code or name, columns, files)
    _check_kind(name, timed)
    grouped = _group(list_files(root, work), readers, files, parameters)
    matched = _match(root, list(grouped), readers, parameters, pattern)
    members = [grouped[model] for model in matched.paths]
    job = _Job(readers, _axes(timed, time, wavelength, members, readers, columns))
    origin = "text tables" if columns else f"{(code or name).upper()} output"
    attrs = {"description": f"Ingested from {origin}.", "source": root.name} | attrs
    attrs = {"citation": "" if columns else CITATIONS[code or name]} | attrs
    sizes = [file.stamp[0] * (10 if file.name.endswith(".gz") else 1) for model in members for file in model]
    if workers is None and client is None and sum(sizes) < SMALL_BYTES and len(sizes) < SMALL_FILES:
        workers = 1
    recipe = hash_value([__version__, code or name, columns, dict(job.axes)])
    keys = [hash_value([recipe, [(file.name, file.stamp) for file in model]]) for model in members]
    with open_journal(work / "journal.sqlite") as journal:
        items, batch = zip(keys, members, strict=True), min(max(len(keys) // 64, 4), 64)
        run(job, items, journal, label=f"Reading {name}", total=len(keys), workers=workers, client=client, batch=batch)
        reasons = {i: str(journal[key].reason) for i, key in enumerate(keys) if not journal.succeeded(key)}
        reasons |= unknown_values(matched.columns)
        failed = {matched.names[i]: reason for i, reason in sorted(reasons.items())} | matched.failed
        kept = ~np.isin(np.arange(len(keys)), list(reasons))
        if kept.any():
            attrs = attrs | {"failed": [{"name": model, "reason": reason} for model, reason in failed.items()]}
            models = (journal[key].result or b"" for key, good in zip(keys, kept, strict=True) if good)
            _write(path, grid_contents(matched.columns, matched.names, kept, job.axes, attrs), models)
    shutil.rmtree(work)
    if not kept.any():
        examples = "".join(f"\n  {model}: {reason}" for model, reason in list(failed.items())[:5])
        raise InputError(f"No model in {source} could be ingested. For example:{examples}")
    return open_grid(path)


@dataclass(frozen=True)
class _Job:
    """One model, from its files to its packed quantities."""

    readers: Mapping[str, Reader]
    axes: Mapping[str, Array]

    def read(self, files: Sequence[File]) -> dict[str, Series]:
        parts = []
        for file in files:
            try:
                with np.errstate(all="ignore"):
                    parts.append(self.readers[file.suffix](file.read()))
            except InputError as error:
                raise InputError(f"{file.name}: {error}") from None
        return resampling.merge(parts)

    def __call__(self, files: Sequence[File]) -> bytes:
        with np.errstate(all="ignore"):
            return pack(resampling.resample(self.read(files), self.axes))


def _write(path: Path, contents: Contents, models: Iterable[bytes]) -> None:
    _check_kind(contents.attrs["name"], "time" in contents.axes)
    write_grid(path, contents, models, level=1)


def _check_kind(name: str, timed: bool) -> None:
    if HAS_TIME.get(name, timed) != timed:
        raise InputError(f"These models are {'light curves' if timed else 'spectra'}, which the {name} grid is not.")


def _readers(code: str, columns: Mapping[str, str] | None, files: str) -> tuple[dict[str, Reader], bool]:
    """The reader of each suffix, and whether the models are light curves."""
    if columns:
        suffixes = [*TEXT_SUFFIXES, File("", files, (0, 0)).suffix]
        return dict.fromkeys(suffixes, partial(read_named, parse_columns(columns))), "time" in columns
    if code not in CITATIONS:
        raise InputError(f"{unknown_name('code', code, CITATIONS)} Say which with --code, or name each --column.")
    return import_module(f"sngrid.grids.{code}").READERS, HAS_TIME[code]


def _group(found: Iterable[File], readers: Mapping[str, Reader], files: str, table: Any) -> dict[str, list[File]]:
    """Each model's files, in the order of the readers."""
    rank = {suffix: index for index, suffix in enumerate(readers)}
    table_name = Path(table).name if isinstance(table, str | Path) else None
    grouped: dict[str, list[File]] = {}
    for file in found:
        name = file.name.rpartition("/")[2]
        # MESA's mesa.swd.ph is a summary of its .swd, not an SED.
        readable = file.suffix in rank and name != table_name and not file.model.endswith(".swd")
        if readable and (files == "*" or fnmatch(name, files) or fnmatch(file.name, files)):
            grouped.setdefault(file.model, []).append(file)
    return {model: sorted(members, key=lambda file: rank[file.suffix]) for model, members in grouped.items()}


def _match(root: Path, paths: list[str], readers: Iterable[str], table: Any, pattern: str | None) -> Matched:
    if not paths:
        raise InputError(f"{root} holds no file to ingest. Those read end in {', '.join(readers)}, or that and .gz.")
    if (table is None) == (pattern is None):
        raise InputError(
            "Give the models' parameters either in a table (--parameters FILE, with a column 'name') or as a pattern "
            f"in names like {paths[0]!r} (--pattern 'M{{zams_mass}}_Ni{{nickel_mass*0.01}}')."
        )
    matched = from_table(paths, table) if pattern is None else from_pattern(paths, pattern)
    if not matched.columns:
        raise InputError("The table of parameters has no column besides the names.")
    return matched


def _axes(
    timed: bool,
    time: Any,
    wavelength: Any,
    members: Iterable[Sequence[File]],
    readers: Mapping[str, Reader],
    columns: Mapping[str, str] | None,
) -> dict[str, Array]:
    axes = {"time": resampling.TIMES} if timed else {"wavelength": resampling.SPECTRUM_WAVELENGTHS}
    for model in members if timed else ():
        if "sed" in columns if columns else any(file.suffix in (".ph", ".fr") for file in model):
            axes["wavelength"] = np.array(resampling.SED_RANGE)
            try:
                axes["wavelength"] = resampling.sed_wavelengths(_Job(readers, {}).read(model)["sed"])
            except InputError:
                continue  # It is listed when its turn comes.
            break
    for name, given in (("time", time), ("wavelength", wavelength)):
        if given is not None:
            if name not in axes:
                raise InputError(f"These models have no {name} axis.")
            axis = axes[name] = in_unit(given, AXES[name], name)
            if axis.ndim != 1 or not 2 <= axis.size <= MOST_POINTS[name] or not (np.diff(axis, prepend=0) > 0).all():
                raise InputError(f"The {name} axis must be 2 to {MOST_POINTS[name]:,} positive, ascending numbers.")
    if np.prod([len(axis) for axis in axes.values()]) > MOST_POINTS["both"]:
        raise InputError(f"An SED can have at most {MOST_POINTS['both']:,} pairs of a time and a wavelength.")
    return axes
