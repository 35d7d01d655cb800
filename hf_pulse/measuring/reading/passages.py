"""The parts of a long text that bear on a question."""

import itertools
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from ..sources.lines import Line
from .grounding import plain

_PASSAGE_WORDS = 90
_PAGE_WEIGHT = 0.5  # a heading or a caption says what its whole page is about


class Placed(NamedTuple):
    page: int
    line: Line


Passage = Sequence[Placed]


def text_of(lines: Sequence[Placed]) -> str:
    return "\n".join(placed.line.text for placed in lines)


def ranked_passages(pages: Mapping[int, Sequence[Line]], words: Sequence[str]) -> list[Passage]:
    """Those that hold any of the words, the best first. They overlap by half, and stay within a page."""
    passages = [passage for page, lines in pages.items() for passage in windows(page, lines)]
    scores = bm25(list(map(text_of, passages)), words)
    whole = bm25([" ".join(line.text for line in lines) for lines in pages.values()], words)
    of_page = {page: whole.get(at, 0.0) for at, page in enumerate(pages)}
    best = sorted(scores, key=lambda at: -scores[at] - _PAGE_WEIGHT * of_page[passages[at][0].page])
    return [passages[at] for at in best]


def taken_within(passages: Sequence[Passage], room: int) -> list[Passage]:
    """The first few that fit in so many characters, without the lines that an earlier one has."""
    taken: list[Passage] = []
    seen: set[Placed] = set()
    for passage in passages:
        new = [placed for placed in passage if placed not in seen]
        if taken and (room := room - len(text_of(new))) < 0:
            break
        room -= 0 if taken else len(text_of(new))
        taken += [new] if new else []
        seen.update(new)
    return taken


def in_reading_order(passages: Sequence[Passage], pages: Mapping[int, Sequence[Line]]) -> list[Placed]:
    wanted = {placed for passage in passages for placed in passage}
    numbers = dict.fromkeys(passage[0].page for passage in passages)
    return [placed for page in numbers for line in pages[page] if (placed := Placed(page, line)) in wanted]


def bm25(texts: Sequence[str], words: Sequence[str]) -> dict[int, float]:
    """By the place of each text that holds any of the words. Neighbouring words count again as a phrase."""
    if not words:
        return {}
    terms = [*words, *(f"{first} {second}" for first, second in itertools.pairwise(words))]
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE texts USING fts5(words, tokenize=porter)")
        rows = ((at, plain(text)) for at, text in enumerate(texts))
        index.executemany("INSERT INTO texts(rowid, words) VALUES (?, ?)", rows)
        query = " OR ".join(f'"{term}"' for term in terms)
        return dict(index.execute("SELECT rowid, -bm25(texts) FROM texts WHERE texts MATCH ?", [query]))


def windows(page: int, lines: Sequence[Line]) -> list[Passage]:
    halves: list[list[Placed]] = [[]]
    for line in lines:
        if len(text_of(halves[-1]).split()) >= _PASSAGE_WORDS // 2:
            halves.append([])
        halves[-1].append(Placed(page, line))
    return [first + second for first, second in zip(halves, halves[1:] or [[]], strict=False) if first]
