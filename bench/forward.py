"""One forward run against the mf6 program at 1% accuracy, both on one thread.

Run it as `python bench/forward.py [case ...]`, with `mf6` on the PATH.
"""

import sys
import timeit

import numpy as np
from modflow_reference import cheapest, load_case, run

import gcsi_fast as gcsi


def compare(name):
    site, truth, exact = load_case(name)
    setting = cheapest(site, truth, exact).setting
    peer = min((run(site, truth, setting) for _ in range(3)), key=lambda each: each.seconds)

    simulator, x = gcsi.Simulator(site), site.values(truth)
    seconds = min(timeit.repeat(lambda: simulator.run(x, threads=1), number=10, repeat=10)) / 10
    error = abs(simulator.run(x)[: len(exact)] - exact).max() / exact.max()
    batch = x * np.random.default_rng(0).uniform(0.97, 1.03, (64, len(x)))
    one, two = (
        min(timeit.repeat(lambda n=n: simulator(batch, threads=n), number=1, repeat=5))
        for n in (1, 2)
    )
    same = np.array_equal(simulator(batch, threads=1), simulator(batch, threads=2))

    print(name)
    print(f"  mf6        {peer.seconds * 1000:9.1f} ms, {peer.error(exact):.3%} off, {setting}")
    print(f"  gcsi_fast  {seconds * 1000:9.2f} ms, {error:.3%} off")
    print(f"  ratio      {peer.seconds / seconds:9.0f}")
    print(f"  64 runs on two threads: {one / two:.2f} times as fast as on one; identical: {same}")


if __name__ == "__main__":
    for case in sys.argv[1:] or ["point-sources", "areal-sources"]:
        compare(case)
