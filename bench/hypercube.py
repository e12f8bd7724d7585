"""Latin hypercubes against scipy.stats.qmc, on one thread."""

import functools
import timeit

import numpy as np
from scipy.stats import qmc

import gcsi_fast as gcsi

DIMENSIONS = 20
CUBE = [(0, 1)] * DIMENSIONS
SEEDS = range(3)


def shortest_time(design):
    return min(timeit.timeit(functools.partial(design, seed), number=1) for seed in SEEDS)


def compare(n, space_filling):
    optimization = "random-cd" if space_filling else None
    contestants = {
        "gcsi_fast": lambda seed: gcsi.latin_hypercube(
            n, CUBE, seed=seed, space_filling=space_filling, threads=1
        ),
        "scipy": lambda seed: qmc.LatinHypercube(
            DIMENSIONS, optimization=optimization, seed=seed
        ).random(n),
    }
    print(f"{'space-filling' if space_filling else 'plain'}, {n:,} x {DIMENSIONS}")
    seconds = {}
    for name, design in contestants.items():
        seconds[name] = shortest_time(design)
        line = f"  {name:10} {seconds[name]:7.3f} s"
        if space_filling:
            discrepancy = np.mean([qmc.discrepancy(design(seed)) for seed in SEEDS])
            line += f"  squared centred discrepancy {discrepancy:.4f}"
        print(line)
    print(f"  scipy's time over ours: {seconds['scipy'] / seconds['gcsi_fast']:.1f}")


if __name__ == "__main__":
    compare(1_000_000, space_filling=False)
    compare(500, space_filling=True)
