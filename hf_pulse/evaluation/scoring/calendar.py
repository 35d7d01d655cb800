"""Times of day and dates."""

import re
from datetime import date
from typing import NamedTuple

from ...measuring.values.dates import find_dates
from .wording import is_hedged

_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?|(?= ?[ap]\.?m\b| o'clock))"
    r"(?![\d:])(?: ?(?P<half>[ap])\.?m\b\.?| o'clock)?",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_PART_OF_A_DATE = re.compile(
    rf"\b(?:(?P<year>{_MONTH},? \d{{4}})|{_DAY}[ -](?:of )?{_MONTH}|{_MONTH} {_DAY})(?!\d)", re.IGNORECASE
)


class _Date(NamedTuple):
    """`lacks` is "day" for March 2024 and "year" for 5 March. Their `readings` have that filled in."""

    text: str
    readings: tuple[date, ...]
    lacks: str = ""


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def same_time(answer: str, gold: str) -> bool:
    """A clock face does not show the half of the day, so 4:30 is also 4:30 pm."""
    found, wanted = list(_TIME.finditer(answer)), _TIME.fullmatch(gold)
    if len(found) != 1 or wanted is None or is_hedged(answer):
        return False
    (said,) = found
    without_half = [int(time["hour"]) for time in (said, wanted) if not time["half"]]
    hours = 12 if len(without_half) == 1 and 0 < without_half[0] <= 12 else 24
    return (_seconds(said) - _seconds(wanted)) % (3600 * hours) == 0


def _seconds(time: re.Match[str]) -> int:
    hour = int(time["hour"]) % 12 + 12 * (time["half"].lower() == "p") if time["half"] else int(time["hour"])
    return 3600 * hour + 60 * int(time["minute"] or 0) + int(time["second"] or 0)


def is_date(text: str) -> bool:
    return [found.text for found in _dates(text)] == [text]


def has_date(text: str) -> bool:
    return bool(_dates(text))


def same_date(answer: str, gold: str) -> bool:
    """01/02/2024 may have its day or its month first, but two such dates are read the same way."""
    if len(found := _dates(answer)) != 1 or is_hedged(answer):
        return False
    said, wanted = found[0], _dates(gold)[0]
    same_order = len(said.readings) != len(wanted.readings) or said.readings == wanted.readings
    return said.lacks == wanted.lacks and same_order and not set(said.readings).isdisjoint(wanted.readings)


def _dates(text: str) -> list[_Date]:
    if whole := find_dates(text):
        return [_Date(text[one.start : one.end], one.readings) for one in whole]
    return [
        _Date(part[0], one.readings, "day" if part["year"] else "year")
        for part in _PART_OF_A_DATE.finditer(text)
        for one in find_dates(f"1 {part[0]}" if part["year"] else f"{part[0]} 2000")  # a leap year
    ]
