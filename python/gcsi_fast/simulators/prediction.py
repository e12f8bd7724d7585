"""`gcsi simulate`: a site's readings, predicted from given values."""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from gcsi_fast.errors import InputError
from gcsi_fast.simulators.native import Simulator
from gcsi_fast.site import Site, load_site
from gcsi_fast.site.unknowns import Values
from gcsi_fast.tables import quoted, write_table


def as_site(site: Site | str | PathLike[str]) -> Site:
    return site if isinstance(site, Site) else load_site(site)


def check_simulator(name: str) -> None:
    if name != "native":
        raise InputError(f'the simulator {quoted(name)} is not available; use "native"')


def simulate(
    site: Site | str | PathLike[str],
    values: Values = None,
    out: str | PathLike[str] | None = None,
    *,
    simulator: str = "native",
    threads: int | None = None,
) -> pd.DataFrame:
    """`well, time, concentration` for each row of the site's table of concentrations.

    `values` gives every unknown, as a dict or a `parameter,value` table. The result is also
    written to `out`, if given.
    """
    site = as_site(site)
    check_simulator(simulator)
    readings = site.readings
    if not len(readings.time):
        raise InputError(
            f"{site.label}: observations, concentrations: there is no reading to simulate; "
            "give a table with the columns well,time"
        )
    predicted = Simulator(site).run(values, threads=threads)
    table = pd.DataFrame(
        {
            "well": np.array(readings.wells)[readings.well],
            "time": readings.time,
            "concentration": predicted[: len(readings.time)],
        }
    )
    if out is not None:
        _refuse_input(Path(out), [site.path, values, *dict(site.observations).values()])
        write_table(table, out)
    return table


def _refuse_input(out: Path, inputs: list[object]) -> None:
    paths = (Path(each).resolve() for each in inputs if isinstance(each, str | PathLike))
    if out.resolve() in paths:
        raise InputError(
            f"{out}: is one of this run's inputs, and would be lost; choose another file"
        )
