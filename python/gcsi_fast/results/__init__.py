"""`identify`, and the result that it gives."""

from gcsi_fast.results.inversion import identify
from gcsi_fast.results.result import Result

__all__ = ["Result", "identify"]
