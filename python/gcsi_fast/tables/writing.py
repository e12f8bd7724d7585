"""Writing CSV that is safe to open in a spreadsheet."""

import io
import re
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from gcsi_fast.tables.files import write_file

#: Text that a spreadsheet would run as a formula gets an apostrophe in front. So does text that
#: looks as if it had been given one, which lets the reader take exactly one away.
_FORMULA = re.compile(r"'*\s*[=+\-@]")


def write_table(frame: pd.DataFrame, path: str | PathLike[str]) -> None:
    """Writes `frame` as CSV, without its index and with every digit; all of it, or nothing."""
    safe = frame.copy(deep=False)
    for column in frame.select_dtypes(exclude=["number", "bool"]):
        safe[column] = frame[column].map(guarded)
    safe.columns = pd.Index(map(guarded, frame.columns))
    content = io.BytesIO()
    safe.to_csv(content, index=False, lineterminator="\n")
    write_file(content.getvalue(), Path(path))


def write_tables_of(owner: object, files: Mapping[str, str], folder: Path) -> None:
    """Writes each of these attributes of `owner` in its file, unless it is None."""
    for attribute, name in files.items():
        if (table := getattr(owner, attribute)) is not None:
            write_table(table, folder / name)


def unguarded(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
