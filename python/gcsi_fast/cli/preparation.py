"""`gcsi init` and `gcsi check`."""

from pathlib import Path
from typing import Annotated

import typer

import gcsi_fast
from gcsi_fast.cli.options import Quiet, SiteFile, option

_MOST_UNKNOWNS = 60


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The folder to write it in.")
    ] = Path(),
    quiet: Quiet = False,
) -> None:
    """Write a commented site file, with small tables, to start from."""
    site = gcsi_fast.init(folder)
    if not quiet:
        typer.echo(f"Wrote {site} and its tables. Make them your own, then run gcsi check on it.")


def check(
    site: SiteFile,
    out: Annotated[
        Path | None, option("FILE", "The map: .png, .svg or .pdf. Default: ./<site>-check.png.")
    ] = None,
    quiet: Quiet = False,
) -> None:
    """Show what was read and what is unknown, and draw a map, without running anything."""
    from gcsi_fast.cli import terminal

    out = out or Path(f"{site.stem}-check.png")
    found = gcsi_fast.check(site, out)
    if quiet:
        return
    unknowns = found.unknowns.head(_MOST_UNKNOWNS).to_numpy().tolist()
    width = max((len(name) for name, _, _ in unknowns), default=0)
    rows = [f"{name:{width}}  {prior} {unit}" for name, unit, prior in unknowns]
    if hidden := len(found.unknowns) - len(rows):
        rows.append(f"... and {hidden:,} more")
    lines = [found.site.title or found.site.label]
    for heading, items in (
        ("Read", found.contents),
        ("Notes", found.notes),
        (f"Unknown ({len(found.unknowns):,})", rows),
    ):
        lines += ["", heading, *(f"  {item}" for item in items)] if items else []
    terminal.say(*map(str.rstrip, lines), "", f"Wrote the map to {out}.")
