"""A rough, robust first fit, which settles what the likelihood then holds fixed: ages, errors and outliers."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from sngrid.inference.likelihood import SOFTENING, Likelihood
from sngrid.inference.model_error import emulator_basis, model_basis, relative_error, sharing, unresolved_error
from sngrid.inference.observer import Observer
from sngrid.inference.points import crowding, detected
from sngrid.inference.priors import Prior
from sngrid.inference.target import Target, Values
from sngrid.inference.tempering import temper
from sngrid.schema import Array

ROUGH_ERROR = 0.12  # in ln flux
LEAST_SCATTER = 0.015  # in ln flux, between telescopes and nights
OUTLIER_SIGMAS, MOST_OUTLIERS = 5.0, 0.1


@dataclass(frozen=True)
class Pilot:
    """For each point: the rough model, and what the errors of the model and the emulator depend on."""

    age: Array
    band: Array
    wavelength: Array
    log_model: Array
    slope: Array
    emulator_error: Array
    scatter: Array

    def __getitem__(self, rows: Array) -> "Pilot":
        return Pilot(*(getattr(self, field.name)[rows] for field in fields(self)))

    def likelihood(self, points: pd.DataFrame, kind: str, largest: float, shared: bool = True) -> Likelihood:
        """`correlated`, `independent` or `none`, for a model error of at most `largest` magnitudes."""
        if kind == "independent":
            return Likelihood(points, self.log_model, 0.0, np.zeros((len(points), 1)), None, largest)
        emulator = emulator_basis(self.age, self.band, self.wavelength, self.emulator_error)
        model = model_basis(self.age, self.band, self.wavelength, self.slope)
        unresolved = unresolved_error(self.age, self.wavelength, self.slope) * (
            sharing(self.age) ** 0.5 if shared else 1
        )
        return Likelihood(
            points, self.log_model, np.hypot(self.scatter, unresolved) * (largest > 0), emulator, model, largest
        )


def _scatter(points: pd.DataFrame, log_model: Array) -> Array:
    """Each band's scatter from point to point beyond the stated errors, which mixed telescopes always have."""
    value, error, band = (points[name].to_numpy() for name in ("value", "error", "band"))
    trials, result = np.geomspace(LEAST_SCATTER, 0.3, 40), np.full(len(points), LEAST_SCATTER)
    for name in np.unique(band):
        rows = np.flatnonzero((band == name) & detected(points))
        close = np.diff(points["mjd"].to_numpy()[rows]) < 6
        if close.sum() >= 8:
            steps, noise = np.diff(np.log(value[rows]) - log_model[rows])[close], (error[rows] / value[rows]) ** 2
            sigmas = abs(steps) / np.sqrt((noise[1:] + noise[:-1])[close] + 2 * trials[:, None] ** 2)
            result[band == name] = trials[min(np.sum(np.quantile(sigmas, 0.8, axis=1) > 1.28), trials.size - 1)]
    return result


def run_pilot(observer: Observer, points: pd.DataFrame, wavelength: Array, priors: Mapping[str, Prior]) -> Pilot:
    """Its seed is its own, so that the likelihood, and so the evidence, is the same whatever the fit's seed."""
    value, error, limit = (points[name].to_numpy() for name in ("value", "error", "upper_limit"))
    band, level = points["band"].to_numpy(str), value / (SOFTENING * error)
    since_first = observer.time - observer.time[detected(points)][0]
    noise = np.hypot(1 / SOFTENING, ROUGH_ERROR * relative_error(since_first + 3, wavelength) * level.clip(0))
    weight = 2.5 / crowding(since_first, band)
    softening, observed, gain, weight, floor = (
        array.astype(np.float32)
        for array in (
            np.log(SOFTENING * error),
            np.arcsinh(level),
            np.hypot(1, level) / noise / 2,
            weight,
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
    return Pilot(age, band, wavelength, best, slope.clip(-15, 15), observer.emulator_error(few), _scatter(points, best))


def find_outliers(pilot: Pilot, points: pd.DataFrame) -> Array:
    """Points five sigma from what the rough fit and their neighbours predict, and limits that both contradict."""
    outlier, rough = np.zeros(len(points), bool), 1.5 * ROUGH_ERROR
    # The rough model cannot judge the rise, where it is steep and the points say most about the explosion time.
    judged = (pilot.age > 3) & (np.cumsum(detected(points)) > 1)
    for _ in range(3):
        rows = np.flatnonzero(~outlier)
        sigmas = (
            pilot[rows]
            .likelihood(points.iloc[rows], "correlated", rough, shared=False)
            .surprises(pilot.log_model[rows], rough)
        )
        sigmas = np.where(points["upper_limit"].iloc[rows], 2.5 * sigmas, sigmas) * judged[rows]
        # An outlier drags its neighbours along, so each round takes only the worst of its surroundings.
        near = (
            abs(np.sqrt(pilot.age[rows].clip(0)) - np.sqrt(pilot.age[rows][sigmas > OUTLIER_SIGMAS].clip(0))[:, None])
            < 1.5
        )
        worst = np.flatnonzero(sigmas > OUTLIER_SIGMAS)[
            sigmas[sigmas > OUTLIER_SIGMAS] >= 0.7 * (near * sigmas).max(1, initial=0)
        ]
        if not worst.size or outlier.sum() + worst.size > max(MOST_OUTLIERS * len(points), 1):
            break
        outlier[rows[worst]] = True
    return outlier
