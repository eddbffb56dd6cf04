"""Sequential Monte Carlo from the prior to the posterior, which finds the modes for the sampler."""

from typing import NamedTuple

import numpy as np

from sngrid.sampling.mixture import fit_mixture
from sngrid.sampling.target import Target, log_mean, log_prior, normalised, resample
from sngrid.schema import Array

SURVIVAL = 0.4  # the effective share of particles that each cooling step keeps
WARM = 0.3  # the power of the likelihood up to which particles count as warm


class Particles(NamedTuple):
    """Probits from the posterior; those of a warmer stage, which still hold the lesser modes; and the evidence."""

    probits: Array
    warm: Array
    log_evidence: float


def _cooling_step(log_likelihood: Array, most: float) -> float:
    steps = most * np.geomspace(1e-12, 1, 13)
    for _ in range(3):
        weights = np.exp(np.maximum(np.outer(steps, log_likelihood - log_likelihood.max()), -50))
        good = max(int(np.sum(weights.sum(1) ** 2 > SURVIVAL * log_likelihood.size * np.sum(weights**2, axis=1))), 1)
        if good == steps.size:
            return float(steps[-1])
        steps = np.geomspace(steps[good - 1], steps[good], 5)
    return float(steps[0])


def _move(
    target: Target, probits: Array, log_likelihood: Array, power: float, moves: int, rng: np.random.Generator
) -> None:
    """Metropolis steps in place: draws from a fitted mixture alternate with differential evolution (ter Braak 2006)."""
    count, size = probits.shape
    mixture, scale = (
        fit_mixture(probits, np.full(count, 1 / count), max(count // 120, 2), rng, 6).widened(1.1),
        size**-0.5,
    )
    for move in range(moves):
        if move % 3 == 0:
            trial = mixture.draw(count, rng)
            odds = mixture.log_density(probits) - mixture.log_density(trial)
        else:
            step = (
                (probits[rng.permutation(count)] - probits[rng.permutation(count)])
                * scale
                * rng.lognormal(0, 0.7, (count, 1))
            )
            trial, odds = probits + step, np.zeros(count)
        trial_likelihood = target(trial)
        odds += power * (trial_likelihood - log_likelihood) + log_prior(trial) - log_prior(probits)
        taken = odds > -rng.exponential(size=count)
        probits[taken], log_likelihood[taken] = trial[taken], trial_likelihood[taken]
        scale *= np.exp(2 * (taken.mean() - 0.25)) if move % 3 else 1


def temper(target: Target, count: int, moves: int, rng: np.random.Generator) -> Particles:
    """Raise the likelihood's power from 0 to 1, with `count` particles that make `moves` steps at each stage."""
    probits = rng.standard_normal((4 * count, len(target.free)))
    log_likelihood, power, log_evidence, warm = target(probits), 0.0, 0.0, probits[:count]
    while power < 1:
        step = _cooling_step(log_likelihood, 1 - power)
        weights = normalised(step * log_likelihood)
        power, log_evidence = (
            1.0 if step >= 1 - power - 1e-12 else power + step,
            log_evidence + log_mean(step * log_likelihood),
        )
        rows = resample(weights, count, rng)
        probits, log_likelihood = probits[rows], log_likelihood[rows]
        _move(target, probits, log_likelihood, power, moves, rng)
        warm = probits if power < WARM else warm
    return Particles(probits, warm, log_evidence)
