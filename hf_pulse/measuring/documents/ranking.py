"""Where in many pages the answer to a question is likeliest to stand."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from ..reading.grounding import content_words
from ..reading.passages import Passage, ranked_passages, text_of, windows
from ..sources.lines import Line
from .mentions import asking_part, parts_named
from .signatures import ASKS_ABOUT_END, SIGNING_OFF

# These say where to look, and do not stand there.
_POINTERS = frozenset("figure fig picture photo chart graph diagram table brochure slides pages pdf file".split())
_AT_THE_START = re.compile(r"(?i)\b(?:title|authors?|wrote|written by|publish\w+|issued|prepared|titel|autor\w*)\b")
_CONTENTS = re.compile(r"(?:\. ?){5,}")
_VISUAL = re.compile(
    r"(?i)\b(?:fig(?:ure)?s?|pictures?|photo\w*|images?|charts?|graphs?|diagrams?|maps?|logos?|icons?|colou?r\w*|"
    r"shapes?|wear\w*|drawn|drawings?|abbildung\w*|bild\w*|farbe\w*|fotos?|imagen\w*|gr[aá]fic[oa]s?)\b"
)


def asks_about_looks(question: str) -> bool:
    return bool(_VISUAL.search(question))


def search_words(question: str) -> list[str]:
    return [word for word in content_words(asking_part(question)) if word not in _POINTERS]


def likeliest_passages(question: str, pages: Mapping[int, Sequence[Line]], firsts: Sequence[int]) -> list[Passage]:
    """The best come first. `firsts` holds each document's first page, which most often says who, what and when."""
    ranked = [one for one in ranked_passages(pages, search_words(question)) if not _CONTENTS.search(text_of(one))]
    every = [passage for page, lines in pages.items() for passage in windows(page, lines)]
    patterns = parts_named(question).values()
    ahead = [one for one in every if any(pattern.match(one[0].line.text) for pattern in patterns)]
    ahead += [one for one in every if any(at.match(line.text) for at in patterns for _, line in one)][::-1]
    ahead += [one for one in every if any(pattern.search(text_of(one)) for pattern in patterns)]
    if ASKS_ABOUT_END.search(question):
        ahead += [one for one in every if SIGNING_OFF.search(text_of(one))][::-1] or every[-1:]
    if _AT_THE_START.search(question) and len(search_words(question)) <= 2:
        ahead += every[:1]
    opening = [one for one in ranked if one[0].page in firsts]
    return [*ahead[:2], *ranked[:2], *opening[:1], *ranked[2:]]


def ranked_pages(question: str, pages: Mapping[int, Sequence[Line]], firsts: Sequence[int]) -> list[int]:
    """Give the pages that have any of the question's words, the likeliest first."""
    return list(dict.fromkeys(passage[0].page for passage in likeliest_passages(question, pages, firsts)))


def without_running_heads(pages: Mapping[int, Sequence[Line]]) -> dict[int, list[Line]]:
    """Drop the lines that many pages repeat, unless nothing else is left."""

    def form(line: Line) -> str:
        return re.sub(r"\d+", "", line.text)

    seen = Counter(text for lines in pages.values() for text in {form(line) for line in lines})
    kept = {page: [one for one in lines if seen[form(one)] <= max(2, len(pages) / 3)] for page, lines in pages.items()}
    return kept if any(kept.values()) else {page: list(lines) for page, lines in pages.items()}
