"""The dates and periods that a question keeps to: "in April 2018", "before 3 May", "last summer"."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from ....inputs.questions.numerals import read_place
from ...plans.checks import WEEKDAYS, Check, Clause, Condition
from ..words.sentence import Word, fits, one_of
from .draft import Draft, UnanswerableError
from .places import COUNT

DATE = Check("What is the date?", "date")
TAKEN = Check("When was it taken?", "taken")
_YEAR = "((of|comma|in)? (yearnumber|(this|past) year))"
_LEAD = "(in|at|from|for|of|date|before|after|since|until|between|to|not|and|or|than|comma|the|due|compare|sum|^)"
# Not the year of "the 2012 Games", the month of "May I see", or the season of "a dress for the summer".
_PERIODS = (
    f"fulldate | today | yesterday | the? (this|past) (months {_YEAR}? | number? period) | the? months {_YEAR}"
    f" | the? ({COUNT}|nth) of? monthname {_YEAR}? | monthname the? ({COUNT}|nth) (?! image|one) {_YEAR}?",
    f"{_LEAD} (it: the? months&!content | (the year)? yearnumber) (?! me|content&!field (?! content* bill))",
    "(it: monthname|yearnumber) (image|total|spend)",
    "(taken|spend|total|bill|image be?) (in|from) (it: the? months)",
)
_SIGNS = {"before": "<", "after": ">", "since": ">=", "onwards": ">=", "until": "<="}
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}


def date_check(draft: Draft) -> Check:
    """A bill has its dates written on it, and a photograph has one in its file."""
    sentence = draft.sentence
    if name := next((name for name in ("due", "expiry", "delivery") if sentence.has(name)), None):
        return Check(f"What is the {name} date?", "date", name=f"{name} date")
    if sentence.has("bill|spend|total") or draft.is_about_documents:
        return DATE
    is_taken = sentence.has("photo|taken") or (draft.survey and any(draft.survey.capture_dates(draft.numbers)))
    return TAKEN if is_taken else DATE


def take_dates(draft: Draft) -> None:
    """Each period becomes one word, tagged `filter` and `dated`, whose value is its condition."""
    sentence = draft.sentence
    sentence.retag("first half (?= of? (the|this|past)? (year|yearnumber))", "months", "m1", "n6")
    sentence.retag("nth half (?= of? (the|this|past)? (year|yearnumber))", "months", "m7", "n6")
    for pattern in _PERIODS:
        for found in sentence.find_all(f"(?: {pattern})"):
            sentence.replace(found, "days", value=_days(found.words, draft.today))
    if not sentence.has("days|dayname"):
        return
    check = date_check(draft)
    sentence.retag("date&!sort (?= (in|before|after|since|until|between|from)? a? (days|dayname))", "used")
    for found in sentence.find_all("(between days and | days (to|until)) days"):
        (first, _), (_, last) = (word.value for word in found.words if word.is_("days"))
        if first.startswith("--") and not last.startswith("--"):  # from January to March 2024
            first = f"{int(last[:4]) - (first[2:] > last[5:])}{first[1:]}"
        sentence.replace(found, "filter", "dated", value=_within(check, first, last))
    for found in sentence.find_all(one_of("(in or)? (before|after|since|until) days", "days onwards")):
        first, last = next(word.value for word in found.words if word.is_("days"))
        sign = next(sign for tag, sign in _SIGNS.items() if fits(found.words[-2:], tag))
        sign = sign[0] + "=" if found.words[1].is_("or") else sign
        bound = _with_year(draft, check, first if sign in ("<", ">=") else last)
        sentence.replace(found, "filter", "dated", value=replace(check, compare=sign, bound=bound))
    for found in sentence.find_all("days"):
        sentence.replace(found, "filter", "dated", "listable", value=_within(check, *found.words[0].value))
    for found in sentence.find_all("dayname"):  # a weekend has the tags of two
        days = [_within(check, day, day) for at, day in enumerate(WEEKDAYS) if found.words[0].is_(f"d{at}")]
        sentence.replace(found, "filter", "dated", "listable", value=Clause(tuple(days), True) if days[1:] else days[0])


def _with_year(draft: Draft, check: Check, day: str) -> str:
    """Last December is before March too, so "before March" needs the year in which the files have a March."""
    if not day.startswith("--") or draft.survey is None:
        return day
    dates = list((draft.survey.capture_dates if check == TAKEN else draft.survey.printed_dates)(draft.numbers))
    years = {one.year for one in dates if one.month == int(day[2:4])} or {one.year for one in dates}
    if len(years) > 1:
        raise UnanswerableError("the files are from several years, so the month needs its year")
    return f"{years.pop()}{day[1:]}" if years else day


def _within(check: Check, first: str, last: str) -> Condition:
    if first == last:
        return replace(check, compare="=", bound=first)
    edges = replace(check, compare=">=", bound=first), replace(check, compare="<=", bound=last)
    return Clause(edges, either=first > last)  # November to February, of any year


def _days(words: Sequence[Word], today: date) -> tuple[str, str]:
    """Give the first and the last, as a `Check` takes them: "2018-04", or "--04" where no year is said."""
    if words[0].is_("fulldate", "today", "yesterday"):
        return (day := words[0].value or str(today - timedelta(words[0].is_("yesterday"))), day)
    year = next((int(word.text) for word in words if word.is_("yearnumber")), None)
    if fits(words, "(this|past) year $") and not fits(words, "^ the past"):
        year = today.year - words[-2].is_("past")
    count = next((read_place(word.text, []) for word in words if fits([word], f"{COUNT}|nth&!past")), None)
    if (named := next((word for word in words if word.is_("months")), None)) is None:
        return (str(year), str(year)) if year else _recent(words, count, today)
    # The word lists give a month, a season or a quarter its first month and its length, as `m6` and `n3`.
    first = next(month for month in range(1, 13) if named.is_(f"m{month}"))
    later, last = divmod(first + next((size for size in (3, 6) if named.is_(f"n{size}")), 1) - 2, 12)
    if year is None and fits(words, "past months"):
        year = today.year - (last + 1 >= today.month) - later
    elif year is None and fits(words, "this&!past months"):
        year = today.year - (later and today.month <= last + 1)
    day = f"-{count:02}" if count else ""
    return (f"{year or '-'}-{first:02}{day}", f"{year + later if year else '-'}-{last + 1:02}{day}")


def _recent(words: Sequence[Word], count: int | None, today: date) -> tuple[str, str]:
    """The month before this one is "last month", and "the last month" ends today."""
    unit = next(unit for unit in _DAYS if words[-1].is_(unit))
    if count or fits(words, "^ the past"):
        return str(today - timedelta(min((count or 1) * _DAYS[unit], 40_000))), str(today)
    back = words[-2].is_("past")
    if unit in ("day", "week"):
        start = today - timedelta(today.weekday() * (unit == "week") + back * _DAYS[unit])
        return str(start), str(start + timedelta(_DAYS[unit] - 1))
    size = 3 if unit == "quarter" else 1
    year, month = divmod(((12 * today.year + today.month - 1) // size - back) * size, 12)
    return f"{year}-{month + 1:02}", f"{year}-{month + size:02}"
