"""What a bill's lines record. A printed word is not enough: "Discount 0.00" is none, and a loyalty card no payment."""

import re
from collections.abc import Sequence
from decimal import Decimal

from ..sources.lines import Line
from ..values.amounts import find_quantities
from ..values.units import is_currency
from .fields import is_money, names_total
from .grounding import field_words, holds_words, plain, words_of
from .measurement import Measurement
from .passages import Placed

# All as `words_of` spells them.
_METHODS = {
    "card": re.compile(
        r"\b(?:cards?|visa|master(?: ?card)?|amex|american express|maestro|girocard|eftpos|(?:credit|debit)card|"
        r"(?:kredit|ec ?)?karte(?:nzahlung)?|tarjeta|carte|cb|carta|bancomat|cartao)\b|^debit\b"
    ),
    "cash": re.compile(r"\b(?:cash|bar(?:zahlung|geld)?|efectivo|especes|contanti|contant|dinheiro|tunai)\b"),
    "transfer": re.compile(r"\b(?:(?:bank |wire )?transfer|uberweisung|transferencia|virement|bonifico)\b"),
    "cheque": re.compile(r"\b(?:cheque|scheck)\b"),
}
_PAYING = re.compile(
    r"\b(?:paid|pay(?:ment)?|tender(?:ed)?|received|bezahlt|gegeben|zahl(?:ungs)?art|pago|pagado|paiement|paye|"
    r"reglement|pagamento)\b"
)
_BESIDE_A_METHOD = re.compile(
    r"\b(?:by|in|with|via|method|mode|type|of|amount|amt|credit|debit|contactless|chip|sale|ending|mit|per|forma|de|"
    r"con|en|par|bancaire|credito|debito|x+)\b"
)
_MASKED = re.compile(r"(?i)[x*•#]{4,} ?\d{4}\b")
_LABELLED_METHOD = re.compile(
    r"(?i)\b(?:payment (?:method|mode|type)|paid (?:by|with|via))\s*(?::|  )\s*([^\W\d][^\d:]+)"
)
_SAME = (
    ("tax", "vat", "gst", "hst", "mwst", "ust", "tva", "iva", "btw"),
    ("tip", "gratuity", "trinkgeld", "pourboire", "propina"),
    ("discount", "rebate", "rabatt", "remise", "descuento", "sconto"),
)
_CHANGE = re.compile(r"^(?:change|ruckgeld|cambio|rendu|resto)\b")
_WITHIN_ANOTHER = re.compile(r"\bincl")
_OF_SOMETHING_ELSE = re.compile(r"\b(?:before|after|without|excl\w*|suggested|recommended|next)\b")
_LONE_AMOUNT = re.compile(r"\D{0,5}\d[\d,.' ]*[.,]\d\d\D{0,4}")
_ABBREVIATION = 4  # letters


def entry_for(words: str, lines: Sequence[Line]) -> Line | None:
    """The line on which these words label an amount that is not zero."""
    names = next((group for group in _SAME if words.lower() == group[0]), (words,))
    entries = [
        (line, amounts)
        for at, line in enumerate(lines)
        if any(holds_words(name, line.text) for name in names) or _abbreviates(words, line.text)
        if (amounts := _amounts_at(lines, at)) and not _OF_SOMETHING_ELSE.search(plain(line.text))
    ]
    own = [entry for entry in entries if not _WITHIN_ANOTHER.search(plain(entry[0].text))]
    return next((line for line, amounts in own or entries if amounts[-1]), None)


def asks_payment(question: str) -> bool:
    words = field_words(question)
    is_how = bool(re.match(r"(?i)how\s+(?!much|many|\s)", question)) and words in ({"paid"}, {"pay"})
    return is_how or ("payment" in words and len(words) == 2 and bool(words & {"method", "mode", "type", "means"}))


def payment_in(placed: Sequence[Placed]) -> Measurement:
    """Such as "card", or "card and cash" for a bill that was split."""
    lines = [one.line for one in placed]
    totals = {at: _amounts_at(lines, at) for at, line in enumerate(lines) if names_total(line.text)}
    signs: dict[float, dict[str, int]] = {}
    for at in range(len(lines)):
        above = [abs(amount) for place, amounts in totals.items() if place <= at for amount in amounts]
        if (sign := _sign_at(lines, at, above, is_settling=bool(above) or not any(totals.values()))) is not None:
            signs.setdefault(sign[1], {}).setdefault(sign[0], at)
    if not signs:
        return Measurement(None, "", 0.8, absent=True)
    methods = signs[certainty := max(signs)]
    text, (page, line) = " and ".join(sorted(methods)), placed[min(methods.values())]
    if len(methods) > 1 and certainty < 0.9:
        return Measurement(text, text, 0.4, page=page, line=line, note="several ways to pay are named")
    return Measurement(text, text, certainty, page=page, line=line)


def _sign_at(lines: Sequence[Line], at: int, totals: Sequence[Decimal], is_settling: bool) -> tuple[str, float] | None:
    """The method that a line points to, and how surely. is_settling: the line is past the list of what was bought."""
    text, amounts = lines[at].text, _amounts_at(lines, at)
    if amounts and not amounts[-1]:
        return None
    if _CHANGE.match(plain(text)):
        return ("cash", 0.7) if amounts else None
    for piece in text.split("  "):
        for method, pattern in _METHODS.items():
            if not pattern.search(words := plain(piece)):
                continue
            rest = _BESIDE_A_METHOD.sub("", _PAYING.sub("", pattern.sub("", words))).split()
            is_alone = all(not word.isalpha() or is_currency(word.upper()) or len(word) < 3 for word in rest)
            is_paid = bool(amounts and is_settling) or _PAYING.search(words) or _MASKED.search(text)
            if (is_alone and is_paid) or (amounts and abs(amounts[-1]) in totals):
                return method, 0.95
            if is_alone and not amounts and (is_settling or words == "cash"):
                return method, 0.6
    labelled = _LABELLED_METHOD.search(text)
    return (labelled[1].strip().partition("  ")[0], 0.8) if labelled else None


def _amounts_at(lines: Sequence[Line], at: int) -> list[Decimal]:
    """Those on the line, or else one that stands alone below it."""
    is_label = "  " not in lines[at].text and len(words_of(lines[at].text)) <= 3
    below = [line.text for line in lines[at + 1 : at + 2] if is_label and _LONE_AMOUNT.fullmatch(line.text)]
    for text in (lines[at].text, *below):
        found = [one.quantity for one in find_quantities(text)]
        last = text.rpartition("  ")[2]
        amounts = [one.amount for one in found if is_money(one)] or [one.amount for one in found if one.unit == "%"]
        if amounts := amounts or ([Decimal(last)] if last.isdecimal() and len(last) < 7 else []):
            return amounts
    return []


def _abbreviates(words: str, text: str) -> bool:
    return any(
        len(word) >= _ABBREVIATION and words.lower().startswith(word) for word in words_of(text) if " " not in words
    )
