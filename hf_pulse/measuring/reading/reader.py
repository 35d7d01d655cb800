"""Reading a value from a file: from its text where it has one, and else from its pixels."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from tqdm.auto import tqdm

from ..engines.protocol import Engine, Excerpt, Index, Subject, Written
from ..plans.checks import Check
from ..sources.lines import LEAST_LINES, Line, around, has_unread_print, widened
from ..sources.texts import Pages
from ..values.amounts import read_quantity
from ..values.dates import find_dates
from .choice import chosen, heeds_a_reply, pointed_out
from .fields import Field, field_for, search_words
from .grounding import holds_words
from .measurement import Measurement, Unit, unread
from .page import HEAD, Page
from .passages import Placed, in_reading_order, ranked_passages, taken_within, text_of

_ROOM, _SEARCHED = 2400, 12_000  # characters that the model reads at once, and that hold the candidates
_LEAST_READ = 3  # lines; with fewer, the model is shown the picture
_MOST_LOOKED_AT = 3  # pages of one document
_SETTLED = 0.9  # on the labelled receipts, no reply changed a value that was already this certain
_ISSUER = "What is the name of the company?"
_BRIEFLY = "Give a very brief answer."

Presence = Callable[[Sequence[Unit]], list[float]]


class Reader:
    """budget: the most tokens in a value. detail: as in `PulseFocusConfig`. index: None where there is none."""

    def __init__(
        self, engine: Engine, pages: Pages, budget: int, detail: str, progress: bool = False, index: Index | None = None
    ) -> None:
        self.engine, self.pages, self.budget, self.detail, self.progress = engine, pages, budget, detail, progress
        self.index = index
        self.cut_short: set[int] = set()  # images with a text that the budget ended
        self._lines, self._page = lru_cache(64)(pages.lines), lru_cache(64)(Page)

    def lines(self, number: int) -> list[Line]:
        return [] if self.detail == "low" else self._lines(number)

    def texts(self, numbers: Sequence[int]) -> dict[int, list[Line]]:
        """Of the pages that can be read."""
        waiting = tqdm(numbers, "Reading", unit="page", disable=not self.progress, leave=False, delay=2)
        texts = {number: self.lines(number) for number in waiting}
        return {number: lines for number, lines in texts.items() if number not in self.pages.skipped}

    def readable(self, numbers: Sequence[int]) -> list[int]:
        return [number for chunk in self.engine.chunks(numbers, (), lambda _: None) for number in chunk]

    def pictures(self, numbers: Sequence[int]) -> Sequence[Subject]:
        return [Excerpt(number=number) for number in numbers] if self.detail == "high" else numbers

    def closely(self, number: int, text: str = "") -> Excerpt:
        """Without a scan's empty margins."""
        lines = self.lines(number)
        box = widened(around(line.box for line in lines), 0.04) if len(lines) >= 2 * LEAST_LINES else None
        is_slip = box is not None and (box[2] - box[0]) * (box[3] - box[1]) < 0.4
        return Excerpt(text, number, box if is_slip else None)

    def check(self, check: Check, numbers: Sequence[int]) -> list[float]:
        """The logit for each picture. One that turns out to be unreadable gets 0."""
        if not check.with_text:
            return self.engine.check(check.question, self.pictures(numbers))
        pages = {one: self._with_text(check, one) for one in numbers if len(self.lines(one)) >= LEAST_LINES}
        logits = dict(zip(pages, self.engine.check(check.question, list(pages.values())) if pages else (), strict=True))
        others = [number for number in numbers if number not in pages and number not in self.pages.skipped]
        for chunk in self.engine.chunks(others, [check.question], lambda _: None) if others else ():
            logits |= zip(chunk, self.engine.check(check.question, self.pictures(chunk)), strict=True)
        return [logits.get(number, 0.0) for number in numbers]

    def _with_text(self, check: Check, number: int) -> Excerpt:
        """At the size of a check, print cannot be read from the picture."""
        text = text_of(self._excerpt(field_for(check.question, "text"), (number,), _ROOM))
        if self._needs_picture(number):
            return self.closely(number, text)
        return Excerpt(text, page=number) if self.detail == "text" else Excerpt(text, number, is_close=False)

    def _needs_picture(self, number: int) -> bool:
        """Beside its text. OCR does not know every script."""
        return self.detail == "high" or (self.detail != "text" and has_unread_print(self.lines(number)))

    def ask(self, question: str, subjects: Sequence[Subject], numbers: Sequence[int]) -> list[Written]:
        replies = self.engine.read(f"{question} {_BRIEFLY}", subjects, self.budget) if subjects else []
        self.cut_short.update(number for number, reply in zip(numbers, replies, strict=True) if not reply.ended)
        return replies

    def glance(self, question: str, numbers: Sequence[int]) -> list[Measurement]:
        """The model's own words about each picture."""
        replies = self.ask(question, self.pictures(numbers), numbers)
        return [_as_seen("text", reply)._replace(page=number) for number, reply in zip(numbers, replies, strict=True)]

    def read(self, check: Check, units: Sequence[Unit], present: Presence | None) -> list[Measurement]:
        """present: the chance that each has such a value at all. It is asked only where the text leaves that open."""
        field = field_for(check.question, check.kind)
        pages = {unit: self.page(field, unit) for unit in units}
        least = 1 if self.detail == "text" else _LEAST_READ
        found = self._from_text(check, field, {unit: page for unit, page in pages.items() if len(page.lines) >= least})
        rest = [unit for unit in units if unit not in found or _is_for_the_eye(field, pages[unit], found[unit])]
        if self.detail == "text" or (field.shape == "method" and self.detail != "low"):
            return [_as_typed(check, found.get(unit) or chosen(field, pages[unit], None)) for unit in units]
        for unit, chance in zip(rest, present(rest) if present else [1.0] * len(rest), strict=True):
            if chance <= 0.5:
                found[unit] = Measurement(None, "", 1 - chance, absent=True)
            elif _can_be_judged(field):
                found.pop(unit, None)
        found |= self._from_pixels(check, field, {unit: pages[unit] for unit in rest if unit not in found})
        return [_as_typed(check, found[unit]) for unit in units]

    def page(self, field: Field, unit: Unit) -> Page:
        """The lines among which a document's value is looked for."""
        return self._page(tuple(self._excerpt(field, unit, _SEARCHED)))

    def replies(self, check: Check, field: Field, units: Sequence[Unit]) -> list[Written]:
        """What the model reads from each document's text. A small one finds the issuer best in the first lines."""
        is_issuer = field.name == "seller"
        texts = [self._excerpt(field, unit, _ROOM)[: HEAD if is_issuer else None] for unit in units]
        subjects = [
            self.closely(page, text) if self._needs_picture(page) else Excerpt(text, page=page)
            for page, text in ((lines[0].page, text_of(lines)) for lines in texts)
        ]
        question = f"{_ISSUER if is_issuer else check.question} {_BRIEFLY}"
        return self.engine.read(question, subjects, self.budget) if subjects else []

    def _excerpt(self, field: Field, unit: Unit, room: int) -> list[Placed]:
        """All of a short document. Of a long one, its start and the passages that have the field's labels."""
        pages = {number: self.lines(number) for number in unit}
        lines = [Placed(number, line) for number, own in pages.items() for line in own]
        if field.party:
            lines = [one for one in lines if one.page == lines[0].page]
        if len(text_of(lines)) <= room or field.party:
            return lines if room > _ROOM else lines[: text_of(lines)[:room].count("\n") + 1]
        best = ranked_passages(pages, search_words(field))
        taken = taken_within([*best[:2], lines[: 2 * HEAD], *best[2:], lines[-2 * HEAD :]], room)
        return sorted(
            in_reading_order([[one] for passage in taken for one in passage], pages), key=lambda one: one.page
        )

    def _from_text(self, check: Check, field: Field, pages: Mapping[Unit, Page]) -> dict[Unit, Measurement]:
        found = {unit: chosen(field, page, None) for unit, page in pages.items()}
        unread_print = {unit for unit in pages if has_unread_print(self.lines(unit[0]))}
        asked = [unit for unit in pages if unit in unread_print or _is_open(field, pages[unit], found[unit])]
        for unit, reply in zip(asked, self.replies(check, field, asked), strict=True):
            found[unit] = chosen(field, pages[unit], reply)
            if found[unit].value is None and _has_no_label(check, field):
                found[unit] = pointed_out(field, pages[unit], reply) or found[unit]
            if unit in unread_print and (field.kind == "text" or found[unit].value is None):
                found[unit] = _in_unread_print(field, reply, found[unit])._replace(page=unit[0])
            if not reply.ended and found[unit].value == reply.text:
                self.cut_short.add(unit[0])
        return found

    def _from_pixels(self, check: Check, field: Field, pages: Mapping[Unit, Page]) -> dict[Unit, Measurement]:
        """A document has the reply to its surest page. Where the picture has text, a value has to stand in it."""
        looked_at = {unit: unit[:_MOST_LOOKED_AT] for unit in pages}
        numbers = [number for own in looked_at.values() for number in own]
        replies = dict(zip(numbers, self.ask(check.question, self.pictures(numbers), numbers), strict=True))
        found = {}
        for unit, page in pages.items():
            seen = [_as_seen(check.kind, replies[number])._replace(page=number) for number in looked_at[unit]]
            found[unit] = surest = max(seen, key=lambda one: one.certainty)
            read = chosen(field, page, replies[surest.page or unit[0]]) if page.lines else None
            if read is None or (_can_be_judged(field) and not _is_sure(read)):
                continue
            note = f"the model read {surest.shown!r}, which does not stand in the picture's text"
            is_off_the_page = (
                read.value is None and surest.value is not None and not holds_words(surest.shown, text_of(page.lines))
            )
            found[unit] = unread(note, surest.shown) if is_off_the_page else read
        return found


def _is_sure(read: Measurement) -> bool:
    return read.value is not None and not read.is_doubtful


def _is_open(field: Field, page: Page, read: Measurement) -> bool:
    return (read.certainty < _SETTLED or read.absent) and heeds_a_reply(field, page)


def _has_no_label(check: Check, field: Field) -> bool:
    """A page would label its "project", but not the answer to "What was bought?", so a missing label says nothing."""
    return not field.name and field.shape == "text" and not check.question.lower().startswith("what is the ")


def _can_be_judged(field: Field) -> bool:
    """A colour or a logo can be seen in a photograph, and need not be written there."""
    return field.shape in ("text", "name") and not field.pattern


def _is_for_the_eye(field: Field, page: Page, read: Measurement) -> bool:
    """A photograph of a street has a few lines of text too, which need not bear on the question."""
    is_document = page.totals or len(page.lines) >= 2 * LEAST_LINES or len(text_of(page.lines)) > _ROOM // 8
    return not is_document and not _is_sure(read)


def _in_unread_print(field: Field, reply: Written, read: Measurement) -> Measurement:
    """Where OCR lacks the script, the text has only digits to check the model by, and no label to be missed."""
    if _can_be_judged(field) and reply.text and reply.text != read.shown:
        return _as_seen("text", reply)
    return read if read.value is not None else unread("OCR cannot read the script of its labels", reply.text)


def _as_typed(check: Check, read: Measurement) -> Measurement:
    """A text column has an amount as text, and a number that a text holds can be compared."""
    if check.kind != "text" or read.value is None:
        return read
    return read._replace(value=read.shown, quantity=read.quantity or read_quantity(read.shown))


def _as_seen(kind: str, reply: Written) -> Measurement:
    text, certainty, _ = reply
    quantity = read_quantity(text)
    if kind == "text":
        return Measurement(text or None, text, certainty, quantity, is_estimate=True)
    if kind == "number" and quantity:
        return Measurement(float(quantity.amount), text, certainty, quantity)
    for written in find_dates(text)[:1] if kind == "date" else ():
        return Measurement(day := written.readings[0].isoformat(), day, certainty, date=written)
    return unread(f"no {kind} could be read", text)
