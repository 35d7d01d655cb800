"""Numbers, with or without a unit."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from ...inputs.questions.numerals import in_digits
from ...measuring.values.amounts import find_quantities, read_quantity
from ...measuring.values.units import is_currency
from .calendar import has_date
from .mathematics import same_mathematics, split_label
from .units import factor, read_unit
from .wording import is_hedged

_NUMBER = r"\d{1,3}(?:[. ]\d{3})+,\d\d(?!\d)|\d{1,3}(?:[, ']\d{3})+(?:\.\d+)?|\d+,\d\d?(?!\d)|\d*\.\d+|\d+"
_BEFORE = r"(?:[^\W\d]{2,}[ :,']+|[aI] )*"
_AMOUNT = re.compile(
    rf"(?P<before>{_BEFORE}[#I]?)(?P<sign>[-+]?)(?P<currency>[$€£¥]?) ?(?P<number>{_NUMBER})"
    r"(?:/(?P<divisor>[1-9]\d*))?(?:st|nd|rd|th)?(?P<scale>k| (?:hundred|thousand|million|billion))?\b"
    r"(?P<unit>.*)"
)
_WORDS = re.compile(r"(?: ?[^\W\d]{2,}| a| ?[^\W\x00-\x7f])(?:[ ,/'-]+[^\W\d]+)*(?:\^?[23])?")
_OPERATORS = re.compile(r"\b(?:pi|sqrt|sin|cos|tan|log|ln|dozen|thirds?|quarters?)\b|π")


class Amount(NamedTuple):
    value: Fraction
    unit: str


def read_amount(text: str, in_a_sentence: bool = False) -> Amount | None:
    """Reads one number and its unit, as in "Area = 12 cm^2". In a sentence, "There are three cats" is read too."""
    text = _as_one_number(split_label(text)[1])
    if len(text) > 200 or _OPERATORS.search(text) or is_hedged(text) or has_date(text):
        return None
    if money := _money(text, in_a_sentence):
        return money
    if not (match := _AMOUNT.fullmatch(re.sub(r"(?<=\d)(?=[A-Za-z])(?!(?:st|nd|rd|th|k)\b)", "\0", text))):
        return None
    unit, is_attached = match["unit"].strip("\0 "), match["unit"].startswith("\0")
    is_known = read_unit(unit) is not None and not (
        is_attached and len(unit) == 1 and unit.isalpha() and unit not in "ghlLms"
    )
    if unit and not is_known and (is_attached or not _WORDS.fullmatch(match["unit"])):
        return None  # 5x, 221B
    if not in_a_sentence and (match["before"] or len(unit.split()) > 2 or _is_not_a_number(match, bool(unit))):
        return None
    quantity = read_quantity(match["number"] + (match["scale"] or ""))
    assert quantity is not None
    value = Fraction(quantity.amount) / int(match["divisor"] or 1)
    return Amount(-value if match["sign"] == "-" else value, match["currency"] or unit)


def _money(text: str, in_a_sentence: bool) -> Amount | None:
    """Reads money as receipts and price lists write it: RM14.00, CHF 2'340.50, 12,50 €."""
    if len(found := find_quantities(text)) != 1:
        return None
    (((amount, unit), start, end),) = found
    before, after = text[:start], text[end:]
    in_words = in_a_sentence and re.fullmatch(_BEFORE, before) and (not after or _WORDS.fullmatch(after))
    return Amount(Fraction(amount), unit) if is_currency(unit) and (in_words or not before + after) else None


def _as_one_number(text: str) -> str:
    """Rewrites "twelve", 1.5e3 and 1 1/2 as plain numbers. A counting word in Chinese is set apart."""
    text = re.sub(r"^none$", "0", in_digits(text), flags=re.IGNORECASE)
    text = re.sub(r"\b\d+(?:\.\d+)?e[-+]?\d\d?\b", lambda number: f"{Decimal(number[0]):f}", text)
    text = re.sub(
        r"\b(\d+) (\d)/(\d\d?)\b", lambda parts: f"{int(parts[1]) * int(parts[3]) + int(parts[2])}/{parts[3]}", text
    )
    return re.sub(r"(?<=\d)(?=[\u3040-\ud7af])(?![万亿千百])", " ", text)


def _is_not_a_number(match: re.Match[str], has_unit: bool) -> bool:
    """With no unit, 007 is a code and 1,2 is a list."""
    return not (has_unit or match["currency"]) and bool(re.fullmatch(r"0\d+|\d+,\d\d?", match["number"]))


def same_amount(answer: str, gold: str, precision: int | None) -> bool:
    wanted, said = read_amount(gold), read_amount(answer, in_a_sentence=True)
    assert wanted is not None
    if len({name for name, _ in map(split_label, (answer, gold)) if len(name) == 1}) > 1:
        return False  # x = 5 is not y = 5
    if said is None:
        return same_mathematics(answer, f"{wanted.value} {wanted.unit}", precision)
    scale = factor(said.unit, wanted.unit)
    values = [] if scale is None else [said.value * scale]
    if {said.unit, wanted.unit} in ({"%", ""}, {"percent", ""}):
        values.append(said.value / 100 if said.unit else said.value * 100)
    digits = 6 if precision is None else precision
    return any(
        _rounded(value, digits) == _rounded(wanted.value, digits) != 0 or value == wanted.value for value in values
    )


def _rounded(value: Fraction, digits: int) -> int:
    """Rounds a half away from zero, as people do."""
    return math.floor(abs(value) * 10**digits + Fraction(1, 2)) * (-1 if value < 0 else 1)
