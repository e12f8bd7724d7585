"""A written site loads to the same site, wherever it is moved."""

import datetime

import numpy as np
import pandas as pd
import pytest
from small_site import SOURCE, small_site, wells_at

from gcsi_fast import FullRuns, InputError, Site, load_site
from gcsi_fast.examples import names
from gcsi_fast.site import SITE_FILES, write_site


def written_and_moved(site, tmp_path):
    written = write_site(site, tmp_path / "first")
    moved = (tmp_path / "first").rename(tmp_path / "second")
    assert sorted(written) == sorted(file.name for file in moved.iterdir())
    assert set(written) <= set(SITE_FILES)
    copy = load_site(moved / "input-site.toml")
    assert dict(copy) | {"observations": None} == dict(site) | {"observations": None}
    assert copy.quantities == site.quantities
    for key in "relative_error", "absolute_error", "head_error", "outliers":
        assert getattr(copy.observations, key) == getattr(site.observations, key)
    np.testing.assert_equal(
        vars(copy.readings) | {"notes": ()}, vars(site.readings) | {"notes": ()}
    )
    return copy


@pytest.mark.parametrize("name", names())
def test_examples_come_back(cases, tmp_path, name):
    site = load_site(cases / name / "site.toml")
    np.testing.assert_equal(vars(written_and_moved(site, tmp_path).layout), vars(site.layout))


@pytest.mark.parametrize("values", [{}, {"concentration": ["<1e-7", -0.001, 1 / 3]}])
def test_odd_names_plans_and_non_detects_come_back(tmp_path, values):
    wells = ["=A1", 'Mühle; "2"', "007"]
    site = small_site(
        start=datetime.datetime(2012, 1, 1, 6),
        units={"length": "ft", "time": "hour"},
        sources=[SOURCE | {"rate": [{"median": 1, "factor": 2}, 0]}],
    ).with_observations(
        wells=pd.DataFrame({"well": wells, "x": 15.125, "y": 25}),
        concentrations=pd.DataFrame({"well": wells, "time": [40000, -1 / 3, 1.234]} | values),
    )
    written_and_moved(site, tmp_path)


def test_a_site_whose_model_has_gone_still_loads(tmp_path):
    observations = wells_at((15, 25))
    observations["wells"]["layer"] = 3
    model = {"modflow6": tmp_path / "gone" / "mfsim.nam"}
    site = Site(model=model, sources=[SOURCE | {"layer": 2}], observations=observations)
    copy = written_and_moved(site, tmp_path)
    with pytest.raises(InputError, match=r"mfsim\.nam: .*cannot be opened"):
        FullRuns(copy)


def test_a_later_format_is_refused_before_its_keys_are():
    with pytest.raises(InputError, match=r"format_version: is 2.*upgrade"):
        small_site(format_version=2, new_key=1)


@pytest.mark.parametrize(
    ("units", "name", "five_micrograms"),
    [
        ({}, "mg/L", 0.005),
        ({"mass": "mg"}, "µg/L", 5),
        ({"mass": "kg"}, "g/L", 5e-6),
        ({"length": "ft"}, "g/ft³", 0.005 * 0.3048**3),
    ],
)
def test_concentrations_in_the_sites_unit(units, name, five_micrograms):
    site = small_site(units=units)
    assert site.concentration_unit == name
    for text in "5 ug/L", "5 µg/l", "5ppb", "0.005 MG/L", "5000 ng/L":
        assert site.concentration_of(text) == pytest.approx(five_micrograms, rel=1e-12)
    assert site.concentration_of("0.5") == site.concentration_of(0.5) == 0.5
    with pytest.raises(InputError, match='like "5 ug/L"'):
        site.concentration_of("5 kg")


def test_times_and_dates():
    site = small_site(start=datetime.date(2012, 1, 1))
    assert site.time_of("30 year") == 30 * 365.25
    assert site.time_of("2013-01-01") == site.time_of(datetime.date(2013, 1, 1)) == 366
    assert site.time_of("12") == site.time_of(12) == 12
    assert site.date_of(366.5) == datetime.datetime(2013, 1, 1, 12)
    assert small_site().date_of(1) is site.date_of(1e20) is None
    for junk in "9**9**9 day", "2013-02-30", "nan", "3 m":
        with pytest.raises(InputError, match="the time"):
            site.time_of(junk)
