"""What is known about two fields that most bills have: the total, and who issued it."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal

from .grounding import content_words, words_of

# As `words_of` spells them.
_TOTAL = frozenset(
    """total totals totale totaal totalt due payable summe gesamt gesamtsumme endsumme gesamtbetrag endbetrag betrag
    rechnungsbetrag bruttobetrag zahlbetrag zahlen importe pagar payer ttc pagare betalen betala summa razem zaplaty
    celkem toplam jumlah итого всего""".split()
)
_ASKS_TOTAL = _TOTAL | set(
    "amount sum cost price grand final overall paid pay spend spent bill receipt invoice".split()
)
_PARTIAL = re.compile(
    r"\b(?:sub ?tota|sous tota|zwischen|excl|exkl|before|ht\b|netto|hors)|"
    r"\btotal (?:qty|quantity|items?|tax|vat|gst|tva|iva|discounts?|savings?|points|paid|tender)|\b(?:qty|tax) total"
)
_ISSUER = frozenset(
    """shop store merchant vendor seller supplier company business restaurant retailer issuer laden geschaft firma
    handler lieferant tienda comercio empresa proveedor magasin fournisseur""".split()
)
_LEGAL_FORM = re.compile(
    r"\b(?:ltd|limited|llc|llp|inc|corp|plc|gmbh|ag|kg|ug|ohg|sarl|sas|srl|s r l|spa|s p a|s a|s l|b v|bv|n v|ab|oy|"
    r"aps|pty|pte|pvt|bhd|sdn|lda|ltda|z o o|s r o|kft)\b"
)
_NEAR = 6  # amounts
HEAD = 8  # lines; the issuer's name stands at the top
ISSUER_QUESTION = "What is the name of the company?"


def asks_total(question: str) -> bool:
    words = content_words(question)
    return bool(words) and _ASKS_TOTAL.issuperset(words)


def asks_issuer(question: str) -> bool:
    words = set(content_words(question)) - {"receipt", "invoice", "bill"}
    return bool(words) and words <= _ISSUER


def labels_of(question: str) -> list[str]:
    """The words beside which a value may stand."""
    return sorted(_TOTAL) if asks_total(question) else content_words(question)


def names_total(line: str) -> bool:
    words = [re.sub(r"^t[o0][tl]a[li1]?$", "total", word) for word in words_of(line)]
    return (not _TOTAL.isdisjoint(words) or bool(re.search("合计|合計|总计|總計|합계", line))) and not _PARTIAL.search(
        " ".join(words)
    )


def has_legal_form(line: str) -> bool:
    return bool(_LEGAL_FORM.search(" ".join(words_of(line))))


def is_paid(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether two amounts soon after this one are what was handed over for it, and the change."""
    after = amounts[at + 1 : at + 1 + _NEAR]
    return any(given - abs(change) == amounts[at] for given, change in itertools.pairwise(after))


def is_sum(amounts: Sequence[Decimal], at: int) -> bool:
    """Whether amounts just before this one add up to it, as items or a subtotal and its tax do."""
    before = [amount for amount in amounts[:at] if amount]
    runs = (sum(before[start:]) for start in range(max(0, len(before) - 30), len(before) - 1))
    return amounts[at] in runs
