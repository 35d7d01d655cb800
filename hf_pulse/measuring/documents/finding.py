"""Find, then read: one answer from more pages than a model can take in."""

from collections.abc import Mapping, Sequence
from itertools import chain

from ..plans.checks import Check
from ..reading.fields import MOST_BILL_PAGES, kind_asked
from ..reading.measurement import Measurement, Unit, unread
from ..reading.passages import windows
from ..reading.reader import Reader
from ..sources.lines import LEAST_LINES, Line, has_unread_print
from .answering import LEAST_SURE, Sought, answer_from, seen_in
from .mentions import abbreviated_as_in, unmentioned
from .page_names import pages_meant, pages_named
from .ranking import asks_about_looks, likeliest_passages
from .reach import beyond_a_search

_SAMPLED = 6
_MOST_CHECKED = 8  # photographs, of those that an index ranks first


def is_pictorial(reader: Reader, documents: Sequence[Unit]) -> bool:
    """Judge by a sample whether these are photographs. It would take long to find that none of them has text."""
    sample = [document[len(document) // 2] for document in documents[:: max(1, len(documents) // _SAMPLED)]]
    has_pages = any(document[1:] for document in documents) and reader.detail != "low"
    return not has_pages and 3 * sum(len(reader.lines(number)) >= LEAST_LINES for number in sample) < len(sample)


def found_in(reader: Reader, question: str, documents: Sequence[Unit], choices: Sequence[str]) -> Measurement:
    """It is `absent` where the pages do not hold the answer, and has no value where that could not be told."""
    every = [number for document in documents for number in document]
    if len(documents) == 1 and len(every) <= MOST_BILL_PAGES and not choices and (kind := _field_kind(question)):
        return reader.read(Check(question, kind), documents, None)[0]
    if not choices and every[1:] and (reason := beyond_a_search(question)):
        return unread(reason)
    named, rest = pages_named(question)
    numbers = [one for document in documents for one in pages_meant(named, document, reader.lines)] if named else every
    if not numbers:
        return _absent(f"there is no page {named[0]}")
    sought = Sought(rest, choices, is_visual=asks_about_looks(rest), is_alone=not every[1:])
    if is_pictorial(reader, documents):
        return _in_photographs(reader, sought._replace(is_visual=True), numbers)
    pages = reader.texts(numbers)
    sought = sought._replace(question=(rest := abbreviated_as_in(_text(list(chain(*pages.values()))), rest)))
    if not choices and any(pages.values()) and not has_unread_print(chain(*pages.values())):
        # A name may stand on the cover, and not on the page that is asked about.
        texts = reader.texts(every) if named and unmentioned(rest, map(_text, pages.values())) else pages
        if missing := unmentioned(rest, map(_text, texts.values())):
            return unread(f"no page has the words {' or '.join(map(repr, missing))}")
        if not (documents := _files_meant(rest, documents, texts)):
            return unread("no one file has all the names and years in the question")
        pages = {number: pages[number] for document in documents for number in document if number in pages}
    if not pages:
        return unread("no page could be read")
    passages = likeliest_passages(rest, pages, [document[0] for document in documents])
    if named or len(pages) == 1:
        passages += [passage for page, lines in pages.items() for passage in windows(page, lines)]
    elif not passages and not sought.is_visual and not choices:
        return unread("no page has the question's words")
    page = passages[0][0].page if passages else [*_by_look(reader, rest, list(pages)), *pages][0]
    return answer_from(reader, sought, pages, passages, page)


def _field_kind(question: str) -> str:
    """A bill's fields are read as a column is."""
    return "" if pages_named(question).pages else kind_asked(question)


def _files_meant(question: str, documents: Sequence[Unit], texts: Mapping[int, Sequence[Line]]) -> list[Unit]:
    """Give the files that have the question's names and years on their first page, or else anywhere."""

    def fitting(pages: int | None) -> list[Unit]:
        own = {one: [_text(texts.get(number, ())) for number in one[:pages]] for one in documents}
        return [one for one in documents if not unmentioned(question, own[one])]

    return fitting(1) or fitting(None)


def _text(lines: Sequence[Line]) -> str:
    return "\n".join(line.text for line in lines)


def _by_look(reader: Reader, question: str, numbers: Sequence[int]) -> list[int]:
    """Rank the pictures, the likeliest first. Without an index the list is empty."""
    scores = reader.index([question], numbers) if reader.index and numbers[1:] else {}
    return sorted(scores, key=lambda number: -scores[number][0])


def _in_photographs(reader: Reader, sought: Sought, numbers: Sequence[int]) -> Measurement:
    ranked = _by_look(reader, sought.question, numbers) if numbers[_MOST_CHECKED:] else []
    check, chances = f'Does this image show what is needed to answer "{sought.question}"?', dict[int, float]()
    for chunk in reader.engine.chunks(ranked[:_MOST_CHECKED] or numbers, [check], lambda _: None):
        chances |= dict(zip(chunk, reader.engine.check(check, reader.pictures(chunk)), strict=True))
    if not chances:
        return unread("no image could be read")
    # A small model says yes too readily to choose among those that an index has ranked.
    best = next((one for one in ranked if chances.get(one, 0.0) > 0), max(chances, key=chances.__getitem__))
    if chances[best] <= 0 and numbers[1:]:
        return _absent(f"none of the {len(chances)} likeliest images shows it" if ranked else "no image shows it")
    seen = seen_in(reader, sought, reader.pictures([best])[0], best)
    if seen.value is None or seen.certainty < LEAST_SURE:
        return unread("the answer would be a guess")._replace(page=best)
    return seen._replace(note=f"only the likeliest of {len(numbers):,} images was read" * (len(numbers) > 1))


def _absent(note: str) -> Measurement:
    return Measurement(None, "", note=note, absent=True)
