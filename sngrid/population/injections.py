"""Many simulated supernovae through a survey's visits, noise and selection."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sngrid.emulators.lightcurve import LightCurveEmulator
from sngrid.inference.facts import Facts
from sngrid.inference.likelihood import MAGNITUDES
from sngrid.inference.model_error import model_basis
from sngrid.inference.observer import Observer
from sngrid.inference.points import rest_wavelengths
from sngrid.inference.priors import Prior
from sngrid.inference.scatter import PREFIX, SCATTER
from sngrid.inference.target import Values
from sngrid.physics.filters import load_filter
from sngrid.population.cadence import AFTER, Windows
from sngrid.population.model import Population
from sngrid.population.observing import flux_error
from sngrid.population.selection import Selection
from sngrid.schema import Array

MODEL_ERROR = 0.1  # magnitudes by which a simulated supernova strays from the model, as real ones do
BLOCK = 1000
SHELL = 0.15  # magnitudes of distance and Galactic dust, within which objects share injections
FOUND_PER_OBJECT, FEWEST_FOUND, TRIES_PER_FOUND = 200, 2000, 20


class Found(NamedTuple):
    """The supernovae that a survey keeps: their parameters, their window, and µJy over (supernova, visit)."""

    values: dict[str, Array]
    window: Array
    flux: Array
    error: Array


@dataclass(frozen=True)
class Survey:
    """Light curves are computed on so many `knots` in time, and read between them at each visit."""

    emulator: LightCurveEmulator
    population: Population
    selection: Selection
    windows: Windows
    host: Prior
    knots: int = 40

    def with_grid_values(self, stars: Values, rng: np.random.Generator) -> dict[str, Array]:
        """Add the mass and energy of the grid's model that has each star's light curve: see inference/scatter.py."""
        values = dict(stars)
        for p in self.emulator.parameters:
            if p.name in SCATTER and p.low > 0 and not self.population.priors[p.name].fixed:
                span = np.log(p.high / p.low)
                moved = rng.normal(np.log(stars[p.name] / p.low), SCATTER[p.name])
                values[PREFIX + p.name] = p.low * np.exp(span - abs(moved % (2 * span) - span))
        return values

    def find(self, stars: Values, redshift: float, mw_ebv: float, rng: np.random.Generator) -> Iterator[Found]:
        """In blocks. The stars have the model's parameters and a `distance`."""
        windows, last = self.windows, min(AFTER, self.emulator.time[-1])
        days = last * np.linspace(0, 1, self.knots) ** 2
        points = pd.DataFrame({"mjd": days}).merge(pd.DataFrame({"filter": windows.filters}), how="cross")
        observer = Observer(self.emulator, points.assign(band=""), redshift, mw_ebv, (self.host.low, self.host.high))
        basis = model_basis(observer.time, points["filter"].to_numpy(str), rest_wavelengths(points, redshift))
        basis = (basis.T * MODEL_ERROR / MAGNITUDES).astype(np.float32)
        span, counted = self.emulator.wavelength[[0, -1]] * (1 + redshift), self.selection.counted(windows.filters)
        covered = np.array([load_filter(name).coverage(*span) >= 0.98 for name in windows.filters])
        for start in range(0, len(stars["distance"]), BLOCK):
            values = self.with_grid_values({name: each[start : start + BLOCK] for name, each in stars.items()}, rng)
            count = len(values["distance"])
            values["host_ebv"], window = (
                self.host.quantile(rng.random(count)),
                rng.integers(len(windows.day), size=count),
            )
            inputs = {name: values.get(PREFIX + name, each) for name, each in values.items()}
            log = observer.log_values(inputs | {"explosion_time": np.zeros(count)})
            curves = np.exp(np.maximum(log, -30) + rng.standard_normal((count, len(basis)), np.float32) @ basis)
            day, band = windows.day[window].astype(np.float32), windows.band[window]
            flux = _between_knots(curves, np.sqrt(np.fmax(day, 0) / last), band, len(windows.filters))
            flux[~(day <= last) | ~covered[band]] = np.nan
            error = flux_error(flux, windows.depth[window].astype(np.float32))
            flux += error * rng.standard_normal(flux.shape, np.float32)
            kept = self.selection.keeps(flux, error, counted[band])
            yield Found({name: each[kept] for name, each in values.items()}, window[kept], flux[kept], error[kept])

    def inject(self, facts: Facts, wanted: int, cosmology: Any, rng: np.random.Generator) -> Array:
        """The cells of about so many stars of the priors that would be found in an object's place."""
        found, count, tried = [], wanted, 0
        while count > 0:
            stars = self.population.draw_prior(count, rng)
            stars["distance"] = facts.distance_prior(cosmology).quantile(rng.random(count))
            blocks = self.find(stars, facts.redshift or 0.0, facts.mw_ebv or 0.0, rng)
            found += [self.population.locate(block.values) for block in blocks]
            tried, have = tried + count, sum(map(len, found))
            count = min(wanted * tried // max(have, 1), wanted * TRIES_PER_FOUND) - tried if have < 0.9 * wanted else 0
        return np.concatenate(found)


def _between_knots(curves: Array, place: Array, band: Array, bands: int) -> Array:
    """`curves` is over (supernova, knot and band); `place` runs from 0 at the first knot to 1 at the last."""
    steps = curves.shape[1] // bands - 1
    place = np.minimum(place * np.float32(steps), np.float32(steps - 1e-3))
    below = np.floor(place)
    index = below.astype(np.intp) * bands + band + np.arange(0, curves.size, curves.shape[1])[:, None]
    first = curves.take(index)
    return first + (curves.take(index + bands) - first) * (place - below)


def shells(facts: Sequence[Facts], cosmology: Any) -> list[Array]:
    """The objects in groups that a survey sees equally well, each from near to far."""
    known = {each: float(each.distance_prior(cosmology).quantile(np.array(0.5))) for each in set(facts)}
    dimming = np.array([5 * np.log10(known[each]) + 2.5 * (each.mw_ebv or 0) for each in facts])
    order = np.argsort(dimming, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(dimming[order] // SHELL)) + 1)
