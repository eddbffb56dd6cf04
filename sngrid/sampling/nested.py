"""Single runs of UltraNest (Buchner 2021): the one module that imports it."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from ultranest import ReactiveNestedSampler
from ultranest.mlfriends import RobustEllipsoidRegion, SimpleRegion
from ultranest.popstepsampler import PopulationSimpleSliceSampler, generate_mixture_random_direction

from sngrid.sampling.mixture import Mixture
from sngrid.sampling.proposal import log_ratio
from sngrid.sampling.target import Target, log_mean, normalised
from sngrid.schema import Array

logging.getLogger("ultranest").addHandler(logging.NullHandler())

_GLOBAL_RANDOM_STATE = threading.Lock()


class Run(NamedTuple):
    """Weighted draws, and the evidence with its error. A run that used up its calls has not `finished`."""

    probits: Array
    weights: Array
    log_evidence: float
    error: float
    finished: bool


class _QuickRegion(SimpleRegion):
    """UltraNest tests every live point at every step, with a three-way einsum that a matrix product far outruns."""

    def inside_ellipsoid(self, u: Array) -> Array:
        offset = u - self.ellipsoid_center
        return np.einsum("ij,ij->i", offset @ self.ellipsoid_invcov, offset) <= self.enlarge


@contextmanager
def _seeded(rng: np.random.Generator) -> Iterator[None]:
    """UltraNest draws from numpy's global state, so threads take turns, and the caller's state is put back."""
    with _GLOBAL_RANDOM_STATE, warnings.catch_warnings(action="ignore"):
        before = np.random.get_state()  # noqa: NPY002
        np.random.seed(rng.integers(2**32))  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(before)  # noqa: NPY002


def _nest(
    log_likelihood: Callable[[Array], Array],
    transform: Callable[[Array], Array],
    size: int,
    rng: np.random.Generator,
    stepsampler: Any = None,
    **options: Any,
) -> Run:
    with _seeded(rng):
        sampler = ReactiveNestedSampler(
            [f"u{index}" for index in range(size)],
            lambda cube: log_likelihood(transform(cube)),
            vectorized=True,
            num_bootstraps=5,
            ndraw_min=2000,
            ndraw_max=8000,
        )
        sampler.stepsampler = stepsampler
        result = sampler.run(show_status=False, viz_callback=False, max_num_improvement_loops=0, **options)
    points, live = result["weighted_samples"], options["min_num_live_points"]
    # UltraNest's own error rests on five bootstraps; the usual estimate from the information is the floor.
    error = max(result["logzerr"], np.sqrt(max(result["H"], 1) / live))
    return Run(
        transform(points["upoints"]), points["weights"], result["logz"], error, result["ncall"] < options["max_ncalls"]
    )


def merged(runs: list[Run]) -> Run:
    """Independent runs as one, each weighted by its evidence."""
    evidences = np.array([run.log_evidence for run in runs])
    weights = [run.weights * share for run, share in zip(runs, normalised(evidences), strict=True)]
    error = np.linalg.norm([run.error for run in runs]) / len(runs)
    probits, finished = np.vstack([run.probits for run in runs]), sum(run.finished for run in runs) > 0.8 * len(runs)
    return Run(probits, np.concatenate(weights), log_mean(evidences), float(error), finished)


def nest_mixture(target: Target, mixture: Mixture, live: int, rng: np.random.Generator) -> Run:
    """Likelihood times prior over the mixture, with the mixture as the prior."""
    return _nest(
        lambda probits: log_ratio(target, mixture, probits),
        lambda cube: mixture.transform(cube[:, 0], ndtri(cube[:, 1:])),
        len(target.free) + 1,
        rng,
        min_num_live_points=live,
        frac_remain=0.25,
        update_interval_volume_fraction=0.05,
        region_class=_QuickRegion,
        max_ncalls=150 * live,
    )


def nest_prior(target: Target, ess: int, most_calls: int, rng: np.random.Generator) -> Run:
    """The likelihood itself, with a slice sampler."""
    size = len(target.free)
    slices = PopulationSimpleSliceSampler(400, 4 * size, generate_mixture_random_direction) if size > 2 else None
    return _nest(
        target,
        ndtri,
        size,
        rng,
        slices,
        min_num_live_points=max(ess // 2, 100),
        update_interval_volume_fraction=0.4,
        region_class=RobustEllipsoidRegion,
        max_ncalls=most_calls,
    )
