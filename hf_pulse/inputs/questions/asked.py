"""A question in words, as it stands in a conversation."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Sized
from typing import NamedTuple

from ..files.names import split_source
from .choices import LETTERS, listed_choices

SLOT = r"\x00(\d+)\x00"
_PAGE = r"(?:page|p\.|seite|p[aá]gina) ?"
_NAMED = (
    rf"(?<![\w/-])(?:{_PAGE}(?P<before>\d{{1,9}}) (?:of|in|von|de) )?(?P<name>NAMES)"
    rf"(?:#page=(?P<page>\d{{1,9}})|#t=(?P<time>\d+(?:\.\d+)?)|,? {_PAGE}(?P<after>\d{{1,9}}))?(?![\w-]|\.\w)"
)
_PICTURE = r"(?:image|picture|photo|photograph|pic|img|bild|foto|imagen)(?:s|er|es)?"
_PLACE = (
    r"first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth|\d+(?:st|nd|rd|th)|last|left|right|both|other"
    r"|(?:the|these) two|(?:erst|zweit|dritt|viert|letzt|beid)e[mnrs]?|(?:primer|segund|tercer|cuart|[uú]ltim)a|ambas"
)
_BY_POSITION = re.compile(
    rf"<image[ _-]?\d*>|\b{_PICTURE} ?#?\d+\b(?!\.\w)|\b(?:{_PLACE}) (?:{_PICTURE}|one)\b", re.IGNORECASE
)


def refers_by_position(texts: Iterable[object], choices: Iterable[object] | None = None) -> bool:
    """Tells whether a text has a phrase such as "the second photo", so that no repeated image may be left out."""
    parts = [*texts, *(choices if isinstance(choices, Sized) else ())]  # an iterator must not be used up here
    return any(_BY_POSITION.search(str(part)) for part in parts)


def slot(number: int) -> str:
    """Returns the placeholder for an image in a text."""
    return f"\0{number}\0"


def name_images(text: str) -> str:
    """An image inside a sentence or a choice becomes its name. Images that only stand before or after it go."""
    text = re.sub(rf"^\s*(?:{SLOT}\s*)+|{SLOT}(?:\s*{SLOT})+", "", text)
    return re.sub(SLOT, r"Image \1", text).strip()


class TextQuestion(NamedTuple):
    """Holds a question's words, and the numbers and names of its images.

    numbers: of the images that exist. choices: the open ones by letter; none for a free answer.
    earlier: the (question, reply) of each earlier turn. sources: the path or URL of each image, where it is known.
    several: whether more than one choice may be right.
    """

    numbers: Sequence[int]
    choices: Mapping[str, str] = {}
    question: str = ""
    earlier: Sequence[tuple[str, str]] = ()
    sources: Sequence[str | None] = ()
    several: bool = False

    def with_choices_apart(self) -> "TextQuestion":
        """Options that the question lists leave it, and become the choices if there are none."""
        if not (listed := listed_choices(self.question)):
            return self
        question = re.sub(r"(?m)(?:^\w+:[ \t]*\n)?^[ \t]*\(?[A-Z][.:)].*\n?", "", self.question).strip()
        choices = {letter: self.choices.get(letter) or text for letter, text in zip(LETTERS, listed, strict=False)}
        return self._replace(question=question, choices={**choices, **self.choices})

    def with_files_numbered(self) -> "TextQuestion":
        """Replaces the file names in the question and the choices by their images' labels.

        A document stands for its pages. A video's bare name stays, because it is not a set of images to choose from.
        """
        files = _Files(self.numbers, self.sources, _folded("\n".join([self.question, *self.choices.values()])))
        return self._replace(
            question=files.numbered(self.question, everything="these images"),
            choices={letter: files.numbered(text) for letter, text in self.choices.items()},
        )

    def files_named(self, with_videos: bool = False) -> list[tuple[int, int, list[int]]]:
        """Returns the start, the end and the images of each file name in the question, which must be in NFC."""
        files = _Files(self.numbers, self.sources, _folded(self.question), with_videos)
        return [(*match.span(), numbers) for match, numbers in files.found_in(self.question)]


class _Files:
    """Finds the files that some words name. With `videos`, a video's bare name stands for all its frames."""

    def __init__(self, numbers: Sequence[int], sources: Sequence[str | None], words: str, videos: bool = False) -> None:
        self._count, self._videos = len(numbers), videos
        self._paths: dict[str, list[str]] = {}
        self._parts: dict[str, list[tuple[int, int | None, float | None]]] = {}
        for number, source in zip(numbers, sources, strict=False):
            path, page, time = split_source(source or "")
            if path not in self._parts:
                for name in filter(words.__contains__, _names(path)):
                    self._paths.setdefault(name, []).append(path)
            self._parts.setdefault(path, []).append((number, page, time))

    def numbered(self, text: str, everything: str | None = None) -> str:
        """The words in `everything` stand for a document that holds all the images."""
        text = unicodedata.normalize("NFC", text) if self._paths else text
        for match, numbers in reversed(self.found_in(text)):
            *others, last = (f"Image {number}" for number in numbers)
            label = f"{', '.join(others)} and {last}" if others else last
            label = everything if everything and len(numbers) == self._count > 1 else label
            text = text[: match.start()] + label + text[match.end() :]
        return text

    def found_in(self, text: str) -> list[tuple[re.Match[str], list[int]]]:
        names = "|".join(map(re.escape, sorted(self._paths, key=len, reverse=True)))
        matches = re.finditer(_NAMED.replace("NAMES", names), text, re.IGNORECASE) if names else ()
        return [(match, numbers) for match in matches if (numbers := self._named(match))]

    def _named(self, match: re.Match[str]) -> list[int]:
        page = next((int(digits) for digits in match.group("before", "after", "page") if digits), None)
        time = float(match["time"]) if match["time"] else None
        paths = self._paths.get(_folded(match["name"]), [])
        is_whole = self._videos and time is None
        by_file = [[part for part in self._parts[path] if is_whole or part[2] == time] for path in paths]
        parts, *others = list(filter(None, by_file)) or [[]]
        if others or len({part[1:] for part in parts}) < len(parts):
            first, second = (parts[0], others[0][0]) if others else (parts[0], parts[-1])
            raise ValueError(f"{match['name']!r} could be image {first[0]} or image {second[0]}: give its folder too")
        numbers = [number for number, its_page, _ in parts if page in (None, its_page or 1)]
        if parts and not numbers:
            raise ValueError(f"page {page} of {match['name']!r} is not among the images")
        return numbers


def _folded(text: str) -> str:
    """Apple devices store "ä" as "a" and a mark. A dotted capital I is matched as a plain one, as `re` does."""
    return unicodedata.normalize("NFC", text).replace("İ", "I").lower()


def _names(source: str) -> list[str]:
    """Returns each tail of a path, and the bare stem if that could not be an ordinary word or number."""
    parts = _folded(source).replace(os.sep, "/").split("/")
    stem, suffix = os.path.splitext(parts[-1])
    tails = ["/".join(parts[start:]) for start in range(len(parts))] if suffix else []
    return tails + ([stem] if re.search(r"[a-z]_\w|[a-z]-?\d\d", stem) else [])
