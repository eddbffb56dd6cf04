"""From an emulator's rest frame to what is observed: redshift, time dilation, distance, dust and filters."""

from functools import partial

import numpy as np
import pandas as pd

from sngrid.models.lightcurve import LightCurveEmulator
from sngrid.physics.constants import PARSEC
from sngrid.physics.dust import extinction_curve
from sngrid.physics.filters import load_filter
from sngrid.sampling.target import Values
from sngrid.schema import Array

LOG_SPHERE = np.log(4 * np.pi * (1e6 * PARSEC) ** 2)  # of 1 Mpc
DUST_STEP = 0.05  # of the host's E(B-V); reading between steps errs by under 0.002 mag in the optical
LOG_DARK = -1000.0


class Observer:
    """The model at fixed points, whose `mjd` ascends. Each has a `filter`, or else names a quantity as its `band`.

    `host_ebv` is the range that the host's reddening can take.
    """

    def __init__(
        self,
        emulator: LightCurveEmulator,
        points: pd.DataFrame,
        redshift: float,
        mw_ebv: float,
        host_ebv: tuple[float, float],
    ) -> None:
        self.emulator, self.stretch, self.least_ebv = emulator, 1 + redshift, host_ebv[0]
        self.origin = float(points["mjd"].iloc[0])
        self.time = (points["mjd"].to_numpy(float) - self.origin) / self.stretch
        filters, bands = points["filter"].to_numpy(str), points["band"].to_numpy(str)
        self.columns = {
            name: np.flatnonzero((filters == "") & (bands == name)) for name in np.unique(bands[filters == ""])
        }
        if (filters != "").any():
            self.columns["sed"] = np.flatnonzero(filters != "")
            curves, self.band = np.unique(filters[filters != ""], return_inverse=True)
            observed = emulator.wavelength * self.stretch
            weights = np.array([load_filter(curve).weights(observed) for curve in curves]) / self.stretch
            weights *= 10 ** (-0.4 * mw_ebv * extinction_curve(observed))
            steps = host_ebv[0] + DUST_STEP * np.arange(np.ptp(host_ebv) // DUST_STEP + 2)
            self.weights = weights * 10 ** (-0.4 * steps[:, None, None] * extinction_curve(emulator.wavelength))
            self.photometer = emulator.photometer(self.weights, self.band, self.time[self.columns["sed"]])

    def inputs(self, values: Values) -> Array:
        return self.emulator.inputs(np.column_stack([values[parameter.name] for parameter in self.emulator.parameters]))

    def first_light(self, values: Values) -> Array:
        """On the clock of `time`: rest-frame days from the first point."""
        return (values["explosion_time"] - self.origin) / self.stretch

    def log_values(self, values: Values) -> Array:
        """ln of the flux in µJy, or of the quantity, over (sample, point). It rises from zero at first light."""
        inputs, first_light = self.inputs(values), self.first_light(values)
        part = partial(self._part, values, inputs, first_light)
        if len(self.columns) == 1:
            log = part(*self.columns)
        else:
            log = np.empty((len(inputs), self.time.size), np.float32)
            for name, columns in self.columns.items():
                log[:, columns] = part(name)
        if early := np.searchsorted(self.time, first_light.max() + self.emulator.time[0]):
            rise = ((self.time[:early] - first_light[:, None]) / self.emulator.time[0]).astype(np.float32)
            log[:, :early] += np.where(rise > 0, np.log(rise.clip(1e-30, 1)), LOG_DARK)
        return log

    def _part(self, values: Values, inputs: Array, first_light: Array, name: str) -> Array:
        if name != "sed":
            return self.emulator.log_curve(inputs, name, self.time[self.columns[name]], first_light)
        log = self.photometer(inputs, first_light, (values["host_ebv"] - self.least_ebv) / DUST_STEP)
        log -= (LOG_SPHERE + 2 * np.log(values["distance"])).astype(np.float32)[:, None]
        return log

    def emulator_error(self, values: Values) -> Array:
        """The emulator's relative error at each point, as the rms over some samples."""
        inputs, own = self.inputs(values), self.emulator.time
        age, result = self.time - np.median(self.first_light(values)), np.empty(self.time.size)
        for name, (log, error) in self.emulator.evaluate(inputs, self.columns, own).items():
            columns = self.columns[name]
            if name == "sed":
                sed = np.exp(log - log.max(-1, keepdims=True)).astype(float)
                error = (sed * error) @ self.weights[0].T / (sed @ self.weights[0].T)
            rms = np.sqrt(np.mean(error**2, axis=0)).reshape(own.size, -1)
            each = np.array([np.interp(age[columns], own, curve) for curve in rms.T])
            result[columns] = each[self.band if name == "sed" else 0, np.arange(columns.size)]
        return result
