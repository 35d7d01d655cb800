"""What speaks for and against each candidate: its label, its place, the bill's sums, and what the model said."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache

from ..engines.protocol import Written
from ..values.amounts import Quantity, read_quantity
from ..values.dates import find_dates
from ..values.units import in_measure, is_currency
from .candidates import LEGAL_FORM, POSTCODE, is_address_line
from .fields import Field, labels_in, named
from .grounding import plain, words_of
from .page import HEAD, Candidate, Page, is_prose, pieces_of

Signs = dict[str, float]  # most are 1 or missing

# A label reaches over a rate, as in "VAT 20% 1.50", but no further than another value.
_LABEL_ENDS = re.compile(r"  |\d[.,/]?\d(?![\d.,]* ?%)")
_REGISTERED = re.compile(
    r"\b(?:au capital|siege social|rcs|siret|hr[ab]|amtsgericht|registergericht|geschaftsfuhr\w+|vorstand|kvk|"
    r"reg(?:istere)?d (?:office|in)|registro mercantil|cap(?:itale)? soc\w*|krs)\b"
)
_STREET = re.compile(
    r"\b(?:st|street|rd|road|ave|avenue|lane|drive|blvd|way|\w*(?:strasse|str|weg|platz|straat|laan)|rue|via|calle|"
    r"avenida|rua|ul|jalan|jln|lot|level|suite|box)\b"
)
_SITE = re.compile(r"(?i)(?:www\.|//|@)([\w.-]+)")
_MOST_COUNTED = 60  # amounts
_BLOCK, _CLOSE_WORDS, _SPARSE = 5, 5, 6  # lines under a heading, words before a value in prose, lines on a page


def signs_of(field: Field, page: Page, found: Sequence[Candidate], reply: Written | None) -> list[Signs]:
    """For each candidate. There is no `reply` before the model is asked."""
    is_sparse, every = len(page.texts) < _SPARSE, []
    for one, own in zip(found, _on_the_page(field, page, tuple(found)), strict=True):
        said = _said(one, reply) if reply else {}
        signs = own | said | {f"{sign}, on a sparse page": strength * is_sparse for sign, strength in said.items()}
        signs["said, with no label"] = said.get("said surely", 0) * own["no label"]
        every.append({sign: float(strength) for sign, strength in signs.items() if strength})
    return every


@lru_cache(64)
def _on_the_page(field: Field, page: Page, found: tuple[Candidate, ...]) -> list[Signs]:
    labels = [label_signs(field, page, one) for one in found]
    labelled = [one for one, own in zip(found, labels, strict=True) if _is_labelled(own)]
    of_shape = {"name": _of_name, "address": _of_address, "method": _of_method}.get(field.shape, _of_text)
    every = []
    for one, own in zip(found, labels, strict=True):
        signs = own | (_of_amount if one.quantity else of_shape)(field, page, one)
        signs |= {"only one": len(found) == 1, "first": one == found[0], "among many": -math.log(len(found)) / 3}
        signs["on a sparse page"] = len(page.texts) < _SPARSE
        signs["no label"] = not any(sign.startswith(("label", "hint")) and "a line" not in sign for sign in own)
        if _is_labelled(own):
            signs["labelled first"], signs["labelled last"] = one == labelled[0], one == labelled[-1]
        signs["a larger is labelled"] = any(other.size > one.size for other in labelled)
        every.append(signs)
    return every


def signs_of_nothing(field: Field, page: Page, signs: Sequence[Signs], reply: Written | None) -> list[Signs]:
    """For the two outcomes that leave a cell empty: the value is not stated, or it is and could not be read."""
    marked = [label.fields.get(field.like) for text in page.texts for label in labels_in(text, field.words)]
    facts = {
        "always": True,
        "the page has the label": any(marked),
        "the reply is no candidate": reply is not None and not any("said" in one for one in signs),
        "the model was asked": reply is not None,
        "no total": not page.totals,
        "prose": 2 * sum(map(is_prose, page.texts)) > len(page.texts),
    }
    return [{f"{outcome}, {fact}": 1.0 for fact in facts if facts[fact]} for outcome in ("not stated", "unread")]


def label_signs(field: Field, page: Page, one: Candidate) -> Signs:
    """The label nearest before a value, or else the heading over it. Rows of a photograph may be out of step."""
    text, above = page.texts[one.at], page.row(row := one.at - 1)
    before, after = text[: one.start], text[one.end :].partition("  ")[0]
    signs: Signs = {}
    if is_prose(text) or (is_prose(above) and "  " not in text and not above.endswith(".")):
        words = f"{above} {before}".split()
        signs |= _marks(field, " ".join(words[-5 * _CLOSE_WORDS : -_CLOSE_WORDS]), "earlier") | {"in prose": True}
        before = " ".join(words[-_CLOSE_WORDS:])
    cells = [cell for cell in _LABEL_ENDS.split(before) if re.search(r"[^\W\d]|#", cell)]
    label = next((cell for cell in reversed(cells) if labels_in(cell, field.words)), "")
    signs |= _marks(field, label, "before")
    if _is_labelled(signs):
        signs["next to the label"] = not re.search(r"\w", re.sub(r"[\d.,]+ ?%", "", before.rpartition(label)[2]))
        signs["nothing but the label"] = _share_labelled(label, field) > 0.9
    while one.quantity and row > max(one.at - _BLOCK, 0) and _is_row_of_figures(above) and _is_row_of_figures(text):
        above = page.row(row := row - 1)
    headings = _cells_over(page, one, row, loosely=True)
    for heading in [] if _is_labelled(signs) or "rival before" in signs or "in prose" in signs else headings:
        is_row = len(pieces_of(above)) > 1
        has_own_words = bool(cells) and not is_row
        is_far = has_own_words or re.search(r"\d\d(?![\d.,]* ?%)", heading)
        signs |= _marks(field, heading, "a line up" if is_far else "over" if is_row else "above")
    if field.shape == "money" and not _is_labelled(signs):
        signs |= _marks(field, page.row(one.at - 1), "a line up") | _marks(field, page.row(one.at + 1), "a line down")
    return signs | _marks(field, " ".join(after.split()[:4]), "after")


def _is_row_of_figures(text: str) -> bool:
    return "  " in text and all(map(is_currency, re.findall(r"[^\W\d]{3,}", text)))


def _is_labelled(signs: Signs) -> bool:
    return "label before" in signs or "hint before" in signs or "label above" in signs


@lru_cache(4096)
def _marks(field: Field, text: str, where: str) -> Signs:
    """Whether a text has the field's label, a hint of it, or another field's label."""
    labels = labels_in(text, field.words)
    own = [label for label in labels if field.like in label.fields]
    rivals = {
        name
        for label in labels
        for name, is_full in label.fields.items()
        if is_full and not any(one.start < label.end and label.start < one.end for one in own)
    }
    if not own:
        is_rival = any(named(name).shape and named(name).kind == field.kind for name in rivals)
        return {f"{'rival' if is_rival else 'unrelated label'} {where}": 1.0} if rivals else {}
    if any(not named(name).broad and named(name).kind == field.kind for name in rivals - {"heading"}):
        return {f"shared label {where}": 1.0}
    return {f"{'label' if any(label.fields[field.like] for label in own) else 'hint'} {where}": 1.0}


def _cells_over(page: Page, one: Candidate, row: int, loosely: bool = False) -> list[str]:
    place = one.end - 1 if one.quantity else one.start  # a currency may have a cell of its own
    return [page.texts[row][start:end] for start, end in page.column(one.at, place, row, loosely)]


@lru_cache(1024)
def _share_labelled(text: str, field: Field) -> float:
    covered = {at for label in labels_in(text, field.words) for at in range(label.start, label.end)}
    letters = [at in covered for at, letter in enumerate(text) if letter.isalpha()]
    return sum(letters) / max(len(letters), 1)


def _said(one: Candidate, reply: Written) -> Signs:
    if one.quantity:
        said = _amount_in(reply.text)
        # The model may lose the decimal mark, or what follows it.
        is_same, is_near = said == one.size, _digits(said) == _digits(one.size) or said == int(one.size)
    elif one.date:
        is_same, is_near = any(set(day.readings) & set(one.date.readings) for day in find_dates(reply.text)), False
    else:
        shorter, longer = sorted((_letters(one.value), _letters(reply.text)), key=len)
        is_same, is_near = shorter == longer != "", len(shorter) > 3 and shorter in longer
    return {"said": 1.0, "said surely": reply.certainty} if is_same else {"nearly said": is_near}


@lru_cache(16)
def _amount_in(reply: str) -> Decimal:
    return abs(said.amount) if (said := read_quantity(reply)) else Decimal("NaN")


def _digits(amount: Decimal) -> str:
    return str(amount).replace(".", "").strip("0")


@lru_cache(1024)
def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, "".join(words_of(text))))


def _of_amount(field: Field, page: Page, one: Candidate) -> Signs:
    amount, unit = one.quantity or Quantity(Decimal(0))
    row = page.rows[one.at]
    wanted = "%" if field.shape == "rate" else field.unit
    fits = unit == wanted != "" or bool(wanted and unit and in_measure(amount, unit, wanted) is not None)
    prices = sum(other.is_price for other in page.amounts[:_MOST_COUNTED])
    misfits = not fits and unit != "" and bool(wanted or (field.shape == "money" and prices and not one.is_price))
    played = page.parts.get(abs(amount), ()) if field.shape == "money" and unit != "%" else ()
    is_below_subtotal = "label " in _marks(named("subtotal"), page.row(one.at - 1), "")
    return dict.fromkeys(played, 1.0) | {
        "a price": one.is_price,
        "no price, among prices": not one.is_price and prices > 2,
        "the unit fits": fits,
        "another unit": misfits,
        "a rate": unit == "%" != wanted,
        "gives the rate": "at the rate" in played and any(other.value.endswith("%") for other in row),
        "leads to the total": "tax" in played and is_below_subtotal and one.at + 1 in dict(page.totals),
        "zero": not amount,
        "negative": amount < 0,
        "last on its line": one == row[-1],
        "in a row of prices": sum(other.is_price for other in row) > 1,
        "more than a third of the total": 3 * abs(amount) > max((total for _, total in page.totals), default=math.inf),
    }


def _of_text(field: Field, page: Page, one: Candidate) -> Signs:
    again = sum(one.value in text for text in page.texts) > 1
    signs: Signs = {"repeated": again, "near the top": one.at < 2 * HEAD, "short": len(one.value) < 3}
    signs |= {"is a label": _share_labelled(one.value, field) > 0.6, "long": len(one.value) > 7}
    signs["far down"] = math.log1p(one.at) / 4
    signs["has a country's code"] = bool(re.match(r"[A-Z]{2,3}[ -]?\d[\d .]{6}", one.value))
    signs["words follow"] = bool(re.match(r" [A-Z][a-z]{2}", page.texts[one.at][one.end :])) and one.value.isdecimal()
    signs["in groups"] = len(re.findall(r"\d{2,}", one.value)) > 2
    signs["a date or a price"] = not one.date and bool(re.fullmatch(r"\D{0,3}\d+[.,/-]\d\d\b[\W\d]*", one.value))
    return {**signs, **dict.fromkeys(_blocks(field, page, one) if field.shape == "code" else (), 1.0)}


def _blocks(field: Field, page: Page, one: Candidate) -> Iterator[str]:
    """Whose part of the page it stands in, by the nearest label such as "Bill to". An address ends that part."""
    where = "in"
    for at in range(one.at, max(one.at - _BLOCK, -1), -1):
        text = page.texts[one.at]
        cells = _cells_over(page, one, at) if at < one.at else [text[: one.start].split("  ")[-1]]
        firsts = (label for cell in cells for label in labels_in(cell.partition(":")[0])[:1])
        if parties := {named(name).party for label in firsts for name in label.fields if label.fields[name]} - {""}:
            yield from (
                f"{where} {'its' if party == (field.party or 'seller') else 'another'} part" for party in parties
            )
            return
        where = "past" if at < one.at and any(map(POSTCODE.search, cells)) else where


def _of_name(field: Field, page: Page, one: Candidate) -> Signs:
    words, text, last = plain(one.value), page.texts[one.at], one.at + one.lines - 1
    bare = _letters(LEGAL_FORM.sub("", LEGAL_FORM.sub("", words)))
    sites = _letters(" ".join(site for row in page.texts for site in _SITE.findall(row)))
    introduction = text[: one.start] or page.row(one.at - 1)
    companies = {at for at, row in enumerate(page.texts[:HEAD]) if LEGAL_FORM.search(plain(row))}
    is_company, has_words = bool(LEGAL_FORM.search(words)), _have_words(page.texts[: one.at], field)
    of_issuer: Signs = {
        "the only company, at the top": is_company and companies <= {last} and one.at <= HEAD // 2,
        "a company at the foot": is_company and one.at >= max(len(page.texts) - _BLOCK, HEAD),
        "registered": is_company and any(_REGISTERED.search(plain(row)) for row in page.texts[one.at : one.at + 3]),
        "return address": not one.start and bool(re.search(r"\s[-–·|•]\s.*\d.*\s[-–·|•]\s.*\d{4}", text)),
        "has a site": len(bare) > 3 and bare[:8] in sites,
    }
    return {
        **(of_issuer if field.party == "seller" else {}),
        **dict.fromkeys(_blocks(field, page, one), 1.0),
        "a company": is_company,
        "declared": _is_labelled(label_signs(field, page, one)) and introduction.rstrip().endswith((":", "：")),
        "starts a company's name": not is_company
        and any(_letters(page.texts[at]).startswith(bare) for at in companies),
        "the first words": not has_words,
        "the second words": has_words == 1,
        "far down": math.log1p(min(has_words, 2 * HEAD)),
        "repeated": len(bare) > 3 and sum(bare in _letters(row) for row in page.texts) > 1,
        "above an address": bool(re.search(r"\d", page.row(last + 1))) and is_address_line(page.row(last + 1)),
        "like an address": bool(_STREET.search(words) or POSTCODE.search(one.value)),
        "has digits": bool(re.search(r"\d", words)),
        "is a label": _share_labelled(one.value, field) > 0.45,
        "has a heading's word": any(
            label.fields.keys() & {"invoice number", "heading"} for label in labels_in(one.value)
        ),
        "beside a price": any(other.is_price for other in page.rows.get(one.at, [])),
        "before a colon": text[one.end :].lstrip()[:1] in (":", "："),
        "lower case": one.value.islower(),
        "two lines": one.lines > 1,
    }


def _have_words(texts: Iterable[str], field: Field) -> int:
    return sum(bool(re.search(r"[^\W\d]{3}", text)) and _share_labelled(text, field) < 0.5 for text in texts)


def _of_address(field: Field, page: Page, one: Candidate) -> Signs:
    first = plain(page.texts[one.at][one.start : one.end])
    above, below = ("".join(_cells_over(page, one, at)[:1]) for at in (one.at - 1, one.at + one.lines))
    return dict.fromkeys(_blocks(field, page, one), 1.0) | {
        "starts with a street": bool(_STREET.search(first)),
        "starts with a number": bool(re.search(r"\d", first)),
        "has a postcode": bool(POSTCODE.search(one.value[6:])),
        "ends with a postcode": bool(POSTCODE.search(one.value[6:][-30:])),
        "cut at the start": is_address_line(above) and bool(re.search(r"\d", above) or _STREET.search(plain(above))),
        "cut at the end": is_address_line(below),
        "cut before a postcode": is_address_line(below) and bool(POSTCODE.search(below)),
        "runs past a postcode": bool(POSTCODE.search(one.value[6:].rpartition(", ")[0].rpartition(", ")[0])),
        "far down": math.log1p(min(one.at, 2 * HEAD)),
    }


def _of_method(field: Field, page: Page, one: Candidate) -> Signs:
    text, prices = page.texts[one.at], page.prices(one.at)
    marked = {name for label in labels_in(text[one.start : one.end]) for name in label.fields}
    totals = [amount for at, amount in page.totals if at <= one.at]
    cell = next(text[start:end] for start, end in pieces_of(text) if end > one.start)
    return {
        "a known way": bool(marked),
        "in a sentence": _share_labelled(cell, field) < 0.6 and len(cell.split()) > 3,
        "change": "change" in marked,
        "zero": bool(prices) and not prices[-1],
        "the amount is the total": bool(prices) and prices[-1] in totals,
        "below the total": bool(totals),
        "above the total": not totals and bool(page.totals),
        "is a label": _share_labelled(re.sub(r"(?i)x{3,}", "", cell), field) > 0.8,
        "masked number": bool(re.search(r"(?i)[x*•#]{4,} ?\d{4}\b", text)),
    }
