"""The lines that a value is read from, and what is known of them whichever field is asked for."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from ..values.amounts import Quantity, decimal_mark, find_quantities
from ..values.dates import WrittenDate
from .fields import is_money, names_total
from .passages import Placed
from .sums import parts_played

HEAD = 8  # the lines among which a bill's issuer usually stands
_PROSE_WORDS = 8
_BESIDE = 6  # characters between a heading and a value that is aligned the other way


class Candidate(NamedTuple):
    """`value` stands on line `at`, from `start` to `end`. It covers `lines` lines, and `end` may lie past the first."""

    value: str
    at: int
    start: int
    end: int
    lines: int = 1
    quantity: Quantity | None = None
    date: WrittenDate | None = None

    @property
    def size(self) -> Decimal:
        return abs(self.quantity.amount) if self.quantity else Decimal(0)

    @property
    def is_price(self) -> bool:
        return self.quantity is not None and is_money(self.quantity)


class Page:
    def __init__(self, lines: Sequence[Placed]) -> None:
        self.lines, self.texts = lines, tuple(placed.line.text for placed in lines)

    @cached_property
    def amounts(self) -> list[Candidate]:
        mark = decimal_mark(self.texts)
        found = [(at, one) for at, text in enumerate(self.texts) for one in find_quantities(text, mark)]
        # OCR may lose a decimal mark, and find it where the amount stands again.
        with_cents = {one.quantity.amount * 100: one.quantity.amount for _, one in found if is_money(one.quantity)}
        amounts = []
        for at, ((amount, unit), start, end) in found:
            if amount > 100 and amount % 100 and not amount.as_tuple().exponent and names_total(self.texts[at]):
                amount = with_cents.get(amount, amount)
            amounts.append(Candidate(self.texts[at][start:end], at, start, end, quantity=Quantity(amount, unit)))
        return amounts

    @cached_property
    def parts(self) -> dict[Decimal, set[str]]:
        return parts_played([one.quantity for one in self.amounts if one.quantity])

    @cached_property
    def totals(self) -> list[tuple[int, Decimal]]:
        """Each amount that is called a total, with its line."""
        return [(one.at, one.size) for one in self.amounts if names_total(self.texts[one.at])]

    @cached_property
    def rows(self) -> dict[int, list[Candidate]]:
        """The amounts of each line that has any."""
        return {at: list(own) for at, own in itertools.groupby(self.amounts, lambda one: one.at)}

    def row(self, at: int) -> str:
        return self.texts[at] if 0 <= at < len(self.texts) else ""

    def prices(self, at: int) -> list[Decimal]:
        """Those on a line, or else one that stands alone below it."""
        below = [] if re.search(r"[^\W\d]{4}", self.row(at + 1)) else [at + 1]
        rows = [self.rows.get(row, []) for row in (at, *below)]
        return next(filter(None, ([one.size for one in row if one.is_price] for row in rows)), [])

    def column(self, at: int, start: int, other: int, loosely: bool = False) -> list[tuple[int, int]]:
        """The cell of line `other` that is over or under this place. `loosely` allows for a table's alignment.

        Where the cells' places are unknown, rows of unequal length may be flush left or right, which gives two.
        """
        own, cells = pieces_of(self.texts[at]), pieces_of(self.row(other))
        place = sum(end <= start for _, end in own[:-1])
        ours, theirs = (self.lines[row].line.cells if cells else () for row in (at, other))
        if ours and (len(ours), len(theirs)) == (len(own), len(cells)):
            left, right = ours[place]
            overlaps = [min(right, last) - max(left, first) for first, last in theirs]
            letter = (right - left) / (own[place][1] - own[place][0])
            if max(overlaps) > (-_BESIDE * letter if loosely else 0):
                return [cells[overlaps.index(max(overlaps))]]
            if not loosely or len(own) != len(cells):
                return []
        return [cells[one] for one in dict.fromkeys([place, place + len(cells) - len(own)]) if 0 <= one < len(cells)]


def is_prose(text: str) -> bool:
    return len(text.rpartition("  ")[2].split()) >= _PROSE_WORDS and sum(map(str.isalpha, text)) > 0.6 * len(text)


def pieces_of(text: str) -> list[tuple[int, int]]:
    """The start and end of each cell of a row."""
    return [piece.span() for piece in re.finditer(r"\S+(?: \S+)*", text)]
