import pytest

from gcsi_fast import InputError, example
from gcsi_fast.examples import names


def test_an_example_can_be_written_twice(cases, tmp_path):
    folder = tmp_path / "new" / "factory"
    assert example("factory", folder) == example("factory", folder) == folder / "site.toml"
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {
        file.name: file.read_bytes() for file in (cases / "factory").iterdir()
    }


def test_a_users_file_stops_the_whole_copy(tmp_path):
    (tmp_path / "wells.csv").write_text("mine")
    with pytest.raises(InputError, match=r"wells\.csv: is already there"):
        example("factory", tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_a_wrong_name_lists_the_right_ones(tmp_path):
    with pytest.raises(InputError) as caught:
        example("../cases/factory", tmp_path)
    assert sum(f'"{name}"' in str(caught.value) for name in names()) == 7
