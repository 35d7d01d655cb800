"""What marks a bill's total and its date: their labels, and the sums that a total takes part in."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from ..values.amounts import Quantity
from ..values.units import is_currency
from .grounding import content_words, plain, words_of

MOST_BILL_PAGES = 4
# As `words_of` spells them.
_TOTAL = frozenset(
    """total totals totale totaal totalt due payable summe gesamt gesamtsumme endsumme gesamtbetrag endbetrag betrag
    rechnungsbetrag bruttobetrag zahlbetrag zahlen importe pagar payer ttc pagare betalen betala summa razem zaplaty
    celkem toplam jumlah итого всего""".split()
)
_ASKS_TOTAL = _TOTAL | set(
    "amount sum cost price grand final overall paid pay spend spent bill receipt invoice".split()
)
# German, Dutch and the Nordic languages make such words freely.
_COMPOUND = re.compile(
    r"(?:rechnungs|gesamt|end|brutto|zahl(?:ungs)?|factuur|totaal|eind|faktura|total)"
    r"(?:end)?(?:summe|betrag|beitrag|bedrag|belopp|belob)"
)
_TOTAL_PHRASE = re.compile(r"(?i)\bto (?:pay|be paid)\b|合计|合計|总计|總計|합계")
_PARTIAL = re.compile(
    r"\b(?:sub ?tota|sous tota|zwischen|excl|exkl|before|ht\b|netto|hors)|"
    r"\btotal (?:qty|quantity|items?|tax|vat|gst|tva|iva|discounts?|savings?|points|paid|tender)|\b(?:qty|tax) total"
)
_OTHER_DAY = re.compile(
    r"\b(?:due|order|deliver|ship|expir|valid|until|period|pay(?:able)? by|check ?(?:in|out)|return|exchange|"
    r"fallig|bestel|auftrag|liefer|leistung|zahlbar|zahlungsziel|gultig|echeance|commande|livraison|limite|"
    r"vencimiento|pedido|entrega|scadenza|ordine|consegna|verval|lever|vencimento|encomenda|forfall|termin\b)"
)
_OWN_DAY = re.compile(
    r"\b(?:(?:invoice|issue|bill|receipt|document) date|date of (?:issue|invoice)|date issued|"
    r"(?:rechnungs|beleg|ausstellungs|factuur|faktura) ?datum|date d(?:e|e la)? (?:factur\w+|emission)|"
    r"fecha (?:de (?:la )?)?(?:factura|emision|expedicion)|data (?:d[aei] |della )?(?:fat+ura|emiss\w+|documento))$"
)
_TAX_RATES = Decimal("0.025"), Decimal("0.28")
_NEAR = 6  # amounts
_ROUNDING = Decimal("0.1")


def asks_total(question: str) -> bool:
    words = content_words(question)
    return bool(words) and _ASKS_TOTAL.issuperset(words)


def labels_of(question: str) -> list[str]:
    """The words beside which a value may stand."""
    return sorted(_TOTAL) if asks_total(question) else content_words(question)


def names_total(line: str) -> bool:
    words = [re.sub(r"^t[o0][tl]a[li1]?$", "total", word) for word in words_of(line)]
    is_named = not _TOTAL.isdisjoint(words) or any(map(_COMPOUND.fullmatch, words)) or _TOTAL_PHRASE.search(line)
    return bool(is_named) and not _PARTIAL.search(" ".join(words))


def names_own_day(before: str) -> bool:
    """Whether the text before a date calls it that on which the bill was written."""
    return bool(_OWN_DAY.search(plain(before)))


def names_other_day(before: str) -> bool:
    """Such as the day on which it is due. Another column's words may stand on the same line."""
    first, last = re.split(r"\d", before)[0], re.split(r"\d|  ", before.rstrip(" :"))[-1]
    return not names_own_day(before) and any(_OTHER_DAY.search(plain(label)) for label in (first, last))


def is_money(quantity: Quantity) -> bool:
    return is_currency(quantity.unit) or (not quantity.unit and quantity.amount.as_tuple().exponent == -2)


def is_paid(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether two amounts soon after this one are what was handed over for it, and the change."""
    after = amounts[at + 1 : at + 1 + _NEAR]
    return any(given - abs(change) == amounts[at] for given, change in itertools.pairwise(after))


def is_sum(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether amounts just before this one add up to it, as items or a subtotal and its tax do."""
    before = [amount for amount in amounts[:at] if amount]
    runs = (sum(before[start:]) for start in range(max(0, len(before) - 30), len(before) - 1))
    return amounts[at] in runs


def gross_of(amounts: Sequence[Decimal]) -> Decimal | None:
    """The largest amount that two just before it add up to, as a net amount and its tax. It needs no label."""
    taxed = [
        abs(amount)
        for at, amount in enumerate(amounts)
        for net, tax in itertools.combinations(amounts[max(at - _NEAR, 0) : at], 2)
        if net and net + tax == amount and _TAX_RATES[0] <= tax / net <= _TAX_RATES[1]
    ]
    return max(taxed, default=None)


def adjusted_to(amounts: Sequence[Decimal], at: int) -> list[int]:
    """The places of later amounts that are this one with something added, such as a tip, or rounded either way."""
    return [
        later
        for later in range(at + 2, min(at + _NEAR, len(amounts)))
        for added in [sum(amounts[at + 1 : later])]
        if added and amounts[later] - amounts[at] in (added, -added if abs(added) < _ROUNDING else added)
    ]
