"""One epoch's draws as smooth functions of the parameters that a series shares."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, ndtr, softmax

from sngrid.models.gaussian_process import monomials
from sngrid.models.spectrum import TIME, VELOCITY
from sngrid.physics.constants import DAY, KILOMETRE, PARSEC
from sngrid.priors import Prior
from sngrid.sampling.target import Values, log_prior
from sngrid.schema import Array
from sngrid.terms.spectra.fitting import EpochFit, phase, with_phase

SHARED = ("explosion_time", "metallicity", "host_ebv")
SIZE = "size_over_velocity"
"""R / (v D) in d/Mpc, which is the time since explosion over the distance."""
LOG_DAYS_PER_MEGAPARSEC = np.log(1e6 * PARSEC / (KILOMETRE * DAY))


class Summary:
    """What one epoch's draws say for any value of the shared parameters."""

    def __init__(self, fit: EpochFit, priors: Mapping[str, Prior], rng: np.random.Generator) -> None:
        self.fit, samples = fit, fit.samples
        self._priors = {name: priors[name] for name in SHARED if name in priors and not priors[name].fixed}
        coordinates = self._coordinates(samples)
        self._centre, self._scale = coordinates.mean(axis=0), coordinates.std(axis=0) + 1e-9
        self._terms = self.terms(samples)
        self._likelihood = self._fit_likelihood(rng)
        log_size = fit.log_size + fit.log_size_error * rng.standard_normal(len(fit.log_size))
        log_size += LOG_DAYS_PER_MEGAPARSEC - np.log(samples[VELOCITY])
        self._size = np.linalg.lstsq(self._terms, log_size, rcond=1e-6)[0]
        self._size_misses = log_size - self._terms @ self._size
        self.size_error = float(self._size_misses.std())

    def _coordinates(self, values: Values) -> Array:
        values = with_phase(self.fit.epoch, values)
        names = [TIME if name == "explosion_time" else name for name in self._priors]
        columns = [values[name] if name == "host_ebv" else np.log(values[name]) for name in names]
        return np.reshape(columns, (len(names), len(values[TIME]))).T

    def terms(self, values: Values) -> Array:
        """Those of a quadratic in the shared parameters."""
        return monomials((self._coordinates(values) - self._centre) / self._scale, 2)

    def _fit_likelihood(self, rng: np.random.Generator) -> Array:
        """The quadratic whose exponential, times the prior, best matches the draws. The fit is convex."""
        if not self._priors:
            return np.zeros(1)
        levels, samples = np.linspace(-6, 6, 601), self.fit.posterior.samples
        probits = np.array(
            [np.interp(samples[k], prior.quantile(ndtr(levels)), levels) for k, prior in self._priors.items()]
        )
        normal = rng.standard_normal((20_000, len(probits)))
        nodes = probits.mean(axis=1) + 2 * normal @ np.linalg.cholesky(np.atleast_2d(np.cov(probits))).T
        log_weight = log_prior(nodes) - log_prior(normal)
        values = {name: np.full(len(nodes), samples[name][0]) for name in SHARED if name in samples}
        values |= {k: prior.quantile(ndtr(x)) for (k, prior), x in zip(self._priors.items(), nodes.T, strict=True)}
        terms = self.terms(values) - self._terms.mean(axis=0)

        def objective(slopes: Array) -> tuple[float, Array]:
            exponent = terms @ slopes + log_weight
            return logsumexp(exponent) + 1e-4 * slopes @ slopes, softmax(exponent) @ terms + 2e-4 * slopes

        return minimize(objective, np.zeros(terms.shape[1]), jac=True, method="L-BFGS-B").x

    def log_likelihood(self, values: Values) -> Array:
        """Up to a constant."""
        return self.terms(values) @ self._likelihood

    def log_size(self, values: Values) -> Array:
        """The expected ln `SIZE`."""
        return self.terms(values) @ self._size

    def local_draws(self, shared: Values, size_miss: Array | None, priors: Mapping[str, Prior]) -> dict[str, Array]:
        """The epoch's own parameters, moved along their regression to go with the joint fit's draws."""
        before, after = self._terms, self.terms(shared)
        if size_miss is not None:
            before, after = np.column_stack([before, self._size_misses]), np.column_stack([after, size_miss])
        rows, draws = np.arange(len(after)) % len(before), {}
        for name, prior in priors.items():
            if name not in (*SHARED, TIME) and name in self.fit.samples:
                old = self.fit.samples[name]
                forth, back = (np.log, np.exp) if prior.low > 0 else (np.positive, np.positive)
                moved = forth(old[rows]) + (after - before[rows]) @ np.linalg.lstsq(before, forth(old), rcond=1e-6)[0]
                draws[name] = back(moved).clip(prior.low, prior.high)
        return draws | {TIME: phase(self.fit.epoch, shared["explosion_time"])}
