"""AHA against pyswarms' PSO, 500 x 1,000 on the 15-30-50 network, on one thread.

pyswarms gets the faster of two ways to run the network. Of the settings below, it is timed with
the fastest that fits the observations to within their error.
"""

import contextlib
import itertools
import logging
import os
import tempfile
import time

import numpy as np
from network import network, predict, weights
from threadpoolctl import threadpool_limits

import gcsi_fast as gcsi

POPULATION, ITERATIONS, REPEATS = 500, 1000, 5
COEFFICIENTS = [{"c1": 1.496, "c2": 1.496, "w": 0.7298}, {"c1": 0.5, "c2": 0.3, "w": 0.9}]
BOUNDARY_RULES = ["periodic", "nearest", "random"]

CONTENT, OBSERVED, SIGMA, BOUNDS = network()


def fastest(job, repeats=REPEATS):
    """The shortest of several times, and the job's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def python_networks():
    """The network as a Python user would run it, from float32 to float32."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, layers = onnxruntime.InferenceSession(CONTENT, options), weights()
    return {
        "NumPy": lambda x: predict(layers, x),
        "onnxruntime": lambda x: session.run(None, {"x": x})[0],
    }


def network_seconds(run):
    x = gcsi.latin_hypercube(POPULATION, BOUNDS).astype(np.float32)

    def every_iteration():
        for _ in range(ITERATIONS):
            run(x)

    return fastest(every_iteration)[0]


def particle_swarm(run, coefficients, boundary_rule):
    from pyswarms.single import GlobalBestPSO

    observed, weight = OBSERVED.astype(np.float32), (1 / SIGMA).astype(np.float32)

    def misfit(x):
        residuals = run(x.astype(np.float32))
        residuals -= observed
        residuals *= weight
        return np.einsum("ij,ij->i", residuals, residuals)

    np.random.seed(0)  # noqa: NPY002 - pyswarms draws from the global state.
    swarm = GlobalBestPSO(
        POPULATION, len(BOUNDS), coefficients, bounds=tuple(BOUNDS.T), bh_strategy=boundary_rule
    )
    return swarm.optimize(misfit, ITERATIONS, verbose=False)[0]


def best_particle_swarm(run):
    """Seconds and misfit under pyswarms' best settings."""
    trials = []
    for settings in itertools.product(COEFFICIENTS, BOUNDARY_RULES):
        seconds, misfit = fastest(lambda settings=settings: particle_swarm(run, *settings), 2)
        print(f"  tried {settings[0]}, {settings[1]}: {seconds:.3f} s, misfit {misfit:.2g}")
        trials.append((misfit > len(OBSERVED), seconds, settings))
    settings = min(trials, key=lambda trial: trial[:2])[2]
    return fastest(lambda: particle_swarm(run, *settings))


def hummingbirds(threads):
    misfit = gcsi.Misfit(gcsi.OnnxModel(CONTENT), OBSERVED, SIGMA)
    return fastest(
        lambda: gcsi.minimize(misfit, BOUNDS, "aha", POPULATION, ITERATIONS, threads=threads)
    )


def main():
    networks = python_networks()
    alone = {name: network_seconds(run) for name, run in networks.items()}
    quickest = min(alone, key=alone.get)
    # pyswarms opens report.log in the working directory as soon as it is imported.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        peer_seconds, peer_misfit = best_particle_swarm(networks[quickest])
        logging.shutdown()
    seconds, result = hummingbirds(threads=1)
    paired_seconds, paired = hummingbirds(threads=2)

    for name, own in alone.items():
        print(f"{'the network alone, ' + name:32} {own:.3f} s")
    print(f"{'pyswarms PSO, ' + quickest:32} {peer_seconds:.3f} s  misfit {peer_misfit:.2g}")
    print(f"{'gcsi_fast AHA':32} {seconds:.3f} s  misfit {result.fun:.2g}")
    print(f"{'gcsi_fast AHA, two threads':32} {paired_seconds:.3f} s  misfit {paired.fun:.2g}")
    print(f"pyswarms' time over ours: {peer_seconds / seconds:.1f}")
    print(f"our time over the network's: {seconds / alone[quickest]:.1f}")
    if not np.array_equal(result.population, paired.population):
        raise SystemExit("two threads gave a different result from one")
    print("two threads give the same result as one")


if __name__ == "__main__":
    with threadpool_limits(1, user_api="blas"):
        main()
