"""The likelihood of one spectrum and the photometry of its epoch.

The data are logarithms of fluxes. The spectrum's scale and the photosphere's angular size are integrated out.
Residuals have three parts: noise; a smooth error of flux calibration, in the spectrum alone; and the model's own
discrepancy, correlated in wavelength, which the photometry shares and whose amplitude is fitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, eigh, null_space
from scipy.ndimage import gaussian_filter1d

from sngrid.models.gaussian_process import matern
from sngrid.models.spectrum import BLOCK, SpectrumEmulator
from sngrid.sampling.target import Values
from sngrid.schema import Array, Parameter
from sngrid.terms.spectra.anchors import Anchor
from sngrid.terms.spectra.binning import KILOMETRES_PER_SECOND, Binned, Sightline

AMPLITUDE = Parameter("discrepancy", "", 0.001, 1.0, log=True)
"""The relative error of the model in a bin of the optical continuum, which is fitted."""
EMULATION_ERROR = 0.003
CALIBRATION = {False: 0.05, True: 0.15}
"""Without photometry in two bands a spectrum's colour has to be trusted; with it, it need not be."""
REDUNDANCY = 12.0
"""How many bins count as one, which is about the width of a line. A model's errors resemble its own features, so no
kernel alone stops hundreds of bins from pinning every parameter to a fraction of a per cent."""
_NODES_PER_BIN = 5
_COLOUR_WIDTH = 0.04  # in ln λ: what is broader is colour, and what is narrower a line


def discrepancy_covariance(wavelength: Array, depth: Array) -> Array:
    """For unit amplitude: features, larger in the ultraviolet and in troughs of ln `depth`, and an error of colour.

    Most of the features' variance is white, and even in flux rather than in its logarithm. Otherwise the narrowest
    detail and the deepest troughs get all the weight, and a hot, fast model wins because its lines are weak.
    """
    apart = np.abs(np.log(wavelength[:, None] / wavelength))
    size = (1 + 1 / (1 + (wavelength / 4000) ** 20)) * np.exp(depth)
    features = np.eye(len(apart)) + 0.25 * np.exp(-apart / (3000 * KILOMETRES_PER_SECOND))
    return np.outer(size, size) * features + 0.05 * matern(apart / 0.15)


@dataclass(frozen=True, eq=False)
class Epoch:
    """One spectrum with its photometry, and the model as their observer sees it."""

    model: SpectrumEmulator
    sightline: Sightline
    binned: Binned
    anchors: Sequence[Anchor] = ()
    mjd: float = np.nan
    source: str = ""
    continuum_divided: bool = False

    @cached_property
    def _dust(self) -> tuple[Array, Array]:
        wavelength = self.model.wavelength
        depths = self.sightline.galactic_depth(wavelength), self.sightline.host_depth(wavelength)
        return depths[0].astype(np.float32), depths[1].astype(np.float32)

    @cached_property
    def _filters(self) -> Array:
        weights = np.array([anchor.weights for anchor in self.anchors], np.float32)
        return weights.reshape(len(self.anchors), len(self.model.wavelength)) / (4 * np.pi)

    @cached_property
    def data(self) -> Array:
        """ln flux in the bins, then in the bands."""
        return np.append(np.log(self.binned.flux), [anchor.log_flux for anchor in self.anchors])

    def matrix(self, values: Values) -> Array:
        """The model's parameters over (sample, parameter), held within its ranges."""
        return np.column_stack([np.clip(values[p.name], p.low, p.high) for p in self.model.parameters])

    def predict(self, values: Values) -> Array:
        """The counterpart of `data` over (sample, datum), for a photosphere of one radian."""
        matrix, (galactic, host) = self.matrix(values), self._dust
        reddening, fluxes = np.asarray(values["host_ebv"], np.float32)[:, None], []
        for start in range(0, len(matrix), BLOCK):
            rows = slice(start, start + BLOCK)
            flux = np.exp(self.model.coarse.log_surface_spectrum(matrix[rows]) - galactic - reddening[rows] * host)
            fluxes.append(np.hstack([(self.binned.operator @ flux.T).T, flux @ self._filters.T]))
        return np.log(np.vstack(fluxes), dtype=float)

    def median_model(self, samples: Values) -> Array:
        """The counterpart of `data`, scaled to the spectrum and to the photometry, with no fitted error added."""
        model = np.median(self.predict({name: values[:200] for name, values in samples.items()}), axis=0)
        parts = np.split(self.data - model, [len(self.binned.flux)])
        return model + np.concatenate([np.full(len(part), np.median(part)) for part in parts if part.size])

    def covariances(self, near: Values, redundancy: float) -> tuple[Array, Array]:
        """That of noise and calibration, and that of a unit discrepancy of models `near` these values.

        The calibrations are divided by `redundancy`, so that they are as stated once the likelihood is tempered.
        """
        binned, log = self.binned, np.log(self.binned.wavelength)
        smooth = CALIBRATION[len(self.anchors) > 1] ** 2 * np.exp(-0.5 * ((log[:, None] - log) / 0.25) ** 2)
        noise = np.diag((binned.error / binned.flux) ** 2 + EMULATION_ERROR**2)
        fixed = block_diag(
            noise + smooth / redundancy, np.diag([anchor.error**2 / redundancy for anchor in self.anchors])
        )

        # A band feels the mean discrepancy under its curve, which is taken on nodes a bin apart.
        starts = np.arange(0, len(self.model.wavelength), _NODES_PER_BIN)
        shares = np.add.reduceat(self._filters, starts, axis=1).astype(float)
        to_data = block_diag(np.eye(len(log)), shares / shares.sum(axis=1, keepdims=True))
        nodes = np.append(binned.wavelength, self.model.wavelength[starts])
        model = self.model.log_surface_spectrum(self.matrix(near)[:1])[0]
        depth = (gaussian_filter1d(model, _COLOUR_WIDTH / self.model.step, mode="nearest") - model).clip(0)
        depth = np.append(binned.operator @ depth, depth[starts])
        discrepancy = to_data @ discrepancy_covariance(nodes, depth) @ to_data.T
        return fixed, discrepancy


class Likelihood:
    """An epoch's likelihood in the basis where both covariances are diagonal, so that any amplitude costs the same."""

    def __init__(self, epoch: Epoch, near: Values, redundancy: float) -> None:
        self.epoch, self.redundancy = epoch, redundancy
        fixed, discrepancy = epoch.covariances(near, redundancy)
        bands = (np.arange(len(epoch.data)) >= len(epoch.binned.flux)).astype(float)
        contrasts = null_space(np.array([bands, 1 - bands]))
        self._strength, vectors = eigh(contrasts.T @ discrepancy @ contrasts, contrasts.T @ fixed @ contrasts)
        self._basis = contrasts @ vectors
        self._mean = bands / max(bands.sum(), 1)
        self._links = [self._mean @ part @ self._basis for part in (fixed, discrepancy)]
        self._mean_variances = [self._mean @ part @ self._mean for part in (fixed, discrepancy)]

    def _residuals(self, values: Values) -> tuple[Array, Array, Array]:
        """As they are, in the diagonal basis, and their variances there."""
        residuals = self.epoch.data - self.epoch.predict(values)
        return residuals, residuals @ self._basis, 1 + np.outer(values[AMPLITUDE.name] ** 2, self._strength)

    def __call__(self, values: Values) -> Array:
        """Its logarithm for each sample, up to a constant."""
        _, rotated, variance = self._residuals(values)
        outside = ~self.epoch.model.contains(self.epoch.matrix(values))
        return -0.5 * (rotated**2 / variance + np.log(variance)).sum(axis=1) / self.redundancy - 1e8 * outside

    def log_angular_size(self, values: Values) -> tuple[Array, Array]:
        """For each sample, the mean and standard deviation of ln (R / luminosity distance)."""
        residuals, rotated, variance = self._residuals(values)
        square = values[AMPLITUDE.name] ** 2
        link = self._links[0] + np.outer(square, self._links[1])
        spread = self._mean_variances[0] + square * self._mean_variances[1] - (link**2 / variance).sum(axis=1)
        mean = residuals @ self._mean - (link * rotated / variance).sum(axis=1)
        return mean / 2, np.sqrt(self.redundancy * spread) / 2
