"""The posterior of a population's hyperparameters, with its Monte Carlo errors."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sngrid.inference.mixture import Mixture, blend, fit_mixture
from sngrid.inference.proposal import Proposal, build_proposal, log_ratio
from sngrid.inference.results import prior_flags
from sngrid.inference.sampler import Posterior, sample
from sngrid.inference.target import Target, effective_size, log_mean, normalised
from sngrid.population.model import LANES, Population
from sngrid.population.reweighting import Draws, Noise, log_likelihood
from sngrid.schema import Array

LARGEST_ERROR = 0.3
"""The shift that Monte Carlo noise may give a typical hyperparameter, in units of its posterior's width."""
ROUND, MOST_ROUNDS, MOST_POOLED = 2048, 40, 10
SURVIVAL, GOOD_EFFICIENCY = 0.1, 0.25


def _propose(target: Target, effort: int, rng: np.random.Generator) -> Proposal:
    """Rounds of tempered importance sampling: on these smooth posteriors, a fifth of the single fits' calls."""
    if effort > 1:
        return build_proposal(target, 1, rng)
    size, efficiency = len(target.free), 0.0
    mixture = Mixture(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
    warm: list[tuple[Array, Array]] = []
    for _ in range(MOST_ROUNDS):
        draws = mixture.draw(ROUND * (2 if warm else 1), rng)
        ratios = log_ratio(target, mixture, draws)
        efficiency = effective_size(normalised(ratios)) / len(draws)
        if warm or efficiency > SURVIVAL / 3:  # near the posterior, the rounds are pooled, with their weights capped
            warm.append((draws, ratios))
            draws, ratios = map(np.concatenate, zip(*warm, strict=True))
            weights = normalised(np.minimum(ratios, log_mean(ratios) + 0.5 * np.log(ratios.size / 16)))
        else:
            tempered = (normalised(power * ratios) for power in (*np.geomspace(1, 1e-7, 70), 0))
            weights = next(each for each in tempered if effective_size(each) > SURVIVAL * ROUND)
        close = fit_mixture(draws, weights, int(np.clip(effective_size(weights) / 250, 1 + bool(warm), 12)), rng, 12)
        mixture = blend((0.7, close), (0.25, close.widened(1.4)), (0.05, close.widened(2.2)))
        if len(warm) >= (3 if efficiency > GOOD_EFFICIENCY else MOST_POOLED):
            break
    return Proposal(mixture, efficiency, log_mean(ratios))


@dataclass(frozen=True)
class Hierarchy:
    """`noise` is that of the `reweighting` of the objects and, if there are injections, of the `selection`."""

    population: Population
    posterior: Posterior
    noise: dict[str, Noise]

    @property
    def errors(self) -> dict[str, float]:
        """The typical shift of a hyperparameter by each kind of noise, in units of its posterior's width."""
        free = sum(not prior.fixed for prior in self.population.hyperpriors.values())
        errors = {kind: float(np.sqrt(noise.shape.sum() / free)) for kind, noise in self.noise.items()}
        if "selection" in errors:  # near the likelihood's penalty, the posterior itself cannot be trusted to show it
            share = self.noise["selection"].level.sum() / self.noise["reweighting"].level.size
            errors["selection"] = max(errors["selection"], float(np.sqrt(share / 2)))
        return errors

    @property
    def flags(self) -> list[str]:
        """The ends of power laws are left to `limits`."""
        priors = self.population.hyperpriors
        others = [name for name in priors if not name.endswith(("_low", "_high"))]
        flags = [f"monte_carlo_error:{kind}" for kind, error in self.errors.items() if error > LARGEST_ERROR]
        flags += ["not_converged"] * (not self.posterior.converged)
        return flags + prior_flags(self.posterior.samples, priors, others)

    @property
    def log_evidence_error(self) -> float:
        drawn = sum(noise.level.sum() for noise in self.noise.values())
        return float(np.sqrt(self.posterior.log_evidence_error**2 + drawn))

    @property
    def samples(self) -> dict[str, Array]:
        """The hyperparameters, with the weights of bins as shares."""
        samples = dict(self.posterior.samples)
        for each in self.population.distributions:
            if each.form.startswith("binned"):
                total = sum(samples[p.name] for p in each.priors)
                samples |= {p.name: samples[p.name] / total for p in each.priors}
        return samples

    @property
    def limits(self) -> dict[str, dict[str, Any]]:
        """95% limits on those ends of a power law that could as well lie at the edge of the range, or beyond it."""
        limits = {}
        for each in (each for each in self.population.distributions if each.form == "powerlaw"):
            for end, kind, outer in (("low", "upper_limit", 0), ("high", "lower_limit", -1)):
                name = f"{each.names[0]}_{end}"
                prior, draws = self.population.hyperpriors[name], self.posterior.samples[name]
                counts = np.histogram(draws, prior.quantile(np.linspace(0, 1, 21)))[0]
                # Within two sigma of the peak, for a normal posterior.
                if not prior.fixed and counts[outer] > np.exp(-2) * counts.max():
                    limits[name] = {kind: float(np.quantile(draws, 0.05 if outer else 0.95))}
        return limits


def fit_hierarchy(population: Population, objects: Draws, injections: Draws | None, seed: int) -> Hierarchy:
    """Without injections, the population is that of the objects as they are."""
    parts = {"reweighting": objects} | ({} if injections is None else {"selection": injections})
    likelihood = partial(log_likelihood, population, list(parts.values()))
    found = sample(likelihood, population.hyperpriors, seed, most_calls=500_000, propose=_propose)
    some = {name: draws[:LANES] for name, draws in found.samples.items()}
    tables = tuple(each.weights(some) for each in population.distributions)
    with threadpool_limits(1):
        return Hierarchy(population, found, {kind: part.noise(tables) for kind, part in parts.items()})
