"""Distances from real supernovae, from an independent code's spectra, and from simulated series.

python -m benchmarks.distances [PART ...]    # by default, all

paper      SN 1999em and SN 2005cs, by all three methods, beside Vogl et al. 2020
others     every other supernova in SNGRID_DATA that has early spectra, and those two with all of theirs
cmfgen     the CMFGEN series of Dessart et al. 2013, as if observed
simulated  bias and coverage of 50 series, half at redshift 0.08 in ZTF's g and r; it resumes where it was stopped

Results and plots go to benchmarks/output/distances. Delete the folder `simulated` there after changing the code.
"""

import re
import sys

import numpy as np
import pandas as pd
from astropy.time import Time

from benchmarks.references import CALIBRATORS, HELD_OUT, OUTPUT, data
from benchmarks.spectral_series import BVI, EXPLOSION, Place, observed, simulated_series
from sngrid import fit_distance, load_model
from sngrid.inference.results import Result
from sngrid.terms.spectra.summary import SHARED, SIZE

FOLDER = OUTPUT / "distances"

# Tables 2 and 3 and sections 7.2 and 7.3 of Vogl et al. 2020, whose last spectrum of SN 2005cs we lack. Its velocities,
# temperatures and Beta prior are only in figures. This prior is as wide, ends at the first detection, and peaks shortly
# after the last limit.
PAPER = {
    "SN1999em": {
        "distance": (11.4, 0.95),
        "independent": (11.7, 1.0),
        "fits": "n of 10 to 11 at the first epoch",
        "times": (9.67, 11.21, 22.0),
        "explosion": "normal(51473.54, 1)",
        "mjd": (51491.44, 51496.44, 51501.44),
        "magnitudes": {"B": (14.02, 14.25, 14.47), "V": (13.84, 13.81, 13.86), "I": (13.48, 13.44, 13.40)},
    },
    "SN2005cs": {
        "distance": (7.8, 0.4),
        "independent": (8.58, 0.1),
        "fits": "n of 10.9 to 12.4, and a velocity that rises at the fourth epoch",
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
OTHERS = {name: CALIBRATORS[name] for name in ("SN2013ej", "SN2017eaw", "SN2012A", *PAPER)}
OTHERS["SN2017gmr"] = (
    HELD_OUT["SN2017gmr"],
    {"redshift": 0.005037, "distance": (19.6, 1.4), "mw_ebv": 0.023, "explosion_time": (57998.2, 58000.2)},
)


def spread(values, digits):
    return f"{np.median(values):.{digits}f}" + f" ± {values.std():.{digits}f}" * bool(np.ptp(values))


def epoch_table(result):
    rows = []
    for number, epoch in enumerate(result.summary["epochs"], 1):
        own = {name.removesuffix(f"_{number}"): values for name, values in result.samples.items()}
        day = (epoch["mjd"] - own["explosion_time"]) / (1 + result.summary["sightline"]["redshift"])
        row = {
            "day": f"{np.median(day):.1f}",
            "km/s": spread(own["photospheric_velocity"], 0),
            "K": spread(own["photospheric_temperature"], 0),
            "n": spread(own["density_index"], 1),
            "Mpc": spread(day / own[SIZE], 1),
            "contrast": f"{epoch['line_contrast']:.2f}",
            "misses": " ".join(f"{name.split('_')[-1]}{miss:+.2f}" for name, miss in epoch["residual_mag"].items()),
        }
        rows.append(row)
    return pd.DataFrame(rows).to_string(index=False)


def show(label, reference, *inputs, **options):
    """Fit, and print the distance beside the `reference`, which is (Mpc, error) or None, and then each epoch."""
    result = fit_distance(*inputs, seed=1, out=FOLDER / re.sub(r"\W+", "-", label), overwrite=True, **options)
    summary, (low, median, high) = result.summary, np.quantile(result.samples["distance"], [0.16, 0.5, 0.84])
    print(f"{label}: {median:.2f} +{high - median:.2f} -{median - low:.2f} Mpc", end="")
    if reference:
        error = np.hypot(np.log(high / low) / 2, reference[1] / reference[0])
        ratio = median / reference[0]
        print(f"; against {reference[0]} ± {reference[1]}, {ratio - 1:+.1%}, {np.log(ratio) / error:+.1f} σ", end="")
    shared = ", ".join(f"{name} {spread(result.samples[name], 2)}" for name in SHARED if name in result.samples)
    print(f"\n{shared}; {len(summary['spectra_left_out'])} left out; {summary['cpu_seconds']:.0f} CPU s")
    print(f"Flags: {', '.join(summary['flags']) or 'none'}\n{epoch_table(result)}\n", flush=True)


def paper():
    folder = data("observations/paper-supernovae")
    for name, known in PAPER.items():
        print(f"Vogl et al. find for {name} {known['distance'][0]} Mpc, with {known['fits']}.\n")
        spectra, objects = folder / name / "spectra.csv", folder / "objects.csv"
        table = pd.DataFrame({"mjd": known["mjd"]} | known["magnitudes"]).melt("mjd", var_name="band", value_name="mag")
        setup = {"objects": objects, "model_times": known["times"], "priors": {"explosion_time": known["explosion"]}}
        for method in ("paper", "classical"):
            show(f"{name} {method}", known["distance"], spectra, table.assign(mag_err=0.01), method=method, **setup)
        show(f"{name} tailored", known["independent"], spectra, folder / name / f"{name}.json", objects=objects)


def date_in_name(name):
    """The middle of the night in the Americas, if the name has no hour."""
    if match := re.search(r"MJD(\d+\.\d+)", name):
        return float(match[1])
    if match := re.search(r"[-_](\d{4})-?(\d\d)-?(\d\d)(?:(\.\d+)|_(\d\d)-)?", name):
        return Time("-".join(match.groups()[:3])).mjd + (int(match[5]) / 24 if match[5] else float(match[4] or 0.2))
    return np.nan


def others():
    """The host's dust is fitted."""
    for name, (path, known) in OTHERS.items():
        photometry = data("observations") / path
        files = [file for file in sorted(photometry.parent.glob("spectra/*")) if file.suffix != ".json"]
        listed = pd.DataFrame({"object": name, "file": map(str, files), "mjd": [date_in_name(f.name) for f in files]})
        options = {key: known[key] for key in ("redshift", "mw_ebv", "explosion_time")}
        show(f"{name} all spectra", known.get("distance"), listed if files else photometry, photometry, **options)


def cmfgen():
    folder = data("tardis/cmfgen_dessart2013")
    table, epochs = pd.read_csv(folder / "spectra.csv.gz"), pd.read_csv(folder / "epochs.csv").query("t_exp_days < 35")
    spectra, days = table[epochs["column"]].to_numpy().T[::3], epochs["t_exp_days"].to_numpy()[::3]
    inputs = observed(
        table["wavelength"].to_numpy(), spectra, days, Place(0.0023, 10, 0.05, BVI), np.random.default_rng(1)
    )
    show("CMFGEN", (10, 0), *inputs, mw_ebv=0, host_ebv=0.05, explosion_time=(EXPLOSION - 1, EXPLOSION + 1))
    show("CMFGEN, unknown dust and explosion time", (10, 0), *inputs, mw_ebv=0)


def recovery(model, number, model_error):
    inputs, distance, window = simulated_series(model, number % 2, np.random.default_rng(number))
    folder = FOLDER / "simulated" / f"{model.metadata['hash'][:8]}-{model_error}-{number}"
    if not (folder / "summary.json").exists():
        options = {"model": model, "mw_ebv": 0, "explosion_time": window, "model_error": model_error, "seed": number}
        fit_distance(*inputs, **options).save(folder, overwrite=True)
    result = Result.open(folder)
    ratio = np.log(result.samples["distance"] / distance)
    row = {"far": number % 2, "miss": np.median(ratio), "error": ratio.std(), "rank": np.mean(ratio < 0)}
    print(number, *np.round(list(row.values()), 3), *result.summary["flags"], file=sys.stderr, flush=True)
    return row


def simulated():
    """The model is the truth here, so coverage is judged without its systematic error. Some are fitted with it too."""
    model = load_model("sobolev-spectrum")
    for model_error, count in ((False, 50), (True, 10)):
        table = pd.DataFrame([recovery(model, number, model_error) for number in range(count)])
        parts = {"all": table, "z = 0.005, BVI": table.query("far == 0"), "z = 0.08, gr": table.query("far == 1")}
        for label, part in parts.items():
            miss, held = part["miss"], [(abs(part["rank"] - 0.5) < level / 2).sum() for level in (0.68, 0.9)]
            print(
                f"Model error {'on' if model_error else 'off'}, {label}: bias {miss.mean():+.1%} ± {miss.sem():.1%}, "
                f"scatter {miss.std():.1%}, stated {part['error'].mean():.1%}; "
                f"68% and 90% intervals hold {held[0]} and {held[1]} of {len(part)}",
                flush=True,
            )


if __name__ == "__main__":
    PARTS = {"paper": paper, "others": others, "cmfgen": cmfgen, "simulated": simulated}
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
