"""Everything on a page that has the shape of a field's value."""

import re
from collections.abc import Iterator
from functools import lru_cache

from rapidfuzz import fuzz

from ..values.dates import find_dates
from ..values.names import LEGAL_FORMS
from ..values.units import is_currency, read_currency
from .fields import Field, labels_in
from .grounding import plain, source_of
from .page import HEAD, Candidate, Page, is_prose, pieces_of

_MOST_NAME_WORDS, _MOST_ADDRESS_LINES = 8, 5
_WIDEST_GAP = 1.5  # between the lines of an address, in their heights
_LEGAL = rf"\b(?:{LEGAL_FORMS}|enterprise)\b"
LEGAL_FORM = re.compile(rf"(?<!\d ){_LEGAL}(?=.{{0,8}}$)")  # it ends a name, where "2 kg" or "ab 10 Uhr" does not
POSTCODE = re.compile(
    r"(?<![\w/#(])(?<!\d[.,])(?:\d{4,6}|\d{2,5}-\d{3}(?= [^\W\d])|\d{3} \d\d(?= [^\W\d])"
    r"|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z][A-Z\d])(?![\w/)]|[.,]\d|-[A-Z\d]{1,3}\b)"
)
_CODE = (
    r"(?:\b(?!N[OR]|ID)[A-Z]{2} (?=\d{3}|\d+/))?(?<![A-Z])(?:[A-Z]+[-/_])*[A-Z]*\d\w*(?:[-/.]\w+)*"
    r"(?: [A-Z]{0,2}\d{2,4}(?![\w./:,]))*"
)
_BREAK = re.compile(r"  +|\s[-–−·|•]\s|\s?[:：]\s?|\s(?=au capital)|(?:\([^()]*?)?\b[A-Z]{0,2}\d{5,}.*?(?=  |$)")
_PART = re.compile(r"(\D{3,}?)( [-–−·|•] |: |, )")
_MARKS = " :：.,;#*=-–_"


def candidates(field: Field, page: Page, reply: str = "") -> list[Candidate]:
    """A text of no particular shape is what follows the field's label, or what the model's `reply` was copied from."""
    if field.kind == "number":
        return page.amounts
    if field.shape == "currency":
        priced = [(one, one.quantity.unit) for one in page.amounts if one.quantity]
        stated = [one for at in range(len(page.texts)) for one in _after_label(field, page, at)]
        priced += [(one, read_currency(one.value) or "") for one in stated]
        return [one._replace(value=unit, quantity=None) for one, unit in priced if is_currency(unit)]
    finders = {"date": _dates, "name": _names, "address": _addresses, "method": _methods, "code": _matches}
    find = _matches if field.pattern else finders.get(field.shape, _after_label)
    found = [one for at in range(len(page.texts)) for one in find(field, page, at)]
    if find is _after_label:
        found += copied(reply, page)
    return [one for one in dict.fromkeys(found) if one.value]


def copied(reply: str, page: Page) -> list[Candidate]:
    """The page's own spelling of a reply, in whole words."""
    if (at := source_of(reply, [placed.line for placed in page.lines])) is None:
        return []
    text = " ".join(page.texts[at : at + _MOST_ADDRESS_LINES])
    match = fuzz.partial_ratio_alignment(
        reply, text, processor=lambda one: "".join(letter.lower()[0] for letter in one)
    )
    words = [word for word in re.finditer(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+[%)]?", text) if match]
    spans = [word.span() for word in words if match and word.end() > match.dest_start and word.start() < match.dest_end]
    return [_span(text, at, spans[0][0], spans[-1][1])] if spans else []


def _running_on(page: Page, at: int) -> str:
    """In prose, a value may be broken over two lines."""
    return " ".join(page.texts[at : at + 1 + is_prose(page.texts[at])])


def _span(text: str, at: int, start: int, end: int) -> Candidate:
    value = text[start:end].lstrip(_MARKS)
    return Candidate(" ".join(value.rstrip(_MARKS.replace(".", "")).split()), at, end - len(value), end)


def _dates(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    for written in find_dates(text := _running_on(page, at)):
        if written.start < len(page.texts[at]):
            yield Candidate(text[written.start : written.end], at, written.start, written.end, date=written)


def _matches(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    text = _running_on(page, at)
    for written in find_dates(text):
        if not re.search(r"\b[A-Z]{2}[ /]$", text[: written.start]):  # as in "FV 12/04/2024"
            text = text[: written.start] + "|" * (written.end - written.start) + text[written.end :]
    for match in re.finditer(field.pattern or _CODE, text):
        start, end = match.span(match.lastindex or 0)
        if match.start() < len(page.texts[at]) and not re.fullmatch(r"\d+[.,]\d\d\d?", match[0]):
            yield Candidate(text[start:end], at, match.start(), end)


def _after_label(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    """What follows the field's label in its cell, or else the next cell, or the one below.

    The same word within a sentence or a name is no label, unless a colon follows.
    """
    text, pieces = page.texts[at], pieces_of(page.texts[at])
    is_running_text = any(is_prose(page.row(row)) for row in ([at] if field.name else [at - 1, at, at + 1]))
    for place, (start, end) in enumerate(pieces):
        for label in labels_in(text[start:end], field.words):
            colon = re.match(r"(?i)[^:：\d]{0,12}[:：]| name\b", text[start + label.end : end])
            is_named = (colon and ":" in colon[0]) or not (is_running_text or (label.start and not field.name))
            if field.like not in label.fields or not is_named:
                continue
            rest = _span(text, at, start + label.end + (colon.end() if colon else 0), end)
            beside = [one for piece in pieces[place + 1 :] if (one := _span(text, at, *piece)).value]
            below = [_span(page.row(at + 1), at + 1, *piece) for piece in page.column(at, start, at + 1, True)]
            # Another label may follow in the same cell.
            yield rest._replace(value=re.split(r" [^\W\d]+ ?: ", rest.value)[0])
            yield from [] if rest.value else [*beside[:1], *below[:1]]


def _names(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    """Any few words near the top or after a label, and a company's name anywhere. It may go on from the line above."""
    text, above = page.texts[at], page.row(at - 1)
    edges = [0, *(edge for one in _BREAK.finditer(text) for edge in one.span()), len(text)]
    pieces = [_span(text, at, start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    found = [one for one in pieces if at < 2 * HEAD or LEGAL_FORM.search(plain(one.value))]
    if at < HEAD // 2 and len(text.split()) <= 3:  # large print has wide gaps
        found.append(_span(text, at, 0, len(text)))
    if at + 1 < HEAD and "  " not in text and _ends_a_name(_BREAK.split(page.row(at + 1))[0]):
        found = []
    # A piece that ends inside a bracket, as in "(Reg: 7)", starts a remark.
    goes_on = len(pieces) <= 2 and pieces[0].value and not re.search(r"\([^)]*$", pieces[0].value)
    if at < HEAD and goes_on and _is_name(above) and not labels_in(above):
        found.append(Candidate(f"{above} {pieces[0].value}", at - 1, 0, len(above), 2))
    found += _after_label(field, page, at)
    return (one for one in found if _is_name(one.value) and not _ends_a_name(one.value))


def _ends_a_name(text: str) -> bool:
    """Such as "GmbH" or "(UK) Ltd", which is no name by itself."""
    rest = plain(re.sub(r"\(.{1,4}\)", "", text))
    return bool(re.search(_LEGAL, rest)) and not re.sub(_LEGAL, "", rest).strip()


def _is_name(text: str) -> bool:
    letters, is_short = sum(map(str.isalpha, text)), len(text.split()) <= _MOST_NAME_WORDS and "  " not in text
    is_wordy = letters >= (3 if text.isascii() else 2) and letters > 2 * sum(map(str.isdecimal, text))
    return is_short and is_wordy and 4 * max(map(text.count, text)) < max(len(text) * 2, 13)  # or it is a ruled line


def _addresses(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    """A cell with a number in it, and the next few cells below it, up to one that has a label."""
    for start, end in pieces_of(text := page.texts[at]):
        while (part := _PART.match(text, start, end)) and (part[2] != ", " or LEGAL_FORM.search(plain(part[1]))):
            start = part.end()  # a name or a label comes first
        cells = [_span(text, at, start, end)]
        for row in range(at + 1, min(at + _MOST_ADDRESS_LINES, len(page.texts))):
            upper, lower = page.lines[cells[-1].at].line.box, page.lines[row].line.box
            if lower[1] - upper[3] < _WIDEST_GAP * (upper[3] - upper[1]):
                cells += [_span(page.texts[row], row, *piece) for piece in page.column(at, start, row)[:1]]
        for count, cell in enumerate(cells, 1):
            is_name = LEGAL_FORM.search(plain(cell.value)) and not re.search(r"\d", cell.value)
            if is_name or not is_address_line(cell.value):
                break
            value = ", ".join(one.value.rstrip(".") for one in cells[:count])
            if re.search(r"\d", value) and re.search(r"[^\W\d]{3}", value):
                yield cells[0]._replace(value=value, lines=cell.at - at + 1)


@lru_cache(1024)
def is_address_line(text: str) -> bool:
    labels = [one for one in labels_in(text) if any(one.fields.values()) or (not one.start and one.end > 4)]
    marked = {name for label in labels for name in label.fields}
    is_other = re.search(r"[@%]|www|\d[.,]\d\d\b|\d{7}|\d{3}[-. ]\d{4}\b(?<!\d{5}-\d{4})", text) or find_dates(text)
    return (
        bool(re.search(r"[^\W\d]{2}", text))
        and not is_other
        and marked <= {"cash", "card", "heading"}
        and ": " not in text[4:]
    )


def _methods(field: Field, page: Page, at: int) -> Iterator[Candidate]:
    """A known way to pay, change, which implies cash, or whatever stands after the label or before an amount."""
    text, known = page.texts[at], []
    for start, end in pieces_of(text):
        for label in labels_in(text[start:end]):
            printed = _span(text, at, start + label.start, start + label.end)
            names = label.fields.keys() & {"card", "cash", "transfer", "cheque", "wallet", "change"}
            known += [
                printed._replace(value={"wallet": printed.value, "change": "cash"}.get(one, one)) for one in names
            ]
    yield from known
    unknown = list(_after_label(field, page, at))
    if words := re.fullmatch(r"([^\W\d][^\d$€£]{2,24}?)\W*\d+[.,]\d\d\W*", text):
        unknown.append(_span(text, at, *words.span(1)))
    yield from (one for one in unknown if not known and _is_name(one.value) and not labels_in(one.value))
