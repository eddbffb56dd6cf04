"""A mixture that is close to the posterior, from which nested sampling has little left to do."""

from typing import NamedTuple

import numpy as np

from sngrid.inference.mixture import Mixture, blend, fit_mixture
from sngrid.inference.target import Target, effective_size, log_mean, log_prior, normalised, resample
from sngrid.inference.tempering import temper
from sngrid.schema import Array

RUNS, PARTICLES, MOVES = 4, 200, 18  # several small runs find a narrow mode more often than one large one
DRAWS, COMPONENTS = 8000, 20
FEWEST_ROUNDS, MOST_ROUNDS, GOOD_EFFICIENCY = 4, 10, 0.15


class Proposal(NamedTuple):
    """The mixture, the effective share of its draws, and the evidence by tempering, as a check."""

    mixture: Mixture
    efficiency: float
    log_evidence: float


def log_ratio(target: Target, mixture: Mixture, probits: Array) -> Array:
    """Likelihood times prior over the mixture's density."""
    return target(probits) + log_prior(probits) - mixture.log_density(probits)


def build_proposal(target: Target, effort: int, rng: np.random.Generator, searches: int = RUNS) -> Proposal:
    """Independent temperings find the modes, and rounds of importance sampling then weigh and shape them."""

    def fitted(probits: Array, count: int) -> Mixture:
        return fit_mixture(probits, np.full(len(probits), 1 / len(probits)), count, rng, 12)

    runs = [temper(target, PARTICLES * effort, MOVES, rng) for _ in range(searches)]
    warm = fitted(np.vstack([run.warm for run in runs]), 6)
    probits = np.vstack([run.probits for run in runs])
    close = fitted(probits, 10)
    batches: list[tuple[Array, Array]] = []
    efficiency = 0.0
    while len(batches) < (FEWEST_ROUNDS if efficiency > GOOD_EFFICIENCY else MOST_ROUNDS):
        # The wide components keep the weights bounded, and reach modes that the temperings lost.
        mixture = blend((0.7, close), (0.2, close.widened(1.5)), (0.1, warm))
        draws = mixture.draw(DRAWS * effort, rng)
        batches.append((draws, log_ratio(target, mixture, draws)))
        efficiency = effective_size(normalised(batches[-1][1])) / len(draws)
        probits, log_weights = map(np.concatenate, zip(*batches, strict=True))
        # Truncating the weights (Ionides 2008) keeps one lucky draw from deciding the fit.
        weights = normalised(np.minimum(log_weights, log_mean(log_weights) + 0.5 * np.log(log_weights.size / 16)))
        rows, counts = np.unique(resample(weights, 5000 * effort, rng), return_counts=True)
        count = int(np.clip(effective_size(weights) / 100, 4, COMPONENTS * effort**0.5))
        close = fit_mixture(probits[rows], counts / counts.sum(), count, rng, 20)
    mixture = blend((0.7, close), (0.23, close.widened(1.5)), (0.07, warm))
    return Proposal(mixture, efficiency, float(np.median([run.log_evidence for run in runs])))
