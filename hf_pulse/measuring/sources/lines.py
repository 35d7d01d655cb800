"""The lines of a page, each with its place."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from PIL import Image

Box = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the picture's width and height
LEAST_LINES = 6  # on a page of print, or a short bill; a photograph of a street has fewer
_PROSE_WORDS = 7


class Line(NamedTuple):
    text: str
    box: Box


class Piece(NamedTuple):
    """Words that stand together. `left`, `middle` and `height` are measured along the text, however it is turned."""

    text: str
    box: Box
    left: float
    middle: float
    height: float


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


def in_rows(pieces: Sequence[Piece]) -> list[Line]:
    """Pieces at one height share a line, as a label and its amount do. Two columns of prose stay apart."""
    rows: list[list[Piece]] = []
    for piece in pieces:
        level = [row for row in rows if _is_level(row[0], piece) and not any(_is_beside(one, piece) for one in row)]
        if level:
            min(level, key=lambda row: abs(row[0].middle - piece.middle)).append(piece)
        else:
            rows.append([piece])
    ordered = (sorted(row, key=lambda piece: piece.left) for row in rows)
    return [Line("  ".join(piece.text for piece in row), around(piece.box for piece in row)) for row in ordered]


def _is_level(first: Piece, second: Piece) -> bool:
    return abs(first.middle - second.middle) < 0.5 * min(first.height, second.height)


def _is_beside(first: Piece, second: Piece) -> bool:
    """Whether they belong to two columns of prose."""
    fewer, more = sorted(len(piece.text.split()) for piece in (first, second))
    return more >= _PROSE_WORDS and fewer >= _PROSE_WORDS // 2
