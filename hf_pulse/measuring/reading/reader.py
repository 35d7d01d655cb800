"""Reading a value from a file: from its text where it has one, and else from its pixels."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from tqdm.auto import tqdm

from ..engines.protocol import Engine, Excerpt, Index, Subject, Written
from ..plans.checks import Check
from ..sources.lines import LEAST_LINES, Line, around, widened
from ..sources.texts import Pages
from ..values.amounts import read_quantity
from ..values.dates import find_dates
from . import entries, fields, issuer, values
from .measurement import Measurement, Unit, unread
from .passages import Placed, in_reading_order, ranked_passages, taken_within, text_of

_ROOM = 2400  # characters that are read at once
# The lines that make a picture a document. A photograph of a street has a few, and is asked about other things.
_LEAST_LINES = {"number": 3, "date": 3, "text": LEAST_LINES}
_MOST_LOOKED_AT = 3  # pages of one document
_ONLY_SEEN = 0.45  # the most certainty for a number that the page's text does not have

Presence = Callable[[Sequence[Unit]], list[float]]


class Reader:
    """budget: the most tokens in a value. detail: as in `PulseFocusConfig`. index: None where there is none."""

    def __init__(
        self, engine: Engine, pages: Pages, budget: int, detail: str, progress: bool = False, index: Index | None = None
    ) -> None:
        self.engine, self.pages, self.budget, self.detail, self.progress = engine, pages, budget, detail, progress
        self.index = index
        self.cut_short: set[int] = set()  # images with a text that the budget ended
        self._lines = lru_cache(64)(pages.lines)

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
        box = widened(around(line.box for line in lines), 0.04) if len(lines) >= 2 * _LEAST_LINES["text"] else None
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
        text = text_of(self._excerpt(check, (number,)))
        if self.detail == "high":
            return self.closely(number, text)
        return Excerpt(text) if self.detail == "text" else Excerpt(text, number, is_close=False)

    def ask(self, question: str, subjects: Sequence[Subject], numbers: Sequence[int]) -> list[Written]:
        replies = self.engine.read(f"{question} Give a very brief answer.", subjects, self.budget) if subjects else []
        self.cut_short.update(number for number, reply in zip(numbers, replies, strict=True) if not reply.ended)
        return replies

    def glance(self, question: str, numbers: Sequence[int]) -> list[Measurement]:
        """The model's own words about each picture."""
        replies = self.ask(question, self.pictures(numbers), numbers)
        return [_as_seen("text", reply)._replace(page=number) for number, reply in zip(numbers, replies, strict=True)]

    def read(self, check: Check, units: Sequence[Unit], present: Presence | None) -> list[Measurement]:
        """present: the chance that each has such a value at all. It is asked only where the text leaves that open."""
        texts = {unit: self._excerpt(check, unit) for unit in units}
        if _is_payment(check) and self.detail != "low":
            return [entries.payment_in(texts[unit]) for unit in units]
        least = 1 if self.detail == "text" else _LEAST_LINES[check.kind]
        found = self._from_text(check, {unit: lines for unit, lines in texts.items() if len(lines) >= least})
        unnamed = [unit for unit in units if unit not in found or not _is_there(check, found[unit], texts[unit])]
        if present and self.detail != "text":
            for unit, chance in zip(unnamed, present(unnamed), strict=True):
                if chance <= 0.5:
                    found[unit] = Measurement(None, "", 1 - chance, absent=True)
        rest = [unit for unit in units if unit not in found]
        found |= (
            {unit: unread("it has no text that holds the value") for unit in rest}
            if self.detail == "text"
            else self._from_pixels(check, rest, texts)
        )
        return [found[unit] for unit in units]

    def _excerpt(self, check: Check, unit: Unit) -> list[Placed]:
        pages = {number: self.lines(number) for number in unit}
        lines = [Placed(number, line) for number, own in pages.items() for line in own]
        if check.kind == "text" and issuer.is_asked(check.question):
            first = [one for one in lines if one.page == lines[0].page]
            # A PDF's own text comes in the order of writing, which may begin with the footer.
            return (
                sorted(first, key=lambda one: one.line.box[1]) if first and self.pages.printed(first[0].page) else first
            )
        if len(text_of(lines)) <= _ROOM or _is_payment(check):
            return lines
        best = ranked_passages(pages, fields.labels_of(check.question))
        chosen = taken_within([*best[:2], lines[: 2 * issuer.HEAD], *best[2:]], _ROOM)
        return sorted(
            in_reading_order([[one] for passage in chosen for one in passage], pages), key=lambda one: one.page
        )

    def _from_text(self, check: Check, texts: dict[Unit, list[Placed]]) -> dict[Unit, Measurement]:
        question, found = check.question, dict[Unit, Measurement]()
        if check.kind == "date":
            found = {unit: only for unit, lines in texts.items() if (only := values.only_date(question, lines))}
        if is_issuer := check.kind == "text" and issuer.is_asked(question):
            found = {unit: only for unit, lines in texts.items() if (only := issuer.named_in(lines))}
            texts = {unit: lines[: issuer.HEAD] for unit, lines in texts.items()}
        asked = [unit for unit in texts if unit not in found]
        subjects = [self._subject(texts[unit]) for unit in asked]
        replies = self.ask(issuer.QUESTION if is_issuer else question, subjects, [unit[0] for unit in asked])
        for unit, reply in zip(asked, replies, strict=True):
            if check.kind == "text":
                value = (issuer.issuer_in if is_issuer else values.text_in)(reply, texts[unit])
            else:
                value = (values.number_in if check.kind == "number" else values.date_in)(question, reply, texts[unit])
            found |= {} if value is None else {unit: value}
        return found

    def _subject(self, lines: Sequence[Placed]) -> Excerpt:
        return self.closely(lines[0].page, text_of(lines)) if self.detail == "high" else Excerpt(text_of(lines))

    def _from_pixels(
        self, check: Check, units: Sequence[Unit], texts: dict[Unit, list[Placed]]
    ) -> dict[Unit, Measurement]:
        """A document has the value of its surest page."""
        looked_at = {
            unit: list(dict.fromkeys([*(one.page for one in texts[unit]), *unit]))[:_MOST_LOOKED_AT] for unit in units
        }
        numbers = [number for pages in looked_at.values() for number in pages]
        replies = dict(zip(numbers, self.ask(check.question, self.pictures(numbers), numbers), strict=True))
        found = {}
        for unit, pages in looked_at.items():
            seen = [_as_seen(check.kind, replies[number])._replace(page=number) for number in pages]
            found[unit] = _backed(check, max(seen, key=lambda one: one.certainty), replies, texts[unit])
        return found


def _is_payment(check: Check) -> bool:
    return check.kind == "text" and entries.asks_payment(check.question)


def _is_there(check: Check, read: Measurement, lines: Sequence[Placed]) -> bool:
    return not read.is_doubtful or values.is_named(check.question, lines)


def _as_seen(kind: str, reply: Written) -> Measurement:
    text, certainty, _ = reply
    quantity = read_quantity(text)
    if kind == "text":
        return Measurement(text or None, text, certainty, quantity, is_estimate=True)
    if kind == "date":
        dates = find_dates(text)
        return values.as_date(dates[0], None, certainty) if dates else unread("no date could be read", text)
    return (
        Measurement(float(quantity.amount), text, certainty, quantity)
        if quantity
        else unread("no number could be read", text)
    )


def _backed(check: Check, seen: Measurement, replies: dict[int, Written], lines: Sequence[Placed]) -> Measurement:
    """What was seen in a picture, with its line if the picture's text has it too."""
    if seen.value is None or not lines or seen.page is None:
        return seen
    if (there := values.text_in(replies[seen.page], lines)) is not None:
        return seen._replace(page=there.page, line=there.line)
    if check.kind == "text" and len(lines) < 2 * _LEAST_LINES["text"]:
        return seen
    note = "it does not stand in the page's text"
    return seen._replace(certainty=min(seen.certainty, _ONLY_SEEN), note=note, is_estimate=False)
