"""The part that each amount plays in a bill's own arithmetic. It needs no label, so it holds in any language."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal

from ..values.amounts import Quantity
from .fields import is_money

_TAX_RATES = Decimal("0.02"), Decimal("0.28")
_NEAR, _MOST_ITEMS, _MOST_CHARGES = 6, 40, 4  # amounts
_ROUNDING, _CENT = Decimal("0.1"), Decimal("0.011")


def parts_played(quantities: Sequence[Quantity]) -> dict[Decimal, set[str]]:
    """For each amount of a page, without its sign. Where few have cents or a currency, any number may be a price."""
    prices = [abs(one.amount) for one in quantities if is_money(one)]
    if len(prices) < 3:
        prices = [abs(one.amount) for one in quantities if is_money(one) or (not one.unit and one.amount >= 100)]
    rates = {one.amount / 100 for one in quantities if one.unit == "%" and 0 < one.amount < 40}
    paid = [amount for amount in prices if amount]
    parts: dict[Decimal, set[str]] = defaultdict(set)
    for amount, part in itertools.chain(_settled(prices), _added(paid), _taxed(paid, rates)):
        parts[amount].add(part)
    for amount in paid:
        parts[amount] |= {"repeated"} if paid.count(amount) > 1 else set()
    for part in ("net", "tax", "gross"):  # a bill with two rates has each of these thrice
        alike = {amount for amount in paid if part in parts[amount]}
        for first, second in itertools.permutations(alike, 2):
            parts[first] |= {"one rate's share"} if first + second in alike else set()
    if tendered := [amount for amount in paid if "handed over" not in parts[amount]]:
        parts[max(tendered)].add("largest")
    return parts


def _settled(amounts: Sequence[Decimal]) -> Iterator[tuple[Decimal, str]]:
    """Soon after what is owed stand what was handed over for it, and the change."""
    for at, owed in enumerate(amounts):
        for given, change in itertools.pairwise(amounts[at + 1 : at + 1 + _NEAR]):
            if owed and given - change == owed:
                yield owed, "settled"
                yield from [(given, "handed over"), (change, "handed back")] if change else []


def _added(amounts: Sequence[Decimal]) -> Iterator[tuple[Decimal, str]]:
    """Items add up to a subtotal, and that with its charges to a total. A discount or rounding is taken off."""
    for at, amount in enumerate(amounts):
        before = amounts[max(at - _MOST_ITEMS, 0) : at][::-1]
        for count, run in enumerate(itertools.accumulate(before), 1):
            *charges, base = before[:count]
            is_few = 0 < len(charges) <= _MOST_CHARGES and base > max(charges)
            if charges and (run == amount or (is_few and any(run - 2 * one == amount for one in charges))):
                yield amount, "sum"
                if is_few:
                    yield base, "rounded" if abs(amount - base) < _ROUNDING else "added to"
                    yield from ((charge, "charge") for charge in charges)


def _taxed(amounts: Sequence[Decimal], rates: set[Decimal]) -> Iterator[tuple[Decimal, str]]:
    """A net amount, its tax and their sum stand near each other in any order. A printed rate may give the tax too."""
    known = set(amounts)
    for at, tax in enumerate(amounts):
        near = set(amounts[max(at - _NEAR, 0) : at + _NEAR])
        for net in near:
            if net + tax in known and _TAX_RATES[0] * net <= tax <= _TAX_RATES[1] * net:
                yield from [(net, "net"), (tax, "tax"), (net + tax, "gross")]
        for amount, rate in itertools.product(near | {max(known)}, rates):
            if min(abs(amount * rate - tax), abs(amount * rate / (1 + rate) - tax)) < _CENT:
                yield tax, "at the rate"
