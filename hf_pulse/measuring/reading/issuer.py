"""Who issued a bill. The name is taken as it is printed: where the page declares it, or else from its first lines."""

import re
from collections.abc import Sequence

from ..engines.protocol import Written
from .grounding import field_words, plain, source_of, words_of
from .imprint import LEGAL_FORM, declared_seller
from .measurement import Measurement
from .passages import Placed

HEAD = 8  # lines
QUESTION = "What is the name of the company?"
# As `words_of` spells them.
_ISSUER = frozenset(
    """shop store merchant vendor seller supplier company business restaurant retailer issuer laden geschaft firma
    handler lieferant tienda comercio empresa proveedor magasin fournisseur""".split()
)
_HEADING = re.compile(
    r"^(?:tax |cash |sales |official |simplified )*"
    r"(?:invoice|receipt|bill|rechnung|quittung|facture|factura|fattura|factuur|fatura|welcome|thank)\b"
)
_CUSTOMER = re.compile(
    r"^(?:(?:bill|billed|sold|ship|invoice) to|to|an|aan|customer|client|cliente|kunde|klant|factur\w* a)\b"
)


def is_asked(question: str) -> bool:
    words = field_words(question)
    return bool(words) and words <= _ISSUER


def named_in(lines: Sequence[Placed]) -> Measurement | None:
    """Where a page declares its seller, or one of its first lines has a legal form, the model has nothing to choose."""
    head = lines[:HEAD]
    if (seller := declared_seller(lines)) is not None:
        return Measurement(seller.name, seller.name, 0.85, page=seller.placed.page, line=seller.placed.line)
    companies = [at for at in _names(head) if _has_legal_form(head[at].line.text)]
    return _as_printed(head, companies[0], 0.9) if len(companies) == 1 and companies[0] < HEAD // 2 else None


def issuer_in(reply: Written, head: Sequence[Placed]) -> Measurement | None:
    if not (names := _names(head)):
        return None
    companies = [at for at in names if _has_legal_form(head[at].line.text)]
    said = source_of(reply.text, [placed.line for placed in head])
    if said in (companies or names):
        return _as_printed(head, said, (1 + reply.certainty) / 2 if said == names[0] else 0.6, reply.text)
    if said in names and said < companies[0]:  # a brand above, and perhaps the customer below
        return _as_printed(head, said, 0.55, reply.text)
    return _as_printed(head, (companies or names)[0], 0.6 if companies else 0.45)


def _names(head: Sequence[Placed]) -> list[int]:
    """The places of the lines that could be a name, down to where the customer's is announced."""
    found = []
    for at, placed in enumerate(head):
        name = _name_on(placed.line.text)
        if _CUSTOMER.match(plain(placed.line.text)) and (":" in placed.line.text or len(name.split()) < 3):
            break
        if placed.line.text.rstrip().endswith(":") and not _has_legal_form(name):  # a label
            continue
        letters = sum(map(str.isalpha, name))
        if letters >= (3 if name.isascii() else 2) and letters > 2 * sum(map(str.isdecimal, name)):
            found.append(at)
    return found


def _as_printed(head: Sequence[Placed], at: int, certainty: float, hint: str = "") -> Measurement:
    page, line = head[at]
    name = _name_on(line.text, hint)
    own = LEGAL_FORM.sub("", plain(name)).split()
    if at and all(len(word) < 3 for word in own) and len("".join(own)) < 4:
        name = f"{_name_on(head[at - 1].line.text)} {name}".strip()  # it ran on from the line above
    note = "no line is clearly the name" * (certainty < 0.5)
    return Measurement(name, name, certainty, page=page, line=line, note=note)


def _has_legal_form(text: str) -> bool:
    """It ends a name, where "2 kg" or "ab 10 Uhr" does not."""
    words = plain(_name_on(text))
    return any(
        not re.search(r"\d $", words[: one.start()]) and len(words) - one.end() < 9
        for one in LEGAL_FORM.finditer(words)
    )


def _name_on(text: str, hint: str = "") -> str:
    """Of a line's pieces, the one that is a name; without a registration number or an address after it."""

    def fitness(piece: str) -> tuple[bool, int]:
        words = words_of(piece)
        return bool(LEGAL_FORM.search(" ".join(words))), len(set(words) & set(words_of(hint)))

    pieces = [piece for piece in text.split("  ") if not _HEADING.match(plain(piece))]
    name = max(pieces, key=fitness, default="")
    return re.sub(r"\s*(?:\(?\b[A-Z]{0,2}\d{5,}|[·|•]|\s[-–]\s.*\d).*", "", name).strip(" ,*:-")
