"""The one scorer for every method."""

import logging
import re
import threading
from collections.abc import Sequence

from ..extras import require
from ..questions.answers import extract_answer

_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth".split()
_NUMBERS = {word: str(value) for words in (_WORDS, _ORDINALS) for value, word in enumerate(words)} | {"none": "0"}
_NUMBER = r"-?\d+(?:\.\d+)?"
# Without a timeout, which works only in the main thread, a tower of powers could run for ever.
_EXPLOSIVE = re.compile(r"\^[^+=,]*\^|\^\W*\d{4}|\d{4}\W*!|!!|\*\*")
_LONGEST = 200


def is_correct(
    answer: str | None, gold: str, choices: Sequence[str] | None = None, precision: int | None = None
) -> bool:
    """Whether an extracted answer matches the gold one, which for a choice may be its letter or its text.

    With `precision`, a number is rounded to that many decimals first.
    """
    if answer is None:
        return False
    if choices:
        return answer == extract_answer(f"<answer>{gold}</answer>", choices)
    said, wanted = _normal(answer), _normal(gold)
    if said == wanted:
        return True
    if re.fullmatch(r"\(?[A-Z]\)?(?:\s*[\n,]\s*[A-Z])*", gold.strip()):  # letters of options that are not known as text
        return set(re.findall(r"\b[A-Z]\b", answer)) == set(re.findall("[A-Z]", gold))
    if wanted in ("yes", "no"):
        return re.findall(r"\b(?:yes|no)\b", said) == [wanted] and said.startswith(wanted)
    if re.fullmatch(r"[a-z ]{2,}", wanted):
        return False  # words, which math-verify would read as a product of letters in any order
    if re.fullmatch(_NUMBER, wanted) and (number := _sole_number(said)) is not None:
        return (float(number) if precision is None else round(float(number), precision)) == float(wanted)
    return _same_mathematics(answer, gold, precision)


def _normal(text: str) -> str:
    plain = " ".join(text.lower().replace("$", "").split()).strip(" .!*\"'")
    return re.sub(r"^(?:a|an|the) (?=[a-z]{2})|^\((?=[a-z]\)$)|(?<=^\([a-z])\)$", "", plain)


def _sole_number(text: str) -> str | None:
    """The number in "3", "3 cats", "Image 3" or "the third image"; not one that is part of an expression."""
    text = re.sub(r"[a-z]+", lambda word: _NUMBERS.get(word[0], word[0]), re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))
    match = re.fullmatch(rf"(?:[a-z]{{2,}}[ :]+|i)*({_NUMBER})(?:°|%|st|nd|rd|th)?(?: ?[a-z]{{2,}})*", text)
    return (
        match[1]
        if match and not re.search(r"\b(?:not|pi|sqrt|than|half|hundred|thousand|million)\b|\dpi", text)
        else None
    )


def _same_mathematics(answer: str, gold: str, precision: int | None) -> bool:
    math_verify = require("math_verify", "stats")
    # Its timeout uses signals. In a worker thread it would raise, and that would be scored as a wrong answer.
    seconds = 5 if threading.current_thread() is threading.main_thread() else None
    if len(answer) > _LONGEST or (seconds is None and _EXPLOSIVE.search(answer)):
        logging.getLogger(__name__).warning("scored as wrong, being too large to evaluate: %.80r", answer)
        return False
    wanted, said = (math_verify.parse(f"${_latex(text)}$", parsing_timeout=seconds) for text in (gold, answer))
    return bool(
        math_verify.verify(wanted, said, float_rounding=6 if precision is None else precision, timeout_seconds=seconds)
    )


def _latex(text: str) -> str:
    text = re.sub(r"\\[()\[\]]|\$", "", text).replace("π", r"\pi ").replace("°", "")
    text = re.sub(r"^\s*[A-Za-z][a-z]{2}[A-Za-z ]*=", "", text)  # a label, as in "Area = 12"
    text = re.sub(r"(?:\\(?:mathrm|text)\{[~ a-z]*\}|(?<=\d) ?[ckm]m| m)(?:\^\{?[23]\}?|[²³])?\s*$", "", text)  # a unit
    return re.sub(r"√\s*(\d+)", r"\\sqrt{\1}", text).strip()
