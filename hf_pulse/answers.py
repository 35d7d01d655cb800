"""Reading the answer out of a reply. One extractor serves every method."""

import re
import string
from collections.abc import Sequence

LETTERS = string.ascii_uppercase
_TAGGED = re.compile(r"<answer>((?:(?!<answer>).)*?)(?:</answer>|\Z)", re.IGNORECASE | re.DOTALL)
_STATED = re.compile(
    r"\b(?:answer|(?:correct|right|best|final) (?:option|choice))\b[*_]*(?: to [^.:\n]{0,80}?)?"
    r"(?:\s+(?:is|would be|should be|will be)\b\s*:?|\s*[:=])[*_\s]*([^\n]+)",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"(?:\bnot|n't|\bnor|\bneither|\brather than|\binstead of)\s+(?:option\s+|choice\s+)?$", re.I)
_MARKED = re.compile(r"\(([A-Z])\)|\*\*\(?([A-Z])[.)]?\*\*|\b(?i:option|choice)\s+([A-Z])\b")
_LEADING = re.compile(r"[*_\s$\"']*(?i:option\s+|choice\s+)?[(\[]?([A-Z])(?:[)\]*$]|[.:,](?!\w)|[ \t]*(?:\n|$))")
_LEADING_IN_STATEMENT = re.compile(r"([A-Z])\s+(?:[-–(]|(?:because|since|as|which)\b)")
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
    if "<think>" in text:
        text = text.partition("<think>")[0]  # thoughts that were never closed
    if (stated := stated_answer(text, choices)) is not None or _TAGGED.search(text):
        return stated
    return _letter(text, choices) if choices else _bare(text)


def stated_answer(text: str, choices: Sequence[str]) -> str | None:
    """The last answer that the reply marks as one: in tags, else in a box, else after "the answer is"."""
    if tagged := [body for body in _TAGGED.findall(text) if body.strip()]:
        candidates = [(_boxed(tagged[-1]) or tagged)[-1]]
    else:
        statements = [re.split(r"(?<=[.!])\s+(?=[A-Z][a-z])", line)[0] for line in _STATED.findall(text)]
        candidates = _boxed(text)[::-1] + statements[::-1]
    readings = (_letter(candidate, choices) if choices else _tidy(candidate) for candidate in candidates)
    return next(filter(None, readings), None)


def letters_for(choices: Sequence[str] | None) -> str:
    if isinstance(choices, str):
        raise ValueError(f"choices must be a list of option texts, got the string {choices!r}")
    if choices is not None and len(choices) > len(LETTERS):
        raise ValueError(f"at most {len(LETTERS)} choices can be lettered, got {len(choices)}")
    return "" if choices is None else LETTERS[: len(choices)]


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
    is_short = 0 < len(re.findall(r"\w+", tidy)) and len(re.findall(r"(?<![\\\w])[^\W\d]{2,}", tidy)) <= _BARE_WORDS
    is_sentence = len(tidy.split()) > _BARE_WORDS and not re.search(r"\d", tidy)
    return tidy if is_short and not is_sentence and "\n" not in tidy and len(tidy) <= 80 else None


def _letter(text: str, choices: Sequence[str]) -> str | None:
    letters, tidy = letters_for(choices), _tidy(text)
    if len(tidy) == 1 and tidy in letters:
        return tidy
    if equal := [letter for letter, choice in zip(letters, choices, strict=True) if _plain(choice) == _plain(tidy) != ""]:
        return _only(equal)
    if re.fullmatch(r"(?i:option\s+|choice\s+)?\W*[A-Za-z]\W*", tidy) and (
        letter := re.sub(r"\W", "", tidy)[-1].upper()
    ) in letters:
        return letter
    marks = (match for match in _MARKED.finditer(text) if not _NEGATED.search(text[max(0, match.start() - 30) : match.start()]))
    marked = [letter for match in marks if (letter := match[match.lastindex or 0]) in letters]
    leading = _LEADING.match(text) or _LEADING_IN_STATEMENT.match(tidy)
    listed = set(re.findall(r"(?m)^\W*([A-Z])[.):]", text))
    if leading and leading[1] in letters and len(listed) < 2 and not re.match(r"\W*[A-Z]\W+(?:or |and |)\W*[A-Z]\W*$", tidy):
        return leading[1]
    if len(set(marked)) > 1:  # the options were gone through, so only the conclusion counts
        conclusion = re.split(r"(?<=[.!?])\s+|\n", text.strip())[-1]
        return _letter(conclusion, choices) if conclusion != text.strip() else None
    return _only(marked) or _only(_named(text, choices))


def _named(text: str, choices: Sequence[str]) -> list[str]:
    """The options that a one-sentence reply ends on or opens with, as in "It is the second image"."""
    plain = _plain(text)
    if len(re.findall(r"[.!?]\s+\S|\n\s*\S", text.strip())) and not re.match(r"(yes|no)\b", plain):
        return []
    found = {}
    for letter, choice in zip(LETTERS, map(_plain, choices), strict=False):
        if len(choice) > 1 or choice.isdigit():
            match = re.search(rf"(?<![\w.-]){re.escape(choice)}(?!\w|[.,]\d)", plain)
            if match and not re.search(r"\b(?:not|no|cannot|neither)\b|n't", plain[: match.start()]):
                found[letter] = match
    widest = [
        letter
        for letter, match in found.items()
        if not any(other is not match and other.start() <= match.start() and match.end() <= other.end() for other in found.values())
    ]
    if len(widest) != 1:
        return []
    match = found[widest[0]]
    return widest if match.end() == len(plain) or (match.start() == 0 and re.match(r"[,.!]| (?:is|shows|has)\b", plain[match.end() :])) else []


def _plain(text: str) -> str:
    return " ".join(str(text).replace("$", "").replace("*", "").lower().split()).rstrip(".!")


def _only(letters: Sequence[str]) -> str | None:
    return letters[0] if len(set(letters)) == 1 else None
