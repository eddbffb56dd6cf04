"""A mixture close to a population's posterior, by rounds of tempered importance sampling.

These posteriors are smooth and have one mode, so this takes a fifth of the calls of the single fits' search.
"""

import numpy as np
from scipy.special import ndtr

from sngrid.sampling.mixture import Mixture, blend, fit_mixture
from sngrid.sampling.proposal import Proposal, build_proposal, log_ratio
from sngrid.sampling.target import Target, Values, effective_size, log_mean, normalised, truncated
from sngrid.schema import Array

ROUND, MOST_ROUNDS, FEWEST_POOLED, MOST_POOLED = 2048, 40, 3, 10
SURVIVAL, GOOD_EFFICIENCY = 0.1, 0.25


def _around(probits: Array, weights: Array, fewest: int, rng: np.random.Generator) -> Mixture:
    close = fit_mixture(probits, weights, int(np.clip(effective_size(weights) / 250, fewest, 12)), rng, 12)
    return blend((0.7, close), (0.25, close.widened(1.4)), (0.05, close.widened(2.2)))


def _first_mixture(target: Target, start: Values | None, rng: np.random.Generator) -> Mixture:
    if start is None:
        return Mixture(np.ones(1), np.zeros((1, len(target.free))), np.eye(len(target.free))[None])
    steps = np.linspace(-6, 6, 1201)
    columns = [np.interp(start[name], target.priors[name].quantile(ndtr(steps)), steps) for name in target.free]
    return _around(np.column_stack(columns), normalised(np.zeros(len(columns[0]))), 1, rng)


def _tempered(ratios: Array) -> Array:
    """Weights to the highest power that leaves enough of the draws."""
    tried = (normalised(power * ratios) for power in (*np.geomspace(1, 1e-7, 70), 0))
    return next(each for each in tried if effective_size(each) > SURVIVAL * ratios.size)


def search(target: Target, effort: int, rng: np.random.Generator, start: Values | None = None) -> Proposal:
    """From the prior, or from the draws of a posterior like this one. With more effort, the single fits' search."""
    if effort > 1:
        return build_proposal(target, 1, rng)
    mixture, efficiency = _first_mixture(target, start, rng), 0.0
    pooled: list[tuple[Array, Array]] = []
    for _ in range(MOST_ROUNDS):
        draws = mixture.draw(ROUND * (2 if pooled else 1), rng)
        ratios = log_ratio(target, mixture, draws)
        efficiency = effective_size(normalised(ratios)) / len(draws)
        if pooled or efficiency > SURVIVAL / 3:  # near the posterior, the rounds are pooled, with their weights capped
            pooled.append((draws, ratios))
            draws, ratios = map(np.concatenate, zip(*pooled, strict=True))
            mixture = _around(draws, truncated(ratios), 2, rng)
        else:
            mixture = _around(draws, _tempered(ratios), 1, rng)
        if len(pooled) >= (FEWEST_POOLED if efficiency > GOOD_EFFICIENCY else MOST_POOLED):
            break
    return Proposal(mixture, log_mean(ratios))
