"""The fields of SROIE's receipts.

The competition counts a field if its text equals the label's. The labels are not uniform (RM4.00, $8.20 and 9.00 are
all ringgit) and answers are often normalised, so here it is the whole value that must be equal.
"""

import re
from datetime import date

from ...measuring.values.amounts import read_quantity
from ...measuring.values.dates import find_dates
from .wording import is_hedged, without_lead_in


def same_total(answer: str | None, gold: str) -> bool:
    """The amounts must agree to the cent, in whatever currency."""
    said, wanted = read_quantity(answer or ""), read_quantity(gold)
    return said is not None and wanted is not None and said.amount == wanted.amount and not is_hedged(str(answer))


def same_day(answer: str | None, gold: str) -> bool:
    """The receipts are Malaysian, so 03/04/2018 is in April."""
    return answer is not None and (answer.strip() == gold.strip() or _day(answer) == _day(gold) is not None)


def same_shop(answer: str | None, gold: str) -> bool:
    """The whole name must agree, whatever its case, spaces and punctuation."""
    return answer is not None and _letters(gold) in (_letters(answer), _letters(without_lead_in(answer)))


FIELDS = {"total": same_total, "date": same_day, "shop": same_shop}


def _day(text: str) -> date | None:
    text = re.sub(r"\b(\d\d)(0\d|1[0-2])(20\d\d)\b", r"\1/\2/\3", text)  # 25032018
    text = re.sub(r"\b(20\d\d)(\d\d)(\d\d)\b", r"\1-\2-\3", text)  # 20180304
    days = {written.readings[0] for written in find_dates(text)}
    return days.pop() if len(days) == 1 else None


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
