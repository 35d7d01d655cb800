"""Reading the answer out of a reply. One extractor serves every method."""

import re
from collections.abc import Sequence

from .choices import letters_for, picked_letter

_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)(?:</answer>|\Z)", re.IGNORECASE | re.DOTALL)
_STATED = re.compile(
    r"\b(?:answer|(?:correct|right|best|final) (?:option|choice))\b[*_]*(?: to [^.:\n]{0,80}?)?"
    r"(?:\s+(?:is|would be|should be|will be)\b\s*:?|\s*[:=])[*_\s]*([^\n]+)",
    re.IGNORECASE,
)
_BARE_WORDS = 3


def extract_answer(text: str, choices: Sequence[str] | None = None) -> str | None:
    """The answer that a reply gives, or None: never a guess. With `choices`, the option's letter.

    >>> extract_answer("The correct answer is (B)", ["cat", "dog"])
    'B'
    >>> extract_answer("A cat sits here.", ["red", "blue"]) is None
    True
    """
    choices = [] if choices is None else list(choices)
    letters_for(choices)
    text = text.rpartition("</think>")[2]
    if text.lstrip().startswith("<think>") and not text.rstrip().endswith("</answer>"):
        return None  # thoughts that were never closed
    if (stated := stated_answer(text, choices)) is not None or _TAGGED.search(text):
        return stated
    return picked_letter(text, choices) if choices else _bare(text)


def stated_answer(text: str, choices: Sequence[str]) -> str | None:
    """The last answer that the reply marks as one: in tags, else in a box, else after "the answer is"."""
    if tagged := [body for body in _TAGGED.findall(text) if body.strip()]:
        candidates = [(_boxed(tagged[-1]) or tagged)[-1]]
    else:
        statements = [re.split(r"(?<=[.!])\s+(?=[A-Z][a-z])", line)[0] for line in _STATED.findall(text)]
        candidates = _boxed(text)[::-1] + statements[::-1]
    readings = (picked_letter(_tidy(candidate), choices) if choices else _tidy(candidate) for candidate in candidates)
    return next(filter(None, readings), None)


def gist(reply: str) -> str:
    """An earlier reply without its reasoning, if it marks an answer."""
    return stated_answer(reply, []) or reply


def _boxed(text: str) -> list[str]:
    boxes = []
    for part in text.split("\\boxed{")[1:]:
        depth = 1
        for end, character in enumerate(part):
            depth += (character == "{") - (character == "}")
            if not depth:
                boxes.append(part[:end])
                break
    return boxes


def _tidy(text: str) -> str:
    tidy = re.sub(r"\\(?:text|textbf|mathbf|mathrm)\{([^{}]*)\}", r"\1", text)
    tidy = tidy.strip().removesuffix(".").strip("*` \n").removesuffix(".")
    return re.sub(r"^\(([A-Za-z])\)$", r"\1", tidy) or text.strip()


def _bare(text: str) -> str | None:
    """A reply that is nothing but a short answer."""
    tidy = _tidy(text)
    if verdict := re.match(r"(yes|no)[,.!]", tidy, re.IGNORECASE):
        return verdict[1]
    is_short = len(re.findall(r"\w+", tidy)) > 0 and len(re.findall(r"(?<![\\\w])[^\W\d]{2,}", tidy)) <= _BARE_WORDS
    is_sentence = len(tidy.split()) > _BARE_WORDS and not re.search(r"\d", tidy)
    return tidy if is_short and not is_sentence and "\n" not in tidy and len(tidy) <= 80 else None
