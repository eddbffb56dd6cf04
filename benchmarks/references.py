"""The real supernovae and other codes' models that the benchmarks share, from the folder that SNGRID_DATA names."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from stella_models import baklanov_models, moriya_models

from sngrid.schema import FIRST_LIGHT, Array

OUTPUT = Path(__file__).parent / "output"

# The file, then the options of a fit. These took no part in any calibration.
HELD_OUT = {
    "SN2004et": "paper-supernovae/SN2004et/SN2004et.json",
    "SN2012aw": "paper-supernovae/SN2012aw/SN2012aw.json",
    "SN2017gmr": "paper-supernovae/SN2017gmr/photometry.csv",
}
# Published values: Vogl et al. 2020, Rodríguez et al. 2021, Bose et al. 2015, Richmond 2014, Hosseinzadeh et al. 2018
# and the Open Supernova Catalog. SN 2017eaw's distance spans the estimates for NGC 6946.
CALIBRATORS: dict[str, tuple[str, dict[str, Any]]] = {
    "SN1999em": ("paper-supernovae/SN1999em/SN1999em.json", dict(redshift=0.00257, distance=(11.7, 1.0), mw_ebv=0.035, host_ebv=0.065, explosion_time=(51472.54, 51474.54))),
    "SN2005cs": ("paper-supernovae/SN2005cs/SN2005cs.json", dict(redshift=0.00155, distance=(8.58, 0.1), mw_ebv=0.03, host_ebv=0.01, explosion_time=(53547.93, 53548.91))),
    "SN1999gi": ("more-supernovae/SN1999gi/SN1999gi.json", dict(redshift=0.0018, mw_ebv=0.017, explosion_time=(51515.2, 51521.8))),
    "SN2004A": ("more-supernovae/SN2004A/SN2004A.json", dict(redshift=0.0028, distance=(15.2, 1.9), mw_ebv=0.013, host_ebv=(0.177, 0.05), explosion_time=(53009.1, 53015.9))),
    "SN2009bw": ("more-supernovae/SN2009bw/SN2009bw.json", dict(redshift=0.0039, mw_ebv=0.199)),
    "SN2012A": ("more-supernovae/SN2012A/SN2012A.json", dict(redshift=0.002512, mw_ebv=0.027, explosion_time=(55930.0, 55934.0))),
    "SN2013ab": ("more-supernovae/SN2013ab/SN2013ab.json", dict(redshift=0.004574, distance=(24.0, 2.4), mw_ebv=0.023)),
    "SN2013ej": ("more-supernovae/SN2013ej/SN2013ej.json", dict(redshift=0.002192, distance=(9.1, 0.9), mw_ebv=0.062, explosion_time=(56496.5, 56497.1))),
    "SN2016bkv": ("more-supernovae/SN2016bkv/SN2016bkv.txt", dict(redshift=0.002, distance=(14.4, 1.4), mw_ebv=0.016, host_ebv=0.0)),
    "SN2017eaw": ("more-supernovae/SN2017eaw/photometry.csv", dict(redshift=0.000133, distance=(6.6, 1.1), mw_ebv=0.296, explosion_time=(57885.0, 57887.0))),
}  # fmt: skip


class Reference(NamedTuple):
    """Another code's model: what is known of its explosion, and its output against days from first light."""

    name: str
    known: dict[str, float]
    time: Array
    luminosity: Array
    wavelength: Array | None = None
    sed: Array | None = None


def data(path: str) -> Path:
    """A file of the real data."""
    if "SNGRID_DATA" not in os.environ:
        raise SystemExit("Set SNGRID_DATA to the folder of real data.")
    return Path(os.environ["SNGRID_DATA"]) / path


def snec_models() -> list[Reference]:
    """SNEC's explosions of the Sukhbold et al. 2016 stars, without winds."""
    models = []
    for run in pd.read_csv(data("stella/snec_runs/runs.csv")).itertuples():
        if run.zones == 300 and run.profile.startswith("s"):
            curve = pd.read_csv(data(f"stella/snec_runs/{run.name}.csv"))
            known = dict(zams_mass=float(run.profile[1:]), nickel_mass=run.ni_msun, explosion_energy=run.energy_foe)
            # SNEC counts nickel's heat outside the photosphere as light, so first light is read at the photosphere.
            curve = curve[curve.time_d >= curve.time_d[curve.lphot_erg_s > FIRST_LIGHT].iloc[0]]
            time = curve.time_d.to_numpy()
            models.append(Reference(run.name, known, time - time[0], curve.lbol_erg_s.to_numpy()))
    return models


def stella_models(series: str) -> list[Reference]:
    """`moriya`: one 12 solar-mass star in winds, where a beta of 0 is steady. `baklanov`: parametrised stars, no wind."""
    grid, models = {"moriya": moriya_models, "baklanov": baklanov_models}[series](), []
    for index in range(grid.sizes["model"]):
        model = grid.isel(model=index).dropna("time", subset=["luminosity"])
        known = {name: value.item() for name, value in model.coords.items() if not value.ndim}
        arrays = (model[name].values for name in ("time", "luminosity", "wavelength", "sed"))
        models.append(Reference(known.pop("model_name"), known, *arrays))
    return models


def cmfgen_model() -> Reference:
    """The non-LTE model m15mlt3 of Dessart et al. 2013. Its first light is taken as day 1."""
    epochs = pd.read_csv(data("tardis/cmfgen_dessart2013/epochs.csv")).query("model == 'm15mlt3'")
    spectra = pd.read_csv(data("tardis/cmfgen_dessart2013/spectra.csv.gz"))
    known = dict(zams_mass=15.0, explosion_energy=1.34, nickel_mass=0.086, progenitor_radius=501.0)
    sed = spectra[epochs["column"]].to_numpy().T
    return Reference(
        "m15mlt3", known, epochs.t_exp_days.to_numpy() - 1, epochs.L_bol.to_numpy(), spectra.wavelength.to_numpy(), sed
    )
