"""A 10 by 6 site for tests to vary."""

import pandas as pd

from gcsi_fast import Site

AQUIFER = {
    "kind": "unconfined",
    "top": 20,
    "bottom": 0,
    "conductivity": 10,
    "porosity": 0.25,
    "longitudinal_dispersivity": 10,
    "transverse_dispersivity": 1,
}
GRID = {"size": (100, 60), "cell": 10}
WEST = {"name": "west", "line": [[5, 5], [5, 55]], "head": 12}
SOURCE = {"name": "S", "x": 15, "y": 25, "periods": [0, 10, 20], "rate": {"min": 0, "max": 5}}


def box(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north]]


def wells_at(*places):
    rows = [(f"W{number}", x, y) for number, (x, y) in enumerate(places, 1)]
    return {"wells": pd.DataFrame(rows, columns=["well", "x", "y"]), "absolute_error": 0.01}


def small_site(**changes):
    parts = {
        "grid": GRID,
        "aquifer": AQUIFER,
        "boundaries": [WEST],
        "sources": [SOURCE],
        "observations": wells_at((15, 25), (25, 25)),
    }
    return Site(**parts | changes)
