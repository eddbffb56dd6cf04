"""The result of any fit, and its files: posterior.nc, in the ArviZ layout, and summary.json."""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from sngrid import __version__
from sngrid.citations import citations
from sngrid.errors import InputError
from sngrid.priors import Prior
from sngrid.sampling.sampler import Posterior
from sngrid.schema import Array, Parameter
from sngrid.storage import FORMAT_VERSION, atomic_file, from_json, to_json, write_bytes

QUANTILES = {"median": 0.5, "q05": 0.05, "q16": 0.16, "q84": 0.84, "q95": 0.95}
POSTERIOR, SUMMARY = "posterior.nc", "summary.json"


def choose_seed(seed: int | None) -> int:
    """The user's seed, or a new one for the result to record."""
    if seed is not None and not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number, zero or more, not {seed!r}.")
    return secrets.randbelow(2**31) if seed is None else int(seed)


def check_output(out: str | Path, overwrite: bool, files: Iterable[str] = ()) -> Path:
    """The folder for a fit's results, unless it holds some already. Ask before fitting, so that a refusal is quick."""
    folder = Path(out).expanduser()
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise InputError(f"Cannot write results into {folder}: a file is in the way.")
    if not overwrite and (taken := [name for name in (SUMMARY, POSTERIOR, *files) if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {taken[0]}. Choose another folder, or pass --overwrite.")
    return folder


def parameter_summary(draws: Array, unit: str) -> dict[str, Any]:
    """One parameter's entry in summary.json."""
    return {key: float(np.quantile(draws, level)) for key, level in QUANTILES.items()} | {"unit": unit}


def prior_flags(samples: Mapping[str, Array], priors: Mapping[str, Prior], names: Iterable[str]) -> list[str]:
    """`unconstrained:NAME` where the data changed little, and `at_prior_edge:NAME` where they push against a bound."""
    flags, levels = [], np.linspace(1e-6, 1 - 1e-6, 401)
    for name in (name for name in names if not priors[name].fixed):
        shares = np.interp(samples[name], priors[name].quantile(levels), levels)
        outer, inner = (np.array([np.mean(shares < edge), np.mean(shares > 1 - edge)]) for edge in (0.025, 0.05))
        if shares.std() > 0.8 * 12**-0.5:
            flags.append(f"unconstrained:{name}")
        elif np.any((inner > 0.2) & (outer > 0.4 * inner)):
            flags.append(f"at_prior_edge:{name}")
    return flags


@dataclass(frozen=True)
class Result:
    """`summary` is what summary.json holds; `posterior` has the draws; `data` has the points and the model at each."""

    summary: dict[str, Any]
    posterior: xr.Dataset
    data: pd.DataFrame

    @classmethod
    def from_posterior(
        cls,
        found: Posterior,
        priors: Mapping[str, Prior],
        parameters: Iterable[Parameter],
        model: Mapping[str, Any],
        seed: int,
        data: pd.DataFrame,
        derived: Mapping[str, Array] | None = None,
        **more: Any,
    ) -> Self:
        """`parameters` give all the draws' units; `model` is an entry's metadata; `more` joins the summary."""
        units, draws = {parameter.name: parameter.unit for parameter in parameters}, found.samples | dict(derived or {})
        summary = {
            "format_version": FORMAT_VERSION,
            "sngrid": __version__,
            "kind": model["kind"],
            "model": f"{model['name']}@{model['version']}",
            "model_hash": model["hash"],
            "seed": seed,
            "parameters": {name: parameter_summary(values, units[name]) for name, values in draws.items()},
            "priors": {name: prior.text for name, prior in priors.items()},
            "log_evidence": float(found.log_evidence),
            "log_evidence_error": float(found.log_evidence_error),
            "ess": round(found.ess),
            "sampler": found.method,
            "likelihood_calls": found.calls,
            "citations": citations(model),
            **more,
            "flags": [*more.get("flags", ()), *["not_converged"] * (not found.converged)],
        }
        variables = {name: (("chain", "draw"), values[None], {"units": units[name]}) for name, values in draws.items()}
        coords = {"chain": [0], "draw": np.arange(found.log_likelihood.size)}
        return cls(
            summary,
            xr.Dataset(variables, coords | {"total_log_likelihood": (("chain", "draw"), found.log_likelihood[None])}),
            data,
        )

    @classmethod
    def open(cls, path: str | Path) -> Self:
        """A saved result, from its folder or its posterior.nc."""
        file = Path(path) / POSTERIOR if Path(path).is_dir() else Path(path)
        try:
            with xr.open_datatree(file, engine="h5netcdf", decode_timedelta=False) as tree:
                summary = from_json(tree.attrs.get("summary", "{}").encode(), file)
                data = tree["observed_data"].to_dataset().to_dataframe().reset_index(drop=True)
                return cls(summary, tree["posterior"].to_dataset().load(), data)
        except OSError as error:
            raise InputError(f"Cannot open a result at {file}: {error}") from None

    @property
    def samples(self) -> dict[str, Array]:
        """Equally weighted draws of each parameter."""
        return {str(name): values.values[0] for name, values in self.posterior.items()}

    @property
    def free(self) -> list[str]:
        """The parameters that were fitted."""
        return [name for name, prior in self.summary["priors"].items() if not prior.startswith("fixed")]

    def __repr__(self) -> str:
        lines = [f"{'':<26}{'median':>12}{'16%':>12}{'84%':>12}"]
        for name, value in self.summary["parameters"].items():
            if value["q05"] < value["q95"]:
                style = ">12.2f" if 1e4 < value["median"] < 1e6 else ">12.3g"
                cells = "".join(f"{value[key]:{style}}" for key in ("median", "q16", "q84"))
                lines.append(f"{name:<26}{cells}  {value['unit']}".rstrip())
        return "\n".join([*lines, f"Flags: {', '.join(self.summary['flags']) or 'none'}"])

    def save(self, out: str | Path, overwrite: bool = False) -> None:
        """Write posterior.nc and then summary.json, whose presence says that the folder is complete."""
        folder, summary = check_output(out, overwrite), to_json(self.summary)
        columns = {name: ("point", np.array(column.tolist())) for name, column in self.data.items()}
        about = xr.Dataset(attrs={"format_version": FORMAT_VERSION, "summary": json.dumps(json.loads(summary))})
        tree = xr.DataTree.from_dict({"/": about, "posterior": self.posterior, "observed_data": xr.Dataset(columns)})
        with atomic_file(folder / POSTERIOR) as staging:
            tree.to_netcdf(staging, engine="h5netcdf")
        write_bytes(folder / SUMMARY, summary)
