"""Lettered choices, and which one a piece of text picks."""

import re
import string
from collections.abc import Mapping, Sequence

LETTERS = string.ascii_uppercase
_LONE = re.compile(r"(?:option|choice)?\W*([a-z])\W*", re.IGNORECASE)
_SEVERAL = re.compile(r"\W*[A-Z](?:\W+(?:(?:and|or)\W+)?[A-Z])+\W*")
_LEADING = re.compile(
    r"""[*_\s$"']*(?i:option\s+|choice\s+)?[(\[]?([A-Z])"""
    r"(?:[)\]*$](?!\W*(?:is|shows|has|or|and)\b)|[.:,](?!\w)|[ \t]*(?:\n|$)|\s+(?:[-–(]|(?:because|since|as|which)\b))"
)
_MARKED = re.compile(
    r"""\(([A-Z])\)|\*\*\(?([A-Z])[.)]?\*\*"""
    r"""|\b(?i:option|choice|point|box|picture|image|figure|label|labell?ed|letter)\s+["*]*([A-Z])\b"""
)
_NEGATED = re.compile(r"(?:\bnot|n't|\bnor|\bneither|\bthan|\binstead of)\s+(?:the\s+)?(?:\w+\s+){0,2}$", re.I)
_VERDICT = re.compile(
    r"\b(?:most|more|best|closer|closest|correct|therefore|thus|hence|so|select|choose|pick|corresponds)\b", re.I
)
_CONTRAST = re.compile(r"\b(?:whereas|while|but|because|compared)\b")
_DENIAL = re.compile(r"\b(?:not|no|cannot|neither|none|incorrect|wrong|either)\b|n't", re.IGNORECASE)


def letters_for(choices: Sequence[str] | None) -> str:
    if isinstance(choices, str):
        raise ValueError(f"choices must be a list of option texts, got the string {choices!r}")
    if choices is not None and len(choices) > len(LETTERS):
        raise ValueError(f"at most {len(LETTERS)} choices can be lettered, got {len(choices)}")
    return "" if choices is None else LETTERS[: len(choices)]


def by_position(choices: Mapping[str, str]) -> list[str]:
    """Choices by letter as a list, with "" for any letter that is missing."""
    return [choices.get(letter, "") for letter in LETTERS[: LETTERS.index(max(choices)) + 1]] if choices else []


def listed_choices(prompt: str) -> list[str]:
    """The options that a prompt lists last, on lines that start "A.", "(B)" or "C:"."""
    found: list[str] = []
    for letter, text in re.findall(r"(?m)^[ \t]*\(?([A-Z])[.:)][ \t]*(.*)", prompt):
        if letter == "A":
            found = []
        if letter == LETTERS[len(found) : len(found) + 1]:
            found.append(text.strip())
    return found if len(found) > 1 else []


def picked_letter(text: str, choices: Sequence[str]) -> str | None:
    """Tries the surest readings first, and gives None rather than guess."""
    options = dict(zip(letters_for(choices), map(_plain, choices), strict=True))
    lone, plain = _LONE.fullmatch(text.strip()), _plain(text)
    if lone and lone[1] in options:
        return lone[1]
    for form in (str, _unformatted):
        if form(plain) and (equal := [letter for letter, option in options.items() if form(option) == form(plain)]):
            return _only(equal)
    if _SEVERAL.fullmatch(text.strip()):
        return None
    if lone and lone[1].upper() in options:
        return lone[1].upper()
    leading, is_list = _LEADING.match(text), len(set(re.findall(r"(?m)^\W*([A-Z])[.):]", text))) > 1
    if leading and leading[1] in options and not is_list:
        return leading[1]
    sentences = [sentence for sentence in re.split(r"(?<=[.!?])\s+|(?<![:\n])\n+", text) if sentence.strip()]
    marked = _marked(text, options)
    if len(set(marked)) < 2:
        return _only(marked) or (_named(_plain(sentences[0]), options) if sentences else None)
    # The options were gone through, so only a sentence that gives a verdict counts.
    for sentence in (sentences[-1], sentences[0], *sentences[-2:0:-1]):
        claim = _CONTRAST.split(sentence)[0]
        if _VERDICT.search(claim) and not _DENIAL.search(claim) and (letter := _only(_marked(claim, options))):
            return letter
    return None


def _marked(text: str, options: Mapping[str, str]) -> list[str]:
    marks = (
        mark for mark in _MARKED.finditer(text) if not _NEGATED.search(text[max(0, mark.start() - 40) : mark.start()])
    )
    return [letter for mark in marks if (letter := mark[mark.lastindex or 0]) in options]


def _named(sentence: str, options: Mapping[str, str]) -> str | None:
    """The one option that a sentence gives as its answer, as in "It is the second image" or "Yes, it does"."""
    found = {
        letter: match
        for letter, option in options.items()
        if len(option) > 1 or option.isdigit()
        if (match := re.search(rf"(?<![\w.-]){re.escape(option)}(?!\w|[.,]\d)", sentence))
    }
    if not found:
        return None
    letter, match = max(found.items(), key=lambda item: len(item[1][0]))
    if any(other.start() < match.start() or other.end() > match.end() for other in found.values()):
        return None
    before, after = sentence[: match.start()], sentence[match.end() :]
    opens = not before and (after.startswith(",") or re.match(r" (?:is|shows|has)\b(?! no)", after))
    return letter if opens or (not after and not _DENIAL.search(before)) else None


def _plain(text: str) -> str:
    return " ".join(str(text).replace("$", "").replace("*", "").lower().split()).rstrip(".!")


def _unformatted(text: str) -> str:
    """Without what changes only the look of mathematics."""
    text = re.sub(r"\^\{?\\circ\}?|°|\\(?:displaystyle|left|right)\b|\\[,;! ]|\s", "", text).replace("dfrac", "frac")
    return re.sub(r"\{(\w)\}", r"\1", text)


def _only(letters: Sequence[str]) -> str | None:
    return letters[0] if len(set(letters)) == 1 else None
