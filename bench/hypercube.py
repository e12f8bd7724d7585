"""Latin hypercubes against scipy.stats.qmc, on one thread."""

import time

import numpy as np
from scipy.stats import qmc

import gcsi_fast as gcsi

DIMENSIONS = 20
CUBE = [(0, 1)] * DIMENSIONS
SEEDS = range(3)


def measure(design):
    """The shortest time over the seeds, and the designs."""
    seconds, designs = [], []
    for seed in SEEDS:
        start = time.perf_counter()
        designs.append(design(seed))
        seconds.append(time.perf_counter() - start)
    return min(seconds), designs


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
        seconds[name], designs = measure(design)
        line = f"  {name:10} {seconds[name]:7.3f} s"
        if space_filling:
            line += f"  discrepancy {np.mean([qmc.discrepancy(x) for x in designs]):.4f}"
        print(line)
    print(f"  scipy's time over ours: {seconds['scipy'] / seconds['gcsi_fast']:.1f}")


if __name__ == "__main__":
    compare(1_000_000, space_filling=False)
    compare(500, space_filling=True)
