"""A site's units, and dates as times in them."""

import datetime
import functools
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BeforeValidator, StrictStr

from gcsi_fast.site.entry import Entry, EntryError
from gcsi_fast.site.fields import is_list
from gcsi_fast.tables import quoted

if TYPE_CHECKING:
    import pint

_EXAMPLES = {"length": "m, cm or ft", "time": "day, hour or year", "mass": "g, kg or lb"}
NO_START = "is a date, but time 0 has none; put start = YYYY-MM-DD at the top of the site file"


@functools.cache
def _registry() -> "pint.UnitRegistry[float]":
    # Takes half a second, which sites in the default units never spend.
    import pint

    return pint.UnitRegistry()


class Units(Entry):
    """The units of every number in a site. Concentrations are in mass per length cubed."""

    table = "units"

    length: StrictStr = "m"
    time: StrictStr = "day"
    mass: StrictStr = "g"

    def _check(self) -> None:
        for key, unit in self:
            if unit != type(self).model_fields[key].default and not _measures(unit, key):
                raise EntryError(
                    key, f"{quoted(unit)} is not a unit of {key}; use one like {_EXAMPLES[key]}"
                )

    @property
    def seconds(self) -> float:
        """The length of the unit of time."""
        if self.time == "day":
            return 86400.0
        return float(_registry().Quantity(1.0, self.time).m_as("second"))


def _measures(unit: str, dimension: str) -> bool:
    readings = _registry().parse_unit_name(unit)
    return any(
        _registry().Quantity(1.0, name).check(f"[{dimension}]") for _, name, _ in readings[:1]
    )


def _moment(value: object) -> datetime.datetime:
    if isinstance(value, datetime.datetime):
        if value.tzinfo:
            raise EntryError("", "has a time zone; give the site's local time, without one")
        return value
    if isinstance(value, datetime.date):
        return datetime.datetime(value.year, value.month, value.day)
    raise EntryError("", "must be a date; write it like 2012-01-31, without quotes")


Moment = Annotated[datetime.datetime, BeforeValidator(_moment)]


def dates_as_times(value: Any, start: datetime.datetime | None, units: Units) -> Any:
    """`value` with each date in it, also in a list or a range, as the time since `start`."""
    if isinstance(value, Mapping):
        return {key: dates_as_times(item, start, units) for key, item in value.items()}
    if is_list(value):
        return [dates_as_times(item, start, units) for item in value]
    if not isinstance(value, datetime.date):
        return value
    if start is None:
        raise EntryError("", f"{value} {NO_START}")
    if _moment(value) < start:
        raise EntryError("", f"{value} is before time 0; move the site's start earlier")
    return (_moment(value) - start).total_seconds() / units.seconds
