"""The driver's CPU time and memory an object, with a fit that costs nothing; and real fits on one worker and two.

`overhead COUNT` runs all but the hierarchical step. `workers COUNT` needs two idle cores.
"""

import resource
import sys
import time
from dataclasses import replace

import pandas as pd

from sngrid.workflows import population
from sngrid.workflows.population_objects import Fitter
from sngrid.workflows.population_survey import simulate_survey

NO_POPULATION = dict.fromkeys(("zams_mass", "explosion_energy", "nickel_mass", "mass_loss_rate"), "none")


def overhead(count):
    one, kept = simulate_survey(1, cadence="ztf", cuts="r<18", seed=0), []

    class Repeater(Fitter):
        """Gives every object the record of one real fit."""

        def __call__(self, job):
            kept[:] = kept or [Fitter.__call__(self, replace(job, name="one"))]
            return kept[0]

    population.Fitter = Repeater
    names = pd.DataFrame({"object": [f"sn{number}" for number in range(count)]})
    photometry, objects = (names.merge(t.drop(columns="object"), how="cross") for t in (one.photometry, one.objects))
    population.fit_population(one.photometry, objects=one.objects, workers=1)  # imports and compiles
    start, memory = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    run = population.fit_population(photometry, objects=objects, distributions=NO_POPULATION, workers=2)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{count} objects: {1e3 * seconds / count:.1f} CPU ms and {(peak - memory) / count:.0f} kB each;", end=" ")
    print(f"peak {peak / 1e3:.0f} MB; report {(run.folder / 'report.html').stat().st_size / 1e6:.1f} MB")


def workers(count):
    survey = simulate_survey(count, cadence="ztf", seed=0)
    for number in (1, 2):
        start = time.perf_counter()
        population.fit_population(
            survey.photometry, objects=survey.objects, distributions=NO_POPULATION, seed=0, workers=number
        )
        print(f"{number} workers: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    {"overhead": overhead, "workers": workers}[sys.argv[1]](int(sys.argv[2]))
