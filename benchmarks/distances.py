"""Distances from real supernovae, from an independent code's spectra, and from simulated series.

python benchmarks/distances.py paper      # SN 1999em and SN 2005cs, by all three methods, beside Vogl et al. 2020
python benchmarks/distances.py others     # every other supernova in SNGRID_DATA that has early spectra
python benchmarks/distances.py cmfgen     # the CMFGEN series of Dessart et al. 2013, as if observed
python benchmarks/distances.py simulated  # bias and coverage of 50 series; half are at redshift 0.08 in ZTF's g and r

A second argument names another model. Results and plots go to benchmarks/output/distances.
"""

import os
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from astropy.time import Time

from sngrid.errors import InputError
from sngrid.inference.spectra import series
from sngrid.inference.spectra.binning import Sightline
from sngrid.observations.spectrum import Spectrum
from sngrid.physics.constants import PARSEC
from sngrid.physics.distances import luminosity_distance
from sngrid.physics.filters import load_filter
from sngrid.registry import load_model
from sngrid.workflows.spectra import fit_distance

DATA = Path(os.environ.get("SNGRID_DATA", "."))
OUTPUT = Path(__file__).parent / "output" / "distances"
MODEL = sys.argv[2] if len(sys.argv) > 2 else "sobolev-spectrum"
BVI, ZTF = ("bessell_B", "bessell_V", "bessell_I"), ("ztf_g", "ztf_r")
EXPLOSION = 60000.0

# Tables 2 and 3 and section 7.3 of Vogl et al. 2020, whose last spectrum of SN 2005cs we lack. It gives its Beta
# prior only as a figure: this one is as wide, ends at the first detection and peaks shortly after the last limit.
PAPER = {
    "SN1999em": {
        "distance": "11.4 +1.0 -0.9 (Cepheids: 11.7 ± 1)",
        "times": (9.67, 11.21, 22.0),
        "explosion": "normal(51473.54, 1)",
        "mjd": (51491.44, 51496.44, 51501.44),
        "magnitudes": {"B": (14.02, 14.25, 14.47), "V": (13.84, 13.81, 13.86), "I": (13.48, 13.44, 13.40)},
    },
    "SN2005cs": {
        "distance": "7.8 ± 0.4 (tip of the red giant branch: 8.58 ± 0.10)",
        "times": (14.67, 16.12, 15.33, 16.11),
        "explosion": "beta(5, 2.5, 53546.41, 2.5)",
        "mjd": (53560.75, 53562.0, 53563.0, 53565.5),
        "magnitudes": {
            "B": (14.75, 14.83, 14.92, 15.09),
            "V": (14.59, 14.60, 14.58, 14.67),
            "I": (14.30, 14.26, 14.25, 14.25),
        },
    },
}
# Redshift, Galactic E(B-V), explosion window and a published distance, from the data's SOURCE.md files.
OTHERS = {
    "SN2017gmr": (0.005037, 0.023, (57998.2, 58000.2), "19.6 ± 1.4"),
    "SN2013ej": (0.002192, 0.062, (56496.5, 56497.1), "9.1"),
    "SN2017eaw": (0.000133, 0.296, (57885.0, 57887.0), "none recorded"),
    "SN2012A": (0.002512, 0.027, (55931.0, 55935.0), "none recorded"),
}


def show(label, reference, *data, **options):
    """Fit, and print the distance and a line for each epoch."""
    try:
        result = fit_distance(
            *data, model=MODEL, seed=1, out=OUTPUT / label.replace(" ", "-"), overwrite=True, **options
        )
    except InputError as error:
        print(f"{label}: {error}\n")
        return
    summary, found = result.summary, result.summary["parameters"]
    distance = found["distance"]
    above, below = distance["q84"] - distance["median"], distance["median"] - distance["q16"]
    print(f"{label}: {distance['median']:.2f} +{above:.2f} -{below:.2f} Mpc; reference {reference}")
    shared = (f"{name} {found[name]['median']:.2f}" for name in series.SHARED if name in found)
    print(
        f"  {', '.join(shared)}; {summary['cpu_seconds']:.0f} CPU s; "
        f"{len(summary['spectra_left_out'])} left out; {summary['flags']}"
    )
    for number, epoch in enumerate(summary["epochs"], 1):
        own = {name.removesuffix(f"_{number}"): values for name, values in result.samples.items()}
        day = (epoch["mjd"] - own["explosion_time"]) / (1 + summary["sightline"]["redshift"])
        columns = {
            "day": day,
            "km/s": own["photospheric_velocity"],
            "K": own["photospheric_temperature"],
            "n": own["density_index"],
            "Mpc": day / own[series.SIZE],
        }
        cells = (
            f"{np.median(x):.{1 + (name == 'Mpc') if x[0] < 1e3 else 0}f}({round(x.std(), 2):.3g}) {name}"
            for name, x in columns.items()
        )
        misses = " ".join(f"{name.split('_')[-1]}{miss:+.2f}" for name, miss in epoch["residual_mag"].items())
        print(f"    {', '.join(cells)}; rms {epoch['residual_rms']:.2f}; {misses}")
    print(flush=True)


def paper():
    folder = DATA / "observations" / "paper-supernovae"
    for name, known in PAPER.items():
        spectra, objects = folder / name / "spectra.csv", folder / "objects.csv"
        show(f"{name} tailored", known["distance"], spectra, folder / name / f"{name}.json", objects=objects)
        table = pd.DataFrame({"mjd": known["mjd"]} | known["magnitudes"]).melt("mjd", var_name="band", value_name="mag")
        setup = {"objects": objects, "model_times": known["times"], "priors": {"explosion_time": known["explosion"]}}
        for method in ("paper", "classical"):
            show(f"{name} {method}", known["distance"], spectra, table.assign(mag_err=0.01), method=method, **setup)


def date_in_name(name):
    if match := re.search(r"MJD(\d+\.\d+)", name):
        return float(match[1])
    year, month, day, fraction = re.search(r"[-_](20\d\d)-?(\d\d)-?(\d\d)(\.\d+|_\d\d)", name).groups()
    return Time(f"{year}-{month}-{day}").mjd + (float(fraction) if fraction[0] == "." else int(fraction[1:]) / 24)


def others():
    for name, (redshift, mw_ebv, window, reference) in OTHERS.items():
        folder = next((DATA / "observations").glob(f"*-supernovae/{name}"))
        photometry = next(folder.glob(f"{name}.json"), folder / "photometry.csv")
        files = sorted(folder.glob("spectra/*"))
        listed = pd.DataFrame(
            [(name, str(file), date_in_name(file.name)) for file in files], columns=["object", "file", "mjd"]
        )
        show(
            name,
            reference,
            listed if files else photometry,
            photometry,
            redshift=redshift,
            mw_ebv=mw_ebv,
            explosion_time=window,
        )


def observed(wavelength, luminosities, days, redshift, distance, host_ebv, filters, rng):
    """Spectra with 3% noise every 5 Å and a wrong slope, and photometry with 2% errors on the same nights."""
    seen = wavelength * (1 + redshift)
    dimming = np.exp(-host_ebv * Sightline(redshift).host_depth(wavelength)) / (
        4 * np.pi * (1e6 * PARSEC * distance) ** 2
    )
    grid, spectra, rows = np.arange(3600.0, 9200.0, 5), [], []
    for luminosity, day in zip(luminosities, days, strict=True):
        flux, mjd = luminosity * dimming / (1 + redshift), EXPLOSION + day * (1 + redshift)
        sampled = np.interp(grid, seen, flux) * rng.lognormal() * (grid / 6000) ** rng.normal(0, 0.15)
        noisy = sampled * rng.normal(1, 0.03, len(grid))
        spectra.append(Spectrum("simulated", mjd, grid, noisy, 0.03 * sampled, medium="vacuum", redshift=redshift))
        for name in filters:
            true = load_filter(name).weights(seen) @ flux
            rows.append(("simulated", mjd, name, name, true * rng.normal(1, 0.02), 0.02 * true))
    return spectra, pd.DataFrame(rows, columns=["object", "mjd", "band", "filter", "flux_ujy", "flux_err_ujy"])


def cmfgen(every=3):
    folder = DATA / "tardis" / "cmfgen_dessart2013"
    table, epochs = (
        pd.read_csv(folder / "spectra.csv.gz"),
        pd.read_csv(folder / "epochs.csv").query("t_exp_days < 35")[::every],
    )
    luminosities = table[epochs["column"]].to_numpy().T
    data = observed(
        table["wavelength"].to_numpy(),
        luminosities,
        epochs["t_exp_days"],
        0.0023,
        10,
        0.05,
        BVI,
        np.random.default_rng(1),
    )
    window = {"mw_ebv": 0, "explosion_time": (EXPLOSION - 1, EXPLOSION + 1)}
    show("CMFGEN", "10", *data, host_ebv=0.05, **window)
    show("CMFGEN with unknown dust and explosion time", "10", *data, mw_ebv=0)


def simulated_series(model, far, rng):
    """Two epochs of a supernova whose shared parameters are drawn from the fit's default priors."""
    days = np.array([11.0, 23.0]) + rng.uniform(-3, 6, 2)
    truth = {
        "photospheric_velocity": rng.uniform(4800, 8000) * (days / 18) ** -0.45,
        "photospheric_temperature": np.array([8600, 6400]) * rng.uniform(0.92, 1.1, 2),
        "metallicity": 0.1 * 30 ** rng.random(),
        "time_since_explosion": days,
        "density_index": rng.uniform(7, 14, 2),
    }
    luminosities = model.predict(**truth)["spectrum"].to_numpy()
    redshift = 0.08 if far else 0.005
    distance = float(luminosity_distance(redshift))
    data = observed(
        model.wavelength, luminosities, days, redshift, distance, rng.exponential(0.1), ZTF if far else BVI, rng
    )
    return data, distance, EXPLOSION - rng.uniform(0, 3) + np.array([0, 3])


def simulated(count=50):
    """The model is the truth here, so its systematic error is switched off."""
    model, rows = load_model(MODEL), []
    for number in range(count):
        data, distance, window = simulated_series(model, number % 2, np.random.default_rng(number))
        result = fit_distance(*data, model=model, mw_ebv=0, explosion_time=window, model_error=False, seed=number)
        ratio = np.log(result.samples["distance"] / distance)
        rows.append(
            (
                number % 2,
                np.median(ratio),
                ratio.std(),
                abs(np.mean(ratio < 0) - 0.5) < 0.45,
                result.summary["cpu_seconds"],
            )
        )
        print(number, *np.round(rows[-1], 3), result.summary["flags"], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows, columns=["far", "miss", "error", "held", "seconds"])
    for label, part in (
        ("All", table),
        ("z = 0.005, BVI", table.query("far == 0")),
        ("z = 0.08, gr", table.query("far == 1")),
    ):
        print(
            f"{label}: bias {part['miss'].mean():+.1%} ± {part['miss'].sem():.1%}, scatter {part['miss'].std():.1%}, "
            f"stated {part['error'].mean():.1%}; 90% intervals hold {part['held'].sum()} of {len(part)}; "
            f"{part['seconds'].median():.0f} CPU s each"
        )


if __name__ == "__main__":
    {"paper": paper, "others": others, "cmfgen": cmfgen, "simulated": simulated}[
        sys.argv[1] if sys.argv[1:] else "paper"
    ]()
