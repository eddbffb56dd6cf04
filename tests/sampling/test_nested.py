import numpy as np
from ultranest.mlfriends import AffineLayer, SimpleRegion

from sngrid.sampling.nested import _QuickRegion


def test_the_quick_region_holds_the_points_that_ultranests_does():
    rng, verdicts = np.random.default_rng(0), []
    live, trials, layer = rng.normal(0.5, [0.02, 0.05, 0.1], (100, 3)), rng.uniform(0.3, 0.7, (2000, 3)), AffineLayer()
    layer.optimize(live, live)
    for kind in (SimpleRegion, _QuickRegion):
        region = kind(live, layer)
        region.enlarge = 9.0
        region.create_ellipsoid()
        verdicts.append(region.inside(trials))
    assert 0.05 < verdicts[0].mean() < 0.95
    np.testing.assert_array_equal(*verdicts)
