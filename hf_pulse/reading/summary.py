"""A summary in the document's own sentences, one from each of its parts. Every page's text counts."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from ..sources.lines import Line
from .finding import is_pictorial
from .grounding import content_words
from .measurement import Measurement, Unit
from .passages import Placed
from .reader import Reader

_MOST_PARTS, _LEAST_PARTS = 10, 3
_SENTENCE = re.compile(r"\S.*?(?:(?<![A-Z])(?<!\bal)(?<!\b[a-z])[.!?](?=\s+[^\sa-z])|[。！？]|$)")
_WORDS_IN_SENTENCE = range(9, 45)


def summary_of(reader: Reader, documents: Sequence[Unit]) -> list[Measurement]:
    """Photographs have no sentences, so the model describes one from each part."""
    numbers = [number for document in documents for number in document]
    parts = min(_MOST_PARTS, max(_LEAST_PARTS, round(math.sqrt(3 * len(numbers)))))
    if is_pictorial(reader, documents):
        middles = [part[len(part) // 2] for part in _parted(numbers, parts)]
        return [one for one in reader.glance("What does this image show?", reader.readable(middles)) if one.value]
    pages = _without_running_heads(reader.texts(numbers))
    sentences = [one for page, lines in pages.items() for one in _sentences(page, lines)]
    whole = [one for one in sentences if len(one.line.text.split()) in _WORDS_IN_SENTENCE and _is_prose(one.line.text)]
    if len(whole) < parts:  # slides and forms
        whole = [Placed(page, line) for page, lines in pages.items() for line in lines]
    counts = Counter(word for one in sentences for word in _topics(one.line.text))
    weights = {word: math.log(count) for word, count in counts.items()}
    quotes = []
    for part in _parted(range(len(whole)), parts):
        page, line = whole[max(part, key=lambda at: _typical(whole[at].line.text, weights))]
        weights |= {word: weights.get(word, 0.0) / 2 for word in _topics(line.text)}  # so that no topic comes twice
        quotes.append(Measurement(line.text, line.text, page=page, line=line))
    return quotes


def _parted(items: Sequence[int], count: int) -> list[Sequence[int]]:
    return [part for at in range(count) if (part := items[len(items) * at // count : len(items) * (at + 1) // count])]


def _without_running_heads(pages: Mapping[int, Sequence[Line]]) -> dict[int, list[Line]]:
    def form(line: Line) -> str:
        return re.sub(r"\d+", "", line.text)

    seen = Counter(text for lines in pages.values() for text in {form(line) for line in lines})
    kept = {page: [one for one in lines if seen[form(one)] <= max(2, len(pages) / 3)] for page, lines in pages.items()}
    return kept if any(kept.values()) else {page: list(lines) for page, lines in pages.items()}


def _sentences(page: int, lines: Sequence[Line]) -> Iterator[Placed]:
    """Each has the box of the line on which it starts."""
    ends = list(accumulate(len(line.text) + 1 for line in lines))
    for found in _SENTENCE.finditer(" ".join(line.text for line in lines)):
        first = next(line for line, end in zip(lines, ends, strict=True) if end > found.start())
        yield Placed(page, Line(" ".join(found[0].split()), first.box))


def _is_prose(text: str) -> bool:
    """Not a table's row, a heading or an entry in a list of references."""
    words = text.split()
    return text[0].isupper() and text[-1] in ".!?" and sum(word.islower() for word in words) >= 0.65 * len(words)


def _topics(text: str) -> list[str]:
    return [word for word in content_words(text) if word.isalpha() and (len(word) > 3 or not word.isascii())]


def _typical(text: str, weights: Mapping[str, float]) -> float:
    return sum(weights.get(word, 0.0) for word in _topics(text)) / (len(text.split()) + 10)
