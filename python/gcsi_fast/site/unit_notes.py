"""Warnings that a plain number may not be in the unit that its writer had in mind."""

from typing import TYPE_CHECKING

from gcsi_fast.site.ranges import bounds_of

if TYPE_CHECKING:
    from gcsi_fast.site.description import Site


def unit_notes(site: "Site") -> tuple[str, ...]:
    unit, size = site.concentration_unit, site.units.milligrams_per_litre
    error, readings, notes = site.observations.absolute_error, site.readings, []
    if size != 1:
        background = bounds_of(site.aquifer.background)[1] if site.aquifer else 0
        also = f", and background up to {background * size:.4g} mg/L" if background else ""
        notes.append(
            f"Under these [units], plain concentrations and all results are in {unit}, which is "
            f"{size:.4g} mg/L. So absolute_error is {error * size:.4g} mg/L{also}."
        )
    detections = readings.concentration[~readings.censored]
    if len(detections) and 0 < detections.max() < error:
        notes.append(
            f"absolute_error, {error:.4g} {unit}, is above every detection; if it is in another "
            'unit, write it like "1 ug/L".'
        )
    return tuple(notes)
