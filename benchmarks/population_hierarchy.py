"""The hierarchical step on stand-in posteriors: `coverage [REPEATS]` of its intervals, or its `speed [COUNT...]`."""

import sys
import time

import numpy as np
import pandas as pd
from population_standins import PARAMETERS, ToySurvey

from sngrid.population.model import Population
from sngrid.population.refining import infer_population
from sngrid.population.survey import TRUTH


def fit(population, truth, count, draws, seed):
    survey, rng = ToySurvey(population), np.random.default_rng(seed)
    measured, facts = survey.observe(truth, count, rng)
    cells, start = survey.cells(measured, draws, rng), time.process_time()

    def more_draws(places):
        return survey.cells(measured[places], 4 * draws, rng)

    hierarchy, _ = infer_population(population, cells, facts, survey, seed, more_draws=more_draws)
    return hierarchy, time.process_time() - start


def coverage(repeats=50):
    """Each repeat has 60 objects, and the five hyperparameters of mass and energy drawn from their priors."""
    population, ranks = Population.of(PARAMETERS, {}, {"nickel_mass": "none", "mass_loss_rate": "none"}), []
    for seed in range(repeats):
        rng = np.random.default_rng([seed, 7])
        truth = {name: float(prior.quantile(np.array(rng.random()))) for name, prior in population.hyperpriors.items()}
        hierarchy, seconds = fit(population, truth, 60, 1000, seed)
        ranks.append({name: np.mean(hierarchy.samples[name] < value) for name, value in truth.items()})
        print(seed, f"{seconds:.1f} s", hierarchy.posterior.method, hierarchy.posterior.calls, hierarchy.errors)
    print(f"90% intervals that hold the truth, of {repeats}:", (abs(pd.DataFrame(ranks) - 0.5) < 0.45).sum(), sep="\n")


def speed(*counts):
    for count in counts or (1000, 10_000):
        hierarchy, seconds = fit(Population.of(PARAMETERS, {}), TRUTH, count, 1000, 0)
        print(f"{count} objects: {seconds:.1f} CPU s, {hierarchy.posterior.calls} calls, errors {hierarchy.errors}")
        for name, draws in hierarchy.samples.items():
            print(f"  {name:<28}true {TRUTH[name]:<8g}{np.median(draws):.4g} ± {draws.std():.2g}")


if __name__ == "__main__":
    {"coverage": coverage, "speed": speed}[sys.argv[1]](*map(int, sys.argv[2:]))
