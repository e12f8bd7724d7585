"""The `gcsi` command. Each subcommand is one public function, imported only when it runs."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import gcsi_fast
from gcsi_fast.cli import preparation
from gcsi_fast.cli.forecasting import forecast
from gcsi_fast.cli.options import BAD_INPUT, UNRELIABLE, Quiet, Seed, Store, Threads
from gcsi_fast.errors import InputError

app = typer.Typer(
    help="Groundwater contaminant source identification: who released how much, where and when.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SiteFile = Annotated[Path, typer.Argument(metavar="SITE", help="The site file.")]
SimulatorName = Annotated[str, typer.Option(metavar="NAME", help="native: the built-in solver.")]


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"gcsi_fast {gcsi_fast.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


app.command()(preparation.init)
app.command()(preparation.check)


@app.command()
def example(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="Such as point-sources; any other lists them all.")
    ],
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write it in.")],
    quiet: Quiet = False,
) -> None:
    """Write out an example site, with its tables and true values."""
    site = gcsi_fast.example(name, directory)
    if not quiet:
        typer.echo(f"Wrote {site} and its tables.")


@app.command()
def simulate(
    site: SiteFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    values: Annotated[
        Path | None, typer.Option(metavar="FILE", help="parameter,value for every unknown.")
    ] = None,
    simulator: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="native, modflow6 or mt3d. Default: the site's own [model], or else native.",
        ),
    ] = None,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Predict the site's readings from given values."""
    table = gcsi_fast.simulate(site, values, out, simulator=simulator, threads=threads)
    for note in table.attrs["notes"]:
        typer.echo(f"Note: {note}", err=True)
    if not quiet:
        typer.echo(f"Wrote {len(table):,} concentrations to {out}.")


@app.command()
def export(
    site: SiteFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write it in.")],
    values: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A result folder, or parameter,value for every unknown."),
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Write the site, with given or identified values, as a MODFLOW 6 simulation."""
    gcsi_fast.export(site, values, out)
    if not quiet:
        typer.echo(f"Wrote the simulation to {out}; run mf6 there.")


@app.command()
def identify(
    site: SiteFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The result folder.")],
    posterior: Annotated[
        bool, typer.Option(help="Sample the posterior, or find the best fit alone.")
    ] = True,
    simulator: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="native, modflow6 or mt3d. Default: the site's own."),
    ] = None,
    surrogate: Annotated[
        str,
        typer.Option(metavar="KIND", help="polynomial, or none to run the simulator throughout."),
    ] = "polynomial",
    optimizer: Annotated[str, typer.Option(metavar="NAME", help="The global search.")] = "aha",
    max_steps: Annotated[
        int, typer.Option(metavar="N", help="The most steps that each chain may take.")
    ] = 50_000,
    store: Store = None,
    max_runs: Annotated[
        int | None, typer.Option(metavar="N", help="The most runs of MODFLOW to use.")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="For each run of MODFLOW.")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Find the releases and the aquifer's parameters, and how sure they are.

    Exits with 3 if the result is written but must not be relied on.
    """
    from gcsi_fast.cli import terminal

    with terminal.messages(quiet), terminal.progress_bars(quiet) as progress:
        result = gcsi_fast.identify(
            site,
            out,
            posterior=posterior,
            simulator=simulator,
            surrogate=surrogate,
            optimizer=optimizer,
            max_steps=max_steps,
            store=store,
            max_runs=max_runs,
            time_limit=time_limit,
            seed=seed,
            threads=threads,
            progress=progress,
        )
    if not quiet:
        terminal.show(result, out)
    if not (result.fits and result.converged):
        cause = "its sampling or search has not converged"
        cause = cause if result.fits else "the model does not fit the readings"
        typer.echo(f"Do not rely on the result in {out}: {cause}.", err=True)
        raise typer.Exit(UNRELIABLE)


app.command()(forecast)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
