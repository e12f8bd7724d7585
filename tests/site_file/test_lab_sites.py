"""Whole sites from laboratories' tables."""

import csv
import datetime

import numpy as np
import pandas as pd
import pytest
from small_site import small_site
from test_write_site import written_and_moved

from gcsi_fast import InputError, example, identify, load_site

FILES = 'wells = "wells.csv"\nconcentrations = "observations.csv"\nheads = "heads.csv"\n'


def laboratory_rows(folder):
    rows = [["Well ID", "Sample Date", "Parameter", "Result", "Units"]]
    for index, (well, time, value) in enumerate(pd.read_csv(folder / "observations.csv").values):
        date = datetime.date(2012, 1, 1) + datetime.timedelta(time)
        name = well.lower() if index % 2 else f" {well}"
        rows.append([name, date, "Trichloréthène", round(value * 1000, 8), "µg/L"])
        rows.append([name, date, "Chloride", 31.5, "mg/L"])
    for well, head in pd.read_csv(folder / "heads.csv").values:
        rows.append([well, date, "Water level", head, "m"])
    return rows


def as_windows_text(folder):
    def cell(value):
        if isinstance(value, datetime.date):
            return f"{value:%d.%m.%Y}"
        return str(value).replace(".", ",")

    lines = [
        "Prüfbericht 17, Grundwasser",
        *(";".join(map(cell, r)) for r in laboratory_rows(folder)),
    ]
    (folder / "lab.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    return 'wells = "wells.csv"\nconcentrations = "lab.csv"\n'


def as_workbook(folder):
    header, *rows = laboratory_rows(folder)
    with pd.ExcelWriter(folder / "lab.xlsx") as book:
        pd.read_csv(folder / "wells.csv").to_excel(book, sheet_name="Wells", index=False)
        pd.DataFrame(rows, columns=header).to_excel(book, sheet_name="Lab", index=False, startrow=2)
    return 'wells = "lab.xlsx"\nconcentrations = "lab.xlsx"\n'


@pytest.fixture(scope="module")
def clean(cases):
    return identify(cases / "factory" / "site.toml", posterior=False, threads=1)


@pytest.mark.parametrize("write", [as_windows_text, as_workbook])
def test_factory_gives_the_same_estimates(tmp_path, clean, write):
    path = example("factory", tmp_path)
    keys = write(tmp_path) + 'analyte = "trichloréthène"\n'
    path.write_text(path.read_text().replace(FILES, keys), "utf-8")
    site = load_site(path)
    np.testing.assert_equal(vars(site.readings) | {"notes": ()}, vars(clean.site.readings))
    assert "168 rows: 80 readings of Trichloréthène; 80 of other" in " ".join(site.reading_notes)
    pd.testing.assert_frame_equal(
        identify(site, posterior=False, threads=1).estimates, clean.estimates
    )
    written_and_moved(site, tmp_path)


@pytest.mark.parametrize(
    ("wells", "samples"),
    [
        ("BasicExample_WellCoords.csv", "BasicExample_WellData.csv"),
        ("Basic_Example.xlsx", "Basic_Example.xlsx"),
    ],
)
def test_gwsdat_as_a_site(outside, wells, samples):
    folder = outside / "lab-tables"
    observations = {"wells": folder / wells, "concentrations": folder / samples}
    readings = small_site(
        start=datetime.date(2000, 1, 1),
        grid={"size": (150, 120), "cell": 10},
        observations=observations | {"analyte": "benzene", "absolute_error": 1, "head_error": 0.3},
    ).readings
    with (folder / "BasicExample_WellData.csv").open() as file:
        rows = list(csv.reader(file))
    benzene = [row[3] for row in rows if row[1] == "BENZENE"]
    assert (
        len(readings.wells) == len((folder / "BasicExample_WellCoords.csv").read_text().split()) - 1
    )
    assert readings.censored.tolist() == ["ND" in cell for cell in benzene]
    for well, head in zip(readings.head_well, readings.head, strict=True):
        levels = [float(row[3]) for row in rows if row[:2] == [readings.wells[well], "GW"]]
        assert head == pytest.approx(np.mean(levels))
    assert len(readings.head) == len({row[0] for row in rows if row[1] == "GW"})


@pytest.mark.parametrize(
    ("wells", "name", "message"),
    [
        ('wells = "wells.csv"', "grift_BTEXIIN.csv", "has no dates or times"),
        ("", "grift_BTEXIIN.csv", "has no coordinates of wells, and no dates"),
        ("", "gw_data.csv", "has no coordinates of wells; give a table"),
        ("wells = '{}'", "gw_data.csv", "has no coordinates of wells"),
    ],
)
def test_identify_says_what_is_missing(outside, tmp_path, wells, name, message):
    path, table = example("factory", tmp_path), outside / "lab-tables" / name
    keys = f"{wells.format(table)}\nconcentrations = '{table}'\n"
    path.write_text(path.read_text().replace(FILES, keys))
    with pytest.raises(InputError, match=f"{name}: {message}"):
        identify(path)
