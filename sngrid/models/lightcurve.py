"""What all light-curve emulators share: their ranges, `predict`, and the methods that fits rely on."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit

from sngrid.errors import InputError, unknown_name
from sngrid.models.network import Network
from sngrid.schema import AXES, Array, Parameter, check_range, in_unit, model_dataset, parameter_matrix

if TYPE_CHECKING:
    import xarray as xr

Photometer = Callable[[Array, Array, Array], Array]
"""From inputs, each sample's time of first light and its place among the dust's steps, to ln flux at each point."""

BLOCK = 512  # models evaluated at once, so that the work stays in the processor's cache


def interpolate(values: Array, nodes: Array, points: Array, axis: int) -> Array:
    """Along one axis of `values`, linearly in the logarithm of the nodes; the ends are held."""
    if points is nodes:
        return values
    place = np.interp(np.log(points), np.log(nodes), np.arange(nodes.size))
    low = np.minimum(place.astype(int), nodes.size - 2)
    share = np.expand_dims((place - low).astype(values.dtype), tuple(range(1, values.ndim - axis % values.ndim)))
    return values.take(low, axis) * (1 - share) + values.take(low + 1, axis) * share


class LightCurveEmulator(ABC):
    """Rest-frame light curves from explosion parameters. Times are days from first light, and ascend."""

    def __init__(self, metadata: Mapping[str, Any], state: Mapping[str, Array]) -> None:
        self.metadata, self.state = metadata, state
        self.parameters = tuple(Parameter(**parameter) for parameter in metadata["parameters"])
        self.time, self.wavelength = (np.array(metadata["axes"].get(name, []), dtype=float) for name in AXES)
        self.quantities: tuple[str, ...] = tuple(metadata["quantities"])
        self.networks = {name: Network(steps, state) for name, steps in metadata["networks"].items()}

    def __repr__(self) -> str:
        ranges = "".join(f"\n  {p.name}: {p.low:g} to {p.high:g} {p.unit}" for p in self.parameters)
        return f"<Light-curve model {self.metadata.get('name')}@{self.metadata.get('version')}>{ranges}"

    def inputs(self, matrix: Array) -> Array:
        """The networks' inputs, 0 to 1 across each range, from a (model, parameter) matrix."""
        inputs = np.empty(matrix.shape, np.float32)
        for index, parameter in enumerate(self.parameters):
            inputs[:, index] = parameter.to_unit(matrix[:, index])
        return inputs

    def scalars(self, inputs: Array) -> dict[str, Array]:
        """What the grid states once for each model, such as `ejecta_mass`."""
        names = self.metadata.get("scalars", [])
        return dict(zip(names, np.exp(self.networks["scalars"](inputs).T.astype(float)), strict=True)) if names else {}

    @abstractmethod
    def evaluate(self, inputs: Array, quantities: Iterable[str], time: Array) -> dict[str, tuple[Array, Array]]:
        """Each quantity's natural logarithm over (model, time[, wavelength]), and the error of that logarithm."""

    @abstractmethod
    def log_curve(self, inputs: Array, quantity: str, time: Array, first_light: Array) -> Array:
        """A curve's logarithm at `time - first_light` for each model; beyond the model's times its ends are held."""

    @abstractmethod
    def photometer(self, weights: Array, band: Array, time: Array) -> Photometer:
        """Quick photometry at fixed points. `weights` turns the SED into flux, over (dust, band, wavelength)."""

    @abstractmethod
    def latent(self, inputs: Array) -> Array:
        """A vector for each model; similar light curves have close vectors."""

    def predict(
        self, *, time: Any = None, wavelength: Any = None, quantities: Iterable[str] | None = None, **parameters: Any
    ) -> xr.Dataset:
        """Quantities and their one-sigma errors, `NAME_err`, for parameters that are numbers or lists of one length.

        `time` (days from first light) and `wavelength` (Å) are in the rest frame, and default to the model's own.
        """
        matrix = parameter_matrix(self.parameters, parameters)
        names = (
            [quantities] if isinstance(quantities, str) else list(self.quantities if quantities is None else quantities)
        )
        for name in names:
            if name not in self.quantities:
                raise unknown_name("quantity", name, self.quantities)
        axes = {"time": self._axis("time", time)}
        if "sed" in names:
            axes["wavelength"] = self._axis("wavelength", wavelength)
        in_order = time is None or (np.diff(axes["time"]) >= 0).all()
        ascending, order = (axes["time"], None) if in_order else np.unique(axes["time"], return_inverse=True)
        shapes = {name: (len(matrix), *map(len, axes.values()))[: 3 if name == "sed" else 2] for name in names}
        output = {name + part: np.empty(shapes[name]) for name in names for part in ("", "_err")}
        inputs, block = self.inputs(matrix), BLOCK // 64 if "sed" in names else BLOCK
        spread = partial(interpolate, nodes=self.wavelength, points=axes.get("wavelength", self.wavelength), axis=2)
        for start in range(0, len(matrix), block):
            rows = slice(start, start + block)
            for name, pair in self.evaluate(inputs[rows], names, ascending).items():
                if name == "sed":
                    pair = (spread(pair[0]), spread(pair[1]))
                log, error = pair if order is None else (part[:, order] for part in pair)
                values, errors = output[name][rows].ravel(), output[name + "_err"][rows].ravel()
                _square(np.exp(0.5 * log).ravel(), error.ravel(), values, errors)
        return model_dataset(self.parameters, matrix, axes, output)

    def _axis(self, name: str, wanted: Any) -> Array:
        own = getattr(self, name)
        if wanted is None:
            return own
        values = np.array(in_unit(wanted, AXES[name], name), ndmin=1)  # a copy: the kernels refuse read-only arrays
        if values.ndim != 1 or not values.size:
            raise InputError(f"{name} must be a number or a list of numbers.")
        check_range(name, values, own[0], own[-1], AXES[name])
        return values


@njit(cache=True)
def _square(root: Array, error: Array, values: Array, errors: Array) -> None:
    """Fill flat arrays from square roots: single precision's exponential is the quicker, but ends at 3e38."""
    for i in range(root.size):
        values[i] = np.float64(root[i]) ** 2
        errors[i] = values[i] * error[i]
