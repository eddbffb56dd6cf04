"""The hierarchical fit, repeated with more draws and injections until their Monte Carlo errors are small."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sngrid.errors import InputError
from sngrid.inference.facts import Facts
from sngrid.population.hierarchy import LARGEST_ERROR, Hierarchy, fit_hierarchy
from sngrid.population.injections import FEWEST_FOUND, FOUND_PER_OBJECT, Survey, shells
from sngrid.population.model import Population
from sngrid.population.reweighting import Draws
from sngrid.schema import Array

ROUNDS, GROWTH = 3, 4
MOST_REFITTED = 0.15  # the share of the objects that one round may fit again


def _noisiest(variance: Array, most: int) -> list[int]:
    """The fewest that hold four fifths of the variance, or `most`."""
    order = np.argsort(-variance, kind="stable")
    return order[: min(most, 1 + np.searchsorted(np.cumsum(variance[order]), 0.8 * variance.sum()))].tolist()


def infer_population(
    population: Population,
    cells: list[Array],
    facts: Sequence[Facts],
    survey: Survey | None,
    seed: int,
    *,
    cosmology: Any = None,
    more_draws: Callable[[list[int]], list[Array]] | None = None,
) -> tuple[Hierarchy, int]:
    """The posterior, and how many injections were found. `more_draws` gives new cells for the objects at some places.

    Each shell's injections explode in the place of its middle object.
    """
    groups, rng = [] if survey is None else shells(facts, cosmology), np.random.default_rng([seed, 2])
    wanted = [max(FOUND_PER_OBJECT * group.size, FEWEST_FOUND) for group in groups]
    found, short, refitted = [cells[0][:0]] * len(groups), list(range(len(groups))), np.zeros(len(cells), bool)
    for remaining in reversed(range(ROUNDS)):
        for shell in short:
            assert survey is not None
            middle = facts[groups[shell][groups[shell].size // 2]]
            found[shell] = np.vstack([found[shell], survey.inject(middle, wanted[shell], cosmology, rng)])
            wanted[shell] *= GROWTH - 1
            if not len(found[shell]):
                raise InputError(
                    f"The selection {survey.selection} finds no simulated supernova at a redshift of "
                    f"{middle.redshift:g}, where the sample has one. It cannot be this survey's."
                )
        injections = Draws.of_injections(found, map(len, groups)) if groups else None
        hierarchy = fit_hierarchy(population, Draws.of_objects(cells), injections, seed)
        large = {kind: hierarchy.noise[kind].shape for kind, error in hierarchy.errors.items() if error > LARGEST_ERROR}
        short = _noisiest(large["selection"], len(groups)) if "selection" in large else []
        variance = large.get("reweighting", np.zeros(len(cells))) * ~refitted
        if not remaining or not (short or (more_draws and variance.any())):
            break
        if more_draws and variance.any():
            places = _noisiest(variance, 1 + int(MOST_REFITTED * len(cells)))
            for place, more in zip(places, more_draws(places), strict=True):
                cells[place], refitted[place] = more, True
    return hierarchy, sum(map(len, found))
