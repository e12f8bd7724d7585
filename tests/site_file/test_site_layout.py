from itertools import pairwise

import numpy as np
import pytest
import shapely
from small_site import AQUIFER, GRID, SOURCE, WEST, box, small_site, wells_at

from gcsi_fast import InputError, load_site
from gcsi_fast.site import discretise


def fixed_by(line, **changes):
    layout = small_site(boundaries=[WEST | {"line": line}], **changes).layout
    return {(cell % 10, cell // 10) for cell in layout.fixed_cells}


@pytest.mark.parametrize(
    ("line", "cells"),
    [
        ([[0, 0], [30, 30]], {(0, 0), (1, 1), (2, 2)}),
        ([[20, 0], [20, 20]], {(1, 0), (2, 0), (1, 1), (2, 1)}),
        ([[100, 60], [80, 60]], {(8, 5), (9, 5)}),
        ([[5, 5], [10.1, 5]], {(0, 0)}),
        ([[5, 5], [10.11, 5]], {(0, 0), (1, 0)}),
        ([[5, 5], [10.07, 5], [5, 5]], {(0, 0), (1, 0)}),
        ([[5, -1e6], [5, 5], [5, 5], [15, 5]], {(0, 0), (1, 0)}),
    ],
)
def test_cells_that_a_line_fixes(line, cells):
    assert fixed_by(line) == cells


def test_a_line_on_the_outline_fixes_only_the_active_side():
    assert fixed_by([[10, 0], [10, 10]], grid=GRID | {"outline": box(10, 0, 100, 60)}) == {(1, 0)}


def test_random_lines_agree_with_shapely():
    random = np.random.default_rng(1)
    for _ in range(20):
        line = np.vstack([[50, 30], random.uniform(-20, 120, (3, 2))])
        segments = shapely.linestrings(list(pairwise(line)))
        expected = {
            (i, j)
            for i, j in np.ndindex(10, 6)
            if shapely.length(
                segments & shapely.box(10 * i, 10 * j, 10 * i + 10, 10 * j + 10)
            ).sum()
            > 0.1
        }
        assert fixed_by(line) == expected


def test_later_entries_override():
    layout = small_site(
        zones=[
            {"name": "A", "polygon": box(0, 0, 30, 20), "conductivity": 1},
            {"name": "B", "polygon": [[9, 0], [40, 0], [40, 31]], "conductivity": 2},
        ],
        boundaries=[WEST, {"name": "south", "line": [[5, 5], [15, 5]], "head": 11}],
    ).layout
    assert layout.zone[:3, :5].tolist() == [[1, 2, 2, 2, 0], [1, 1, 2, 2, 0], [0, 0, 0, 2, 0]]
    assert layout.fixed_cells.tolist() == [0, 1, 10, 20, 30, 40, 50]
    assert layout.fixed_boundary.tolist() == [1, 1, 0, 0, 0, 0, 0]
    assert layout.fixed_fraction == pytest.approx([0, 1, 0.2, 0.4, 0.6, 0.8, 1])


def test_centres_on_an_edge():
    zones = [
        {"name": "A", "polygon": box(5, 0, 25, 60), "conductivity": 1},
        {"name": "B", "polygon": box(25, 0, 45, 60), "conductivity": 2},
    ]
    area = {"name": "S", "polygon": box(5, 5, 15, 6), "start": 0, "duration": 1, "rate": 1}
    site = small_site(grid=GRID | {"outline": box(5, 5, 45, 55)}, zones=zones, sources=[area])
    assert site.layout.source_cells["S"].tolist() == [0, 1]
    assert site.layout.zone[0, :6].tolist() == [0, 1, 2, 2, 0, -1]
    only_zones = site.replace(aquifer=AQUIFER | {"conductivity": None})
    assert only_zones.layout.zone[0, :6].tolist() == [1, 1, 2, 2, 2, -1]


def test_subdivision_keeps_each_extent():
    area = {"name": "A", "polygon": box(24, 14, 26, 16), "start": 0, "duration": 1, "rate": 1}
    layout = discretise(small_site(sources=[area]), 2)
    assert (layout.nx, layout.ny, layout.cell, layout.zone.shape) == (20, 12, 5, (12, 20))
    assert layout.source_cells["A"].tolist() == [44, 45, 64, 65]
    assert layout.fixed_cells.tolist() == [20 * row + side for row in range(12) for side in (0, 1)]
    along = np.clip((np.arange(2.5, 60, 5) - 5) / 50, 0, 1)
    assert layout.fixed_fraction == pytest.approx(along.repeat(2))


@pytest.mark.parametrize(
    ("dispersivity", "refinement"),
    [(10, 1), (10 / 3, 1), (3.33, 2), (10 / 3 / 7, 7), ({"min": 1, "max": 50}, 4)],
)
def test_default_refinement(dispersivity, refinement):
    site = small_site(aquifer=AQUIFER | {"longitudinal_dispersivity": dispersivity})
    assert site.layout.refinement == refinement


@pytest.mark.parametrize("refinement", [0, 1.5, True, 183, 10**9])
def test_bad_refinement(refinement):
    with pytest.raises(InputError, match="from 1 to 182"):
        discretise(small_site(), refinement)


def test_points_on_edges_corners_and_the_rim_are_inside():
    grid = GRID | {"outline": box(0, 0, 50, 60)}
    places = [(0, 0), (50, 60), (50, 25), (20, 30)]
    assert len(small_site(grid=grid, observations=wells_at(*places)).readings.wells) == 4
    for x, y in (50.01, 25), (-0.01, 25), (25, 60.01):
        with pytest.raises(InputError, match=r'"W2" at .* is outside the aquifer'):
            small_site(grid=grid, observations=wells_at((0, 0), (x, y)))
        with pytest.raises(InputError, match=r'pumps "P", x and y: .* is outside the aquifer'):
            small_site(grid=grid, pumps=[{"name": "P", "x": x, "y": y, "rate": 1}])


def maps(shapes, cell, origin, flip):
    """The zone and head-fraction maps of shapes drawn in cells, placed on the map as told."""
    zone, line, (point,) = (
        origin + cell * np.where(flip, (10, 6) - shape, shape) for shape in shapes
    )
    site = small_site(
        grid={"size": (10 * cell, 6 * cell), "cell": cell, "origin": origin},
        zones=[{"name": "Z", "polygon": zone, "conductivity": 1}],
        boundaries=[WEST | {"line": line}],
        sources=[SOURCE | {"x": point[0], "y": point[1]}],
        observations=wells_at(point),
    )
    layout = discretise(site, 2)
    fraction = np.full(layout.zone.shape, -1.0)
    fraction.flat[layout.fixed_cells] = layout.fixed_fraction
    axes = [axis for axis, flipped in zip((2, 1), flip, strict=True) if flipped]
    return np.flip(np.stack([layout.zone, fraction]), axes)


@pytest.mark.parametrize("seed", range(15))
def test_ties_fall_alike_when_mirrored_or_moved(seed):
    random = np.random.default_rng(seed)
    # Corners on centres, edges and cell corners make ties of nearly everything.
    corners = random.integers(0, (21, 13), (9, 2)) / 2
    hull = shapely.get_coordinates(shapely.MultiPoint(corners[:5]).convex_hull)
    shapes = hull, corners[5:], np.array([[10, 6]])
    expected = maps(shapes, 1, (0, 0), (False, False))
    for flip in (False, False), (True, False), (True, True):
        moved = maps(shapes, 0.3, (512000.1, 4871000.7), flip)
        np.testing.assert_allclose(moved, expected, atol=1e-7)


def test_the_benchmark_aquifer_has_its_published_shape(outside):
    site = load_site(outside / "ayvaz" / "site.toml")
    areas = [shapely.Polygon(zone.polygon).area / 100**2 for zone in site.zones]
    assert np.bincount(site.layout.zone.ravel() + 1)[1:].tolist() == [0, *areas]
