"""Where to look: the model sees an outline and plans, and code ranks the pages that it did not choose."""

import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...inputs.files.names import split_source
from ..documents.finding import is_pictorial
from ..documents.page_names import pages_meant, pages_named
from ..documents.ranking import ranked_pages, without_running_heads
from ..engines.json_requests import object_schema
from ..reading.measurement import Unit
from ..sources.lines import LEAST_LINES, Line
from .cells import as_text
from .reader import CapableReader
from .views import View, page_views, text_view, tokens_in

_PLAN = """
That was an outline of {count} pages, with a few words from each. Plan how to answer this question from them.
Question: {question}

Reply in JSON:
- "pages": the numbers of up to {most} pages that are likeliest to hold the answer, the best first.
- "search": up to 8 words or short phrases that would stand near the answer, in the language of the pages. Give \
synonyms, abbreviations and their full forms.
- "picture": a few words on how the page would look, if the answer is in a photograph, map or drawing. Else null.
- "every_page": true if the answer is complete only after all pages are read, as for a count or a list of things that \
may stand anywhere, for whether something is mentioned at all, or for a summary of the whole. False for facts that \
stand in a few places."""
PAGE_NUMBERS = {"type": "array", "items": {"type": "integer"}}
_SCHEMA = object_schema(
    pages=PAGE_NUMBERS,
    search={"type": "array", "items": {"type": "string"}},
    picture={"type": ["string", "null"]},
    every_page={"type": "boolean"},
)
_CAPTION = re.compile(r"[^\W\d]{3,10}\.? (?:\d{1,3}(?:\.\d+)*|[IVX]{1,5}|[A-Z])[.:] +\w")  # as in "Table II: Costs"
_MOST_CHOSEN, _MOST_CAPTIONS = 6, 3
_OPENING, _CAPTION_LENGTH = 160, 80  # characters
_BUDGET, _MOST_OUTLINED = 256, 12_000  # tokens
_RANK_OFFSET = 2  # in merging rankings, the first place counts 1/2, the second 1/3, and so on


class Contents:
    """The pages of one or more files, numbered from 1 throughout. File names stay here unless the question has them.

    texts: what each page that can be read is ranked by. That is its own text where it has some, which needs no OCR.
    """

    def __init__(
        self, reader: CapableReader, documents: Sequence[Unit], sources: Mapping[int, str | None], question: str
    ) -> None:
        self.documents, self._reader = documents, reader
        self.numbers = [number for document in documents for number in document]
        self._has_text = reader.detail != "low" and not is_pictorial(reader, documents)
        self.texts = texts = {one: reader.pages.printed(one) if self._has_text else [] for one in self.numbers}
        if self._has_text:
            texts |= reader.texts([number for number in texts if len(texts[number]) < LEAST_LINES])
        for number in texts.keys() & reader.pages.skipped.keys():
            del texts[number]
        self.places = {number: place for place, number in enumerate(self.numbers, 1)}
        self.headings: dict[int, str] = {}
        self._titles: dict[int, Line] = {}
        for count, document in enumerate(documents, 1):
            name = os.path.basename(split_source(sources.get(document[0]) or "")[0])
            file = name if name and name.casefold() in question.casefold() else f"file {count}"
            if documents[1:] and (title := _opening(texts.get(document[0], ()), _OPENING)):
                self._titles |= dict.fromkeys(document[1:], Line(f"(Its file begins: {title})", (0, 0, 0, 0)))
            for number in document:
                page, place = split_source(sources.get(number) or "")[1], self.places[number]
                own = f" (page {page} of {file})"
                self.headings[number] = f"Page {place}{own if page and (documents[1:] or page != place) else ''}"

    def lines(self, number: int) -> list[Line]:
        return self._reader.lines(number) if self._has_text else []

    def views(self, numbers: Sequence[int], room: int) -> list[View]:
        """Among several files a page comes with its file's first words, since it may not say whose it is."""
        views = []
        for number in numbers:
            lines = [*filter(None, [self._titles.get(number)]), *self.lines(number)]
            views += page_views(number, self.headings[number], lines, room, self._reader.detail)
        return views

    def named_in(self, given: object) -> list[int]:
        """Turn the page numbers that a model gave into pictures, and drop those that do not exist."""
        places = map(int, re.findall(r"\b\d{1,9}\b", as_text(given)))
        return list(dict.fromkeys(self.numbers[place - 1] for place in places if 0 < place <= len(self.numbers)))


class ReadingPlan(NamedTuple):
    """order: all pages, the likeliest first. chosen: how many of them the model or the question named.

    every_page: whether all have to be read, or None if the model did not say.
    """

    order: list[int]
    chosen: int
    every_page: bool | None


def reading_plan(reader: CapableReader, question: str, contents: Contents) -> ReadingPlan:
    texts, (named, rest) = contents.texts, pages_named(question)
    firsts = [document[0] for document in contents.documents]
    by_words = ranked_pages(rest, texts, firsts)
    task = _PLAN.format(count=len(contents.numbers), question=question, most=_MOST_CHOSEN)
    outline = _outline(
        contents,
        [*by_words[:_MOST_CHOSEN], *firsts, *by_words, *texts],
        min(reader.room(task, _BUDGET), _MOST_OUTLINED),
    )
    plan = reader.send([([text_view("Outline:", outline)], task)], _SCHEMA, _BUDGET)[0].value or {}
    rankings = [by_words, ranked_pages(as_text(plan.get("search")), texts, ())]
    look = as_text(plan.get("picture")) or ("" if any(texts.values()) else question)
    if look and reader.index and reader.detail != "text":
        scores = reader.index([look], list(texts))
        rankings.append(sorted(scores, key=lambda number: -scores[number][0]))
    merits = defaultdict[int, float](float)
    for ranking in rankings:
        for place, number in enumerate(ranking, _RANK_OFFSET):
            merits[number] += 1 / place
    meant = [
        number
        for document in contents.documents
        for number in pages_meant(named, document, lambda one: texts.get(one, []))
    ]
    chosen = dict.fromkeys([*meant, *contents.named_in(plan.get("pages"))[:_MOST_CHOSEN]])
    order = dict.fromkeys([*chosen, *sorted(texts, key=lambda number: -merits[number])])
    every_page = {"yes": True, "no": False}.get(as_text(plan.get("every_page")))
    return ReadingPlan([number for number in order if number in texts], len(chosen), every_page)


def _outline(contents: Contents, likeliest: Sequence[int], room: int) -> str:
    """Give each page's first words and its captions. Where not all pages fit, the likeliest are taken."""
    texts, entries = without_running_heads(contents.texts), dict[int, str]()
    for number in dict.fromkeys(filter(texts.__contains__, likeliest)):
        lines = sorted(texts[number], key=lambda line: line.box[1])
        captions = [_opening([line], _CAPTION_LENGTH) for line in lines[1:] if _CAPTION.match(line.text)]
        entry = " | ".join(
            [f"{contents.headings[number]}: {_opening(lines, _OPENING) or '(no text)'}", *captions[:_MOST_CAPTIONS]]
        )
        if (room := room - tokens_in(entry)) < 0:
            break
        entries[number] = entry
    return "\n".join(entries[number] for number in contents.numbers if number in entries)


def _opening(lines: Sequence[Line], length: int) -> str:
    text = " ".join(word for line in lines[:length] for word in line.text.split())
    return next(iter(textwrap.wrap(text[: 2 * length], length)), "")
