import datetime
import hashlib

import numpy as np
import pandas as pd
import pytest
from small_site import SOURCE, small_site

from gcsi_fast import InputError, example, load_site

HEADER = "well,time,concentration\n"


@pytest.fixture
def with_table(tmp_path):
    def build(text, **changes):
        (tmp_path / "readings.csv").write_text(text)
        return small_site(**changes).with_observations(concentrations=tmp_path / "readings.csv")

    return build


def test_readings_keep_the_tables_order(with_table):
    readings = with_table(HEADER + "W2,5,<0.05\nW1,0,-0.01\nW2,5,3\nW1,-2,< 1\n").readings
    assert readings.well.tolist() == [1, 0, 1, 0]
    assert readings.time.tolist() == [5, 0, 5, -2]
    assert readings.concentration.tolist() == [0.05, -0.01, 3, 1]
    assert readings.censored.tolist() == [True, False, False, True]


def test_a_sampling_plan_and_no_readings_at_all(with_table):
    assert np.isnan(with_table("well,time\nW1,5\n").readings.concentration).tolist() == [True]
    assert small_site().readings.time.shape == small_site().readings.head.shape == (0,)


def test_well_names_stay_text(tmp_path):
    (tmp_path / "wells.csv").write_text("well,x,y\n001,5,5\n1,5,5\nNA,5,5\n1e3,5,5\n")
    site = small_site().with_observations(
        wells=tmp_path / "wells.csv",
        heads=pd.DataFrame({"well": ["NA", 1], "head": [11, 12]}),
        head_error=0.1,
    )
    assert site.readings.wells == ("001", "1", "NA", "1e3")
    assert site.readings.head_well.tolist() == [2, 1]


def test_dates_count_from_start_in_the_sites_unit(with_table):
    start = datetime.date(2012, 1, 1)
    source = SOURCE | {"periods": [start, datetime.date(2013, 1, 1)]}
    table = HEADER + "W1,2012-03-01,1\nW1,2011-12-31 18:00,1\n"
    site = with_table(table, start=start, units={"time": "hours"}, sources=[source])
    assert site.readings.time.tolist() == [60 * 24, -6]
    assert site.sources[0].periods == (0, 366 * 24)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "W1,1,1\nw2,1,1\n", 'line 3, well: "w2" is not in .* did you mean "W2"'),
        (HEADER + "W1,1,\n", "line 2, concentration: .* is empty"),
        (HEADER + "W1,1,ND\n", '"ND" is not a number.* like <0.05'),
        (HEADER + "W1,1,>5\n", '">5" is not a number'),
        (HEADER + "W1,1,<0\n", "needs a detection limit above 0"),
        (HEADER + "W1,1,4\nW1,2,-9999\n", "line 3.* too far below 0"),
        (HEADER + "W1,01/02/2012,1\n", "is not a time"),
        (HEADER + "W1,2012-02-30,1\n", "is not in the calendar"),
        (HEADER + "W1,2012-02-03,1\nW1,40000,1\n", "line 3.* a number among dates"),
        ("well,time,concentration,unit\nW1,1,1,ug/L\n", '"unit" is not understood'),
        ("well,time,conc\nW1,1,1\n", '"conc" is not understood'),
    ],
)
def test_bad_readings(with_table, text, message):
    with pytest.raises(InputError, match=rf"readings\.csv: .*{message}"):
        with_table(text, start=datetime.date(2012, 1, 1))


def test_dates_need_a_start(with_table):
    with pytest.raises(InputError, match="put start = "):
        with_table(HEADER + "W1,2012-02-03,1\n")


def test_a_well_listed_twice():
    wells = pd.DataFrame({"well": ["A", "A"], "x": 5, "y": 5})
    with pytest.raises(InputError, match='the wells table: row 2, well: "A" is listed twice'):
        small_site().with_observations(wells=wells)


def test_hashes_are_those_of_the_files(cases):
    folder = cases / "areal-sources"
    files = {"site": "site.toml", "wells": "wells.csv", "concentrations": "observations.csv"}
    assert load_site(folder / "site.toml").input_hashes == {
        key: hashlib.sha256((folder / name).read_bytes()).hexdigest() for key, name in files.items()
    }


def test_a_copy_reads_only_the_tables_that_change(tmp_path):
    site = load_site(example("point-sources", tmp_path))
    (tmp_path / "wells.csv").unlink()
    exact = site.with_observations(concentrations=tmp_path / "exact.csv", heads=None)
    assert exact.readings.concentration[0] == 14.58699
    assert (len(exact.readings.head), len(site.readings.head)) == (0, 5)
