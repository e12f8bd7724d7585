"""Distributions with known answers, and the check that holds a sampler to them."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from gcsi_fast.inference.convergence import effective_sample_size

LEVELS = np.array([0.1, 0.5, 0.9])
# A sound sampler exceeds this once in 150,000 comparisons.
MOST_STANDARD_ERRORS = 4.5
LEAST_EFFECTIVE_DRAWS = 200


@dataclass
class Target:
    log_density: Callable
    bounds: list
    events: Callable  # From (..., d) draws to (..., k) flags,
    probabilities: np.ndarray  # and the exact probability of each.
    options: dict = field(default_factory=dict)


def check(target, draws):
    """Each event's frequency must match its probability, to within Monte Carlo error."""
    flags, exact = target.events(draws), target.probabilities
    size = effective_sample_size(flags)
    errors = np.abs(flags.mean(axis=(0, 1)) - exact) / np.sqrt(exact * (1 - exact) / size)
    assert errors.max() < MOST_STANDARD_ERRORS, f"biased by {errors.max():.1f} standard errors"
    assert size.min() > LEAST_EFFECTIVE_DRAWS, f"only {size.min():.0f} effective draws"


def with_uniforms(log_density, bounds, uniforms, **options):
    """`uniforms` maps the target's draws to variables that are each uniform from 0 to 1."""

    def events(x):
        return (uniforms(x)[..., None] < LEVELS).reshape(*x.shape[:-1], -1)

    count = uniforms(np.mean(bounds, axis=1)).size
    return Target(log_density, bounds, events, np.tile(LEVELS, count), options)


def with_quadrature(log_density, bounds, nodes, events, **options):
    """`nodes` lists each unknown's levels, or the middles of its fine cells."""
    grid = np.stack(np.meshgrid(*nodes), axis=-1).reshape(-1, len(nodes))
    weights = np.exp(log_density(grid))
    return Target(log_density, bounds, events, weights @ events(grid) / weights.sum(), options)


def cell_middles(count):
    return (np.arange(count) + 0.5) / count


def correlated(dimensions=20, narrowest=0.1):
    rng = np.random.default_rng(dimensions)
    rotation = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
    whitening = rotation / np.geomspace(narrowest, 1, dimensions)
    centre = rng.uniform(-2, 2, dimensions)
    return with_uniforms(
        lambda x: -0.5 * (((x - centre) @ whitening) ** 2).sum(axis=1),
        [(-10, 10)] * dimensions,
        lambda x: ndtr((x - centre) @ whitening),
    )


def two_modes():
    def log_density(x):
        left, right = (-0.5 * ((x - centre) ** 2).sum(axis=1) for centre in (-5, 5))
        return np.logaddexp(np.log(0.3) + left, np.log(0.7) + right)

    return with_uniforms(
        log_density, [(-12, 12)] * 4, lambda x: 0.3 * ndtr(x + 5) + 0.7 * ndtr(x - 5)
    )


def banana(thickness=0.5):
    def straighten(x):
        return np.stack([x[..., 0], (x[..., 1] - x[..., 0] ** 2) / thickness], axis=-1)

    return with_uniforms(
        lambda x: -0.5 * (straighten(x) ** 2).sum(axis=1),
        [(-6, 6), (-4, 40)],
        lambda x: ndtr(straighten(x)),
    )


def thin_arc():
    """A parabola, a thousandth of the box thick, from one bound to the other."""

    def across(x):
        return (x[..., 1] - 0.2 - 2 * (x[..., 0] - 0.5) ** 2) / 1e-3

    return with_uniforms(
        lambda x: -0.5 * across(x) ** 2,
        [(0, 1)] * 2,
        lambda x: np.stack([x[..., 0], ndtr(across(x))], axis=-1),
    )


def against_a_bound():
    """A correlated Gaussian whose peak lies on an edge."""

    def log_density(x):
        return -0.5 * ((x[:, 0] / 0.3) ** 2 + ((x[:, 1] - 0.1 - x[:, 0]) / 0.08) ** 2)

    def events(x):
        return np.concatenate([x < limit for limit in (0.02, 0.1, 0.25, 0.5)], axis=-1)

    return with_quadrature(log_density, [(0, 1)] * 2, [cell_middles(500)] * 2, events)


def integers():
    def log_density(x):
        return -0.3 * x[:, 0] - 0.5 * (x[:, 1] / 5 - x[:, 0]) ** 2 + x[:, 2] * (x[:, 0] % 2)

    nodes = [np.arange(8), np.arange(0, 31, 5), np.arange(2)]

    def events(x):
        return np.concatenate([x[..., [i]] == levels for i, levels in enumerate(nodes)], axis=-1)

    return with_quadrature(log_density, [(0, 7), (0, 30), (0, 1)], nodes, events, steps=[1, 5, 1])


def mixed():
    """An integer sets the place and the width of a continuous unknown."""

    def log_density(x):
        width = 0.02 * (1 + x[:, 0])
        return -0.4 * x[:, 0] - 0.5 * ((x[:, 1] - 0.15 * x[:, 0]) / width) ** 2

    def events(x):
        return np.concatenate([x[..., :1] == np.arange(6), x[..., 1:] < [0.05, 0.3, 0.7]], axis=-1)

    nodes = [np.arange(6), cell_middles(2000)]
    return with_quadrature(log_density, [(0, 5), (0, 1)], nodes, events, steps=[1, 0])


def logarithmic():
    """A density of x cancels the first unknown's prior; the second keeps its own."""
    return with_uniforms(
        lambda x: np.log(x[:, 0]),
        [(1, 100), (1e-6, 1)],
        lambda x: np.stack([(x[..., 0] - 1) / 99, 1 + np.log10(x[..., 1]) / 6], axis=-1),
        log=True,
    )


def with_a_hole():
    """Uniform on a triangle, and NaN or infinite elsewhere."""

    def log_density(x):
        outside = np.select([x[:, 0] < 0.3, x[:, 0] < 0.6], [np.nan, np.inf], -np.inf)
        return np.where(x[:, 1] < x[:, 0], 0, outside)

    return with_uniforms(
        log_density,
        [(0, 1)] * 2,
        lambda x: np.stack([x[..., 0] ** 2, x[..., 1] / x[..., 0]], axis=-1),
    )
