"""The readings and their errors: as stated, or grown to match the residuals."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gcsi_fast import _core
from gcsi_fast._types import Flags, Floats
from gcsi_fast.errors import InputError
from gcsi_fast.site import Site

#: Residuals larger than this many stated errors mean that the model does not fit.
MOST_GROWTH = 3.0
#: Where it does not fit, a relative error grows no further than this, and the absolute one takes
#: the rest: with a relative error near 1, predicting nothing at all would explain any reading.
_MOST_RELATIVE = 0.3


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """One entry for each concentration, and then for each head."""

    observed: Floats
    relative: Floats
    absolute: Floats
    censored: Flags
    is_head: Flags
    heavy_tails: bool
    #: The inverse of the Cholesky factor of the errors' correlation, if they have any.
    decorrelation: Floats | None = None
    #: By how much the errors of concentrations, and of heads, exceed those stated.
    growth: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def of(cls, site: Site, covariance: ArrayLike | None = None) -> Self:
        readings, stated = site.readings, site.observations
        if not len(readings.time) or np.isnan(readings.concentration).any():
            raise InputError(
                f"{site.label}: observations, concentrations: nothing has been measured; "
                "give a table with the columns well,time,concentration"
            )
        observed = np.concatenate([readings.concentration, readings.head])
        is_head = np.arange(len(observed)) >= len(readings.time)
        errors = cls(
            observed,
            relative=np.where(is_head, 0.0, stated.relative_error),
            absolute=np.where(is_head, stated.head_error or 0.0, stated.absolute_error),
            censored=np.pad(readings.censored, (0, len(readings.head))),
            is_head=is_head,
            heavy_tails=stated.outliers,
        )
        return errors if covariance is None else errors._with_covariance(covariance)

    def _with_covariance(self, covariance: ArrayLike) -> Self:
        matrix, count = np.asarray(covariance, dtype=float), len(self.observed)
        if matrix.shape != (count, count):
            raise InputError(
                f"covariance has shape {matrix.shape}; give ({count}, {count}): a row for each "
                "concentration in the table's order, then for each head"
            )
        if self.censored.any() or self.heavy_tails:
            raise InputError(
                "a covariance cannot be combined with non-detects or outliers = true; "
                "leave out the one or the other"
            )
        refusal = InputError("covariance must be finite, symmetric and positive definite")
        if not (np.isfinite(matrix).all() and (matrix.diagonal() > 0).all()):
            raise refusal
        sigma = np.sqrt(matrix.diagonal())
        correlation = matrix / np.outer(sigma, sigma)
        if (
            not np.allclose(correlation, correlation.T)
            or np.linalg.eigvalsh(correlation)[0] < 1e-12
        ):
            raise refusal
        decorrelation = np.linalg.inv(np.linalg.cholesky(correlation))
        return dataclasses.replace(
            self, relative=np.zeros(count), absolute=sigma, decorrelation=decorrelation
        )

    @property
    def _factor(self) -> Floats:
        return np.where(self.is_head, self.growth[1], self.growth[0])

    @property
    def _grown_relative(self) -> Floats:
        most = np.maximum(MOST_GROWTH * self.relative, _MOST_RELATIVE)
        return np.minimum(self._factor * self.relative, most)

    def stated_sigma(self, predicted: Floats) -> Floats:
        return np.hypot(self.relative * predicted, self.absolute)

    def sigma(self, predicted: Floats) -> Floats:
        return np.hypot(self._grown_relative * predicted, self._factor * self.absolute)

    def residuals(self, predicted: Floats) -> Floats:
        """In stated errors. A non-detect has none unless the prediction is above its limit."""
        residuals = (self.observed - predicted) / self.stated_sigma(predicted)
        return np.where(self.censored, np.minimum(residuals, 0), residuals)

    def whitening(self) -> Floats:
        """What rows of predictions are multiplied by before `likelihood`; empty if nothing."""
        if self.decorrelation is None:
            return np.empty(0)
        return (self.decorrelation / (self._factor * self.absolute)).T

    def whitened(self, values: Floats) -> Floats:
        return values if self.decorrelation is None else values @ self.whitening()

    def likelihood(self) -> _core.inverse.Likelihood:
        independent = self.decorrelation is None
        return _core.inverse.Likelihood(
            self.whitened(self.observed),
            self._grown_relative,
            self._factor * self.absolute if independent else np.ones(len(self.observed)),
            self.censored,
            self.heavy_tails,
        )

    def cost(self, predicted: Floats) -> Floats:
        """Minus the log likelihood of each row, but for a constant that depends on `growth`."""
        return self.likelihood().cost(self.whitened(predicted))

    def expand(self, predicted: Floats) -> tuple[Floats, Floats]:
        """The cost's slope and curvature in each whitened prediction."""
        return self.likelihood().expand(self.whitened(predicted)[None])

    def excess(self, predicted: Floats, leverage: Floats) -> list[tuple[float, float]]:
        """For concentrations and for heads: the residuals' size in stated errors, and their
        degrees of freedom, which are the readings less what the fit has used up of them."""
        return self._excess_over(self.stated_sigma(predicted), predicted, leverage)

    def _excess_over(
        self, sigma: Floats, predicted: Floats, leverage: Floats
    ) -> list[tuple[float, float]]:
        residuals = (self.observed - predicted) / sigma
        if self.decorrelation is not None:
            residuals = self.decorrelation @ residuals
        sizes = []
        for group in (~self.is_head, self.is_head):
            freedom = max(float((1 - leverage[group & ~self.censored]).sum()), 1.0)
            below = self.censored & (residuals > 0)
            size = self._scale(residuals[group & ~below], residuals[group & below], freedom)
            sizes.append((size, freedom))
        return sizes

    def _scale(self, residuals: Floats, margins: Floats, freedom: float) -> float:
        """The most likely scale of the errors. `margins` are those of the non-detects whose
        predictions are below their limits: a near one speaks for small errors, a far one is silent.
        """
        plain = math.sqrt((residuals**2).sum() / freedom)
        if not plain or not (self.heavy_tails or len(margins)):
            return plain
        from scipy.special import ndtr

        lower, upper = 1e-6 * plain, 2 * plain
        for _ in range(30):
            scale = math.sqrt(lower * upper)
            squares, a = (residuals / scale) ** 2, margins / scale
            misfit = 5 * squares / (4 + squares) if self.heavy_tails else squares
            near = a * np.exp(-(a**2) / 2) / (math.sqrt(2 * math.pi) * ndtr(a))
            lower, upper = (scale, upper) if misfit.sum() > freedom + near.sum() else (lower, scale)
        return upper

    def grown(self, predicted: Floats, leverage: Floats) -> Self:
        """The errors that are as large as the residuals, but no smaller than stated."""
        grown = dataclasses.replace(self, growth=(1.0, 1.0))
        for _ in range(100):
            sizes = grown._excess_over(grown.sigma(predicted), predicted, leverage)
            first, second = (max(a * b, 1.0) for a, (b, _) in zip(grown.growth, sizes, strict=True))
            if np.allclose((first, second), grown.growth, rtol=1e-3):
                break
            grown = dataclasses.replace(self, growth=(first, second))
        return grown
