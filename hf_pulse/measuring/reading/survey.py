"""What the planner is told about the pages. Each is read only when the planner asks."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice

from ..sources.lines import LEAST_LINES
from ..sources.texts import Pages
from ..values.amounts import find_quantities
from ..values.dates import find_dates
from .fields import is_money
from .grounding import line_holding, plain

_MOST_SEARCHED = 200


class PageSurvey:
    """This is the planner's `Survey` of real pages."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages

    def are_print(self, numbers: Sequence[int]) -> bool:
        sample = numbers[:: max(1, len(numbers) // 2)][:2]  # it takes seconds to recognise the text in one
        return any(len(self._pages.lines(number)) >= LEAST_LINES for number in sample)

    def capture_dates(self, numbers: Sequence[int]) -> Iterator[date]:
        return filter(None, map(self._pages.taken, numbers[:_MOST_SEARCHED]))

    def printed_dates(self, numbers: Sequence[int]) -> Iterator[date]:
        for number in numbers[:_MOST_SEARCHED]:
            found = (one.readings[0] for line in self._pages.lines(number) for one in find_dates(line.text))
            yield from islice(found, 1)

    def mentions(self, words: str, numbers: Sequence[int]) -> dict[int, str]:
        found = {}
        for number in numbers[:_MOST_SEARCHED]:
            if line := line_holding(words, lines := self._pages.lines(number)):
                priced = [one for one in lines if any(is_money(own.quantity) for own in find_quantities(one.text))]
                is_label = not priced and plain(line.text) == plain(words)
                found[number] = "item" if line in priced else "label" if is_label else "text"
        return found
