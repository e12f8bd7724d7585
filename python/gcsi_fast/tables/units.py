"""Units as people write them, converted by Pint."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pint

# Names and small powers only, since Pint would also evaluate arithmetic.
_FACTOR = r"[A-Za-z_]{1,40}(?:\*\*-?[1-3])?"
_UNIT = re.compile(rf"(?:1/)?{_FACTOR}(?:[ */]{_FACTOR}){{0,3}}")
_SYMBOLS = str.maketrans("µμ²³⁻¹·", "uu23-1*")
#: Pint has these as pure numbers, or not at all. In water, a litre weighs a kilogram.
_SPELLINGS = {
    "ppm": "mg/l",
    "ppb": "ug/l",
    "mcg": "ug",
    "y": "year",
    "gpm": "gallon/minute",
    "gpd": "gallon/day",
    "ftus": "survey_foot",
    "usft": "survey_foot",
}


@functools.cache
def _registry() -> "pint.UnitRegistry[float]":
    # Takes half a second, which sites in the default units never spend.
    import pint

    return pint.UnitRegistry()


def _for_pint(unit: str) -> str:
    text = " ".join(unit.translate(_SYMBOLS).split())
    # Laboratories write MG/L for milligrams, and nobody means megagrams per litre.
    if text.isupper() or text.istitle() or text.lower().endswith("/l"):
        text = text if text.startswith("ML") else text.lower()
    text = re.sub(r" ?([*/]) ?", r"\1", text.replace(" per ", "/"))
    text = re.sub(r"(?<=[A-Za-z])\^?(-?[1-3])", r"**\1", text)
    text = re.sub(r"[A-Za-z_]+", lambda word: _SPELLINGS.get(word[0].lower(), word[0]), text)
    return f"1{text}" if text.startswith("/") else text


@functools.lru_cache(maxsize=1024)
def conversion(unit: str, target: str) -> float | None:
    """How many of `target` make one `unit`; None if it is no unit, or of another kind."""
    source, goal = _for_pint(unit), _for_pint(target)
    if not (_UNIT.fullmatch(source) and _UNIT.fullmatch(goal)):
        return None
    if source == goal or {source, goal} == {"mg/l", "g/m**3"}:
        return 1.0
    import pint

    try:
        return float(f"{_registry().Quantity(1.0, source).m_as(goal):.15g}")
    except (pint.PintError, ValueError):
        return None


def scaled(value: float, factor: float) -> float:
    """The product without binary noise, so that 164.36 µg/L is the very number 0.16436 mg/L."""
    return value if factor == 1 else float(f"{value * factor:.14g}")
