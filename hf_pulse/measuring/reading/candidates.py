"""Everything on a page that has the shape of a field's value."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from ..values.amounts import Quantity, decimal_mark, find_quantities
from ..values.dates import WrittenDate, find_dates
from ..values.units import is_currency
from .fields import Field, is_money, labels_in, names_total
from .grounding import plain, source_of
from .passages import Placed

HEAD = 8  # the lines among which a bill's issuer usually stands
_PROSE_WORDS, _MOST_NAME_WORDS, _MOST_ADDRESS_LINES = 8, 8, 5
# As `plain` spells them.
_LEGAL = (
    r"\b(?:ltd|limited|llc|llp|inc|corp|plc|gmbh|ag|kg|ug|ohg|sarl|sas|srl|s r l|spa|s p a|s a|s l|b v|bv|n v|"
    r"ab|oy|aps|pty|pte|pvt|bhd|sdn|s b|lda|ltda|z o o|s r o|kft|enterprise)\b"
)
LEGAL_FORM = re.compile(rf"(?<!\d ){_LEGAL}(?=.{{0,8}}$)")  # it ends a name, where "2 kg" or "ab 10 Uhr" does not
POSTCODE = re.compile(
    r"(?<![\w/#(])(?<!\d[.,])(?:\d{4,6}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d])(?![\w/)]|[.,]\d|-[A-Z\d]{1,3}\b)"
)
_CODE = (
    r"(?:\b(?!N[OR]|ID)[A-Z]{2} (?=\d{3}))?(?<![A-Z])(?:[A-Z]+[-/_])*[A-Z]*\d\w*(?:[-/.]\w+)*(?: \d{2,4}(?![\w./:,]))*"
)
_BREAK = re.compile(r"  +|\s[-–−·|•]\s|\s?[:：]\s?|\s(?=au capital)|\(?\b[A-Z]{0,2}\d{5,}.*?(?=  |$)")
_MARKS = " :：.,;#*=-–_"


class Candidate(NamedTuple):
    """`value` stands on line `at`, from `start` to `end`. It covers `lines` lines, and `end` may lie past the first."""

    value: str
    at: int
    start: int
    end: int
    lines: int = 1
    quantity: Quantity | None = None
    date: WrittenDate | None = None


def candidates(field: Field, lines: Sequence[Placed], reply: str = "") -> list[Candidate]:
    """A text of no particular shape is what follows the field's label, or what the model's `reply` was copied from."""
    texts = tuple(placed.line.text for placed in lines)
    if field.kind == "number":
        return amounts_in(texts)
    if field.shape == "currency":
        priced = [(one, one.quantity.unit) for one in amounts_in(texts) if one.quantity]
        return [one._replace(value=unit, quantity=None) for one, unit in priced if is_currency(unit)]
    find = {"date": _dates, "name": _names, "address": _addresses, "method": _methods}.get(field.shape, _after_label)
    is_patterned = field.pattern or field.shape == "code"
    found = [one for at in range(len(texts)) for one in (_matches if is_patterned else find)(field, texts, at)]
    if field.shape == "text" and not field.pattern:
        found += copied(reply, lines)
    return [one for one in dict.fromkeys(found) if one.value]


@lru_cache(64)
def amounts_in(texts: tuple[str, ...]) -> list[Candidate]:
    mark = decimal_mark(texts)
    found = [(at, one) for at, text in enumerate(texts) for one in find_quantities(text, mark)]
    # OCR may lose a decimal mark, and find it where the amount stands again.
    with_cents = {one.quantity.amount * 100: one.quantity.amount for _, one in found if is_money(one.quantity)}
    amounts = []
    for at, ((amount, unit), start, end) in found:
        if amount > 100 and amount % 100 and not amount.as_tuple().exponent and names_total(texts[at]):
            amount = with_cents.get(amount, amount)
        amounts.append(Candidate(texts[at][start:end], at, start, end, quantity=Quantity(amount, unit)))
    return amounts


def copied(reply: str, lines: Sequence[Placed]) -> list[Candidate]:
    """The page's own spelling of a reply, in whole words."""
    if (at := source_of(reply, [placed.line for placed in lines])) is None:
        return []
    text = " ".join(placed.line.text for placed in lines[at : at + _MOST_ADDRESS_LINES])
    match = fuzz.partial_ratio_alignment(
        reply, text, processor=lambda one: "".join(letter.lower()[0] for letter in one)
    )
    words = [word for word in re.finditer(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+[%)]?", text) if match]
    spans = [word.span() for word in words if match and word.end() > match.dest_start and word.start() < match.dest_end]
    return [_span(text, at, spans[0][0], spans[-1][1])] if spans else []


def is_prose(text: str) -> bool:
    return len(text.rpartition("  ")[2].split()) >= _PROSE_WORDS and sum(map(str.isalpha, text)) > 0.6 * len(text)


def pieces_of(text: str) -> list[tuple[int, int]]:
    """The start and end of each cell of a row."""
    return [piece.span() for piece in re.finditer(r"\S+(?: \S+)*", text)]


def _running_on(texts: Sequence[str], at: int) -> str:
    """In prose, a value may be broken over two lines."""
    return " ".join(texts[at : at + 1 + is_prose(texts[at])])


def _span(text: str, at: int, start: int, end: int) -> Candidate:
    value = text[start:end].lstrip(_MARKS)
    return Candidate(" ".join(value.rstrip(_MARKS.replace(".", "")).split()), at, end - len(value), end)


def _dates(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    for written in find_dates(text := _running_on(texts, at)):
        if written.start < len(texts[at]):
            yield Candidate(text[written.start : written.end], at, written.start, written.end, date=written)


def _matches(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    text = _running_on(texts, at)
    for written in find_dates(text):
        text = text[: written.start] + "|" * (written.end - written.start) + text[written.end :]
    for match in re.finditer(field.pattern or _CODE, text):
        start, end = match.span(match.lastindex or 0)
        if match.start() < len(texts[at]) and not re.fullmatch(r"\d+[.,]\d\d\d?", match[0]):
            yield Candidate(text[start:end], at, match.start(), end)


def _after_label(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    """What follows the field's label in its cell, or else the next cell, or the one below."""
    text, pieces = texts[at], pieces_of(texts[at])
    for place, (start, end) in enumerate(pieces):
        for label in labels_in(text[start:end], field.words):
            if field.like not in label.fields or is_prose(text):
                continue
            colon = re.match(r"(?i)[^:：\d]{0,12}[:：]| name\b", text[start + label.end : end])
            rest = _span(text, at, start + label.end + (colon.end() if colon else 0), end)
            beside = [one for piece in pieces[place + 1 :] if (one := _span(text, at, *piece)).value]
            below = [_span(row, at + 1, *piece) for row in texts[at + 1 : at + 2] for piece in pieces_of(row)]
            # Another label may follow in the same cell.
            yield rest._replace(value=re.split(r" [^\W\d]+ ?: ", rest.value)[0])
            yield from [] if rest.value else [*beside[:1], *below[place : place + 1]]


def _names(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    """Any few words near the top or after a label, and a company's name anywhere. It may go on from the line above."""
    text, edges = texts[at], [0, *(edge for one in _BREAK.finditer(texts[at]) for edge in one.span()), len(texts[at])]
    pieces = [_span(text, at, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    found = [one for one in pieces if at < 2 * HEAD or LEGAL_FORM.search(plain(one.value))]
    if (
        0 < at < HEAD
        and len(found) <= 2
        and found[0].value
        and _is_name(above := texts[at - 1])
        and not labels_in(above)
    ):
        joined = Candidate(f"{above} {found[0].value}", at - 1, 0, len(texts[at - 1]), 2)
        if LEGAL_FORM.search(words := plain(found[0].value)) and len(re.sub(rf"{_LEGAL}|\W", "", words)) < 4:
            return iter([joined])  # "(UK) Ltd" is no name by itself
        found.append(joined)
    if at < HEAD // 2 and len(text.split()) <= 3:  # large print has wide gaps
        found.append(_span(text, at, 0, len(text)))
    return (one for one in (*found, *_after_label(field, texts, at)) if _is_name(one.value))


def _is_name(text: str) -> bool:
    letters, is_short = sum(map(str.isalpha, text)), len(text.split()) <= _MOST_NAME_WORDS and "  " not in text
    is_wordy = letters >= (3 if text.isascii() else 2) and letters > 2 * sum(map(str.isdecimal, text))
    return is_short and is_wordy and 4 * max(map(text.count, text)) < max(len(text) * 2, 13)  # or it is a ruled line


def _addresses(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    """A cell with a number in it, and the next few cells below it, up to one that has a label."""
    for place, (start, end) in enumerate(pieces_of(texts[at])):
        parts = re.compile(r"(?:(?! [-–−·|•] |: ).)+(?: [-–−·|•] |: )").match(texts[at], start, end)
        if parts and len(parts[0]) > 4 and not re.search(r"\d", parts[0]):  # a name or a label comes first
            start = parts.end()
        cells = [_span(texts[at], at, start, end)]
        for row in texts[at + 1 : at + _MOST_ADDRESS_LINES]:
            cells += [_span(row, at, *piece) for piece in pieces_of(row)[: place + 1][-1:]]
        for count, cell in enumerate(cells, 1):
            if not is_address_line(cell.value) or (
                LEGAL_FORM.search(plain(cell.value)) and not re.search(r"\d", cell.value)
            ):
                break
            value = ", ".join(one.value.rstrip(".") for one in cells[:count])
            if re.search(r"\d", value) and re.search(r"[^\W\d]{3}", value):
                yield cells[0]._replace(value=value, lines=count)


@lru_cache(1024)
def is_address_line(text: str) -> bool:
    labels = [one for one in labels_in(text) if any(one.fields.values()) or (not one.start and one.end > 4)]
    marked = {name for label in labels for name in label.fields}
    is_other = re.search(r"@|www|\d[.,]\d\d\b|\d{7}|\d{3}[-. ]\d{4}\b(?<!\d{5}-\d{4})", text) or find_dates(text)
    return (
        bool(re.search(r"[^\W\d]{2}", text))
        and not is_other
        and marked <= {"cash", "card", "heading"}
        and ": " not in text[4:]
    )


def _methods(field: Field, texts: Sequence[str], at: int) -> Iterator[Candidate]:
    """A known way to pay, change, which implies cash, or whatever stands after the label or before an amount."""
    text, known = texts[at], []
    for start, end in pieces_of(text):
        for label in labels_in(text[start:end]):
            printed = _span(text, at, start + label.start, start + label.end)
            names = label.fields.keys() & {"card", "cash", "transfer", "cheque", "wallet", "change"}
            known += [
                printed._replace(value={"wallet": printed.value, "change": "cash"}.get(one, one)) for one in names
            ]
    yield from known
    unknown = list(_after_label(field, texts, at))
    if words := re.fullmatch(r"([^\W\d][^\d$€£]{2,24}?)\W*\d+[.,]\d\d\W*", text):
        unknown.append(_span(text, at, *words.span(1)))
    yield from (one for one in unknown if not known and _is_name(one.value) and not labels_in(one.value))
