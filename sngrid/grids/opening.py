"""From a grid's name, path or URL to a dask-backed Dataset."""

from __future__ import annotations

from pathlib import Path

import dask.array
import numpy as np
import xarray as xr

from sngrid.errors import InputError, unknown_name
from sngrid.grids.store import open_store, own_grid
from sngrid.schema import QUANTITIES, Array, Parameter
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
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open a grid at {location}: {error}") from None
    check_format(dataset.attrs, location)
    dataset = dataset.assign_coords(dataset.coords.to_dataset().compute().coords)
    if "solver" in dataset.attrs:
        dataset = dataset.assign(_derived(dataset))
    dataset.encoding["source"] = location
    return dataset


def grid_parameters(grid: xr.Dataset) -> tuple[Parameter, ...]:
    """A grid's parameters and their ranges, in order."""
    return tuple(Parameter(**fields) for fields in grid.attrs["parameters"])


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
