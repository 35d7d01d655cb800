"""The text on each page. It is cached, whatever the model."""

import contextlib
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from typing import Protocol

from PIL import Image

from ...inputs.files.images import usable_cores
from ...inputs.files.names import ImageError, ImageSource, naming_failures, split_source
from ...storage.cache import ImageCache, PassingCache
from ...storage.scoped import ScopedCache, facts
from ...storage.versioning import __version__
from .captured import capture_time
from .layout import Piece, halves_of, lines_of
from .lines import Line
from .ocr import ocr_version
from .pictures import Pictures, file_version
from .qualities import SIDE
from .text_layer import joined
from .transcribing import Transcriber, layer_of

_PIECES = facts("texts")
_REVISION = 1  # raise it with any change to what `Transcriber.pieces` gives, since that is cached


class Pages(Protocol):
    @property
    def skipped(self) -> Mapping[int, str]:
        """Returns why some pictures could not be opened, here or by the engine."""

    def lines(self, number: int) -> list[Line]:
        """Returns the text that the page shows, in reading order."""

    def halves(self, number: int) -> Iterator[tuple[list[Line], list[Line]]]:
        """Yields the lines on either side of each empty band that runs through the page."""

    def printed(self, number: int) -> list[Line]:
        """Returns a PDF page's own text, unchecked. It needs no OCR, and is good enough to rank pages by."""

    def taken(self, number: int) -> datetime | None: ...

    def small(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
        """Yields the pictures that can be read, at no more than the size that their qualities are judged at."""


class Texts:
    """Reads the pages of some sources. A picture with no source has no text. Threads can share it.

    seen: the engine's pictures, with which it shares `skipped`.
    """

    def __init__(
        self, sources: Mapping[int, ImageSource], cache: ImageCache | None, seen: Pictures | None = None
    ) -> None:
        self._sources, self._recall = sources, ScopedCache(cache or PassingCache(), f"{__version__} {ocr_version()}")
        self._pictures = Pictures(sources, self._recall, lambda: SIDE)
        self.skipped = self._pictures.skipped = {} if seen is None else seen.skipped
        self._transcriber, self._reading = Transcriber(self._recall), dict[int, threading.Lock]()

    def lines(self, number: int) -> list[Line]:
        return lines_of(*self._readable(number))

    def halves(self, number: int) -> Iterator[tuple[list[Line], list[Line]]]:
        pieces, size = self._readable(number)
        return ((lines_of(first, size), lines_of(second, size)) for first, second in halves_of(pieces))

    @contextlib.contextmanager
    def prefetching(self, numbers: Iterable[int], threads: int | None = None) -> Iterator[list[Future[None]]]:
        """While this is open, other threads read these pages in order, and `lines` finds them in the cache.

        A page that cannot be read is skipped only when `lines` is asked for it.
        """
        pool = ThreadPoolExecutor(threads or min(usable_cores(), 4))
        try:
            yield [pool.submit(self._cache_pieces, number) for number in numbers]
        finally:
            pool.shutdown(cancel_futures=True)

    def printed(self, number: int) -> list[Line]:
        source = self._sources.get(number, "")
        with contextlib.suppress(ImageError):
            if not isinstance(source, Image.Image) and split_source(source)[1] and (layer := layer_of(source, False)):
                return lines_of(joined(layer.words), layer.size)
        return []

    def taken(self, number: int) -> datetime | None:
        return capture_time(self._sources[number]) if number in self._sources else None

    def small(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
        known = [number for number in numbers if number in self._sources and number not in self.skipped]
        images = zip(known, self._pictures.read(known), strict=True)
        return ((number, image) for number, image in images if image is not None)

    def _readable(self, number: int) -> tuple[list[Piece], complex]:
        try:
            if number in self._sources and number not in self.skipped:
                return self._pieces(number)
        except ImageError as error:
            self._pictures.skip(number, str(error))
        return [], 0j

    def _cache_pieces(self, number: int) -> None:
        """Returns nothing, so that the futures of a large folder do not hold its text."""
        self._pieces(number)

    def _pieces(self, number: int) -> tuple[list[Piece], complex]:
        """A file that has not changed is not opened again."""

        def transcribed() -> tuple[str, list[list[str]]]:
            with naming_failures(self._sources[number]):
                pieces, size = self._transcriber.pieces(self._sources[number])
            return f"{size:.2f}", [[text, *(f"{one:.2f}" for one in corners)] for text, corners in pieces]

        with self._reading.setdefault(number, threading.Lock()):
            version = file_version(self._sources[number])
            size, kept = self._recall.remember(_PIECES, (version, _REVISION), transcribed) if version else transcribed()
        return [Piece(text, tuple(map(complex, corners))) for text, *corners in kept], complex(size)
