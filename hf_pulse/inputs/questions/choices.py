"""Lettered choices."""

import re
import string
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .clips import Clip, Period

LETTERS = string.ascii_uppercase
_FILLER = re.compile(r"\b(?:options?|choices?|both|and|und|y|et)\b|选项|[和与及、]", re.IGNORECASE)


class Option(NamedTuple):
    """Holds what a choice may mean: "2" is a number, an image and a time. `nothing` marks "None of the above"."""

    letter: str
    text: str
    images: tuple[int, ...] = ()
    number: Decimal | None = None
    verdict: bool | None = None
    nothing: bool = False
    period: "Period | None" = None
    clips: "tuple[Clip, ...]" = ()


def letters_for(choices: Sequence[str] | None, several: bool = False) -> str:
    if isinstance(choices, str):
        raise ValueError(f"choices must be a list of option texts, got the string {choices!r}")
    if choices is not None and len(choices) > len(LETTERS):
        raise ValueError(f"at most {len(LETTERS)} choices can be lettered, got {len(choices)}")
    letters = "" if choices is None else LETTERS[: len(choices)]
    if several and not letters:
        raise ValueError("several right answers need choices to pick from")
    return letters


def by_position(choices: Mapping[str, str]) -> list[str]:
    """Returns choices by letter as a list, with "" for any letter that is missing."""
    return [choices.get(letter, "") for letter in LETTERS[: LETTERS.index(max(choices)) + 1]] if choices else []


def listed_choices(prompt: str) -> list[str]:
    """Returns the options that a prompt lists last, on lines that start "A.", "(B)" or "C:"."""
    found: list[str] = []
    for letter, text in re.findall(r"(?m)^[ \t]*\(?([A-Z])[.:)][ \t]*(.*)", prompt):
        if letter == "A":
            found = []
        if letter == LETTERS[len(found) : len(found) + 1]:
            found.append(text.strip())
    return found if len(found) > 1 else []


def read_letters(text: str, letters: str = LETTERS) -> str | None:
    """Reads a text that is only letters of choices, such as "CA" or "(a) and (c)", as "AC"."""
    bare = re.sub(r"\b[a-z]\b", lambda letter: letter[0].upper(), _FILLER.sub(" ", text))
    named = re.sub(r"""[\s,;.&+|()\[\]{}*$'"]""", "", bare)
    return "".join(sorted(named)) if named and set(named) <= set(letters) and len(set(named)) == len(named) else None
