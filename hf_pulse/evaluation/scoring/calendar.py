"""Times of day and dates."""

import datetime
import re

from dateutil import parser

from .wording import is_hedged

_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[01]?\d|2[0-4])(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?|(?= ?[ap]\.?m\b| o'clock))"
    r"(?![\d:])(?: ?(?P<half>[ap])\.?m\b\.?| o'clock)?",
    re.IGNORECASE,
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    r"\b(?:\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?:{_DAY}[ -](?:of )?{_MONTH}|{_MONTH} {_DAY})(?:,?[ -]\d{{4}})?|{_MONTH},? \d{{4}})(?!\d)",
    re.IGNORECASE,
)
_LEAP_YEAR_DAYS = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 2))


def is_time(text: str) -> bool:
    return bool(_TIME.fullmatch(text))


def same_time(answer: str, gold: str) -> bool:
    """A clock face does not show the half of the day, so 4:30 is also 4:30 pm."""
    said, wanted = _sole(_TIME, answer), _TIME.fullmatch(gold)
    if said is None or wanted is None:
        return False
    without_half = [int(time["hour"]) for time in (said, wanted) if not time["half"]]
    hours = 12 if len(without_half) == 1 and 0 < without_half[0] <= 12 else 24
    return (_seconds(said) - _seconds(wanted)) % (3600 * hours) == 0


def _seconds(time: re.Match[str]) -> int:
    hour = int(time["hour"]) % 12 + 12 * (time["half"].lower() == "p") if time["half"] else int(time["hour"])
    return 3600 * hour + 60 * int(time["minute"] or 0) + int(time["second"] or 0)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text)) and _fields(text, False) is not None


def has_date(text: str) -> bool:
    return bool(_DATE.search(text))


def same_date(answer: str, gold: str) -> bool:
    """01/02/2024 may have its day or its month first, but both dates are read the same way."""
    said = _sole(_DATE, answer)
    return said is not None and any(_fields(said[0], first) == _fields(gold, first) for first in (False, True))


def _fields(text: str, day_first: bool) -> list[int | None] | None:
    """Year, month and day. One that the text leaves out follows the default, and is None."""
    day_first = day_first and not re.match(r"\d{4}", text)
    try:
        one, other = (parser.parse(text, default=day, dayfirst=day_first).timetuple()[:3] for day in _LEAP_YEAR_DAYS)
    except ValueError:
        return None
    return [value if value == again else None for value, again in zip(one, other, strict=True)]


def _sole(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    found = list(pattern.finditer(text))
    return found[0] if len(found) == 1 and not is_hedged(text) else None
