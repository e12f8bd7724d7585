"""How many threads a call uses."""

from gcsi_fast import _core
from gcsi_fast.errors import InputError


def thread_count(threads: int | None) -> int:
    """The number asked for, or else OpenMP's default: `OMP_NUM_THREADS`, or the usable cores."""
    if threads is None:
        return _core.default_threads()
    if threads < 1:
        raise InputError(f"threads is {threads}; give 1 or more, or leave it out to use every core")
    return threads
