from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gcsi_fast._types import Floats, Progress

from . import Axis, Model

class Optimizer:
    def proposal(self) -> Floats: ...
    def tell(self, values: ArrayLike) -> None: ...
    def points(self) -> Floats: ...
    def values(self) -> Floats: ...
    def save(self) -> tuple[NDArray[np.uint64], Floats]: ...
    def restore(self, integers: NDArray[np.uint64], reals: Floats) -> None: ...
    def advance(
        self,
        objective: Model,
        space: Sequence[Axis],
        generations: int,
        threads: int = 1,
        progress: Progress | None = None,
    ) -> Floats: ...

class Aha(Optimizer):
    def __init__(self, population: int, dimensions: int, seed: int) -> None: ...
