"""The fit of one supernova's photometry and measurements."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sngrid.inference.facts import DISTANCE, EXPLOSION_TIME, HOST_EBV, Facts
from sngrid.inference.points import (
    detected,
)
from sngrid.inference.predictive import LightCurveResult
from sngrid.inference.problem import MODEL_ERROR, Problem, pose_problem
from sngrid.inference.quality import POOR_MISFIT, misfit, residual_rms
from sngrid.inference.results import prior_flags
from sngrid.inference.scatter import PREFIX
from sngrid.inference.type_ia import could_be_type_ia
from sngrid.models.lightcurve import LightCurveEmulator
from sngrid.physics.constants import MAGNITUDES
from sngrid.priors import Prior
from sngrid.sampling.proposal import RUNS, build_proposal
from sngrid.sampling.sampler import Posterior, sample
from sngrid.sampling.target import Target
from sngrid.schema import QUANTITIES, Parameter

MANY_POINTS = 150
MEDIAN_VALUES = 20_000_000  # draws times points, for the model's median


def _with_own_values(found: Posterior, problem: Problem, seed: int) -> tuple[Posterior, dict[str, Prior]]:
    """The posterior and priors with the star's own values under their names, and the grid's under `grid_NAME`."""
    samples, priors, rng = dict(found.samples), dict(problem.priors), np.random.default_rng([seed, 1])
    for name, scatter in problem.scatters.items():
        samples[PREFIX + name], priors[PREFIX + name] = samples[name], priors[name]
        samples[name], priors[name] = scatter.own_values(samples[name], rng), scatter.prior
    return replace(found, samples=samples), priors


def _verdict(problem: Problem, data: pd.DataFrame, facts: Facts, distance: float) -> tuple[float, list[str]]:
    """The misfit in magnitudes, and the flags that disqualify a fit."""
    as_seen = data, problem.pilot.age, problem.pilot.wavelength
    excess = misfit(*as_seen) * MAGNITUDES
    if could_be_type_ia(*as_seen, distance, facts.redshift or 0.0, facts.mw_ebv or 0.0):
        return excess, ["poor_fit", "could_be_type_ia"]
    return excess, ["poor_fit"] if excess > POOR_MISFIT else []


def fit_lightcurve(
    emulator: LightCurveEmulator,
    points: pd.DataFrame,
    facts: Facts,
    seed: int,
    *,
    about: Mapping[str, Any] | None = None,
    priors: Mapping[str, Any] | None = None,
    likelihood: str = "correlated",
    cosmology: Any = None,
    **sampling: Any,
) -> LightCurveResult:
    """`about` joins the summary, its `points_left_out` included; `sampling` holds options of `sample`."""
    start, about = time.thread_time(), dict(about or {})
    with threadpool_limits(1):
        problem = pose_problem(emulator, points, facts, priors, likelihood, cosmology)
        searches = RUNS * (2 if len(problem.points) > MANY_POINTS else 1)  # many points make narrow modes
        rough = None if problem.rough is None else Target(problem.rough, problem.priors)
        propose = partial(build_proposal, searches=searches, rough=rough)
        found = sample(problem, problem.priors, seed, propose=propose, **sampling)
        some = {name: draws[: min(2000, MEDIAN_VALUES // len(problem.points))] for name, draws in found.samples.items()}
        data = problem.points.assign(model=np.exp(np.median(problem.observer.log_values(some), axis=0).astype(float)))
    excess, flags = _verdict(problem, data, facts, float(np.median(found.samples.get("distance", 1.0))))
    flags += prior_flags(found.samples, problem.priors, [parameter.name for parameter in emulator.parameters])
    found, chosen = _with_own_values(found, problem, seed)
    derived = emulator.scalars(problem.observer.inputs(found.samples))
    units = [*emulator.parameters, EXPLOSION_TIME, HOST_EBV, DISTANCE, MODEL_ERROR]
    units += [replace(scatter.parameter, name=PREFIX + name) for name, scatter in problem.scatters.items()]
    units += [Parameter(name, QUANTITIES[name][1], 0, np.inf) for name in derived]
    about |= {
        "known": asdict(facts),
        "likelihood": likelihood,
        "points_used": len(data),
        "points_left_out": dict(Counter(about.get("points_left_out", {})) + problem.left_out),
        "residual_rms_mag": residual_rms(data[detected(data)]),
        "misfit_mag": excess,
        "cpu_seconds": time.thread_time() - start,
    }
    return LightCurveResult.from_posterior(
        found, chosen, units, emulator.metadata, seed, data, derived, flags=flags, **about
    )
