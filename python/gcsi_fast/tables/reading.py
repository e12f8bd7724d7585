"""Reading clean CSV. Whatever could be misread is refused, with its line."""

import hashlib
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from gcsi_fast._types import Flags, Floats
from gcsi_fast.errors import InputError
from gcsi_fast.tables.files import read_text
from gcsi_fast.tables.wording import listed, quoted
from gcsi_fast.tables.writing import FORMULA

TableSource = str | PathLike[str] | pd.DataFrame

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_MEGABYTES = 200

# Narrower than float(), which also takes "nan", "1_000" and other scripts' digits.
_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


@dataclass(frozen=True, eq=False)
class Table:
    """A table's cells as trimmed text, under lower-case headings.

    The frame's index holds each row's line in the file, or its place in a DataFrame from 1.
    """

    frame: pd.DataFrame
    label: str
    sha256: str

    def error(self, row: int, column: str, problem: str) -> InputError:
        """The error for one cell; `row` counts the frame's rows from 0."""
        cell = self.frame[column].iloc[row]
        place = f"{self.frame.index.name} {self.frame.index[row]}"
        return InputError(f"{self.label}: {place}, {column}: {quoted(cell)} {problem}")

    def refuse(self, rows: "Flags | pd.Series[bool]", column: str, problem: str) -> None:
        """Raises the error for the first of the marked rows, if there is one."""
        if rows.any():
            raise self.error(int(rows.argmax()), column, problem)

    def text(self, column: str) -> "pd.Series[str]":
        """A column in which no cell is empty."""
        cells = self.frame[column]
        self.refuse(cells == "", column, "is empty; fill it in, or delete the row")
        controls = cells.str.contains(r"[\x00-\x1f\x7f-\x9f]")
        self.refuse(controls, column, "has a tab or another control character; remove it")
        return cells

    def is_number(self, column: str) -> Flags:
        return self.frame[column].str.fullmatch(_NUMBER).to_numpy(dtype=bool)

    def numbers(self, column: str, prefix: str = "") -> Floats:
        """A column of finite numbers, any of which may follow `prefix`."""
        cells = self.text(column)
        if prefix:
            cells = cells.str.removeprefix(prefix).str.lstrip()
        cure = "write it like 1234.5 or 1.2e-3, with no unit or thousands separator"
        if prefix:
            cure += f", or like {prefix}0.05"
        self.refuse(~cells.str.fullmatch(_NUMBER), column, f"is not a number; {cure}")
        values = cells.to_numpy(dtype=object).astype(float)
        self.refuse(~np.isfinite(values), column, "is too large; check its exponent")
        return values

    def allow_only(self, columns: Sequence[str]) -> None:
        """Refuses other columns, for tables whose meaning a unit or a flag would change."""
        for column in self.frame:
            if column not in columns:
                raise InputError(
                    f"{self.label}: the column {quoted(str(column))} is not understood, and may "
                    f"change what the others mean; rename it as one of {listed(columns)}, "
                    "or remove it"
                )


def read_table(source: TableSource, columns: Sequence[str] = (), name: str = "") -> Table:
    """Reads a CSV file or a DataFrame that has at least `columns` and one row.

    `name` says what a DataFrame holds, for messages.
    """
    if isinstance(source, pd.DataFrame):
        label = f"the {name} table" if name else "the table"
        _check_size(label, *source.shape)
        cells = _frame_cells(source)
        sha256 = hashlib.sha256(cells.to_csv(index=False).encode()).hexdigest()
    else:
        label = str(source)
        text, sha256 = read_text(Path(source), MAX_MEGABYTES)
        cells = _file_cells(text, label, columns)
    filled = cells != ""
    cells = cells.loc[filled.any(axis="columns"), filled.any(axis="index")]
    if cells.empty:
        raise InputError(f"{label}: is empty; give a header and at least one row")
    headings = [heading.lower() for heading in cells.iloc[0]]
    _check_headings(headings, columns, label, cells)
    if len(cells) == 1:
        raise InputError(f"{label}: has a header but no rows; add at least one")
    return Table(cells.iloc[1:].set_axis(headings, axis="columns"), label, sha256)


def _check_size(label: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{label}: has {rows:,} rows and {columns:,} columns, and the limit is {MAX_ROWS:,} "
            f"by {MAX_COLUMNS:,}; thin it out"
        )


def _frame_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A DataFrame as text, its header first, so that it passes the same checks as a file."""
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    body = np.where(frame.isna(), "", frame.astype(object).to_numpy())
    rows = np.vstack([np.array([str(heading) for heading in frame], dtype=object), body])
    return pd.DataFrame(rows).map(lambda cell: str(cell).strip()).rename_axis(index="row")


def _file_cells(text: str, label: str, columns: Sequence[str]) -> pd.DataFrame:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise InputError(f'{label}: is not UTF-8 text; save it as "CSV UTF-8"')
    body = text.strip()
    if not body:
        return pd.DataFrame()
    skipped = text.count("\n", 0, text.index(body[0]))
    header = body.partition("\n")[0]
    _check_size(label, body.count("\n"), header.count(",") + 1)
    if len(columns) > 1 and "," not in header:
        raise InputError(
            f"{label}: line {skipped + 1}: {quoted(header)} has no commas; start the file with "
            f"a header that includes {','.join(columns)}, and use commas between cells and "
            "points in numbers"
        )
    try:
        cells = pd.read_csv(
            io.StringIO(body),
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{label}: {_parser_problem(str(error), skipped)}") from None
    cells.index = pd.RangeIndex(skipped + 1, skipped + 1 + len(cells), name="line")
    if len(cells) <= body.count("\n"):
        # A stray quote swallows the rows up to the next one.
        line = cells.map(lambda cell: "\n" in cell).any(axis="columns").idxmax()
        raise InputError(
            f"{label}: line {line}: a quoted cell runs over several lines; "
            "close the quote, and keep each row on one line"
        )
    return cells.map(_as_written)


def _as_written(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _parser_problem(message: str, skipped: int) -> str:
    if ragged := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        return (
            f"line {int(ragged[2]) + skipped}: has {ragged[3]} cells, but line {skipped + 1} has "
            f"{ragged[1]}; start the file with its header, write numbers without commas, and put "
            "text that has a comma in double quotes"
        )
    if unclosed := re.search(r"starting at row (\d+)", message):
        return f"line {int(unclosed[1]) + skipped + 1}: a quote is never closed; close or remove it"
    return f"is not CSV ({message.strip()}); save it as CSV"


def _check_headings(
    headings: list[str], columns: Sequence[str], label: str, cells: pd.DataFrame
) -> None:
    place = f"{label}: line {cells.index[0]}" if cells.index.name == "line" else label
    for column in columns:
        if column not in headings:
            raise InputError(
                f"{place}: the header has {listed(headings)} but no {quoted(column)}; "
                f"start the table with a header that includes {','.join(columns)}"
            )
    for index, heading in enumerate(headings):
        if not heading:
            raise InputError(
                f"{place}: column {int(cells.columns[index]) + 1} has values but no heading; "
                "name it or remove it, and write numbers without commas"
            )
        if heading in headings[:index]:
            raise InputError(f"{place}: there are two columns {quoted(heading)}; keep one")
