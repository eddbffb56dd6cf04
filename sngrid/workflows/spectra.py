"""From spectra to their parameters, and from spectra and photometry to a distance."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from sngrid.emulators.spectrum import TIME
from sngrid.errors import InputError, unknown_name
from sngrid.inference.facts import DISTANCE, EXPLOSION_TIME
from sngrid.inference.priors import Prior, choose_priors, fixed, make_prior, uniform
from sngrid.inference.results import Result, check_output, choose_seed
from sngrid.inference.sampler import sample
from sngrid.inference.spectra import published
from sngrid.inference.spectra.fitting import EpochFit, best_fit, fit_flags, phase, sample_epoch, with_phase
from sngrid.inference.spectra.series import SHARED, SIZE, Series, Summary
from sngrid.schema import Parameter, in_unit
from sngrid.workflows.spectra_inputs import Observed, Setup, observe
from sngrid.workflows.spectra_results import PLOTS, build_result, save_result

SPECTRUM_METHODS = ("posterior", "paper")
DISTANCE_METHODS = ("tailored", "paper", "classical")
_FAULTS = {
    "continuum_divided": "it looks continuum-divided",
    "not_type_ii": "it does not look like a Type II supernova in the photospheric phase",
    "beyond_model:photospheric_velocity": "its velocity is outside the model's range",
    "beyond_model:photospheric_temperature": "its temperature is outside the model's range",
}


def fit_spectrum(
    spectra: Any,
    photometry: Any = None,
    *,
    method: str = "posterior",
    seed: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Fit a spectrum, or one supernova's spectra jointly, anchored to its `photometry` if there is some.

    `method="paper"` gives the maximum-likelihood fit of Vogl et al. 2020 to one spectrum. The other options, such as
    `redshift`, `host_ebv`, `explosion_time`, `masks` and `priors`, are the fields of `Setup`.
    """
    if method not in SPECTRUM_METHODS:
        raise unknown_name("method", method, SPECTRUM_METHODS)
    setup = Setup.checked(options)

    def run(seed: int) -> Result:
        observed = observe(spectra, photometry, setup, "ccm89" if method == "paper" else "f99")
        if len(observed.epochs) == 1:
            return _fit_one(observed, setup, method, seed)
        if method == "paper":
            raise InputError(f"The paper's fit takes one spectrum at a time, and there are {len(observed.epochs)}.")
        return _fit_series(observed, setup, {}, True, seed, progress)

    return _finish(run, method, seed, out, overwrite)


def fit_distance(
    spectra: Any,
    photometry: Any,
    *,
    method: str = "tailored",
    model_error: bool = True,
    dilution: str = "dessart",
    model_times: Sequence[float] | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
    **options: Any,
) -> Result:
    """The luminosity distance and explosion time of a Type II supernova, by the expanding photosphere method.

    `tailored` fits all epochs jointly, with the model's systematic error unless `model_error` is false. `paper` is the
    set-up of Vogl et al. 2020, whose `model_times` are the days since explosion that each spectrum's model is given.
    `classical` takes the published `dilution` factors of `dessart` or `eastman`. Other options are those of `Setup`.
    """
    for kind, name, known in (("method", method, DISTANCE_METHODS), ("dilution", dilution, published.DILUTION)):
        if name not in known:
            raise unknown_name(kind, name, known)
    if photometry is None or (model_times is not None and method == "tailored"):
        raise InputError(
            "A distance needs photometry."
            if photometry is None
            else "Model times go with the methods paper and classical."
        )
    setup = Setup.checked(options)

    def run(seed: int) -> Result:
        observed = observe(spectra, photometry, setup, "f99" if method == "tailored" else "ccm89")
        lacking = "no photometry near its date, in a band within the model's wavelengths"
        observed.keep([None if epoch.anchors else lacking for epoch in observed.epochs])
        if method == "tailored":
            return _fit_series(observed, setup, {DISTANCE: uniform(0.1, 1e4, log=True)}, model_error, seed, progress)
        size = published.tailored_size if method == "paper" else partial(published.classical_size, source=dilution)
        return _fit_published(observed, setup, size, model_times, seed)

    return _finish(run, method, seed, out, overwrite)


def _finish(
    run: Callable[[int], Result], method: str, seed: int | None, out: str | Path | None, overwrite: bool
) -> Result:
    folder, start = None if out is None else check_output(out, overwrite, PLOTS), time.process_time()
    with threadpool_limits(1):
        result = run(choose_seed(seed))
    result.summary.update(method=method, cpu_seconds=time.process_time() - start)
    if folder:
        save_result(result, folder)
    return result


def _paper_defaults(observed: Observed) -> dict[Parameter, Prior]:
    """The paper holds the metallicity at solar, and the reddening at its stated value."""
    defaults = observed.default_priors()
    for parameter, prior in defaults.items():
        if parameter.name == "metallicity":
            defaults[parameter] = fixed(float(np.clip(1, parameter.low, parameter.high)))
        elif parameter.name == "host_ebv" and observed.facts.host_ebv:
            defaults[parameter] = fixed(float(prior.quantile(np.array(0.5))))
    return defaults


def _with_explosion_time(defaults: Mapping[Parameter, Prior], explosion: Prior) -> dict[Parameter, Prior]:
    return {EXPLOSION_TIME: explosion} | {p: prior for p, prior in defaults.items() if p.name != TIME}


def _fit_one(observed: Observed, setup: Setup, method: str, seed: int) -> Result:
    (epoch,) = observed.epochs
    defaults = _paper_defaults(observed) if method == "paper" else observed.default_priors()
    if observed.explosion and np.isfinite(epoch.mjd) and TIME not in setup.priors:
        defaults = _with_explosion_time(defaults, observed.explosion)
    elif not observed.explosion:
        observed.keep([observed.phase_fault(epoch.mjd, -np.inf, observed.first_detection)])
    priors = choose_priors(defaults, setup.priors)
    fit = (best_fit if method == "paper" else sample_epoch)(epoch, priors, seed)
    return build_result(
        observed, fit.posterior, {name: priors[name] for name in fit.posterior.samples}, [fit], None, seed
    )


def _explosion_prior(observed: Observed) -> Prior:
    """If none is stated: before the supernova was first seen, by no more than the model's latest phase."""
    if observed.explosion:
        return observed.explosion
    seen = min(observed.first_detection, observed.epochs[0].mjd)
    observed.keep([observed.phase_fault(epoch.mjd, -np.inf, seen) for epoch in observed.epochs])
    return uniform(seen - observed.times.high * (1 + observed.sightline.redshift), seen)


def _check_baseline(observed: Observed) -> None:
    if not observed.explosion and np.ptp([epoch.mjd for epoch in observed.epochs]) < 1:
        others = "".join(f"\n  Left out {row['file']}: {row['reason']}" for row in observed.left_out[:20])
        raise InputError(
            f"{observed.name} has one usable epoch and no explosion time, and a distance needs one or the other: "
            f"give --explosion-time FIRST,LAST, or spectra from more nights.{others}"
        )


def _sound_fits(observed: Observed, fits: list[EpochFit]) -> list[EpochFit]:
    """Those fits that the model can describe; the other epochs are left out, and flagged."""
    faults = [[flag for flag in fit_flags(fit) if flag in _FAULTS] for fit in fits]
    observed.flags += [f"left_out:{flags[0]}" for flags in faults if flags]
    kept = observed.keep([_FAULTS[flags[0]] if flags else None for flags in faults])
    return [fit for fit, keep in zip(fits, kept, strict=True) if keep]


def _fit_series(
    observed: Observed, setup: Setup, distance: dict[Parameter, Prior], model_error: bool, seed: int, progress: bool
) -> Result:
    priors = choose_priors(
        distance | _with_explosion_time(observed.default_priors(), _explosion_prior(observed)), setup.priors
    )
    shared = {name: prior for name, prior in priors.items() if name in (*SHARED, "distance")}
    single, rng = {name: prior for name, prior in priors.items() if name != "distance"}, np.random.default_rng(seed)
    if distance:
        _check_baseline(observed)
    epochs = track(observed.epochs, "Fitting spectra", console=Console(stderr=True), disable=not progress)
    fits = _sound_fits(
        observed, [sample_epoch(epoch, single, int(rng.integers(2**31)), model_error) for epoch in epochs]
    )
    summaries = [Summary(fit, single, rng) for fit in fits]
    while True:  # the fitted explosion time can put an epoch outside the model's phases
        if distance:
            _check_baseline(observed)
        series = Series(summaries, model_error)
        found = (
            sample(series, shared, seed)
            if not all(p.fixed for p in shared.values())
            else _constant(summaries[0], shared)
        )
        window = np.quantile(found.samples["explosion_time"], [0.16, 0.84])
        kept = observed.keep([observed.phase_fault(epoch.mjd, *window) for epoch in observed.epochs])
        if all(kept):
            break
        summaries = [summary for summary, keep in zip(summaries, kept, strict=True) if keep]
    own = series.local_draws(found.samples, single, rng)
    for draws, epoch in zip(own, observed.epochs, strict=True):
        draws[TIME] = phase(epoch, found.samples["explosion_time"])
    observed.flags += ["epochs_disagree"] * series.disagree(found.samples)
    about = {"model_error": model_error, "epoch_priors": {k: p.text for k, p in single.items() if k not in shared}}
    return build_result(observed, found, shared, [summary.fit for summary in summaries], own, seed, **about)


def _constant(summary: Summary, shared: Mapping[str, Prior]) -> Any:
    """With every shared parameter fixed, the epochs have nothing to tell each other."""
    found = summary.fit.posterior
    return replace(found, samples={name: found.samples[name] for name in shared}, log_evidence=np.nan)


def _fit_published(
    observed: Observed, setup: Setup, size: Callable[[EpochFit], float], model_times: Sequence[float] | None, seed: int
) -> Result:
    half_cauchy = make_prior("halfcauchy(0, 1)", DISTANCE)  # that of the slope in 1/Mpc is that of the distance too
    defaults = _with_explosion_time(_paper_defaults(observed), _explosion_prior(observed))
    priors = choose_priors({DISTANCE: half_cauchy} | defaults, setup.priors)
    line = {name: priors.pop(name) for name in ("distance", "explosion_time")}
    _check_baseline(observed)
    given = None if model_times is None else in_unit(model_times, "d", "model_times")
    if given is not None and given.shape != (len(observed.epochs),):
        raise InputError(
            f"Give one model time for each of the {len(observed.epochs)} usable spectra, in order of date."
        )
    explosion = line["explosion_time"].quantile(np.array([0.5]))
    for _ in range(1 if observed.explosion or given is not None else 2):  # once more with the fitted explosion time
        times = (
            [with_phase(e, {"explosion_time": explosion})[TIME] for e in observed.epochs] if given is None else given
        )
        pairs = zip(observed.epochs, times, strict=True)
        fits = _sound_fits(
            observed, [best_fit(e, priors | {TIME: make_prior(t, observed.times)}, seed) for e, t in pairs]
        )
        _check_baseline(observed)
        sizes = np.array([size(fit) for fit in fits])
        found = sample(partial(published.line_likelihood, fits, sizes), line, seed)
        explosion = np.median(found.samples["explosion_time"], keepdims=True)
    scatter = 1 + published.RELATIVE_ERROR * np.random.default_rng(seed).standard_normal(
        (len(fits), len(found.log_likelihood))
    )
    own = [
        {name: np.full(len(noise), values[0]) for name, values in fit.samples.items()} | {SIZE: measured * noise}
        for fit, measured, noise in zip(fits, sizes, scatter, strict=True)
    ]
    return build_result(observed, found, line, fits, own, seed)
