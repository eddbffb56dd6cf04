"""The likelihood of a population, from draws made under the priors of the single fits (Mandel et al. 2019).

Each supernova gives the mean weight of its posterior's draws. It is divided by the mean weight of the injections that
the survey would have found at its distance, so no rate or distribution of redshifts is assumed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit

from sngrid.inference.target import Values
from sngrid.population.model import LANES, Population
from sngrid.schema import Array

LEAST_INJECTIONS = 4  # effective ones an object, below which the selection term is noise (Farr 2019)


@njit(cache=True, fastmath=True, error_model="numpy")
def _sums(tables: tuple[Array, ...], cells: Array, starts: Array) -> Array:
    """The weights' sum over each set of draws, for each lane. Only with its rows named is the last loop vectorised."""
    sums, count = np.zeros((starts.size - 1, LANES), np.float32), len(tables)
    ones, product = np.ones(LANES, np.float32), np.empty(LANES, np.float32)
    for group in range(starts.size - 1):
        total = sums[group]
        for draw in range(starts[group], starts[group + 1]):
            at = cells[draw]
            first = tables[0][at[0]]
            second = tables[1 % count][at[1 % count]] if count > 1 else ones
            rest = tables[2 % count][at[2 % count]] if count > 2 else ones
            for factor in range(3, count):
                more = tables[factor][at[factor]]
                for lane in range(product.size):
                    product[lane] = rest[lane] * more[lane]
                rest = product
            for lane in range(first.size):
                total[lane] += first[lane] * second[lane] * rest[lane]
    return sums


class Noise(NamedTuple):
    """The Monte Carlo variance that each set of draws adds to ln L, and to its changes over the posterior."""

    level: Array
    shape: Array
    weights: Array
    """Of every draw, averaged over the populations; each set's sum to one."""


@dataclass(frozen=True)
class Draws:
    """Sets of draws, end to end. Each set's mean weight enters the likelihood to its `power`."""

    cells: Array
    starts: Array
    powers: Array

    @classmethod
    def of_objects(cls, cells: Sequence[Array]) -> "Draws":
        return cls(np.concatenate(cells), np.cumsum([0, *map(len, cells)]), np.ones(len(cells)))

    @classmethod
    def of_injections(cls, cells: Sequence[Array], objects: Iterable[int]) -> "Draws":
        """Each set was found at the distance of so many `objects`."""
        return cls(np.concatenate(cells), np.cumsum([0, *map(len, cells)]), -np.fromiter(objects, float))

    def log_likelihood(self, tables: tuple[Array, ...]) -> Array:
        """A population that too few injections represent is penalised, or the sampler would find peaks of the noise."""
        sums, sizes = _sums(tables, self.cells, self.starts).astype(float) + 1e-30, np.diff(self.starts)
        total = self.powers @ np.log(sums) - self.powers @ np.log(sizes)
        if self.powers[0] < 0:
            squares = _sums(tuple(np.square(np.maximum(table, 1e-6)) for table in tables), self.cells, self.starts)
            variance = self.powers**2 @ np.minimum(squares / sums**2, 1)
            total -= np.maximum(variance + self.powers.sum() / LEAST_INJECTIONS, 0)
            total[(sums < 1e-3).any(0)] -= 1e6  # none at all
        return total

    def noise(self, tables: tuple[Array, ...]) -> Noise:
        """For populations drawn from the posterior."""
        (level, shape), mean = np.empty((2, self.powers.size)), np.empty(len(self.cells), np.float32)
        for group, (start, end) in enumerate(zip(self.starts, self.starts[1:], strict=False)):
            weights = np.prod([table[cells] for table, cells in zip(tables, self.cells[start:end].T, strict=True)], 0)
            weights += np.float32(1e-30)
            weights /= weights.sum(0)
            mean[start:end] = weights.mean(1)
            square = np.vdot(weights, weights) / weights.shape[1]
            level[group], shape[group] = square - 1 / (end - start), square - mean[start:end] @ mean[start:end]
        return Noise(level.clip(0) * self.powers**2, shape.clip(0) * self.powers**2, mean)


def log_likelihood(population: Population, parts: Sequence[Draws], hyper: Values) -> Array:
    """Relative to that of a population that follows the priors of the single fits."""
    blocks = [sum(part.log_likelihood(tables) for part in parts) for tables in population.tables(hyper)]
    return np.concatenate(blocks)[: len(next(iter(hyper.values())))]
