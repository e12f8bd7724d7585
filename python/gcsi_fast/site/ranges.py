"""Numbers that may be unknown, and the entries that own them."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, StrictBool

from gcsi_fast.site.entry import Entry, EntryError
from gcsi_fast.site.fields import ABOVE_ONE, ANY, Domain, Number, Positive, is_list

#: Standard deviations from a prior's centre to the bounds that it is not given.
_REACH = 5
#: Where zero is not valid, a normal prior stops at this fraction of its mean.
_NEAR_ZERO = 1e-3


class Range(Entry):
    """An unknown number: flat from `min` to `max`, normal, or log-normal.

    A normal prior has `mean` and `sd`, and a log-normal one `median` and `factor`, the geometric
    standard deviation. Their `min` and `max` are optional, and filled in by the entry they are in.
    """

    min: Number | None = None
    max: Number | None = None
    step: Positive | None = None
    log: StrictBool = False
    mean: Number | None = None
    sd: Positive | None = None
    median: Positive | None = None
    factor: Annotated[float, BeforeValidator(lambda value: ABOVE_ONE.checked(value))] | None = None

    def _check(self) -> None:
        for first, second in ("mean", "sd"), ("median", "factor"):
            if (getattr(self, first) is None) != (getattr(self, second) is None):
                raise EntryError("", f"{first} and {second} go together; give both")
        if self.mean is not None and (self.median or self.log):
            raise EntryError(
                "", "mixes two priors; give mean and sd (normal) or median and factor (log-normal)"
            )
        if self.step and self.is_logarithmic:
            raise EntryError("", "cannot both have a step and be logarithmic; remove one")
        lower, upper = self.bounds
        centre = self.median or self.mean
        if math.isinf(upper - lower) and (centre is None or self.step):
            raise EntryError("", "needs both min and max; write it like { min = 30, max = 60 }")
        if lower > upper:
            raise EntryError("", f"min ({lower:.12g}) is above max ({upper:.12g}); swap them")
        if lower == upper:
            raise EntryError(
                "", f"min and max are both {lower:.12g}; widen the range, or write just that number"
            )
        if centre is not None and not lower <= centre <= upper:
            raise EntryError("", f"is centred on {centre:.12g}, beyond min or max; widen them")
        if self.is_logarithmic and self.min is not None and self.min <= 0:
            raise EntryError("min", f"is {self.min:.12g}; a logarithmic range must start above 0")
        if self.step and self.step > (upper - lower) * (1 + 1e-9):
            raise EntryError("step", f"is {self.step:.12g}, wider than the range; make it smaller")

    @property
    def is_logarithmic(self) -> bool:
        return self.log or self.median is not None

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.min is None else self.min,
            math.inf if self.max is None else self.max,
        )

    def within(self, domain: Domain) -> Self:
        """This range with both of its bounds, all of it physically valid."""
        for key in "min", "max", "mean", "median":
            if getattr(self, key) is not None:
                domain.checked(getattr(self, key), key)
        if self.median and self.factor:
            lower, upper = self.median / self.factor**_REACH, self.median * self.factor**_REACH
        elif self.mean is not None and self.sd:
            lower, upper = self.mean - _REACH * self.sd, self.mean + _REACH * self.sd
            if domain.excludes_lower:
                lower = max(lower, _NEAR_ZERO * self.mean)
        else:
            return self
        return self.replace(
            min=max(lower, domain.lower) if self.min is None else self.min,
            max=min(upper, domain.upper) if self.max is None else self.max,
        )


Quantity = float | Range


def quantity(value: Any, domain: Domain = ANY) -> Quantity:
    """A known number or a range, checked against its domain."""
    if isinstance(value, Mapping):
        value = Range(**value)
    if isinstance(value, Range):
        return value.within(domain)
    if is_list(value):
        raise EntryError("", "is a list; give one number, or a range like { min = 30, max = 60 }")
    return domain.checked(value)


def valid_in(domain: Domain) -> BeforeValidator:
    return BeforeValidator(lambda value: quantity(value, domain))


def bounds_of(value: Quantity) -> tuple[float, float]:
    return value.bounds if isinstance(value, Range) else (value, value)


class Owner(Entry):
    """An entry whose numbers may be unknown."""

    #: The keys that hold such numbers, in the order of the site's unknowns.
    quantity_keys: ClassVar[tuple[str, ...]]

    def quantities(self) -> dict[str, Quantity]:
        """Its numbers by key; those of a list are `key.1`, `key.2`, ..."""
        found: dict[str, Quantity] = {}
        for key in self.quantity_keys:
            value = self._expanded(key)
            if isinstance(value, tuple):
                found |= {f"{key}.{index}": item for index, item in enumerate(value, 1)}
            elif value is not None:
                found[key] = value
        return found

    def _expanded(self, key: str) -> Quantity | tuple[Quantity, ...] | None:
        value: Quantity | tuple[Quantity, ...] | None = getattr(self, key)
        return value

    def _changes_for(self, values: Mapping[str, object]) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for key in self.quantity_keys:
            value = self._expanded(key)
            if isinstance(value, tuple):
                changes[key] = [values.get(f"{key}.{i}", item) for i, item in enumerate(value, 1)]
            elif key in values:
                changes[key] = values[key]
        return changes

    def fixed(self, values: Mapping[str, object]) -> Self:
        """A checked copy in which some of `quantities()` have the given values."""
        return self.replace(**self._changes_for(values)) if values else self
