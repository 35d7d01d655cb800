"""The pages of PDF and TIFF files."""

import contextlib
import itertools
import math
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

from PIL import Image, ImageSequence

if TYPE_CHECKING:
    from pypdfium2 import PdfDocument

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
DPI = 200
_LEAST_SIDE, _MOST_PIXELS = 1000, 16_000_000
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101
_PDFIUM = threading.Lock()  # it allows one call at a time, even on different documents


def count_pdf_pages(file: BinaryIO) -> int:
    with opened_pdf(file) as document:
        return len(document)


def pdf_page(file: BinaryIO, number: int, size: int | None) -> tuple[Image.Image, int]:
    """Returns the page, and how many there are. A small one is drawn finer than `DPI`, and a poster coarser."""
    with opened_pdf(file, number) as document:
        page = document[number - 1]
        width, height = page.get_size()
        scale = max(DPI / 72, max(_LEAST_SIDE, size or 0) / min(width, height))
        scale = min(scale, math.sqrt(_MOST_PIXELS / (width * height)))
        with contextlib.closing(page.render(scale=scale)) as bitmap:
            return bitmap.to_pil().convert("RGB"), len(document)


@contextlib.contextmanager
def opened_pdf(file: BinaryIO, page: int | None = None) -> Iterator["PdfDocument"]:
    """Gives the document to this thread alone. `page` is the one that will be read."""
    import pypdfium2

    with _PDFIUM:
        try:
            document = pypdfium2.PdfDocument(file)
        except pypdfium2.PdfiumError as error:
            locked = "password" in str(error).lower()
            raise ValueError("it needs a password" if locked else "it is damaged, or not a PDF") from error
        with contextlib.closing(document):
            if page is not None:
                if not 1 <= page <= len(document):
                    raise ValueError(f"its pages are 1 to {len(document)}")
                document.init_forms()  # or what is typed into a form is not drawn
            yield document


def count_tiff_pages(image: Image.Image) -> int:
    return sum(1 for _ in _tiff_pages(image))


def tiff_page(image: Image.Image, number: int, counts: bool) -> tuple[Image.Image, int]:
    """Returns the image turned to that page, and how many pages it has if it `counts` them, which is slow."""
    count = count_tiff_pages(image) if counts else 0
    if number < 1 or next(itertools.islice(_tiff_pages(image), number - 1, None), None) is None:
        raise ValueError(f"its pages are 1 to {count_tiff_pages(image)}")
    if fault := getattr(image, "fault", None):
        raise ValueError(f"that page is damaged, or of a kind that Pillow lacks ({fault})")
    return image, count


def _tiff_pages(image: Image.Image) -> Iterator[Image.Image]:
    """Scanners store previews and masks among the pages."""
    for index, frame in enumerate(ImageSequence.Iterator(image)):
        if index == 0 or not getattr(frame, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK:
            yield frame
