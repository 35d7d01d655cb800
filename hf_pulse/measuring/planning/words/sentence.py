"""Tagged words, and regular expressions over their tags."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

_ELEMENT = re.compile(r"\((\w+):|(!?[a-z][a-z0-9]*(?:&!?[a-z][a-z0-9]*)*)|(\.)|\s+")


class Word(NamedTuple):
    """A word or a phrase. lead: the space or hyphen before it. value: of a number, a date or a file's name."""

    text: str
    tags: frozenset[str]
    lead: str = " "
    value: Any = None

    def is_(self, *tags: str) -> bool:
        return not self.tags.isdisjoint(tags)

    def tagged(self, *tags: str) -> "Word":
        return self._replace(tags=frozenset(tags))


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.lead + word.text for word in words).strip(" -")


class Found(NamedTuple):
    """`words` are `sentence[start:end]`. A group that took no part has no words."""

    start: int
    end: int
    words: Sequence[Word]
    groups: dict[str, Sequence[Word]]


class Sentence:
    """The words of a question, in which patterns are found and replaced.

    A pattern is a regular expression whose letters are words. `image` is a word with that tag, `image&!plural` one
    with the first tag and not the second, and `.` any word. `(name: ...)` is a group. If there is a group called
    `it`, then that is what was found, and the rest is its context.

    >>> sentence = Sentence(Word(text, frozenset([tag])) for text, tag in [("top", "high"), ("3", "number")])
    >>> text_of(sentence.take("high (it: number)").words), text_of(sentence)
    ('3', 'top')
    """

    def __init__(self, words: Iterable[Word], language: str = "en") -> None:
        self.words, self.language = list(words), language

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def has(self, *patterns: str) -> bool:
        """Say whether any of the patterns is found."""
        return self.find(one_of(*patterns)) is not None

    def find(self, pattern: str, start: int = 0) -> Found | None:
        written = [f"<,{','.join(word.tags)},>" for word in self.words]
        text, compiled = "".join(written), _compiled(pattern)
        if (match := compiled.search(text, sum(map(len, written[:start])))) is None:
            return None

        def span(group: str | int) -> list[int]:
            return [text.count("<", 0, max(edge, 0)) for edge in match.span(group)]

        first, last = span("it" if "it" in compiled.groupindex else 0)
        groups: dict[str, Sequence[Word]] = {name: self.words[slice(*span(name))] for name in compiled.groupindex}
        return Found(first, last, self.words[first:last], groups)

    def find_all(self, pattern: str) -> Iterator[Found]:
        """Find one at a time, so that each may be replaced before the next is looked for."""
        start = 0
        while start < len(self.words) and (found := self.find(pattern, start)):
            size = len(self.words)
            yield found
            start = max(found.end + len(self.words) - size, start + (size == len(self.words)))

    def take(self, pattern: str, *tags: str) -> Found | None:
        """Remove what is found. With `tags`, one word with those tags stands in its place."""
        if found := self.find(pattern):
            self.replace(found, *tags)
        return found

    def retag(self, pattern: str, *tags: str) -> None:
        """Make one word with these tags of everything that is found."""
        for found in self.find_all(pattern):
            self.replace(found, *tags)

    def replace(self, found: Found, *tags: str, value: Any = None) -> None:
        self.put(found, *([as_word(found.words, *tags, value=value)] if tags else []))

    def put(self, found: Found, *words: Word) -> None:
        self.words[found.start : found.end] = words


def fits(words: Iterable[Word], *patterns: str) -> bool:
    return Sentence(words).has(*patterns)


def one_of(*patterns: str) -> str:
    return f"({' | '.join(patterns)})"


def as_word(words: Sequence[Word], *tags: str, value: Any = None) -> Word:
    """Make one word of several, or of none where the question leaves it unsaid."""
    return Word(text_of(words), frozenset(tags), words[0].lead if words else "", value)


@functools.cache
def _compiled(pattern: str) -> re.Pattern[str]:
    def element(match: re.Match[str]) -> str:
        if match[1]:
            return f"(?P<{match[1]}>"
        if match[2]:
            tags = (f"(?{'!' if tag[0] == '!' else '='}[^>]*,{tag.lstrip('!')},)" for tag in match[2].split("&"))
            return f"(?:<{''.join(tags)}[^>]*>)"
        return "(?:<[^>]*>)" if match[3] else ""

    # A word may have several of the tags in "(a|b)*", and trying each again would take exponential time.
    parts = re.sub(r"\((?=[\w!&|]+\))", "(?>", pattern).split("(?!")  # that "!" is not a tag's
    return re.compile("(?!".join(_ELEMENT.sub(element, part) for part in parts))
