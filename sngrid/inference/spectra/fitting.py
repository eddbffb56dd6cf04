"""The fit of one epoch: its posterior, or the maximum-likelihood fit of Vogl et al. 2020, and the checks on either."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares

from sngrid.emulators.spectrum import TIME, VELOCITY
from sngrid.inference.priors import Prior
from sngrid.inference.sampler import Posterior, sample
from sngrid.inference.spectra.binning import Binned
from sngrid.inference.spectra.likelihood import DISCREPANCY, REDUNDANCY, Epoch, Likelihood
from sngrid.inference.target import Values
from sngrid.schema import Array

LEAST_RESEMBLANCE = 0.6
_STARTS, _POLISHED = 2000, 4


@dataclass(frozen=True, eq=False)
class EpochFit:
    """`log_size` and its error are those of R over the luminosity distance for each draw, if there is photometry."""

    epoch: Epoch
    posterior: Posterior
    log_size: Array
    log_size_error: Array

    @property
    def samples(self) -> dict[str, Array]:
        """With the time since explosion that the model was given."""
        return with_phase(self.epoch, self.posterior.samples)


def phase(epoch: Epoch, explosion_time: Array | float) -> Array:
    """Rest-frame days since the explosion."""
    return np.asarray((epoch.mjd - explosion_time) / (1 + epoch.sightline.redshift))


def with_phase(epoch: Epoch, values: Values) -> dict[str, Array]:
    """An explosion time that puts the spectrum beyond the model's times gets the model's nearest."""
    if TIME in values:
        return dict(values)
    limits = next(p for p in epoch.model.parameters if p.name == TIME)
    return {**values, TIME: phase(epoch, values["explosion_time"]).clip(limits.low, limits.high)}


def sample_epoch(epoch: Epoch, priors: Mapping[str, Prior], seed: int, model_error: bool = True) -> EpochFit:
    """The posterior under the likelihood with correlated residuals, which `model_error` tempers."""
    likelihood = Likelihood(epoch, best_fit(epoch, priors, seed).samples, REDUNDANCY if model_error else 1.0)
    found = sample(lambda values: likelihood(with_phase(epoch, values)), priors, seed, most_calls=1_000_000)
    return EpochFit(epoch, found, *likelihood.log_angular_size(with_phase(epoch, found.samples)))


def best_fit(epoch: Epoch, priors: Mapping[str, Prior], seed: int) -> EpochFit:
    """Least squares on the flux, with a free scale and equal weight for each ångström; the priors only give bounds."""
    priors = {name: prior for name, prior in priors.items() if name != DISCREPANCY}
    free, binned = [name for name, prior in priors.items() if not prior.fixed], epoch.binned
    weight, bins = np.sqrt(binned.wavelength / binned.wavelength.mean()), len(binned.flux)

    def values(shares: Array) -> dict[str, Array]:
        columns = dict(zip(free, shares.T, strict=True))
        return {name: prior.quantile(columns.get(name, np.zeros(len(shares)))) for name, prior in priors.items()}

    def residuals(shares: Array) -> Array:
        model = np.exp(epoch.predict(with_phase(epoch, values(shares)))[:, :bins]) * weight
        return binned.flux * weight - model * (model @ (binned.flux * weight) / (model**2).sum(axis=1))[:, None]

    def slopes(shares: Array) -> Array:
        steps = np.diag(np.where(shares < 0.5, 1e-3, -1e-3))
        return (residuals(shares + steps) - residuals(shares[None])).T / steps.diagonal()

    starts = np.random.default_rng(seed).uniform(1e-6, 1 - 1e-6, (_STARTS, len(free)))
    starts = starts[np.argsort((residuals(starts) ** 2).sum(axis=1))[:_POLISHED]]
    runs = [least_squares(lambda x: residuals(x[None])[0], x, slopes, (1e-6, 1 - 1e-6), ftol=1e-6) for x in starts]
    best = min(runs, key=lambda run: run.cost)
    log_likelihood = -bins / 2 * (np.log(4 * np.pi * best.cost / bins) + 1)
    calls = _STARTS + sum(run.nfev + len(free) * run.njev for run in runs)
    found = Posterior(
        values(best.x[None]), np.array([log_likelihood]), np.nan, np.nan, 1, calls, "least squares", best.success
    )
    offsets = (epoch.data - epoch.predict(with_phase(epoch, found.samples)))[:, bins:]
    return EpochFit(epoch, found, offsets.sum(axis=1) / max(offsets.size, 1) / 2, np.zeros(1))


def median_model(epoch: Epoch, samples: Values) -> Array:
    """The counterpart of the data, scaled to the spectrum and to the photometry, with no fitted error added."""
    model = np.median(epoch.predict({name: values[:200] for name, values in samples.items()}), axis=0)
    parts = np.split(epoch.data - model, [len(epoch.binned.flux)])
    return model + np.concatenate([np.full(len(part), np.median(part)) for part in parts if part.size])


def continuum_divided(binned: Binned, level: float) -> bool:
    """Whether the spectrum is too flat to be a supernova's; less flatness is needed if its `level` is near one."""
    medians = [np.median(part) for part in np.array_split(np.log(binned.flux), 5)]
    return bool(np.ptp(np.log(binned.wavelength)) > 0.35 and np.std(medians) < (0.07 if 0.8 < level < 1.2 else 0.03))


def features_explained(binned: Binned, model: Array) -> float:
    """The correlation of the model's line features with the spectrum's, allowing for the spectrum's noise."""
    relative = binned.error / binned.flux
    weight = 1 / (relative**2 + 0.1**2) * (binned.wavelength > 3900)
    rows = np.array([np.log(binned.flux), model[: len(weight)]])
    seen, modelled = gaussian_filter1d(rows, 1.5) - gaussian_filter1d(rows, 20)
    signal = weight @ seen**2
    signal = max(signal - 0.15 * weight @ relative**2, signal / 4)  # the filter passes 0.15 of white noise's variance
    return float(weight @ (seen * modelled) / np.sqrt(signal * (weight @ modelled**2) + 1e-30))


def fit_flags(fit: EpochFit) -> list[str]:
    """What casts doubt on an epoch's fit."""
    epoch, samples = fit.epoch, fit.samples
    checks = {
        "continuum_divided": epoch.continuum_divided,
        "not_type_ii": features_explained(epoch.binned, median_model(epoch, samples)) < LEAST_RESEMBLANCE,
        "not_converged": not fit.posterior.converged,
    }
    for parameter in epoch.model.parameters:
        if parameter.name in (VELOCITY, "photospheric_temperature"):
            # The median is nearer to an end than one standard deviation only if the likelihood peaks beyond that end.
            shares = parameter.to_unit(samples[parameter.name])
            checks[f"beyond_model:{parameter.name}"] = bool(
                0.5 - abs(np.median(shares) - 0.5) < max(shares.std(), 0.008)
            )
    return [name for name, failed in checks.items() if failed]
