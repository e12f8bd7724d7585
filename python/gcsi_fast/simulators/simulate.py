"""`gcsi simulate`: a site's readings, predicted from given values."""

from os import PathLike

import numpy as np
import pandas as pd

from gcsi_fast.errors import InputError
from gcsi_fast.simulators.native import Simulator
from gcsi_fast.site import Site, load_site
from gcsi_fast.site.unknowns import Values
from gcsi_fast.tables import quoted


def as_site(site: Site | str | PathLike[str]) -> Site:
    return site if isinstance(site, Site) else load_site(site)


def check_simulator(name: str) -> None:
    if name != "native":
        raise InputError(f'the simulator {quoted(name)} is not available; use "native"')


def simulate(
    site: Site | str | PathLike[str],
    values: Values = None,
    *,
    simulator: str = "native",
    threads: int | None = None,
) -> pd.DataFrame:
    """`well, time, concentration` for each row of the site's table of concentrations.

    `values` gives every unknown, as a dict or a `parameter,value` table.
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
    return pd.DataFrame(
        {
            "well": np.array(readings.wells)[readings.well],
            "time": readings.time,
            "concentration": predicted[: len(readings.time)],
        }
    )
