"""What typesetting does to words and figures, undone: raised digits, and words broken at the end of a line."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import partial

RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_RAISE, _LOWER = str.maketrans("0123456789", RAISED), str.maketrans(RAISED, "0123456789")
_SIGN = r"[$¢-¥\u20a0-\u20c0]"
_MAYBE_CENTS = re.compile(
    rf"(?P<sign>{_SIGN} ?)?(?<![\d.,])(?P<whole>\d+|\d{{1,3}}(?:[.,]\d{{3}})+)(?P<mark>[.,])?"
    rf"(?P<digits>[{RAISED}]{{2}})(?![{RAISED}])(?=(?P<after> ?{_SIGN}|  |$)?)"
)


def raised(digits: str) -> str:
    return digits.translate(_RAISE)


def normalised(text: str) -> str:
    """Ligatures and wide letters become plain ones. The raised digit of 412³ and the fraction of 1½ stay apart."""
    parts = re.split(rf"((?<=\d)[.,]?[{RAISED}¼-¾⅐-⅞]+|[{RAISED}]+(?=\d))", text)
    return "".join(part if at % 2 else unicodedata.normalize("NFKC", part) for at, part in enumerate(parts))


def with_cents(lines: Sequence[str]) -> list[str]:
    """Two raised digits after a price are its cents, unless the page has a footnote of that number.

    >>> with_cents(["Tea  $42⁴⁰", "Staff  412³", "Sites  17¹²", "12 Without those abroad."])
    ['Tea  $42.40', 'Staff  412³', 'Sites  17¹²', '12 Without those abroad.']
    """

    def spelt(number: re.Match[str], below: Sequence[str]) -> str:
        digits, whole = number["digits"].translate(_LOWER), number["whole"]
        note = re.compile(rf"{digits}[.)]? {{0,2}}[^\W\d]\S* .*[^\W\d]\.?$")
        is_price = number["sign"] or (number["after"] is not None and not re.fullmatch(r"(?:19|20)\d\d", whole))
        # "$42⁴⁰" above "40 Main Street" is a price. A footnote there has a raised mark, or is a sentence.
        notes = (line for line in below if not number["sign"] or line[0] in RAISED or line.endswith("."))
        if not is_price or any(note.match(line.translate(_LOWER)) for line in notes):
            return number[0]
        return f"{number['sign'] or ''}{whole}{number['mark'] or (',' if '.' in whole else '.')}{digits}"

    return [_MAYBE_CENTS.sub(partial(spelt, below=lines[at + 1 :]), line) for at, line in enumerate(lines)]


def with_whole_words(lines: Sequence[str]) -> list[str]:
    """The rest of a broken word moves up to its start, which may leave its line empty.

    The hyphen stays before a capital, beside another hyphen, and where the page has both halves as words elsewhere.

    >>> with_whole_words(["by Ada Wester-", "holt and Bo Smith-", "Jones."])
    ['by Ada Westerholt', 'and Bo Smith-Jones.', '']
    """
    lines, words = list(lines), Counter(re.findall(r"[^\W\d_]+", page := " ".join(lines).lower()))
    for at in range(len(lines) - 1):
        start = re.search(r"([^\W\d_]{2,})[-‐\xad]$", lines[at])
        rest = start and re.match(r"([^\W\d_]+)\S*", lines[at + 1])
        if not start or not rest or ("  " in lines[at + 1] and not rest[1].islower()):  # that is a table's next row
            continue
        first, second = start[1].lower(), rest[1].lower()
        are_words = all(len(half) > 3 and words[half] > 1 for half in (first, second)) and not words[first + second]
        is_hyphenated = f"{first}-{second}" in page or "-" in rest[0] or lines[at][: start.start()].endswith("-")
        is_compound = are_words or is_hyphenated or rest[1][0].isupper() != start[1][-1].isupper()
        lines[at] = lines[at][:-1] + "-" * is_compound + rest[0]
        lines[at + 1] = lines[at + 1][rest.end() :].lstrip()
    return lines
