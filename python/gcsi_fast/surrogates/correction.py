"""A local correction to a linear model, learned from full runs: a plane and Gaussian kernels."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from gcsi_fast import _core
from gcsi_fast._types import Floats
from gcsi_fast.models import LinearModel
from gcsi_fast.surrogates.graphs import kernel_graph
from gcsi_fast.surrogates.onnx_model import OnnxModel

#: Tried in turn: the kernels' width, in typical distances between draws; the variance of the
#: plane's slopes against the kernels'; and that of the runs' own noise.
_WIDTHS, _SLOPES, _NOISES = (0.7, 1.5, 3.0, 6.0), (1e-4, 1e-2, 1.0), (1e-9, 1e-7, 1e-5, 1e-3, 0.1)


@dataclass(frozen=True, eq=False)
class Plane:
    """`value + (x - centre) @ slopes`."""

    centre: Floats
    value: Floats
    slopes: Floats

    def __call__(self, x: Floats) -> Floats:
        return self.value + (x - self.centre) @ self.slopes

    def added_to(self, base: LinearModel, remainder: _core.Model | None = None) -> LinearModel:
        rows = np.vstack([self.slopes, self(np.zeros_like(self.centre))])
        return LinearModel(_core.inverse.CorrectedModel(base.core, rows, remainder))


def corrected(
    base: LinearModel, plane: Plane, x: Floats, y: Floats, spread: Floats, sigma: Floats
) -> LinearModel:
    """`base` and `plane`, bent to pass through the runs `(x, y)`.

    `spread` holds rows of inputs over which it is to be good, and sets the kernels' shape.
    """
    defect = (y - base(x, threads=1) - plane(x)) / sigma
    known = np.isfinite(defect).all(axis=1)
    whitening = _whitening(spread)
    z, defect = (x[known] - plane.centre) @ whitening, defect[known]
    squares = ((z[:, None] - z) ** 2).sum(axis=2)
    best = (np.inf, 1.0, 1.0, np.zeros_like(defect))
    for width, slope in product(_WIDTHS, _SLOPES):
        variances, axes = np.linalg.eigh(1 + slope * z @ z.T + np.exp(-squares / (2 * width**2)))
        for noise in _NOISES:
            inverse = axes / (variances.clip(0) + noise) @ axes.T
            weights = inverse @ defect
            left_out = float(np.linalg.norm(weights / inverse.diagonal()[:, None]))
            best = min(best, (left_out, width, slope, weights), key=lambda choice: choice[0])
    _, width, slope, weights = best
    weights = weights * sigma

    # The kernels' own value and slopes at the centre move into the plane, which steers proposals.
    at_centre = weights * np.exp(-(z**2).sum(axis=1) / (2 * width**2))[:, None]
    tangent = Plane(plane.centre, at_centre.sum(axis=0), whitening @ z.T @ at_centre / width**2)
    whole = Plane(
        plane.centre,
        plane.value + tangent.value + weights.sum(axis=0),
        plane.slopes + tangent.slopes + slope * whitening @ z.T @ weights,
    )
    graph = kernel_graph(
        plane.centre, whitening / width, z / width, weights, -tangent.value, -tangent.slopes
    )
    return whole.added_to(base, OnnxModel(graph).core)


def _whitening(spread: Floats) -> Floats:
    """Maps offsets to coordinates in which two of these rows lie about 1 apart."""
    scale = spread.std(axis=0)
    scale[scale <= 1e-12 * abs(spread).max(axis=0)] = np.inf
    scaled = (spread - spread.mean(axis=0)) / scale
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    return np.asarray(axes / np.sqrt(2 * len(scale) * variances.clip(1e-8)) / scale[:, None])
