"""The unit of an answer against that of its gold."""

import re
from decimal import Decimal
from fractions import Fraction

from ...measuring.values.amounts import Quantity, converted
from ...measuring.values.units import read_currency, read_measure

_POWERS = {"": 1, "square": 2, "sq": 2, "cubic": 3}


def read_unit(text: str) -> tuple[str, int] | None:
    """Returns the symbol and power of "cm^2", "square metres" or "$", and None for a word such as "apples"."""
    match = re.fullmatch(r"(?i)(?:(square|sq|cubic)\.? )?([^\d^]+?)(?:\^?([23]))?", text.replace("° ", "°"))
    if match is None:
        return None
    name = "°" if match[2].lower() in ("deg", "°t") else match[2]  # °T is a true bearing
    symbol = "¢" if name.lower() in ("¢", "cent", "cents") else read_measure(name) or read_currency(name)
    return (symbol, int(match[3] or _POWERS[(match[1] or "").lower()])) if symbol else None


def factor(said: str, wanted: str) -> Fraction | None:
    """Returns what converts one unit into the other, if anything does. A unit that is left out is the other's."""
    if any(not unit or "unit" in unit for unit in (said, wanted)):
        return Fraction(1)
    ours, theirs = read_unit(said) or read_unit(said.split()[0]), read_unit(wanted)
    if not (ours and theirs):
        stems = [{word.removesuffix("s") for word in re.findall(r"\w+", unit.casefold())} for unit in (said, wanted)]
        return Fraction(1) if not (ours or theirs) and stems[0] & stems[1] else None
    if ours[0].startswith("°") and theirs[0].startswith("°"):  # no factor turns °C into °F
        return None if {ours[0], theirs[0]} == {"°C", "°F"} else Fraction(1)
    if (ours[0] == "¢") != (theirs[0] == "¢") and {ours[0], theirs[0]} & {"$", "USD", "€"}:
        return Fraction(1, 100) if ours[0] == "¢" else Fraction(100)
    one = converted(Quantity(Decimal(1), ours[0]), theirs[0])
    return Fraction(one.amount) ** ours[1] if one and ours[1] == theirs[1] else None
