"""Checks on the counts and seeds that callers give."""

from numbers import Integral

from gcsi_fast.errors import InputError

MAX_SEED = 2**64 - 1


def whole_number(name: str, value: object, least: int, most: int = 2**31) -> int:
    """The argument called `name`, which must be an integer in the given range."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}; give a whole number from {least:,} to {most:,}")
    return int(value)
