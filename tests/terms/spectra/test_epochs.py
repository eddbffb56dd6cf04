from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sngrid.observations.spectrum import Spectrum
from sngrid.physics.filters import load_filter
from sngrid.priors import fixed, uniform
from sngrid.registry import load_model
from sngrid.sampling.sampler import Posterior
from sngrid.terms.spectra.anchors import Anchor, anchors_at, doubt_strays
from sngrid.terms.spectra.binning import Sightline, bin_spectrum
from sngrid.terms.spectra.fitting import EpochFit
from sngrid.terms.spectra.likelihood import Epoch, Likelihood
from sngrid.terms.spectra.published import dilution_factor, fit_blackbody
from sngrid.terms.spectra.series import Series
from sngrid.terms.spectra.summary import LOG_DAYS_PER_MEGAPARSEC, Summary

NODES = np.geomspace(3000, 10000, 2409)
GRID = np.arange(3800.0, 9000, 3)


def spectrum(flux, **state):
    return Spectrum("sn", 60015.0, GRID, flux, np.full(len(GRID), np.nan), **{"medium": "vacuum"} | state)


def photometry(days, flux, band="bessell_V"):
    columns = {"mjd": 60015 + np.array(days), "filter": band, "flux_ujy": flux, "flux_err_ujy": 0.01 * np.array(flux)}
    return pd.DataFrame(columns).assign(upper_limit=False)


def wavy(wavelength):
    return 2 + np.sin(wavelength / 60)


@pytest.mark.parametrize(
    ("state", "stretch"), [({}, 1.05), ({"frame": "rest"}, 1), ({"medium": "air"}, 1.05 / 1.00028)]
)
def test_the_model_is_binned_as_the_data_are(state, stretch):
    binned = bin_spectrum(spectrum(wavy(GRID / stretch), **state), Sightline(0.05), NODES)
    assert np.std(binned.flux / (binned.operator @ wavy(NODES)) / np.mean(binned.flux / wavy(binned.wavelength))) < 1e-3


def test_masks_and_spikes_do_not_reach_the_bins():
    flux = np.random.default_rng(0).normal(1, 0.02, len(GRID))
    flux[(GRID > 7590) & (GRID < 7690)] = 0.3
    flux[500] = 30
    binned = bin_spectrum(spectrum(flux), Sightline(0.03), NODES)
    assert binned.left_out["spike"] == 1
    assert np.std((binned.flux - binned.flux.mean()) / binned.error) == pytest.approx(1, abs=0.15)


def test_resolution_damps_a_ripple_as_a_gaussian_does():
    ripple = np.cos(150 * np.log(NODES))
    sharp, blurred = (
        bin_spectrum(spectrum(wavy(GRID)), Sightline(0, resolution=r), NODES).operator @ ripple for r in (None, 100)
    )
    assert blurred.std() / sharp.std() == pytest.approx(np.exp(-0.5 * (150 / 235.48) ** 2), rel=0.01)


def test_photometry_is_interpolated_past_an_outlier_but_not_far_beyond_its_end():
    days = np.array([-9.0, -6, -4, -1.5, 1, 2.5, 5, 8])
    flux = 100 * np.exp(-0.03 * days)
    flux[4] *= 1.5
    (anchor,) = anchors_at(photometry(days, flux), 60015, 0, NODES)
    assert anchor.log_flux == pytest.approx(np.log(100), abs=0.005)
    assert not anchors_at(photometry([9], [100]), 60015, 0, NODES)
    assert not anchors_at(photometry(days, flux, "2mass_J"), 60015, 0, NODES)


def test_a_band_off_the_others_trend_is_doubted_and_a_colour_is_not():
    centres = np.array([3600, 4400, 4700, 5500, 6400, 8000.0])
    anchors, tilt = [Anchor("", centre, 0, 0.02, NODES) for centre in centres], 3000 / centres
    assert not any(anchor.stray for anchor in doubt_strays(anchors, tilt))
    doubted = doubt_strays(anchors, tilt + 0.4 * (centres == 4700))
    assert [anchor.error for anchor in doubted] == pytest.approx([0.02, 0.02, 0.4, 0.02, 0.02, 0.02], rel=0.01)


def test_a_blackbody_gives_back_its_temperature_and_radius():
    weights = np.array([load_filter(f"bessell_{band}").weights(NODES) for band in "BVI"])
    luminosity = 4 * np.pi**2 * 1e30 * 1.19104e27 / NODES**5 / np.expm1(1.438777e8 / (NODES * 8000))
    assert np.ravel(fit_blackbody(NODES, weights, np.log(weights @ luminosity))) == pytest.approx(
        [8000, 1e15], rel=2e-3
    )
    assert dilution_factor("dessart", "BVI", 1e4) == pytest.approx(0.533, abs=1e-3)


@pytest.fixture(scope="module")
def epoch():
    model = load_model("sobolev-spectrum")
    table = pd.concat(
        [photometry([0], [100 + 9 * n], f"bessell_{band}") for n, band in enumerate("BVI")], ignore_index=True
    )
    binned = bin_spectrum(spectrum(np.random.default_rng(0).normal(1, 0.03, len(GRID))), Sightline(0), model.wavelength)
    return Epoch(model, Sightline(0, 0.05), binned, anchors_at(table, 60015, 0, model.wavelength), 60015.0)


def test_the_fast_likelihood_is_the_plain_one_with_both_scales_integrated_out(epoch):
    values = {p.name: p.from_unit(np.array([0.3, 0.5, 0.6])) for p in epoch.model.parameters}
    values |= {"host_ebv": np.array([0, 0.1, 0.3]), "discrepancy": np.array([0.02, 0.1, 0.05])}
    likelihood, (noise, discrepancy) = Likelihood(epoch, values, 4), epoch.covariances(values, 4)
    bands = np.arange(len(epoch.data)) >= len(epoch.binned.flux)
    scales, plain, sizes = np.column_stack([2.0 * bands, ~bands]), [], []
    for residuals, amplitude in zip(epoch.data - epoch.predict(values), values["discrepancy"], strict=True):
        precision = np.linalg.inv(noise + amplitude**2 * discrepancy)
        spread = np.linalg.inv(scales.T @ precision @ scales)
        best = spread @ scales.T @ precision @ residuals
        left = residuals - scales @ best
        plain.append((np.linalg.slogdet(precision)[1] + np.linalg.slogdet(spread)[1] - left @ precision @ left) / 2)
        sizes.append((best[0], np.sqrt(4 * spread[0, 0])))
    np.testing.assert_allclose(np.diff(likelihood(values)), np.diff(plain) / 4, rtol=1e-6)
    np.testing.assert_allclose(np.transpose(likelihood.log_angular_size(values)), sizes, rtol=1e-6)


def summarised(epoch, day=15.0, distance=10.0):
    """An epoch that measures E(B-V) = 0.05 ± 0.1 under a prior that ends at zero, and a size that depends on it."""
    rng = np.random.default_rng(0)
    dust = (draws := rng.normal(0.05, 0.1, 30_000))[draws > 0]
    one = np.ones(len(dust))
    samples = {"host_ebv": dust, "explosion_time": 60000 * one, "photospheric_velocity": one}
    found = Posterior(samples, one, 0, 0, len(one), 0, "exact", True)
    log_size = np.log(day / distance) + dust - LOG_DAYS_PER_MEGAPARSEC
    fit = EpochFit(replace(epoch, mjd=60000 + day), found, log_size, 0.04 * one)
    return Summary(fit, {"host_ebv": uniform(0, 1), "explosion_time": fixed(60000.0)}, rng)


def test_a_series_multiplies_its_epochs_likelihoods_and_counts_shared_error_once(epoch):
    summary, values = summarised(epoch), {"host_ebv": np.array([0.05, 0.25]), "explosion_time": np.full(2, 60000.0)}
    assert np.diff(Series([summary] * 3, None)(values)) == pytest.approx(-6, rel=0.07)
    assert np.diff(Series([summary] * 3, np.zeros((3, 3)))(values)) == pytest.approx(-3, rel=0.07)
    assert summary.log_size(values) == pytest.approx(np.log(1.5) + values["host_ebv"], abs=0.003)
    assert summary.size_error == pytest.approx(0.04, rel=0.03)


def test_one_wild_epoch_does_not_drag_the_distance_beyond_all_the_others(epoch):
    days, trial = np.array([7, 12, 13, 14, 15, 16, 17.0]), np.geomspace(5, 20, 300)
    summaries = [summarised(epoch, day, 16 if day < 10 else 10) for day in days]
    series = Series(summaries, 0.06**2 + np.outer(1 / days, 1 / days))
    values = {"host_ebv": 0 * trial, "explosion_time": 60000 + 0 * trial, "distance": trial}
    assert trial[series(values).argmax()] == pytest.approx(10, rel=0.08)
    assert series.disagree(values)
