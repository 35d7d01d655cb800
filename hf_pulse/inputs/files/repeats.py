"""What a listing holds more than once: one file under two names, a Live Photo's video, and identical copies."""

import contextlib
import itertools
import os
import time
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import xxhash

from .names import ImageSource, is_url, open_file, split_source
from .video.container import open_video

_STILLS = (".heic", ".heif", ".jpg", ".jpeg")
_LIVE_SECONDS, _LIVE_TAG = 4.0, "com.apple.quicktime.content.identifier"
_FIRST_BYTES, _MOST_BYTES = 2**14, 2**26
_SETS_NAMED, _COPIES_NAMED, _SECONDS_FOR_COPIES = 10, 4, 3.0


class File(NamedTuple):
    """`path` is empty for an image in memory. All names of a file have one `identity`. A video has `seconds`."""

    path: str
    sources: Sequence[ImageSource]
    identity: Hashable
    size: int = 0
    seconds: float | None = None

    @classmethod
    def at(cls, path: str, sources: Sequence[ImageSource], seconds: float | None = None) -> "File":
        if not is_url(path):
            with contextlib.suppress(OSError, ValueError):  # reading it will say why
                status = os.stat(local := os.path.expanduser(path))
                # Some network disks number no files.
                identity = (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(local)
                return cls(path, sources, identity, status.st_size, seconds)
        return cls(path, sources, path, 0, seconds)


def each_once(files: Iterable[File]) -> list[File]:
    """A file keeps its first name. A page or frame that was named before is left out of its whole file."""
    kept: list[File] = []
    seen: set[Hashable] = set()
    for file in files:
        if new := {key: one for one in file.sources if (key := (file.identity, _part(one))) not in seen}:
            seen.update(new)
            kept.append(file._replace(sources=list(new.values())))
    return kept


def _part(source: ImageSource) -> tuple[int, float | None]:
    _, page, moment = split_source(str(source))
    return 1 if page is None else page, moment


def without_live_videos(files: Sequence[File]) -> Sequence[File]:
    """A Live Photo is a photograph and a short video with one name, such as IMG_1.HEIC and IMG_1.MOV."""
    if all(file.seconds is None for file in files):
        return files
    stills = {_stem(file.path) for file in files if file.path.lower().endswith(_STILLS)}
    return [file for file in files if file.seconds is None or _stem(file.path) not in stills or not _is_live(file)]


def _stem(path: str) -> str:
    folder, name = os.path.split(os.path.abspath(os.path.expanduser(os.path.splitext(path)[0])))
    return os.path.join(folder, name.lower())


def _is_live(video: File) -> bool:
    """A camera's thumbnail has its video's name too. Google Photos exports IMG_1.MOV as IMG_1.MP4."""
    name = os.path.basename(video.path).lower()
    if not name.endswith((".mov", ".mp4")):
        return False
    if (video.seconds or 0) <= _LIVE_SECONDS and (name.endswith(".mov") or name.startswith("img_")):
        return True
    with contextlib.suppress(OSError, ValueError), open_file(video.path) as file, open_video(file) as container:
        return _LIVE_TAG in container.metadata
    return False


def note_on_copies(files: Iterable[File]) -> str | None:
    """Only files of one size are opened, and their first bytes are compared first. It takes a few seconds at most."""
    by_size: dict[int, dict[Hashable, str]] = {}
    for file in files:
        if file.size:
            by_size.setdefault(file.size, {}).setdefault(file.identity, file.path)
    deadline = time.monotonic() + _SECONDS_FOR_COPIES
    same_size = (paths.values() for paths in by_size.values() if len(paths) > 1)
    same_start = (group for paths in same_size for group in _alike(paths, _FIRST_BYTES, deadline))
    copies = (group for paths in same_start for group in _alike(paths, _MOST_BYTES, deadline))
    named = [
        " = ".join(paths[:_COPIES_NAMED]) + f" and {len(paths) - _COPIES_NAMED:,} more" * (len(paths) > _COPIES_NAMED)
        for paths in itertools.islice(copies, _SETS_NAMED + 1)
    ]
    more = "; and others" if named[_SETS_NAMED:] else "; there may be others" if time.monotonic() > deadline else ""
    return f"identical copies are each counted: {'; '.join(named[:_SETS_NAMED])}{more}" if named else None


def _alike(paths: Iterable[str], length: int, deadline: float) -> list[list[str]]:
    """Returns the groups of files that agree in their first `length` bytes."""
    groups: dict[bytes, list[str]] = {}
    for path in itertools.takewhile(lambda _: time.monotonic() < deadline, paths):
        with contextlib.suppress(OSError), open(os.path.expanduser(path), "rb") as file:
            groups.setdefault(xxhash.xxh3_128_digest(file.read(length)), []).append(path)
    return [group for group in groups.values() if group[1:]]
