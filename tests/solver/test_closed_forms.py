"""The solver against formulas."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import erfc
from solver_sites import strip

import gcsi_fast as gcsi

PULSE = {"start": 0, "duration": 400, "rate": 10}


def plume(along, across, time, velocity, dispersion, capacity, decay=0.0):
    """A point source's pulse in an endless plane: the integral of Gaussian puffs."""
    first, second = dispersion

    def puff(age):
        exponent = (along - velocity * age) ** 2 / (4 * first * age) + across**2 / (
            4 * second * age
        )
        return np.exp(-exponent - decay * age) / (4 * np.pi * age * np.sqrt(first * second))

    return PULSE["rate"] / capacity * quad(puff, max(time - PULSE["duration"], 0), time)[0]


def plume_error(cell, method="auto"):
    points, times = [(200, 100), (240, 120), (170, 80)], [200, 350, 600]
    heads = (20, 20 - 0.01 * (400 - cell))
    numbers = {"retardation": 1.5, "decay": 1e-3, "diffusion": 0.3}
    site = strip((400, 200), cell, heads, points, times, {"x": 120, "y": 100, **PULSE}, **numbers)
    velocity = 10 * 0.01 / 0.25
    dispersion = (np.array([10, 3]) * velocity + 0.3) / 1.5
    exact = [
        plume(x - 120, y - 100, time, velocity / 1.5, dispersion, 0.25 * 10 * 1.5, 1e-3)
        for x, y in points
        for time in times
    ]
    return abs(gcsi.Simulator(site, method=method).run() - exact).max() / max(exact)


@pytest.mark.parametrize("method", ["polynomial", "rational"])
def test_plume_with_sorption_decay_and_diffusion(method):
    assert plume_error(2, method) < 2e-3


def test_convergence_is_of_second_order():
    errors = [plume_error(cell) for cell in (10, 5, 2.5)]
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.15)
    assert np.log2(errors[1] / errors[2]) == pytest.approx(2, abs=0.15)


def oblique_error(cell):
    direction = np.array([0.8, 0.6])
    corners = cell / 2 + (300 - cell) * np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    sides = [
        gcsi.Boundary(
            name=f"side{i}", line=line, head=(20 - 0.01 * np.dot(line, direction)).tolist()
        )
        for i, line in enumerate(pairwise(corners.tolist()))
    ]
    points, times = [(150, 135), (160, 120), (135, 150)], [200, 350]
    site = strip((300, 300), cell, (0, 0), points, times, {"x": 95, "y": 95, **PULSE})
    offsets = (np.array(points) - 95) @ np.array([direction, (-0.6, 0.8)]).T
    exact = [plume(*offset, time, 0.4, (4, 1.2), 2.5) for offset in offsets for time in times]
    predicted = gcsi.Simulator(site.replace(boundaries=sides)).run()
    return abs(predicted - exact).max() / max(exact)


def test_oblique_flow_converges_too_which_takes_the_cross_terms():
    coarse, fine = oblique_error(2.5), oblique_error(1.25)
    assert fine < 3e-3 and np.log2(coarse / fine) == pytest.approx(2, abs=0.15)


def test_column_with_a_flux_inlet():
    """Lindstrom's solution for a third-type inlet."""
    times = np.array([100.0, 200, 250, 300, 500])
    source = {"x": 0.25, "y": 0.25, "start": 0, "duration": 1e4, "rate": 0.5}
    site = strip((400, 0.5), 0.5, (20, 20 - 3.995), [(100, 0.25)], times, source)
    x, v, d = 100, 0.4, 4
    behind, ahead = ((x + sign * v * times) / np.sqrt(4 * d * times) for sign in (-1, 1))
    exact = erfc(behind) / 2 + np.sqrt(v**2 * times / (np.pi * d)) * np.exp(-(behind**2))
    exact -= (1 + v * x / d + v**2 * times / d) * np.exp(v * x / d) * erfc(ahead) / 2
    np.testing.assert_allclose(gcsi.Simulator(site).run(), exact, atol=2e-3)


def test_diffusion_alone_in_still_water():
    points, times = [(110, 100), (100, 115)], [300, 500]
    site = strip(
        (200, 200), 1, (20, 20), points, times, {"x": 100, "y": 100, **PULSE}, diffusion=0.5
    )
    exact = [plume(x - 100, y - 100, t, 0, (0.5, 0.5), 2.5) for x, y in points for t in times]
    np.testing.assert_allclose(gcsi.Simulator(site).run(), exact, rtol=3e-3)


def test_nothing_moves_without_flow_or_diffusion():
    site = strip((50, 50), 10, (20, 20), [(25, 25)], [-5, 0, 100, 900], {"x": 25, "y": 25, **PULSE})
    np.testing.assert_allclose(gcsi.Simulator(site).run(), [0, 0, 4, 16], atol=1e-8)


def test_dupuit_heads_with_recharge():
    numbers = {"kind": "unconfined", "top": 50, "bottom": 3, "recharge": 0.002}
    site = strip((500, 20), 10, (15, 11), [(9, 9)], [1], {"x": 9, "y": 9, **PULSE}, **numbers)
    fields = gcsi.Simulator(site).fields()
    x = fields.x - 5
    exact = 3 + np.sqrt(12**2 + (8**2 - 12**2) * x / 490 + 0.002 / 10 * x * (490 - x))
    np.testing.assert_allclose(fields.head, [exact, exact], atol=1e-9)


def test_an_aquifer_that_is_confined_in_part():
    site = strip(
        (500, 10), 10, (14, 6), [(9, 9)], [1], {"x": 9, "y": 9, **PULSE}, kind="unconfined"
    )
    fields = gcsi.Simulator(site).fields()
    x, discharge = fields.x - 5, (10 * (14 - 10) + (10**2 - 6**2) / 2) / 490
    confined = 14 - discharge * x / 10
    exact = np.where(confined > 10, confined, np.sqrt(36 + 2 * discharge * (490 - x)))
    np.testing.assert_allclose(fields.head[0], exact, atol=1e-9)


def test_drawdown_between_two_rivers():
    """The sum of a well's images, in closed form."""
    site = strip((205, 1005), 5, (20, 20), [(9, 9)], [1], {"x": 9, "y": 9, **PULSE})
    pump = gcsi.Pump(name="P", x=82.5, y=502.5, rate=300)
    fields = gcsi.Simulator(site.replace(pumps=[pump])).fields()
    x, y = np.pi / 200 * (fields.x - 2.5), np.pi / 200 * (fields.y[108] - 502.5)
    ratio = (np.cosh(y) - np.cos(x + 0.4 * np.pi)) / (np.cosh(y) - np.cos(x - 0.4 * np.pi))
    np.testing.assert_allclose(
        20 - fields.head[108], 300 / (400 * np.pi) * np.log(ratio), atol=1e-3
    )


def test_background_is_added_to_every_prediction():
    site = strip((100, 50), 10, (21, 20), [(60, 25)], [0, 300], {"x": 25, "y": 25, **PULSE})
    raised = site.replace(aquifer=site.aquifer.replace(background=0.7))
    np.testing.assert_allclose(gcsi.Simulator(raised).run(), gcsi.Simulator(site).run() + 0.7)
