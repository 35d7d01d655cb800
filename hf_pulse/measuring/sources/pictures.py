"""A question's images, known by their pixels. A file that has not changed is recognised without being opened."""

import os
import time
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from PIL import Image

from ...inputs.files.images import load_image, read_ahead
from ...inputs.files.names import ImageError, ImageSource, is_url, split_source
from ...inputs.files.pixels import digest
from ...storage.scoped import ScopedCache, facts
from .excerpt import Excerpt, Subject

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
    """`digests` holds the images that the model has taken, now or before. `skipped` says why others cannot be.

    size: gives the pixels that the model can use on a picture's shorter side, or None for all.
    """

    def __init__(self, sources: Mapping[int, ImageSource], recall: ScopedCache, size: Callable[[], int | None]) -> None:
        self._sources, self._recall, self._size = sources, recall, size
        self._stamps: dict[int, _Stamp | None] = {}
        self.digests: dict[int, str] = {}
        self.skipped: dict[int, str] = {}

    def unknown(self, numbers: Sequence[int]) -> list[int]:
        """Returns the images that have to be decoded to be known. The others' digests are looked up."""
        self.look_up([number for number in numbers if number not in self._stamps])
        return [number for number in numbers if number not in self.digests and number not in self.skipped]

    def look_up(self, numbers: Sequence[int]) -> None:
        for start in range(0, len(numbers), _AT_ONCE):
            self._recognise(numbers[start : start + _AT_ONCE])

    def read(self, numbers: Sequence[int]) -> Iterator[Image.Image | None]:
        """Yields each image, decoded ahead and no larger than the model needs, or None for one that is skipped."""
        if not numbers:
            return
        with closing(read_ahead((self._sources[one] for one in numbers), self._size())) as images:
            for number, image in zip(numbers, images, strict=True):
                if isinstance(image, ImageError):
                    self.skip(number, str(image))
                yield None if isinstance(image, ImageError) else image

    def accept(self, number: int, image: Image.Image) -> None:
        """The model can take these pixels, so the file is known by them until it changes."""
        if self.digests.get(number) != (pixels := digest(image)) and (stamp := self._stamps.get(number)):
            self._recall.put(FILES, _place(self._sources[number]), [pixels, *stamp])
        self.digests[number] = pixels

    def load(self, number: int) -> Image.Image:
        return load_image(self._sources[number])

    def digest(self, number: int) -> str:
        """Decodes the picture if need be. Raises `ImageError` if it cannot be read."""
        unknown = self.unknown([number])
        for image in filter(None, self.read(unknown)):
            self.accept(number, image)
        if number in self.skipped:
            raise ImageError(self.skipped[number])
        return self.digests[number]

    def content(self, subject: Subject) -> Hashable:
        """Returns what the model is shown of a subject, as part of a cache's key."""
        if not isinstance(subject, Excerpt):
            return self.digest(subject)
        return subject.text, subject.number and self.digest(subject.number), subject.box, subject.is_close

    def skip(self, number: int, reason: str) -> None:
        self.digests.pop(number, None)
        if number not in self.skipped:
            self.skipped[number] = f"image {number}: {reason}"
            warnings.warn(f"skipped {self.skipped[number]}", stacklevel=2)

    @property
    def found(self) -> dict[str, Any]:
        """Returns what a `Result` says of the skipped ones."""
        reasons = dict(sorted(self.skipped.items()))
        return {"notes": skipped_notes(reasons.values()), "skipped": list(reasons)} if reasons else {}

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


def skipped_notes(reasons: Iterable[str]) -> list[str]:
    """Returns one note that counts them all, if there are any."""
    if not (reasons := list(reasons))[1:]:
        return [f"skipped {reason}" for reason in reasons]
    more = "; ..." if reasons[_MOST_NAMED:] else ""
    return [f"skipped {len(reasons):,} images: {'; '.join(reasons[:_MOST_NAMED])}{more}"]


def file_version(source: ImageSource) -> Hashable | None:
    """Returns a name that changes with the source's file, or None if there is none or it was only just written."""
    stamp = _stamp(place[0]) if (place := _place(source)) else None
    return (place, tuple(stamp)) if stamp and not _unsettled(stamp) else None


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
    """Returns the seconds until any further write is sure to change the stamp."""
    tick = _FINE_TICK if stamp.changed % 10**9 else _COARSE_TICK
    return min(max(stamp.changed / 1e9 + tick - time.time(), 0), tick)
