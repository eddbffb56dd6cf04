"""A population: the priors of the single fits, the distributions that replace them, and their hyperparameters."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sngrid.inference.priors import Prior, choose_priors, make_prior, whole_range
from sngrid.inference.target import Values
from sngrid.population.distributions import CELLS, Distribution, cell_edges, choose_distributions
from sngrid.schema import Array, Parameter

LANES = 64  # populations weighed at once: enough for vector instructions, with tables that stay in the cache


@dataclass(frozen=True)
class Population:
    """`priors` are those of the model's parameters in every single fit."""

    priors: dict[str, Prior]
    distributions: list[Distribution]
    hyperpriors: dict[str, Prior]
    units: dict[str, str]
    cells: int = CELLS

    @classmethod
    def of(
        cls,
        parameters: Iterable[Parameter],
        priors: Mapping[str, Any],
        distributions: Mapping[Any, Any] | None = None,
        others: Iterable[Parameter] = (),
        cells: int = CELLS,
    ) -> "Population":
        """`priors` may name the model's parameters, hyperparameters, and `others`, which are only checked."""
        own = {p: make_prior(priors.get(p.name, whole_range(p)), p) for p in parameters}
        chosen = choose_distributions(own, distributions, cells)
        hyper = {p: prior for each in chosen for p, prior in each.priors.items()}
        every = choose_priors(own | hyper | {p: whole_range(p) for p in others}, priors)
        units = {p.name: p.unit for p in own | hyper}
        return cls({p.name: own[p] for p in own}, chosen, {p.name: every[p.name] for p in hyper}, units, cells)

    @cached_property
    def edges(self) -> dict[str, Array]:
        """Of the cells of each parameter that has a distribution."""
        return {name: cell_edges(self.priors[name], self.cells) for each in self.distributions for name in each.names}

    def locate(self, values: Values) -> Array:
        """The cell of each draw, over (draw, distribution)."""
        place = {name: np.searchsorted(edges[1:-1], values[name]) for name, edges in self.edges.items()}
        columns = [
            np.ravel_multi_index([place[name] for name in each.names], (self.cells,) * len(each.names))
            for each in self.distributions
        ]
        return np.column_stack(columns).astype(np.uint16)

    def tables(self, hyper: Values) -> Iterator[tuple[Array, ...]]:
        """Each distribution's weights, for `LANES` populations at a time. The last block is filled up with repeats."""
        count = len(next(iter(hyper.values())))
        for start in range(0, count, LANES):
            rows = np.arange(start, start + LANES) % count
            block = {name: column[rows] for name, column in hyper.items()}
            yield tuple(np.ascontiguousarray(each.weights(block)) for each in self.distributions)

    def shares(self, hyper: Values) -> dict[str, Array]:
        """The share of the population in each cell of each parameter, over (cell, sample)."""
        found = {}
        for each in self.distributions:
            weights = each.weights(hyper).reshape(*[self.cells] * len(each.names), -1)
            for axis, name in enumerate(each.names):
                found[name] = weights.mean(tuple({*range(len(each.names))} - {axis})) / self.cells
        return found

    def draw_prior(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        return {name: prior.quantile(rng.random(count)) for name, prior in self.priors.items()}

    def draw(self, hyper: Mapping[str, float], count: int, rng: np.random.Generator) -> dict[str, Array]:
        """Stars of the population that has these hyperparameters."""
        stars = self.draw_prior(count, rng)
        for each in self.distributions:
            weights = each.weights({name: np.array([value], float) for name, value in hyper.items()})[:, 0]
            flat = rng.choice(weights.size, count, p=weights.astype(float) / weights.sum(dtype=float))
            for name, cell in zip(each.names, np.unravel_index(flat, (self.cells,) * len(each.names)), strict=True):
                stars[name] = self.priors[name].quantile((cell + rng.random(count)) / self.cells)
        return stars
