from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gcsi_fast import InputError
from gcsi_fast.tables import read_table, write_table


def read(tmp_path, content):
    (tmp_path / "table.csv").write_bytes(content)
    table = read_table(tmp_path / "table.csv", ("well", "x"))
    return list(table.text("well")), list(table.numbers("x"))


@pytest.mark.parametrize(
    "content",
    [
        b"well,x\nNA,1.5\n007,2",
        b"\xef\xbb\xbfwell,x\r\nNA,1.5\r\n007,2\r\n",
        b"well,x\rNA,1.5\r007,2\r",
        b"\n \nwell,x\n\nNA,1.5\n,\n007,2\n\n",
        b' Well , X \n NA ,\t1.5\n "007", +2. \n',
        b',,,\n,x,well,\n,15E-1,"NA",\n,2,007,\n',
        b'well,x,notes\nNA,1.5,"dry, at first"\n007,2\n',
    ],
)
def test_harmless_differences(tmp_path, content):
    assert read(tmp_path, content) == (["NA", "007"], [1.5, 2])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (b"well,x\n", "has a header but no rows"),
        (b"A,1\nB,2\n", 'line 1: the header has "a", "1" but no "well"'),
        (b"well;x\nA;1,5\n", "line 1: .* has no commas"),
        (b"\nwell,x\n\nA,1,5\n", "line 4: has 3 cells, but line 2 has 2"),
        (b"well,x,\nA,1,5\n", "column 3 has values but no heading"),
        (b"well,x,X\nA,1,5\n", 'two columns "x"'),
        (b'\nwell,x\n\nA,"1,5"\n', 'line 4, x: "1,5" is not a number'),
        (b"well,x\nA,1_000\n", "line 2, x: .* is not a number"),
        (b"well,x\n\x1b[2JA,1\n", "line 2, well: .* control character"),
        (b"well,x\nA,nan\n", "is not a number"),
        (b"well,x\nA,1e999\n", "is too large"),
        (b"well,x\nA\n", "line 2, x: .* is empty"),
        (b'well,x\nA,1\n"B,2\nC,3\n', "line 3: a quote is never closed"),
        (b'well,x\nA,1\n"B,2\nC",3\n', "line 3: a quoted cell runs over several lines"),
        (b"well,x\nA,1\nM\xfchle,2\n", "line 3: is not UTF-8"),
        ("well,x\nA,1\n".encode("utf-16-le"), "is not UTF-8"),
        pytest.param(b"well,x\n" + b"A,1\n" * 1_000_001, "the limit is 1,000,000", id="long"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"table\.csv: .*{message}"):
        read(tmp_path, content)


@pytest.mark.parametrize("cell", [np.nan, None, True, np.inf])
def test_frames_pass_the_same_checks(cell):
    with pytest.raises(InputError, match="the wells table: row 2, x"):
        read_table(pd.DataFrame({"well": ["A", "B"], "x": [1, cell]}), name="wells").numbers("x")


@pytest.mark.parametrize("dtype", ["object", "str", "category"])
def test_names_stay_text_and_come_back_with_every_digit(tmp_path, dtype):
    names = ["=1+1", "+A", "-B", "@C", "'=D", "'E", 'F,"G"', "Mühle"]
    x = np.random.default_rng(0).normal(size=8) * 10.0 ** np.arange(-40, 40, 10)
    path = tmp_path / "new" / "table.csv"
    write_table(pd.DataFrame({"well": pd.Series(names, dtype=dtype), "-x": x}), path)
    assert not any(line[0] in "=+-@" for line in path.read_text("utf-8").splitlines())
    assert pd.read_csv(path)["'-x"].dtype == float
    table = read_table(path)
    assert (list(table.text("well")), list(table.numbers("-x"))) == (names, list(x))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "table.csv").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        write_table(pd.DataFrame({"x": [1]}), tmp_path / "table.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
