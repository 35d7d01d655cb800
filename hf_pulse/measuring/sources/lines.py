"""The lines of a page, each with its place."""

from collections.abc import Iterable
from typing import NamedTuple

from PIL import Image

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the picture's width and height
LEAST_LINES = 6  # on a page of print, or a short bill; a photograph of a street has fewer
UNREAD = "\ufffd"  # stands in a line for print in a script that OCR lacks


class Line(NamedTuple):
    """`cells` has where each piece of the text begins and ends along the line, in any unit, if that is known."""

    text: str
    box: Box
    cells: tuple[tuple[float, float], ...] = ()


def has_unread_print(lines: Iterable[Line]) -> bool:
    """Tells whether the lines lack much of what the page says, so that a model has to see the picture."""
    return any(UNREAD in line.text for line in lines)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def widened(box: Box, margin: float) -> Box:
    return max(box[0] - margin, 0), max(box[1] - margin, 0), min(box[2] + margin, 1), min(box[3] + margin, 1)


def cropped(image: Image.Image, box: Box | None) -> Image.Image:
    if box is None:
        return image
    left, top, right, bottom = (round(share * side) for share, side in zip(box, image.size * 2, strict=True))
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
