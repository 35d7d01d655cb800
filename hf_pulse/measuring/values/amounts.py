"""Amounts with their sign and unit, as receipts, people and models write them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from ...inputs.questions.numerals import SCALES, as_digits
from .dates import find_dates
from .units import (
    SHARED_SIGNS,
    WORD_CODES,
    decimals_of,
    groups_with_dots,
    in_measure,
    is_currency,
    read_currency,
    read_measure,
)

_NUMBER = re.compile(
    r"\d{1,3}(?:['’\u00a0\u202f\u2009]\d{3})+(?:[.,]\d+)?(?!\d)"
    r"|(?<!\d )[1-9]\d{0,2}(?: \d{3}){1,4}+(?:[.,]\d+)?+(?! ?\d)"  # but "2 125.00 250.00" is a row of a table
    r"|\d+(?:[.,]\d{3})*\. \d\d(?=$|  |\.?\s*$| ?[€$£])"  # OCR puts a space after the decimal mark
    r"|(?:(?<=[$€£])|(?<=[$€£] ))\d+(?:[.,]\d{3})*[.,] \d\d(?![\d.,]| [a-z])"
    r"|(?:(?<=[$€£])|(?<=[$€£] ))\d+ \. ?\d\d(?![\d.,])|\d+ , ?\d\d(?= ?€)"  # or before it
    r"|(?:(?<![\w.,])\.)?\d+(?:[.,]\d+)*"
)
_IN_HEADING = re.compile(r"[(\[](?:in )?([$€£¥₹]|[A-Z][A-Za-z]|[A-Z]{3})[)\]]")
_WELL_FORMED = re.compile(r"\d*(?:[.,]\d+)?|\d{1,3}(?:(?:,\d\d)*(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+|\.\d\d)?)")
_MOST_DIGITS = 21  # a longer number is a code, and too long to calculate with
_TIME = re.compile(r"\d\d?(?::\d\d){1,2}(?!\d|[.,]\d\d\b)|\b\d\d?(?:\.\d\d)? ?(?:[ap]\.?m|uhr)\b", re.IGNORECASE)
_WIDE = str.maketrans("．，－（）٫٬", ".,-().,")  # as Chinese, Japanese and Arabic have them
_SIGN = r"[$¢-¥\u20a0-\u20c0฿＄￠-￦]"
_SPACE = r"[ \u00a0\u202f]"
_MINUS = r"(?:(?<![\w.,%)-])[-−–]|(?i:\b(?:minus|negative) )|(?:^|(?<=  ))[-−–] )"  # not the dash of "Total - 12.50"
_CURRENCY_BEFORE = re.compile(
    rf"(?P<name>[A-Za-z]*{_SIGN}|S/|[^\W\d_]+)\.?\)?(?: ?:)?{_SPACE}{{0,2}}(?P<minus>[-−–])?(?P<open>\()?$"
)
_UNIT_AFTER = re.compile(
    rf"{_SPACE}?(?P<name>[A-Za-z]{{0,3}}{_SIGN}(?:[A-Z]{{2}}\b)?|[%℃℉円元원]|°[CF]?|k?m/[hs]\b|[ck]?m[23]\b|[^\W\d_]+)"
)
_LONG_NAME = re.compile(r"(?: [A-Za-z.]+){1,2} [A-Za-z]+")
_SHORT_SCALES = {"k": 1000, "m": 10**6, "b": 10**9, "bn": 10**9, "万": 10**4, "만": 10**4, "億": 10**8, "亿": 10**8}
_SCALE = re.compile(rf"{_SPACE}?(?:(?:mio|mrd)\.|(?:{'|'.join(SCALES)})\b)|(?:[kmb]|bn)\b|[万만億亿]", re.IGNORECASE)
_NEVER_WORDS = ("USD", "EUR", "GBP", "CHF")
_CREDIT = re.compile(r"[-−](?![\w$€£-])| ?CR\b(?! ?\d)")  # "Cr" may be crores
# One amount that a sentence gives in two parts, and how to write it as one.
_IN_PARTS = {
    r"(\d+) and a half\b": lambda parts: f"{parts[1]}.5",
    r"(\d+) (?:point|komma|coma) (\d+(?: \d\b)*)": lambda parts: f"{parts[1]}.{parts[2].replace(' ', '')}",
    r"(\d+)( (?:dollar|euro)s?)(?: and| und)? (\d\d?) cents?": lambda parts: f"{parts[1]}.{parts[3]:0>2}{parts[2]}",
    r"(\d+)€(\d\d)\b": lambda parts: f"{parts[1]}.{parts[2]} €",
    r"(?<![\d/])(?:(\d{1,9}) )?([13])/([248])(?= [a-z]+$)": (
        lambda parts: f"{int(parts[1] or 0) + int(parts[2]) / int(parts[3])}"
    ),
}
_REFUND = re.compile(
    r"(?<!no )\b(?:refund(?:ed)?|credit note|gutschrift|(?:rück)?erstattung|reembolso|remboursement)"
    r"(?: of| total| amount| due)?[\s:-]*$",
    re.IGNORECASE,
)
_RESULT = re.compile(r"(?:(\btotal\b(?: is| of| was)?|=)|\b(?:is|was|are|to|ist|beträgt|es))[\s:*]*$", re.IGNORECASE)


class Quantity(NamedTuple):
    amount: Decimal
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.unit}{self.amount:f}" if self.unit in ("$", "£", "") else f"{self.amount:f} {self.unit}"


class Found(NamedTuple):
    """`line[start:end]` is the number with its sign and unit."""

    quantity: Quantity
    start: int
    end: int


def find_quantities(line: str, mark: str = "") -> list[Found]:
    """Every number in a line of a page, but for the parts of dates, times and codes.

    mark: the page's `decimal_mark`, which says whether 1,799 is nearly two or nearly two thousand.
    """
    return [found for found, is_code in _numbers(line, mark) if not is_code]


def decimal_mark(texts: Iterable[str]) -> str:
    """The mark that most of a page's numbers have before their decimals, or "" if they do not show it."""
    votes = {".": 0.0, ",": 0.0}
    for text in texts:
        for (_, unit), start, end in find_quantities(text):
            if not (number := re.search(r"([\d.,]*\d)([.,])(\d+)", text[start:end].translate(_WIDE))):
                continue
            whole, mark, last = number.groups()
            other = "," if mark == "." else "."
            if mark in whole and len(last) == 3:
                votes[other] += 1
            elif not _could_group(whole, last) or (is_currency(unit) and decimals_of(unit) == 3 and mark == "."):
                votes[mark] += 1
            elif last.endswith("0") and (not unit or is_currency(unit)):  # prices are round more often than exact
                votes[other] += 0.5 if last.endswith("00") else 0.35
    mark = max(votes, key=votes.__getitem__)
    return mark if votes[mark] >= max(1, 2 * min(votes.values())) else ""


def currency_of(texts: Iterable[str]) -> str:
    """The currency that stands beside most of a page's amounts, or else in a heading such as "Amount (RM)", or ""."""
    lines = list(texts)
    beside = [one.quantity.unit for text in lines for one in find_quantities(text)]
    headings = [read_currency(name) for text in lines for name in _IN_HEADING.findall(text) if name not in WORD_CODES]
    units = Counter(filter(is_currency, beside)) or Counter(filter(None, headings))
    return max(units, key=units.__getitem__, default="")


def read_quantity(text: str, mark: str = "") -> Quantity | None:
    """The amount that a short reply or phrase means: 18.40 in "The total for 2 items is $18.40"."""

    def rank(number: tuple[Found, bool]) -> tuple[bool, bool, bool, bool, bool]:
        ((amount, unit), start, _), is_code = number
        is_money = is_currency(unit) or (not unit and amount.as_tuple().exponent == -2)
        label = _RESULT.search(text[:start])
        return not is_code, is_money, bool(label and label[1]), bool(label), bool(unit)

    if not any(_numbers(text)):
        whole, half, scale = text.partition(" and a half")  # "million" after it is no number of its own
        text = as_digits(whole) + half + scale
    for pattern, joined in _IN_PARTS.items():
        text = re.sub(rf"(?<!\d){pattern}", joined, text, flags=re.IGNORECASE)
    if not (numbers := list(_numbers(text, mark))):
        return None
    quantity, start, end = max(numbers, key=rank)[0]
    for (smaller, at, _), _ in numbers:  # "2 lb 4 oz", but not "500 g 17.6 oz", which says one weight twice
        if at == end + 1 and smaller.unit != quantity.unit and 0 < (in_measure(*smaller, quantity.unit) or 0) < 1:
            return totals([quantity, smaller])[0]
    rest = (text[:start] + text[end:]).strip(" .\u00a0")
    return quantity._replace(unit=rest) if rest in WORD_CODES and not quantity.unit else quantity


def converted(quantity: Quantity, unit: str) -> Quantity | None:
    """None where the two cannot be compared. There are no exchange rates."""
    if not quantity.unit or not unit:
        return quantity
    ours, theirs = (read_currency(name) or name for name in (quantity.unit, unit))
    if ours == theirs or ours in SHARED_SIGNS.get(theirs, ()) or theirs in SHARED_SIGNS.get(ours, ()):
        return Quantity(quantity.amount, theirs)
    amount = in_measure(quantity.amount, ours, theirs)
    return None if amount is None else Quantity(amount, theirs)


def totals(quantities: Iterable[Quantity]) -> list[Quantity]:
    """One sum for each currency or dimension, in the unit that came first."""
    sums: dict[str, Decimal] = {}
    for amount, written in quantities:
        unit = read_currency(written) or written
        for other in () if unit in sums else sums:
            if (same := in_measure(amount, unit, other)) is not None:
                amount, unit = same, other
                break
        sums[unit] = sums.get(unit, Decimal(0)) + amount
    for sign, currencies in SHARED_SIGNS.items():
        named = [unit for unit in sums if unit in currencies]
        # Whoever writes HK$ on one receipt and $ on another may well mean two currencies.
        if sign in sums and len(named) == 1 and (sign != "$" or named == ["USD"]):
            sums[named[0]] += sums.pop(sign)
    if "" in sums and len(sums) == 2:
        bare = sums.pop("")
        sums[next(iter(sums))] += bare
    return [Quantity(amount, unit) for unit, amount in sums.items()]


def _numbers(line: str, mark: str = "") -> Iterator[tuple[Found, bool]]:
    """Each number that is not in a date or time, and whether it looks like part of a code."""
    if not re.search(r"\d", line):
        return
    line = line.translate(_WIDE)
    for written in find_dates(line):
        line = line[: written.start] + "|" * (written.end - written.start) + line[written.end :]
    line = _TIME.sub(lambda time: "|" * len(time[0]), line)
    taken = 0
    for match in _NUMBER.finditer(line):
        digits = re.sub(r"[^\d.,]", "", match[0])
        if match.start() >= taken and len(digits) <= _MOST_DIGITS and _WELL_FORMED.fullmatch(digits):
            found = _around(line, match, digits, taken, mark)
            if found.quantity.amount.adjusted() < _MOST_DIGITS:
                yield found, _is_code(line, match, found)
            taken = found.end


def _around(line: str, number: re.Match[str], digits: str, taken: int, mark: str) -> Found:
    """The number with its unit, scale and sign. The text before `taken` belongs to an earlier number."""
    start, end = number.span()
    unit, scale, negative = "", Decimal(1), False
    before = _CURRENCY_BEFORE.search(line, max(taken, start - 24), start)
    if before and (currency := _currency_before(before["name"])):
        first = before.end("name") - currency[1]
        if _is_priced(line[first : before.end("name")], digits, line[:first], line[end:]):
            unit, negative, start = currency[0], bool(before["minus"]), first
    if scaled := _SCALE.match(line, end):
        name = scaled[0].strip().rstrip(".").lower()
        if unit or name not in ("m", "b"):  # $5m, but not 5m or 221B
            scale, end = Decimal((SCALES | _SHORT_SCALES)[name]), scaled.end()
    if whole := re.match(r"[.,][-–]{1,2}(?!\d)|/-", line[end : end + 4]):  # "12,-" has no cents, and is positive
        end += whole.end()
    elif re.match(r"[-−](?![\w$€£-])", line[end : end + 2]) and (unit or not digits.isdecimal()):
        negative, end = True, end + 1
    follows = False
    after = _unit_after(line, end)
    if after and unit and after[0] in SHARED_SIGNS.get(unit, ()):
        unit, end = after
    elif after and not unit and _is_priced(line[end : after[1]].strip(), digits, "", line[after[1] :]):
        (unit, end), follows = after, True
    if unit == "¢":
        unit, scale = "", scale / 100
    amount = _amount(digits, mark or ("," if scale == 1 and _dots_group(unit, follows, digits) else ""), unit)
    amount = Decimal(f"{(amount * scale).normalize():f}") if scale > 1 else amount * scale
    is_money = is_currency(unit) or (not unit and not digits.isdecimal())
    lead = line[max(taken, start - 40) : start]
    if minus := re.compile(rf"{_MINUS}$").search(line, max(taken, start - 9), start):
        negative, start = True, minus.start()
    elif is_money and (credit := _CREDIT.match(line, end)):
        negative, end = True, credit.end()
    elif is_money and line[end : end + 1] == ")" and (lead.endswith("(") or "(" in line[start : number.start()]):
        # In a sentence, brackets are only brackets.
        if not re.search(r"[a-z]+ [a-z]+ \($|^ \($", lead):
            negative, start, end = True, start - lead.endswith("("), end + 1
    elif is_money and _REFUND.search(lead):
        negative = True
    return Found(Quantity(-amount if negative else amount, unit), start, end)


def _currency_before(word: str) -> tuple[str, int] | None:
    """With the length of its name, since OCR may glue a label on: "TOTAL$", "TotalRM"."""
    glued = re.search(rf"(?:{_SIGN}|(?<=[a-z])[A-Z]{{2,3}}|(?<=TOTAL)[A-Z]{{2,3}})$", word)
    for name in (word, glued[0] if glued else ""):
        is_prefix = len(name) <= 4 and name not in WORD_CODES  # "euros 12" is not how an amount is written
        if is_prefix and (unit := read_currency(name)):
            return unit, len(name)
    return None


def _is_priced(name: str, digits: str, before: str, after: str) -> bool:
    """Whether a currency's name stands beside an amount. Its code may be a word: "SDN BHD 1234-X", "RON 95  50.00"."""
    if name in ("FR", "KR"):  # tax ids and article numbers begin so
        return bool(re.search(r"[.,]\d\d$", digits) or re.match(r"[.,][-–]", after))
    if not re.fullmatch("[A-Z]{3}", name) or not is_currency(name):
        return True
    places, fraction = decimals_of(name), re.search(r"[.,](\d+)$", digits)
    if places == 3 and re.search(r"[A-Z]\w*[.,)]? ?$", before):  # dinars have three decimals, and "BHD" ends names
        return fraction is not None and len(fraction[1]) == 3
    if fraction or _SCALE.match(after):
        return True
    is_code = re.match(r"0\d", digits) or re.match(r"[-/]?[A-Z]|[-/]\w", after)
    is_name = places and name not in (*_NEVER_WORDS, *after.split()) and re.match(r",? [A-Z]{2}| +\d+[.,]\d\d\b", after)
    return not is_code and not is_name


def _unit_after(line: str, end: int) -> tuple[str, int] | None:
    if long := _LONG_NAME.match(line, end):  # "Swiss francs", "Hong Kong dollars"
        for name in (long[0], long[0].rpartition(" ")[0]):
            if " " in name.strip() and (unit := read_currency(name.strip())):
                return unit, end + len(name)
    if not (match := _UNIT_AFTER.match(line, end)):
        return None
    name, is_apart, rest = match["name"], match.start("name") > end, line[match.end() :]
    if name.lower() in ("¢", "cent", "cents"):
        return "¢", match.end()
    if name not in WORD_CODES and (unit := read_currency(name)):
        # In "2 RM 12.50" the currency is the next number's, but not in "2,00 € 4,00 €".
        is_next = re.match(r"\.?-?\d" if line[end - 3 : end - 2] == "," else r"\.? ?-?\d", rest)
        return None if is_next and is_apart else (unit, match.end())
    is_tax_code = len(name) == 1 and name.isupper() and is_apart and name != "L"
    if is_tax_code or rest[:1].isdigit() or (name.lower() in ("in", "second") and rest.strip(" .")):
        return None
    return (unit, match.end()) if (unit := read_measure(name)) else None


def _dots_group(unit: str, follows: bool, digits: str) -> bool:
    """Rp 45.000 and 1.000 Euro are thousands; $3.459 is a price of fuel, and dinars have three decimals."""
    if not re.fullmatch(r"\d{1,3}\.\d{3}", digits) or not is_currency(unit):
        return False
    return decimals_of(unit) < 3 and (follows or groups_with_dots(unit) or (unit == "$" and digits[-3:] == "000"))


def _could_group(whole: str, last: str) -> bool:
    return len(last) == 3 and whole.isdecimal() and len(whole) <= 3 and int(whole) > 0


def _amount(digits: str, decimal: str, unit: str) -> Decimal:
    """1.234.567 groups thousands, and 12,50 and 0,125 have a decimal mark. Only 1,234 depends on the page's mark."""
    whole, mark, last = re.fullmatch(r"(.*?)([.,]?)(\d*)", digits).groups()  # type: ignore[union-attr]
    is_decimal = mark == (decimal or ".") and not (is_currency(unit) and decimals_of(unit) == 0)
    groups = (len(last) == 3 and mark in whole) or (_could_group(whole, last) and not is_decimal)
    return Decimal(re.sub(r"\D", "", whole) + ("" if groups else mark and ".") + last)


def _is_code(line: str, number: re.Match[str], found: Found) -> bool:
    """INV-2018-001, #12, 221B, 007, a telephone number. OCR glues prices to words, so those never count."""
    if found.quantity.unit or re.search(r"[.,] ?\d\d$", number[0]):
        return False
    before, after = line[max(0, found.start - 8) : found.start], line[found.end : found.end + 8]
    return bool(
        re.fullmatch(r"0\d+|\d{10,}", number[0])
        or re.search(r"(?:(?![xX])[A-Za-z]|[A-Za-z][xX]|[#_]|\w[-/]|\d-\d+ )$", before)
        or re.match(r"(?!(?:x|pcs?|ea)(?![a-z]))[a-z_]|[-/]\d|[-/][a-z]+[-/]?\d|-[a-z]\b", after, re.IGNORECASE)
    )
