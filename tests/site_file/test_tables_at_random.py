"""Any table gives readings that can be written and read again, or an InputError."""

import datetime
import random
import re

from small_site import small_site
from test_write_site import written_and_moved

from gcsi_fast import InputError

ATTEMPTS = 100
CELLS = {
    "well": ["W1", "w2", "W1 dup", "Trip blank"],
    "date": ["2012-03-01", "25/03/2012", "41000", "1 Mar 2011 10:30"],
    "time": ["1", "2.5", "-3"],
    "result": ["1", "<0.5", "ND", "0,4 J", "NS", "0"],
    "TCE (ug/L)": ["1", "<5", "-"],
    "analyte": ["TCE", "tce", "GW", "DTW", "pH"],
    "unit": ["ug/L", "mg/L"],
    "flag": ["", "U", "J", "R"],
    "RL": ["", "2"],
    "detected": ["Y", "N"],
    "Water level": ["12", "dry", "11,5"],
    "DTW": ["1", ""],
    "top of casing": ["15", ""],
}
JUNK = ["", '"', "# x", "Total", "1,234", "1e999", "<", ">5", "-9999", "99:99", "0/0/00", "m", "\t"]


def test_random_tables(tmp_path):
    draw, site = random.Random(0), small_site(start=datetime.date(2012, 1, 1))
    read = 0
    for attempt in range(ATTEMPTS):
        headings = ["well", draw.choice(["date", "time"]), draw.choice(["result", "TCE (ug/L)"])]
        headings += draw.sample(list(CELLS)[5 if "result" in headings else 7 :], 3)
        rows = [
            [draw.choice(JUNK if draw.random() < 0.03 else CELLS[heading]) for heading in headings]
            for _ in range(draw.randint(2, 5))
        ]
        path = tmp_path / "table.csv"
        path.write_text("\n".join(map(";".join, [headings, *rows])))
        try:
            found = site.with_observations(concentrations=path, analyte="TCE", head_error=1)
        except InputError:
            continue
        read += 1
        for note in filter(re.compile(r"table\.csv has").match, found.reading_notes):
            total, used, *left_out = map(int, re.findall(r"(?:has|[:;]) (\d+) ", note))
            assert (used, total) == (len(found.readings.time), used + sum(left_out))
        written_and_moved(found, tmp_path / str(attempt))
    assert read > ATTEMPTS / 5
