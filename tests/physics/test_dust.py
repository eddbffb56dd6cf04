import numpy as np
import pytest
from astropy import units
from dust_extinction.parameter_averages import F99

from sngrid import InputError
from sngrid.physics.dust import LAWS, extinction_curve


@pytest.mark.parametrize("rv", [2.0, 3.1, 5.0])
def test_the_default_law_matches_dust_extinction(rv):
    wavelength = np.geomspace(1001, 33000, 200)
    assert extinction_curve(wavelength, rv=rv) == pytest.approx(rv * F99(Rv=rv)(wavelength * units.AA), rel=1e-9)


@pytest.mark.parametrize("law", LAWS)
def test_every_law_is_positive_and_continuous_beyond_its_range(law):
    curve = extinction_curve(np.geomspace(500, 1e5, 4000), law)
    assert np.abs(np.diff(np.log(curve))).max() < 0.03
    assert extinction_curve(5470, law) == pytest.approx(3.1, abs=0.1)


@pytest.mark.parametrize(("options", "message"), [({"law": "f98"}, "Unknown dust law"), ({"rv": 9}, "R_V from 2 to 6")])
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        extinction_curve(5000, **options)
