"""Units of measure."""

import re
from fractions import Fraction
from typing import NamedTuple

# By dimension: each unit's names, and its size.
_SIZES: dict[str, dict[str, str]] = {
    "length": {
        "mm millimeter millimetre": "0.001",
        "cm centimeter centimetre": "0.01",
        "dm decimeter decimetre": "0.1",
        "m meter metre": "1",
        "km kilometer kilometre": "1000",
        "in inch inches": "0.0254",
        "ft foot feet": "0.3048",
        "yd yard": "0.9144",
        "mi mile": "1609.344",
    },
    "mass": {
        "mg milligram": "0.001",
        "g gram": "1",
        "kg kilogram": "1000",
        "oz ounce": "28.349523125",
        "lb": "453.59237",
    },
    "volume": {"ml milliliter millilitre": "0.001", "l liter litre": "1"},
    "duration": {"s sec second": "1", "min minute": "60", "h hr hour": "3600", "day": "86400"},
    "speed": {"m/s": "1", "km/h kph": "5/18", "mph": "0.44704"},
    "angle": {"° degree deg °t": "1"},
    "celsius": {"°c": "1"},
    "fahrenheit": {"°f": "1"},
    "percent": {"% percent": "1"},
    "dollar": {"$ usd dollar": "1", "cent": "0.01"},
    "euro": {"€ eur euro": "1"},
    "sterling": {"£ gbp": "1"},
    "yen": {"¥ jpy yen yuan": "1"},
}


class Unit(NamedTuple):
    dimension: tuple[str, int]  # with its power
    size: Fraction


_UNITS = {
    name: (dimension, Fraction(size))
    for dimension, units in _SIZES.items()
    for names, size in units.items()
    for name in names.split()
}
_POWERS = {"": 1, "square": 2, "sq": 2, "cubic": 3}


def read_unit(text: str) -> Unit | None:
    """Of "cm^2", "square metres" or "$". None for any other word, such as "apples"."""
    match = re.fullmatch(r"(?:(square|sq|cubic)\.? )?([^\d^]+?)(?:\^?([23]))?", text.replace("° ", "°").casefold())
    if match is None:
        return None
    name = match[2] if match[2] in _UNITS or len(match[2]) < 3 else match[2].removesuffix("s")
    if name not in _UNITS:
        return None
    (dimension, size), power = _UNITS[name], int(match[3] or _POWERS[match[1] or ""])
    return Unit((dimension, power), size**power)


def factor(said: str, wanted: str) -> Fraction | None:
    """What turns an amount in one unit into the other, if anything does. A unit left out is the other's."""
    if any(not unit or "unit" in unit for unit in (said, wanted)):
        return Fraction(1)
    ours, theirs = read_unit(said) or read_unit(said.split()[0]), read_unit(wanted)
    if ours and theirs:
        if {ours.dimension[0], theirs.dimension[0]} in ({"angle", "celsius"}, {"angle", "fahrenheit"}):
            return Fraction(1)
        return ours.size / theirs.size if ours.dimension == theirs.dimension else None
    stems = [{word.removesuffix("s") for word in re.findall(r"\w+", unit.casefold())} for unit in (said, wanted)]
    return Fraction(1) if not (ours or theirs) and stems[0] & stems[1] else None
