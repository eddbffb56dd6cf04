import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from dust_extinction.parameter_averages import F99

import sngrid
from sngrid.inference.observer import Observer

EXPLOSION = {
    "zams_mass": 13,
    "nickel_mass": 0.05,
    "explosion_energy": 1,
    "mass_loss_rate": 1e-3,
    "wind_beta": 2,
    "csm_radius": 3e14,
}


def values(**more):
    return {name: np.array([value], float) for name, value in (EXPLOSION | more).items()}


def plain_flux(model, curve, day, redshift, distance, mw_ebv, host_ebv):
    """Count photons on a fine grid, with astropy's units and dust_extinction's law."""
    observed = np.linspace(*curve.wavelength[[0, -1]], 2000)
    rest = observed / (1 + redshift)
    sed = np.interp(rest, model.wavelength, model.predict(**EXPLOSION, time=day / (1 + redshift)).sed[0, 0])
    dust = F99(3.1).extinguish(observed * u.AA, Ebv=mw_ebv) * F99(3.1).extinguish(rest * u.AA, Ebv=host_ebv)
    flux = (sed * dust * u.erg / u.s / u.AA / (4 * np.pi * (distance * u.Mpc) ** 2 * (1 + redshift))).to(
        u.uJy, u.spectral_density(observed * u.AA)
    )
    return np.average(flux.value, weights=np.interp(observed, curve.wavelength, curve.transmission) / observed)


@pytest.mark.parametrize(("redshift", "distance", "mw_ebv", "host_ebv"), [(0.0, 10, 0.0, 0.0), (0.3, 1600, 0.2, 0.33)])
def test_fast_photometry_matches_plain_integration(redshift, distance, mw_ebv, host_ebv):
    model, days = sngrid.load_model("hydro-lightcurve"), np.geomspace(0.5, 390, 24)
    points = pd.DataFrame(
        {"mjd": 6e4 + days, "band": "", "filter": np.resize(["bessell_B", "ztf_r", "lsst_y", "uvot_w1", "2mass_J"], 24)}
    )
    observer = Observer(model, points, redshift, mw_ebv, (0, 1))
    fast = observer.log_values(values(explosion_time=6e4, distance=distance, host_ebv=host_ebv))[0]
    plain = [
        plain_flux(model, sngrid.load_filter(name), day, redshift, distance, mw_ebv, host_ebv)
        for name, day in zip(points["filter"], days, strict=True)
    ]
    assert (abs(fast - np.log(plain)) < np.where(points["filter"] == "uvot_w1", 0.02, 0.002)).all()


def test_flux_is_zero_before_first_light_and_measurements_mix_in():
    model = sngrid.load_model("hydro-lightcurve")
    points = pd.DataFrame(
        {
            "mjd": [99.0, 100, 100.01, 155, 155],
            "band": ["g", "g", "g", "velocity", "luminosity"],
            "filter": ["ztf_g"] * 3 + [""] * 2,
        }
    )
    got = np.exp(
        Observer(model, points, 0.1, 0, (0, 0))
        .log_values(values(explosion_time=100, distance=10, host_ebv=0))[0]
        .astype(float)
    )
    expected = model.predict(**EXPLOSION, time=50)
    assert got[0] == got[1] == 0 < got[2]
    np.testing.assert_allclose(got[3:], [expected.velocity.item(), expected.luminosity.item()], rtol=1e-4)
