"""The frames of an animated picture, through Pillow, since FFmpeg lacks animated WebP."""

from collections.abc import Iterator
from typing import BinaryIO

from PIL import Image, ImageSequence

from .recording import SLACK

ANIMATION_SUFFIXES = frozenset({".apng", ".gif", ".png", ".webp"})
_TOO_SHORT, _INSTEAD = 10, 100  # milliseconds: how browsers show a frame that asks for next to no time


def may_be_animated(file: BinaryIO) -> bool:
    """Opening a WebP reads all of it, and a PNG all of its metadata, so the header is asked first."""
    start = file.read(4096)
    file.seek(0)
    if start.startswith(b"\x89PNG"):
        return b"acTL" in start or b"IDAT" not in start  # an animation is announced before the first pixels
    return start[8:12] != b"WEBP" or (start[12:16] == b"VP8X" and bool(start[20] & 2))


def length_of(image: Image.Image) -> float:
    """Returns the length in seconds, which is 0 for a still picture."""
    return max(_ends(image)) if getattr(image, "is_animated", False) else 0.0


class Animation:
    """Turns an open picture to each time in turn."""

    def __init__(self, image: Image.Image) -> None:
        self._image, self._ends, self._start, self._end = image, _ends(image), 0.0, 0.0

    def frame_at(self, time: float) -> Image.Image:
        if time + SLACK < self._start:
            self._ends, self._start, self._end = _ends(self._image), 0.0, 0.0
        while self._end <= time + SLACK and (end := next(self._ends, None)) is not None:
            self._start, self._end = self._end, end
        if time >= self._end:
            raise ValueError(f"the animation ends at {self._end:g} seconds")
        return self._image


def _ends(image: Image.Image) -> Iterator[float]:
    """Turns to each frame, and gives the time at which it ends."""
    milliseconds = 0.0
    for frame in ImageSequence.Iterator(image):
        frame.load()  # a WebP tells its duration only then
        asked = frame.info.get("duration", 0)
        milliseconds += asked if asked > _TOO_SHORT else _INSTEAD
        yield milliseconds / 1000
