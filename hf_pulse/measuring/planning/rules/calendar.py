"""The dates and periods that a question keeps to: "in April 2018", "before 3 May", "last summer"."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple

from ....inputs.questions.numerals import read_place
from ...plans.checks import Check, Clause, Condition
from ..words.sentence import Found, Word, any_is, fits
from ..words.tagging import SEASONS
from .context import Asking, not_understood

DATE = Check("What is the date?", "date")
TAKEN = Check("When was it taken?", "taken")
_SEASON = f"({'|'.join(SEASONS)})"
_DAY = "(number&!yearnumber&!money&!measure|nth)"
_YEAR = "((of|comma|in)? (yearnumber|(this|past) year))"
_PERIOD = (
    f"fulldate | isomonth | today | yesterday | (the? {_DAY} of?)? monthname (the? {_DAY} (?! image|one))? {_YEAR}?"
    f" | (the? nth quarter|qn) {_YEAR}? | the? (first|nth) half {_YEAR} | (the|this|past) {_SEASON} {_YEAR}?"
    f" | {_SEASON} {_YEAR}? | the? (this|past) number? period | (the year)? yearnumber"
)
_LEAD = "(in|at|from|for|of|date|before|after|since|until|between|to|except|not|and|or|than|comma)"
_RELATIONS = {"before": "<", "after": ">", "since": ">=", "until": "<="}
_DAYS = {"day": 1, "week": 7, "month": 30, "quarter": 91, "year": 365}


class Days(NamedTuple):
    """The first and the last, as a `Check` takes them: "2018-04", or "--04" where no year is said."""

    first: str
    last: str


class Dated(NamedTuple):
    """periods: the single ones among them, which a question may compare."""

    conditions: list[Condition]
    periods: list[Days]


def date_check(asking: Asking) -> Check:
    """A bill has its date written on it, and a photograph has it in its file."""
    sentence, pages = asking.sentence, asking.setting.pages
    if sentence.has("bill|spend|total") or asking.is_about_documents:
        return DATE
    if sentence.has("photo|taken") or (pages and any(pages.taken(number) for number in asking.numbers[:20])):
        return TAKEN
    return DATE


def take_dates(asking: Asking) -> Dated:
    sentence, check = asking.sentence, None
    at = 0
    while found := sentence.find(f"(?:{_PERIOD})", at):
        at = found.start + 1
        if _is_a_date(sentence.words, found):
            check = check or date_check(asking)
            sentence.replace(found, "days", value=_days(found.words, asking.setting.today))
    if check is None:
        return Dated([], [])
    conditions: list[Condition] = []
    lead = "(no: not|except)? (be|date|taken|in|at|from|for|of|the)*"
    for found in sentence.take_all(f"{lead} (between days and | days (to|until)) days", "dated"):
        first, last = (word.value for word in found.words if word.is_("days"))
        if first.first.startswith("--") and not last.last.startswith("--"):  # "from January to March 2024"
            year = int(last.last[:4]) - (first.first[2:] > last.last[5:])
            first = Days(f"{year}{first.first[1:]}", "")
        conditions.append(_within(check, Days(first.first, last.last), bool(found.groups["no"])))
    for found in sentence.take_all(
        f"{lead} (in or)? (before|after|since|until) days | {lead.replace('(no:', '(')} days onwards", "dated"
    ):
        days = next(word.value for word in found.words if word.is_("days"))
        compare = next((sign for tag, sign in _RELATIONS.items() if any_is(found.words[-2:], tag)), ">=")
        compare = compare[0] + "=" if any_is(found.words, "or") else compare
        bound = days.first if compare in ("<", ">=") else days.last
        conditions.append(replace(check, compare=compare, bound=bound, negated=any_is(found.words, "not")))
    periods: list[Days] = []
    for found in sentence.take_all(f"{lead} days ((comma? (and|or|than) | comma) (in|from|for)? days)*", "dated"):
        own, negated = [word.value for word in found.words if word.is_("days")], bool(found.groups["no"])
        parts = tuple(_within(check, days, negated and not own[1:]) for days in own)
        conditions.append(Clause(parts, either=True, negated=negated) if own[1:] else parts[0])
        periods += own
    return Dated(conditions, periods)


def _is_a_date(words: Sequence[Word], found: Found) -> bool:
    """Not the year of "the 2012 Games", the month of "May I see", or the season of "a dress for the summer"."""
    before, after = words[max(found.start - 1, 0) : found.start], words[found.end : found.end + 1]
    if any_is(after, "content") and not any_is(after, "field") and not fits(words[found.end :], "^ content+ bill"):
        return False
    if len(found.words) == 1 and found.words[0].is_("yearnumber", "monthname"):
        is_name = any_is(before, "name") or any_is(before, "over", "under")
        return (
            fits(before, _LEAD) or any_is(after, "image", "total", "spend") or (any_is(before, "the") and not is_name)
        )
    is_bare = any_is(found.words, *SEASONS) and not any_is(found.words, "this", "past", "year", "yearnumber")
    return not is_bare or fits(words[: found.start], "(taken|spend|total|bill) (in|from) $ | image (be|in)? from $")


def _within(check: Check, days: Days, negated: bool) -> Condition:
    if days.first == days.last:
        return replace(check, compare="=", bound=days.first, negated=negated)
    edges = replace(check, compare=">=", bound=days.first), replace(check, compare="<=", bound=days.last)
    return Clause(edges, either=days.first > days.last, negated=negated)  # November to February, of any year


def _days(words: Sequence[Word], today: date) -> Days:
    if words[0].is_("fulldate", "isomonth"):
        return Days(words[0].value, words[0].value)
    if words[0].is_("today", "yesterday"):
        return Days(day := str(today - timedelta(words[0].is_("yesterday"))), day)
    year = next((word.text for word in words if word.is_("yearnumber")), "-")
    if fits(words, "(this|past) year $") and not fits(words, "^ the past"):
        year = str(today.year - words[-2].is_("past"))
    place = next((_number(word) for word in words if word.is_("number", "nth", "qn") and word.text != year), 0)
    if named := next((word for word in words if word.is_("monthname")), None):
        month = next(month for month in range(1, 13) if named.is_(f"m{month}"))
        if words[0].is_("last") and len(words) == 2:  # "last March"
            year, place = str(today.year - (month >= today.month)), 0
        return Days(day := f"{year}-{month:02}" + f"-{place:02}" * bool(place), day)
    if season := next((at for at, name in enumerate(SEASONS, 1) if any_is(words, name)), 0):
        return _season(season, year, words[0], today)
    if (any_is(words, "qn", "half") or fits(words, "nth&!past quarter")) and (
        size := 6 if any_is(words, "half") else 3
    ):
        if not 0 < place * size <= 12:
            raise not_understood(words)
        return Days(f"{year}-{(place - 1) * size + 1:02}", f"{year}-{place * size:02}")
    return Days(year, year) if year != "-" else _recent(words, today)


def _number(word: Word) -> int:
    return int(word.value.amount) if word.is_("number") else read_place(word.text, [2]) or 0


def _season(season: int, year: str, lead: Word, today: date) -> Days:
    """In the northern hemisphere. A winter belongs to the year that it starts in."""
    first, last = 3 * season, (3 * season + 1) % 12 + 1
    if year == "-" and not lead.is_("this", "past"):
        return Days(f"--{first:02}", f"--{last:02}")
    if year == "-":
        ends = (
            today.year - (last >= today.month) if lead.is_("past") else today.year + (season == 4 and today.month > 2)
        )
        year = str(ends - (season == 4))
    return Days(f"{year}-{first:02}", f"{int(year) + (season == 4)}-{last:02}")


def _recent(words: Sequence[Word], today: date) -> Days:
    """ "Last month" is the one before this, and "the last month" ends today."""
    unit = next(unit for unit in _DAYS if words[-1].is_(unit))
    count = next((_number(word) for word in words if word.is_("number")), 0)
    if count or fits(words, "^ the past"):
        return Days(str(today - timedelta(min((count or 1) * _DAYS[unit], 40_000))), str(today))
    back = words[-2].is_("past")
    if unit in ("day", "week"):
        start = today - timedelta(today.weekday() * (unit == "week") + back * _DAYS[unit])
        return Days(str(start), str(start + timedelta(_DAYS[unit] - 1)))
    size = 3 if unit == "quarter" else 1
    year, month = divmod(((12 * today.year + today.month - 1) // size - back) * size, 12)
    return Days(f"{year}-{month + 1:02}", f"{year}-{month + size:02}")
