"""`gcsi quality`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import gcsi_fast
from gcsi_fast.cli.options import Quiet, Seed, Threads

if TYPE_CHECKING:
    from gcsi_fast.regional.quality import Quality


def _option(metavar: str, description: str) -> Any:
    return typer.Option(metavar=metavar, help=description)


def quality(
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A row for each sample.")],
    out: Annotated[Path, _option("DIR", "The folder to write in.")],
    target: Annotated[
        str | None, _option("COLUMN", "The classes. Default: those of a water-quality index.")
    ] = None,
    order: Annotated[str | None, _option("LOW,...,HIGH", "The classes in their order.")] = None,
    factors: Annotated[
        str | None, _option("A,B,...", "Default: all but identifiers, dates and coordinates.")
    ] = None,
    method: Annotated[
        str,
        _option("NAME", "The model to save: hybrid, olr (ordinal regression) or dnn (network)."),
    ] = "hybrid",
    categorical: Annotated[
        str | None, _option("A,B,...", "Factors whose numbers are codes.")
    ] = None,
    cuts: Annotated[
        str | None, _option("1,3,...", "Divide a measured target, or the index, into classes.")
    ] = None,
    limits: Annotated[
        Path | None, _option("FILE", "parameter,limit,unit,weight for the index.")
    ] = None,
    row_weights: Annotated[str | None, _option("COLUMN", "Each row's relative weight.")] = None,
    counts: Annotated[str | None, _option("COLUMN", "How many samples a row stands for.")] = None,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Choose classes as if all were equally common.")
    ] = False,
    folds: Annotated[int, _option("N", "For cross-validation.")] = 5,
    groups: Annotated[
        str | None, _option("COLUMN", "Hold out whole groups. Default: wells, if they repeat.")
    ] = None,
    coordinates: Annotated[str | None, _option("X,Y", "Hold out spatial blocks.")] = None,
    compare: Annotated[bool, typer.Option(help="Score the other two methods too.")] = True,
    model: Annotated[
        Path | None, _option("PATH", "Classify TABLE with an earlier result, or its model.json.")
    ] = None,
    sheet: Annotated[str | None, _option("NAME", "A workbook's sheet.")] = None,
    decimal: Annotated[
        str | None, _option("MARK", "The decimal mark, where it is in doubt.")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Classify water quality, and score the classifiers on held-out rows."""
    from gcsi_fast.cli.terminal import progress_bars
    from gcsi_fast.regional.quality.result import CLASSIFIED, PAGE, Quality

    with progress_bars(quiet) as progress:
        result = gcsi_fast.quality(
            table,
            out,
            target=target,
            order=order,
            factors=factors,
            method=method,
            categorical=categorical,
            cuts=cuts,
            limits=limits,
            row_weights=row_weights,
            counts=counts,
            balanced=balanced,
            folds=folds,
            groups=groups,
            coordinates=coordinates,
            compare=compare,
            model=model,
            sheet=sheet,
            decimal=decimal,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    summary = result.summary
    if not quiet and isinstance(result, Quality):
        _show(result)
        _say(f"Wrote {out / PAGE} and its tables.")
    elif not quiet:
        _say(*(f"{name}: {size:,}" for name, size in summary["classes"].items()))
        _say(*(f"- {note}" for note in summary["notes"]), f"Wrote {out / CLASSIFIED}.")
    _say(*(f"Caution: {warning}" for warning in summary["warnings"]), err=True)


def _show(result: "Quality") -> None:
    from gcsi_fast.cli.terminal import show_table
    from gcsi_fast.regional.quality.verdict import reading_notes, score_rows, verdict_of

    verdict = verdict_of(result)
    _say(verdict.headline, *(f"- {text}" for name, text in verdict.points if not name))
    if result.scores is not None:
        show_table(*score_rows(result.scores, titled=False))
    _say(verdict.trust, *(f"- {note}" for note in reading_notes(result.summary)))


def _say(*lines: str, err: bool = False) -> None:
    for line in lines:
        # Users' text must not steer the terminal.
        typer.echo("".join(filter(str.isprintable, line)), err=err)
