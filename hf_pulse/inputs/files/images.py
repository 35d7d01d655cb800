"""Reading any source as an image. The code for videos, documents and downloads is imported when one is met."""

import contextlib
import os
import warnings
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from PIL import Image

from .formats import is_pdf, open_picture, picture_suffixes
from .names import VIDEO_SUFFIXES, ImageError, ImageSource, naming_failures, open_file, split_source, suffix_of
from .pixels import as_shown

if TYPE_CHECKING:
    from .frames import AnimatedClip, Clip

_FEWEST_AHEAD, _MOST_AHEAD = 4, 16


def usable_cores() -> int:
    """Counts the cores that this process may run on, which a job scheduler can limit."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def load_image(source: ImageSource, size: int | None = None) -> Image.Image:
    """Return an upright RGB image. Transparent parts become white.

    Args:
        source: a path, a URL or a PIL image, or a part of a file, such as `scan.pdf#page=2` or `clip.mp4#t=4.5`.
        size: the pixels needed on the shorter side. An image with twice that or more is reduced as it is read.
    """
    with contextlib.closing(_Reader(size)) as reader:
        return reader.read(source)


def read_ahead(sources: Iterable[ImageSource], size: int | None = None) -> Generator[Image.Image | ImageError]:
    """Yields what `load_image` gives or raises for each source, in order, with the next few decoded in threads."""
    reader, coming = _Reader(size), deque[Future[Image.Image | ImageError]]()
    workers = min(usable_cores(), _MOST_AHEAD)
    in_turn, at_once = ThreadPoolExecutor(1), ThreadPoolExecutor(workers)
    try:
        for source in sources:
            # Frames share a decoder, and a caller's image may be given twice before its file is read.
            shared = not isinstance(source, str | os.PathLike) or _is_frame(*split_source(source))
            coming.append((in_turn if shared else at_once).submit(reader.attempt, source))
            if len(coming) > max(workers, _FEWEST_AHEAD):
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        at_once.shutdown(wait=False, cancel_futures=True)
        in_turn.shutdown(cancel_futures=True)
        reader.close()


def _is_frame(path: str, page: int | None, time: float | None) -> bool:
    return time is not None or suffix_of(path) in VIDEO_SUFFIXES


class _Reader:
    def __init__(self, size: int | None) -> None:
        if size is not None and size < 1:
            raise ValueError(f"size must be at least 1, got {size!r}")
        self._size = size
        self._clip: Clip | AnimatedClip | None = None

    def close(self) -> None:
        if self._clip is not None:
            self._clip.close()
            self._clip = None

    def attempt(self, source: ImageSource) -> Image.Image | ImageError:
        try:
            return self.read(source)
        except ImageError as error:
            return ImageError(*error.args)  # without the traceback, which holds the decoder's memory

    def read(self, source: ImageSource) -> Image.Image:
        with naming_failures(source):
            if isinstance(source, Image.Image):
                return as_shown(source, self._size)
            path, page, time = split_source(source)
            return self._frame(path, page, time) if _is_frame(path, page, time) else self._page(path, page)

    def _frame(self, path: str, page: int | None, time: float | None) -> Image.Image:
        from .frames import AnimatedClip, Clip

        if page is not None:
            raise ValueError("a video has no pages; give a time, as in #t=4.5")
        try:
            if self._clip is None or self._clip.path != path:
                self.close()
                self._clip = AnimatedClip(path) if suffix_of(path) in picture_suffixes() else Clip(path)
            image = as_shown(self._clip.frame_at(time or 0.0), self._size)
        except Exception:
            self.close()
            raise
        if time is None:
            warnings.warn(f"only the first frame of {path} is read; name another as in #t=4.5", stacklevel=4)
        return image

    def _page(self, path: str, page: int | None) -> Image.Image:
        with open_file(path) as file:
            image, pages = None if is_pdf(file) or suffix_of(path) == ".pdf" else open_picture(file), 1
            if image is None or page is not None or image.format == "TIFF":
                from .pages import pdf_page, tiff_page

                number, counts = 1 if page is None else page, page is None
                image, pages = pdf_page(file, number, self._size) if image is None else tiff_page(image, number, counts)
            image = as_shown(image, self._size, is_own=True)
        if page is None and pages > 1:
            warnings.warn(f"only page 1 of {pages} in {path} is read; name another as in #page=2", stacklevel=4)
        return image
