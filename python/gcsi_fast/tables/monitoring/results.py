"""A laboratory's results: values, non-detects and their limits, qualifiers and units."""

import functools
import re
from collections import Counter
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from gcsi_fast._types import Flags, Floats
from gcsi_fast.tables.monitoring.columns import Columns
from gcsi_fast.tables.monitoring.ledger import Ledger
from gcsi_fast.tables.numbers import MISSING, NUMBER_LIKE, PLAIN
from gcsi_fast.tables.table import Table
from gcsi_fast.tables.units import CONCENTRATION_UNIT, conversion, looks_like_unit, without_datum
from gcsi_fast.tables.wording import AmbiguityError, counted, listed, quoted

#: What people write for a sample or a level that was not taken, in lower case.
NOT_TAKEN = MISSING | {
    *("ns", "n.s.", "n/s", "nm", "n/m", "nt", "nr", "dry", "missing", "no sample"),
    *("not sampled", "not measured", "not analysed", "not analyzed", "not tested"),
}
_LIMITS = r"(?:[mr]?dl|m?rl|lo[dqr]|pql)"
NOT_DETECTED = (
    rf"(?:[<≤]=? ?{_LIMITS}?|n[./]?d\.?|b\.?[drq]\.?l\.?|blo[dq]|lt|less than|not detected"
    rf"|non[- ]?detect(?:ed)?|undetected|below (?:{_LIMITS}|(?:detection|reporting)(?: limit)?))"
)
_RESULT = re.compile(
    rf"(?P<below>(?:{NOT_DETECTED}|u)[ @(\[]*(?:<=? ?)?)?\s*"
    rf"(?:(?P<number>(?>{NUMBER_LIKE}))[)\]]?\s*(?P<rest>.*))?",
    re.IGNORECASE,
)
_FLAG = re.compile(r"\(?(?:(?:[A-Z]{1,3}|j)[+-]?|\*+)\)?")
_SAYS_BELOW = re.compile(rf"{NOT_DETECTED}|[bj]?u[bdhjlm*]{{0,2}}", re.IGNORECASE)
_YES, _NO = {"y", "yes", "true", "t", "1"}, {"n", "no", "false", "f", "0"}
_NO_LIMIT = (
    "not detected, with no limit (to use them, add a column of limits or set detection_limit)"
)
_ABOVE_RANGE = (
    "is above the laboratory's range, which cannot be fitted; give the result of a diluted sample, "
    "or delete the row"
)


@dataclass(frozen=True)
class ResultColumns:
    """The column of one analyte's results, and those that go with it."""

    value: str
    #: The unit in the header, or in the analyte's name.
    stated_unit: str
    unit: str | None
    qualifiers: list[str]
    detected: str | None
    non_detect: str | None
    limit: str | None
    limit_unit: str | None


class _Cell(NamedTuple):
    below: bool
    number: str
    flags: str
    unit: str


def is_result(cell: str) -> bool:
    return bool(cell and _RESULT.fullmatch(cell))


def read_results(
    table: Table, columns: Columns, own: ResultColumns, target: str, ledger: Ledger
) -> pd.DataFrame:
    """The rows that hold a result, with `concentration`, `non_detect` and `estimated`.

    A non-detect's concentration is its limit.
    """
    cells = [
        _split(table, own.value, row, cell)
        for row, cell in enumerate(table.frame[own.value].tolist())
    ]
    given = table.frame[own.qualifiers].to_numpy().tolist()
    meanings = [_meaning((cell.flags, *row)) for cell, row in zip(cells, given, strict=True)]
    above, flagged, estimated, rejected = (
        np.array([word in meaning for meaning in meanings], dtype=bool)
        for word in ("above", "below", "estimated", "rejected")
    )
    table.refuse(above & ~rejected, own.value, _ABOVE_RANGE)
    written_below = np.array([cell.below for cell in cells], dtype=bool)
    values = table.numbers_in(own.value, [cell.number for cell in cells])
    if own.detected:
        flagged |= _answers(table, own.detected, _NO)
    if own.non_detect:
        flagged |= _answers(table, own.non_detect, _YES)
    below = written_below | flagged

    units = _units(table, columns, own, cells, values)
    values = columns.converted(table, own.value, values, units, "concentration", target, ledger)
    # Beside a flag, laboratories put the limit, half of it, zero or nothing.
    lacks_limit = below & ~(written_below & (values > 0))
    if own.limit and lacks_limit.any():
        limits = _limits(table, lacks_limit, columns, own, units, target, ledger)
        values[lacks_limit] = np.fmax(values[lacks_limit], limits)
    lacks_limit = below & ~(values > 0) & ~rejected
    if lacks_limit.any() and (limit := columns.options.detection_limit):
        ledger.note(f"Gave detection_limit to {counted(int(lacks_limit.sum()), 'non-detect')}.")
        values[lacks_limit], lacks_limit[:] = limit, False
    kept = ledger.leave_out(rejected, "flagged as rejected")
    kept &= ledger.leave_out(np.isnan(values) & ~below & kept, "with no result")
    kept &= ledger.leave_out(lacks_limit, _NO_LIMIT)

    estimated &= ~below
    _note_marks(ledger, below[kept], estimated[kept], list(filter(None, compress(meanings, kept))))
    results = {"concentration": values, "non_detect": below, "estimated": estimated}
    return pd.DataFrame(results, table.frame.index)[kept]


def _split(table: Table, column: str, row: int, cell: str) -> _Cell:
    if PLAIN.fullmatch(cell):
        return _Cell(False, cell, "", "")
    if cell.lower() in NOT_TAKEN:
        return _Cell(False, "", "", "")
    if cell[0] in ">≥":
        raise table.error(row, column, _ABOVE_RANGE)
    if found := _RESULT.fullmatch(cell):
        words = (found["rest"] or "").split()
        flags = [] if "as" in words else list(filter(_is_flag, words))
        unit = " ".join(word for word in words if word not in flags)
        if not unit or looks_like_unit(unit):
            marks = " ".join(flag.strip("()") for flag in flags)
            return _Cell(bool(found["below"]), found["number"] or "", marks, without_datum(unit))
    raise table.error(row, column, "is not a result; write it like 0.4, 0.4 J, <0.05 or ND<0.05")


def _is_flag(word: str) -> bool:
    is_unit = len(word) > 1 and looks_like_unit(word)
    return bool(_FLAG.fullmatch(word) or _SAYS_BELOW.fullmatch(word)) and not is_unit


@functools.lru_cache(maxsize=1024)
def _meaning(qualifiers: tuple[str, ...]) -> frozenset[str]:
    """Any of "below", "above", "estimated" and "rejected", and in capitals those not known."""
    meaning = set()
    for text in qualifiers:
        if text.lower() in MISSING or text == "=":
            continue
        for flag in [text] if _SAYS_BELOW.fullmatch(text) else re.findall(r"[^\s,;/]+", text):
            flag = flag.upper()
            if flag in ("R", "UR", "REJECTED", "OMIT"):
                meaning.add("rejected")
            elif _SAYS_BELOW.fullmatch(flag):
                meaning.add("below")
            elif flag in (">", ">=", "≥", "GT"):
                meaning.add("above")
            elif re.fullmatch(r"[A-Z]?J[A-Z+-]?|E|EST(?:IMATED)?", flag):
                meaning.add("estimated")
            else:
                meaning.add(flag)
    return frozenset(meaning)


def _answers(table: Table, column: str, wanted: set[str]) -> Flags:
    answers = table.frame[column].str.lower()
    marks = answers.str.fullmatch(_SAYS_BELOW)
    known = answers.isin(_YES | _NO) | marks | table.is_missing(column)
    table.refuse(~known, column, "is neither yes nor no; write Y or N")
    return np.asarray(answers.isin(wanted) | marks, dtype=bool)


def _units(
    table: Table, columns: Columns, own: ResultColumns, cells: list[_Cell], values: Floats
) -> list[str]:
    heading = own.stated_unit
    by_row = [unit or heading for unit in columns.units_by_row(table, own.value, own.unit)]
    for unit in dict.fromkeys(by_row) if heading and own.unit else ():
        if unit != heading and conversion(unit, heading) != 1:
            problem = f"contradicts the {heading} in the header; remove whichever is wrong"
            raise table.error(by_row.index(unit), own.unit or own.value, problem)
    units = [cell.unit or unit for cell, unit in zip(cells, by_row, strict=True)]
    if not (any(units) or "concentration" in columns.options.units or np.isnan(values).all()):
        _refuse_stray_unit(table, columns, own.value)
    return units


def _refuse_stray_unit(table: Table, columns: Columns, column: str) -> None:
    """Values with no unit must not pass as mg/L where a title says "all results in µg/L"."""
    heading = table.headings[column]
    bracket = "concentration" in columns.roles[column] and re.search(r"[(\[]", heading)
    unread = [name for name, roles in columns.roles.items() if roles.keys() <= {"remark"}]
    texts = heading, *table.remarks, *table.frame[unread].head(100).to_numpy().flat
    for text in texts:
        if (found := CONCENTRATION_UNIT.search(text)) or bracket:
            problem = f"{table.label}: the results have no unit, but {quoted(text)} may give one"
            raise AmbiguityError(
                problem,
                "units.concentration",
                quoted(found[0] if found else "ug/L") + " or another",
            )


def _limits(
    table: Table,
    wanted: Flags,
    columns: Columns,
    own: ResultColumns,
    result_units: list[str],
    target: str,
    ledger: Ledger,
) -> Floats:
    assert own.limit
    table = table.rows(wanted)
    cells = [_split(table, own.limit, row, cell) for row, cell in enumerate(table.frame[own.limit])]
    stated = columns.units_by_row(table, own.limit, own.limit_unit)
    # An "ND" has no unit of its own, but the results around it may all have the same.
    shared = set(filter(None, result_units))
    only = shared.pop() if len(shared) == 1 else ""
    units = [
        cell.unit or unit or result_units[row] or only
        for cell, unit, row in zip(cells, stated, wanted.nonzero()[0], strict=True)
    ]
    if "concentration" not in columns.options.units and any(units) != any(result_units):
        problem = f"{table.cell(0, own.limit)} and the results must both have units, or neither"
        raise AmbiguityError(problem, "units.concentration", "the unit of those that have none")
    limits = table.numbers_in(own.limit, [cell.number for cell in cells])
    return columns.converted(table, own.limit, limits, units, "concentration", target, ledger)


def _note_marks(
    ledger: Ledger, below: Flags, estimated: Flags, meanings: list[frozenset[str]]
) -> None:
    if below.any():
        count = counted(int(below.sum()), "non-detect")
        ledger.note(f"Took {count} as anywhere below the limit, not as zero or half of it.")
    if estimated.any():
        ledger.note(f"Used {counted(int(estimated.sum()), 'estimated value')} as reported.")
    known = {"below", "estimated"}
    others = Counter(flag for meaning in meanings for flag in sorted(meaning - known))
    if others:
        count = counted(sum(bool(meaning - known) for meaning in meanings), "result")
        ledger.note(f"Used {count} with other qualifiers ({listed(others)}) as reported.")
