"""What is settled before a light curve is sampled: its priors, its points and its likelihood."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sngrid.errors import InputError, unknown_name
from sngrid.inference.facts import DISTANCE, EXPLOSION_TIME, HOST_EBV, Facts
from sngrid.inference.likelihood import Likelihood
from sngrid.inference.limits import false_limit_rate, without_crowded_limits
from sngrid.inference.model_error import KNOT_SPACING
from sngrid.inference.observer import Observer
from sngrid.inference.pilot import Pilot, run_pilot
from sngrid.inference.points import (
    explosion_window,
    leave_out,
    rest_wavelengths,
    within_times,
    within_wavelengths,
)
from sngrid.inference.scatter import Scatter, star_scatters
from sngrid.models.lightcurve import LightCurveEmulator
from sngrid.priors import Prior, choose_priors, fixed, make_prior, power_law, uniform, whole_range
from sngrid.sampling.target import Values
from sngrid.schema import Array, Parameter

MODEL_ERROR = Parameter("model_error", "mag", 0.0, 2.0)
# The default follows the errors fitted to well-observed supernovae: none is under 0.08 mag, and half are under 0.11.
LIKELIHOODS = {
    "correlated": power_law(0.08, 0.5, -3),
    "independent": uniform(0.01, 0.5, log=True),
    "none": fixed(0.0),
}
DENSE = 1500  # points
BLOCK_POINTS = 60_000  # samples times points in one block, so that it stays in the processor's cache


@dataclass(frozen=True)
class Problem:
    """All that is settled before sampling. Calling it gives the log likelihood."""

    points: pd.DataFrame
    left_out: Counter[str]
    priors: dict[str, Prior]
    """Those of the sampler: of a scattered parameter, that of the grid's value."""
    scatters: dict[str, Scatter]
    observer: Observer
    pilot: Pilot
    likelihood: Likelihood
    rough: "Problem | None" = None
    """For a dense light curve, the same on a few of its points."""

    def __call__(self, values: Values) -> Array:
        count = len(values["model_error"])
        step = -(-count // (1 + count // int(np.clip(BLOCK_POINTS / len(self.points), 200, 600))))
        blocks = (
            {name: column[start : start + step] for name, column in values.items()} for start in range(0, count, step)
        )
        return np.concatenate(
            [self.likelihood(self.observer.log_values(block), block["model_error"]) for block in blocks]
        )


def _default_priors(
    emulator: LightCurveEmulator, points: pd.DataFrame, facts: Facts, redshift: float, likelihood: str, cosmology: Any
) -> dict[Parameter, Prior]:
    window = facts.explosion_time or explosion_window(points, redshift, emulator.time[-1])
    defaults = {parameter: whole_range(parameter) for parameter in emulator.parameters}
    defaults[EXPLOSION_TIME] = make_prior(window, EXPLOSION_TIME)
    if (points["filter"] != "").any():
        defaults |= {HOST_EBV: facts.host_prior(), DISTANCE: facts.distance_prior(cosmology)}
    return defaults | {MODEL_ERROR: LIKELIHOODS[likelihood]}


def _one_a_stretch(pilot: Pilot) -> Array:
    """Points of a band that lie closer than this share their model error, so that one tells nearly as much as all."""
    stretch = np.sign(pilot.age) * np.sqrt(abs(pilot.age)) // (KNOT_SPACING / 3)
    return ~pd.DataFrame({"band": pilot.band, "stretch": stretch}).duplicated().to_numpy()


def pose_problem(
    emulator: LightCurveEmulator,
    points: pd.DataFrame,
    facts: Facts,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "correlated",
    cosmology: Any = None,
) -> Problem:
    """Choose the priors and the points, and build the likelihood."""
    if likelihood not in LIKELIHOODS:
        raise unknown_name("likelihood", likelihood, LIKELIHOODS)
    if facts.redshift is None:
        raise InputError("The redshift is missing. Give --redshift, or an objects table with --objects.")
    redshift, left_out = facts.redshift, Counter[str]()
    points = within_wavelengths(points, emulator, redshift, left_out)
    chosen = choose_priors(_default_priors(emulator, points, facts, redshift, likelihood, cosmology), priors)
    earliest = chosen["explosion_time"].quantile(np.array(1e-4))
    points = within_times(points, float(earliest), emulator.time[-1] * (1 + redshift), left_out)
    false_limits = false_limit_rate(points)
    points = without_crowded_limits(points, redshift, left_out)
    largest_error = chosen["model_error"].high
    scatters = star_scatters(emulator.parameters, chosen) if likelihood == "correlated" and largest_error else {}
    chosen |= {name: scatter.grid_prior for name, scatter in scatters.items()}
    host = chosen.get("host_ebv", fixed(0.0))

    def observe(points: pd.DataFrame) -> Observer:
        return Observer(emulator, points, redshift, facts.mw_ebv or 0.0, (host.low, host.high))

    observer = observe(points)
    physical = {name: prior for name, prior in chosen.items() if name != "model_error"}
    if all(prior.fixed for prior in physical.values()):
        raise InputError("Every parameter of the supernova is fixed, so there is nothing to fit.")
    pilot = run_pilot(observer, points, rest_wavelengths(points, redshift), physical)
    if (outliers := pilot.outliers(points)).any():
        points, pilot = leave_out(points, outliers, "outlier", left_out), pilot[~outliers]
        observer = observe(points)

    def posed(points: pd.DataFrame, observer: Observer, pilot: Pilot, rough: Problem | None = None) -> Problem:
        compared = pilot.likelihood(points, likelihood, largest_error, false_limits)
        return Problem(points, left_out, chosen, scatters, observer, pilot, compared, rough)

    if len(points) <= DENSE or likelihood != "correlated" or not largest_error:
        return posed(points, observer, pilot)
    rows = _one_a_stretch(pilot)
    return posed(points, observer, pilot, posed(points[rows], observe(points[rows]), pilot[rows]))
