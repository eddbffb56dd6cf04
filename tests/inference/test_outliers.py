from collections import Counter

import numpy as np
import pandas as pd
import pytest

from sngrid.inference.outliers import band_scatter, find_outliers
from sngrid.inference.points import explosion_window, without_crowded_limits

AGE = np.linspace(5, 200, 120)
MODEL = np.log(1000) - AGE / 100


def points(offset=0.0, **columns):
    """A supernova that wanders 0.3 mag from the model, with 4% of scatter beyond its stated 1%."""
    value = np.exp(MODEL + 0.3 * np.sin(AGE / 40) + np.random.default_rng(0).normal(0, 0.04, AGE.size) + offset)
    return pd.DataFrame(
        {"mjd": AGE, "band": "V", "value": value, "error": 0.01 * value, "upper_limit": False} | columns
    )


def outliers(table):
    return find_outliers(table, MODEL, AGE, np.ones(AGE.size), np.zeros(AGE.size))


def test_a_wrong_model_makes_no_outliers_and_no_scatter():
    assert not outliers(points()).any()
    assert band_scatter(points(), MODEL)[0] == pytest.approx(0.04, rel=0.3)


def test_a_whole_source_that_was_dereddened_is_found():
    spoiled = (np.arange(AGE.size) % 5 == 2) & (AGE < 100)
    np.testing.assert_array_equal(outliers(points(0.8 * spoiled)), spoiled)


def test_a_limit_goes_only_if_the_detections_around_it_contradict_it():
    limit = np.isin(np.arange(AGE.size), [30, 60, 119])
    table = points(np.where(np.arange(AGE.size) == 60, 1.0, -2.0) * limit, upper_limit=limit)
    assert np.flatnonzero(outliers(table)).tolist() == [30]


def test_a_stray_early_detection_does_not_set_the_explosion_window():
    stray = points().iloc[:1].assign(mjd=-300.0, value=5000.0)
    assert explosion_window(pd.concat([stray, points()], ignore_index=True), 0.0, 400) == (-95, 5)


def test_limits_before_discovery_all_stay_and_those_after_it_are_thinned():
    limit, left_out = (AGE < 20) | (np.arange(AGE.size) == 30) | (AGE > 140), Counter()
    kept = without_crowded_limits(points(upper_limit=limit), 0.0, left_out)
    days = kept.mjd[kept.upper_limit]
    assert [(days < 20).sum(), days.between(20, 140).sum(), (days > 140).sum()] == [(AGE < 20).sum(), 0, 5]
    assert left_out.total() == AGE.size - len(kept)
