import numpy as np

import sngrid
from sngrid.inference.facts import Facts
from sngrid.population.injections import Survey
from sngrid.population.model import Population
from sngrid.population.refining import infer_population
from sngrid.population.selection import Selection
from sngrid.workflows.population_survey import simulate_survey

OTHERS = {"zams_mass": "none", "nickel_mass": "none", "mass_loss_rate": "none"}


def test_injections_undo_a_simulated_surveys_selection():
    """Each star's true values stand for its posterior, so that only the selection is tested."""
    simulated = simulate_survey(300, cadence="ztf", cuts="r<18.5", distributions=OTHERS, seed=0)
    model, rng = sngrid.load_model("hydro-lightcurve"), np.random.default_rng(0)
    population, selection = Population.of(model.parameters, {}, OTHERS), Selection.parse(simulated.summary["selection"])
    survey = Survey(model, population, selection, selection.windows([], rng), Facts().host_prior())
    cells, facts = list(population.locate(simulated.truth)[:, None]), [*map(Facts, simulated.truth["redshift"])]
    corrected, plain = (
        infer_population(population, cells, facts, each, 0)[0].samples["explosion_energy_median"]
        for each in (survey, None)
    )
    assert abs(corrected.mean() - 0.7) < 3 * corrected.std() < 0.25
    assert plain.mean() - 0.7 > 5 * plain.std()
