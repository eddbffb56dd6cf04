import astropy.units as u
import pandas as pd
import pytest
from astropy.time import Time

from sngrid import InputError, read_objects
from sngrid.inference.facts import Facts, gather_facts

FILE = {"objects": {"SN 2020a": {"redshift": 0.01, "mw_ebv": 0.1}}}


def objects(**columns):
    return read_objects(pd.DataFrame({"object": ["2020a"], "redshift": 0.02} | columns))


def test_options_override_the_table_which_overrides_the_file():
    facts = gather_facts("SN 2020a", FILE, objects(distance=80, host_ebv=0.2), host_ebv="0.1,0.05", distance=None)
    assert facts == Facts(redshift=0.02, mw_ebv=0.1, distance=(80, 0), host_ebv=(0.1, 0.05))


def test_quantities_and_times_are_converted():
    facts = gather_facts(
        "x", {}, None, distance=(8e4 * u.kpc, 5 * u.Mpc), explosion_time=Time(["2020-01-01", "2020-01-03"])
    )
    assert (facts.distance, facts.explosion_time) == ((80, 5), (58849, 58851))


def test_a_table_that_lacks_the_object_is_an_error():
    with pytest.raises(InputError, match="'SN 2021b'"):
        gather_facts("SN 2021b", {}, objects())


def test_a_nearby_redshift_gives_a_loose_distance_and_a_far_one_a_fixed_distance():
    low, middle, high = (Facts(redshift=0.005).distance_prior().quantile(share) for share in (0.16, 0.5, 0.84))
    assert (middle, (high - low) / 2) == pytest.approx((22.2, 4.45), rel=0.02)
    assert Facts(redshift=-0.0005).distance_prior().low >= 0.5
    assert Facts(redshift=0.18).distance_prior().fixed
