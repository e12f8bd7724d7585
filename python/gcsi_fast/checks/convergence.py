"""Whether the search and the chains came to an end."""

from collections.abc import Iterator

from gcsi_fast.checks.finding import Finding, in_words
from gcsi_fast.inference.best_fit import BestFit
from gcsi_fast.inference.convergence import LEAST_EFFECTIVE_DRAWS, RHAT_LIMIT
from gcsi_fast.inference.posterior import Posterior
from gcsi_fast.site import Site


def convergence_findings(
    site: Site, fit: BestFit, posterior: Posterior | None
) -> Iterator[Finding]:
    """Any finding means that the result has not converged."""
    if posterior is None:
        if not fit.converged:
            yield Finding(
                "not_converged",
                "The best fit was still improving when the search stopped. Narrow the ranges, or "
                "fix unknowns that the readings cannot separate.",
            )
        return
    if not posterior.chains.converged:
        rhat, ess = posterior.chains.diagnosis
        slow = ~((rhat < RHAT_LIMIT) & (ess >= LEAST_EFFECTIVE_DRAWS))
        names = [each.name for each, own in zip(site.unknowns, slow, strict=True) if own]
        yield Finding(
            "not_converged",
            f"After {posterior.steps:,} steps the chains do not yet agree on "
            f"{in_words(names) or 'which sources are active'} (R-hat up to {rhat.max():.3f}, "
            f"{ess.min():.0f} effective draws at the least). Raise --max-steps, or narrow "
            "the ranges.",
            tuple(names),
        )
    if posterior.disagreement and not posterior.accurate:
        yield Finding(
            "surrogate_error",
            f"Where the posterior lies, the surrogate is still {posterior.disagreement.size:.2g} "
            "standard deviations from the simulator, which may bias the intervals. Narrow the "
            "ranges, or sample on the simulator itself with --surrogate none.",
        )
