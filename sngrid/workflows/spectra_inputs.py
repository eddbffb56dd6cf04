"""From a user's spectra, photometry and options to the epochs and priors of a fit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from sngrid.emulators.spectrum import TIME, VELOCITY, SpectrumEmulator
from sngrid.errors import InputError, unknown_name
from sngrid.inference.facts import EXPLOSION_TIME, HOST_EBV, Facts, gather_facts
from sngrid.inference.priors import Prior, make_prior, whole_range
from sngrid.inference.spectra.anchors import anchors_at
from sngrid.inference.spectra.binning import TELLURIC, Sightline, bin_spectrum
from sngrid.inference.spectra.fitting import continuum_divided
from sngrid.inference.spectra.likelihood import DISCREPANCY, Epoch
from sngrid.observations.collection import Spectra
from sngrid.observations.reading import read_objects, read_photometry, read_spectra
from sngrid.observations.vocabulary import object_key
from sngrid.registry import load_model
from sngrid.schema import Parameter, in_unit

AMPLITUDE = Parameter(DISCREPANCY, "", 0.001, 1.0, log=True)


@dataclass(frozen=True)
class Setup:
    """The keyword options that `fit_spectrum` and `fit_distance` share."""

    objects: Any = None
    """A table of redshifts, reddenings and explosion windows. Its distances are never used."""
    redshift: float | None = None
    mw_ebv: float | None = None
    host_ebv: Any = None
    explosion_time: Any = None
    model: Any = "sobolev-spectrum"
    priors: Mapping[str, Any] = field(default_factory=dict)
    dust_law: str | None = None
    """By default `f99`, or `ccm89` for the published methods."""
    rv: float = 3.1
    masks: Iterable[Any] = ()
    """Ranges of observed wavelength to leave out, in Å, as pairs or as text such as `6550,6600`."""
    telluric: bool = True
    """Whether to mask the strong telluric bands."""
    resolution: float | None = None
    medium: str | None = None
    """`air` or `vacuum`, if not what the file says."""
    object: str | None = None
    frame: str | None = None
    dereddened: bool | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    """Other options of `read_spectra`."""
    photometry_reading: Mapping[str, Any] = field(default_factory=dict)
    """Options of `read_photometry`, such as `bands` and `filters`."""

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Setup:
        """None stands for the default."""
        known = [option.name for option in fields(cls)]
        for name in options.keys() - known:
            raise unknown_name("option", name, known)
        setup = cls(**{name: value for name, value in options.items() if value is not None})
        if setup.medium not in (None, "air", "vacuum"):
            raise unknown_name("medium", str(setup.medium), ("air", "vacuum"))
        if setup.resolution is not None and not 30 <= setup.resolution < np.inf:
            raise InputError(
                f"The resolution is λ over the width of a narrow line, 30 or more, not {setup.resolution}."
            )
        return setup


@dataclass
class Observed:
    """One supernova's usable epochs, by date, and what became of its other spectra."""

    name: str
    model: SpectrumEmulator
    facts: Facts
    sightline: Sightline
    explosion: Prior | None
    """None if nothing was stated."""
    first_detection: float
    epochs: list[Epoch] = field(default_factory=list)
    left_out: list[dict[str, Any]] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    @property
    def times(self) -> Parameter:
        """The model's range of phase."""
        return next(p for p in self.model.parameters if p.name == TIME)

    def leave_out(self, source: str, mjd: float, reason: str) -> None:
        """Record why a spectrum is not used."""
        self.left_out.append({"file": source, "mjd": mjd if np.isfinite(mjd) else None, "reason": reason})

    def keep(self, reasons: list[str | None]) -> list[bool]:
        """Leave out each epoch that has a reason. Some must remain."""
        for epoch, reason in zip(self.epochs, reasons, strict=True):
            if reason:
                self.leave_out(epoch.source, epoch.mjd, reason)
        self.epochs = [epoch for epoch, reason in zip(self.epochs, reasons, strict=True) if not reason]
        if not self.epochs:
            listed = "".join(f"\n  {row['file']}: {row['reason']}" for row in self.left_out[:20])
            raise InputError(f"No spectrum of {self.name} can be used:{listed}")
        return [not reason for reason in reasons]

    def phase_fault(self, mjd: float, earliest: float, latest: float) -> str | None:
        """The reason, if every explosion from `earliest` to `latest` puts this date outside the model's phases."""
        most, least = (mjd - np.array([earliest, latest])) / (1 + self.sightline.redshift)
        if most < self.times.low or least > self.times.high:
            days = most if most < self.times.low else least
            limits = f"{self.times.low:g} to {self.times.high:g}"
            return f"outside the model's phases: at day {days:.1f}, and the model has {limits}"
        return None

    def default_priors(self) -> dict[Parameter, Prior]:
        """Those of the model's parameters, the host's dust and the discrepancy."""
        priors = {parameter: whole_range(parameter) for parameter in (*self.model.parameters, AMPLITUDE)}
        return priors | {HOST_EBV: self.facts.host_prior()}


def _masks(setup: Setup) -> tuple[tuple[float, float], ...]:
    masks = []
    for mask in [setup.masks] if isinstance(setup.masks, str) else setup.masks:
        ends = in_unit(re.split(r"\s*[-,:]\s*", mask) if isinstance(mask, str) else mask, "Angstrom", "A mask's end")
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise InputError(f"A mask is two observed wavelengths in Å, the shorter first, not {mask!r}.")
        masks.append((float(ends[0]), float(ends[1])))
    return (*(TELLURIC if setup.telluric else ()), *masks)


def _spectral_model(model: Any) -> SpectrumEmulator:
    emulator = model if hasattr(model, "metadata") else load_model(model)
    if not isinstance(emulator, SpectrumEmulator) or not {VELOCITY, TIME} <= {p.name for p in emulator.parameters}:
        raise InputError(f"{emulator.metadata['name']} is not a model of spectra that varies {VELOCITY} and {TIME}.")
    return emulator


def _own_photometry(source: Any, name: str, setup: Setup) -> pd.DataFrame:
    """A file of one object is taken at its word, since such files are often named for their folder."""
    table = read_photometry(source, **setup.photometry_reading)
    names = [str(other) for other in table["object"].unique()]
    own = names if len(names) == 1 else [other for other in names if object_key(other) == object_key(name)]
    if not own:
        raise InputError(f"{table.attrs['source']}: {unknown_name('object', name, names[:30])}")
    table = table[table["object"].isin(own)]
    table.attrs = table.attrs | {"objects": {name: table.attrs["objects"].get(own[0], {})}}
    return table


def _facts(name: str, spectra: Spectra, photometry: pd.DataFrame | None, setup: Setup) -> Facts:
    stated = {} if photometry is None else dict(photometry.attrs["objects"][name])
    stated |= {key: value for key, value in spectra.attrs["objects"].get(name, {}).items() if pd.notna(value)}
    objects = None if setup.objects is None else read_objects(setup.objects)
    options = {key: getattr(setup, key) for key in ("redshift", "mw_ebv", "host_ebv", "explosion_time")}
    return replace(gather_facts(name, {"objects": {name: stated}}, objects, **options), distance=None)


def observe(source: Any, photometry: Any, setup: Setup, dust_law: str) -> Observed:
    """Read and bin what can be used. `dust_law` is the method's default."""
    reading = {key: value for key in ("object", "frame", "dereddened") if (value := getattr(setup, key)) is not None}
    spectra, model = read_spectra(source, **{**setup.reading, **reading}), _spectral_model(setup.model)
    names = list({object_key(name): name for name in spectra.index["object"]}.values())
    if len(names) != 1:
        raise InputError(
            f"{spectra.attrs['source']} holds {len(names)} objects ({', '.join(names[:8])}). Choose one with --object."
        )
    table = None if photometry is None else _own_photometry(photometry, names[0], setup)
    facts = _facts(names[0], spectra, table, setup)
    if facts.redshift is None and (table is not None or spectra[0].frame != "rest"):
        raise InputError(f"The redshift of {names[0]} is not known. Give --redshift, or --objects.")
    sightline = Sightline(
        facts.redshift or 0.0,
        facts.mw_ebv or 0.0,
        setup.dust_law or dust_law,
        setup.rv,
        _masks(setup),
        setup.resolution,
    )
    sightline.host_depth(model.wavelength)  # a bad law is an error, not a reason to leave spectra out
    stated = setup.priors.get("explosion_time", facts.explosion_time)
    seen = (
        [] if table is None else table["mjd"][~table["upper_limit"] & (table["flux_ujy"] > 5 * table["flux_err_ujy"])]
    )
    explosion = None if stated is None else make_prior(stated, EXPLOSION_TIME)
    observed = Observed(names[0], model, facts, sightline, explosion, min(seen, default=np.inf))
    if any(
        re.match(r"(?i)(?!(sn|type)?\s*(ii(?!n)|$|unknown|other))", str(kind))
        for kind in spectra.index["type"].fillna("")
    ):
        observed.flags.append("listed_as_another_type")
    for position in np.argsort(spectra.index["mjd"].to_numpy(float), kind="stable"):
        try:
            observed.epochs.append(_epoch(spectra, position, table, observed, setup))
        except InputError as error:
            row = spectra.index.iloc[position]
            observed.leave_out(str(row["file"]), float(row["mjd"]), str(error))
    observed.keep([None] * len(observed.epochs))
    return observed


def _epoch(spectra: Spectra, position: int, photometry: pd.DataFrame | None, observed: Observed, setup: Setup) -> Epoch:
    spectrum, model, sightline = spectra[position], observed.model, observed.sightline
    if np.isnan(spectrum.mjd) and (len(spectra) > 1 or photometry is not None or setup.explosion_time is not None):
        raise InputError("it has no date: list it in a table with the columns object, file and mjd")
    if observed.explosion and (
        fault := observed.phase_fault(spectrum.mjd, *observed.explosion.quantile(np.array([0.05, 0.95])))
    ):
        raise InputError(fault)
    binned = bin_spectrum(replace(spectrum, medium=setup.medium or spectrum.medium), sightline, model.wavelength)
    anchors = [] if photometry is None else anchors_at(photometry, spectrum.mjd, sightline.redshift, model.wavelength)
    divided = continuum_divided(binned, float(np.median(spectrum.flux)))
    return Epoch(model, sightline, binned, anchors, spectrum.mjd, spectrum.source, divided)
