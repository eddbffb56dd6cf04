"""A collection of supernovae as independent jobs, each of which carries all the data that a worker needs."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from sngrid.errors import InputError
from sngrid.inference.facts import Facts, gather_facts
from sngrid.observations.collection import Spectra
from sngrid.observations.reading import read, read_objects, read_photometry
from sngrid.observations.spectrum import Spectrum
from sngrid.observations.table import Table
from sngrid.observations.vocabulary import object_key
from sngrid.population.records import DRAWS
from sngrid.population.tables import plain_table
from sngrid.schema import Array

SPECTRAL_OPTIONS = ("frame", "dereddened")


@dataclass(frozen=True)
class Job:
    """One object. `fault` says why it cannot be fitted, if that is known beforehand."""

    name: str
    facts: Facts = field(default_factory=Facts)
    photometry: Mapping[str, Array] = field(default_factory=dict)
    spectra: tuple[Spectrum, ...] = ()
    type: str = ""
    fault: str = ""
    draws: int = DRAWS


@dataclass(frozen=True)
class Sample:
    """All the objects' data, read once. `known` holds the options that override the tables' facts."""

    names: list[str]
    photometry: pd.DataFrame | None
    spectra: Spectra | None
    objects: pd.DataFrame | None
    known: Mapping[str, Any]

    @cached_property
    def _columns(self) -> tuple[dict[str, Array], dict[str, Array]]:
        """The photometry's columns, and each object's rows in them."""
        if self.photometry is None:
            return {}, {}
        rows = self.photometry.groupby("object", observed=True).indices
        matched = str if self.spectra is None else object_key
        columns = {name: column.to_numpy() for name, column in self.photometry.items() if name != "object"}
        return columns, {matched(name): own for name, own in rows.items()}

    @cached_property
    def _stated(self) -> dict[str, dict[str, Any]]:
        stated: dict[str, dict[str, Any]] = {}
        for table in (table for table in (self.photometry, self.spectra, self.objects) if table is not None):
            for name, facts in table.attrs["objects"].items():
                stated.setdefault(object_key(name), {}).update(facts)
        return stated

    @property
    def attrs(self) -> Mapping[str, Any]:
        """Those of the main input, as read."""
        return next(table.attrs for table in (self.spectra, self.photometry) if table is not None)

    @property
    def filters(self) -> list[str]:
        return [] if self.photometry is None else sorted(self.photometry["filter"].unique())

    @property
    def has_redshifts(self) -> bool:
        return any("redshift" in self._stated.get(object_key(name), {}) for name in self.names)

    def facts(self, name: str) -> Facts:
        stated = {name: self._stated.get(object_key(name), {}) | {"object": name}}
        return gather_facts(name, {"objects": stated}, None, **self.known)

    def job(self, name: str) -> Job:
        columns, rows = self._columns
        own = rows.get(name if self.spectra is None else object_key(name))
        try:
            job = Job(name, self.facts(name), {} if own is None else {key: each[own] for key, each in columns.items()})
            if self.spectra is not None:
                listed = self.spectra.select(name)
                return replace(job, spectra=tuple(_readable(listed)), type=str(listed.index["type"].fillna("").iloc[0]))
        except InputError as error:
            return Job(name, fault=str(error))
        return job if own is not None else Job(name, fault="None of its rows can be used: see `sngrid read --object`.")


def _readable(spectra: Spectra) -> Iterator[Spectrum]:
    """If no spectrum can be read, the first one's error is raised."""
    found = False
    for position in range(len(spectra)):
        with suppress(InputError):
            yield spectra[position]
            found = True
    if not found:
        yield spectra[0]


def plain_tables(*sources: Any) -> list[Table]:
    """Those of the sources that are single tables, or WISeREP's folders, as they were written."""
    tables = []
    for source in (each for given in sources for each in (given if isinstance(given, list | tuple) else [given])):
        folder = isinstance(source, str | Path) and Path(source).is_dir()
        for each in sorted(Path(source).rglob("wiserep_spectra*.csv")) if folder else [source]:
            if isinstance(each, str | Path | pd.DataFrame) or hasattr(each, "colnames"):
                with suppress(InputError):
                    tables.append(plain_table(each))
    return [table for table in tables if table.find("object")]


def read_sample(source: Any, photometry: Any, objects: Any, known: Mapping[str, Any], reading: Any) -> Sample:
    spectral = {name: value for name, value in reading.items() if name in SPECTRAL_OPTIONS}
    found, table = read(source, **(reading if photometry is None else spectral)), None
    if isinstance(found, Spectra):
        names = list({object_key(name): name for name in found.index["object"][::-1]}.values())
        if photometry is not None:
            table = read_photometry(photometry, **{name: reading[name] for name in reading.keys() - spectral.keys()})
    elif found.attrs["kind"] != "photometry" or photometry is not None:
        wanted = "photometry or spectra" if photometry is None else "spectra, if --photometry is given"
        raise InputError(f"{found.attrs['source']} holds {found.attrs['kind']}; a population takes {wanted}.")
    else:
        table, names = found, found["object"].unique().tolist()
        if found.attrs["left_out"] and "object" not in reading.get("columns", ()):
            # An object whose every row was left out is still listed.
            listed = {object_key(name): name for each in plain_tables(source) for name in each.names()[1] if name}
            names += [listed[key] for key in listed.keys() - set(map(object_key, names))]
    spectra = found if isinstance(found, Spectra) else None
    sample = Sample(sorted(names), table, spectra, None if objects is None else read_objects(objects), known)
    if spectra is None and known["redshift"] is None and not sample.has_redshifts:
        raise InputError(f"No object of {found.attrs['source']} has a redshift. List them in a table for --objects.")
    return sample
