"""The one reader of tables: it finds the sheet, the header and the rows."""

import re
from collections.abc import Callable, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from statistics import median_low

import numpy as np
import pandas as pd

from gcsi_fast.errors import InputError
from gcsi_fast.tables.numbers import readings_of
from gcsi_fast.tables.sheets import Sheet, file_sheets, frame_sheets, is_plain_header
from gcsi_fast.tables.table import Table
from gcsi_fast.tables.units import looks_like_unit
from gcsi_fast.tables.wording import AmbiguityError, counted, listed, quoted, suggestion

TableSource = str | PathLike[str] | pd.DataFrame
#: How well a row's cells would serve as the header; 0 for not at all.
Rank = Callable[[Sequence[str]], int]

_SEARCHED_ROWS = 100
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?|mean:?|average:?", re.IGNORECASE)
_STARTS_AS_NUMBER = re.compile(r"(?:nd)?[<>=\s]*[+\-−]?[.,]?\d", re.IGNORECASE)


def read_table(
    source: TableSource,
    columns: Sequence[str] = (),
    name: str = "",
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    rank: Rank | None = None,
) -> Table:
    """Reads a text file, a workbook or a DataFrame that has at least `columns` and one row.

    `name` says what a DataFrame holds, for messages. A caller that knows columns by several names
    gives `rank` instead of `columns`, and must then deal with repeated headings itself.
    """
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal is {quoted(str(decimal))}; use "." or ","')
    if isinstance(source, pd.DataFrame):
        label = f"the {name} table" if name else "the table"
        sheets, sha256 = frame_sheets(source, label)
    else:
        label = str(source)
        sheets, sha256 = file_sheets(Path(source))
    wanted = {column.lower() for column in columns}
    ranking = rank or (lambda row: len(wanted & {_heading(cell).lower() for cell in row}))
    chosen, notes = _choose_sheet(sheets, sheet, ranking, label)
    table = _table_in(chosen, ranking, sha256, decimal, notes)
    for column in columns:
        if column.lower() not in table.frame:
            raise InputError(
                f"{table.label}: the header has {listed(table.headings.values())} but no "
                f"{quoted(column)}; start the table with a header that includes {','.join(columns)}"
            )
    for column, heading in table.headings.items():
        if column != heading.lower() and not rank:
            raise InputError(f"{table.label}: there are two columns {quoted(heading)}; keep one")
    return table


def _heading(cell: str) -> str:
    return " ".join(cell.removeprefix("# ").split())


def _choose_sheet(
    sheets: list[Sheet], name: str | None, rank: Rank, label: str
) -> tuple[Sheet, list[str]]:
    filled = [sheet for sheet in sheets if any(map(any, sheet.rows))]
    if not filled:
        raise InputError(f"{label}: is empty; give a header and at least one row")
    if name is not None and filled[0].name:
        for sheet in filled:
            if sheet.name.strip().casefold() == name.strip().casefold():
                return sheet, []
        cure = suggestion(name, [sheet.name for sheet in filled])
        raise InputError(f"{label}: has no sheet {quoted(name)} with anything on it; {cure}")
    shown = [sheet for sheet in filled if not sheet.hidden] or filled
    ranks = [max(map(rank, sheet.rows[:_SEARCHED_ROWS])) for sheet in shown]
    best = [sheet for sheet, found in zip(shown, ranks, strict=True) if found == max(ranks)]
    if len(best) > 1:
        problem = f"{label}: the table could be on any of {listed(sheet.name for sheet in best)}"
        raise AmbiguityError(problem, "sheet", f"{quoted(best[0].name)} or another")
    others = listed(sheet.name for sheet in filled if sheet is not best[0])
    return best[0], [f"Read the sheet {quoted(best[0].name)}, not {others}."] if others else []


def _header_row(sheet: Sheet, rank: Rank) -> int:
    """The first row that ranks best or, where none ranks, that is as wide as most."""
    top = sheet.rows[:_SEARCHED_ROWS]
    ranks = list(map(rank, top))
    if max(ranks) or sheet.lines[0] == 0:
        return ranks.index(max(ranks))
    # An exported index has no heading.
    widths = [sum(map(bool, row)) + (any(row) and not row[0]) for row in top]
    if not any(widths):
        raise InputError(f"{sheet.label}: starts with {len(top)} empty rows; delete them")
    usual = median_low([width for width in widths if width > 1] or [1])
    first = next(index for index, width in enumerate(widths) if width >= usual)
    if 2 * sum(bool(readings_of(cell)) for cell in top[first]) >= widths[first]:
        raise InputError(
            f"{sheet.label}: {sheet.place} {sheet.lines[first]}: {listed(top[first])} is no "
            "header; start the table with a row that names every column"
        )
    return first


def _table_in(
    sheet: Sheet, rank: Rank, sha256: str, decimal: str | None, notes: list[str]
) -> Table:
    first = _header_row(sheet, rank)
    width = max(map(len, sheet.rows[first:]))
    cells = np.array([row + ("",) * (width - len(row)) for row in sheet.rows[first:]], dtype=object)
    lines = np.array(sheet.lines[first:])
    remark = _remarks(cells)
    remarks = [
        " ".join(row).strip() for row in (*sheet.rows[:first], *cells[remark].tolist()) if any(row)
    ]
    if remarks:
        notes.append(f"Passed over {counted(len(remarks), 'line')} of titles, totals or remarks.")
    cells, lines = cells[~remark], lines[~remark]
    own = _own_columns(cells, rank)
    header, cells, lines = cells[0, own], cells[1:, own], lines[1:]
    headings = _headings(header.tolist(), own, cells, lines, sheet)
    again = (cells == header).all(axis=1)
    if again.any():
        notes.append(f"Passed over {counted(int(again.sum()), 'repeat')} of the header.")
    kept = ~again & (cells != "").any(axis=1)
    cells, lines, units = cells[kept], lines[kept], {}
    if _starts_with_units(cells):
        units = {
            column: unit.strip("()[]-") for column, unit in zip(headings, cells[0], strict=True)
        }
        kept = (cells != cells[0]).any(axis=1)
        cells, lines = cells[kept], lines[kept]
    if not len(cells):
        raise InputError(f"{sheet.label}: has a header but no rows; add at least one")
    frame = pd.DataFrame(cells, pd.Index(lines, name=sheet.place), list(headings), dtype=object)
    return Table(
        frame=frame,
        label=sheet.label,
        sha256=sha256,
        headings=headings,
        second_row=units,
        remarks=tuple(remarks),
        notes=tuple(notes),
        separator=sheet.separator,
        decimal=decimal,
        whole=frame,
    )


def _remarks(cells: np.ndarray) -> np.ndarray:
    """Which rows are comments, a final total, or footnotes (lone text, set off or in words)."""
    remark: np.ndarray = cells[:, 0].astype("U2") == "# "
    filled = (cells != "").sum(axis=1)
    end, set_off = int(np.flatnonzero(filled > 1).max(initial=-1)) + 1, False
    for row in range(end, len(cells)) if end else ():
        text = "".join(cells[row])
        set_off = set_off or not text or text.count(" ") > 1
        remark[row] |= set_off and bool(text) and not readings_of(text)
    if end > 2 and _TOTAL.fullmatch(next(filter(None, cells[end - 1]))):
        remark[end - 1] = not (is_plain_header(cells[0]) and all(cells[end - 1]))
    remark[0] = False
    return remark


def _own_columns(cells: np.ndarray, rank: Rank) -> list[int]:
    """The columns in use or, of tables side by side that repeat a heading, those of the best."""
    used = (cells != "").any(axis=0)
    blocks = [list(run) for filled, run in groupby(range(len(used)), used.__getitem__) if filled]
    names = [{cell.lower() for cell in cells[0, block] if cell} for block in blocks]
    ranks = [rank(cells[0, block].tolist()) for block in blocks]
    if ranks and sum(map(len, names)) > len(set().union(*names)) and ranks.count(max(ranks)) == 1:
        return blocks[ranks.index(max(ranks))]
    return [column for block in blocks for column in block]


def _headings(
    header: list[str], own: list[int], cells: np.ndarray, lines: np.ndarray, sheet: Sheet
) -> dict[str, str]:
    headings: dict[str, str] = {}
    for index, cell in enumerate(header):
        if not cell and index and sheet.separator:
            row = int((cells[:, index] != "").argmax())
            raise InputError(
                f"{sheet.label}: line {lines[row]}: {quoted(cells[row, index])} is in column "
                f"{own[index] + 1}, which has no heading; name the column or, if a "
                f"{quoted(sheet.separator)} has split a cell, put that cell in double quotes"
            )
        heading = _heading(cell) or f"column {own[index] + 1}"
        taken = heading.lower() in headings
        headings[heading.lower() + (f" #{own[index] + 1}" if taken else "")] = heading
    return headings


def _starts_with_units(cells: np.ndarray) -> bool:
    if len(cells) < 2 or any(map(_STARTS_AS_NUMBER.match, cells[0])):
        return False
    return any(
        looks_like_unit(column[0].strip("()[]")) and any(map(_STARTS_AS_NUMBER.match, column[1:]))
        for column in cells[:_SEARCHED_ROWS].T
    )
