"""A summary in the document's own sentences, one from each of its parts. Every page's text counts."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

from ..reading.grounding import content_words
from ..reading.measurement import Measurement, Unit
from ..reading.passages import Placed, bm25
from ..reading.reader import Reader
from ..sources.lines import Line
from .finding import is_pictorial
from .page_names import pages_meant, pages_named
from .ranking import without_running_heads

_MOST_PARTS, _LEAST_PARTS = 10, 3
_SENTENCE = re.compile(r"\S.*?(?:(?<![A-Z])(?<!\bal)(?<!\b[a-z])[.!?](?=\s+[^\sa-z])|[。！？]|$)")
_WORDS_IN_SENTENCE = range(9, 45)
_ASKS = re.compile(
    r"(?i)\bsummari[sz]e|\b(?:give|write|want|need|make)\b.{0,30}\b(?:summary|overview)|^\W*(?:summary|overview)\b"
    r"|\btl;?dr\b|\bsum (?:it |this )?up\b|^\W*(?:fasse?\b.*zusammen|res[uú]m[ea])"
)
_MAY_ASK = re.compile(r"(?i)\b(?:about|main|key|gist|describe|explain|recap|summary|say|worum|zusammenfassung|trata)\b")
_OF_ANY_SUMMARY = re.compile(
    r"summar\w+|overview|main|key|gist|describe|explain|recap|says?|points?|ideas?|takeaways?|findings|topics?|contents?"
    r"|tl|dr|tldr|sum|up|brief\w*|short\w*|quick\w*|few|\d|two|three|words|sentences?|bullets?|whole|entire|want|need"
    r"|make|write|files?|pdfs?|documents|reports|papers|pages|slides|deck|article|book|text|photos?|pictures?|images|them"
    r"|fasse?|zusammen\w*|worum|geht|diese[mnrs]?|dokument|bericht|bitte|resum\w+|trata|este|documento|informe"
)


def asks_summary(question: str) -> bool:
    """
    >>> asks_summary("What is this report about?"), asks_summary("Who wrote the executive summary?")
    (True, False)
    """
    return bool(_ASKS.search(question)) or (bool(_MAY_ASK.search(question)) and not _topic_of(question))


def summary_of(reader: Reader, documents: Sequence[Unit], question: str = "") -> list[Measurement]:
    """It keeps to any pages or topic that the question names. Of photographs, one from each part is described."""
    named, rest = pages_named(question)
    numbers = [one for each in documents for one in (pages_meant(named, each, reader.lines) if named else each)]
    parts = min(_MOST_PARTS, max(_LEAST_PARTS, round(math.sqrt(3 * len(numbers)))))
    if is_pictorial(reader, documents):
        middles = [part[len(part) // 2] for part in _parted(numbers, parts)]
        return [one for one in reader.glance("What does this image show?", reader.readable(middles)) if one.value]
    pages = without_running_heads(reader.texts(numbers))
    sentences = [one for page, lines in pages.items() for one in _sentences(page, lines)]
    whole = [one for one in sentences if len(one.line.text.split()) in _WORDS_IN_SENTENCE and _is_prose(one.line.text)]
    if len(whole) < parts:  # slides and forms
        whole = [Placed(page, line) for page, lines in pages.items() for line in lines]
    if topic := _topic_of(rest):
        whole = [whole[at] for at in sorted(bm25([one.line.text for one in whole], topic))]
    counts = Counter(word for one in sentences for word in _topics(one.line.text))
    weights = {word: math.log(count) for word, count in counts.items()}
    quotes = []
    for part in _parted(range(len(whole)), parts):
        page, line = whole[max(part, key=lambda at: _typical(whole[at].line.text, weights))]
        weights |= {word: weights.get(word, 0.0) / 2 for word in _topics(line.text)}  # so that no topic comes twice
        quotes.append(Measurement(line.text, line.text, page=page, line=line))
    return quotes


def _topic_of(question: str) -> list[str]:
    return [word for word in content_words(question) if not _OF_ANY_SUMMARY.fullmatch(word)]


def _parted(items: Sequence[int], count: int) -> list[Sequence[int]]:
    return [part for at in range(count) if (part := items[len(items) * at // count : len(items) * (at + 1) // count])]


def _sentences(page: int, lines: Sequence[Line]) -> Iterator[Placed]:
    """Each has the box of the line on which it starts."""
    ends = list(accumulate(len(line.text) + 1 for line in lines))
    for found in _SENTENCE.finditer(" ".join(line.text for line in lines)):
        first = next(line for line, end in zip(lines, ends, strict=True) if end > found.start())
        yield Placed(page, Line(" ".join(found[0].split()), first.box))


def _is_prose(text: str) -> bool:
    """A table's row, a heading or an entry in a list of references is not."""
    words = text.split()
    return text[0].isupper() and text[-1] in ".!?" and sum(word.islower() for word in words) >= 0.65 * len(words)


def _topics(text: str) -> list[str]:
    return [word for word in content_words(text) if word.isalpha() and (len(word) > 3 or not word.isascii())]


def _typical(text: str, weights: Mapping[str, float]) -> float:
    return sum(weights.get(word, 0.0) for word in _topics(text)) / (len(text.split()) + 10)
