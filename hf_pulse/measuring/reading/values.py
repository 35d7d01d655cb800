"""A model's reply, held against the page: the typed value that stands there, and how sure it is."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from ..engines.protocol import Written
from ..values.amounts import Quantity, find_quantities, read_quantity
from ..values.dates import WrittenDate, find_dates
from ..values.units import is_currency
from . import fields
from .grounding import content_words, holds_words, source_of
from .measurement import Measurement, unread
from .passages import Placed

# What each sign adds to the log odds of an amount, against none of them being right. Set on 40 receipts.
_SAID, _NEARLY_SAID, _LABELLED, _PAID, _SUMMED, _NO_SIGN = 2.0, 1.0, 3.0, 2.5, 1.0, -3.5
_SUPERSEDED = -4.0
_DATE = frozenset("date dated day datum fecha data issued".split())
_GENERIC_DATE = _DATE | {"receipt", "invoice", "bill", "purchase", "issue"}


class _Amount(NamedTuple):
    quantity: Quantity
    placed: Placed
    is_labelled: bool


def number_in(question: str, reply: Written, lines: Sequence[Placed]) -> Measurement:
    """The amount with the most signs for it: the model said it, its label is beside it, and the sums work out."""
    amounts, said = _amounts(question, lines), read_quantity(reply.text)
    figures, is_total = [one.quantity.amount for one in amounts], fields.asks_total(question)
    signs: dict[Decimal, dict[str, float]] = {}
    for at, one in enumerate(amounts):
        own = signs.setdefault(abs(figures[at]), {})
        if said is not None and abs(said.amount) == abs(figures[at]):
            own["said"] = _SAID + 3 * reply.certainty
        elif said is not None and _is_nearly(said.amount, figures[at]):
            own["said"] = _NEARLY_SAID + 3 * reply.certainty
        if one.is_labelled:
            own["label"] = _LABELLED
        if is_total and fields.is_money(one.quantity) and figures[at]:
            own |= {"paid": _PAID} if fields.is_paid(figures, at) else {}
            own |= {"sum": _SUMMED} if fields.is_sum(figures, at) else {}
            if one.is_labelled and any(amounts[later].is_labelled for later in fields.adjusted_to(figures, at)):
                own["superseded"] = _SUPERSEDED
    if is_total and not any(one.is_labelled for one in amounts) and (gross := fields.gross_of(figures)):
        signs[gross] |= {"sum": _SUMMED, "taxed": _LABELLED}
    odds = {amount: math.exp(sum(own.values()) + _NO_SIGN) for amount, own in signs.items() if own}
    best = max(odds, key=odds.__getitem__, default=None)
    # A total that the model missed needs two other signs, or to be the only amount with one.
    if best is None or not ("said" in signs[best] or (is_total and (len(signs[best]) > 1 or len(odds) == 1))):
        return unread("the amount that the model gave does not stand on the page", reply.text)
    chosen = max(
        (one for one in amounts if abs(one.quantity.amount) == best),
        key=lambda one: (one.is_labelled, bool(one.quantity.unit)),
    )
    quantity = _with_currency(chosen.quantity, amounts) if fields.is_money(chosen.quantity) else chosen.quantity
    certainty = odds[best] / (1 + sum(odds.values()))
    note = "" if chosen.is_labelled else "no label that fits the question stands beside it"
    if note and signs[best].keys() <= {"said"} and (is_total or any(one.is_labelled for one in amounts)):
        certainty = min(certainty, 0.45)
    page, line = chosen.placed
    return Measurement(
        float(quantity.amount), str(quantity), certainty, quantity, page=page, line=line, note=note * (certainty < 0.5)
    )


def is_named(question: str, lines: Sequence[Placed]) -> bool:
    """Whether the page has a label for what is asked."""
    return any(_labels(question, placed.line.text) for placed in lines)


def _labels(question: str, text: str) -> bool:
    if fields.asks_total(question):
        return fields.names_total(text)
    words = [word for word in content_words(question) if not word.isdecimal()]
    return 2 * sum(holds_words(word, text) for word in words) >= max(len(words), 1)


def _amounts(question: str, lines: Sequence[Placed]) -> list[_Amount]:
    """A label stands on its amount's line, or alone on the line above, unless that heads the columns of a table."""
    found: list[_Amount] = []
    above = False
    for placed in lines:
        own, is_labelled = (
            [one.quantity for one in find_quantities(placed.line.text)],
            _labels(question, placed.line.text),
        )
        if fields.asks_total(question):
            above = above and len(own) < 3
            own = [one for one in own if one.unit != "%"]
            own = [one for one in own if fields.is_money(one)] or own
        found += [_Amount(one, placed, is_labelled or above) for one in own]
        above = is_labelled and not own
    # OCR may lose a decimal mark, and find it where the amount stands again.
    with_cents = {one.quantity.amount * 100: one.quantity.amount for one in found if one.quantity.amount % 1}
    return [
        one._replace(quantity=one.quantity._replace(amount=with_cents[amount]))
        if (amount := one.quantity.amount) > 100
        and amount in with_cents
        and not amount.as_tuple().exponent
        and fields.asks_total(question)
        else one
        for one in found
    ]


def _is_nearly(said: Decimal, figure: Decimal) -> bool:
    """The model lost the decimal mark, or what follows it."""
    return _digits(said) == _digits(figure) or abs(said) == abs(figure) // 1


def _digits(amount: Decimal) -> str:
    return re.sub(r"\D", "", f"{amount:f}").strip("0")


def _with_currency(quantity: Quantity, amounts: Sequence[_Amount]) -> Quantity:
    """A page may name its currency beside other amounts only. After a whole number, "Kr" is as likely to be a word."""
    priced = (one.quantity for one in amounts if one.quantity.amount.as_tuple().exponent or len(one.quantity.unit) != 2)
    named = Counter(one.unit for one in priced if is_currency(one.unit))
    return quantity._replace(unit=quantity.unit or (next(iter(named)) if len(named) == 1 else ""))


def _dates_for(question: str, lines: Sequence[Placed]) -> list[tuple[WrittenDate, Placed]]:
    dates = [(written, placed) for placed in lines for written in find_dates(placed.line.text)]
    if not _names_no_other_date(question):
        return dates
    before = [placed.line.text[: written.start] for written, placed in dates]
    own = list(itertools.compress(dates, map(fields.names_own_day, before)))
    return own or [one for one, label in zip(dates, before, strict=True) if not fields.names_other_day(label)] or dates


def asks_date(question: str) -> bool:
    """Whether it is the date of the whole bill that is asked for."""
    return _names_no_other_date(question) and not _DATE.isdisjoint(content_words(question))


def _names_no_other_date(question: str) -> bool:
    return _GENERIC_DATE.issuperset(content_words(question))


def only_date(question: str, lines: Sequence[Placed]) -> Measurement | None:
    """Where the page leaves the model nothing to choose."""
    dates = _dates_for(question, lines)
    if not dates:
        return unread("no date could be read on the page")
    shared = set.intersection(*(set(written.readings) for written, _ in dates))
    if not shared or not _names_no_other_date(question):
        return None
    return as_date(*min(dates, key=lambda one: len(one[0].readings)), 0.95)


def date_in(question: str, reply: Written, lines: Sequence[Placed]) -> Measurement:
    dates = _dates_for(question, lines)
    said = {day for written in find_dates(reply.text) for day in written.readings}
    labelled = [one for one in dates if _labels(question, one[1].line.text)]
    if agreeing := [one for one in (*labelled, *dates) if said.intersection(one[0].readings)]:
        is_backed = agreeing[0] in labelled or _names_no_other_date(question)
        return as_date(*agreeing[0], (1 + reply.certainty) / 2 if is_backed else 0.6 * reply.certainty)
    return as_date(*(labelled or dates)[0], 0.6 if len(labelled) == 1 else 0.4)


def as_date(written: WrittenDate, placed: Placed | None, certainty: float) -> Measurement:
    day = written.readings[0].isoformat()
    note = "the page has several dates" if placed and certainty < 0.5 else ""
    page, line = placed or (None, None)
    return Measurement(day, day, certainty, date=written, page=page, line=line, note=note)


def text_in(reply: Written, lines: Sequence[Placed]) -> Measurement | None:
    """None unless the reply stands on the page."""
    if (at := source_of(reply.text, [placed.line for placed in lines])) is None:
        return None
    page, line = lines[at]
    return Measurement(reply.text, reply.text, reply.certainty, read_quantity(reply.text), page=page, line=line)
