"""The likelihood of a population, from draws made under the priors of the single fits (Mandel et al. 2019).

Each supernova gives the mean weight of its posterior's draws. It is divided by the mean weight of the injections that
the survey would have found at its distance, so no rate or distribution of redshifts is assumed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from sngrid.population.model import LANES, Population
from sngrid.sampling.target import Values
from sngrid.schema import Array

LEAST_INJECTIONS = 4  # effective ones an object, below which the selection term is noise (Farr 2019)


@njit(cache=True, fastmath=True, error_model="numpy")
def _sums(tables: tuple[Array, ...], cells: Array, counts: Array, starts: Array) -> Array:
    """The weights' sum over each set of draws, for each lane. Only with its rows named is the last loop vectorised."""
    sums, count = np.zeros((starts.size - 1, LANES), np.float32), len(tables)
    ones, product = np.ones(LANES, np.float32), np.empty(LANES, np.float32)
    for group in range(starts.size - 1):
        total = sums[group]
        for draw in range(starts[group], starts[group + 1]):
            at, own = cells[draw], counts[draw]
            first = tables[0][at[0]]
            second = tables[1 % count][at[1 % count]] if count > 1 else ones
            rest = tables[2 % count][at[2 % count]] if count > 2 else ones
            for factor in range(3, count):
                more = tables[factor][at[factor]]
                for lane in range(product.size):
                    product[lane] = rest[lane] * more[lane]
                rest = product
            for lane in range(first.size):
                total[lane] += first[lane] * second[lane] * rest[lane] * own
    return sums


class Injections(NamedTuple):
    """The cells of those that were found of so many `tried`, and how many stars of the priors each counts for."""

    cells: Array
    counts: Array
    tried: int

    @classmethod
    def drawn_with(cls, weights: Sequence[Array], cells: Array, chances: Array | float, tried: int) -> "Injections":
        """From stars of `Population.draw`, each of which is kept with some chance."""
        likelier = np.prod([each[own] / each.mean() for each, own in zip(weights, cells.T, strict=True)], axis=0)
        return cls(cells, chances / likelier, tried)


class Noise(NamedTuple):
    """The Monte Carlo variance that each set of draws adds to ln L, and to its changes over the posterior."""

    level: Array
    shape: Array
    weights: list[Array]
    """For each set, those of its draws, averaged over the populations. They sum to one."""


@dataclass(frozen=True)
class Draws:
    """Sets of draws, end to end. Each set's summed weight, over its `size`, enters the likelihood to its `power`."""

    cells: Array
    counts: Array
    starts: Array
    sizes: Array
    powers: Array

    @classmethod
    def of_objects(cls, cells: Sequence[Array]) -> "Draws":
        sizes = np.array([*map(len, cells)])
        starts = np.append(0, sizes.cumsum())
        return cls(np.concatenate(cells), np.ones(starts[-1], np.float32), starts, sizes, np.ones(len(cells)))

    @classmethod
    def of_injections(cls, found: Sequence[Injections], objects: Iterable[int]) -> "Draws":
        """Each set was made at the distance of so many `objects`."""
        cells, counts, tried = zip(*found, strict=True)
        starts, powers = np.cumsum([0, *map(len, cells)]), -np.fromiter(objects, float)
        return cls(np.concatenate(cells), np.concatenate(counts, dtype=np.float32), starts, np.array(tried), powers)

    def log_likelihood(self, tables: tuple[Array, ...]) -> Array:
        sums = _sums(tables, self.cells, self.counts, self.starts).astype(float) + 1e-30
        total = self.powers @ np.log(sums) - self.powers @ np.log(self.sizes)
        return total if self.powers[0] > 0 else total - self._penalty(tables, sums)

    def _penalty(self, tables: tuple[Array, ...], sums: Array) -> Array:
        """On a population that too few injections represent, or the sampler would find peaks of the noise."""
        squared = tuple(np.square(np.maximum(table, 1e-6)) for table in tables)
        squares = _sums(squared, self.cells, self.counts**2, self.starts)
        variance = self.powers**2 @ np.minimum(squares / sums**2, 1)
        return np.maximum(variance + self.powers.sum() / LEAST_INJECTIONS, 0) + 1e6 * (sums < 1e-6).any(0)

    def noise(self, tables: tuple[Array, ...]) -> Noise:
        """For populations drawn from the posterior."""
        (squares, shape), mean = np.empty((2, self.powers.size)), np.empty(len(self.cells), np.float32)
        for group, own in enumerate(map(slice, self.starts, self.starts[1:])):
            weights = self.counts[own, None]
            for table, cells in zip(tables, self.cells[own].T, strict=True):
                weights = table[cells] * weights
            weights += np.float32(1e-30)
            weights /= weights.sum(0, dtype=float).astype(np.float32)
            mean[own] = weights.mean(1)
            squares[group] = np.vdot(weights, weights) / weights.shape[1]
            shape[group] = squares[group] - mean[own] @ mean[own]
        level = (squares - 1 / self.sizes).clip(0)
        return Noise(level * self.powers**2, shape.clip(0) * self.powers**2, np.split(mean, self.starts[1:-1]))


def log_likelihood(population: Population, parts: Sequence[Draws], hyper: Values) -> Array:
    """Relative to that of a complete sample of a population that follows the priors of the single fits."""
    blocks = [sum(part.log_likelihood(tables) for part in parts) for tables in population.tables(hyper)]
    return np.concatenate(blocks)[: len(next(iter(hyper.values())))]
