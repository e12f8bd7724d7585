"""`identify`, and the result that it gives."""

from gcsi_fast.results.inversion import identify
from gcsi_fast.results.loading import load_result
from gcsi_fast.results.result import Result

__all__ = ["Result", "identify", "load_result"]
