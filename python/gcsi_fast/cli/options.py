"""What the commands share: exit statuses and options."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from gcsi_fast.errors import InputError

BAD_INPUT, UNRELIABLE = 2, 3

SiteFile = Annotated[Path, typer.Argument(metavar="SITE", help="The site file.")]
Seed = Annotated[int, typer.Option(metavar="N", help="One seed gives one result.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Default: every usable core.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only errors and warnings.")]
Store = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Keeps MODFLOW's runs. Default: gcsi-runs beside --out."),
]
Simulator = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="native, modflow6 or mt3d. Default: the site's own."),
]
TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="For each run of MODFLOW.")
]
Mpi = Annotated[
    bool, typer.Option("--mpi", help="Under mpiexec: the first rank hands work to the others.")
]
Dask = Annotated[
    str | None,
    typer.Option(metavar="SCHEDULER", help="The address or file of a running dask scheduler."),
]
DeviceName = Annotated[
    str,
    typer.Option(
        metavar="auto|cpu|cuda", help="Where surrogates run. auto takes CUDA where it gains."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--setting", metavar="NAME=VALUE", help="A setting of the kind, like units=30."),
]


def parsed_settings(settings: list[str] | None) -> dict[str, Any] | None:
    parsed: dict[str, Any] = {}
    for setting in settings or ():
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"--setting takes NAME=VALUE, such as units=30, but got {setting!r}")
        try:
            parsed[name.replace("-", "_")] = json.loads(value.lower())
        except ValueError:
            parsed[name.replace("-", "_")] = value
    return parsed or None
