"""From a grid's name, path or URL to a dask-backed Dataset."""

from __future__ import annotations

import zipfile
from pathlib import Path

import dask.array
import numpy as np
import xarray as xr
import zarr

from sngrid.errors import InputError, unknown_name
from sngrid.grids.store import content_hash, open_store, own_grid
from sngrid.schema import AXES, QUANTITIES, Array, Parameter
from sngrid.simulators import NAMES, Quantities, find_simulator
from sngrid.storage import NAME, check_format, shipped

STAND_INS = {"stella": "hydro", "tardis": "sobolev"}
"""The grids that users fill, and the shipped grid of each one's layout."""
DERIVED_MODELS_PER_CHUNK = 32


def grid_names() -> list[str]:
    """The catalog's grids and the user's own."""
    own = (path.stem for path in own_grid("any").parent.glob("[!.]*.zarr"))
    return list(dict.fromkeys([*STAND_INS, *NAMES, *sorted(own)]))


def locate_grid(grid: str | Path) -> str:
    """The path or URL of a grid. The user's own wins over a shipped one of the same name."""
    if isinstance(grid, str) and "://" in grid:
        return grid
    if isinstance(grid, str) and NAME.fullmatch(grid):
        for path in (own_grid(grid), shipped("catalogs") / f"{grid}.zarr"):
            if path.exists():
                return str(path)
        if grid in STAND_INS:
            download = " or `sngrid grid download stella`" * (grid == "stella")
            raise InputError(
                f"The {grid} grid is empty. Fill it with `sngrid grid ingest {grid} PATH`{download}, "
                f"or use the shipped grid {STAND_INS[grid]}, which has the same layout."
            )
        if grid in NAMES:
            raise InputError(f"The {grid} grid is not installed. Make it with `sngrid grid simulate {grid}`.")
        if not Path(grid).exists():
            raise unknown_name("grid", grid, grid_names())
    return str(Path(grid).expanduser().absolute())


def open_grid(grid: str | Path) -> xr.Dataset:
    """A grid by name, folder, zip or fsspec URL. Parameters are in memory; quantities are read when computed."""
    location = locate_grid(grid)
    try:
        dataset = xr.open_zarr(open_store(location), consolidated=True, zarr_format=3, decode_timedelta=False)
    except InputError:
        raise
    except (OSError, ValueError, ImportError, zipfile.BadZipFile) as error:
        hint = "A Dataset that sngrid did not write needs `sngrid grid ingest` first."
        raise InputError(f"Cannot open a grid at {location}: {str(error).rstrip('.')}. {hint}") from None
    check_format(dataset.attrs, location)
    dataset = dataset.assign_coords(dataset.coords.to_dataset().compute().coords)
    if "solver" in dataset.attrs:
        dataset = dataset.assign(_derived(dataset))
    dataset.encoding["source"] = location
    return dataset


def verify_grid(grid: str | Path) -> str:
    """Read every chunk of a grid, and give its hash if that is the one with which it was written."""
    dataset = open_grid(grid)
    location = dataset.encoding["source"]
    if content_hash(zarr.open_consolidated(open_store(location), mode="r")) != dataset.attrs["hash"]:
        raise InputError(f"The grid at {location} has changed since it was written: its hash differs.")
    return dataset.attrs["hash"]


def grid_parameters(grid: xr.Dataset) -> tuple[Parameter, ...]:
    """A grid's parameters and their ranges, in order."""
    return tuple(Parameter(**fields) for fields in grid.attrs["parameters"])


def describe_grid(grid: xr.Dataset, failures: int | None = None) -> str:
    """An opened grid in words, with at most `failures` of the models that it left out."""
    attrs, source = grid.attrs, grid.encoding["source"]
    place = "shipped, " * Path(source).is_relative_to(shipped("catalogs")) + source
    lines = [f"{attrs['name']}: {grid.sizes['model']:,} models, {attrs['kind']} ({place})"]
    lines += [f"{key.capitalize()}: {attrs[key]}" for key in ("description", "citation", "hash") if attrs.get(key)]
    lines += ["Parameters and axes:"]
    for name in [*(parameter.name for parameter in grid_parameters(grid)), *(n for n in AXES if n in grid.dims)]:
        points = f", {grid.sizes[name]:,} points" if name in AXES else ""
        lines += [f"  {name:<26}{grid[name].min().item():g} to {grid[name].max().item():g} {grid[name].units}{points}"]
    lines += ["Quantities:", *(f"  {name!s:<26}{values.units}" for name, values in grid.items())]
    if "first_light_delay" in grid and (unseen := int(grid["first_light_delay"].isnull().sum())):
        lines += [f"{unseen:,} models start after first light, so their times are taken as their files count them."]
    if attrs["failed"]:
        lines += [f"Left out: {len(attrs['failed']):,} models"]
    for model in attrs["failed"][:failures]:
        label = model.get("name") or ", ".join(f"{key}={value:.4g}" for key, value in model.items() if key != "reason")
        lines += [f"  {label}: {model['reason']}"]
    if len(attrs["failed"][:failures]) < len(attrs["failed"]):
        lines += ["  `sngrid grid show --failed` lists them all."]
    return "\n".join(line.rstrip() for line in lines)


def _derived(grid: xr.Dataset) -> dict[str, xr.Variable]:
    """What the solver computes from the stored quantities, in smaller chunks, since an SED is much larger."""
    names = [*map(str, grid.data_vars), *(parameter.name for parameter in grid_parameters(grid))]
    small = grid.chunk(model=DERIVED_MODELS_PER_CHUNK)
    inputs = [part for name in names for part in (small[name].data, small[name].dims)]
    variables = {}
    for name in find_simulator(grid.attrs["solver"]).derived:
        dims, unit = QUANTITIES[name]
        values = dask.array.blockwise(
            _derive,
            ("model", *dims),
            *inputs,
            new_axes={dim: grid.sizes[dim] for dim in dims},
            concatenate=True,
            meta=np.empty((0,) * (1 + len(dims))),
            dtype=float,
            solver=grid.attrs["solver"],
            quantity=name,
            names=names,
        )
        variables[name] = xr.Variable(("model", *dims), values, {"units": unit})
    return variables


def _derive(*blocks: Array, solver: str, quantity: str, names: list[str]) -> Array:
    block = Quantities(find_simulator(solver), dict(zip(names, blocks, strict=True)))
    return block[quantity].astype(float, copy=False)
