"""What a question is put to: a whole picture, or a part of one with its text."""

from typing import NamedTuple

from .lines import Box


class Excerpt(NamedTuple):
    """Stands in for a whole picture: it is some text, a close look at picture `number`, or both.

    box: the part of the picture to show, if not all of it. is_close: otherwise the picture has the size of a check.
    page: the picture that a text without one was read from, by which a refusal is named.
    """

    text: str = ""
    number: int | None = None
    box: Box | None = None
    is_close: bool = True
    page: int | None = None


Subject = int | Excerpt  # a picture goes by its number
