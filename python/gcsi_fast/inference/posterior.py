"""The posterior: sampled on a surrogate, which is refined until the simulator agrees with it."""

import math
from dataclasses import dataclass

import numpy as np

from gcsi_fast._types import Floats
from gcsi_fast.inference.best_fit import BestFit, Linearised
from gcsi_fast.inference.chains import Chains
from gcsi_fast.inference.error_model import ErrorModel
from gcsi_fast.inference.problem import Prior
from gcsi_fast.job import Job
from gcsi_fast.models import LinearModel
from gcsi_fast.simulators import Simulator
from gcsi_fast.surrogates.responses import ResponseSurrogate

#: A surrogate's error in standard deviations: what is aimed for, and what can still be relied on.
AIMED_ERROR, TOLERATED_ERROR = 0.1, 0.25
_CHECKED_DRAWS, _MOST_ROUNDS, _SEEDS = 48, 6, 400
#: Where no surrogate will do, sites up to this size are sampled on the simulator, this far.
_FALLBACK_CELLS, _FALLBACK_STEPS = 10_000, 5000


@dataclass(frozen=True)
class Disagreement:
    """Between a stand-in and the simulator, over draws from the posterior."""

    #: The root mean square of the differences, each in its reading's standard deviation.
    readings: float
    #: The spread of the difference in log likelihood. It bounds how many of its own standard
    #: deviations any estimate is moved, so it catches small errors that all point one way.
    likelihood: float
    #: The share of draws for which only one of the two has a solution.
    infeasible: float

    @classmethod
    def between(cls, stand_in: Floats, true: Floats, errors: ErrorModel) -> "Disagreement":
        both = np.isfinite(stand_in + true).all(axis=1)
        if not both.any():
            return cls(0.0, 0.0, 1.0)
        stand_in, true = stand_in[both], true[both]
        # Below a detection limit, only what brings a prediction near the limit matters.
        sigma = np.where(errors.censored, errors.sigma(errors.observed), errors.sigma(true))
        return cls(
            float(np.sqrt(np.mean(((stand_in - true) / sigma) ** 2))),
            float(np.std(errors.cost(stand_in) - errors.cost(true))),
            1 - float(both.mean()),
        )

    @property
    def size(self) -> float:
        return max(self.readings, self.likelihood, 2.5 * self.infeasible)


@dataclass(frozen=True, eq=False)
class Posterior:
    chains: Chains
    #: None if the draws were made on the simulator itself.
    disagreement: Disagreement | None
    #: Of each chain, over all rounds.
    steps: int

    @property
    def accurate(self) -> bool:
        return self.disagreement is None or self.disagreement.size <= TOLERATED_ERROR


def sample_posterior(
    simulator: Simulator,
    surrogate: ResponseSurrogate | None,
    prior: Prior,
    fit: BestFit,
    most_steps: int,
    job: Job,
) -> Posterior:
    seeds = _laplace_draws(surrogate.model if surrogate else simulator, prior, fit, job)
    if surrogate is None:
        return _sample_on_simulator(simulator, prior, fit, seeds, most_steps, job)
    count = surrogate.points.shape[1]
    added = min(max(math.comb(count + 2, 2), 12), 12 * count)
    surrogate.learn_near(seeds[:added])
    steps, burn_in, last_size = 0, _burn_in(prior, most_steps), math.inf
    for remaining in reversed(range(_MOST_ROUNDS)):
        chains = Chains(surrogate.model, prior, fit, seeds, burn_in, job)
        x, true, disagreement = _check(chains, simulator, fit, job)
        stalled = disagreement.size > 0.7 * last_size and disagreement.size <= TOLERATED_ERROR
        wanted = TOLERATED_ERROR if stalled or not remaining else AIMED_ERROR
        if disagreement.size <= wanted and not chains.settled:
            chains, spent = _converge(chains, prior, fit, most_steps - steps, job)
            steps += spent
            x, true, disagreement = _check(chains, simulator, fit, job)
            wanted = TOLERATED_ERROR
        else:
            steps += chains.steps
        seeds, last_size = chains.pick(_SEEDS)[0], disagreement.size
        if disagreement.size <= wanted or not remaining or steps + chains.steps > most_steps:
            break
        table = Disagreement.between(surrogate.tabulated(x[:8]), true[:8], fit.errors)
        if table.size > AIMED_ERROR / 2 or not count:
            surrogate.refine_table(seeds)
        added = min(math.ceil(1.5 * added), _SEEDS)
        surrogate.learn_near(np.vstack([x[:added], seeds[: max(added - len(x), 0)]]))
    posterior = Posterior(chains, disagreement, steps)
    if posterior.accurate or simulator.layout.zone.size > _FALLBACK_CELLS:
        return posterior
    return _sample_on_simulator(simulator, prior, fit, seeds, min(most_steps, _FALLBACK_STEPS), job)


def _sample_on_simulator(
    simulator: Simulator, prior: Prior, fit: BestFit, seeds: Floats, most_steps: int, job: Job
) -> Posterior:
    chains = Chains(simulator, prior, fit, seeds, _burn_in(prior, most_steps), job)
    chains, steps = _converge(chains, prior, fit, most_steps, job)
    return Posterior(chains, None, steps)


def _burn_in(prior: Prior, most_steps: int) -> int:
    count = len(prior.searched)
    return min(200 + 40 * count + 3 * count**2, most_steps // 2)


def _converge(
    chains: Chains, prior: Prior, fit: BestFit, most_steps: int, job: Job
) -> tuple[Chains, int]:
    """The chains once they have settled, and the steps taken. DREAM tunes itself during burn-in
    only, so chains that mix slowly start again from where they are, with a longer one."""
    spent = 0
    while True:
        left, patience = most_steps - spent, 500 + 8 * chains.burn_in
        chains.extend(min(patience, left))
        if chains.converged or not prior.searched or left < 4 * patience:
            chains.extend(left)
            return chains, spent + chains.steps
        spent += chains.steps
        seeds = chains.pick(_SEEDS)[0]
        chains = Chains(chains.model, prior, fit, seeds, 5 * chains.burn_in, job)


def _laplace_draws(model: LinearModel, prior: Prior, fit: BestFit, job: Job) -> Floats:
    """Points around the best fit and its rivals, spread somewhat wider than the posterior."""
    modes = [fit.linearised]
    modes += [Linearised.at(x, model, prior, fit.errors, job) for x in fit.rivals[:7]]
    modes = [mode for mode in modes if np.isfinite(mode.covariance).all()]
    random = job.random("starts")
    levels = np.array([each.step / (each.upper - each.lower) for each in prior.unknowns])
    unit = np.empty((_SEEDS, len(levels)))
    for index, mode in enumerate(modes):
        own = unit[index :: len(modes)]
        variances, directions = np.linalg.eigh(mode.covariance)
        spread = (random.normal(size=own.shape) * np.sqrt(variances.clip(0))) @ directions.T
        own[:] = prior.unit(mode.x) + 1.5 * spread + 0.4 * levels * random.normal(size=own.shape)
    return prior.value(abs((unit + 1) % 2 - 1))


def _check(
    chains: Chains, simulator: Simulator, fit: BestFit, job: Job
) -> tuple[Floats, Floats, Disagreement]:
    """Fresh draws, the simulator's predictions for them, and how far the surrogate's are off."""
    x = chains.pick(_CHECKED_DRAWS)[0]
    thetas, which = np.unique(
        x[:, : simulator.inputs - simulator.rates], axis=0, return_inverse=True
    )
    true = np.empty((len(x), simulator.outputs))
    with job.stage("Checking draws on the simulator") as progress:
        for batch in job.batches(len(thetas), progress):
            responses = zip(*simulator.responses(thetas[batch], threads=job.threads), strict=True)
            for index, (unit, offset) in enumerate(responses, batch.start):
                true[which == index] = x[which == index, thetas.shape[1] :] @ unit.T + offset
    return x, true, Disagreement.between(chains.model(x, threads=job.threads), true, fit.errors)
