import numpy as np
import pandas as pd
import pytest

from sngrid.observations.spectrum import Spectrum
from sngrid.physics.filters import load_filter
from sngrid.registry import load_model
from sngrid.workflows.population import fit_population

MODEL, EXPLOSION, DAY = "sobolev-spectrum", 60000.0, 20.0
DISTANCES = {0.02: 87.0, 0.04: 176.6}  # for a Hubble constant of 70


def test_a_collection_with_photometry_gives_distances_and_a_hubble_constant(tmp_path):
    model, rng, spectra, rows = load_model(MODEL), np.random.default_rng(0), [], []
    truth = {"photospheric_velocity": 7000, "photospheric_temperature": 7000, "metallicity": 1, "density_index": 10}
    luminosity = model.predict(**truth, time_since_explosion=DAY)["spectrum"].values[0]
    for name, (redshift, distance) in zip("ab", DISTANCES.items(), strict=True):
        seen, mjd = model.wavelength * (1 + redshift), EXPLOSION + DAY * (1 + redshift)
        flux = luminosity / (4 * np.pi * (distance * 3.0857e24) ** 2 * (1 + redshift))
        spectra.append(Spectrum(name, mjd, seen, flux * rng.normal(1, 0.03, seen.size), 0.03 * flux, medium="vacuum"))
        for band in ("bessell_B", "bessell_V", "ztf_r"):
            rows.append((name, mjd, band, band, (value := load_filter(band).weights(seen) @ flux), 0.01 * value))
    spectra.append(Spectrum("no redshift", mjd, seen, flux, 0.03 * flux))
    run = fit_population(
        spectra,
        photometry=pd.DataFrame(rows, columns=["object", "mjd", "band", "filter", "flux_ujy", "flux_err_ujy"]),
        objects=pd.DataFrame({"object": ["a", "b"], "redshift": list(DISTANCES), "z_cmb": list(DISTANCES)}),
        mw_ebv=0,
        host_ebv=0,
        explosion_time=(EXPLOSION - 0.2, EXPLOSION + 0.2),
        priors={"distance_scatter": 0},
        model=model,
        seed=1,
        workers=1,
        out=tmp_path,
    )
    assert run.fits["status"].tolist() == ["ok", "ok", "failed"]
    assert run.fits["distance_median"][:2].tolist() == pytest.approx(list(DISTANCES.values()), rel=0.1)
    assert np.median(run.samples["hubble_constant"]) == pytest.approx(70, rel=0.1)
    assert run.summary["flags"] == []
    assert len(pd.read_csv(tmp_path / "hubble.csv")) == 2
