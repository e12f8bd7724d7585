"""Progress bars, and a result as tables on the terminal."""

import logging
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from gcsi_fast.job import StageProgress
from gcsi_fast.results import Result

_MOST_ESTIMATES = 60


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up each time, since the progress bars put their own stream in its place.
        print(record.getMessage(), file=sys.stderr)


@contextmanager
def messages(quiet: bool) -> Iterator[None]:
    """Shows what the library logs, such as the number of runs that it plans."""
    logger, printer = logging.getLogger("gcsi_fast"), _Printer()
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.addHandler(printer)
    try:
        yield
    finally:
        logger.removeHandler(printer)


@contextmanager
def progress_bars(quiet: bool) -> Iterator[StageProgress | None]:
    console = Console(stderr=True)
    if quiet or not console.is_terminal:
        yield None
        return
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=console, transient=True) as bars:

        def report(stage: str, fraction: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
            elif fraction == 0:
                bars.reset(tasks[stage])
            bars.update(tasks[stage], completed=fraction)

        yield report


def show(result: Result, folder: Path) -> None:
    # Names are users' text, in which brackets and colons mean nothing.
    console = Console(markup=False, emoji=False, highlight=False)
    site, sampled = result.site, result.posterior is not None
    console.print("".join(filter(str.isprintable, site.title)) or site.label, style="bold")
    console.print("", _estimates(result, sampled))
    if (hidden := len(result.estimates) - _MOST_ESTIMATES) > 0:
        console.print(f"  ... and {hidden:,} more in estimates.csv")
    console.print("", _sources(result, sampled), "")
    notes = Table.grid(Column(), Column(overflow="fold"), padding=(0, 1))
    stated = [*result.summary["reading_notes"], *result.summary["simulator_notes"]]
    for message in [finding.message for finding in result.findings] + stated:
        notes.add_row("-", message)
    console.print(notes)
    size = result.summary["residuals_in_stated_errors"]["concentrations"]
    console.print(
        f"\nFits: {_yes(result.fits)} (residuals {size:.2g} times the stated error). "
        f"Converged: {_yes(result.converged)}.\n"
        f"Wrote {folder} in {result.summary['timings']['total']:.1f} s.",
        soft_wrap=True,
    )


def _estimates(result: Result, sampled: bool) -> Table:
    rows = []
    for row in result.estimates.head(_MOST_ESTIMATES).to_dict("records"):
        width = row["upper"] - row["lower"] if sampled else 0
        width = width or (row["prior_max"] - row["prior_min"]) / 100
        best, mean, *interval = _digits(
            [row[k] for k in ("best_fit", "mean", "lower", "upper")], width
        )
        rows.append([row["parameter"], best, mean, " to ".join(interval)])
    return _table(["unknown", "best fit", "mean", "95% interval"][: 4 if sampled else 2], rows)


def _sources(result: Result, sampled: bool) -> Table:
    rows = []
    for row in result.sources.to_dict("records"):
        width = row["mass_upper"] - row["mass_lower"] if sampled else row["mass"] / 100
        mass, *interval = _digits([row[f"mass{end}"] for end in ("", "_lower", "_upper")], width)
        share, *shares = (_percent(row[f"share{end}"]) for end in ("", "_lower", "_upper"))
        cells = [row["source"], mass, share]
        if sampled:
            cells = [*cells[:2], " to ".join(interval), share, " to ".join(shares)]
            cells.append(_probability(row["probability_active"]))
        rows.append(cells)
    mass = f"mass ({result.site.units.mass})"
    full = ["source", mass, "95% interval", "share", "95% interval", "P(active)"]
    return _table(full if sampled else ["source", mass, "share"], rows)


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    numbers = (Column(header, justify="right", overflow="fold") for header in headers[1:])
    table = Table(
        Column(headers[0], overflow="fold"),
        *numbers,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
    )
    for row in rows:
        table.add_row(*row[: len(headers)])
    return table


def _digits(values: Sequence[float], width: float) -> list[str]:
    """The values, rounded to a part of `width` between a tenth and a hundredth."""
    decimals = 1 - math.floor(math.log10(width)) if width > 0 else 0
    if decimals > 9 or max(map(abs, values)) >= 1e8:
        digits = max(math.floor(math.log10(max(map(abs, values)) or 1)) + decimals, 1)
        return [f"{value:.{digits}e}" if value else "0" for value in values]
    return [f"{round(value, decimals):z,.{max(decimals, 0)}f}" for value in values]


def _percent(fraction: float) -> str:
    return "-" if math.isnan(fraction) else f"{fraction:.1%}"


def _probability(value: float) -> str:
    return "<0.01" if value < 0.01 else ">0.99" if value > 0.99 else f"{value:.2f}"


def _yes(flag: bool) -> str:
    return "yes" if flag else "NO"
