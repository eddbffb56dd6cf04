"""The keyword options that `fit_spectrum` and `fit_distance` share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from sngrid.errors import InputError, unknown_name
from sngrid.models.spectrum import TIME, VELOCITY, SpectrumEmulator
from sngrid.registry import load_model
from sngrid.schema import in_unit
from sngrid.terms.spectra.binning import TELLURIC

MEDIA = ("air", "vacuum")


@dataclass(frozen=True)
class Setup:
    """The docstring of `fit_spectrum` explains each."""

    objects: Any = None
    redshift: float | None = None
    mw_ebv: float | None = None
    host_ebv: Any = None
    explosion_time: Any = None
    model: Any = "sobolev-spectrum"
    priors: Mapping[str, Any] = field(default_factory=dict)
    dust_law: str | None = None
    rv: float = 3.1
    masks: Iterable[Any] = ()
    telluric: bool = True
    resolution: float | None = None
    medium: str | None = None
    object: str | None = None
    frame: str | None = None
    dereddened: bool | None = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    photometry_reading: Mapping[str, Any] = field(default_factory=dict)
    most_calls: int | None = None

    @classmethod
    def checked(cls, options: Mapping[str, Any]) -> Setup:
        """None stands for the default."""
        known = [option.name for option in fields(cls)]
        for name in options.keys() - known:
            raise unknown_name("option", name, known)
        setup = cls(**{name: value for name, value in options.items() if value is not None})
        if setup.medium not in (None, *MEDIA):
            raise unknown_name("medium", str(setup.medium), MEDIA)
        for name, least in (("resolution", 30), ("most_calls", 1)):
            if (value := getattr(setup, name)) is not None and not least <= in_unit(value, "", name) < np.inf:
                raise InputError(f"{name} must be {least} or more, not {value}.")
        return setup

    def masked(self) -> tuple[tuple[float, float], ...]:
        """The ranges of observed wavelength to leave out. Each of `masks` is a pair, or text such as `6550,6600`."""
        masks = []
        for mask in [self.masks] if isinstance(self.masks, str) else self.masks:
            parts = re.split(r"\s*[-,:]\s*", mask) if isinstance(mask, str) else mask
            ends = in_unit(parts, "Angstrom", "A mask's end")
            if ends.shape != (2,) or not ends[0] < ends[1]:
                raise InputError(f"A mask is two observed wavelengths in Å, the shorter first, not {mask!r}.")
            masks.append((float(ends[0]), float(ends[1])))
        return (*(TELLURIC if self.telluric else ()), *masks)


def spectral_model(model: Any) -> SpectrumEmulator:
    """An emulator, or the one of that name, if it can fit spectra."""
    emulator = model if hasattr(model, "metadata") else load_model(model)
    if not isinstance(emulator, SpectrumEmulator) or not {VELOCITY, TIME} <= {p.name for p in emulator.parameters}:
        raise InputError(f"{emulator.metadata['name']} is not a model of spectra that varies {VELOCITY} and {TIME}.")
    return emulator
