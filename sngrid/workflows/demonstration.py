"""A whole fit with nothing to download: a simulated supernova as LSST would see it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sngrid.inference.observer import LOG_SPHERE
from sngrid.inference.predictive import LightCurveResult
from sngrid.inference.results import check_output
from sngrid.physics.distances import luminosity_distance
from sngrid.physics.filters import AB_ZERO_POINT, load_filter
from sngrid.simulators import simulate
from sngrid.storage import write_bytes
from sngrid.workflows.fitting import PLOTS, fit

EXPLOSION = {
    "zams_mass": 13.0,
    "nickel_mass": 0.04,
    "explosion_energy": 0.9,
    "mass_loss_rate": 2e-3,
    "wind_beta": 3.0,
    "csm_radius": 5e14,
}
REDSHIFT, FIRST_NIGHT = 0.04, 61500.0
# Five-sigma depth of a visit (Ivezić et al. 2019, table 1), and the mean days between visits in the main survey.
LSST = {"u": (23.9, 33), "g": (25.0, 23), "r": (24.7, 10), "i": (24.0, 10), "z": (23.3, 11), "y": (22.1, 11)}


def observe(
    curves: Mapping[Any, Any], visits: pd.DataFrame, redshift: float, distance: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Noisy photometry of one model's `sed`. Visits have `mjd`, `day` from first light, `band` and 5σ `depth`."""
    time, flux = np.append(0, curves["time"]) * (1 + redshift), np.empty(len(visits))
    for band, rows in visits.groupby("band").indices.items():
        weights = load_filter(band).weights(np.asarray(curves["wavelength"]) * (1 + redshift))
        through = np.asarray(curves["sed"]) @ weights / (np.exp(LOG_SPHERE) * distance**2 * (1 + redshift))
        flux[rows] = np.interp(visits["day"].to_numpy()[rows], time, np.append(0, through))
    error = np.hypot(10 ** (0.4 * (AB_ZERO_POINT - visits["depth"].to_numpy())) / 5, 0.01 * flux)
    return visits[["mjd", "band"]].assign(flux_ujy=rng.normal(flux, error), flux_err_ujy=error)


def lsst_visits(first: float, last: float, rng: np.random.Generator) -> pd.DataFrame:
    """Visits on random nights between two days from first light, at the main survey's rates and depths."""
    parts = []
    for band, (depth, gap) in LSST.items():
        day = rng.uniform(first, last, round((last - first) / gap))
        parts.append(pd.DataFrame({"day": day, "band": f"lsst_{band}", "depth": rng.normal(depth, 0.3, day.size)}))
    return pd.concat(parts).sort_values("day", ignore_index=True).assign(mjd=lambda visits: FIRST_NIGHT + visits["day"])


def demo(out: str | Path = "sngrid-demo", overwrite: bool = False) -> LightCurveResult:
    """Explode a star with the solver, observe it like LSST, fit it, and write the photometry and the fit to `out`."""
    folder, rng = check_output(out, overwrite, ["photometry.csv", *PLOTS]), np.random.default_rng(0)
    curves = simulate("hydro", **EXPLOSION).isel(model=0)
    photometry = observe(curves, lsst_visits(-20, 200, rng), REDSHIFT, float(luminosity_distance(REDSHIFT)), rng)
    write_bytes(folder / "photometry.csv", photometry.assign(object="demo").to_csv(index=False).encode())
    return fit(folder / "photometry.csv", redshift=REDSHIFT, mw_ebv=0.0, seed=0, out=folder, overwrite=True)
