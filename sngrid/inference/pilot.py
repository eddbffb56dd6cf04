"""A rough, robust first fit, which settles what the likelihood then holds fixed: ages, errors and outliers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from sngrid.inference.likelihood import SOFTENING, Likelihood
from sngrid.inference.model_error import emulator_basis, model_basis, relative_error, unresolved_error
from sngrid.inference.observer import Observer
from sngrid.inference.outliers import band_scatter, find_outliers
from sngrid.inference.points import crowding, detected
from sngrid.priors import Prior
from sngrid.sampling.target import Target, Values
from sngrid.sampling.tempering import temper
from sngrid.schema import Array

ROUGH_ERROR = 0.12  # in ln flux


@dataclass(frozen=True)
class Pilot:
    """For each point: the rough model, and what the errors of the model and the emulator depend on."""

    age: Array
    band: Array
    wavelength: Array
    log_model: Array
    slope: Array
    emulator_error: Array

    def __getitem__(self, rows: Array) -> "Pilot":
        return Pilot(*(getattr(self, field.name)[rows] for field in fields(self)))

    def likelihood(self, points: pd.DataFrame, kind: str, largest: float, false_limits: float) -> Likelihood:
        """`correlated`, `independent` or `none`, for a model error of at most `largest` magnitudes."""
        false_limits *= largest > 0
        if kind == "independent":
            return Likelihood(points, self.log_model, 0.0, np.zeros((len(points), 1)), None, largest, false_limits)
        emulator = emulator_basis(self.age, self.band, self.wavelength, self.emulator_error)
        scatter = np.hypot(
            band_scatter(points, self.log_model), unresolved_error(self.age, self.wavelength, self.slope)
        )
        model = model_basis(self.age, self.band, self.wavelength)
        return Likelihood(points, self.log_model, scatter * (largest > 0), emulator, model, largest, false_limits)

    def outliers(self, points: pd.DataFrame) -> Array:
        return find_outliers(points, self.log_model, self.age, relative_error(self.age, self.wavelength), self.slope)


def run_pilot(observer: Observer, points: pd.DataFrame, wavelength: Array, priors: Mapping[str, Prior]) -> Pilot:
    """Its seed is its own, so that the likelihood, and so the evidence, is the same whatever the fit's seed."""
    value, error, limit = (points[name].to_numpy() for name in ("value", "error", "upper_limit"))
    band, level = points["band"].to_numpy(str), value / (SOFTENING * error)
    since_first = observer.time - observer.time[detected(points)][0]
    noise = np.hypot(1 / SOFTENING, ROUGH_ERROR * relative_error(since_first + 3, wavelength) * level.clip(0))
    share = 2.5 / crowding(since_first, band)
    softening, observed, gain, weight, floor = (
        array.astype(np.float32)
        for array in (
            np.log(SOFTENING * error),
            np.arcsinh(level),
            np.hypot(1, level) / noise / 2,
            share,
            np.where(limit, 0, -np.inf),
        )
    )

    def student(values: Values) -> Array:
        miss = np.arcsinh(np.exp((observer.log_values(values) - softening).clip(-40, 20))) - observed
        return -(np.log1p((np.maximum(miss, floor) * gain) ** 2) @ weight).astype(float)

    target = Target(student, priors)
    values = target.values(temper(target, 300, 8, np.random.default_rng(0)).probits[:64])
    log_model = observer.log_values(values)
    age = observer.time - np.median(observer.first_light(values))
    shifted = (observer.log_values({**values, "explosion_time": values["explosion_time"] + days}) for days in (-2, 2))
    slope = np.subtract(*shifted).mean(0) / 4 * observer.stretch * age * (age > 15)
    best = log_model[np.argmax(student(values))]
    few = {name: column[:12] for name, column in values.items()}
    return Pilot(age, band, wavelength, best, slope.clip(-15, 15), observer.emulator_error(few))
