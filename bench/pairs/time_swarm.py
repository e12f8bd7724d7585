"""AHA, PSO and SSA against pyswarms and pygmo, 500 x 1,000 on the 15-30-50 network, on one thread.

`ours`, `with_pyswarms` and `with_pygmo` each make one search and return its best point, which
`fits` checks. The peers get the faster way to run the network, and the quickest of all their
settings that fits is the one to beat.

Ours runs the network in a fused kernel. So the overhead of a search is taken over that kernel's
time alone, and pygmo is also timed with it, to tell the swarm's gain from the network's.
"""

import contextlib
import functools
import itertools
import os
import tempfile

import numpy as np
import pytest
from network import network, predict, weights
from scoreboard import duration
from timing import fastest, lap

import gcsi_fast as gcsi
from gcsi_fast.inference.optimize import METHODS

POPULATION, ITERATIONS = 500, 1000
CONTENT, OBSERVED, SIGMA, BOUNDS = network()


def misfit_at(x):
    return float((((predict(weights(), x) - OBSERVED) / SIGMA) ** 2).sum())


def fits(x):
    """Whether a point matches the observations to within their error, by NumPy's own network."""
    return misfit_at(x) <= len(OBSERVED)


@functools.cache
def quickest_network():
    """The quicker way for a Python user to run the network, from float32 to float32."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(CONTENT, options)
    ways = [functools.partial(predict, weights()), lambda x: session.run(None, {"x": x})[0]]
    return min(ways, key=lambda run: fastest(lambda: network_alone(run), 3).seconds)


def network_alone(run=None):
    """As many evaluations as a search makes, and nothing else."""
    run = run or quickest_network()
    x = gcsi.latin_hypercube(POPULATION, BOUNDS).astype(np.float32)
    for _ in range(ITERATIONS):
        run(x)


def python_misfit():
    run = quickest_network()
    observed, weight = OBSERVED.astype(np.float32), (1 / SIGMA).astype(np.float32)

    def misfit(x):
        residuals = run(x.astype(np.float32))
        residuals -= observed
        residuals *= weight
        return np.einsum("ij,ij->i", residuals, residuals)

    return misfit


@functools.cache
def compiled_misfit():
    return gcsi.Misfit(gcsi.OnnxModel(CONTENT), OBSERVED, SIGMA)


def fused_misfit():
    """Ours as a plain function, without the checks that each call of a Misfit makes."""
    assert compiled_misfit().fused
    core = compiled_misfit().scaled(1, len(BOUNDS))
    return lambda x: core.evaluate(x)[:, 0]


def fused_misfit_alone():
    misfit, x = fused_misfit(), gcsi.latin_hypercube(POPULATION, BOUNDS)
    for _ in range(ITERATIONS):
        misfit(x)


def ours(method):
    return gcsi.minimize(compiled_misfit(), BOUNDS, method, POPULATION, ITERATIONS, threads=1).x


def with_pyswarms(coefficients, boundary_rule, make_misfit=python_misfit):
    np.random.seed(0)  # noqa: NPY002 - pyswarms draws from the global state.
    # pyswarms opens report.log in the working directory, on import and for every swarm.
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        from pyswarms.single import GlobalBestPSO

        swarm = GlobalBestPSO(
            POPULATION, len(BOUNDS), coefficients, bounds=tuple(BOUNDS.T), bh_strategy=boundary_rule
        )
        return swarm.optimize(make_misfit(), ITERATIONS, verbose=False)[1]


def with_pygmo(variant, neighb_type, make_misfit=python_misfit):
    import pygmo

    misfit = make_misfit()

    class Problem:
        def get_bounds(self):
            return tuple(BOUNDS.T)

        def batch_fitness(self, flat):
            return misfit(flat.reshape(-1, len(BOUNDS))).astype(float, copy=False)

        fitness = batch_fitness

    evaluator = pygmo.bfe(pygmo.member_bfe())
    method = pygmo.pso_gen(ITERATIONS, variant=variant, neighb_type=neighb_type, seed=0)
    method.set_bfe(evaluator)
    start = pygmo.population(Problem(), POPULATION, b=evaluator, seed=0)
    return pygmo.algorithm(method).evolve(start).champion_x


SETTINGS = {
    # Variant 5 is the default; 3 and 4 draw fewer random numbers. Neighbours are all, or a ring.
    with_pygmo: {"variant": [3, 4, 5], "neighb_type": [1, 2]},
    with_pyswarms: {
        "coefficients": [{"c1": 1.496, "c2": 1.496, "w": 0.7298}, {"c1": 0.5, "c2": 0.3, "w": 0.9}],
        "boundary_rule": ["periodic", "nearest", "random"],
    },
}


@functools.cache
def best_peer(smoke):
    """The name and the job of the quickest search that fits, over both peers' settings."""
    trials = []
    quickest_network()
    for peer, choices in SETTINGS.items():
        for values in itertools.product(*choices.values()):
            job = functools.partial(peer, **dict(zip(choices, values, strict=True)))
            # Once is enough for a setting that is far behind.
            seconds, x = lap(job)
            if not smoke and seconds < 2 * min((each[0] for each in trials), default=np.inf):
                seconds = min(seconds, fastest(job, 2).seconds)
            print(f"\n{peer.__name__} {job.keywords}: {seconds:.3f} s, fits: {fits(x)}", end="")
            if fits(x):
                trials.append((seconds, job))
    job = min(trials, key=lambda trial: trial[0])[1]
    settings = ", ".join(f"`{key}={value}`" for key, value in job.keywords.items())
    return f"{job.func.__name__.removeprefix('with_')}, {settings}", job


@pytest.mark.parametrize("method", METHODS)
def test_search(method, race, record, smoke):
    name, job = best_peer(smoke)
    peers = job, functools.partial(job, make_misfit=fused_misfit), network_alone, fused_misfit_alone
    own, peer, helped, network_lap, fused_lap = race(
        functools.partial(ours, method), *peers, rounds=7
    )
    print(
        f"\n{method}: {duration(own.seconds)}; its misfit alone {duration(fused_lap.seconds)}"
        f"\nthe peer: {duration(peer.seconds)}; its network alone {duration(network_lap.seconds)}"
        f"\nthe peer with our fused misfit: {duration(helped.seconds)}, fits: {fits(helped.answer)}"
    )
    check = f"misfit {misfit_at(own.answer):.2g}"
    record(
        f"{method} network",
        own.seconds,
        "our fused misfit alone",
        fused_lap.seconds,
        f"{check}; the peer's network alone takes {duration(network_lap.seconds)}",
        fits(own.answer),
    )
    check += f"; peer {misfit_at(peer.answer):.2g}; up to {len(OBSERVED)} fits"
    check += f"; given our fused misfit, the peer takes {duration(helped.seconds)}"
    record(method, own.seconds, name, peer.seconds, check, fits(own.answer) and fits(peer.answer))
