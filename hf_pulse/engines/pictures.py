"""A question's images, known by their pixels. A file that has not changed is recognised without being opened."""

import os
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from PIL import Image
from transformers import BatchFeature

from ..models.backend import Backend
from ..models.resolution import needed_size
from ..sources.images import ImageError, ImageSource, describe, is_url, read_ahead, split_source
from .reuse import digest, facts, recall_of

REFUSALS = (ValueError, RuntimeError, ArithmeticError)  # what processors raise
FILES = facts("files")
_AT_ONCE, _MOST_NAMED = 2000, 5
# A second write within one tick of the file system's clock leaves the times as they were.
_FINE_TICK, _COARSE_TICK = 0.02, 2.0


class _Stamp(NamedTuple):
    """A program can restore `modified`, but not `changed`."""

    size: int
    modified: int
    changed: int
    inode: int


class Pictures:
    """`digests` holds the images that the model has taken, now or before. `skipped` says why others cannot be."""

    def __init__(self, backend: Backend, sources: Mapping[int, ImageSource]) -> None:
        self._backend, self._sources, self._recall = backend, sources, recall_of(backend)
        self._stamps: dict[int, _Stamp | None] = {}
        self.digests: dict[int, str] = {}
        self.skipped: dict[int, str] = {}

    def unknown(self, numbers: Sequence[int]) -> list[int]:
        """Those that have to be decoded to be known. The others' digests are looked up."""
        self.look_up([number for number in numbers if number not in self._stamps])
        return [number for number in numbers if number not in self.digests and number not in self.skipped]

    def look_up(self, numbers: Sequence[int]) -> None:
        for start in range(0, len(numbers), _AT_ONCE):
            self._recognise(numbers[start : start + _AT_ONCE])

    def read(self, numbers: Sequence[int]) -> Iterator[Image.Image | None]:
        """Each image in turn, decoded ahead and no larger than the model needs; None for one that is skipped."""
        if not numbers:
            return
        with closing(read_ahead((self._sources[one] for one in numbers), needed_size(self._backend))) as images:
            for number, image in zip(numbers, images, strict=True):
                if isinstance(image, ImageError):
                    self.skip(number, str(image))
                yield None if isinstance(image, ImageError) else image

    def is_familiar(self, number: int, image: Image.Image) -> bool:
        """Whether the model has taken these pixels before, under whatever name."""
        if familiar := self._recall.get(FILES, pixels := digest(image)) is not None:
            self._note(number, pixels)
        return familiar

    def tokenize(self, number: int, text: str, image: Image.Image) -> BatchFeature | None:
        """None if the processor refuses the image, which is then skipped."""
        try:
            inputs = tokenize_alone(self._backend, text, image, self._sources[number])
        except ImageError as error:
            self.skip(number, str(error))
            return None
        self._recall.put(FILES, pixels := digest(image), True)
        self._note(number, pixels)
        return inputs

    def skip(self, number: int, reason: str) -> None:
        self.digests.pop(number, None)
        self.skipped[number] = f"image {number}: {reason}"
        warnings.warn(f"skipped {self.skipped[number]}", stacklevel=2)

    def require_one(self, numbers: Sequence[int]) -> None:
        if numbers and all(number in self.skipped for number in numbers):
            raise ImageError(f"no image could be read; skipped {self.skipped[numbers[0]]}")

    def _recognise(self, numbers: Sequence[int]) -> None:
        places = {number: _place(self._sources[number]) for number in numbers}
        stamps = {number: _stamp(place[0]) if place else None for number, place in places.items()}
        self._stamps |= stamps
        files = {number: stamp for number, stamp in stamps.items() if stamp}
        for number, kept in zip(files, self._recall.get_all(FILES, [places[one] for one in files]), strict=True):
            if kept is not None and tuple(kept[1:]) == files[number]:
                self.digests[number] = kept[0]
        time.sleep(max(map(_unsettled, (files[one] for one in files if one not in self.digests)), default=0))

    def _note(self, number: int, pixels: str) -> None:
        if self.digests.get(number) != pixels and (stamp := self._stamps.get(number)):
            self._recall.put(FILES, _place(self._sources[number]), [pixels, *stamp])
        self.digests[number] = pixels


def tokenize_alone(backend: Backend, text: str, image: Image.Image, source: ImageSource) -> BatchFeature:
    """A processor's refusal, as of a very thin image, names no file."""
    try:
        return backend.prompts.tokenize([text], [[image]])
    except REFUSALS as error:
        raise ImageError(f"the model cannot take image {describe(source)}: {' '.join(str(error).split())}") from error


def skipped_notes(reasons: Iterable[str]) -> list[str]:
    """One note that counts them all, if there are any."""
    if not (reasons := list(reasons))[1:]:
        return [f"skipped {reason}" for reason in reasons]
    more = "; ..." if reasons[_MOST_NAMED:] else ""
    return [f"skipped {len(reasons):,} images: {'; '.join(reasons[:_MOST_NAMED])}{more}"]


def _place(source: ImageSource) -> tuple[str, int | None, float | None] | None:
    if not isinstance(source, str | os.PathLike) or is_url(source):
        return None
    path, page, moment = split_source(source)
    path = os.path.expanduser(path)
    return os.path.realpath(path) if ".." in path else os.path.abspath(path), page, moment


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None  # reading it will say why
    return _Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def _unsettled(stamp: _Stamp) -> float:
    """The seconds until any further write is sure to change the stamp."""
    tick = _FINE_TICK if stamp.changed % 10**9 else _COARSE_TICK
    return min(max(stamp.changed / 1e9 + tick - time.time(), 0), tick)
