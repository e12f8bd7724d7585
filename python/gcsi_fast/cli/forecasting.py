"""`gcsi forecast`."""

from pathlib import Path
from typing import Annotated

import typer

import gcsi_fast
from gcsi_fast.arguments import split_names
from gcsi_fast.cli.options import UNRELIABLE, Quiet, Seed, Store, Threads


def forecast(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT", help="A folder that gcsi identify wrote.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write in.")],
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help='A date, or a time since time 0 like 7300 or "20 year". '
            "Default: twice the last reading's time.",
        ),
    ] = None,
    limit: Annotated[
        str | None,
        typer.Option(metavar="C", help='Like 0.005 or "5 ug/L": adds probabilities and arrivals.'),
    ] = None,
    sources: Annotated[
        str, typer.Option(metavar="STATE", help="stopped, or continuing at their last rates.")
    ] = "stopped",
    change: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="From when they are so. Default: the last reading."),
    ] = None,
    points: Annotated[
        Path | None, typer.Option(metavar="FILE", help="point,x,y. Default: the wells and pumps.")
    ] = None,
    times: Annotated[
        list[str] | None,
        typer.Option(metavar="T,T,...", help="Dates, or times since time 0, to include."),
    ] = None,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Of the posterior. Default: by the site's size.")
    ] = None,
    store: Store = None,
    seed: Seed = 0,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Predict future concentrations, and the probability of exceeding a limit.

    Exits with 3 if the forecast is written but must not be relied on.
    """
    from gcsi_fast.cli.terminal import progress_bars
    from gcsi_fast.forecasts.result import PAGE
    from gcsi_fast.forecasts.verdict import verdict_of

    with progress_bars(quiet) as progress:
        made = gcsi_fast.forecast(
            result,
            out,
            until=until,
            limit=limit,
            sources=sources,
            change=change,
            points=points,
            times=split_names(",".join(times or ())),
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
        lines = [verdict.headline, *(f"- {text}" for _, text in verdict.points), verdict.trust]
        typer.echo("\n".join([*lines, f"Wrote {out / PAGE} and its tables."]).replace("\xa0", " "))
