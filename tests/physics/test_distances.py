import numpy as np
import pytest
from astropy.cosmology import WMAP9, Planck18

from sngrid import InputError
from sngrid.physics.distances import luminosity_distance


def test_the_default_is_planck_2018():
    redshift = np.geomspace(1e-4, 10, 30)
    assert luminosity_distance(redshift) == pytest.approx(Planck18.luminosity_distance(redshift).value, rel=3e-5)


@pytest.mark.parametrize("cosmology", [WMAP9, "wmap9"])
def test_another_cosmology_is_given_as_an_object_or_by_name(cosmology):
    assert luminosity_distance(0.1, cosmology) == pytest.approx(WMAP9.luminosity_distance(0.1).value)


def test_an_unknown_cosmology_is_refused():
    with pytest.raises(InputError, match="Planck18"):
        luminosity_distance(0.1, "Planck19")
