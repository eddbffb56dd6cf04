"""The default methods: the posterior of one spectrum, and the joint posterior of a series."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from sngrid.inference.facts import DISTANCE
from sngrid.inference.results import Result
from sngrid.priors import Prior, choose_priors, uniform
from sngrid.sampling.sampler import Posterior, sample
from sngrid.terms.spectra.fitting import MOST_CALLS, EpochFit, sample_epoch
from sngrid.terms.spectra.series import Series
from sngrid.terms.spectra.summary import SHARED, Summary
from sngrid.terms.spectra.systematics import systematic_covariance
from sngrid.workflows.spectra.observed import Observed
from sngrid.workflows.spectra.options import Setup
from sngrid.workflows.spectra.results import build_result


class Run(NamedTuple):
    """How to fit."""

    setup: Setup
    seed: int
    model_error: bool = True
    progress: bool = False


def _fit_epochs(observed: Observed, priors: Mapping[str, Prior], run: Run, rng: np.random.Generator) -> list[EpochFit]:
    calls = int(run.setup.most_calls / len(observed.epochs)) if run.setup.most_calls else MOST_CALLS
    epochs = track(observed.epochs, "Fitting spectra", console=Console(stderr=True), disable=not run.progress)
    return [sample_epoch(epoch, priors, int(rng.integers(2**31)), run.model_error, calls) for epoch in epochs]


def fit_one(observed: Observed, run: Run) -> Result:
    """A lone spectrum, which is kept whatever its flags."""
    defaults = observed.default_priors(observed.lone_explosion_prior(run.setup.priors))
    priors = choose_priors(defaults, run.setup.priors)
    (fit,) = _fit_epochs(observed, priors, run, np.random.default_rng(run.seed))
    return build_result(observed, fit.posterior, priors, [fit], None, run.seed)


def _sample_shared(series: Series, shared: Mapping[str, Prior], seed: int) -> Posterior:
    if not all(prior.fixed for prior in shared.values()):
        return sample(series, shared, seed)
    found = series.summaries[0].fit.posterior  # the epochs have nothing to tell each other
    samples = {name: np.full(len(found.log_likelihood), prior.low) for name, prior in shared.items()}
    return replace(found, samples=samples, log_evidence=np.nan)


def fit_series(observed: Observed, run: Run, with_distance: bool) -> Result:
    """Each epoch alone, and then all together."""
    defaults = {DISTANCE: uniform(0.1, 1e4, log=True)} if with_distance else {}
    priors = choose_priors(defaults | observed.default_priors(observed.explosion_prior()), run.setup.priors)
    shared = {name: prior for name, prior in priors.items() if name in (*SHARED, "distance")}
    single, rng = {name: prior for name, prior in priors.items() if name != "distance"}, np.random.default_rng(run.seed)
    if with_distance:
        observed.check_baseline()
    summaries = [Summary(fit, single, rng) for fit in observed.keep_sound(_fit_epochs(observed, single, run, rng))]
    while True:  # the fitted explosion time can put an epoch outside the model's phases
        if with_distance:
            observed.check_baseline()
        fits = [summary.fit for summary in summaries]
        series = Series(summaries, systematic_covariance(fits) if run.model_error else None)
        found = _sample_shared(series, shared, run.seed)
        kept = observed.keep_within_phases(*np.quantile(found.samples["explosion_time"], [0.16, 0.84]))
        if all(kept):
            break
        summaries = list(compress(summaries, kept))
    observed.flags += ["epochs_disagree"] * series.disagree(found.samples)
    found = replace(found, calls=sum(fit.posterior.calls for fit in fits))  # those that cost anything
    about = {"model_error": run.model_error, "epoch_priors": {k: p.text for k, p in single.items() if k not in shared}}
    return build_result(
        observed, found, shared, fits, series.local_draws(found.samples, single, rng), run.seed, **about
    )
