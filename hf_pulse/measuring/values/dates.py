"""Dates as they are written on documents."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from functools import cache
from typing import Literal, NamedTuple

Order = Literal["day", "month", ""]

# Where two languages give one name to different months, the earlier wins.
_LANGUAGES = "en de de_AT fr es it pt nl sv da nb pl cs ro tr ru uk el fi hu ca id ms".split()
_WIDE = str.maketrans("０１２３４５６７８９／．－", "0123456789/.-")
# OCR may glue a time to the end of a date.
_END = r"(?:(?=\d\d?:\d\d)|(?<=\d{4})(?=:\d\d?:\d\d)|(?!:?\d))"
_FULL_YEAR = r"(?:(?:1[89]|20)\d\d|25[4-7]\d)"  # the last are of the Thai calendar
_YEAR = rf"(?P<year>{_FULL_YEAR}|\d\d){_END}"
_START = r"(?<!\d)(?<!\d[.,/])"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|°| (?:st|nd|rd|th)\b)?"
_DAY_OF = r"(?:[\s_]*(?:day\s+of|días? del mes de|jour d[e'’]))?"  # as contracts put it
_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth thirtieth""".split()
_ORDINAL = re.compile(rf"(?i)\b(?:(twenty)[- ]|(thirty)[- ])?({'|'.join(_ORDINALS)})(?= day of)", re.ASCII)
# The year before each era's first, in Japan, where initials stand for them too, and in Taiwan.
_ERAS = {"令和": 2018, "平成": 1988, "昭和": 1925, "大正": 1911, "民國": 1911, "民国": 1911}
_ERAS |= {"R": 2018, "H": 1988, "S": 1925}
_THAI_LEAD = 543  # years
_MONTH = r"(?P<month>[^\W\d_]{3,12})"
_GAP = r"(?:[\s.,/'’-]{0,3}|\.? (?:de|del|of) )"
# After a month's name, "12.50" is a price and "10 items" a count, and neither is a year.
_NOT_A_NUMBER = r"(?:(?<=\d{4})|(?![.,]\d| [a-z]))"
_NUMERIC = re.compile(
    rf"{_START}(?<!\bv)(?P<first>\d\d?) ?(?P<mark>[./-]) ?(?P<second>\d\d?) ?(?P=mark) ?{_YEAR}"
    r"(?!(?P=mark)\d+\b(?![:./]))"
)
_UNAMBIGUOUS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<era>令和|平成|昭和|大正|民[國国]|(?<![a-z\d-])(?-i:[RHS])(?=\d\d?(?:年|\.\d\d?\.|/\d\d?/))) ?"
        rf"(?P<year>元|\d{{1,3}}) ?[年./-] ?(?P<month>\d\d?) ?[月./-] ?(?P<day>\d\d?)(?: ?日|{_END}(?![./]\d))",
        rf"{_START}(?P<year>{_FULL_YEAR})(?P<mark>[./-]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?){_END}"
        r"(?!-\d+\b(?![:./-]))",
        r"(?<!\d)(?P<year>\d{2,4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日일号]?",
        rf"{_START}(?P<year>{_FULL_YEAR})(?:[-/]|\. ){_MONTH}\.?[-/ ]{_DAY}{_END}",
        rf"{_START}{_DAY}{_DAY_OF}{_GAP}{_MONTH}(?:{_GAP}|,? in the year |,? A\.D\.,? ){_YEAR}{_NOT_A_NUMBER}",
        rf"(?<![^\W\d_]){_MONTH}{_GAP}{_DAY}(?![.,]\d\d\b)[\s.,/'’-]{{1,3}}{_YEAR}{_NOT_A_NUMBER}",
    )
]


class WrittenDate(NamedTuple):
    """readings: every day that it can mean, the day-first one first.

    orders: for each reading, whether it takes the "day" or the "month" to come first. It is "" where the writing says
    nothing of that habit, as with 2018-04-22, 22 March 2018 or 04/04/2018.
    mark: what stands between the day and the month, where both are numbers.
    """

    readings: tuple[date, ...]
    start: int
    end: int
    orders: tuple[Order, ...] = ()
    mark: str = ""


def find_dates(line: str) -> list[WrittenDate]:
    """The whole dates, with day, month and year, from left to right."""
    found: list[WrittenDate] = []
    line = _ORDINAL.sub(_in_digits, line) if "day of" in line.lower() else line
    if re.search(r"\d\D+\d", line):
        line = line.translate(_WIDE)
        # "7 May 30, 2008" is in 2008, so a year that is written in full comes first.
        for one in sorted(_candidates(line), key=lambda one: not re.search(r"\d{4}", line[one.start : one.end])):
            if all(one.end <= other.start or other.end <= one.start for other in found):
                found.append(one)
    return sorted(found, key=lambda one: one.start)


def orders_in(dates: Iterable[WrittenDate], mark: str) -> Counter[Order]:
    """How often the dates with this mark show the day to come first, as 22/04/2018 does, and how often the month."""
    return Counter(one.orders[0] for one in dates if one.mark == mark and one.orders in (("day",), ("month",)))


def settled(written: WrittenDate, votes: Counter[Order], usual: Order = "day") -> tuple[date, bool]:
    """Its day by the order with the most votes, or else by the usual one, and whether that is a guess."""
    is_month_first = votes["month"] > votes["day"] or (votes["month"] == votes["day"] and usual == "month")
    return written.readings[-is_month_first], len(written.readings) > 1 and len(votes) != 1


def _in_digits(ordinal: re.Match[str]) -> str:
    """At the same length, so that places in the line stay right."""
    day = _ORDINALS.index(ordinal[3].lower()) + 1
    return str(30 if day > 20 else day + 20 * bool(ordinal[1]) + 30 * bool(ordinal[2])).ljust(len(ordinal[0]))


def _candidates(line: str) -> Iterator[WrittenDate]:
    for pattern in _UNAMBIGUOUS:
        position = 0
        while match := pattern.search(line, position):
            month = match["month"] if match["month"].isdecimal() else _months().get(_folded(match["month"]), 0)
            year = match["year"].replace("元", "1")
            if era := match.groupdict().get("era") or ("民國" if len(year) == 3 else ""):
                year = str(_ERAS[era] + int(year))
            if day := _date(year, month, match["day"]):
                yield WrittenDate((day,), *match.span(), ("",))
            position = match.start() + 1  # a false start may overlap a date
    for match in _NUMERIC.finditer(line):
        first, second, year = match.group("first", "second", "year")
        days: dict[Order, date | None] = {"day": _date(year, second, first), "month": _date(year, first, second)}
        if days["day"] == days["month"]:
            days = {"": days["day"] or (_date(first, second, year) if len(first) == 2 else None)}
        if valid := {order: day for order, day in days.items() if day}:
            yield WrittenDate(tuple(valid.values()), *match.span(), tuple(valid), match["mark"])


def _date(year: str, month: str | int, day: str) -> date | None:
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as strptime has it
    try:
        return date(century + int(year) - _THAI_LEAD * (int(year) > 2500), int(month), int(day))
    except ValueError:
        return None


def _folded(word: str) -> str:
    """Without case or accents, which OCR often drops."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word.casefold().replace("ı", "i"))))


@cache
def _months() -> dict[str, int]:
    from babel.dates import get_month_names

    return {"sept": 9, "maerz": 3, "mrz": 3} | {
        _folded(name.split()[-1]): number
        for language in reversed(_LANGUAGES)
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, language).items()
    }
