"""What typesetting does to words and figures, undone: raised digits, and words broken at the end of a line."""

import re
import unicodedata
from collections.abc import Sequence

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

    def spelt(number: re.Match[str]) -> str:
        digits, whole = number["digits"].translate(_LOWER), number["whole"]
        note = re.compile(rf"{digits}[.)]? {{0,2}}[^\W\d]\S* .*[^\W\d]\.?$")
        is_noted = any(note.match(line.translate(_LOWER)) for line in lines[at + 1 :])
        is_price = number["sign"] or (number["after"] is not None and not re.fullmatch(r"(?:19|20)\d\d", whole))
        if is_noted or not is_price:
            return number[0]
        return f"{number['sign'] or ''}{whole}{number['mark'] or (',' if '.' in whole else '.')}{digits}"

    found = []
    for at, line in enumerate(lines):  # noqa: B007
        found.append(_MAYBE_CENTS.sub(spelt, line))
    return found


def with_whole_words(lines: Sequence[str]) -> list[str]:
    """The rest of a broken word moves up to its start, which may leave its line empty.

    The hyphen stays before a capital, and where the page has it in the same word elsewhere.

    >>> with_whole_words(["by Ada Wester-", "holt and Bo Smith-", "Jones."])
    ['by Ada Westerholt', 'and Bo Smith-Jones.', '']
    """
    lines, page = list(lines), " ".join(lines).lower()
    for at in range(len(lines) - 1):
        start = re.search(r"([^\W\d_]{2,})[-‐\xad]$", lines[at])
        rest = start and re.match(r"([^\W\d_]+)\S*", lines[at + 1])
        if not start or not rest or ("  " in lines[at + 1] and not rest[1].islower()):  # that is a table's next row
            continue
        is_compound = rest[1][0].isupper() != start[1][-1].isupper() or f"{start[1]}-{rest[1]}".lower() in page
        lines[at] = lines[at][:-1] + "-" * is_compound + rest[0]
        lines[at + 1] = lines[at + 1][rest.end() :].lstrip()
    return lines
