"""Do the 90% intervals hold? Fits to noisy light curves from the solver, with every truth from its prior."""

import argparse
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from references import show

import sngrid
from sngrid.inference.facts import Facts
from sngrid.physics.dust import extinction_curve
from sngrid.population.observing import FIRST_NIGHT, observe
from sngrid.simulators.hydro import PARAMETERS

REDSHIFT, WINDOW = 0.02, (FIRST_NIGHT - 10, FIRST_NIGHT + 10)
MAIN = ["zams_mass", "explosion_energy", "nickel_mass"]


def supernova(index, points=60, bands=("ztf_g", "ztf_r")):
    """The truth and its photometry: at redshift 0.02, to a depth of 22, over 260 days."""
    rng, facts = np.random.default_rng([2027, index]), Facts(redshift=REDSHIFT)
    truth = {parameter.name: parameter.from_unit(rng.random()) for parameter in PARAMETERS}
    curves = sngrid.simulate("hydro", **truth).isel(model=0)
    curves["sed"] *= 10 ** (
        -0.4 * facts.host_prior().quantile(rng.random()) * extinction_curve(curves.wavelength.values)
    )
    mjd = np.sort(rng.uniform(WINDOW[0], WINDOW[0] + 260, points))
    visits = pd.DataFrame(
        {"mjd": mjd, "day": mjd - rng.uniform(*WINDOW), "band": np.resize(bands, points), "depth": 22.0}
    )
    return truth, observe(curves, visits, REDSHIFT, facts.distance_prior().quantile(rng.random()), rng)


def trial(index):
    (truth, photometry), rows = supernova(index), []
    for likelihood in ("none", "correlated"):
        result = sngrid.fit(
            photometry, redshift=REDSHIFT, mw_ebv=0, explosion_time=WINDOW, likelihood=likelihood, seed=index
        )
        about = {
            "likelihood": likelihood,
            "CPU seconds": result.summary["cpu_seconds"],
            "poor": "poor_fit" in result.summary["flags"],
        }
        about |= {"plain": result.summary["sampler"] == "plain"}
        for name in MAIN:
            found = result.summary["parameters"][name]
            held, width = found["q05"] <= truth[name] <= found["q95"], (found["q95"] - found["q05"]) / found["median"]
            rows.append(about | {"parameter": name, "held": held, "width": width})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=200)
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame([row for rows in pool.map(trial, range(parser.parse_args().count)) for row in rows])
    intervals = table.groupby(["likelihood", "parameter"]).agg({"held": "mean", "width": "median"})
    show("Share of truths within the 90% interval, and its median width over the median", intervals)
    show(
        "Cost and flags",
        table.groupby("likelihood").agg({"CPU seconds": ["median", "mean", "max"], "poor": "mean", "plain": "mean"}),
    )
