"""An inversion on the built-in solver."""

from dataclasses import dataclass, field
from typing import Any

from gcsi_fast.arguments import whole_number
from gcsi_fast.errors import InputError
from gcsi_fast.inference.best_fit import BestFit, find_best_fit
from gcsi_fast.inference.error_model import ErrorModel
from gcsi_fast.inference.optimize import METHODS
from gcsi_fast.inference.posterior import Posterior, laplace_draws, sample_checked, sample_directly
from gcsi_fast.inference.problem import Prior
from gcsi_fast.inference.stand_in import SolverStandIn
from gcsi_fast.job import Job
from gcsi_fast.models import LinearModel
from gcsi_fast.simulators import Simulator
from gcsi_fast.surrogates.responses import ResponseSurrogate
from gcsi_fast.tables import listed, quoted

_SURROGATES = ("polynomial", "none")
#: Where no surrogate will do, sites up to this size are sampled on the solver, this far.
_FALLBACK_CELLS, _FALLBACK_STEPS = 10_000, 5000
_LEAST_STEPS = 1000


@dataclass(frozen=True)
class Options:
    posterior: bool = True
    surrogate: str = "polynomial"
    optimizer: str = "aha"
    max_steps: int = 50_000

    def __post_init__(self) -> None:
        for kind, known in ("surrogate", _SURROGATES), ("optimizer", METHODS):
            if (name := str(getattr(self, kind))) not in known:
                raise InputError(f"there is no {kind} {quoted(name)}; use one of {listed(known)}")
        whole_number("max_steps", self.max_steps, _LEAST_STEPS, 10**9)


@dataclass(frozen=True, eq=False)
class Inference:
    fit: BestFit
    posterior: Posterior | None
    #: The quickest model that is good near the best fit.
    model: LinearModel
    #: The figures of the surrogate, if one was learned, and its ONNX file, if it has one.
    surrogate: dict[str, Any] = field(default_factory=dict)
    graph: bytes | None = None


def infer_with_solver(prior: Prior, errors: ErrorModel, options: Options, job: Job) -> Inference:
    simulator, surrogate = Simulator(prior.site), None
    if options.surrogate != "none":
        surrogate = ResponseSurrogate(simulator, errors.sigma(errors.observed), job)
    fit = find_best_fit(simulator, surrogate, prior, errors, options.optimizer, job)
    posterior = None
    if options.posterior:
        posterior = _sample(simulator, surrogate, prior, fit, options.max_steps, job)
    if surrogate is None:
        return Inference(fit, posterior, simulator)
    model = posterior.chains.model if posterior else surrogate.model
    return Inference(fit, posterior, model, surrogate.figures(), surrogate.export())


def _sample(
    simulator: Simulator,
    surrogate: ResponseSurrogate | None,
    prior: Prior,
    fit: BestFit,
    most_steps: int,
    job: Job,
) -> Posterior:
    seeds = laplace_draws(surrogate.model if surrogate else simulator, prior, fit, job)
    if surrogate:
        stand_in = SolverStandIn(simulator, surrogate, fit.errors, job)
        stand_in.learn(seeds)
        posterior = sample_checked(stand_in, prior, fit, seeds, most_steps, job)
        most_steps = min(most_steps - posterior.steps, _FALLBACK_STEPS)
        if (
            posterior.accurate
            or simulator.layout.zone.size > _FALLBACK_CELLS
            or most_steps < _LEAST_STEPS
        ):
            return posterior
    return sample_directly(simulator, prior, fit, seeds, most_steps, job)
