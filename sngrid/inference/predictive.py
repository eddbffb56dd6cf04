"""Prior and posterior predictive bands, for any quantity or filter."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sngrid.errors import InputError, unknown_name
from sngrid.inference.facts import DISTANCE, HOST_EBV
from sngrid.inference.observer import Observer
from sngrid.inference.points import covers
from sngrid.inference.results import Result
from sngrid.inference.scatter import PREFIX
from sngrid.models.lightcurve import LightCurveEmulator
from sngrid.priors import choose_priors, fixed, whole_range
from sngrid.registry import load_model
from sngrid.sampling.target import Values
from sngrid.schema import QUANTITIES, Array, check_range

LEVELS = (0.05, 0.16, 0.5, 0.84, 0.95)
TEN_PARSECS = 1e-5  # Mpc


def lightcurve_model(model: str | Path | LightCurveEmulator) -> LightCurveEmulator:
    """A light-curve emulator, from its name or folder."""
    emulator = load_model(model) if isinstance(model, str | Path) else model
    if not isinstance(emulator, LightCurveEmulator):
        raise InputError(f"{model} is not a model of light curves.")
    return emulator


def _bands(
    emulator: LightCurveEmulator, values: Values, names: Iterable[str], time: Array, redshift: float, mw_ebv: float
) -> xr.Dataset:
    """Quantiles over the samples: of a quantity in its unit, or of the flux through a filter in µJy."""
    check_range("time", time, -np.inf, values["explosion_time"].min() + emulator.time[-1] * (1 + redshift) + 1e-6)
    ascending, order = np.unique(time, return_inverse=True)
    dust, bands = values.get("host_ebv", np.zeros(1)), {}
    for name in [names] if isinstance(names, str) else names:
        quantity = name in QUANTITIES
        if (name if quantity else "sed") not in emulator.quantities or name == "sed":
            raise unknown_name("quantity", name, set(emulator.quantities) - {"sed"})
        if not quantity and ("distance" not in values or not covers(emulator, name, redshift)):
            raise InputError(f"There is no flux in {name}: that needs a distance, and a filter within the model's SED.")
        points = pd.DataFrame({"mjd": ascending, "band": name, "filter": "" if quantity else name})
        log = Observer(emulator, points, redshift, mw_ebv, (dust.min(), dust.max())).log_values(values)
        levels = np.exp(np.quantile(log, LEVELS, axis=0).astype(float))[:, order]
        bands[name] = (("quantile", "time"), levels, {"units": QUANTITIES[name][1] if quantity else "uJy"})
    return xr.Dataset(bands, {"quantile": list(LEVELS), "time": time})


def prior_predictive(
    names: Iterable[str],
    time: Any = None,
    *,
    model: str | Path | LightCurveEmulator = "hydro-lightcurve",
    priors: Mapping[str, Any] | None = None,
    redshift: float = 0.0,
    mw_ebv: float = 0.0,
    draws: int = 5000,
    seed: int = 0,
) -> xr.Dataset:
    """Quantiles of quantities, or of fluxes through filters, at observed days from first light.

    Fluxes are at 10 pc with no dust, unless `priors` has a `distance` or a `host_ebv`.
    """
    emulator = lightcurve_model(model)
    defaults = {parameter: whole_range(parameter) for parameter in emulator.parameters}
    chosen = choose_priors(defaults | {DISTANCE: fixed(TEN_PARSECS), HOST_EBV: fixed(0.0)}, priors)
    rng = np.random.default_rng(seed)
    values = {name: prior.quantile(rng.random(draws)) for name, prior in chosen.items()}
    time = emulator.time * (1 + redshift) if time is None else np.atleast_1d(np.asarray(time, float))
    return _bands(emulator, values | {"explosion_time": np.zeros(draws)}, names, time, redshift, mw_ebv)


class LightCurveResult(Result):
    """The result of a light-curve fit."""

    @property
    def grid_values(self) -> dict[str, Array]:
        """The draws, with the masses and energy of the grid's model that has the light curve in place of the star's."""
        return {
            name.removeprefix(PREFIX): draws
            for name, draws in sorted(self.samples.items(), key=lambda item: PREFIX in item[0])
        }

    def emulator(self, model: str | Path | LightCurveEmulator | None = None) -> LightCurveEmulator:
        """The very model that made the result. Name its folder if it is in no registry."""
        emulator = lightcurve_model(model or self.summary["model"])
        if emulator.metadata["hash"] != self.summary["model_hash"]:
            raise InputError(f"This is not the {self.summary['model']} that made the result: its hash differs.")
        return emulator

    def predictive(self, names: Iterable[str] | None = None, time: Any = None, *, model: Any = None) -> xr.Dataset:
        """Quantiles of the physical model at dates in MJD, for quantities or filters; by default, those fitted."""
        emulator, known = self.emulator(model), self.summary["known"]
        values = {name: draws[:500] for name, draws in self.grid_values.items()}
        if names is None:
            names = self.data["filter"].where(self.data["filter"] != "", self.data["band"]).unique()
        if time is None:
            start = values["explosion_time"].min()
            span = min(1.05 * (self.data["mjd"].max() - start), emulator.time[-1] * (1 + known["redshift"]))
            time = start + span * np.linspace(0, 1, 300) ** 1.5
        return _bands(
            emulator, values, names, np.atleast_1d(np.asarray(time, float)), known["redshift"], known["mw_ebv"] or 0.0
        )
