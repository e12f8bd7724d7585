"""`gcsi vulnerability`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gcsi_fast
from gcsi_fast.cli.options import UNRELIABLE, Quiet, Seed, Threads


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def vulnerability(
    out: Annotated[Path, _option("DIR", "The folder to write in.")],
    table: Annotated[
        Path | None, typer.Argument(metavar="[TABLE]", help="A row for each well or place.")
    ] = None,
    target: Annotated[str | None, _option("COLUMN", "What to predict, such as nitrate.")] = None,
    factors: Annotated[str | None, _option("A,B,...", "The columns to predict it from.")] = None,
    method: Annotated[str, _option("NAME", "vba or jmap. Both are scored.")] = "vba",
    scale: Annotated[str, _option("NAME", "log, linear, or auto: log if skewed.")] = "auto",
    alpha: Annotated[float, _option("A", "The smaller, the sooner outliers lose weight.")] = 2.0,
    categorical: Annotated[str | None, _option("A,B,...", "Factors that are codes.")] = None,
    missing: Annotated[
        str, _option("HOW", "Rows with gaps: omit, fill, or auto: omit up to a tenth.")
    ] = "auto",
    detection_limit: Annotated[str | None, _option("C", "Values up to it are non-detects.")] = None,
    non_detect: Annotated[str | None, _option("COLUMN", "Marks non-detects: <, U or yes.")] = None,
    limit: Annotated[str | None, _option("C", "Adds the probability of exceeding it.")] = None,
    folds: Annotated[int, _option("N", "Of the cross-validation.")] = 5,
    coordinates: Annotated[
        str | None, _option("X,Y", "For spatial blocks, or none. Default: by the usual names.")
    ] = None,
    block_size: Annotated[
        float | None, _option("LENGTH", "Of square blocks; in metres for degrees.")
    ] = None,
    groups: Annotated[str | None, _option("COLUMN", "Hold out its groups whole.")] = None,
    cutoff: Annotated[
        float | None, _option("F", "Of the Fourier filter, in cycles per row, like 0.3.")
    ] = None,
    order_by: Annotated[str | None, _option("COLUMN", "The filter's order of rows.")] = None,
    rank: Annotated[bool, typer.Option("--rank", help="Rank the sets of factors.")] = False,
    factor_sets: Annotated[
        list[str] | None, _option("A,B,...", "A set to rank; may be repeated.", "--factor-set")
    ] = None,
    index: Annotated[str | None, _option("COLUMN", "An index of your own to score.")] = None,
    drastic: Annotated[
        str | None, _option("D=NAME,...", "The index's columns. Default: by the usual names.")
    ] = None,
    units: Annotated[
        str | None, _option("D=UNIT,...", "Their units, or rating if they hold ratings.")
    ] = None,
    weights: Annotated[str, _option("NAME", "general, pesticide, or like S=3,L=4.")] = "general",
    ratings: Annotated[Path | None, _option("FILE", "Your own ratings for the index.")] = None,
    model: Annotated[Path | None, _option("PATH", "An earlier fit to apply.")] = None,
    rasters: Annotated[
        list[str] | None, _option("NAME=FILE", "A factor's GeoTIFF; repeat it.", "--raster")
    ] = None,
    constants: Annotated[
        list[str] | None, _option("NAME=VALUE", "A factor's value everywhere.", "--constant")
    ] = None,
    legend: Annotated[Path | None, _option("FILE", "factor,code,category of rasters.")] = None,
    sheet: Annotated[str | None, _option("NAME", "Of a workbook.")] = None,
    decimal: Annotated[str | None, _option("MARK", "The decimal mark, if in doubt.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Map vulnerability, by regression on wells or by the DRASTIC index.

    With --target and --factors, fits and scores a model. With --model, applies one. With neither,
    computes the index. Each takes a TABLE, rasters, or both. Exits with 3 if a fit is written but
    did not converge.
    """
    options = {name: value for name, value in locals().items() if name != "quiet"}
    options["factor_sets"] = factor_sets or ()
    from gcsi_fast.cli.terminal import progress_bars
    from gcsi_fast.regional.vulnerability.assessment import PAGE
    from gcsi_fast.regional.vulnerability.verdict import verdict_of

    with progress_bars(quiet) as progress:
        result = gcsi_fast.vulnerability(**options, progress=progress)
    verdict = verdict_of(result)
    if not result.converged:
        typer.echo(f"{verdict.headline} It is written in {out}.", err=True)
        raise typer.Exit(UNRELIABLE)
    if quiet:
        lines = [f"Warning: {text}" for text in result.summary["cautions"]]
    else:
        points = [" ".join(point).strip() for point in verdict.points] + result.summary["notes"]
        lines = [verdict.headline, *(f"- {text}" for text in points), verdict.trust]
        lines.append(f"Wrote {out / PAGE} and its files.")
    for line in lines:
        typer.echo("".join(filter(str.isprintable, line)), err=quiet)
