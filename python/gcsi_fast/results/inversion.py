"""`gcsi identify`: from a site to who released how much, where and when."""

import dataclasses
import time
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from gcsi_fast.checks.convergence import convergence_findings
from gcsi_fast.checks.limits_of_data import limits_of_data
from gcsi_fast.checks.missing_source import missing_source
from gcsi_fast.checks.residuals import grid_check, residual_findings
from gcsi_fast.errors import InputError
from gcsi_fast.hypercube import whole_number
from gcsi_fast.inference.attribution import ATTRIBUTED_DRAWS, attribution, places
from gcsi_fast.inference.best_fit import find_best_fit
from gcsi_fast.inference.error_model import ErrorModel
from gcsi_fast.inference.liability import best_fit_sources, posterior_sources
from gcsi_fast.inference.optimize import METHODS
from gcsi_fast.inference.posterior import sample_posterior
from gcsi_fast.inference.problem import Prior
from gcsi_fast.job import Job, StageProgress
from gcsi_fast.results.folder import earlier_files
from gcsi_fast.results.result import FILES, Result
from gcsi_fast.results.summary import summary_of
from gcsi_fast.results.tables import estimates_table, fit_tables, posterior_tree
from gcsi_fast.simulators import Simulator, as_site, check_simulator
from gcsi_fast.site import Site
from gcsi_fast.surrogates.responses import ResponseSurrogate
from gcsi_fast.tables import listed, quoted

SURROGATES = ("polynomial", "none")
MAX_SEARCHED, MAX_SOLVED = 100, 2000


def identify(
    site: Site | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    posterior: bool = True,
    simulator: str = "native",
    surrogate: str = "polynomial",
    optimizer: str = "aha",
    max_steps: int = 50_000,
    covariance: ArrayLike | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: StageProgress | None = None,
) -> Result:
    """The best fit and, unless `posterior` is false, the posterior; saved in `out` if given.

    Each chain takes at most `max_steps` steps. `covariance`, of the concentrations' and then the
    heads' errors, takes the place of those that the site states. `progress` is told each stage's
    name and the fraction of it that is done. Look at `fits` and `converged` before the rest.
    """
    started = time.perf_counter()
    site, job = as_site(site), Job(seed, threads, progress)
    check_simulator(simulator)
    for kind, name, known in (
        ("surrogate", surrogate, SURROGATES),
        ("optimizer", optimizer, METHODS),
    ):
        if name not in known:
            raise InputError(f"there is no {kind} {quoted(str(name))}; use one of {listed(known)}")
    most_steps = whole_number("max_steps", max_steps, 1000, 10**9)
    errors, prior = ErrorModel.of(site, covariance), _checked_prior(site)
    if out is not None:
        earlier_files(Path(out), FILES)

    # NumPy's own threads would compete with ours, and their number would change the rounding.
    with threadpool_limits(1, "blas"):
        solver, stand_in = Simulator(site), None
        if surrogate != "none":
            stand_in = ResponseSurrogate(solver, errors.sigma(errors.observed), job)
        fit = find_best_fit(solver, stand_in, prior, errors, optimizer, job)
        sampled = (
            sample_posterior(solver, stand_in, prior, fit, most_steps, job) if posterior else None
        )
        chains = sampled.chains if sampled else None

        unfinished = list(convergence_findings(site, fit, sampled))
        grid, grid_findings = grid_check(site, fit, job)
        findings = (
            *residual_findings(site, fit),
            *missing_source(site, fit, job),
            *unfinished,
            *(limits_of_data(chains, prior, fit, job) if chains else ()),
            *grid_findings,
        )
        result = Result(
            site,
            estimates_table(site, fit, chains),
            posterior_sources(chains, prior, fit, job) if chains else best_fit_sources(site, fit.x),
            *fit_tables(site, fit),
            attribution=attribution(site, chains.pick(ATTRIBUTED_DRAWS)[0], fit.x, job)
            if chains
            else None,
            places=places(site, chains.x, chains.active) if chains else None,
            posterior=posterior_tree(site, chains) if chains else None,
            surrogate=stand_in.export() if stand_in else None,
            findings=findings,
        )
    job.seconds["total"] = time.perf_counter() - started
    options: dict[str, object] = {
        "simulator": simulator,
        "surrogate": surrogate,
        "optimizer": optimizer,
    }
    options |= {
        "posterior": posterior,
        "max_steps": most_steps,
        "covariance": covariance is not None,
    }
    more = {
        "converged": not unfinished,
        "findings": [dataclasses.asdict(finding) for finding in findings],
        "options": options,
        "grid": grid,
    }
    result.summary.update(summary_of(site, fit, stand_in, sampled, job, more))
    if out is not None:
        result.save(out)
    return result


def _checked_prior(site: Site) -> Prior:
    if not site.unknowns:
        raise InputError(
            f"{site.label}: nothing is unknown; write each number that is to be found as a range, "
            "like rate = { min = 0, max = 100 }"
        )
    prior = Prior(site)
    solved = len(site.unknowns) - len(prior.searched)
    if len(prior.searched) > MAX_SEARCHED or solved > MAX_SOLVED:
        raise InputError(
            f"{site.label}: has {solved:,} plain rates and {len(prior.searched):,} other unknowns, "
            f"but the limits are {MAX_SOLVED:,} and {MAX_SEARCHED}; use fewer periods or zones, "
            "and rates without step or log"
        )
    return prior
