"""Duplicate samples and repeated water levels, which are not independent readings."""

import numpy as np
import pandas as pd

from gcsi_fast.site.observations import Observations
from gcsi_fast.tables import AmbiguityError, Table, counted, quoted
from gcsi_fast.tables.monitoring import Columns, Ledger


def merge_duplicates(
    frame: pd.DataFrame, table: Table, columns: Columns, choice: str | None, ledger: Ledger
) -> pd.DataFrame:
    """One reading for each well and time: the mean of the detections, or else the lowest limit."""
    again = frame.duplicated(["well", "time"]).to_numpy()
    if not again.any():
        return frame
    # A name like "W1 DUP" says that it is a duplicate, whatever the table's form.
    as_given = table.is_plain and frame["well"].nunique() == table.frame["well"].nunique()
    if choice == "keep" or (choice is None and as_given):
        _note_kept(again, choice, ledger)
        return frame
    groups = frame.assign(detected=frame["concentration"].mask(frame["non_detect"])).groupby(
        ["well", "time"]
    )
    shared = groups["time"].transform("size").to_numpy() > 1
    if choice is None:
        _refuse_hidden_analytes(table, columns, groups.ngroup(), shared)
    mean, lowest = groups["detected"].transform("mean"), groups["concentration"].transform("min")
    if mixed := int((frame["non_detect"] & mean.notna()).sum()):
        ledger.note(f"Let {counted(mixed, 'non-detect')} give way to a duplicate's detection.")
    first = ledger.leave_out(again, "merged with a duplicate (same well and time) into their mean")
    return frame.assign(concentration=mean.fillna(lowest), non_detect=mean.isna())[first]


def _note_kept(again: np.ndarray, choice: str | None, ledger: Ledger) -> None:
    other = "" if choice else '; to merge them, set duplicates = "mean"'
    ledger.note(f"Kept {counted(int(again.sum()), 'duplicate')} as independent readings{other}.")


def _refuse_hidden_analytes(
    table: Table, columns: Columns, group: "pd.Series[int]", shared: np.ndarray
) -> None:
    """Where most rows have a twin that another column tells apart, they are not duplicates."""
    if 2 * shared.sum() <= len(shared):
        return
    for column, roles in columns.roles.items():
        cells = table.frame[column]
        recurs = 2 * cells.nunique() <= max(len(cells), 4)
        if not roles and recurs and cells.groupby(group).nunique().max() > 1:
            heading = quoted(table.headings[column])
            raise AmbiguityError(
                f"{table.cell(int(shared.argmax()), column)}: most rows share their well and time "
                "with another, and differ in this column",
                "columns.analyte",
                f'{heading} if it holds analytes, or else duplicates = "mean" or "keep"',
            )


def mean_heads(
    frame: pd.DataFrame,
    table: Table,
    wells: tuple[str, ...],
    observations: Observations,
    unit: str,
    ledger: Ledger,
) -> pd.DataFrame:
    """One head for each well. Flow is steady, so more visits do not make it surer."""
    again = frame["well"].duplicated().to_numpy()
    if not again.any():
        return frame
    if table.is_plain and observations.duplicates != "mean":
        _note_kept(again, observations.duplicates, ledger)
        return frame
    levels = frame.groupby("well", sort=False)["head"]
    spread = levels.std()
    widest = quoted(wells[spread.index[int(spread.argmax())]])
    ledger.leave_out(again, "averaged with the same well's other levels")
    ledger.note(
        f"Averaged {len(frame):,} levels into one head for each well, since flow is steady. They "
        f"vary most in {widest}, with a standard deviation of "
        f"{spread.max():.2g} {unit}; head_error is {observations.head_error:g} {unit}."
    )
    return levels.mean().reset_index()
