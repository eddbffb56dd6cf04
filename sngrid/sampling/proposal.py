"""A mixture that is close to the posterior, from which nested sampling has little left to do."""

from typing import NamedTuple

import numpy as np

from sngrid.sampling.mixture import Mixture, blend, fit_mixture
from sngrid.sampling.target import Target, effective_size, log_prior, normalised, resample, truncated
from sngrid.sampling.tempering import temper
from sngrid.schema import Array

RUNS, PARTICLES, MOVES = 4, 200, 18  # several small runs find a narrow mode more often than one large one
DRAWS, COMPONENTS = 8000, 20
FEWEST_ROUNDS, MOST_ROUNDS, GOOD_EFFICIENCY = 4, 10, 0.15
PATCHES, PATCH_WIDTH = 4, 0.7


class Proposal(NamedTuple):
    """The mixture, and an estimate of the evidence that errs on the low side, as a check."""

    mixture: Mixture
    log_evidence: float


def log_ratio(target: Target, mixture: Mixture, probits: Array) -> Array:
    """Likelihood times prior over the mixture's density."""
    return target(probits) + log_prior(probits) - mixture.log_density(probits)


def _heaviest(probits: Array, weights: Array) -> Array:
    return probits[np.argsort(weights)[-PATCHES:]]


def _patches(centres: Array, like: Mixture) -> Mixture:
    """Components on the draws that weighed most, where the mixture was too thin (Raftery & Bao 2010)."""
    shape = PATCH_WIDTH**2 * np.tensordot(like.shares, like.covariances, 1)
    return Mixture(np.full(len(centres), 1 / len(centres)), centres, np.repeat(shape[None], len(centres), 0))


def _fitted(probits: Array, weights: Array, effort: int, rng: np.random.Generator) -> Mixture:
    rows, counts = np.unique(resample(weights, 5000 * effort, rng), return_counts=True)
    count = int(np.clip(effective_size(weights) / 100, 4, COMPONENTS * effort**0.5))
    return fit_mixture(probits[rows], counts / counts.sum(), count, rng, 20)


def _adapt(
    target: Target, close: Mixture, wide: Mixture, thin: Array, effort: int, rng: np.random.Generator
) -> Mixture:
    """Rounds of importance sampling weigh and shape the modes.

    `wide` keeps the weights bounded and reaches modes that `close` lacks; `thin` has the first centres of patches.
    """

    def blended() -> Mixture:
        return blend((0.62, close), (0.2, close.widened(1.5)), (0.08, wide), (0.1, _patches(thin, close)))

    batches: list[tuple[Array, Array]] = []
    efficiency = 0.0
    while len(batches) < (FEWEST_ROUNDS if efficiency > GOOD_EFFICIENCY else MOST_ROUNDS):
        mixture = blended()
        draws = mixture.draw(DRAWS * effort, rng)
        batches.append((draws, log_ratio(target, mixture, draws)))
        efficiency = effective_size(normalised(batches[-1][1])) / len(draws)
        thin = np.vstack([thin, _heaviest(*batches[-1])])
        probits, log_weights = map(np.concatenate, zip(*batches, strict=True))
        close = _fitted(probits, truncated(log_weights), effort, rng)
    return blended()


def build_proposal(
    target: Target, effort: int, rng: np.random.Generator, searches: int = RUNS, rough: Target | None = None
) -> Proposal:
    """Independent temperings find the modes, and the mixture adapts to them.

    The first effort searches the `rough` target, if there is one: a cheaper likelihood with nearly the same modes.
    """
    searched = rough if rough is not None and effort == 1 else target

    def fitted(probits: Array, count: int) -> Mixture:
        return fit_mixture(probits, np.full(len(probits), 1 / len(probits)), count, rng, 12)

    runs = [temper(searched, PARTICLES * effort, MOVES, rng) for _ in range(searches)]
    warm = fitted(np.vstack([run.warm for run in runs]), 6)
    close = fitted(np.vstack([run.probits for run in runs]), 10)
    mixture = _adapt(target, close, warm, np.array([run.probits[0] for run in runs]), effort, rng)
    return Proposal(mixture, float(np.median([run.log_evidence for run in runs])) if searched is target else -np.inf)


def repair(target: Target, mixture: Mixture, probits: Array, weights: Array, rng: np.random.Generator) -> Mixture:
    """A better mixture, from weighted draws that found what this one is too thin to sample."""
    softened = normalised(0.5 * np.log(weights + 1e-300))
    return _adapt(target, _fitted(probits, softened, 1, rng), mixture, _heaviest(probits, weights), 1, rng)
