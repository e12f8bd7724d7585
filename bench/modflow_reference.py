"""A site as a MODFLOW 6 model, set up to run as fast as MODFLOW can.

    python bench/modflow_reference.py point-sources areal-sources

prints, for each example, the cheapest setting that is within 1% of the peak of its exact.csv.
Needs flopy, and the program mf6 on the PATH.
"""

import argparse
import dataclasses
import itertools
import math
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import flopy
import numpy as np
import pandas as pd
from flopy import mf6

from gcsi_fast import load_site
from gcsi_fast.examples import CASES, names


@dataclasses.dataclass(frozen=True)
class Setting:
    """The longest time step, whether dispersion uses XT3D, and where the transport solver stops.

    `tolerance` is a fraction of the highest reading. XT3D_RHS is left out: MODFLOW 6.8.1
    crashes on it in these models.
    """

    time_step: float
    xt3d: bool = True
    tolerance: float = 1e-7


@dataclasses.dataclass(frozen=True)
class Run:
    """Predictions at the site's readings, and the wall and CPU time of the mf6 program alone."""

    setting: Setting
    concentration: np.ndarray
    head: np.ndarray
    seconds: float
    cpu_seconds: float

    def error(self, exact):
        """The largest error, as a fraction of the peak."""
        return float(np.abs(self.concentration - exact).max() / np.max(exact))


def run(site, values, setting):
    """Runs MODFLOW 6 on `site.layout`, with `values` for the unknowns as `site.values` takes them.

    Flow is solved once, in a simulation of its own: coupled to transport it would be solved again
    at every step.
    """
    layout, readings = site.layout, site.readings
    unknown_names = [unknown.name for unknown in site.unknowns]
    number = site.quantities | dict(zip(unknown_names, site.values(values), strict=True))
    releases = [_release(source, number) for source in site.sources]
    edges = np.unique(np.concatenate([[0], readings.time, *(times for times, _ in releases)]))
    edges = edges[(edges >= 0) & (edges <= readings.time.max())]
    with tempfile.TemporaryDirectory() as scratch:
        flow, transport = Path(scratch, "flow"), Path(scratch, "transport")
        _write_flow(flow, site, number)
        _write_transport(transport, site, number, releases, edges, setting)
        seconds, cpu_seconds = _timed_mf6(flow) + _timed_mf6(transport)
        heads = _fields(flow / "flow.hds", "head")[0]
        plumes = _fields(transport / "transport.ucn", "concentration")
    plumes = np.vstack([np.zeros_like(heads), plumes])
    wells = [_bilinear(layout, x, y) for x, y in readings.well_xy]
    at_wells = np.array([plumes[:, cells] @ weights for cells, weights in wells])
    concentration = at_wells[readings.well, np.searchsorted(edges, readings.time)]
    head = np.array([heads[cells] @ weights for cells, weights in wells])[readings.head_well]
    return Run(setting, concentration + number["aquifer.background"], head, seconds, cpu_seconds)


def load_case(name):
    """An example's site, the path of its true values, and its exact concentrations."""
    folder = CASES / name
    exact = pd.read_csv(folder / "exact.csv").concentration.to_numpy()
    return load_site(folder / "site.toml"), folder / "truth.csv", exact


def cheapest(site, values, exact, accuracy=0.01, report=lambda run: None):
    """The quickest run found within `accuracy` of the peak of `exact`; `report` sees each try.

    With and without XT3D, the time step shrinks until the run is accurate, stops
    improving or is slower than the best so far. Then the solver's tolerance is loosened.
    """

    def attempt(setting):
        tried = run(site, values, setting)
        report(tried)
        return tried

    best = None
    for xt3d in True, False:
        step, previous = site.readings.time.max() / 40, math.inf
        while True:
            tried = attempt(Setting(float(f"{step:.3g}"), xt3d, 1e-5))
            error = tried.error(exact)
            if error > previous or (best and tried.cpu_seconds > best.cpu_seconds):
                break
            if error <= accuracy:
                best = tried
                break
            # The time steps' error is of first order: one that falls much less has another cause.
            shrink = min(max(accuracy / error, 0.25), 0.95)
            step, previous = step * shrink, error * shrink**0.25
    if best is None:
        raise RuntimeError(f"no setting of MODFLOW 6 came within {accuracy:.1%} of the peak")
    for tolerance in 1e-4, 1e-3, 1e-2:
        tried = attempt(dataclasses.replace(best.setting, tolerance=tolerance))
        if tried.error(exact) > accuracy:
            break
        best = min(best, tried, key=lambda accurate: accurate.cpu_seconds)
    return best


def _release(source, number):
    """The times at which a source's rate changes, and its rates between them."""
    if source.periods:
        count = len(source.periods)
        return source.periods, [number[f"{source.name}.rate.{i}"] for i in range(1, count)]
    start, duration, rate = (number[f"{source.name}.{k}"] for k in ("start", "duration", "rate"))
    return (start, start + duration), [rate]


def _place(layout, x, y):
    return (np.array([x, y]) - layout.origin) / layout.cell


def _bilinear(layout, x, y):
    """The active cells whose centres surround a point, and their weights."""
    place = np.clip(_place(layout, x, y) - 0.5, 0, (layout.nx - 1, layout.ny - 1))
    corners = np.unique(
        list(itertools.product(*zip(place // 1, np.ceil(place), strict=True))), axis=0
    )
    cells = corners.astype(int) @ (1, layout.nx)
    weights = (1 - abs(corners - place)).prod(axis=1)
    active = layout.zone.flat[cells] >= 0
    return cells[active], weights[active] / weights[active].sum()


def _cell_id(layout, cell):
    """MODFLOW counts rows from the north."""
    row, column = divmod(int(cell), layout.nx)
    return 0, layout.ny - 1 - row, column


def _add_grid(package, model, layout, number):
    package(
        model,
        nogrb=True,
        nrow=layout.ny,
        ncol=layout.nx,
        delr=layout.cell,
        delc=layout.cell,
        top=number["aquifer.top"],
        botm=number["aquifer.bottom"],
        idomain=(layout.zone[::-1] >= 0).astype(int) if layout.zone.min() < 0 else None,
    )


def _simulation(folder, periods, **solver):
    simulation = mf6.MFSimulation(sim_ws=folder, verbosity_level=0, nocheck=True)
    simulation.simulation_data.float_precision = 14
    simulation.simulation_data.float_characters = 22
    mf6.ModflowTdis(simulation, nper=len(periods), perioddata=periods)
    mf6.ModflowIms(simulation, print_option="none", outer_maximum=200, inner_maximum=1000, **solver)
    return simulation


def _write_flow(folder, site, number):
    layout = site.layout
    heads = [
        [number[f"{line.name}.{key}"] for key in line.quantities()] for line in site.boundaries
    ]
    first, last = np.array([(ends[0], ends[-1]) for ends in heads])[layout.fixed_boundary].T
    fixed_heads = first + layout.fixed_fraction * (last - first)
    simulation = _simulation(
        folder, [(1, 1, 1)], outer_dvclose=1e-6, inner_dvclose=1e-7, relaxation_factor=0.97
    )
    model = mf6.ModflowGwf(simulation, modelname="flow", save_flows=True)
    _add_grid(mf6.ModflowGwfdis, model, layout, number)
    owners = ["aquifer", *(zone.name for zone in site.zones)]
    conductivities = np.array([number.get(f"{owner}.conductivity", 1.0) for owner in owners])
    mf6.ModflowGwfnpf(
        model,
        icelltype=int(site.aquifer.kind == "unconfined"),
        k=conductivities[layout.zone[::-1]],
        save_specific_discharge=True,
        save_saturation=True,
    )
    mf6.ModflowGwfic(model, strt=fixed_heads.mean())
    cells = [_cell_id(layout, cell) for cell in layout.fixed_cells]
    mf6.ModflowGwfchd(model, stress_period_data=list(zip(cells, fixed_heads, strict=True)))
    if number["aquifer.recharge"]:
        mf6.ModflowGwfrcha(model, recharge=number["aquifer.recharge"])
    pumps = []
    for pump in site.pumps:
        x, y, rate = (number[f"{pump.name}.{key}"] for key in ("x", "y", "rate"))
        cells, weights = _bilinear(layout, x, y)
        pumps.append((_cell_id(layout, cells[weights.argmax()]), -rate))
    if pumps:
        mf6.ModflowGwfwel(model, stress_period_data=pumps)
    mf6.ModflowGwfoc(
        model,
        head_filerecord="flow.hds",
        budget_filerecord="flow.bud",
        saverecord=[("head", "last"), ("budget", "last")],
    )
    simulation.write_simulation(silent=True)


def _write_transport(folder, site, number, releases, edges, setting):
    scale = np.nan_to_num(site.readings.concentration).max() or site.observations.absolute_error
    simulation = _simulation(
        folder,
        [(length, math.ceil(length / setting.time_step), 1) for length in np.diff(edges)],
        linear_acceleration="bicgstab",
        inner_dvclose=setting.tolerance * scale,
        rcloserecord=1e30,
        # Transport is linear, so one solve a step is enough.
        outer_dvclose=1e30,
    )
    model = mf6.ModflowGwt(simulation, modelname="transport")
    _add_grid(mf6.ModflowGwtdis, model, site.layout, number)
    mf6.ModflowGwtic(model, strt=0.0)
    mf6.ModflowGwtadv(model, scheme="central")
    mf6.ModflowGwtdsp(
        model,
        alh=number["aquifer.longitudinal_dispersivity"],
        ath1=number["aquifer.transverse_dispersivity"],
        diffc=number["aquifer.diffusion"] or None,
        xt3d_off=not setting.xt3d,
    )
    mf6.ModflowGwtmst(model, **_storage(number))
    mf6.ModflowGwtssm(model)
    mf6.ModflowGwtfmi(
        model, packagedata=[("gwfhead", "../flow/flow.hds"), ("gwfbudget", "../flow/flow.bud")]
    )
    mf6.ModflowGwtsrc(model, stress_period_data=_loads(site, number, releases, edges))
    mf6.ModflowGwtoc(
        model, concentration_filerecord="transport.ucn", saverecord=[("concentration", "last")]
    )
    simulation.write_simulation(silent=True)


def _storage(number):
    porosity, retardation, decay = (
        number[f"aquifer.{key}"] for key in ("porosity", "retardation", "decay")
    )
    storage = {"porosity": porosity}
    if retardation > 1:
        storage |= {"sorption": "linear", "bulk_density": 1.0}
        storage |= {"distcoef": (retardation - 1) * porosity, "decay_sorbed": decay or None}
    if decay:
        storage |= {"first_order_decay": True, "decay": decay}
    return storage


def _loads(site, number, releases, edges):
    """Each stress period's mass rates by cell."""
    layout = site.layout
    loads = {period: [] for period in range(len(edges) - 1)}
    for source, (times, rates) in zip(site.sources, releases, strict=True):
        if source.polygon:
            cells = layout.source_cells[source.name]
            weights = np.full(len(cells), 1 / len(cells))
        else:
            cells, weights = _bilinear(layout, *(number[f"{source.name}.{k}"] for k in "xy"))
        ids = [_cell_id(layout, cell) for cell in cells]
        in_force = np.array([0, *rates, 0])[np.searchsorted(times, edges[:-1], side="right")]
        for period, rate in enumerate(in_force):
            loads[period] += zip(ids, rate * weights, strict=True)
    return loads


def _timed_mf6(folder):
    """The wall and CPU seconds of one run."""

    def clocks():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), usage.ru_utime + usage.ru_stime])

    before = clocks()
    done = subprocess.run(["mf6"], cwd=folder, capture_output=True, text=True, check=False)
    spent = clocks() - before
    if done.returncode:
        raise RuntimeError(f"mf6 failed:\n{done.stdout[-1500:]}{done.stderr}")
    return spent


def _fields(path, text):
    """A saved field at each time, flat, in the layout's order."""
    with flopy.utils.HeadFile(path, text=text) as file:
        fields = file.get_alldata()[:, 0, ::-1]
    return fields.reshape(len(fields), -1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="+", choices=names())
    for name in parser.parse_args().cases:
        site, values, exact = load_case(name)

        def show(tried, label="tried", name=name, exact=exact):
            print(
                f"{name} {label}: {tried.setting}, error {tried.error(exact):.2%}, "
                f"{tried.seconds:.2f} s ({tried.cpu_seconds:.2f} s CPU)",
                flush=True,
            )

        show(cheapest(site, values, exact, report=show), "cheapest")


if __name__ == "__main__":
    main()
