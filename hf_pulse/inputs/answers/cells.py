"""One value that was read or measured, and where it stands."""

from dataclasses import dataclass

ABSENT = "it has no such value"  # the note of a cell whose file was read, and does not give it


@dataclass(frozen=True)
class Cell:
    """Holds one value.

    image: the number of the picture or page that it came from.
    column: the column's name, or the check's question.
    value: a number, a text, an ISO date, or true or false. None if it could not be read.
    unit: a number's currency or unit, or "".
    confidence: from 0 to 1, or None where the model gives none.
    line: the line of the page's text that holds it, or "".
    box: that line's left, top, right and bottom, as shares of the picture's width and height; or None.
    note: why it is missing or in doubt, or "".
    """

    image: int
    column: str
    value: float | int | str | bool | None
    unit: str = ""
    confidence: float | None = None
    line: str = ""
    box: tuple[float, float, float, float] | None = None
    note: str = ""
