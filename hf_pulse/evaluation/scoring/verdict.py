"""The one scorer for every method. The gold answer's type is decided first, and each type has its own comparison."""

import re
from collections.abc import Callable, Sequence

from ...inputs.answers.picking import picked_letter
from ...inputs.questions.choices import letters_for, read_letters
from ...inputs.questions.numerals import places_in
from .calendar import is_date, is_time, same_date, same_time
from .mathematics import is_mathematics, same_mathematics
from .quantities import read_amount, same_amount
from .wording import is_hedged, plain, without_lead_in

Gold = str | float | bool | Sequence[str | float]
_LONGEST = 500  # characters beyond the gold's, after which a reply is no answer
_YES, _NO = "yes|true|correct|ja|sí|si|oui|是", "no|false|incorrect|not true|not correct|nein|non|否"
_NOTHING = re.compile(r"(?:none|nothing|kein\w*|ningun\w*|nada|no (?!\d)\w+)\b.*|no|nein|0|zero")
_IMAGES = re.compile(r"\{?image \d+(?:, image \d+)*\}?")
_RATIO = re.compile(r"\d+(?: ?: ?\d+)+")
# Digits with a capital, a letter before them, a leading zero or several groups: AB12, 221B, 007, 555-0100, 1.2.3.
_CODE = re.compile(
    r"(?=.*\d)(?=.*[A-Z]|.*[a-z]-?\d\d|.*[a-z]\d|0\d|\d+-\d+(?:-\d+)*$|.*\d\.\d+\.\d)"
    r"[A-Za-z\d]+(?:[-./_ ][A-Z\d]+|[._][a-z\d]+)*"
)
_SEPARATOR = re.compile(r"\s*(?:[,;\n]\s*(?:and\b)?|\band\b|->|→)\s*(?![^(\[{]*[)\]}])")


def is_correct(
    answer: str | None, gold: Gold, choices: Sequence[str] | None = None, precision: int | None = None
) -> bool:
    """Says whether an answer, as `extract_answer` or `Result.answer` gives it, matches the gold one.

    With `choices`, either may be a letter, several letters, which are compared as a set, or an option's text.
    With `precision`, a number is rounded to that many decimals first.

    >>> is_correct("1,200 cm", "12 m"), is_correct("4:30", "2:15"), is_correct("C, A", "AC", ["x", "y", "z"])
    (True, False, True)
    """
    letters_for(choices)
    if choices is not None and len(choices):
        if (wanted := gold_letters(gold, choices)) is None:
            raise ValueError(f"the gold answer {gold!r} is neither a choice's letter nor its text")
        return answer is not None and gold_letters(answer, choices) == wanted
    if answer is None or len(str(answer)) > _LONGEST + len(_as_text(gold)):
        return False
    return _matches(plain(str(answer)), plain(_as_text(gold)), precision)


def gold_letters(gold: Gold, choices: Sequence[str]) -> str | None:
    """Returns the letters of the choices that an answer names, in alphabetical order."""
    if isinstance(gold, list | tuple):
        each = [gold_letters(item, choices) for item in gold]
        return None if None in each or not each else "".join(sorted(set("".join(map(str, each)))))
    text, letters = str(gold).strip(), letters_for(choices)
    is_an_option = len(text) > 1 and text in choices
    return (None if is_an_option else read_letters(text, letters)) or picked_letter(text, choices)


def gold_type(gold: str) -> str:
    gold = plain(gold)
    return next((name for name, (fits, _) in _TYPES.items() if fits(gold)), "text")


def _as_text(gold: Gold) -> str:
    return f"[{', '.join(map(str, gold))}]" if isinstance(gold, list | tuple) else str(gold)


def _matches(answer: str, gold: str, precision: int | None) -> bool:
    if answer.casefold().split() == gold.casefold().split():
        return True
    _, same = _TYPES[gold_type(gold)]
    return any(same(form, gold, precision) for form in dict.fromkeys([answer, without_lead_in(answer)]))


def _is_letters(gold: str) -> bool:
    """These are letters of options whose texts are not known. With commas between them, they may be an ordering."""
    return bool(re.fullmatch(r"\(?[A-Z]\)?(?:\s*\n\s*[A-Z])*", gold))


def _same_letters(answer: str, gold: str, precision: int | None) -> bool:
    labelled = re.fullmatch(r"\(?([A-Z])[.:)] [^\n]*", answer)
    return (read_letters(answer) or (labelled and labelled[1])) == read_letters(gold)


def read_verdict(text: str) -> bool | None:
    """Reads a yes or a no that stands alone, unlike those in "no one" or "yes and no"."""
    alone = r"(?=\s*(?:$|[,.!;:-]|(?:it|there|they|the|this|that|i|he|she|and|or)\b))"
    said = {bool(match[1]) for match in re.finditer(rf"\b(?:({_YES})|{_NO})\b{alone}", text.casefold())}
    return said.pop() if len(said) == 1 and re.match(rf"(?:{_YES}|{_NO})\b{alone}", text.casefold()) else None


def _same_images(answer: str, gold: str, precision: int | None) -> bool:
    said, wanted = places_in(answer), places_in(gold)
    return not is_hedged(answer) and (
        set(said) == set(wanted) if gold.startswith("{") or len(wanted) == 1 else said == wanted
    )


def _same_ratio(answer: str, gold: str, precision: int | None) -> bool:
    if not _RATIO.fullmatch(answer := re.sub(r" to |/", ":", answer)):
        return False
    said, wanted = ([int(term) for term in text.split(":")] for text in (answer, gold))
    return any(said) and [term * sum(wanted) for term in said] == [term * sum(said) for term in wanted]


def _same_code(answer: str, gold: str, precision: int | None) -> bool:
    """Separators may change or be left out, but not move."""
    said, wanted = (re.findall(r"[^\W\d_]+|\d+", text.casefold()) for text in (answer, gold))
    unbroken = answer.isalnum() or gold.isalnum()
    return not re.search(r"[^\w\s./#()-]", answer) and (
        "".join(said) == "".join(wanted) if unbroken else said == wanted
    )


def _items(text: str) -> list[str]:
    inside = re.fullmatch(r"\[([^\[\]]*)\]|\\?\{(.*?)\\?\}|\(([^()]*)\)", text)
    body = inside[inside.lastindex or 0] if inside else text
    return [plain(item) for item in _SEPARATOR.split(body) if item.strip()]


def _is_list(gold: str) -> bool:
    """Round brackets make a point or an interval, and a long item makes prose."""
    items = _items(gold)
    is_bracketed = bool(re.fullmatch(r"\[[^\[\]]*\]|\\?\{[^{}]*\}", gold))
    is_series = len(items) > 1 and not gold.startswith(("(", "[")) and all(len(item.split()) <= 4 for item in items)
    return is_bracketed or is_series


def _same_list(answer: str, gold: str, precision: int | None) -> bool:
    """The items must be in order, unless the gold is a set in braces."""
    said, wanted = _items(answer), _items(gold)
    if len(said) == 1 < len(wanted):
        said = re.split(r"[\s>]+", said[0])
        if len(said) == 1 and answer.isupper():  # BAC
            said = list(answer)
    if len(said) != len(wanted):
        return False
    if not gold.startswith(("{", "\\{")):
        return all(_matches(ours, theirs, precision) for ours, theirs in zip(said, wanted, strict=True))
    agree = [[_matches(ours, theirs, precision) for ours in said] for theirs in wanted]
    return all(map(any, agree)) and all(map(any, zip(*agree, strict=True)))


def _same_number_or_list(answer: str, gold: str, precision: int | None) -> bool:
    """12,50 is twelve and a half in much of the world, and else two numbers."""
    return _same_list(answer, gold, precision) or same_amount(answer, gold.replace(",", "."), precision)


def _same_text(answer: str, gold: str, precision: int | None) -> bool:
    def words(text: str) -> list[str]:
        text = re.sub(r"(?<=\b[A-Z])\.", "", text)  # U.S.A.
        return re.findall(r"\w+|[-−](?=\d)|[<>=+/^()\[\]]", re.sub(r"^(?:a|an|the) (?=\w\w)", "", text.casefold()))

    return bool(words(gold)) and words(answer) == words(gold)


Comparison = Callable[[str, str, int | None], bool]
# The first type that fits the gold is its own.
_TYPES: dict[str, tuple[Callable[[str], object], Comparison]] = {
    "letters": (_is_letters, _same_letters),
    "verdict": (
        lambda gold: gold.isalpha() and read_verdict(gold) is not None,
        lambda answer, gold, _: read_verdict(answer) == read_verdict(gold),
    ),
    "nothing": (lambda gold: gold.casefold() == "none", lambda answer, *_: bool(_NOTHING.fullmatch(answer.casefold()))),
    "images": (lambda gold: _IMAGES.fullmatch(gold.casefold()), _same_images),
    "time": (is_time, lambda answer, gold, _: same_time(answer, gold)),
    "date": (is_date, lambda answer, gold, _: same_date(answer, gold)),
    "ratio": (_RATIO.fullmatch, _same_ratio),
    "number or list": (re.compile(r"-?(?:0|[1-9]\d*),\d\d?").fullmatch, _same_number_or_list),
    "quantity": (read_amount, same_amount),
    "code": (_CODE.fullmatch, _same_code),
    "list": (_is_list, _same_list),
    "expression": (is_mathematics, same_mathematics),
    "text": (bool, _same_text),
}
