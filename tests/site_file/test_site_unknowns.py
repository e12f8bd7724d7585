import math
import pickle

import pandas as pd
import pytest
from small_site import AQUIFER, SOURCE, WEST, box, small_site

import gcsi_fast as gcsi
from gcsi_fast import InputError, Range, load_site
from gcsi_fast.examples import names


@pytest.mark.parametrize("name", names())
def test_unknowns_are_those_of_the_true_values(cases, name):
    site = load_site(cases / name / "site.toml")
    truth = pd.read_csv(cases / name / "truth.csv")
    assert [unknown.name for unknown in site.unknowns] == list(truth.parameter)
    assert list(site.values(cases / name / "truth.csv")) == list(truth.value)
    assert list(site.values(truth[::-1])) == list(truth.value)


def test_objects_build_the_same_site_as_the_file(cases):
    folder = cases / "unknown-location"
    built = gcsi.Site(
        grid=gcsi.Grid(size=(240, 180), cell=10),
        aquifer=gcsi.Aquifer(
            kind="confined",
            top=10,
            bottom=0,
            conductivity=18,
            porosity=0.3,
            longitudinal_dispersivity=12,
            transverse_dispersivity=3.6,
        ),
        boundaries=[
            gcsi.Boundary(name="west", line=[(5, 175), (5, 5)], head=(20.6, 20.5)),
            gcsi.Boundary(name="east", line=[(235, 175), (235, 5)], head=(20.1, 20.0)),
        ],
        sources=[
            gcsi.Source(
                name="S",
                x=Range(min=35, max=85, step=10),
                y=Range(min=55, max=135, step=10),
                start=0,
                duration=Range(min=450, max=550, step=1),
                rate=Range(min=2000, max=5000),
            )
        ],
        observations=gcsi.Observations(
            wells=pd.read_csv(folder / "wells.csv"),
            concentrations=folder / "observations.csv",
            absolute_error=0.2236,
        ),
    )
    loaded = load_site(folder / "site.toml")
    assert built.quantities == loaded.quantities
    assert (built.readings.well_xy == loaded.readings.well_xy).all()
    assert (built.layout.fixed_cells == loaded.layout.fixed_cells).all()
    assert (built.path, built.label) == (None, "the site")


def test_release_rates_come_last_and_defaults_are_filled_in():
    moving = {"name": "M", "x": Range(min=0, max=500), "y": 5, "start": 0, "duration": 3, "rate": 1}
    site = small_site(
        boundaries=[WEST | {"head": [12, Range(min=10, max=14)]}],
        pumps=[{"name": "P", "x": 55, "y": 5, "rate": Range(min=-5, max=5)}],
        sources=[SOURCE | {"rate": [2, Range(min=0, max=5)]}, moving],
    )
    assert [(unknown.name, unknown.is_rate) for unknown in site.unknowns] == [
        ("west.head.2", False),
        ("P.rate", False),
        ("M.x", False),
        ("S.rate.2", True),
    ]
    known = {"aquifer.retardation": 1, "aquifer.decay": 0, "west.head.1": 12, "S.rate.1": 2}
    assert known.items() <= site.quantities.items()


@pytest.mark.parametrize(
    ("key", "prior", "expected"),
    [
        ("conductivity", {"mean": 40, "sd": 5}, (15, 65, False, 40, 5)),
        ("conductivity", {"mean": 40, "sd": 20}, (0.04, 140, False, 40, 20)),
        ("conductivity", {"mean": 40, "sd": 5, "max": 42}, (15, 42, False, 40, 5)),
        ("conductivity", {"median": 32, "factor": 2}, (1, 1024, True, math.log(32), math.log(2))),
        ("conductivity", {"min": 1, "max": 9, "log": True}, (1, 9, True, None, None)),
        ("porosity", {"mean": 0.75, "sd": 0.1}, (0.25, 1, False, 0.75, 0.1)),
        ("retardation", {"mean": 2, "sd": 1}, (1, 7, False, 2, 1)),
        ("decay", {"mean": 0, "sd": 1}, (0, 5, False, 0, 1)),
    ],
)
def test_priors_are_cut_to_what_is_valid(key, prior, expected):
    found = small_site(aquifer=AQUIFER | {key: prior}).unknowns[0]
    assert (found.lower, found.upper, found.log, found.mean, found.sd) == pytest.approx(expected)


def test_which_sources_may_have_released_nothing():
    others = {
        "admitted": {"active": True},
        "always": {"rate": Range(min=1, max=2)},
        "once": {"rate": [1, Range(min=0, max=2)]},
        "late": {"rate": [0, Range(min=0, max=2)]},
        "never": {"rate": 0},
    }
    sources = [SOURCE, *(SOURCE | {"name": name} | keys for name, keys in others.items())]
    assert small_site(sources=sources).switchable_sources == ("S", "late")
    assert small_site().switchable_sources == ()


def test_fix_leaves_the_other_unknowns_and_the_original(cases):
    site = load_site(cases / "point-sources" / "site.toml")
    fixed = site.fix({"K2.conductivity": 99, "S1.rate.2": 0, "west.head": 14})
    assert fixed.quantities == site.quantities | {
        "K2.conductivity": 99,
        "S1.rate.2": 0,
        "west.head": 14,
    }
    assert (len(site.unknowns), len(fixed.unknowns)) == (15, 12)
    assert fixed.input_hashes["site"] != site.input_hashes["site"]
    assert fixed.input_hashes["wells"] == site.input_hashes["wells"]


def test_fixing_every_rate_drops_their_smoothness_prior():
    site = small_site(sources=[SOURCE | {"typical_change": 1}])
    assert site.fix({"S.rate.1": 1, "S.rate.2": 2}).values().shape == (0,)


def test_a_site_is_frozen_and_can_go_to_a_worker():
    site = small_site()
    with pytest.raises(ValueError, match="frozen"):
        site.title = "changed"
    with pytest.raises(ValueError, match="read-only"):
        site.layout.zone[0, 0] = 1
    copy = pickle.loads(pickle.dumps(site))
    assert copy == site != site.replace(title="changed")
    assert copy.unknowns == site.unknowns


def test_replace_checks_the_copy():
    with pytest.raises(InputError, match='zones "Z", polygon: holds no active cell'):
        small_site().replace(zones=[{"name": "Z", "polygon": box(0, 0, 2, 2), "conductivity": 1}])


def test_values_may_leave_the_prior_and_come_from_estimates():
    estimates = pd.DataFrame(
        {"parameter": ["S.rate.2", "S.rate.1"], "best_fit": [70, 1], "mean": 0}
    )
    assert list(small_site().values(estimates)) == [1, 70]
    assert list(small_site().values(estimates.set_index("parameter").best_fit)) == [1, 70]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"S.rate.2": None}, 'missing for "S.rate.2"'),
        ({"S.rat.2": 1}, 'did you mean "S.rate.2"'),
        ({"S.rate.2": -1}, "rate, period 2: is -1"),
        ({"S.rate.2": math.nan}, "S.rate.2: must be a finite number"),
        ({"S.rate.2": True}, "S.rate.2: is True"),
        ({"S.x": 101}, "is outside the aquifer"),
        ({"aquifer.bottom": 25}, "is not above bottom"),
        ({"aquifer.bottom": 15}, "dry"),
        ({"aquifer.porosity": 0.3}, "the site has it as 0.25"),
    ],
)
def test_bad_values(changes, message):
    site = small_site(
        aquifer=AQUIFER | {"bottom": Range(min=0, max=5)},
        sources=[SOURCE | {"x": Range(min=0, max=50)}],
    )
    values = {"aquifer.bottom": 1, "S.x": 5, "S.rate.1": 1, "S.rate.2": 1} | changes
    with pytest.raises(InputError, match=message):
        site.values({name: value for name, value in values.items() if value is not None})


def test_a_value_given_twice(tmp_path):
    (tmp_path / "values.csv").write_text("parameter,value\nS.rate.1,1\nS.rate.2,1\nS.rate.1,2\n")
    with pytest.raises(InputError, match=r"values\.csv: line 4.*twice"):
        small_site().values(tmp_path / "values.csv")
