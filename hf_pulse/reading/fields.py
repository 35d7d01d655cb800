"""What marks a bill's total and its date: their labels, and the sums that a total takes part in."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from .grounding import content_words, words_of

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
    is_named = not _TOTAL.isdisjoint(words) or _TOTAL_PHRASE.search(line)
    return bool(is_named) and not _PARTIAL.search(" ".join(words))


def names_other_day(line: str) -> bool:
    """Such as the day on which a bill is due, and not that on which it was written."""
    return bool(_OTHER_DAY.search(" ".join(words_of(re.split(r"\d", line)[0]))))


def is_paid(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether two amounts soon after this one are what was handed over for it, and the change."""
    after = amounts[at + 1 : at + 1 + _NEAR]
    return any(given - abs(change) == amounts[at] for given, change in itertools.pairwise(after))


def is_sum(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether amounts just before this one add up to it, as items or a subtotal and its tax do."""
    before = [amount for amount in amounts[:at] if amount]
    runs = (sum(before[start:]) for start in range(max(0, len(before) - 30), len(before) - 1))
    return amounts[at] in runs


def adjusted_to(amounts: Sequence[Decimal], at: int) -> list[int]:
    """The places of later amounts that are this one with something added, such as a tip, or rounded either way."""
    return [
        later
        for later in range(at + 2, min(at + _NEAR, len(amounts)))
        for added in [sum(amounts[at + 1 : later])]
        if added and amounts[later] - amounts[at] in (added, -added if abs(added) < _ROUNDING else added)
    ]
