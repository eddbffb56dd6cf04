"""The intake driver, and the catalog behind `intake.cat.sngrid`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import intake
from intake.source.base import DataSource, Schema

from sngrid.storage import shipped

if TYPE_CHECKING:
    import xarray as xr


class GridSource(DataSource):
    """A grid by name, folder, zip or fsspec URL."""

    name = "sngrid"
    container = "xarray"

    def __init__(self, grid: str, metadata: dict[str, Any] | None = None) -> None:
        super().__init__(metadata=metadata)
        self.grid = grid

    def to_dask(self) -> xr.Dataset:
        from sngrid.grids.opening import open_grid

        return open_grid(self.grid)

    def read(self) -> xr.Dataset:
        return self.to_dask().load()

    def _get_schema(self) -> Schema:
        grid = self.to_dask()
        chunks = max(quantity.data.npartitions for quantity in grid.values())
        return Schema(dtype="float64", shape=dict(grid.sizes), npartitions=chunks, extra_metadata=grid.attrs)

    def _close(self) -> None:
        """Nothing stays open."""


catalog = intake.open_catalog(shipped("catalogs") / "sngrid.yaml")
