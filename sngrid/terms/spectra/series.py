"""The joint fit of a supernova's epochs, and with it the tailored expanding photosphere method.

Each epoch is first fitted alone. Its draws then give, as smooth functions of the shared parameters, its likelihood
and its angular size over velocity, so that the joint fit costs almost nothing and grows linearly with the epochs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import chdtrc

from sngrid.priors import Prior
from sngrid.sampling.target import Values
from sngrid.schema import Array
from sngrid.terms.spectra.fitting import phase
from sngrid.terms.spectra.summary import SIZE, Summary
from sngrid.terms.spectra.systematics import CORRELATION, EPOCH_ERRORS, correlated


class Series:
    """The likelihood of the shared parameters and, if it is among them, of the luminosity distance."""

    def __init__(self, summaries: Sequence[Summary], systematic: Array | None) -> None:
        """`systematic` is the covariance of the model's errors in ln `SIZE`, or None for a model that is right."""
        self.summaries, correlation = summaries, 0.0 if systematic is None else CORRELATION
        self._worth = 1 / (1 + (len(summaries) - 1) * correlation)
        self._fit_covariance = correlated(np.array([summary.size_error for summary in summaries]), correlation)
        covariances = self._fit_covariance[None]
        if systematic is not None:
            covariances = covariances + systematic + np.multiply.outer(EPOCH_ERRORS**2, np.eye(len(summaries)))
        self._precisions = np.linalg.inv(covariances)
        self._log_weights = -np.log(2) * np.arange(len(covariances)) - np.linalg.slogdet(covariances)[1] / 2

    def _log_sizes(self, values: Values) -> Array:
        return np.column_stack([summary.log_size(values) for summary in self.summaries])

    def _misses(self, values: Values) -> Array:
        """Over (sample, epoch): ln `SIZE` of the line of homologous expansion, less that of the fits."""
        phases = np.column_stack([phase(summary.fit.epoch, values["explosion_time"]) for summary in self.summaries])
        return np.log(phases.clip(1e-3) / values["distance"][:, None]) - self._log_sizes(values)

    def _chi_squares(self, values: Values) -> Array:
        """Over (sample, size of the epochs' own error)."""
        misses = self._misses(values)
        return (misses @ self._precisions * misses).sum(axis=2).T

    def __call__(self, values: Values) -> Array:
        """Its logarithm for each sample, up to a constant."""
        total = self._worth * np.sum([summary.log_likelihood(values) for summary in self.summaries], axis=0)
        if "distance" in values:
            total += np.logaddexp.reduce(self._log_weights - self._chi_squares(values) / 2, axis=1)
        return total

    def disagree(self, values: Values) -> bool:
        """Whether the sizes lie further from the line than their usual errors allow one time in a hundred."""
        return "distance" in values and bool(chdtrc(len(self.summaries), self._chi_squares(values)[:, 0].min()) < 0.01)

    def local_draws(
        self, values: Values, priors: Mapping[str, Prior], rng: np.random.Generator
    ) -> list[dict[str, Array]]:
        """Each epoch's parameters for the joint draws; `SIZE` is what the epoch measures, with its own error."""
        if "distance" not in values:
            return [summary.local_draws(values, None, priors) for summary in self.summaries]
        likeliest = (self._log_weights - self._chi_squares(values).mean(axis=0) / 2).argmax()
        gain = self._precisions[likeliest] @ self._fit_covariance
        left = self._fit_covariance - self._fit_covariance @ gain
        own = self._misses(values) @ gain
        own += rng.multivariate_normal(np.zeros(len(left)), (left + left.T) / 2, len(own), check_valid="ignore")
        measured = rng.lognormal(self._log_sizes(values), np.sqrt(self._fit_covariance.diagonal()))
        parts = zip(self.summaries, own.T, measured.T, strict=True)
        return [summary.local_draws(values, miss, priors) | {SIZE: size} for summary, miss, size in parts]
