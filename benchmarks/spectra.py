"""The sobolev solver and its emulator: convergence, dilution, and accuracy on new models.

python -m benchmarks.spectra [PART ...]    # by default, all

dilution   the shipped grid's BVI dilution factors against Dessart & Hillier 2005
repeat     how well the solver repeats rows of the shipped grid
emulator   new models, drawn evenly: the solver's cost, and the emulator's errors
constants  what the thermalised share, the recession and the radii do to a distance

The solver's line list is in SNGRID_DATA.
"""

import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.references import data
from sngrid.grids.opening import open_grid
from sngrid.models.spectrum import log_area
from sngrid.physics.constants import DAY, KILOMETRE, PARSEC
from sngrid.physics.filters import AB_ZERO_POINT, load_filter
from sngrid.registry import load_model
from sngrid.simulators import sobolev
from sngrid.simulators.interface import SimulationError
from sngrid.simulators.sobolev import spectrum, structure
from sngrid.terms.spectra.published import dilution_factor, fit_blackbody

LINES = data("atomic/sn2_lines/lines.csv.gz")
NAMES = [parameter.name for parameter in sobolev.PARAMETERS]
CURVES = [load_filter(f"bessell_{band}") for band in "BVI"]
WEIGHTS = np.array([curve.weights(sobolev.WAVELENGTH) for curve in CURVES])


def solve(matrix):
    """Each row's spectrum, which is NaN if it does not converge."""
    sobolev.run(7000, 9000, 1, 15, 10, LINES)  # compiles, and reads the lines
    costs, spectra = [], np.full((len(matrix), len(sobolev.WAVELENGTH)), np.nan)
    for row, values in enumerate(matrix):
        start = time.process_time()
        try:
            spectra[row] = sobolev.run(*values, LINES)["spectrum"]
        except SimulationError as error:
            print(values, error)
        costs.append(time.process_time() - start)
    print(f"{np.isfinite(spectra[:, 0]).sum()} of {len(matrix)} converge;", end=" ")
    print(f"CPU seconds: median {np.median(costs):.2f}, most {max(costs):.1f}")
    return spectra


def relative_dilution(spectra, matrix):
    """The colour temperature, and the dilution factor over Dessart & Hillier's at that temperature."""
    temperature, radius = fit_blackbody(sobolev.WAVELENGTH, WEIGHTS, np.log(spectra @ WEIGHTS.T))
    photosphere = np.exp(log_area(sobolev.PARAMETERS, np.atleast_2d(matrix)) / 2)
    return temperature, radius / photosphere / dilution_factor("dessart", "BVI", temperature)


def dilution():
    grid = open_grid("sobolev")
    temperature, ratio = relative_dilution(grid["spectrum"].values, np.column_stack([grid[name] for name in NAMES]))
    print(f"{grid.sizes['model']} of {grid.attrs['count']} models converged")
    for edges in ([0, 8500, 30000], [0, 5000, 7000, 8500, 10000, 11500, 30000]):
        print(pd.Series(ratio).groupby(pd.cut(temperature, edges)).describe(percentiles=[0.05, 0.5, 0.95]).round(2))


def repeat(count=100):
    """From the first 2,078 rows, many of which were started from a neighbour's state."""
    rows = open_grid("sobolev").isel(model=np.random.default_rng(1).choice(2078, count, replace=False))
    misses = np.abs(solve(np.column_stack([rows[name] for name in NAMES])) / rows["spectrum"].values - 1)
    print(f"The worst row differs by {np.nanmax(misses.mean(axis=1)):.5f}, the worst sample by {np.nanmax(misses):.5f}")


def emulator(count=150):
    model, rng = load_model("sobolev-spectrum"), np.random.default_rng(1)
    matrix = np.column_stack([rng.uniform(p.low, p.high, count) for p in sobolev.PARAMETERS])
    spectra = solve(matrix)
    good = np.isfinite(spectra[:, 0])
    wavelength, spectra = np.arange(3000.0, 10001, 5), spectra[good]
    values = dict(zip(NAMES, matrix[good].T, strict=True))
    predicted = model.predict(**values, wavelength=wavelength, quantities=["spectrum", "magnitude"])
    predicted = predicted.sel(band=list("BVI"))
    magnitudes = AB_ZERO_POINT - 2.5 * np.log10(spectra @ WEIGHTS.T / (4 * np.pi * (10 * PARSEC) ** 2))
    truth = {
        "spectrum": np.array([np.interp(wavelength, sobolev.WAVELENGTH, row) for row in spectra]),
        "magnitude": magnitudes - [curve.vega_offset for curve in CURVES],
    }
    for name, true in truth.items():
        missed = np.abs(predicted[name].values - true)
        median, most = np.quantile((missed / true).mean(axis=1) if name == "spectrum" else missed, [0.5, 0.95])
        one, two = ((missed < k * predicted[f"{name}_err"].values).mean() for k in (1, 1.96))
        print(f"{name}: median {median:.5f}, 95% {most:.5f}; coverage {one:.3f} and {two:.3f}")


def constants():
    """A distance goes as the dilution factor at the observed colour."""
    for values in ([9000, 8500, 1, 12, 11], [7000, 6700, 1, 20, 10], [5000, 5900, 1, 30, 10]):
        usual = sobolev.run(*values, LINES)["spectrum"]
        changes = {}
        for name, value in (("thermalised", 0.03), ("thermalised", 0.3), ("recession", 0.25), ("recession", 0.75)):
            other = sobolev.run(*values, LINES, **{name: value})["spectrum"]
            changes[f"{name} {value}"] = relative_dilution(other, values)[1] / relative_dilution(usual, values)[1] - 1
        ejecta = sobolev.Ejecta(sobolev.load_metals(LINES), values[2], values[3] * DAY, 0.1)
        coarse = structure.Atmosphere(ejecta, values[0] * KILOMETRE * ejecta.time, values[1], values[4], 0.5)
        fine = replace(coarse, steps=(48, 52))
        state = structure.converge(fine, structure.regrid(structure.solve_structure(coarse), coarse, fine), 3e-3)
        finer = np.interp(sobolev.WAVELENGTH, spectrum.WAVELENGTH, spectrum.emergent_spectrum(fine, state))
        print(values, *(f"{name}: {change[0]:+.1%};" for name, change in changes.items()), end=" ")
        print(f"flux with twice the radii: {np.abs(finer / usual - 1).mean():.1%}")


if __name__ == "__main__":
    PARTS = {"dilution": dilution, "repeat": repeat, "emulator": emulator, "constants": constants}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
