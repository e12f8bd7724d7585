"""summary.json: the verdict, the checks' figures, and all that is needed to repeat a run."""

import dataclasses
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np

from gcsi_fast.checks.residuals import fits
from gcsi_fast.inference.best_fit import BestFit
from gcsi_fast.inference.posterior import Posterior
from gcsi_fast.job import Job
from gcsi_fast.results.result import FORMAT_VERSION
from gcsi_fast.site import Site
from gcsi_fast.surrogates.responses import ResponseSurrogate


def summary_of(
    site: Site,
    fit: BestFit,
    surrogate: ResponseSurrogate | None,
    posterior: Posterior | None,
    job: Job,
    more: Mapping[str, Any],
) -> dict[str, Any]:
    readings = site.readings
    sizes = [size for size, _ in fit.errors.excess(fit.predicted, fit.linearised.leverage)]
    kinds = ["concentrations", "heads"] if len(readings.head) else ["concentrations"]
    packages = ("gcsi_fast", "numpy", "onnxruntime")
    return {
        "format_version": FORMAT_VERSION,
        "title": site.title,
        "seed": job.seed,
        "fits": fits(fit),
        **more,
        "units": dict(site.units),
        "readings": {
            "concentrations": len(readings.time),
            "non_detects": int(readings.censored.sum()),
            "heads": len(readings.head),
        },
        "residuals_in_stated_errors": dict(zip(kinds, sizes, strict=False)),
        "error_growth": dict(zip(kinds, fit.errors.growth, strict=False)),
        "surrogate": _surrogate(surrogate) if surrogate and surrogate.validation else None,
        "sampling": _sampling(posterior) if posterior else None,
        "simulator_runs": job.simulator_runs,
        "threads": job.threads,
        "timings": {stage: round(seconds, 3) for stage, seconds in job.seconds.items()},
        "input_hashes": site.input_hashes,
        "versions": {"python": platform.python_version()} | {p: version(p) for p in packages},
    }


def _surrogate(surrogate: ResponseSurrogate) -> dict[str, Any]:
    return {"degree": surrogate.degree, "runs": len(surrogate.points), **surrogate.validation}


def _sampling(posterior: Posterior) -> dict[str, Any]:
    chains = posterior.chains
    rhat, ess = float(np.max(chains.diagnosis.rhat)), float(np.min(chains.diagnosis.ess))
    return {
        "chains": chains.x.shape[0],
        "draws": chains.x.shape[1],
        "steps": posterior.steps,
        # JSON has no infinity, which is the R-hat of chains that are stuck apart.
        "greatest_rhat": rhat if math.isfinite(rhat) else None,
        "least_ess": ess if math.isfinite(ess) else None,
        "surrogate_error": posterior.disagreement and dataclasses.asdict(posterior.disagreement),
    }
