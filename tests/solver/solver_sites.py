"""Small sites for the solver's tests."""

import numpy as np
import pandas as pd

import gcsi_fast as gcsi


def plan(points, times):
    names = [f"W{index}" for index in range(len(points))]
    wells = pd.DataFrame(np.array(points, dtype=float), columns=["x", "y"]).assign(well=names)
    samples = pd.DataFrame(
        {"well": np.repeat(names, len(times)), "time": np.tile(times, len(names))}
    )
    return gcsi.Observations(wells=wells, concentrations=samples, absolute_error=1)


def strip(size, cell, heads, points, times, source, **aquifer):
    """Flow from west to east, between heads fixed in the first and the last column."""
    width, height = size
    west, east = cell / 2, width - cell / 2
    usual = {"kind": "confined", "top": 10, "bottom": 0, "conductivity": 10, "porosity": 0.25}
    usual |= {"longitudinal_dispersivity": 10, "transverse_dispersivity": 3}
    return gcsi.Site(
        grid=gcsi.Grid(size=size, cell=cell),
        aquifer=gcsi.Aquifer(**usual | aquifer),
        boundaries=[
            gcsi.Boundary(name="west", line=[(west, 0), (west, height)], head=heads[0]),
            gcsi.Boundary(name="east", line=[(east, 0), (east, height)], head=heads[1]),
        ],
        sources=[gcsi.Source(name="S", **source)],
        observations=plan(points, times),
    )


def everything(move=lambda x, y: (x, y), pumping=150, **aquifer):
    """Every feature, and wells on a cell's edge, a corner and the rim. `move` maps it all."""

    def moved(*points):
        return [move(*point) for point in points]

    def at(x, y):
        return dict(zip("xy", move(x, y), strict=True))

    corners = np.array(moved((0, 0), (300, 200)))
    usual = {"kind": "unconfined", "top": 19, "bottom": 2, "conductivity": 12, "porosity": 0.3}
    usual |= {"longitudinal_dispersivity": 9, "transverse_dispersivity": 1.5, "recharge": 4e-4}
    usual |= {"retardation": 1.3, "decay": 3e-4, "diffusion": 0.01}
    return gcsi.Site(
        grid=gcsi.Grid(
            size=np.ptp(corners, axis=0).tolist(),
            origin=corners.min(axis=0).tolist(),
            cell=10,
            outline=moved((0, 0), (300, 0), (300, 140), (220, 200), (0, 200)),
        ),
        aquifer=gcsi.Aquifer(**usual | aquifer),
        zones=[
            gcsi.Zone(name="gravel", polygon=moved((0, 30), (300, 80), (0, 90)), conductivity=50)
        ],
        boundaries=[
            gcsi.Boundary(name="in", line=moved((0, 200), (0, 60)), head=(20.3, 20)),
            gcsi.Boundary(name="out", line=moved((295, 5), (295, 95)), head=17),
        ],
        pumps=[
            gcsi.Pump(name="draw", rate=pumping, **at(200, 105)),
            gcsi.Pump(name="inject", rate=-20, **at(95, 165)),
        ],
        sources=[
            gcsi.Source(name="point", periods=[0, 100, 250], rate=[30, 70], **at(52, 118)),
            gcsi.Source(
                name="area",
                polygon=moved((60, 40), (100, 40), (100, 70), (60, 70)),
                start=40,
                duration=300,
                rate=55,
            ),
        ],
        observations=plan(
            moved((100, 115), (150, 60), (183, 97), (300, 50), (205, 105)), [30, 200, 410.5, 900]
        ),
    )
