"""The architecture of Sarin et al. 2025: one network for each quantity, on times and wavelengths that never move."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import map_coordinates

from sngrid.models.lightcurve import LightCurveEmulator, Photometer, interpolate
from sngrid.schema import Array

DRAWS = 24


class FixedGridEmulator(LightCurveEmulator):
    """The network `NAME` maps the inputs to the natural logarithm of a quantity, at the times `NAME_time` of the state.

    The SED's network goes from `latent`'s output to (time, wavelength), flattened. The error is the scatter of Monte
    Carlo draws times `NAME_calibration`, if the state has one; otherwise it is the constant `errors[NAME]`.
    """

    def _nodes(self, inputs: Array, name: str, rng: np.random.Generator | None = None) -> Array:
        if name != "sed":
            return self.networks[name](inputs, rng)
        return self.networks[name](self.networks["latent"](inputs, rng), rng).reshape(
            len(inputs), -1, self.wavelength.size
        )

    def _read(self, nodes: Array, name: str, row: Array | int, time: Array, first_light: Array) -> Array:
        """Values over (model, row, time), at a row and a shifted time for each point."""
        grid = self.state[name + "_time"]
        age = np.log(np.maximum(time - first_light[:, None], grid[0]))
        place = np.broadcast_arrays(
            np.arange(len(nodes))[:, None], row, np.interp(age, np.log(grid), np.arange(grid.size))
        )
        return map_coordinates(nodes, place, order=1, mode="nearest")

    def evaluate(self, inputs: Array, quantities: Iterable[str], time: Array) -> dict[str, tuple[Array, Array]]:
        result = {}
        for name in quantities:
            log = interpolate(self._nodes(inputs, name), self.state[name + "_time"], time, 1)
            if name + "_calibration" in self.state:
                rng = np.random.default_rng(0)
                scatter = np.std([self._nodes(inputs, name, rng) for _ in range(DRAWS)], axis=0)
                error = interpolate(scatter, self.state[name + "_time"], time, 1)
                result[name] = log, error * interpolate(self.state[name + "_calibration"], self.time, time, 0)
            else:
                result[name] = log, np.full_like(log, self.metadata["errors"][name])
        return result

    def log_curve(self, inputs: Array, quantity: str, time: Array, first_light: Array) -> Array:
        return self._read(self._nodes(inputs, quantity)[:, None], quantity, 0, time, first_light)

    def photometer(self, weights: Array, band: Array, time: Array) -> Photometer:
        def log_flux(inputs: Array, first_light: Array, dust: Array) -> Array:
            low = np.clip(dust.astype(int), 0, len(weights) - 2)
            share = (dust - low)[:, None, None]
            sed = np.exp(self._nodes(inputs, "sed").astype(float)).transpose(0, 2, 1)
            log = (1 - share) * np.log(weights[low] @ sed) + share * np.log(weights[low + 1] @ sed)
            return self._read(log, "sed", band, time, first_light).astype(np.float32)

        return log_flux

    def latent(self, inputs: Array) -> Array:
        return self.networks["latent" if "latent" in self.networks else "luminosity"](inputs)
