"""Telling longitudes and latitudes from lengths."""

import numpy as np
from numpy.typing import ArrayLike

from gcsi_fast.tables.monitoring.wells import PROJECT

IN_DEGREES = f"look like longitudes and latitudes; {PROJECT}"
#: Within this many degrees of (0, 0) there is only sea, but within as many metres a laboratory.
_LABORATORY = 3


def may_be_degrees(points: ArrayLike) -> bool:
    reach = np.abs(np.atleast_2d(np.asarray(points, dtype=float))).max(axis=0)
    return bool(_LABORATORY < reach.max() <= 180 and reach.min() <= 90)


def look_like_degrees(points: ArrayLike, cell: float | None = None) -> bool:
    """Whether places huddle far from the origin, as a site does on the globe.

    Cells narrower than 1 show that the site is small enough for that.
    """
    if (cell is not None and cell < 1) or not may_be_degrees(points):
        return False
    places = np.asarray(points, dtype=float)
    return bool(0 < np.ptp(places, axis=0).max() < min(1, np.abs(places).max() / 20))
