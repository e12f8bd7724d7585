"""Each mistake in a site file gets a message with the file, the entry and the cure."""

import copy
import datetime
import tomllib

import pytest
from small_site import AQUIFER, GRID, SOURCE, box, small_site

import gcsi_fast as gcsi
from gcsi_fast import InputError, load_site

RATE = "rate = { min = 0, max = 5000 }"
PERIODS = "periods = [0, 365, 730, 1095, 1460, 1825]"
K = "conductivity = { min = 30, max = 60 }"
K1 = "[[0, 0], [600, 0], [1000, 1400], [0, 1400]]"

MISTAKES = [
    ("porosity", "porosty", 'aquifer: the key "porosty" is not known; did you mean "porosity"?'),
    ("[[zones]]", "[[zone]]", 'did you mean "zones"?'),
    ("max = 60", "maximum = 60", 'zones "K1", conductivity: the key "maximum" is not known'),
    ("porosity = 0.25", "", "aquifer, porosity: is missing"),
    ('name = "K2"', "", "zones number 2, name: is missing"),
    ("[grid]", "[[grid]]", "grid: must be a table of keys and values; head it [grid]"),
    ("[grid]", "[pumps]\n[grid]", "pumps: must be a list of tables; head each one [[pumps]]"),
    ("[grid]", "[model]\n[grid]", "does not go with [model]"),
    ("cell = 50", "cell = 50 m", "is not valid TOML"),
    ("cell = 50", 'cell = "50"', 'grid, cell: is the text "50"'),
    ("cell = 50", "cell = true", "grid, cell: is True"),
    ("cell = 50", "cell = 60", "2500 is not a multiple of cell (60); use 2520"),
    ("cell = 50", "cell = 1", "the limit is 2,000,000"),
    ("cell = 50", "cell = 1e-320", "the limit is 2,000,000"),
    ("top = 20", "top = nan", "aquifer, top: must be a finite number"),
    ("top = 20", "top = inf", "aquifer, top: must be a finite number"),
    ("bottom = 0", "bottom = { min = 0, max = 20 }", "is not above bottom"),
    ("bottom = 0", "bottom = 8", 'boundaries "east", head: 8 is not above'),
    ('"unconfined"', '"phreatic"', 'use "confined" or "unconfined"'),
    ("porosity = 0.25", "porosity = 25", "porosity: is 25; give a number above 0 and at most 1"),
    ("porosity = 0.25", "porosity = { min = 0, max = 1 }", "porosity, min: is 0"),
    ("dispersivity = 40", "dispersivity = 0", "longitudinal_dispersivity: is 0"),
    ("dispersivity = 40", "dispersivity = 0.01", "raise it or its min to 0.453"),
    (K, "conductivity = { min = 60, max = 30 }", "min (60) is above max (30)"),
    (K, "conductivity = { min = 30, max = 30 }", "min and max are both 30"),
    (K, "conductivity = { min = 30 }", "needs both min and max"),
    (K, "conductivity = [30, 60]", "a range like { min = 30, max = 60 }"),
    (K, "conductivity = { min = 1, max = 9, step = 1, log = true }", "cannot both"),
    (K, "conductivity = { min = 1, max = 9, step = 10 }", "wider than the range"),
    (K, "conductivity = { mean = 40 }", "mean and sd go together"),
    (K, "conductivity = { mean = 40, sd = 1, log = true }", "mixes two priors"),
    (K, "conductivity = { mean = 40, sd = 1, max = 30 }", "is centred on 40"),
    (K, "conductivity = { median = 40, factor = 1 }", "factor: is 1; give a number above 1"),
    (K1, "[[0, 0], [600, 0], [0, 1400], [1000, 1400]]", "polygon: crosses itself"),
    (K1, "[[0, 0], [600, 0], [0, 0]]", "needs 3 different points"),
    (K1, "[[0, 0], [600], [0, 9]]", "polygon, point 2: needs 2 numbers"),
    (K1, "[[0, 0], [9, 0], [0, 9]]", 'zones "K1", polygon: holds no active cell'),
    (K1, "[[0, 0], [99, 0], [0, 99]]", "no zone covers the cell at (75, 25)"),
    ('name = "S2"', 'name = "K1"', '"K1" is a duplicate'),
    ('name = "S2"', 'name = "aquifer"', '"aquifer" is a duplicate'),
    ('name = "S2"', "name = 2", "sources number 2, name: must be text"),
    ("[[25, 1375], [25, 625]]", "[[-9, 0], [-9, 99]]", '"west", line: crosses no active cell'),
    ("head = { min = 6, max = 8 }", "head = [6, 7, 8]", "head: is a list of 3"),
    ("x = 475", "x = 4750", 'sources "S1", x and y: (4750, 1075) is outside the aquifer'),
    ("x = 475", "x = { min = -9, max = -1 }", "every place in the range is outside"),
    ("x = 475", "x = { min = -9, max = 3000, step = 3000 }", "every place in the range"),
    ("x = 475", "", 'sources "S1", x: is missing; give either x and y, or polygon'),
    (PERIODS, PERIODS + "\nstart = 0", "start: does not go with periods"),
    (PERIODS, "periods = [0, 365, 365]", "365 follows 365"),
    (PERIODS, "periods = [-1, 365]", "periods, edge 1: is -1"),
    (PERIODS, f"periods = {list(range(10_002))}", "limit of 10,000"),
    (PERIODS, "periods = [2012-01-01, 2013-01-01]", '"S1", periods: 2012-01-01 is a date, but'),
    (PERIODS, "start = -1\nduration = 5", "start: is -1"),
    (PERIODS, "start = 0\nduration = 0", "duration: is 0"),
    (RATE, "rate = [1, 2]", 'sources "S1", rate: is a list of 2, but 6 edges make 5 periods'),
    (RATE, "rate = -1", 'sources "S1", rate: is -1'),
    (RATE, "rate = { min = 0, max = 1, log = true }", "must start above 0"),
    (RATE, "rate = 1\ntypical_change = 1", "typical_change: needs two or more periods"),
    (RATE, RATE + "\nactive = 1", "active: must be true or false"),
    ("head_error = 0.01", "", "head_error: is missing"),
    ("absolute_error = 0.005", "absolute_error = 0", "absolute_error: is 0"),
    ("relative_error = 0.01", "relative_error = 5", "0.05 for 5%"),
    ("[grid]", '[units]\ntime = "kg"\n[grid]', 'units, time: "kg" is not a unit of time'),
    ("[grid]", '[units]\nmass = "g/"\n[grid]', 'units, mass: "g/" is not a unit of mass'),
    ("[grid]", 'start = "2012"\n[grid]', "start: must be a date"),
]


@pytest.mark.parametrize(("old", "new", "message"), MISTAKES, ids=[m[2] for m in MISTAKES])
def test_mistakes(tmp_path, old, new, message):
    path = gcsi.example("point-sources", tmp_path)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(InputError) as caught:
        load_site(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)


def test_missing_files_are_named(tmp_path):
    path = gcsi.example("point-sources", tmp_path)
    (tmp_path / "heads.csv").unlink()
    with pytest.raises(InputError, match=r"heads\.csv: cannot be read"):
        load_site(path)
    with pytest.raises(InputError, match="cannot be read"):
        load_site(tmp_path)


def test_a_byte_order_mark_is_harmless(tmp_path):
    path = gcsi.example("point-sources", tmp_path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert len(load_site(path).unknowns) == 15


def test_objects_raise_input_errors():
    with pytest.raises(InputError, match=r"^min \(2\) is above max \(1\)"):
        gcsi.Range(min=2, max=1)
    with pytest.raises(InputError, match=r'^zones "Z", conductivity: is -1'):
        gcsi.Zone(name="Z", polygon=box(0, 0, 9, 9), conductivity=-1)
    with pytest.raises(InputError, match=r"^the site: boundaries: there is none"):
        small_site(boundaries=[])


def test_cells_that_meet_only_at_a_corner_are_cut_off():
    bottleneck = [[0, 0], [50, 0], [51, 29], [100, 30], [100, 60], [50, 60], [49, 31], [0, 30]]
    with pytest.raises(InputError, match=r"\(55, 35\) and 14 more cut off from every boundary"):
        small_site(grid=GRID | {"outline": bottleneck})


def test_too_many_unknowns():
    sources = [SOURCE | {"name": name, "periods": range(8001)} for name in "ABC"]
    with pytest.raises(InputError, match=r'sources "C".*20,000 unknowns'):
        small_site(sources=sources)


def test_an_unused_conductivity_is_no_mistake():
    site = small_site(
        aquifer=AQUIFER | {"conductivity": {"min": 1, "max": 2}},
        zones=[{"name": "Z", "polygon": box(0, 0, 100, 60), "conductivity": 1}],
    )
    assert site.unknowns[0].name == "aquifer.conductivity"


def places_in(value, place=()):
    keys = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield (*place, key)
        if isinstance(value[key], dict | list) and key in {0, *map(str, keys)}:
            yield from places_in(value[key], (*place, key))


@pytest.mark.parametrize(
    "junk", ["", [[]], {"x": 1}, None, -1e30, 1e30, 1e-300, 10**400, datetime.time(1)], ids=type
)
def test_junk_anywhere_gives_a_site_or_an_input_error(cases, monkeypatch, junk):
    monkeypatch.chdir(cases / "factory")
    document = tomllib.loads((cases / "factory" / "site.toml").read_text())
    refused = 0
    for *parents, key in places_in(document):
        changed = target = copy.deepcopy(document)
        for parent in parents:
            target = target[parent]
        target[key] = junk
        try:
            gcsi.Site(**changed)
        except InputError as error:
            assert "Input should" not in str(error)
            refused += 1
    assert refused > 30
