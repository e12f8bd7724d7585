"""Least effective samples per second: `sample` against vectorised emcee with DEMove.

Both start from the prior, evaluate the same ONNX network on one thread, and are timed from their
first evaluation to their last, burn-in included. One estimator judges both. emcee gets several
ensemble sizes, its best counts, and its burn-in is chosen afterwards to suit it.
"""

import argparse
import time

import emcee
import numpy as np
from network import network
from threadpoolctl import threadpool_limits

import gcsi_fast as gcsi
from gcsi_fast.inference.convergence import diagnose, effective_sample_size

WALKERS = (128, 512, 1024, 2048)
# Its draws are correlated over some 50 steps, so this loses nothing, and spares it the storing.
EMCEE_THIN = 10


def run_ours(misfit, bounds, draws, seed):
    began = time.process_time()
    result = gcsi.sample(misfit, bounds, draws=draws, seed=seed, threads=1)
    return result.draws, time.process_time() - began


def run_emcee(misfit, bounds, walkers, evaluations, seed):
    # It gets our compiled likelihood, which is quicker than onnxruntime's Python call and NumPy.
    likelihood = misfit.scaled(-0.5, len(bounds))
    lower, upper = bounds.T

    def log_density(x):
        inside = ((lower <= x) & (x <= upper)).all(axis=1)
        return np.where(inside, likelihood.evaluate(x)[:, 0], -np.inf)

    start = np.random.default_rng(seed).uniform(lower, upper, (walkers, len(bounds)))
    sampler = emcee.EnsembleSampler(
        walkers, len(bounds), log_density, moves=emcee.moves.DEMove(), vectorize=True
    )
    state = emcee.State(start, random_state=np.random.RandomState(seed).get_state())
    began = time.process_time()
    sampler.run_mcmc(state, evaluations // walkers // EMCEE_THIN, thin_by=EMCEE_THIN)
    seconds = time.process_time() - began

    chains = sampler.get_chain().swapaxes(0, 1)
    candidates = []
    for share in (0.02, 0.05, 0.1, 0.2, 0.35, 0.5):
        first = int(share * chains.shape[1])
        # It never recovers a walker that is stuck far down, so those are left out, as users do.
        heights = sampler.get_log_prob()[first:].mean(axis=0)
        candidates.append(chains[heights > np.median(heights) - len(bounds), first:])
    return max(candidates, key=lambda draws: diagnose(draws).ess.min()), seconds


def report(name, draws, seconds):
    rhat, ess = diagnose(draws)
    print(
        f"{name:<24}{seconds:8.2f}{rhat.max():8.3f}{ess.min():12.0f}{ess.min() / seconds:12.0f}",
        flush=True,
    )
    return ess.min() / seconds


def largest_disagreement(first, second):
    """Over each unknown's mean and variance, in standard errors of the difference."""
    centre = first.mean(axis=(0, 1))
    means, variances = [], []
    for draws in (first, second):
        moments = np.concatenate([draws, (draws - centre) ** 2], axis=2)
        means.append(moments.mean(axis=(0, 1)))
        variances.append(moments.var(axis=(0, 1)) / effective_sample_size(moments))
    return np.abs((means[0] - means[1]) / np.sqrt(variances[0] + variances[1])).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evaluations", type=int, default=3_200_000, help="for each long run")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    content, observed, sigma, bounds = network()
    misfit = gcsi.Misfit(gcsi.OnnxModel(content), observed, sigma)
    gcsi.sample(misfit, bounds, draws=1, burn_in=0)  # Loads the modules, outside the timings.

    print(f"{'':<24}{'CPU s':>8}{'R-hat':>8}{'least ESS':>12}{'per second':>12}")
    # So short a run is at the mercy of the machine: take the middle one of five.
    repeats = [run_ours(misfit, bounds, 5000, options.seed) for _ in range(5)]
    default_rate = report("sample, defaults", *sorted(repeats, key=lambda run: run[1])[2])
    ours, seconds = run_ours(misfit, bounds, options.evaluations // 16, options.seed)
    long_rate = report("sample, long run", ours, seconds)
    peer_rate, peer = 0, None
    for walkers in WALKERS:
        draws, seconds = run_emcee(misfit, bounds, walkers, options.evaluations, options.seed)
        rate = report(f"emcee, {walkers} walkers", draws, seconds)
        if rate > peer_rate:
            peer_rate, peer = rate, draws

    print(
        f"Against emcee's best: {long_rate / peer_rate:.0f} times in the long run, "
        f"{default_rate / peer_rate:.0f} times with the defaults."
    )
    # The burn-in that flatters emcee's rate leaves a trace of its start, so compare its later half.
    disagreement = largest_disagreement(ours, peer[:, peer.shape[1] // 2 :])
    print(f"Means and variances differ by at most {disagreement:.1f} standard errors.")
    if disagreement > 4:
        raise SystemExit("The posteriors disagree, so the ratios mean nothing.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
