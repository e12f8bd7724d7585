"""`gcsi design`."""

from pathlib import Path
from typing import Annotated

import typer

import gcsi_fast
from gcsi_fast.arguments import split_names
from gcsi_fast.cli.options import UNRELIABLE, Quiet, Seed, Store, Threads

_AREA = "GeoJSON polygons, or a table x,y of corners; may be repeated."


def design(
    wells: Annotated[int, typer.Option(metavar="N", help="How many new wells.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")],
    site: Annotated[
        Path | None, typer.Argument(metavar="SITE", help="The site file; optional with --given.")
    ] = None,
    given: Annotated[
        Path | None,
        typer.Option(metavar="RESULT", help="Build on a folder that gcsi identify wrote."),
    ] = None,
    target: Annotated[
        str, typer.Option(metavar="NAME", help="What to find out: all, place or shares.")
    ] = "all",
    times: Annotated[
        list[str] | None,
        typer.Option(
            metavar="T,T,...", help="Dates, or times since time 0. Default: the site's rounds."
        ),
    ] = None,
    candidates: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The allowed places, x,y. Default: every active cell."),
    ] = None,
    within: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help=f"The allowed area. {_AREA}")
    ] = None,
    keep_out: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help=f"A forbidden area. {_AREA}")
    ] = None,
    spacing: Annotated[
        float, typer.Option(metavar="LENGTH", help="The least distance between wells.")
    ] = 0,
    layers: Annotated[
        list[int] | None,
        typer.Option("--layer", metavar="N", help="A [model]'s allowed layer; may be repeated."),
    ] = None,
    estimator: Annotated[
        str, typer.Option(metavar="NAME", help="auto, or nested: plain nested Monte Carlo.")
    ] = "auto",
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Simulated truths. Default: by the site's size.")
    ] = None,
    store: Store = None,
    seed: Seed = 0,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Choose where to drill, and weigh the existing wells and sampling rounds.

    Exits with 3 if the given result, and so the design, must not be relied on.
    """
    from gcsi_fast.cli.terminal import messages, progress_bars
    from gcsi_fast.well_design.result import REPORT
    from gcsi_fast.well_design.verdict import verdict_of

    with messages(quiet), progress_bars(quiet) as progress:
        made = gcsi_fast.design(
            site,
            wells,
            out,
            given=given,
            target=target,
            times=split_names(",".join(times or ())),
            candidates=candidates,
            within=within,
            keep_out=keep_out,
            spacing=spacing,
            layers=layers,
            estimator=estimator,
            draws=draws,
            store=store,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    verdict = verdict_of(made)
    if not made.reliable:
        typer.echo(f"{verdict.headline} It is written in {out}.", err=True)
        raise typer.Exit(UNRELIABLE)
    if not quiet:
        points = (" ".join(filter(None, ("-", *point))) for point in verdict.points)
        lines = [verdict.headline, *points, verdict.trust, f"Wrote {out / REPORT} and its tables."]
        typer.echo("\n".join(lines).replace("\xa0", " "))
