"""Small pictures of where values stand, to embed in a page."""

import base64
import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing

from PIL import Image, ImageDraw

from ...inputs.files.images import read_ahead
from ...inputs.files.names import ImageError, ImageSource
from ..sources.lines import Box

Spot = tuple[int, Box | None]  # an image's number, and a box on it or else all of it
_CROP, _THUMBNAIL, _LEGIBLE = (640, 240), (240, 200), 800
_OUTLINE = "#D55E00"


def crops(spots: Iterable[Spot], images: Sequence[ImageSource | None]) -> dict[Spot, str | ImageError]:
    """A base64 JPEG for each spot whose image is known, or why it can no longer be read. Each image is read once."""
    boxes: dict[int, list[Box | None]] = defaultdict(list)
    for number, box in spots:
        boxes[number].append(box)
    sources = {number: source for number, source in enumerate(images, 1) if number in boxes and source is not None}
    size = _LEGIBLE if any(map(any, boxes.values())) else max(_THUMBNAIL)
    with closing(read_ahead(sources.values(), size)) as read:
        return {
            (number, box): image if isinstance(image, ImageError) else _encoded(_cut(image, box))
            for number, image in zip(sources, read, strict=True)
            for box in boxes[number]
        }


def _cut(image: Image.Image, box: Box | None) -> Image.Image:
    if box is None:
        image = image.copy()
        image.thumbnail(_THUMBNAIL)
        return image
    width, height = image.size
    left, right = sorted(min(max(share, 0), 1) * width for share in box[::2])
    top, bottom = sorted(min(max(share, 0), 1) * height for share in box[1::2])
    # The lines around it show whether the right one was read.
    margin = max(2 * min(right - left, bottom - top), min(width, height) / 20, 1)
    x, y = int(max(left - margin, 0)), int(max(top - margin, 0))
    piece = image.crop((x, y, round(min(right + margin, width)), round(min(bottom + margin, height))))
    before = piece.width
    piece.thumbnail(_CROP if piece.width >= piece.height else _CROP[::-1])
    scale = piece.width / before
    outline = [(left - x) * scale - 4, (top - y) * scale - 3, (right - x) * scale + 4, (bottom - y) * scale + 3]
    ImageDraw.Draw(piece).rectangle(outline, outline=_OUTLINE, width=2)
    return piece


def _encoded(image: Image.Image) -> str:
    image.save(data := io.BytesIO(), "JPEG", quality=75, comment=b"")
    return base64.b64encode(data.getvalue()).decode()
