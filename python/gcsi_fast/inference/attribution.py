"""Where the sources probably are, and whose contaminant reaches each well and pump."""

import numpy as np
import pandas as pd

from gcsi_fast._types import Flags, Floats
from gcsi_fast.inference.liability import rates_of, shares, summarised, value_of
from gcsi_fast.job import Job
from gcsi_fast.simulators import Probes, Simulator
from gcsi_fast.site import Range, Site, Unknown

ATTRIBUTED_DRAWS = 80
_MOST_TIMES = 12


def places(site: Site, x: Floats, active: Flags) -> pd.DataFrame | None:
    """For each source of unknown place, given that it is active: each cell's probability."""
    tables = []
    for index, source in enumerate(site.sources):
        if isinstance(source.x, Range) or isinstance(source.y, Range):
            own = x[active[..., index]]
            xy = [
                _cell_centres(site, f"{source.name}.{key}", own, axis)
                for axis, key in enumerate("xy")
            ]
            cells, counts = np.unique(np.column_stack(xy), axis=0, return_counts=True)
            table = pd.DataFrame({"source": source.name, "x": cells[:, 0], "y": cells[:, 1]})
            table["probability"] = counts / len(own)
            tables.append(table.sort_values("probability", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True) if tables else None


def _cell_centres(site: Site, name: str, x: Floats, axis: int) -> Floats:
    values, quantity, grid = value_of(site, name, x), site.quantities[name], site.built_in[0]
    if not isinstance(quantity, Unknown) or quantity.step >= grid.cell:
        return values
    cell = np.floor((values - grid.origin[axis]) / grid.cell).clip(0, grid.shape[1 - axis] - 1)
    return np.asarray(grid.origin[axis] + (cell + 0.5) * grid.cell)


def attribution(site: Site, x: Floats, best: Floats, job: Job) -> pd.DataFrame:
    """Each source's part in the mean concentration at each well and pump, over the draws `x`.

    The mean is over the sampling times: a well's own, and for a pump or an unsampled well those of
    the whole site. A pump of unknown place is taken where the best fit has it.
    """
    names, probes = _receptors(site, best)
    # With every rate unknown, the simulator keeps each source's responses apart.
    apart = [{**dict(source), "rate": Range(min=0, max=1)} for source in site.sources]
    simulator = Simulator(site.replace(sources=apart), probes=probes)
    rates = [rates_of(site, source, x) for source in site.sources]
    firsts = np.cumsum([0] + [each.shape[1] for each in rates[:-1]])
    thetas, which = np.unique(
        x[:, : simulator.inputs - simulator.rates], axis=0, return_inverse=True
    )
    mean = np.full((len(x), len(names), len(site.sources)), np.nan)
    starts, counts = np.unique(probes.point, return_index=True, return_counts=True)[1:]
    with job.stage("Tracing the plumes") as progress:
        for batch in job.batches(len(thetas), progress):
            responses = simulator.responses(thetas[batch], threads=job.threads)[0]
            for index, unit in enumerate(responses, batch.start):
                by_place = np.add.reduceat(unit, starts) / counts[:, None]
                released = np.hstack(rates)[which == index, None, :]
                mean[which == index] = np.add.reduceat(by_place * released, firsts, axis=2)
    # Beside a plume the central scheme dips a little below zero.
    mean = mean[np.isfinite(mean).all(axis=(1, 2))].clip(0)
    tables = []
    for index, (name, kind) in enumerate(names):
        # Shares of a trace that no laboratory could find would be shares of rounding error.
        found = mean[:, index].sum(axis=1) > 0.01 * site.observations.absolute_error
        columns = {"place": name, "kind": kind, "source": [each.name for each in site.sources]}
        tables.append(
            pd.DataFrame(columns).assign(
                **summarised("share", shares(mean[found, index])),
                **summarised("concentration", mean[:, index]),
            )
        )
    return pd.concat(tables, ignore_index=True)


def _receptors(site: Site, best: Floats) -> tuple[list[tuple[str, str]], Probes]:
    readings = site.readings
    everywhere = np.unique(readings.time)
    if len(everywhere) > _MOST_TIMES:
        everywhere = everywhere[np.linspace(0, len(everywhere) - 1, _MOST_TIMES).astype(int)]
    names = [(well, "well") for well in readings.wells] + [(p.name, "pump") for p in site.pumps]
    pumps = [[value_of(site, f"{pump.name}.{key}", best) for key in "xy"] for pump in site.pumps]
    own = [readings.time[readings.well == index] for index in range(len(names))]
    times = [each if len(each) else everywhere for each in own]
    return names, Probes(
        np.vstack([readings.well_xy, np.reshape(pumps, (-1, 2))]),
        np.repeat(np.arange(len(names)), [len(each) for each in times]),
        np.concatenate(times),
        whole_cell=range(len(readings.wells), len(names)),
    )
