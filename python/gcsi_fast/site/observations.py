"""The wells and what was measured in them."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, StrictBool

from gcsi_fast._types import Flags, Floats, Integers
from gcsi_fast.site.aquifer import Grid
from gcsi_fast.site.entry import Entry, EntryError
from gcsi_fast.site.fields import NonNegative, Positive
from gcsi_fast.site.geometry import holds_points, outside_problem
from gcsi_fast.site.units import NO_START, Units
from gcsi_fast.tables import Table, read_table, suggestion

TABLES = ("wells", "concentrations", "heads")
# Any other column beside a reading might be its unit, its analyte or a flag on it.
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks")
_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?"


def _table(value: object) -> Path | pd.DataFrame:
    if isinstance(value, pd.DataFrame):
        return value.copy()
    if not isinstance(value, str | PathLike) or not str(value).strip() or "\0" in str(value):
        raise EntryError("", "must be a CSV file's path, in quotes, or from Python a DataFrame")
    return Path(value).absolute()


TableField = Annotated[Path | pd.DataFrame, BeforeValidator(_table)]


class Observations(Entry):
    """The tables of wells and readings, and how far the readings may be off."""

    table = "observations"

    wells: TableField
    concentrations: TableField | None = None
    heads: TableField | None = None
    relative_error: NonNegative = 0.0
    absolute_error: Positive
    head_error: Positive | None = None
    outliers: StrictBool = False

    def _check(self) -> None:
        if self.heads is not None and self.head_error is None:
            raise EntryError("head_error", "is missing; give the heads' standard deviation")
        if self.relative_error > 1:
            raise EntryError(
                "relative_error", f"is {self.relative_error:g}; give a fraction (0.05 for 5%)"
            )


@dataclass(frozen=True, eq=False)
class Readings:
    """The tables' contents, in their order. `well` and `head_well` index `wells`.

    `concentration` is the detection limit where `censored`, and NaN in a sampling plan.
    """

    wells: tuple[str, ...]
    well_xy: Floats
    well: Integers
    time: Floats
    concentration: Floats
    censored: Flags
    head_well: Integers
    head: Floats
    #: Each well's layer in a user's model, counted from 1; 0 where none is given.
    well_layer: Integers
    #: Sentences that count everything that was done to the tables.
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False


def read_tables(observations: Observations, already_read: Mapping[str, Table]) -> dict[str, Table]:
    """Those of TABLES that are given."""
    columns = {"wells": ("x", "y"), "concentrations": ("time",), "heads": ("head",)}
    return {
        key: already_read.get(key) or read_table(source, ("well", *columns[key]), key)
        for key in TABLES
        if (source := getattr(observations, key)) is not None
    }


def readings_from(
    tables: dict[str, Table], absolute_error: float, start: datetime.datetime | None, units: Units
) -> Readings:
    wells = tables["wells"]
    names = wells.text("well")
    wells.refuse(names.duplicated(), "well", "is listed twice; give each well one row")
    well = head_well = np.empty(0, dtype=np.int64)
    time = concentration = head = np.empty(0)
    censored = np.empty(0, dtype=bool)
    if samples := tables.get("concentrations"):
        samples.allow_only(("well", "time", "concentration", *_REMARKS))
        well, time = _well_indices(samples, wells), _times(samples, start, units)
        concentration, censored = _concentrations(samples, absolute_error)
    if levels := tables.get("heads"):
        levels.allow_only(("well", "head", *_REMARKS))
        head_well, head = _well_indices(levels, wells), levels.numbers("head")
    well_xy = np.column_stack([wells.numbers("x"), wells.numbers("y")])
    return Readings(
        tuple(names), well_xy, well, time, concentration, censored, head_well, head, _layers(wells)
    )


def _layers(wells: Table) -> Integers:
    if "layer" not in wells.frame:
        return np.zeros(len(wells.frame), dtype=np.int64)
    layers = wells.numbers("layer")
    whole = (layers >= 1) & (layers < 1e6) & (layers % 1 == 0)
    wells.refuse(~whole, "layer", "is not a layer's number; the top one is 1")
    return layers.astype(np.int64)


def check_wells(wells: Table, well_xy: Floats, grid: Grid, active: Flags) -> None:
    outside = ~holds_points(grid, active, well_xy)
    if outside.any():
        x, y = well_xy[outside.argmax()]
        wells.refuse(outside, "well", f"at ({x:.12g}, {y:.12g}) {outside_problem(grid)}")


def _well_indices(table: Table, wells: Table) -> Integers:
    names, known = table.text("well"), wells.frame["well"]
    indices = pd.Index(known).get_indexer(pd.Index(names))
    if (indices < 0).any():
        cure = suggestion(names.iloc[indices.argmin()], known)
        table.refuse(indices < 0, "well", f"is not in {wells.label}; add it there, or {cure}")
    return np.asarray(indices, dtype=np.int64)


def _times(table: Table, start: datetime.datetime | None, units: Units) -> Floats:
    cells = table.text("time")
    is_date = cells.str.fullmatch(_DATE)
    table.refuse(
        ~(is_date | table.is_number("time")),
        "time",
        "is not a time; give a plain number like 365.25, or a date like 2012-01-31",
    )
    if not is_date.any():
        return table.numbers("time")
    if start is None:
        raise table.error(int(is_date.argmax()), "time", NO_START)
    table.refuse(~is_date, "time", "is a number among dates; give every time the same way")
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce")
    table.refuse(dates.isna(), "time", "is not in the calendar; write it as year-month-day")
    return np.asarray((dates - start).dt.total_seconds() / units.seconds, dtype=float)


def _concentrations(table: Table, absolute_error: float) -> tuple[Floats, Flags]:
    column = "concentration"
    if column not in table.frame:
        return np.full(len(table.frame), np.nan), np.zeros(len(table.frame), dtype=bool)
    values = table.numbers(column, prefix="<")
    censored = table.frame[column].str.startswith("<").to_numpy(dtype=bool)
    table.refuse(censored & (values <= 0), column, "needs a detection limit above 0, like <0.05")
    table.refuse(
        values < -max(100 * absolute_error, values.max() / 2),
        column,
        "is too far below 0 to be a reading; if it stands for a missing one, delete the row",
    )
    return values, censored
