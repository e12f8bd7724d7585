"""Global minimisation within bounds."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from gcsi_fast import _core
from gcsi_fast._types import Floats, Progress
from gcsi_fast.arguments import MAX_SEED, whole_number
from gcsi_fast.errors import InputError
from gcsi_fast.models import BatchFunction, Misfit, Model, compiled
from gcsi_fast.space import make_space
from gcsi_fast.threads import thread_count

METHODS = {"aha": _core.optimize.Aha}
MAX_POPULATION = 10_000
MAX_ITERATIONS = 10_000_000


@dataclass(frozen=True, eq=False)
class OptimizeResult:
    """The best point found, under SciPy's names, and the state in which the search ended."""

    x: Floats
    fun: float
    nfev: int
    nit: int
    #: Whether any point was feasible. No global search can tell that it has found the optimum.
    success: bool
    message: str
    #: The least value after each iteration.
    history: Floats = field(repr=False)
    #: The final points, best first; an infeasible one has the value infinity.
    population: Floats = field(repr=False)
    population_values: Floats = field(repr=False)


def minimize(
    f: BatchFunction | Misfit | Model,
    bounds: ArrayLike,
    method: str = "aha",
    population: int = 500,
    iterations: int = 1000,
    seed: int = 0,
    steps: ArrayLike | None = None,
    log: ArrayLike | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> OptimizeResult:
    """Search `bounds`, which is `(d, 2)`, for the least value of `f`.

    `f` maps `(n, d)` points to `(n,)` values; one that is not finite marks its point infeasible.
    A positive entry of `steps` makes its unknown discrete, and a true one of `log` has it searched
    in its logarithm. `progress` is told the fraction done, about ten times a second.
    """
    space = make_space(bounds, steps, log)
    if method not in METHODS:
        raise InputError(f"method is {method!r}; choose from {', '.join(METHODS)}")
    population = whole_number("population", population, 2, MAX_POPULATION)
    iterations = whole_number("iterations", iterations, 0, MAX_ITERATIONS)
    objective = f.scaled(1, len(space)) if isinstance(f, Misfit) else compiled(f, len(space), 1)
    optimizer = METHODS[method](population, len(space), whole_number("seed", seed, 0, MAX_SEED))

    # The starting population is a generation, but not an iteration.
    history = optimizer.advance(objective, space, 1 + iterations, thread_count(threads), progress)
    if progress:
        progress(1.0)

    order = np.argsort(optimizer.values(), kind="stable")
    values, unit = optimizer.values()[order], optimizer.points()[order]
    points = np.column_stack([axis.value(u) for axis, u in zip(space, unit.T, strict=True)])
    success = bool(np.isfinite(values[0]))
    return OptimizeResult(
        x=points[0].copy(),
        fun=float(values[0]),
        nfev=population * (1 + iterations),
        nit=iterations,
        success=success,
        message=f"ran {iterations} iterations"
        if success
        else "no point gave a finite value; check the function, or narrow the bounds",
        history=history[1:],
        population=points,
        population_values=values,
    )
