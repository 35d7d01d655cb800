"""From folders, documents and videos to the pictures that they stand for."""

import contextlib
import functools
import itertools
import os
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from PIL import Image

from .downloads import Downloads
from .formats import is_pdf, open_picture, picture_suffixes
from .frames import duration_of, require_fps, times_within
from .names import (
    VIDEO_SUFFIXES,
    ImageError,
    ImageSource,
    Url,
    frame_source,
    is_url,
    naming_failures,
    on_disk,
    open_file,
    page_source,
    source_name,
    split_source,
    suffix_of,
)
from .pages import TIFF_SUFFIXES, count_pdf_pages, count_tiff_pages
from .repeats import File, each_once, note_on_copies, without_live_videos
from .video.animation import ANIMATION_SUFFIXES, length_of, may_be_animated
from .video.container import open_video

# What Synology, QNAP, Windows, macOS and Linux leave among a user's files, besides names that start with a dot.
_SYSTEM_NAMES = frozenset(
    "@eadir|#recycle|#snapshot|@recycle|@recently-snapshot|@__thumb|$recycle.bin|recycler|system volume information|"
    "thumbs.db|ehthumbs.db|desktop.ini|__macosx|lost+found".split("|")
)
_KINDS_NAMED, _FAILURES_NAMED = 8, 5
_TWICE, _LIVE = "already listed", "Live Photo video"


class Listing(list[ImageSource]):
    """Holds sources of one picture each. `notes` says what was skipped or copied, and how videos were sampled."""

    def __init__(self, sources: Iterable[ImageSource] = (), notes: Iterable[str] = ()) -> None:
        super().__init__(sources)
        self.notes = tuple(notes)


def list_images(
    sources: ImageSource | Iterable[ImageSource], fps: float = 1.0, by_position: bool = False, lenient: bool = False
) -> Listing:
    """Expand folders, in natural order (2.jpg before 10.jpg), and files with several pictures. Each is listed once.

    No pixels of a still picture are decoded. A `Listing` is returned as it is.

    by_position: the sources are referred to by their places. So one that is given twice stays twice, and an animation
    that is given by name stays one picture.
    lenient: a document or video that cannot be opened keeps a place, and fails when it is read.
    """
    require_fps(fps)
    return sources if isinstance(sources, Listing) else _Lister(fps, Downloads(), by_position, lenient).listing(sources)


list_with_unreadable = functools.partial(list_images, lenient=True)


def list_within(downloads: Downloads, sources: Iterable[ImageSource]) -> Listing:
    """Lists the images of one question in a run of many, which fetches each URL once for all of them."""
    if not isinstance(sources, Listing):
        return _Lister(1.0, downloads, by_position=True).listing(sources)
    return Listing((Url.within(downloads, one) if isinstance(one, Url) else one for one in sources), sources.notes)


def is_image_name(text: str) -> bool:
    """Tells by its suffix alone whether a name is that of a picture, a document or a video."""
    return _is_read(suffix_of(split_source(text)[0].partition("?")[0]))


def _is_read(suffix: str) -> bool:
    return suffix == ".pdf" or suffix in VIDEO_SUFFIXES or suffix in picture_suffixes()


def _suffix_by_content(path: str) -> str:
    """Guesses the suffix of a name that has no telling one, such as the URL of a paper or of a download script."""
    if not is_url(path) and not os.path.isfile(os.path.expanduser(path)):  # a pipe can be read only once
        return ""
    with contextlib.suppress(ImageError), naming_failures(path), open_file(path) as file:  # reading it will say why
        if is_pdf(file):
            return ".pdf"
        with contextlib.suppress(ValueError):
            return ".tif" if open_picture(file).format == "TIFF" else ""
        file.seek(0)
        with open_video(file):
            return ".mp4"
    return ""


class _Lister:
    def __init__(self, fps: float, downloads: Downloads, by_position: bool, lenient: bool = False) -> None:
        self._fps, self._downloads, self._by_position, self._lenient = fps, downloads, by_position, lenient
        self._passed_over = Counter[str]()
        self._failures: list[str] = []

    def listing(self, sources: ImageSource | Iterable[ImageSource]) -> Listing:
        given = [sources] if isinstance(sources, str | os.PathLike | Image.Image) else list(sources)
        if not self._by_position:  # each may be an animation, and they would be fetched one by one to find out
            urls = (str(one) for one in given if is_url(one))
            self._downloads.prefetch(url for url in urls if suffix_of(url) in ANIMATION_SUFFIXES)
        groups = list(map(self._expand, given))
        apart = groups if self._by_position else [list(itertools.chain(*groups))]
        files = [file for group in apart for file in self._without_repeats(group)]
        return Listing((source for file in files for source in file.sources), self._notes(files))

    def _expand(self, source: ImageSource) -> list[File]:
        if source_name(source) is None or isinstance(source, Image.Image):
            return [File("", [source], object())]
        if is_url(source):
            source = Url.within(self._downloads, str(source))
        elif os.path.isdir(folder := os.path.expanduser(on_disk(os.fspath(source)))):
            return self._folder(Path(folder))
        path, page, time = split_source(source)
        if not is_url(path) and (stored := on_disk(path)) != path:
            path, source = stored, stored + os.fspath(source)[len(path) :]
        is_whole = page is None and time is None and not (self._by_position and suffix_of(path) in ANIMATION_SUFFIXES)
        return [self._file(path, source) if is_whole else File.at(path, [source])]

    def _without_repeats(self, files: list[File]) -> Sequence[File]:
        distinct = each_once(files)
        kept = without_live_videos(distinct)
        self._passed_over += Counter({_TWICE: len(files) - len(distinct), _LIVE: len(distinct) - len(kept)})
        return kept

    def _notes(self, files: Sequence[File]) -> list[str]:
        notes = [self._skipped()] if self._passed_over or self._failures else []
        if count := sum(file.seconds is not None for file in files):
            videos = "1 video was" if count == 1 else f"{count:,} videos were"
            notes.append(f"{videos} sampled at {float(self._fps):g} frame{'' if self._fps == 1 else 's'} a second")
        return [*notes, copies] if (copies := note_on_copies(files)) else notes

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

    def _file(self, path: str, source: ImageSource) -> File:
        with contextlib.suppress(*[ImageError] if self._lenient else []):
            return self._opened(path, source)
        return File.at(path, [frame_source(path, 0) if suffix_of(path) in VIDEO_SUFFIXES else source])

    def _opened(self, path: str, source: ImageSource) -> File:
        """Returns the file with its pages or frames, or with `source` if it is one picture."""
        suffix, pages = suffix_of(path) if _is_read(suffix_of(path)) else _suffix_by_content(path), 0
        if suffix in VIDEO_SUFFIXES:
            with naming_failures(path, "video"):
                return self._clip(path, duration_of(path))
        if suffix == ".pdf":
            with naming_failures(path, "PDF"), open_file(path) as file:
                pages = count_pdf_pages(file)
        elif suffix in TIFF_SUFFIXES or suffix in ANIMATION_SUFFIXES:
            # A damaged one is reported when read, as a JPEG is.
            with contextlib.suppress(ImageError), naming_failures(path), open_file(path) as file:
                if suffix in TIFF_SUFFIXES:
                    pages = count if (count := count_tiff_pages(open_picture(file))) > 1 else 0
                elif may_be_animated(file) and (clip := self._clip(path, length_of(open_picture(file)))).sources[1:]:
                    return clip
        return File.at(path, [page_source(path, page) for page in range(1, pages + 1)] if pages else [source])

    def _clip(self, path: str, seconds: float) -> File:
        return File.at(path, [frame_source(path, time) for time in times_within(seconds, self._fps)], seconds)

    def _folder(self, folder: Path) -> list[File]:
        found, is_link = [], dict(self._files_under(folder))
        for path in sorted(is_link, key=_natural):
            try:
                found.append(self._file(path, path))
            except ImageError as error:
                self._failures.append(str(error))
        if not found:
            why = f"; {self._skipped()}" if self._passed_over or self._failures else ""
            raise ImageError(f"the folder {folder} holds no images{why}")
        if not any(is_link.values()):
            return found
        own = {file.identity for file in found if not is_link[file.path]}  # a file goes by its own name if it can
        kept = [file for file in found if not (is_link[file.path] and file.identity in own)]
        self._passed_over += Counter({_TWICE: len(found) - len(kept)})
        return kept

    def _files_under(self, root: Path) -> Iterator[tuple[str, bool]]:
        """Yields each path, and whether it is a link.

        Each folder is read once. Links wait until last, so that a folder goes by its own name if it has one here.
        """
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
                    yield path, entry.is_symlink()
                else:
                    self._passed_over[suffix or "with no suffix"] += 1


def _identity(folder: Path) -> tuple[int, int]:
    status = folder.stat()
    return status.st_dev, status.st_ino


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()), name
