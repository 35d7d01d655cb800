"""Choosing a field's value among the candidates, with "not stated" always among them.

Each sign has a weight, and the sums of the weights go through a softmax. `benchmarks/documents/columns.py` fits the
weights to labelled documents and writes `weights.json`, so that a value's share is the chance that it is right.
"""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ..engines.protocol import Written
from ..values.amounts import currency_of
from .candidates import candidates, copied
from .fields import Field, is_money, labels_in, named
from .grounding import plain
from .measurement import DOUBTFUL_BELOW, Measurement, unread
from .page import HEAD, Candidate, Page
from .signs import Signs, signs_of, signs_of_nothing

_LEAST_LIKELY = 0.15  # a value that is less likely is left out
_IN_DOUBT = 0.45
_NEED_A_LABEL = ("money", "rate", "number", "date", "code")  # a page has many values of these shapes
_WITHOUT_MODEL = ("method", "currency", "address")  # shapes of which a small model knows less than the page shows
_BELOW_ITS_NAME = 4  # lines


class Options(NamedTuple):
    """`signs` has those of each candidate, then of "not stated", and last of "stated, but not read"."""

    found: list[Candidate]
    signs: list[Signs]


def options_for(field: Field, page: Page, reply: Written | None) -> Options:
    found = candidates(field, page, reply.text if reply else "")
    signs = signs_of(field, page, found, reply)
    if field.shape in _NEED_A_LABEL:
        kept = [_is_marked(field, one) for one in signs]
        found, signs = list(itertools.compress(found, kept)), list(itertools.compress(signs, kept))
    if field.party and field.name != "seller" and (seller := chosen(named("seller"), page, None)).value:
        name = plain(seller.shown)
        mentions = [at for at, text in enumerate(page.texts) if name in plain(text)]
        for one, own in zip(found, signs, strict=True):
            is_near = any(0 <= one.at - at <= _BELOW_ITS_NAME for at in mentions)
            if is_near if field.shape == "address" else name in plain(one.value):
                own["the seller's"] = seller.certainty
    return Options(found, [*signs, *signs_of_nothing(field, page, signs, reply)])


def heeds_a_reply(field: Field, page: Page) -> bool:
    """Whether the model has anything to choose from."""
    return field.shape not in _WITHOUT_MODEL and (
        "said" in field.unlabelled or bool(options_for(field, page, None).found)
    )


def terms(field: Field, signs: Signs) -> Iterator[tuple[str, str, float]]:
    """A sign has a weight for all fields, one for the shape and one for the field. Unknown fields share theirs."""
    groups = "all", f"any {field.shape}", field.name or f"unknown {field.shape}"
    return ((group, sign, strength) for group in groups for sign, strength in signs.items())


def chosen(field: Field, page: Page, reply: Written | None) -> Measurement:
    """A value that stands in several places has the sum of their chances, and the line of the likeliest."""
    found, signs = options_for(field, page, reply)
    scores = [
        sum(weights().get(group, {}).get(sign, 0) * much for group, sign, much in terms(field, one)) for one in signs
    ]
    odds = [math.exp(score - max(scores)) for score in scores]
    *chances, not_stated, _ = (one / sum(odds) for one in odds)
    places: dict[object, list[tuple[float, int]]] = defaultdict(list)
    for at, one in enumerate(found):
        places[_identity(one)].append((chances[at], -at))
    ranked = sorted(((sum(chance for chance, _ in own), -max(own)[1]) for own in places.values()), reverse=True)
    if not ranked or ranked[0][0] < max(not_stated, _LEAST_LIKELY):
        if not_stated >= DOUBTFUL_BELOW:
            return Measurement(None, "", not_stated, absent=True)
        return unread("no value on the page is clearly the one", reply.text if reply else "")
    (certainty, best), *others = ranked
    value = measurement_of(field, page, found[best], certainty)
    if field.shape == "method" and (methods := _split(page, found)):
        return value._replace(value=methods, shown=methods, certainty=1 - not_stated)
    if field.name == "tax" and (taxes := _several_taxes(page, found, signs, found[best])):
        return value._replace(certainty=min(certainty, _IN_DOUBT), note=f"there are several taxes: {taxes}")
    if certainty >= DOUBTFUL_BELOW:
        return value
    if others and others[0][0] > not_stated:
        return value._replace(note=f"it may be {found[others[0][1]].value!r} instead")
    return value._replace(note="nothing on the page clearly marks it")


def pointed_out(field: Field, page: Page, reply: Written) -> Measurement | None:
    """The page's words that the model copied. Only its word speaks for them, so they get even odds at most."""
    for one in copied(reply.text, page):
        value = measurement_of(field, page, one, min(reply.certainty, DOUBTFUL_BELOW))
        return value._replace(note="nothing on the page clearly marks it") if value.is_doubtful else value
    return None


def measurement_of(field: Field, page: Page, one: Candidate, certainty: float) -> Measurement:
    number, line = page.lines[one.at]
    value = Measurement(one.value, one.value, certainty, page=number, line=line)
    if one.date:
        return value._replace(value=(day := one.date.readings[0].isoformat()), shown=day, date=one.date)
    if not (quantity := one.quantity):
        return value
    if not quantity.unit and (field.shape == "money" or is_money(quantity)):
        quantity = quantity._replace(unit=currency_of(page.texts))
    if field.name in ("total", "subtotal", "tax") and quantity.amount > 0 and _is_credit_note(page):
        quantity = quantity._replace(amount=-quantity.amount)
    return value._replace(value=float(quantity.amount), shown=str(quantity), quantity=quantity)


@cache
def weights() -> dict[str, Signs]:
    return json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))


def _is_marked(field: Field, signs: Signs) -> bool:
    return any(sign in field.unlabelled or sign.startswith(("label", "hint", "shared label")) for sign in signs)


def _identity(one: Candidate) -> object:
    return one.size if one.quantity else frozenset(one.date.readings) if one.date else plain(one.value) or one.value


def _is_credit_note(page: Page) -> bool:
    """By its heading. A line that has an amount applies an earlier credit, and a sentence only mentions one."""
    cells = ((at, cell) for at, text in enumerate(page.texts[: 2 * HEAD]) for cell in text.split("  "))
    firsts = ((at, cell, label) for at, cell in cells for label in labels_in(cell)[:1])
    return any(
        "credit note" in label.fields and not plain(cell[: label.start]) and len(cell.split()) < 7
        for at, cell, label in firsts
        if not any(one.is_price for one in page.rows.get(at, []))
    )


def _split(page: Page, found: Sequence[Candidate]) -> str:
    """Such as "card and cash", where two payments below the total add up to it."""
    for at, total in page.totals:
        paid = [(one.value, price) for one in found if one.at > at for price in page.prices(one.at)[-1:] if price]
        for (first, some), (second, rest) in itertools.combinations(paid, 2):
            if first != second and some + rest == total and labels_in(first) and labels_in(second):
                return " and ".join(sorted([first, second]))
    return ""


def _several_taxes(page: Page, found: Sequence[Candidate], signs: Sequence[Signs], best: Candidate) -> str:
    """Taxes that are charged one after the other. Their sum is not printed, and so is no candidate."""
    taxes = {one.at: one for one, own in zip(found, signs, strict=False) if {"label before", "charge"} <= own.keys()}
    run = [one for at, one in taxes.items() if abs(at - best.at) <= 2 and 3 * one.size < max(page.parts)]
    if best not in run or not run[1:]:
        return ""
    return f"{' and '.join(one.value for one in run)}, which come to {sum(one.size for one in run)}"
