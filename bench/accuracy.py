"""How close `identify` comes to the planted values of the examples.

Run it as `python bench/accuracy.py [exact] [noise] [factory] [wandering]`.
"""

import sys
import time

import numpy as np
from synthetic import case, infer, observed, wandering_source, with_noise, with_readings
from threadpoolctl import threadpool_limits

import gcsi_fast as gcsi
from gcsi_fast.inference.liability import masses

DRAWS = 20


def relative_error(x, truth):
    return np.mean(abs(x / truth - 1))


def guess(site, truth):
    middle = np.array([(each.lower + each.upper) / 2 for each in site.unknowns])
    return f"mid-range guess {relative_error(middle, truth):.1%}"


def exact():
    """MODFLOW's noise-free values as the readings, over five seeds."""
    for name in "point-sources", "areal-sources", "river-basin":
        site, truth = case(name, exact=True)
        errors = [relative_error(infer(site, seed, False).fit.x, truth) for seed in range(5)]
        print(f"{name}, no noise: {max(errors):.3%} at worst; {guess(site, truth)}", flush=True)


def noise():
    """The AHA paper's 2% noise, uniform, on MODFLOW's values; heads have their stated error."""
    for name in "point-sources", "areal-sources":
        site, truth = case(name, exact=True)
        site = site.with_observations(relative_error=0.02 / np.sqrt(3))
        readings, errors = site.readings, []
        for seed in range(DRAWS):
            random = np.random.default_rng(seed)
            values = readings.concentration * (1 + 0.02 * random.uniform(-1, 1, len(readings.time)))
            heads = random.normal(readings.head, site.observations.head_error or 0)
            inference = infer(with_readings(site, np.r_[values, heads]), seed)
            estimates = inference.fit.x, inference.posterior.chains.x.mean(axis=(0, 1))
            errors.append([relative_error(x, truth) for x in estimates])
        best, mean = np.mean(errors, axis=0)
        print(f"{name}, 2% noise: best fit {best:.2%}, posterior mean {mean:.2%}", flush=True)


def factory():
    """Whether the innocent depot is acquitted, and the others' share intervals hold the truth."""
    site, truth = case("factory", exact=True)
    true_shares = masses(site, truth) / masses(site, truth).sum()
    held, probabilities = [], []
    for seed in range(DRAWS):
        values = np.r_[site.readings.concentration, site.readings.head]
        noisy = with_readings(site, with_noise(site, values, np.random.default_rng(seed)))
        mass = masses(site, infer(noisy, seed).posterior.chains.x).reshape(-1, 3)
        lower, upper = np.quantile(mass / mass.sum(axis=1)[:, None], [0.025, 0.975], axis=0)
        held.append((lower <= true_shares) & (true_shares <= upper))
        probabilities.append((mass > 0).mean(axis=0))
    for source, count, chances in zip(
        site.sources, sum(held), np.transpose(probabilities), strict=True
    ):
        print(f"factory, {source.name}: share held in {count} of {DRAWS};", end=" ")
        print(f"probability {chances.min():.3f} to {chances.max():.3f}", flush=True)


def wandering():
    """A source of unknown place, times and rate in an unknown aquifer, with no option set."""
    site, truth = wandering_source()
    for seed in range(5):
        noisy, started = observed(site, truth, np.random.default_rng(seed)), time.perf_counter()
        result = gcsi.identify(noisy)
        held = (result.estimates.lower < truth) & (truth < result.estimates.upper)
        print(f"wandering source: {time.perf_counter() - started:.1f} s,", end=" ")
        print(f"converged {result.converged}, {held.sum()} of 6 held", flush=True)


if __name__ == "__main__":
    studies = {study.__name__: study for study in (exact, noise, factory, wandering)}
    with threadpool_limits(1, "blas"):
        for chosen in sys.argv[1:] or studies:
            studies[chosen]()
