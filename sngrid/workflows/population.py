"""From a survey's tables to every object's fit and the population's posterior."""

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from sngrid import __version__
from sngrid.errors import InputError
from sngrid.inference.facts import DISTANCE, EXPLOSION_TIME, HOST_EBV, gather_facts
from sngrid.inference.lightcurve import MODEL_ERROR
from sngrid.inference.predictive import lightcurve_model
from sngrid.inference.priors import Prior, make_prior
from sngrid.observations.table import Table
from sngrid.parallel import open_journal
from sngrid.physics.distances import luminosity_distance
from sngrid.population import hubble
from sngrid.population.hierarchy import Hierarchy
from sngrid.population.injections import Survey
from sngrid.population.model import Population
from sngrid.population.records import DRAWS, OK
from sngrid.population.refining import GROWTH, infer_population
from sngrid.population.selection import COMPLETE, Selection
from sngrid.schema import Array
from sngrid.storage import FORMAT_VERSION
from sngrid.workflows.population_fits import JOURNAL, Fits, claim_folder, write_run
from sngrid.workflows.population_objects import Fitter
from sngrid.workflows.population_results import PopulationResult, save_population
from sngrid.workflows.population_sample import Sample, plain_tables, read_sample

FEWEST_OBJECTS = 3
FEWEST_CALLS, MOST_CALLS = 1000, 2_000_000
DESCRIBES = {
    None: "the observed sample, not corrected for selection",
    COMPLETE: "the population, from a sample stated to be complete",
}


def _models(
    sample: Sample, model: Any, priors: Mapping[str, Any], distributions: Mapping[Any, Any] | None
) -> tuple[Any, dict[str, Prior], Population]:
    """The emulator, those of the user's priors that are for the single fits, and the population."""
    emulator: Any
    if sample.spectra is None:
        emulator, nuisance = lightcurve_model(model or "hydro-lightcurve"), MODEL_ERROR
    else:
        from sngrid.workflows.spectra_inputs import AMPLITUDE, _spectral_model

        emulator, nuisance = _spectral_model(model or "sobolev-spectrum"), AMPLITUDE
    others = [DISTANCE, EXPLOSION_TIME, HOST_EBV, nuisance]
    population = Population.of(emulator.parameters, priors, distributions, [*others, *hubble.PRIORS])
    if sample.spectra is not None and population.edges.keys() - {"metallicity"}:
        raise InputError("Of the parameters of spectra, only metallicity is an object's own and has a distribution.")
    own = {p.name: make_prior(priors[p.name], p) for p in (*emulator.parameters, *others) if p.name in priors}
    return emulator, own, population


def _chosen_selection(spec: Any, sample: Sample) -> Selection | str | None:
    if spec is None or (isinstance(spec, str) and spec.strip().lower() == COMPLETE):
        return spec and COMPLETE
    if sample.spectra is not None:
        raise InputError("Selection is simulated for light curves only. For spectra, give `complete` or none.")
    return Selection.parse(spec)


def _summary(fits: Fits, table: pd.DataFrame, selection: Selection | str | None) -> dict[str, Any]:
    model = fits.fitter.emulator.metadata
    return {
        "format_version": FORMAT_VERSION,
        "sngrid": __version__,
        "model": f"{model['name']}@{model['version']}",
        "model_hash": model["hash"],
        "seed": fits.fitter.seed,
        "describes": "the population, corrected for selection"
        if isinstance(selection, Selection)
        else DESCRIBES[selection],
        "selection": selection and str(selection),
        "objects": len(table),
        "objects_used": int(table["in_population"].sum()),
        "statuses": dict(Counter(table["status"])),
        "read": {key: fits.sample.attrs[key] for key in ("source", "bands", "left_out", "notes")},
    }


def _diagram(
    table: pd.DataFrame, sources: list[Table], priors: Mapping[str, Any], seed: int
) -> hubble.HubbleDiagram | None:
    usable = table[table["in_population"] & pd.notna(table.get("distance_median"))]
    shifts = {key: shift for source in sources for key, shift in hubble.dipole_shifts(source).items()}
    return hubble.hubble_diagram(usable, shifts, priors, seed) if len(usable) else None


def _tabulate(fits: Fits, selection: Any) -> tuple[pd.DataFrame, float]:
    """A row for each object, and the fits' CPU seconds. The selection's cuts fall on real objects as on injections."""
    rows, seconds = [], 0.0
    for name in fits.sample.names:
        record = fits[name]
        row = {"object": name} | record.row() | {"in_population": record.status == OK}
        if record.summary:
            row["redshift"], seconds = fits.sample.facts(name).redshift, seconds + record.summary["cpu_seconds"]
        judged = record.status == OK and isinstance(selection, Selection)
        if judged and not selection.keeps_photometry(fits.sample.job(name).photometry):
            row |= {"in_population": False, "reason": f"it does not meet the selection {selection}"}
        rows.append(row)
    table = pd.DataFrame(rows)
    first = ["object", "status", "reason", "in_population", "redshift", "residual_rms_mag"]
    return table.reindex(columns=[*first, *table.columns.difference(first, sort=False)]), seconds


def _infer(fits: Fits, names: list[str], population: Population, survey: Survey | None) -> tuple[Hierarchy | None, int]:
    def more_draws(places: list[int]) -> list[Array]:
        fits.fit(chosen := [names[place] for place in places], GROWTH * DRAWS)
        return [population.locate(fits[name].draws) for name in chosen]

    if len(names) < FEWEST_OBJECTS or all(prior.fixed for prior in population.hyperpriors.values()):
        return None, 0
    print(f"Inferring the population from {len(names):,} objects.", file=sys.stderr)
    cells, facts = [population.locate(fits[name].draws) for name in names], [*map(fits.sample.facts, names)]
    options = {"cosmology": fits.fitter.cosmology, "more_draws": None if fits.sample.spectra else more_draws}
    with threadpool_limits(1):
        return infer_population(population, cells, facts, survey, fits.fitter.seed, **options)


def fit_population(
    source: Any,
    *,
    out: str | Path | None = None,
    photometry: Any = None,
    objects: Any = None,
    selection: Any = None,
    distributions: Mapping[Any, Any] | None = None,
    redshift: float | None = None,
    mw_ebv: float | None = None,
    host_ebv: Any = None,
    explosion_time: Any = None,
    cosmology: Any = None,
    model: Any = None,
    priors: Mapping[str, Any] | None = None,
    most_calls: int = MOST_CALLS,
    seed: int | None = None,
    workers: int | None = None,
    client: Any = None,
    overwrite: bool = False,
    **reading: Any,
) -> PopulationResult:
    """Fit every supernova of a table of photometry or a collection of spectra, and infer their population.

    A collection with `photometry` gives distances and the Hubble constant. The same call resumes a run in `out`.
    `selection` is "complete", or text such as "ztf,r<18.5"; without it the result describes the observed sample.
    `distributions` maps parameters to "powerlaw", "normal", "lognormal", "binned(5)", "none" or a `Density`.
    `priors` names parameters or hyperparameters. `most_calls` limits each light-curve fit's likelihood calls.
    `client` is a dask Client or a scheduler's address; without it, `workers` local processes start.
    The other options are those of `fit`, and hold for every object.
    """
    known = {"redshift": redshift, "mw_ebv": mw_ebv, "host_ebv": host_ebv, "explosion_time": explosion_time}
    common, priors = gather_facts("every object", {}, None, **known), dict(priors or {})
    luminosity_distance(0.1, cosmology)  # a bad name is refused now, and not once for each object
    if most_calls < FEWEST_CALLS:
        raise InputError(f"A fit needs a limit of {FEWEST_CALLS:,} likelihood calls or more, not {most_calls:,}.")
    sample = read_sample(source, photometry, objects, known, reading)
    temporary = TemporaryDirectory() if out is None else None
    folder, seed = claim_folder(temporary.name if temporary else str(out), sample.names, seed, overwrite)
    emulator, own_priors, population = _models(sample, model, priors, distributions)
    selection, survey = _chosen_selection(selection, sample), None
    if isinstance(selection, Selection):
        windows = selection.windows(sample.filters, np.random.default_rng([seed, 1]))
        survey = Survey(emulator, population, selection, windows, own_priors.get("host_ebv", common.host_prior()))

    write_run(folder, seed, dict.fromkeys(sample.names))
    fitter = Fitter(emulator, own_priors, cosmology, seed, most_calls, Fitter.own_curves(sample.filters))
    with open_journal(folder / JOURNAL) as journal:
        fits = Fits(sample, fitter, journal, {"workers": workers, "client": client})
        fits.fit(sample.names)
        (table, seconds), keys = _tabulate(fits, selection), dict(fits.keys)
        hierarchy, injections = _infer(fits, table["object"][table["in_population"]].tolist(), population, survey)
        table, seconds = (table, seconds) if keys == fits.keys else _tabulate(fits, selection)
        diagram = None if photometry is None else _diagram(table, plain_tables(source, objects), priors, seed)
        summary = _summary(fits, table, selection) | {"injections_found": injections, "fits_cpu_seconds": seconds}
        return replace(save_population(folder, summary, table, fits, hierarchy, diagram), temporary=temporary)
