"""The result of a population run, and its files."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import xarray as xr

from sngrid.errors import InputError, unknown_name
from sngrid.inference.results import QUANTILES, SUMMARY, Result
from sngrid.observations.writing import write_csv
from sngrid.parallel import open_journal
from sngrid.population.hierarchy import Hierarchy
from sngrid.population.hubble import PRIORS, HubbleDiagram
from sngrid.population.records import Record
from sngrid.schema import Array
from sngrid.storage import FORMAT_VERSION, atomic_file, atomic_folder, from_json, to_json, write_bytes
from sngrid.workflows.population_fits import (
    FITS,
    HUBBLE,
    JOURNAL,
    PLOTS,
    POSTERIOR,
    REPORT,
    RUN,
    SHARDS,
    Fits,
    write_run,
)

SHARD = 250  # objects


@dataclass(frozen=True)
class PopulationResult:
    """`summary` is what summary.json holds, `fits` is fits.csv, and `posterior` has the hyperparameters' draws."""

    summary: dict[str, Any]
    fits: pd.DataFrame
    posterior: xr.Dataset
    folder: Path
    temporary: Any = None
    """Keeps the folder of a run that was given none."""

    @property
    def samples(self) -> dict[str, Array]:
        """Equally weighted draws of each hyperparameter."""
        return {str(name): values.values[0] for name, values in self.posterior.items()}

    def result(self, name: str) -> Result:
        """One object's own fit, which the functions that plot single fits take."""
        keys = from_json((self.folder / RUN).read_bytes(), self.folder / RUN)["objects"]
        if name not in keys:
            raise unknown_name("object", name, list(keys)[:30])
        with open_journal(self.folder / JOURNAL) as journal:
            record = Record.from_outcome(journal[keys[name]]) if keys[name] else Record("", "its run is unfinished")
        if not record.summary:
            raise InputError(f"{name} has no fit: {record.reason}")
        return record.result()

    def __repr__(self) -> str:
        summary = self.summary
        counts = ", ".join(f"{count:,} {status}" for status, count in summary["statuses"].items())
        lines = [f"{summary['objects']:,} objects: {counts}."]
        if summary["parameters"]:
            lines += [f"From {summary['objects_used']:,} of them, {summary['describes']}:"]
            lines += [repr(Result(summary, self.posterior, self.fits))]
        for name, limit in summary["limits"].items():
            lines += [f"{name} is only a 95% {kind.replace('_', ' ')}: {value:.3g}" for kind, value in limit.items()]
        return "\n".join(lines)


def open_population(path: str | Path) -> PopulationResult:
    """A finished run, from its folder."""
    folder = Path(path).expanduser()
    try:
        with xr.open_datatree(folder / POSTERIOR, engine="h5netcdf", decode_timedelta=False) as tree:
            summary = from_json(tree.attrs.get("summary", "{}").encode(), folder / POSTERIOR)
            fits = tree["fits"].to_dataset().to_dataframe().reset_index(drop=True)
            return PopulationResult(summary, fits, tree["posterior"].to_dataset().load(), folder)
    except OSError as error:
        raise InputError(f"Cannot open a population run in {folder}: {error}") from None


def write_table(table: pd.DataFrame, path: Path) -> None:
    """As CSV in which no name is a formula."""
    with atomic_file(path) as staging, staging.open("wb") as stream:
        write_csv(table, stream)


def _weights(table: pd.DataFrame, fits: Fits, hierarchy: Hierarchy | None) -> Iterator[tuple[Record, Array | None]]:
    """Each object's record, and the weights of its draws under the population if it is part of that."""
    start = 0
    for name, used in zip(table["object"], table["in_population"], strict=True):
        record, weights = fits[name], None
        if used and hierarchy:
            end = start + len(next(iter(record.draws.values())))
            weights, start = hierarchy.noise["reweighting"].weights[start:end], end
        yield record, weights


def _weighted_quantiles(name: str, draws: Array, weights: Array) -> dict[str, float]:
    order = np.argsort(draws)
    levels = np.interp(list(QUANTILES.values()), np.cumsum(weights[order]) - weights[order] / 2, draws[order])
    return {f"{name}_population_{level}": value for level, value in zip(QUANTILES, levels.tolist(), strict=True)}


def _write_shards(folder: Path, table: pd.DataFrame, fits: Fits, hierarchy: Hierarchy | None) -> pd.DataFrame:
    """Write every object's draws, and give its quantiles under the population."""
    rows: list[dict[str, float]] = []
    parts = []
    with atomic_folder(folder / SHARDS, replace=True) as staging:
        for count, (name, (record, weights)) in enumerate(
            zip(table["object"], _weights(table, fits, hierarchy), strict=True), 1
        ):
            rows.append({})
            if record.draws:
                size = len(next(iter(record.draws.values())))
                shares = pa.nulls(size, pa.float32()) if weights is None else weights
                parts.append(pa.table({"object": pa.repeat(name, size), **record.draws, "population_weight": shares}))
            if hierarchy and weights is not None:
                for parameter in hierarchy.population.edges:
                    rows[-1] |= _weighted_quantiles(parameter, record.draws[parameter], weights)
            if parts and (len(parts) == SHARD or count == len(table)):
                shard = pa.concat_tables(parts, promote_options="default")
                shard = shard.replace_schema_metadata({"format_version": str(FORMAT_VERSION)})
                pq.write_table(shard, staging / f"{count:07}.parquet", use_dictionary=["object"])
                parts = []
    return pd.DataFrame(rows, index=table.index)


def _inferred(hierarchy: Hierarchy | None, diagram: HubbleDiagram | None) -> tuple[dict[str, Any], xr.Dataset]:
    """The summary's part on the hyperparameters, and their draws."""
    about: dict[str, Any] = {"priors": {}, "limits": {}, "flags": []}
    samples, units = {}, {p.name: p.unit for p in PRIORS}
    if hierarchy:
        population, found = hierarchy.population, hierarchy.posterior
        samples, units = hierarchy.samples, units | population.units
        about |= {
            "distributions": {", ".join(each.names): each.form for each in population.distributions},
            "priors": {name: prior.text for name, prior in (population.priors | population.hyperpriors).items()},
            "limits": hierarchy.limits,
            "log_evidence": float(found.log_evidence),
            "log_evidence_error": hierarchy.log_evidence_error,
            "ess": round(found.ess),
            "monte_carlo_error": hierarchy.errors,
            "flags": hierarchy.flags,
        }
    if diagram:
        samples |= diagram.posterior.samples
        about["priors"] |= {name: prior.text for name, prior in diagram.priors.items()}
        about["flags"] += ["redshifts_not_in_cmb_frame"] * (not diagram.table["cmb_frame"].all())
    about["flags"] += ["no_population"] * (not samples)
    about["parameters"] = {
        name: {key: float(np.quantile(draws, level)) for key, level in QUANTILES.items()} | {"unit": units[name]}
        for name, draws in samples.items()
    }
    variables = {name: (("chain", "draw"), draws[None], {"units": units[name]}) for name, draws in samples.items()}
    return about, xr.Dataset(variables, {"chain": [0], "draw": np.arange(max(map(len, samples.values()), default=0))})


def save_population(
    folder: Path,
    about: Mapping[str, Any],
    table: pd.DataFrame,
    fits: Fits,
    hierarchy: Hierarchy | None,
    diagram: HubbleDiagram | None,
) -> PopulationResult:
    """Write all the files, and last summary.json, whose presence says that the folder is complete."""
    from sngrid.plots import population as plots
    from sngrid.plots.population_report import render_report
    from sngrid.plots.posterior import save_figure

    for name in (SUMMARY, HUBBLE, *PLOTS):
        (folder / name).unlink(missing_ok=True)
    table = table.join(_write_shards(folder, table, fits, hierarchy))
    write_table(table, folder / FITS)
    inferred, posterior = _inferred(hierarchy, diagram)
    left_out = table[~table["in_population"]]
    summary = {**about, **inferred, "left_out": dict(zip(left_out["object"], left_out["reason"], strict=True))}
    groups = {"posterior": posterior} | (plots.density_bands(hierarchy) if hierarchy else {})
    columns = {name: column.fillna("") if column.dtype.kind == "O" else column for name, column in table.items()}
    groups["fits"] = xr.Dataset({name: ("row", np.array(column.tolist())) for name, column in columns.items()})
    groups["/"] = xr.Dataset(attrs={"format_version": FORMAT_VERSION, "summary": json.dumps(summary)})
    with atomic_file(folder / POSTERIOR) as staging:
        xr.DataTree.from_dict(groups).to_netcdf(staging, engine="h5netcdf")
    if hierarchy:
        save_figure(plots.plot_distributions(hierarchy, table, summary), folder / PLOTS[0])
        save_figure(plots.plot_hyperparameters(Result(summary, posterior, table)), folder / PLOTS[1])
    if diagram:
        write_table(diagram.table, folder / HUBBLE)
        save_figure(plots.plot_hubble(diagram, summary), folder / PLOTS[2])
    pictures = {Path(name).stem: (folder / name).read_bytes() for name in PLOTS if (folder / name).exists()}
    write_bytes(
        folder / REPORT, render_report(summary, table, pictures, (fits[name].sketch for name in table["object"]))
    )
    write_run(folder, summary["seed"], fits.keys)
    write_bytes(folder / SUMMARY, to_json(summary))
    return PopulationResult(summary, table, posterior, folder)
