"""From a grid of spectra to an emulator: preprocessing, principal components and Gaussian processes."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from itertools import combinations, pairwise

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d
from scipy.signal import savgol_filter
from scipy.sparse.linalg import svds

from sngrid.emulators.spectrum import (
    MAGNITUDES_PER_LOG,
    SpectrumEmulator,
    doppler_offset,
    log_area,
    shift_rows,
    unit_inputs,
)
from sngrid.errors import InputError
from sngrid.grids.opening import grid_parameters
from sngrid.physics.constants import KILOMETRE, LIGHT_SPEED, PARSEC
from sngrid.physics.filters import AB_ZERO_POINT, load_filter
from sngrid.schema import Array, Parameter
from sngrid.training.spectrum_processes import condition, error_degree, fit_errors, fit_kernel

FEWEST_MODELS, MOST_MODELS = 12, 8000
COMPONENT_CHOICES = (2, 4, 8, 12, 16, 24, 32, 48, 64, 80, 100, 120, 140, 160)
GROUPS = (0, 6, 24)
"""Where each run of components that share length scales starts. Sharing makes a prediction forty times quicker."""
STEP = 150 * KILOMETRE / LIGHT_SPEED

Kernels = list[tuple[Array, float]]


@dataclass(frozen=True)
class Library:
    """Spectra as ln (L_λ / R²), on wavelengths evenly spaced in the logarithm, with their magnitudes at R = 1 cm."""

    parameters: tuple[Parameter, ...]
    matrix: Array
    wavelength: Array
    spectra: Array
    bands: list[str]
    magnitudes: Array
    smoothing: int
    """The Savitzky-Golay window, in samples."""

    def __getitem__(self, rows: slice) -> Library:
        return replace(self, matrix=self.matrix[rows], spectra=self.spectra[rows], magnitudes=self.magnitudes[rows])

    def aligned(self) -> Array:
        """Doppler shifted to the slowest model, with the margins that `shift_rows` needs. Ends are held."""
        step = np.log(self.wavelength[1] / self.wavelength[0])
        reach = doppler_offset(self.parameters, np.array([[p.high for p in self.parameters]]))[0] * 1.001
        margin = int(reach / step) + 4
        padded = np.pad(self.spectra, ((0, 0), (margin + 2, margin + 4)), mode="edge")
        offset = margin - doppler_offset(self.parameters, self.matrix) / step
        return shift_rows(padded, offset, len(self.wavelength) + margin)


def read_library(grid: xr.Dataset, seed: int) -> Library:
    """The models that have a spectrum, shuffled, over the wavelengths that they all cover."""
    parameters, luminosity = grid_parameters(grid), grid["spectrum"].to_numpy()
    # A quantity that spans a factor of two or more acts through its logarithm.
    parameters = tuple(replace(p, log=p.log or 0 < 2 * p.low <= p.high) for p in parameters)
    rows = np.random.default_rng(seed).permutation(np.flatnonzero((luminosity > 0).any(axis=1)))
    covered = np.isfinite(luminosity[rows]).all(axis=0)
    if not FEWEST_MODELS <= len(rows) <= MOST_MODELS or covered.sum() < 50 or not parameters:
        raise InputError(
            f"Training needs {FEWEST_MODELS} to {MOST_MODELS} spectra that differ in some parameter and share 50 "
            f"wavelengths; this grid has {len(rows)} that share {covered.sum()}."
        )
    matrix = np.column_stack([grid[p.name].to_numpy()[rows] for p in parameters])
    own = grid["wavelength"].to_numpy()[covered]
    surface = luminosity[np.ix_(rows, covered)] / np.exp(log_area(parameters, matrix))[:, None]
    wavelength = np.geomspace(own[0], own[-1], int(np.log(own[-1] / own[0]) / STEP) + 3)

    curves = {band: load_filter(f"bessell_{band}") for band in "UBVRI"}
    curves = {band: curve for band, curve in curves.items() if curve.coverage(own[0], own[-1]) > 0.999}
    weights = np.array([curve.weights(own) for curve in curves.values()]).reshape(-1, len(own))
    magnitudes = MAGNITUDES_PER_LOG * np.log(surface @ weights.T / (4 * np.pi * (10 * PARSEC) ** 2))
    magnitudes += AB_ZERO_POINT - np.array([curve.vega_offset for curve in curves.values()])

    # Fourth differences measure Monte Carlo noise; spectra that have none are not smoothed.
    noise = np.median(np.abs(np.diff(surface, 4)) / surface[:, 2:-2].clip(1e-300)) / np.sqrt(70)
    window = 1 if noise < 1e-3 else int(np.clip(31 * (noise / 0.01) ** 0.25, 7, 61)) | 1
    smooth = CubicSpline(own, surface, axis=1)(wavelength)
    smooth = savgol_filter(smooth, window, 5, mode="mirror") if window > 1 else smooth
    floor = (1e-6 if window == 1 else noise / 10) * smooth.max(axis=1, keepdims=True)
    return Library(parameters, matrix, wavelength, np.log(smooth.clip(floor)), list(curves), magnitudes, window)


def sampled_domain(inputs: Array) -> tuple[Array, Array]:
    """Walls, `normals @ inputs <= limits`, that cut off what the grid left empty in any plane of two parameters."""
    count, size = inputs.shape
    angles = np.arange(24) * np.pi / 12
    planes = [np.eye(size)[list(pair)] for pair in combinations(range(size), 2)]
    normals = np.array([np.column_stack([np.cos(angles), np.sin(angles)]) @ plane for plane in planes]).reshape(
        -1, size
    )
    limits = (inputs @ normals.T).max(axis=0)
    cuts = normals.clip(0).sum(axis=1) - limits > 4 / np.sqrt(count)  # more than chance leaves in a corner
    return normals[cuts], limits[cuts] + 1 / np.sqrt(count)


def _principal_components(aligned: Array) -> tuple[Array, Array, Array]:
    """The mean, the basis and the weights. The first component is the level, by which the others are normalised."""
    mean = aligned.mean(axis=0)
    level = (aligned - mean).mean(axis=1, keepdims=True)
    normalised = aligned - mean - level
    scale = np.ptp(normalised, axis=0) + 1e-9
    count = min(COMPONENT_CHOICES[-1], min(aligned.shape) - 2)
    left, strength, right = svds(normalised / scale, count, rng=0)
    return mean, np.vstack([np.ones_like(mean), right[::-1] * scale]), np.hstack([level, (left * strength)[:, ::-1]])


def fit_library(library: Library, kernels: Kernels | None = None) -> tuple[SpectrumEmulator, Kernels]:
    """An emulator of the whole library. `kernels`, from another fit, spare the search for length scales."""
    inputs, aligned = unit_inputs(library.parameters, library.matrix), library.aligned()
    mean, basis, scores = _principal_components(aligned)
    mean_magnitudes = library.magnitudes.mean(axis=0)
    groups = [scores[:, start:end] for start, end in pairwise([*GROUPS, len(basis)]) if start < len(basis)]
    targets = [library.magnitudes - mean_magnitudes, *groups]
    kernels = kernels or [fit_kernel(inputs, part[:, :40] if part.size else groups[0]) for part in targets]
    fits = [condition(inputs, part, *kernel) for part, kernel in zip(targets, kernels, strict=False)]

    left_out = np.hstack([predicted for _, predicted in fits[1:]])
    errors = {n: np.abs(mean + left_out[:, : n + 1] @ basis[: n + 1] - aligned).mean() for n in COMPONENT_CHOICES}
    kept = min(1 + min(n for n, error in errors.items() if error <= 1.02 * min(errors.values())), len(basis))
    residuals = mean + left_out[:, :kept] @ basis[:kept] - aligned
    spectral_errors = fit_errors(inputs, residuals, uniform_filter1d(np.abs(residuals), 15, axis=1))
    error_basis = np.linalg.svd(spectral_errors, full_matrices=False)[2][:32]
    missed = fits[0][1] - targets[0]

    weights = [
        fits[0][0],
        *(w[:, : kept - start] for start, (w, _) in zip(GROUPS, fits[1:], strict=False) if start < kept),
    ]
    state = {f"weights_{group}": part for group, part in enumerate(weights)}
    state["walls"], state["wall_limits"] = sampled_domain(inputs)
    state |= {
        "inputs": inputs,
        "shapes": np.array([shape for shape, _ in kernels[: len(weights)]]),
        "wavelength": library.wavelength,
        "mean": mean.astype(np.float32),
        "basis": basis[:kept].astype(np.float32),
        "error_weights": spectral_errors @ error_basis.T,
        "error_basis": error_basis.astype(np.float32),
        "mean_magnitudes": mean_magnitudes,
        "magnitude_errors": fit_errors(inputs, missed, np.abs(missed)),
    }
    metadata = {
        "kind": "spectrum",
        "architecture": "gaussian-process",
        "parameters": [asdict(parameter) for parameter in library.parameters],
        "axes": {"wavelength": library.wavelength[[0, -1]].tolist()},
        "bands": library.bands,
        "components": kept - 1,
        "smoothing": library.smoothing,
        "error_degree": error_degree(inputs),
    }
    return SpectrumEmulator(metadata, {name: np.ascontiguousarray(value) for name, value in state.items()}), kernels
