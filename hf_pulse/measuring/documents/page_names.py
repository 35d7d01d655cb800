"""The pages that a question names: "on page 4", "slides 2 to 5", "the last page", "the cover"."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...inputs.questions.numerals import in_words, read_place
from ..sources.lines import Line

_PAGE = r"(?:pages?|slides?|pp?\.|seiten?|folien?|p[aá]ginas?|diapositivas?)"
_MORE = r"(?:(?: ?[-–] ?|, | (?:and|or|to|bis|und|y|a) )\d{1,6}\b)*"
_NUMBER = r"(?:\d{1,6}\b|[^\W\d]+(?:-[^\W\d]+)?\b)"
_AFTER = re.compile(rf"\b{_PAGE} ?(?:no\.? ?|number |#)?({_NUMBER}{_MORE})", re.I)
_BEFORE = re.compile(rf"\b(\w+(?:-\w+)?) {_PAGE}(?!\w)", re.I)
_COVER = re.compile(
    r"\b(?:(?:the|its) (?:front )?cover(?: page)?|(?:cover|title|front) (?:page|slide)|titelseite|portada)\b", re.I
)
_RANGE = re.compile(r"(\d+)(?: ?[-–] ?| (?:to|bis|a) )(\d+)")
_PRINTED = re.compile(r"(?i)(?:^|(?<=page )|(?<![\w.,])(?=\d+$))\d{1,4}\b")
_LONGEST_RANGE, _MOST_SEARCHED = 1000, 16
_LEAST_NUMBERED = 3  # pages whose printed numbers agree


class Named(NamedTuple):
    """pages: from 1, or from -1 for the last. rest: the question without the words that name them."""

    pages: list[int]
    rest: str


def pages_named(question: str) -> Named:
    """
    >>> pages_named("Compare pages 2-4 with the last page").pages
    [2, 3, 4, -1]
    """
    pages: list[int] = []

    def taken(read: Callable[[re.Match[str]], list[int]]) -> Callable[[re.Match[str]], str]:
        def replacement(match: re.Match[str]) -> str:
            pages.extend(found := read(match))
            return "this page" if found else match[0]

        return replacement

    question = _AFTER.sub(taken(lambda match: _numbers(match[1])), question)
    question = _COVER.sub(taken(lambda _: [1]), question)
    question = _BEFORE.sub(taken(lambda match: _ordinal(match[1])), question)
    return Named(list(dict.fromkeys(pages)), re.sub(r"(?i)\b(?:the|a) this page", "this page", question))


def pages_meant(named: Sequence[int], document: Sequence[int], lines: Callable[[int], list[Line]]) -> list[int]:
    """Give the document's pictures that stand at these places, and those that have these numbers printed on them."""
    found = [document[page - (page > 0)] for page in named if page and abs(page) <= len(document)]
    if any(page > 1 for page in named) and (shift := _front_matter(document, lines)):
        found += [document[page + shift - 1] for page in named if page > 1 and 0 < page + shift <= len(document)]
    return list(dict.fromkeys(found))


def _numbers(text: str) -> list[int]:
    if not text[0].isdecimal():
        spelt = in_words(text)
        return [spelt.value, *map(int, re.findall(r"\d+", text))] if spelt and not spelt.start else []
    ranges = [
        range(int(first), min(int(last), int(first) + _LONGEST_RANGE) + 1) for first, last in _RANGE.findall(text)
    ]
    return sorted({*map(int, re.findall(r"\d+", text)), *(page for pages in ranges for page in pages)})


def _ordinal(word: str) -> list[int]:
    """ "Which two pages" names none."""
    if word.isdecimal() or in_words(word):
        return []
    return [] if (place := read_place(word, [-2, -1])) is None else [place]


def _front_matter(document: Sequence[int], lines: Callable[[int], list[Line]]) -> int:
    """Count the pages that come before the one that has a 1 printed on it."""
    shifts = Counter(
        shift
        for place, number in enumerate(document[:_MOST_SEARCHED], 1)
        for shift in {
            place - int(printed)
            for line in lines(number)
            if line.box[1] > 0.88 or line.box[3] < 0.12
            for printed in _PRINTED.findall(line.text)
        }
    )
    shift, pages = shifts.most_common(1)[0] if shifts else (0, 0)
    return shift if pages >= _LEAST_NUMBERED else 0
