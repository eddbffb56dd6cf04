"""A simulated magnitude-limited survey, fitted with and without its selection. Arguments: count, workers."""

import sys
from pathlib import Path

import numpy as np

from sngrid.workflows.population import fit_population
from sngrid.workflows.population_survey import simulate_survey

count, workers = (int(sys.argv[n]) if sys.argv[n:] else usual for n, usual in ((1, 500), (2, None)))
out = Path(__file__).parent / f"output/population-survey-{count}"
survey = simulate_survey(count, cadence="ztf", cuts="r<19,detections=10", seed=1)
for selection in (None, survey.summary["selection"]):
    run = fit_population(
        survey.photometry, objects=survey.objects, selection=selection, out=out, seed=1, workers=workers
    )
    print(run.summary["describes"], run.summary["statuses"], run.summary["monte_carlo_error"], run.summary["limits"])
    for name, true in survey.summary["truth"].items():
        low, middle, high = np.quantile(draws := run.samples[name], [0.05, 0.5, 0.95])
        pull = (middle - true) / draws.std()
        print(f"  {name:<28}true {true:<8g}{middle:.3g} ({low:.3g} to {high:.3g}), {pull:+.1f} sigma", flush=True)
