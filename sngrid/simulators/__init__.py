"""The solvers behind the shipped grids."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from sngrid.errors import InputError, unknown_name
from sngrid.schema import Array, model_dataset, parameter_matrix
from sngrid.simulators.interface import Simulator

if TYPE_CHECKING:
    import xarray as xr

NAMES = ("hydro", "sobolev")


def find_simulator(name: str) -> Simulator:
    """A simulator by name. Only that one is imported."""
    if name not in NAMES:
        raise unknown_name("simulator", name, NAMES)
    return import_module(f"{__name__}.{name}").SIMULATOR


class Quantities(dict[str, Array]):
    """A block of stored quantities, `model` axis first, that computes derived ones when they are asked for."""

    def __init__(self, simulator: Simulator, stored: Mapping[str, Array]) -> None:
        super().__init__(stored)
        self.simulator = simulator

    def __missing__(self, name: str) -> Array:
        return self.setdefault(name, self.simulator.derived[name](self))


def simulate(name: str, /, **parameters_and_options: Any) -> xr.Dataset:
    """Run a solver in this process, on numbers or lists of one length, and give the layout of grids and `predict`."""
    simulator = find_simulator(name)
    names = [parameter.name for parameter in simulator.parameters]
    values = dict(parameters_and_options)
    for key in values:
        if key not in (*names, *simulator.options):
            raise unknown_name("parameter or option", key, (*names, *simulator.options))
    options = {key: values.pop(key) for key in simulator.options if key in values}
    matrix = parameter_matrix(simulator.parameters, values)
    if not len(matrix):
        raise InputError("The lists of parameters are empty.")
    models = [simulator.run(**dict(zip(names, row, strict=True)), **options) for row in matrix.tolist()]
    stored = {key: np.array([model[key] for model in models], dtype=float) for key in models[0]}
    block = Quantities(simulator, stored | dict(zip(names, matrix.T, strict=True)))
    quantities = {key: block[key] for key in (*stored, *simulator.derived)}
    dataset = model_dataset(simulator.parameters, matrix, simulator.axes, quantities)
    return dataset.assign_attrs(solver=simulator.name, solver_version=simulator.version)
