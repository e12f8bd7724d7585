"""The state machine, against the published algorithm."""

import numpy as np
import pytest
from scipy import stats

import gcsi_fast as gcsi
from gcsi_fast import _core
from gcsi_fast._core.optimize import Aha
from gcsi_fast.space import make_space

OPTIMUM = np.array([0.23, 0.71, 0.36, 0.82, 0.64, 0.17])
MIXING = np.random.default_rng(0).normal(size=(6, 6))


def sphere(x):
    return ((x - OPTIMUM) ** 2).sum(axis=-1)


def tilted_ellipsoid(x):
    return (((x - OPTIMUM) @ MIXING) ** 2).sum(axis=-1)


def rastrigin(x):
    z = 10.24 * (x - OPTIMUM)
    return (z**2 + 10 - 10 * np.cos(2 * np.pi * z)).sum(axis=-1)


def rosenbrock(x):
    z = 4 * (x - OPTIMUM) + 1
    return (100 * (z[..., 1:] - z[..., :-1] ** 2) ** 2 + (1 - z[..., :-1]) ** 2).sum(axis=-1)


def sequential_aha(f, runs, birds, iterations):
    """The least values of independent runs that move one bird at a time, with the literal table."""
    random, size, run = np.random.default_rng(0), len(OPTIMUM), np.arange(runs)
    x = random.random((runs, birds, size))
    values = f(x)
    table = np.tile(np.where(np.eye(birds), -np.inf, 0), (runs, 1, 1))

    def settle(which, bird, point):
        x[which, bird], values[which, bird] = point, f(point)
        table[which, :, bird] = table[which].max(axis=2) + 1
        table[which, bird, bird] = -np.inf

    for iteration in range(1, iterations + 1):
        for bird in range(birds):
            axes = np.choose(
                random.integers(3, size=runs), [1, random.integers(2, size, runs), size]
            )
            flight = random.random((runs, size)).argsort(axis=1) < axes[:, None]
            step = random.normal(size=(runs, 1)) * flight
            guided, row = random.random(runs) < 0.5, table[:, bird]
            target = np.where(row == row.max(axis=1, keepdims=True), values, np.inf).argmin(axis=1)
            own, food = x[:, bird], x[run, target]
            point = np.where(guided[:, None], food + step * (own - food), own + step * own)
            point = np.where((point < 0) | (point > 1), random.random(point.shape), point)
            row += 1
            row[run[guided], target[guided]] = 0
            better = f(point) < values[:, bird]
            settle(run[better], bird, point[better])
        if iteration % (2 * birds) == 0:
            worst = values.argmax(axis=1)
            table[run, worst] += 1
            settle(run, worst, random.random((runs, size)))
    return values.min(axis=1)


@pytest.mark.parametrize("f", [sphere, tilted_ellipsoid, rastrigin, rosenbrock])
def test_a_generation_at_a_time_is_as_good_as_a_bird_at_a_time(f):
    runs, birds, iterations = 40, 50, 150
    sequential = sequential_aha(f, runs, birds, iterations)

    def chance_if_as_good(iterations):
        batch = [
            gcsi.minimize(f, [(0, 1)] * 6, population=birds, iterations=iterations, seed=seed).fun
            for seed in range(runs)
        ]
        return stats.mannwhitneyu(batch, sequential, alternative="greater").pvalue

    assert chance_if_as_good(iterations) > 0.01
    # The comparison does notice a weaker search, even in the slow valley of Rosenbrock.
    assert chance_if_as_good(iterations // 10) < 0.01


def visits_planned(aha, birds):
    """(bird, target) for each guided flight of the proposal, read from the saved time stamps."""
    integers = aha.save()[0]
    return np.argwhere(integers[-(birds**2) :].reshape(birds, birds) == integers[3])


# With five birds every source is a neighbour, so ties are settled exactly as in the paper.
@pytest.mark.parametrize("birds", [5, 30])
def test_time_stamps_choose_as_the_literal_table_does(birds):
    random, neighbours = np.random.default_rng(0), 4
    aha, table, guided = Aha(birds, 3, 0), np.where(np.eye(birds), -np.inf, 0), 0
    aha.tell(random.random(birds))
    for generation in range(1, 1000):
        before = aha.values()
        table += 1
        for bird, target in visits_planned(aha, birds):
            backwards = (bird - np.arange(birds)) % birds
            longest = backwards[table[bird, backwards] == table[bird].max()][:neighbours]
            assert target == longest[before[longest].argmin()]
            table[bird, target] = 0
            guided += 1
        # Bursts of improvement, then lulls long enough to visit every source.
        improved = random.random(birds) < (0.3 if generation % 200 < 30 else 0.1 / birds)
        improved[before.argmax()] |= generation % (2 * birds) == 0
        aha.tell(np.where(improved, before - random.random(birds), np.inf))
        table[:, improved] = table.max(axis=1, keepdims=True) + 1
        np.fill_diagonal(table, -np.inf)
    assert guided / (999 * birds) == pytest.approx(0.5, abs=0.03)


def test_territorial_flights_follow_the_published_odds():
    birds, size = 3000, 7
    aha = Aha(birds, size, 0)
    aha.tell(np.arange(birds))
    territorial = np.delete(np.arange(birds), visits_planned(aha, birds)[:, 0])
    start, end = aha.points()[territorial], aha.proposal()[territorial]
    moved = start != end
    odds = np.r_[1, np.full(size - 2, 1 / (size - 2)), 1] / 3
    assert stats.chisquare(np.bincount(moved.sum(axis=1))[1:], odds * len(start)).pvalue > 1e-3
    assert stats.chisquare(moved.sum(axis=0)).pvalue > 1e-3
    # Near the origin, only a step below -1 leaves the cube.
    steps = (end / start - 1)[moved & (start < 0.2)]
    assert np.mean(np.abs(steps) < 0.5) == pytest.approx(0.383, abs=0.05)


def test_the_worst_bird_migrates_every_2n_iterations():
    aha = Aha(4, 2, 0)
    aha.tell([1, 4, 2, 3])
    for _ in range(7):
        aha.tell([9] * 4)
    assert list(aha.values()) == [1, 4, 2, 3]
    destination = aha.proposal()[1]
    aha.tell([9] * 4)
    assert list(aha.values()) == [1, 9, 2, 3]
    assert np.array_equal(aha.points()[1], destination)


@pytest.mark.parametrize("pause", [0, 1, 40, 67])
def test_a_continued_run_equals_an_uninterrupted_one(pause):
    # Rounded, so that the search stalls and the birds fall back on old visits.
    objective = _core.FunctionModel(lambda x: rastrigin(x) // 20, 6, 1)
    space = make_space([(0, 1)] * 6)
    whole, first, second = Aha(20, 6, 1), Aha(20, 6, 1), Aha(20, 6, 2)
    history = whole.advance(objective, space, 100)
    first.advance(objective, space, pause)
    second.restore(*first.save())
    assert np.array_equal(second.advance(objective, space, 100 - pause), history[pause:])
    assert all(map(np.array_equal, second.save(), whole.save()))


def test_refuses_a_state_or_values_of_another_size_or_version():
    aha = Aha(10, 6, 0)
    integers, reals = aha.save()
    newer = np.r_[np.uint64(2), integers[1:]]
    for state in [Aha(10, 5, 0).save(), (integers[:0], reals), (newer, reals)]:
        with pytest.raises(ValueError, match="version and size"):
            aha.restore(*state)
    with pytest.raises(ValueError, match="one value for each"):
        aha.tell(np.zeros(9))
