"""The default light-curve emulator: one network gives each model a mesh in time, and its curves on that mesh.

The SED is the luminosity times a shape. The shape is a table over age and one colour curve, plus as many principal
components of what remains as the grid needs. So photometry costs a table look-up, whatever the filters.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from sngrid.models.lightcurve import LightCurveEmulator, Photometer, interpolate
from sngrid.models.splines import add_band_shares, locate, spectra, spline
from sngrid.schema import Array


class Mesh:
    """A batch of models at given times, from which any of the network's curves can be read."""

    def __init__(self, emulator: "AlignedEmulator", inputs: Array, time: Array, first_light: Array) -> None:
        self.networks = emulator.networks
        self.hidden = self.networks["trunk"](inputs)
        widths = np.exp(self.networks["mesh"](self.hidden))
        self.place = locate(widths, emulator.time[0], emulator.time[-1], time, first_light)

    def __getitem__(self, name: str) -> Array:
        return spline(self.networks[name](self.hidden), self.place)


class AlignedEmulator(LightCurveEmulator):
    """Its state holds the networks, `shape` over (age, colour, wavelength), `components`, and `NAME_calibration`."""

    def evaluate(self, inputs: Array, quantities: Iterable[str], time: Array) -> dict[str, tuple[Array, Array]]:
        mesh, result = Mesh(self, inputs, time, np.zeros(len(inputs))), {}
        for name in quantities:
            if name == "sed":
                log = spectra(self.state["shape"], mesh["luminosity"], self._colour(mesh), self._age(time))
                for index, component in enumerate(self.state["components"]):
                    log += mesh[f"component_{index}"][..., None] * component
                error = np.hypot(
                    np.exp(mesh["luminosity_err"]), np.exp(mesh[self.metadata["colour"]["curve"] + "_err"])
                )[..., None]
            else:
                log, error = mesh[name], np.exp(mesh[name + "_err"])
            result[name] = log, error * interpolate(self.state[name + "_calibration"], self.time, time, 0)
        return result

    def log_curve(self, inputs: Array, quantity: str, time: Array, first_light: Array) -> Array:
        return Mesh(self, inputs, time, first_light)[quantity]

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        """The table as shares of the luminosity, and its median over age and colour."""
        shape = np.exp(self.state["shape"].astype(float))
        return shape, np.median(shape, axis=(0, 1))

    def photometer(self, weights: Array, band: Array, time: Array) -> Photometer:
        (shape, usual), age = self._shapes, self._age(time)
        table = np.log(np.einsum("acw,dbw->bacd", shape, weights, optimize=True)).astype(np.float32, order="C")
        # Components are small and smooth, so each shifts a band by its mean over the band.
        typical = weights[0] * usual
        shifts = (self.state["components"] @ typical.T / typical.sum(1)).astype(np.float32)[:, band]

        def log_flux(inputs: Array, first_light: Array, dust: Array) -> Array:
            mesh = Mesh(self, inputs, time, first_light)
            log = mesh["luminosity"]
            add_band_shares(log, table, band, self._colour(mesh), age, self._age(first_light), dust)
            for index, shift in enumerate(shifts):
                log += mesh[f"component_{index}"] * shift
            return log

        return log_flux

    def latent(self, inputs: Array) -> Array:
        mesh = Mesh(self, inputs, np.linspace(self.time[0], self.time[-1] ** 0.5, 33)[1:] ** 2, np.zeros(len(inputs)))
        names = {"luminosity", self.metadata.get("colour", {}).get("curve", "luminosity")}
        return np.hstack([mesh[name] for name in sorted(names)]) / 32**0.5

    def _age(self, time: Array) -> Array:
        """The table's ages are the squares of 0, 1, 2 and so on, in this unit."""
        return time * ((len(self.state["shape"]) - 1) ** 2 / self.time[-1])

    def _colour(self, mesh: Mesh) -> Array:
        colour = self.metadata["colour"]
        place = mesh[colour["curve"]]
        place -= colour["first"]
        place /= colour["step"]
        return place
