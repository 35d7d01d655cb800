"""What the terminal, the CSV and the page all say of a result, so that they agree."""

from collections import defaultdict
from typing import TYPE_CHECKING

from ...inputs.answers.cells import Cell
from ...inputs.files.names import split_source
from ...inputs.questions.clips import clock
from ..tables.spreadsheet import plain_number
from ..tables.table import note_of

if TYPE_CHECKING:
    from ...inputs.answers.result import Result


def answer_of(result: "Result") -> str:
    return result.answer or "cannot tell"


def cells_by_image(result: "Result") -> dict[int, list[Cell]]:
    cells = defaultdict(list)
    for cell in result.cells:
        cells[cell.image].append(cell)
    return dict(cells)


def doubts(result: "Result") -> dict[int, str]:
    """The cause for each image that should be checked."""
    cells, skipped = cells_by_image(result), set(result.skipped)
    return {
        number: note_of(cells.get(number, ())) or ("it could not be read" if number in skipped else "it is in doubt")
        for number in (*result.doubtful, *result.skipped)
    }


def source_of(result: "Result", number: int) -> str | None:
    return result.sources[number - 1] if number <= len(result.sources) else None


def place(result: "Result", number: int) -> str:
    """Such as "report.pdf, page 4"."""
    if not (source := source_of(result, number)):
        return f"Image {number}"
    path, page, time = split_source(source)
    return f"{path}, page {page}" if page is not None else path if time is None else f"{path} at {clock(time)}"


def in_words(value: object, unit: str = "") -> str:
    """
    >>> in_words(12.5, "EUR"), in_words(3.0), in_words(0.1 + 0.2), in_words(False), in_words(None)
    ('12.50 EUR', '3', '0.30', 'no', '')
    """
    if value is None or isinstance(value, bool):
        return "" if value is None else "yes" if value else "no"
    if isinstance(value, float):
        whole, _, decimals = plain_number(float(f"{value:.15g}")).partition(".")
        value = f"{whole}.{decimals:0<2}" if decimals.strip("0") else whole
    return f"{value} {unit}" if unit else str(value)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
