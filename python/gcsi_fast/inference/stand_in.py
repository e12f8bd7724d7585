"""What the chains run on in place of the simulator, and how it is held to the simulator."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from gcsi_fast._types import Floats
from gcsi_fast.inference.error_model import ErrorModel
from gcsi_fast.job import Job, responses_at
from gcsi_fast.models import LinearModel
from gcsi_fast.simulators import Simulator
from gcsi_fast.surrogates.responses import ResponseSurrogate

#: A stand-in's error in standard deviations: what is aimed for, and what can still be relied on.
AIMED_ERROR, TOLERATED_ERROR = 0.1, 0.25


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
    draws: int

    @classmethod
    def between(cls, stand_in: Floats, true: Floats, errors: ErrorModel) -> "Disagreement":
        both = np.isfinite(stand_in + true).all(axis=1)
        if both.sum() < 2:
            return cls(0.0, 0.0, 1.0, len(true))
        stand_in, true = stand_in[both], true[both]
        # Below a detection limit, only what brings a prediction near the limit matters.
        sigma = np.where(errors.censored, errors.sigma(errors.observed), errors.sigma(true))
        return cls(
            float(np.sqrt(np.mean(((stand_in - true) / sigma) ** 2))),
            float(np.std(errors.cost(stand_in) - errors.cost(true))),
            1 - float(both.mean()),
            len(true),
        )

    @property
    def size(self) -> float:
        return max(self.readings, self.likelihood, 2.5 * self.infeasible)


class StandIn(Protocol):
    @property
    def model(self) -> LinearModel: ...

    def check(self, draws: Floats) -> Disagreement:
        """Runs the simulator for the first of these rows of inputs, as many as it can afford."""

    def learn(self, draws: Floats) -> bool:
        """Adds runs among these rows, which start with those last checked. False if it cannot."""


class SolverStandIn:
    """For the built-in solver."""

    def __init__(
        self, simulator: Simulator, surrogate: ResponseSurrogate, errors: ErrorModel, job: Job
    ) -> None:
        self._simulator, self._surrogate, self._errors, self._job = (
            simulator,
            surrogate,
            errors,
            job,
        )
        count = surrogate.points.shape[1]
        self._added = min(max(math.comb(count + 2, 2), 12), 12 * count)
        self._true = np.empty((0, simulator.outputs))

    @property
    def model(self) -> LinearModel:
        return self._surrogate.model

    def check(self, draws: Floats) -> Disagreement:
        x, rates = draws[:48], self._simulator.rates
        self._true = np.empty((len(x), self._simulator.outputs))
        for rows, unit, offset in responses_at(self._simulator, x, "Checking the draws", self._job):
            self._true[rows] = x[rows, x.shape[1] - rates :] @ unit.T + offset
        return Disagreement.between(self.model(x, threads=1), self._true, self._errors)

    def learn(self, draws: Floats) -> bool:
        # No polynomial can mend a table that is too coarse in space or time.
        if len(true := self._true[:8]):
            table = Disagreement.between(self._surrogate.tabulated(draws[:8]), true, self._errors)
            if table.size > AIMED_ERROR / 2 or not self._added:
                self._surrogate.refine_table(draws)
        self._surrogate.learn_near(draws[: self._added])
        self._added = math.ceil(1.5 * self._added)
        return True
