"""The text on each page: a PDF's own, or else what OCR reads. It is cached, whatever the model."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from PIL import Image

from ...inputs.files.images import ImageError, ImageSource
from ...inputs.files.names import naming_failures, open_file, split_source
from ...inputs.files.pages import is_pdf
from ...storage.cache import ImageCache, PassingCache
from ...storage.scoped import ScopedCache, facts
from ...storage.versioning import __version__
from .captured import capture_time
from .lines import Line
from .ocr import ocr_version, recognise
from .pictures import Pictures
from .qualities import SIDE
from .text_layer import read_text_layer

_TEXTS = facts("texts")
# In characters. A scanned page may carry no more than a stamp or a page number as text.
_LEAST_LAYER, _LEAST_ON_SCAN = 30, 300


class Pages(Protocol):
    """What is known of a picture without a model."""

    @property
    def skipped(self) -> Mapping[int, str]:
        """Why some pictures could not be opened, here or by the engine."""

    def lines(self, number: int) -> list[Line]: ...

    def printed(self, number: int) -> list[Line]:
        """A PDF page's own text, which needs no OCR."""

    def taken(self, number: int) -> datetime | None: ...

    def small(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
        """Those that can be read, at no more than the size that their qualities are judged at."""


class Texts:
    """A picture with no source has no text. seen: the engine's pictures, with which it shares `skipped`."""

    def __init__(
        self, sources: Mapping[int, ImageSource], cache: ImageCache | None, seen: Pictures | None = None
    ) -> None:
        self._sources, self._recall = sources, ScopedCache(cache or PassingCache(), f"{__version__} {ocr_version()}")
        self._pictures = Pictures(sources, self._recall, lambda: None)
        self.skipped = self._pictures.skipped = {} if seen is None else seen.skipped

    def lines(self, number: int) -> list[Line]:
        if number not in self._sources or number in self.skipped:
            return []
        try:
            layer, is_scan = self._layer(self._sources[number])
            if _length(layer) >= (_LEAST_ON_SCAN if is_scan else _LEAST_LAYER):
                return layer
            pixels = self._pictures.digest(number)
            kept = self._recall.remember(_TEXTS, pixels, lambda: recognise(self._pictures.load(number)))
        except ImageError as error:
            self._pictures.skip(number, str(error))
            return []
        recognised = [Line(text, tuple(box)) for text, box in kept]
        return recognised if _length(recognised) > 1.2 * _length(layer) else layer

    def printed(self, number: int) -> list[Line]:
        source = self._sources.get(number, "")
        try:
            return [] if isinstance(source, Image.Image) or not split_source(source)[1] else self._layer(source)[0]
        except ImageError:
            return []

    def taken(self, number: int) -> datetime | None:
        return capture_time(self._sources[number]) if number in self._sources else None

    def small(self, numbers: Sequence[int]) -> Iterator[tuple[int, Image.Image]]:
        pictures = Pictures(self._sources, self._recall, lambda: SIDE)
        pictures.skipped = self.skipped
        known = [number for number in numbers if number in self._sources and number not in self.skipped]
        return ((one, image) for one, image in zip(known, pictures.read(known), strict=True) if image is not None)

    def _layer(self, source: ImageSource) -> tuple[list[Line], bool]:
        if isinstance(source, Image.Image):
            return [], True
        path, page, _ = split_source(source)
        with naming_failures(source), open_file(path) as file:
            return read_text_layer(file, page or 1) if is_pdf(file) else ([], True)


def _length(lines: list[Line]) -> int:
    return sum(len(line.text) for line in lines)
