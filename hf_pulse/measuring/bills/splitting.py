"""The bills in a file or on a page, told apart by what each states for itself: its issuer, date, number and total."""

import itertools
import re
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import NamedTuple

from ..reading.fields import MOST_BILL_PAGES, is_money, labels_in, names_total
from ..reading.grounding import plain
from ..reading.measurement import Unit
from ..sources.lines import Line
from ..sources.texts import Pages
from ..values.amounts import decimal_mark, find_quantities
from ..values.dates import find_dates

SEVERAL_BILLS = "there seem to be several bills here, and only one was read"
_NUMBER = re.compile(
    r"(?i)\b(?:invoice|inv|receipt|bill|credit note|ticket|rechnung|beleg|bon|fa[ct]tuu?r[ae]?)"
    r"(?:s?[ .-]*(?:n[or°º]?|num\w*|id))?[ .:#]*((?=[a-z/-]{0,6}\d)[\w/-]+)(?![.,]\d)"
)
_PAGE = re.compile(r"(?i)\b(?:page|seite|blatt|p[aá]gina|side|strona)\W{0,3}(\d\d?)\b|^(\d) ?(?:/|of) ?\d$")
_CARRIED = re.compile(r"(?i)forward|carried|\b[bc]/f\b|übertrag|\breport\b|riporto|suma anterior")
_TIME = re.compile(r"\d:[0-5]\d")
_MOST_TIMES = 3  # a list of calls has more
_LEAST_LINES = 3  # of a letterhead, and of prices
_MOST_TAX = Decimal("0.2")  # of a total
_MOST_WORDS = 400  # on the page with a bill's total; a page of a report has more


class _Bill(NamedTuple):
    """What some pages state. head: the first line of words, if it comes before any amount. place: as in "Page 2"."""

    pages: Unit
    head: str
    place: int
    number: str
    days: frozenset[date]
    amounts: tuple[Decimal, ...]
    totals: tuple[Decimal, ...]
    letterhead: int  # its lines before any amount
    is_whole: bool  # it has a total, or else amounts with their payment or the time of day, as a till prints

    def joined(self, later: "_Bill") -> "_Bill":
        return self._replace(
            pages=self.pages + later.pages,
            number=self.number or later.number,
            days=self.days | later.days,
            amounts=self.amounts + later.amounts,
            totals=self.totals + later.totals,
            is_whole=self.is_whole or later.is_whole,
        )


def split_bills(pages: Pages, document: Unit) -> list[Unit]:
    """The pages of each bill in a document. Any other document, such as a report, stays whole.

    So does an invoice of several pages. A total that is repeated or carried forward begins no new bill.
    """
    if not document[1:]:
        return [document]
    bills: list[_Bill] = []
    for number in document:
        page = _stated(pages.lines(number), number)
        bills.append(page if not bills or _begins_another(bills[-1], page) else bills.pop().joined(page))
        if len(bills[0].pages) >= MOST_BILL_PAGES and not (bills[0].is_whole or bills[0].number):
            return [document]
    # Pages that looked like a start, but led to no total, belong to the bill before them.
    whole = bills[:1]
    for bill in bills[1:]:
        is_apart = (bill.is_whole or (bill.number and bill.amounts)) and _begins_another(whole[-1], bill)
        whole.append(bill if is_apart else whole.pop().joined(bill))
    is_summed_up = len(whole) > 2 and any(_sums_up(one, whole) for one in (whole[0], whole[-1]))
    return [document] if is_summed_up else [bill.pages for bill in whole]


def holds_several_bills(pages: Pages, number: int, unit: Unit = ()) -> bool:
    """Whether that page shows two bills or more, or the unit's pages seem to, though they could not be split."""
    short_unit = unit if len(unit) <= MOST_BILL_PAGES else ()
    stated = {page: _stated(pages.lines(page)) for page in {number, *short_unit}}
    if any(_look_apart(stated[page], stated[later]) for page, later in itertools.pairwise(short_unit)):
        return True
    if not stated[number].amounts and not stated[number].totals:
        return False
    for halves in pages.halves(number):
        first, second = map(_stated, halves)
        if _look_apart(first, second):
            return True
        if not (first.head and first.is_whole and second.head and second.is_whole and _begins_another(first, second)):
            continue
        # One bill may have a second total too, as of its tax. That is small or was listed, and has no day of its own.
        total = max(second.totals, default=0)
        is_of_tax = any("tax" in label.fields for label in labels_in(halves[1][0].text))
        is_small = total < _MOST_TAX * max(first.totals, default=0) and (is_of_tax or not _adds_up(second))
        has_own_day = first.days.isdisjoint(second.days) and not is_of_tax
        is_dated = bool(first.days and second.days) and (has_own_day or not (total in first.amounts or is_small))
        if is_dated or (_adds_up(first) and _adds_up(second, least=2)):
            return True
    return False


def _look_apart(first: _Bill, second: _Bill) -> bool:
    """Whether each has a letterhead and prices of its own. That holds even where a date or a total is unread."""
    are_bills = all(min(one.letterhead, len(one.amounts)) >= _LEAST_LINES for one in (first, second))
    has_ended = first.is_whole or (second.is_whole and len(first.amounts) > 2 * _LEAST_LINES)
    goes_on = second.place > 1 or second.head == first.head or bool(first.number and first.number == second.number)
    largest = {max(one.totals or one.amounts, default=0) for one in (first, second)}
    return are_bills and has_ended and not goes_on and not largest.intersection(first.amounts, second.amounts)


def _stated(lines: Sequence[Line], number: int = 0) -> _Bill:
    texts = [line.text for line in lines]
    head, amounts, totals, mark = "", list[Decimal](), list[Decimal](), decimal_mark(texts)
    is_below_label = is_carried = is_paid = False
    letterhead = 0
    for text in texts:
        figures = [one.quantity for one in find_quantities(text, mark) if one.quantity.unit != "%"]
        money, is_total = [abs(one.amount) for one in figures if is_money(one)], names_total(text)
        if is_total or (is_below_label and len(figures) == 1):
            totals += filter(None, money[-1:] or [abs(one.amount) for one in figures if len(figures) == 1])
        is_carried |= bool(money and not amounts and _CARRIED.search(text))
        is_paid |= bool(money and amounts) and any(label.fields.keys() & {"card", "cash"} for label in labels_in(text))
        amounts += money
        letterhead += not amounts
        if not head and not amounts and not _PAGE.search(text) and not _NUMBER.match(text):
            head = words if len(words := re.sub(r"[\d .,]", "", plain(text))) > 1 else ""
        is_below_label = is_total and not figures
    places = (int(found[1] or found[2]) for found in map(_PAGE.search, texts[:4] + texts[-3:]) if found)
    own = next((found[1] for text in texts if (found := _NUMBER.search(text)) and not find_dates(found[1])), "")
    days = frozenset(day for text in texts for written in find_dates(text) for day in written.readings)
    totals = totals if own or sum(len(text.split()) for text in texts) <= _MOST_WORDS else []
    is_whole = bool(totals or is_paid or (amounts and 0 < len(set(_TIME.findall("\n".join(texts)))) <= _MOST_TIMES))
    place = 2 if is_carried else next(places, 0)
    return _Bill((number,), head, place, plain(own), days, tuple(amounts), tuple(totals), letterhead, is_whole)


def _begins_another(bill: _Bill, later: _Bill) -> bool:
    is_same_issuer = later.head == bill.head
    is_other_issuer = bool(later.head) and not is_same_issuer and bool(later.days or not bill.days)
    is_other_day = bool(bill.days and later.days) and bill.days.isdisjoint(later.days)
    is_repeated = bool(bill.totals and later.totals) and max(later.totals) == max(bill.totals)
    if bill.number and later.number and (is_same_issuer or is_other_day or not is_repeated):
        return bill.number != later.number or (is_other_day and is_other_issuer and not later.place > 1)
    if bill.is_whole and later.is_whole and not (bill.totals and later.totals):
        return is_other_issuer and is_other_day and later.place < 2
    if not bill.totals or not later.head or not (later.totals or later.number or (later.days and later.amounts)):
        return False
    if is_repeated:  # a copy, or the slip of its payment, unless it has a day or items of its own
        has_items = _adds_up(later) and (is_other_day or not set(later.amounts) <= set(bill.amounts))
        return is_other_day if is_same_issuer else has_items
    if later.place > 1:
        return is_other_day and is_other_issuer and not _carries_on(bill, later)
    return is_other_issuer or is_other_day or later.place == 1 or not _carries_on(bill, later)


def _carries_on(bill: _Bill, later: _Bill) -> bool:
    """Whether the later pages begin with the bill's total, add something to it, or explain an amount that it lists."""
    is_added_to = any(total - bill.totals[-1] in later.amounts for total in later.totals)
    return later.amounts[:1] == bill.totals[-1:] or is_added_to or not set(later.totals).isdisjoint(bill.amounts)


def _adds_up(bill: _Bill, least: int = 1) -> bool:
    """Whether it has items of its own: at least so many of its first amounts come to one of its totals."""
    return any(sum(bill.amounts[:count]) in bill.totals for count in range(least, len(bill.amounts)))


def _sums_up(cover: _Bill, bills: Sequence[_Bill]) -> bool:
    """Whether it lists and adds up all the others, as an expense claim does. It cannot be older than they are."""
    others = [one for one in bills if one is not cover]
    listed = [max(set(one.totals).intersection(cover.amounts), default=0) for one in others]
    is_older = any(cover.days and one.days and max(cover.days) < min(one.days) for one in others)
    return all(listed) and not is_older and (not cover.totals or max(cover.totals) >= sum(listed))
