"""Series of model spectra as an observer would get them, for the benchmarks of distances and of speed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sngrid.inference.facts import Facts
from sngrid.observations.spectrum import Spectrum
from sngrid.physics.constants import PARSEC
from sngrid.physics.distances import luminosity_distance
from sngrid.physics.filters import load_filter
from sngrid.terms.spectra.binning import Sightline

BVI, ZTF = ("bessell_B", "bessell_V", "bessell_I"), ("ztf_g", "ztf_r")
EXPLOSION = 60000.0


class Place(NamedTuple):
    """`distance` is in Mpc."""

    redshift: float
    distance: float
    host_ebv: float
    filters: tuple[str, ...]


def observed(wavelength, luminosities, days, place, rng):
    """Spectra with 3% noise every 5 Å and a wrong slope, and photometry with 2% errors on the same nights."""
    redshift, seen = place.redshift, wavelength * (1 + place.redshift)
    sphere = 4 * np.pi * (1e6 * PARSEC * place.distance) ** 2
    fluxes = luminosities * np.exp(-place.host_ebv * Sightline(redshift).host_depth(wavelength)) / sphere
    grid, spectra, rows = np.arange(3600.0, 9200.0, 5), [], []
    for flux, mjd in zip(fluxes / (1 + redshift), EXPLOSION + days * (1 + redshift), strict=True):
        sampled = np.interp(grid, seen, flux) * rng.lognormal() * (grid / 6000) ** rng.normal(0, 0.15)
        noisy = sampled * rng.normal(1, 0.03, len(grid))
        spectra.append(Spectrum("simulated", mjd, grid, noisy, 0.03 * sampled, medium="vacuum", redshift=redshift))
        for name in place.filters:
            true = load_filter(name).weights(seen) @ flux
            rows.append(("simulated", mjd, name, name, true * rng.normal(1, 0.02), 0.02 * true))
    return spectra, pd.DataFrame(rows, columns=["object", "mjd", "band", "filter", "flux_ujy", "flux_err_ujy"])


def simulated_series(model, far, rng, epochs=2):
    """The data, distance and explosion window of a supernova whose shared parameters follow the default priors."""
    days = np.linspace(11, 23, epochs) + rng.uniform(-3, 6, epochs)
    truth = {
        "photospheric_velocity": rng.uniform(4800, 8000) * (days / 18) ** -0.45,
        "photospheric_temperature": np.geomspace(8600, 6400, epochs) * rng.uniform(0.92, 1.1, epochs),
        "metallicity": 0.1 * 30 ** rng.random(),
        "time_since_explosion": days,
        "density_index": rng.uniform(7, 14, epochs),
    }
    redshift, filters = (0.08, ZTF) if far else (0.005, BVI)
    place = Place(redshift, float(luminosity_distance(redshift)), Facts().host_prior().quantile(rng.random()), filters)
    data = observed(model.wavelength, model.predict(**truth)["spectrum"].to_numpy(), days, place, rng)
    return data, place.distance, EXPLOSION - rng.uniform(0, 3) + np.array([0, 3])
