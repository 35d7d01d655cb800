"""Expressions, which math-verify compares. It reads anything as a formula, so it is shown nothing else."""

import logging
import re
import threading

from ...extras import require
from .units import factor, read_unit

_FUNCTIONS = "sqrt|pi|sin|cos|tan|log|ln|exp"
_SYMBOLS = str.maketrans(
    {
        "π": r"\pi ",
        "×": r"\times ",
        "·": r"\cdot ",
        "÷": "/",
        "∞": r"\infty ",
        "≤": r"\leq ",
        "≥": r"\geq ",
        "∪": r"\cup ",
        "°": "",
    }
)
_LAST_WORD = re.compile(r"(?<![\\a-z])((?:square |cubic )?[a-z]{2,}|(?<=[\d}] )m|(?<=\\pi )m)(\^?[23])?$")
# Without a timeout, which works only in the main thread, a tower of powers could run for ever.
_EXPLOSIVE = re.compile(r"\^[^+=,]*\^|\^\W*\d{4}|\d{4}\W*!|!!|\*\*")
_LONGEST = 200


def split_label(text: str) -> tuple[str, str]:
    """Splits "Area = 12" into ("Area", "12"), and "5 = s" into ("s", "5")."""
    if match := re.fullmatch(r"([A-Za-z][A-Za-z. ]*?|\\angle ?\w+|) *= *([^=]+)", text):
        return match[1], match[2]
    match = re.fullmatch(r"([\d.]+) *= *([a-z])", text)
    return (match[2], match[1]) if match else ("", text)


def is_mathematics(text: str) -> bool:
    """A formula has a number or an operator, and no words, times or codes."""
    formula = _formula(text)[0]
    bare = re.sub(r"\\[A-Za-z]+", " * ", formula)
    words = re.search(
        r"[^\W\d]{3,}|\b(?:or|to|no|is|at|in|of|on)\b|[^\x00-\x7f]|\d:\d|[A-Za-z]\d|\d \d|^\d+(?:-\d+)+$", bare
    )
    return not words and bool(re.search(r"[\d\\=<>^+]", formula))


def same_mathematics(answer: str, gold: str, precision: int | None) -> bool:
    (said, our_unit), (wanted, their_unit) = _formula(answer), _formula(gold)
    if not is_mathematics(answer) or (scale := factor(our_unit, their_unit)) is None:
        return False
    if scale == 1 and said.replace(" ", "") == wanted.replace(" ", ""):
        return True
    math_verify = require("math_verify", "stats")
    # Its timeout uses signals. In a worker thread it would raise, and that would be scored as a wrong answer.
    seconds = 5 if threading.current_thread() is threading.main_thread() else None
    if len(answer) > _LONGEST or (seconds is None and _EXPLOSIVE.search(answer)):
        logging.getLogger(__name__).warning("scored as wrong, being too large to evaluate: %.80r", answer)
        return False
    ours, theirs = (
        math_verify.parse(f"${text}$", [math_verify.LatexExtractionConfig()], "no_fallback", "first_match", seconds)
        for text in (said if scale == 1 else f"({said}) \\cdot {scale}", wanted)
    )
    digits = 6 if precision is None else precision
    return bool(math_verify.verify(theirs, ours, float_rounding=digits, timeout_seconds=seconds))


def _formula(text: str) -> tuple[str, str]:
    """Returns the formula as LaTeX, without any label in words, and its unit."""
    label, value = split_label(text)
    text, unit = (value if len(label) != 1 else text).translate(_SYMBOLS).strip(), ""
    text = re.sub(rf"(?<![\\A-Za-z])({_FUNCTIONS})(?![a-z])", r"\\\1", text.replace("√", r"\sqrt"))
    text = re.sub(r"\\sqrt\s*(?:\(([^()]*)\)|(\d+))", lambda root: f"\\sqrt{{{root[1] or root[2]}}}", text)
    text = re.sub(r"\{([a-z]{4,})\}$", r" \1", text)
    if (word := _LAST_WORD.search(text)) and word.start() and (read_unit(word[0]) or "unit" in word[0]):
        text, unit = text[: word.start()].strip(), word[0]
    return text, unit
