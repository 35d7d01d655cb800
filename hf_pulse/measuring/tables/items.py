"""A bill's line items, found by their prices and checked against its subtotal."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from ..reading.grounding import plain
from ..reading.measurement import Measurement
from ..reading.passages import Placed
from ..values.amounts import Quantity, currency_of, decimal_mark, find_quantities
from ..values.units import decimals_of, is_currency

Item = dict[str, Measurement]  # by field: name, price, quantity and unit price

# The shares that were right on 60 photographed receipts, among the items that added up.
_PRICES_RIGHT, _NAMES_RIGHT = 0.97, 0.7
_NEAR = 6  # lines with an amount, between the last item and a sum that confirms it
# As `plain` spells them, with room for OCR's slips.
_CLOSING = re.compile(
    r"\b(?:(?:sub|sous|grand)? ?t[o0]?t[ao]?[li1](?:e|t|en)?|s[ua]b ?t\w{0,4}|totaal|tax(?:es|able)?|[ghp]st|vat|"
    r"mwst|tva|iva|btw|\w*summ[ea]|gesamt\w*|netto|zu zahlen|a pa[gy][ae]r|amount|bal(?:ance)?|cash|change|visa|tip|"
    r"gratuity|rounding|service charge|suma|razem|toplam|jumlah|итого?|[小合总總] [计計])\b"
)
_WITH_CENTS, _WITH_THOUSANDS = re.compile(r"\d[.,]\d\d\b(?![.,:/]\d)"), re.compile(r"\d[.,]\d\d0\b")
_PER_UNIT = re.compile(r"(?i)(?:@|\d ?[x×*]|\ba|\bà)\s*$")
_COUNTED = re.compile(r"(?i)^\W?(\d{1,3})(?: ?[x×*] ?| +)(?=[^\W\d])|(?:^|  | (?=\d+ ?[x×@]))(\d{1,3}) ?(?:[x×@] *)?$")


def items_in(lines: Sequence[Placed]) -> list[Item]:
    """Returns the lines with a price, from the first down to the subtotal. One that spoils their sum is left out."""
    priced = _priced(lines)
    closes = [bool(_CLOSING.search(plain(lines[at].line.text))) for at, _ in priced]
    start = closes.index(False) if False in closes else len(priced)
    end = closes.index(True, start) if True in closes[start:] else len(priced)
    amounts = _amounts(item["price"] for _, item in priced)
    runs = _runs(start, end, len(priced))
    run = next((run for run in runs if _adds_up([amounts[at] for at in run], amounts[run[-1] + 1 :][:_NEAR])), None)
    return [priced[at][1] for at in run or range(start, end)]


def doubt_about(prices: Sequence[Measurement], lines: Sequence[Placed]) -> str:
    """Returns a note unless the sum of the prices stands on the page, besides the prices themselves."""
    amounts, others = _amounts(prices), _amounts(item["price"] for _, item in _priced(lines))
    for amount in amounts:
        if amount in others:
            others.remove(amount)
    if not amounts or _adds_up(amounts, others):
        return ""
    return f"the items add up to {sum(amounts)}, which is not the bill's subtotal"


def _amounts(prices: Iterable[Measurement]) -> list[Decimal]:
    return [price.quantity.amount for price in prices if price.quantity]


def _runs(start: int, end: int, count: int) -> Iterator[Sequence[int]]:
    """Yields the lines that may be the items, the likeliest first. A label may be illegible, or be in a name."""
    ends = [end, *range(end - 1, max(start + 1, end - _NEAR), -1), *range(end + 2, count)]
    yield from (range(start, last) for last in ends if last > start)
    if end - start > 2:
        yield from ([at for at in range(start, end) if at != stray] for stray in range(start, end))


def _adds_up(prices: Sequence[Decimal], later: Sequence[Decimal]) -> bool:
    """Tells whether the prices come to a later amount, or with the tax after them to the total."""
    nets = [gross - tax for tax, gross in itertools.pairwise(later[:3])]
    return sum(prices) != 0 and sum(prices) in (*later, *nets)


def _priced(lines: Sequence[Placed]) -> list[tuple[int, Item]]:
    """Returns each line that ends in a price, by its place. One without a name takes that of the line above."""
    texts = [placed.line.text for placed in lines]
    mark, currency = decimal_mark(texts), currency_of(texts)
    cents, thousands = (sum(bool(form.search(text)) for text in texts) for form in (_WITH_CENTS, _WITH_THOUSANDS))
    has_cents = cents > thousands and decimals_of(currency or "$") == 2
    found: list[tuple[int, Item]] = []
    for at, (page, line) in enumerate(lines):
        # OCR glues the tax class to the price.
        text = re.sub(rf"(?<=\d\{mark or '.'}\d\d)(?:\d|[A-Z]\w?)$", "", line.text) if has_cents else line.text
        name, amounts = _parts(text, mark, has_cents)
        if not amounts:
            continue
        if not re.search(r"[^\W\d]{3}|[^\x00-\u2e7f]", name) and at and (not found or found[-1][0] < at - 1):
            name = texts[at - 1]
        item = {"name": Measurement(name := " ".join(name.split()), name, _NAMES_RIGHT)} if name else {}
        for field, (amount, unit) in amounts.items():
            quantity = Quantity(amount, "" if field == "quantity" else unit or currency)
            item[field] = Measurement(float(amount), str(quantity), _PRICES_RIGHT, quantity)
        found.append((at, {field: one._replace(page=page, line=line) for field, one in item.items()}))
    return found


def _parts(text: str, mark: str, has_cents: bool) -> tuple[str, dict[str, Quantity]]:
    """Returns the name on a line, and its price, unit price and quantity. It has none unless it ends in a price."""
    if not (numbers := [one for one in find_quantities(text, mark) if _is_price(one.quantity, has_cents)]):
        return "", {}
    price, start, end = numbers.pop()
    is_apart = has_cents or price.unit or text[:start].endswith("  ") or _WITH_THOUSANDS.search(text[start:end])
    if not is_apart or _PER_UNIT.search(text[:start]) or re.search(r"^ ?/|[^\W\d]{4}", text[end:]):
        return "", {}
    amounts, label = {"price": price}, text[:start].strip()
    if numbers and not re.search(r"\w\w", text[numbers[-1].end : start]):
        each, before = numbers[-1].quantity, text[: numbers[-1].start]
        if each.amount and not price.amount % each.amount and price.amount / each.amount < 100:
            amounts["unit price"], label = each, before.strip()
    if counted := _COUNTED.search(label):
        amounts["quantity"] = Quantity(Decimal(counted[1] or counted[2]))
    return re.sub(r"^\W*\d{5,}\s+|\s+[@a]$", "", _COUNTED.sub("", label, 1)).strip(" :@"), amounts


def _is_price(quantity: Quantity, has_cents: bool) -> bool:
    if quantity.unit:
        return is_currency(quantity.unit)
    return not has_cents or quantity.amount.as_tuple().exponent == -2
