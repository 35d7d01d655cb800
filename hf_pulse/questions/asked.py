"""A question in words, as it stands in a conversation."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .choices import LETTERS, listed_choices

SLOT = r"\x00(\d+)\x00"


def slot(number: int) -> str:
    """Stands where an image stands in a text."""
    return f"\0{number}\0"


def name_images(text: str) -> str:
    """An image inside a sentence or a choice becomes its name. Images that only stand before or after it go."""
    text = re.sub(rf"^\s*(?:{SLOT}\s*)+|{SLOT}(?:\s*{SLOT})+", "", text)
    return re.sub(SLOT, r"Image \1", text).strip()


class Asked(NamedTuple):
    """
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

    def with_choices_apart(self) -> "Asked":
        """Options that the question lists leave it, and become the choices if there are none."""
        if not (listed := listed_choices(self.question)):
            return self
        question = re.sub(r"(?m)(?:^\w+:[ \t]*\n)?^[ \t]*\(?[A-Z][.:)].*\n?", "", self.question).strip()
        choices = {letter: self.choices.get(letter) or text for letter, text in zip(LETTERS, listed, strict=False)}
        return self._replace(question=question, choices={**choices, **self.choices})

    def with_files_numbered(self) -> "Asked":
        """File names in the question and the choices, replaced by their images' labels."""
        return self._replace(
            question=self._numbered(self.question),
            choices={letter: self._numbered(text) for letter, text in self.choices.items()},
        )

    def _numbered(self, text: str) -> str:
        lowered, found = text.lower(), dict[str, list[int]]()
        for number, source in zip(self.numbers, self.sources, strict=False):
            for name in _names(source or ""):
                if name in lowered:
                    found.setdefault(name, []).append(number)

        def label(match: re.Match[str]) -> str:
            first, *others = found[match[0].lower()]
            if others:
                raise ValueError(f"{match[0]!r} could be image {first} or image {others[0]}: give its folder too")
            return f"Image {first}"

        names = "|".join(map(re.escape, sorted(found, key=len, reverse=True)))
        return re.sub(rf"(?<![\w/-])(?:{names})(?![\w-]|\.\w)", label, text, flags=re.IGNORECASE) if found else text


def _names(source: str) -> list[str]:
    """Each tail of a path. The bare stem counts only if it could not be an ordinary word or number."""
    parts = source.lower().replace(os.sep, "/").split("/")
    stem, suffix = os.path.splitext(parts[-1])
    tails = ["/".join(parts[start:]) for start in range(len(parts))] if suffix else []
    return tails + ([stem] if re.search(r"[a-z]_\w|[a-z]-?\d\d", stem) else [])
