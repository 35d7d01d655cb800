"""One value of one file or page."""

from collections.abc import Mapping
from typing import NamedTuple

from ..sources.lines import Line
from ..values.amounts import Quantity
from ..values.dates import WrittenDate

Unit = tuple[int, ...]  # the pictures that count as one thing: a document's pages, or a photograph or frame alone
DOUBTFUL_BELOW = 0.5


class Measurement(NamedTuple):
    """
    value: plain data; a probability, a count, a number, an ISO date, a text or a similarity. None if there is none.
    shown: the value as a focus block writes it. certainty: that a count, number, date or text is right.
    odds: the probability of each count. page, line: where it stands.
    note: why it is missing or in doubt. absent: the picture is of something that has no such value.
    is_estimate: it was judged and not read, as a count or a caption is. A low certainty is then no fault.
    """

    value: float | str | None
    shown: str
    certainty: float = 1.0
    quantity: Quantity | None = None
    odds: Mapping[int, float] = {}
    date: WrittenDate | None = None
    page: int | None = None
    line: Line | None = None
    note: str = ""
    absent: bool = False
    is_estimate: bool = False

    @property
    def is_doubtful(self) -> bool:
        return not self.absent and (self.value is None or (self.certainty < DOUBTFUL_BELOW and not self.is_estimate))


def unread(note: str, shown: str = "") -> Measurement:
    return Measurement(None, shown, 0.0, note=note)
