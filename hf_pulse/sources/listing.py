"""From folders, documents and videos to the pictures that they stand for."""

import contextlib
import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from pathlib import Path

from PIL import Image

from .downloads import Downloads, Url
from .formats import open_picture, picture_suffixes
from .frames import VIDEO_SUFFIXES, require_fps, sample_times
from .names import (
    ImageError,
    ImageSource,
    frame_source,
    is_url,
    naming_failures,
    open_file,
    page_source,
    source_name,
    split_source,
    suffix_of,
)
from .pages import TIFF_SUFFIXES, count_pdf_pages, count_tiff_pages

# What Synology, QNAP, Windows, macOS and Linux leave among a user's files, besides names that start with a dot.
_SYSTEM_NAMES = frozenset(
    "@eadir|#recycle|#snapshot|@recycle|@recently-snapshot|@__thumb|$recycle.bin|recycler|system volume information|"
    "thumbs.db|ehthumbs.db|desktop.ini|__macosx|lost+found".split("|")
)
_KINDS_NAMED, _FAILURES_NAMED = 8, 5


class Listing(list[ImageSource]):
    """Sources of one picture each. `notes` says what was passed over, and at what rate videos were sampled."""

    def __init__(self, sources: Iterable[ImageSource] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(sources)
        self.notes = tuple(notes)


def list_images(sources: ImageSource | Iterable[ImageSource], fps: float = 1.0) -> Listing:
    """Expand folders, in natural order (2.jpg before 10.jpg), and files with several pictures.

    Only PDFs, TIFFs and videos are opened. A `Listing` is returned as it is.
    """
    require_fps(fps)
    if isinstance(sources, Listing):
        return sources
    return _Lister(fps, Downloads()).listing(sources)


def list_within(downloads: Downloads, sources: Iterable[ImageSource]) -> Listing:
    """As `list_images`, for a run of many questions: its URLs are fetched once for all of them, and afresh."""
    if not isinstance(sources, Listing):
        return _Lister(1.0, downloads).listing(sources)
    return Listing((Url.within(downloads, one) if isinstance(one, Url) else one for one in sources), sources.notes)


def is_image_name(text: str) -> bool:
    """By its ending alone."""
    return _is_read(suffix_of(split_source(text)[0].partition("?")[0]))


def _is_read(suffix: str) -> bool:
    return suffix == ".pdf" or suffix in VIDEO_SUFFIXES or suffix in picture_suffixes()


class _Lister:
    def __init__(self, fps: float, downloads: Downloads) -> None:
        self._fps, self._videos, self._downloads = fps, 0, downloads
        self._passed_over = Counter[str]()
        self._failures: list[str] = []

    def listing(self, sources: ImageSource | Iterable[ImageSource]) -> Listing:
        given = [sources] if isinstance(sources, str | os.PathLike | Image.Image) else sources
        found = [one for source in given for one in self._expand(source)]
        return Listing(found, self._notes())

    def _expand(self, source: ImageSource) -> list[ImageSource]:
        if source_name(source) is None or isinstance(source, Image.Image):
            return [source]
        if is_url(source):
            source = Url.within(self._downloads, str(source))
        elif os.path.isdir(folder := os.path.expanduser(source)):
            return self._folder(Path(folder))
        path, page, time = split_source(source)
        return (self._parts(path) if page is None and time is None else []) or [source]

    def _notes(self) -> list[str]:
        notes = [self._skipped()] if self._passed_over or self._failures else []
        if self._videos:
            videos = "1 video was" if self._videos == 1 else f"{self._videos:,} videos were"
            notes.append(f"{videos} sampled at {float(self._fps):g} frame{'' if self._fps == 1 else 's'} a second")
        return notes

    def _skipped(self) -> str:
        kinds = self._passed_over.most_common(_KINDS_NAMED)
        counts = [f"{count:,} {kind}" for kind, count in kinds]
        if others := self._passed_over.total() - sum(count for _, count in kinds):
            counts.append(f"{others:,} of other kinds")
        if self._failures:
            named = self._failures[:_FAILURES_NAMED] + (["..."] if self._failures[_FAILURES_NAMED:] else [])
            counts.append(f"{len(self._failures):,} unreadable ({'; '.join(named)})")
        total = self._passed_over.total() + len(self._failures)
        subject = "1 file or folder was" if total == 1 else f"{total:,} files or folders were"
        return f"{subject} skipped: {', '.join(counts)}"

    def _parts(self, path: str) -> list[ImageSource]:
        """The pages or frames of a file, or none if it is one picture."""
        suffix, pages = suffix_of(path), 0
        if suffix in VIDEO_SUFFIXES:
            with naming_failures(path, "video"):
                times = sample_times(path, self._fps)
            self._videos += 1
            return [frame_source(path, time) for time in times]
        if suffix == ".pdf":
            with naming_failures(path, "PDF"), open_file(path) as file:
                pages = count_pdf_pages(file)
        elif suffix in TIFF_SUFFIXES:
            with contextlib.suppress(ImageError), naming_failures(path), open_file(path) as file:
                pages = count_tiff_pages(open_picture(file))  # a damaged one is reported when read, as a JPEG is
            pages = pages if pages > 1 else 0
        return [page_source(path, page) for page in range(1, pages + 1)]

    def _folder(self, folder: Path) -> list[ImageSource]:
        found: list[ImageSource] = []
        for path in sorted(self._files_under(folder), key=_natural):
            try:
                found += self._parts(path) or [path]
            except ImageError as error:
                self._failures.append(str(error))
        if not found:
            why = f"; {self._skipped()}" if self._passed_over or self._failures else ""
            raise ImageError(f"the folder {folder} holds no images{why}")
        return found

    def _files_under(self, root: Path) -> Iterator[str]:
        """Each folder is read once. Links wait until last, so that a folder goes by its own name if it has one here."""
        waiting, seen = deque([root]), set(map(_identity, root.resolve().parents))
        while waiting:
            folder = waiting.popleft()
            try:
                if (identity := _identity(folder)) in seen and folder is not root:
                    self._passed_over["linked twice or in a loop"] += 1
                    continue
                seen.add(identity)
                with os.scandir(folder) as found:
                    entries = sorted(found, key=lambda entry: entry.name)
            except OSError as error:
                self._failures.append(f"cannot read folder {folder}: {error.strerror}")
                continue
            for entry in entries:
                path = entry.name if not folder.parts else entry.path
                if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_NAMES:
                    self._passed_over["hidden or system"] += 1
                elif entry.is_symlink() and not os.path.exists(path):
                    self._failures.append(f"{path} is a broken link")
                elif entry.is_dir():
                    (waiting.append if entry.is_symlink() else waiting.appendleft)(Path(path))
                elif _is_read(suffix := suffix_of(path)) and entry.is_file():
                    yield path
                else:
                    self._passed_over[suffix or "with no suffix"] += 1


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()), name
