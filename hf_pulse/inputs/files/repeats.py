"""What a listing holds more than once: one file under two names, a Live Photo's video, and identical copies."""

import contextlib
import os
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import xxhash

from .names import ImageSource, is_url, open_file, split_source
from .video.container import open_video

_STILLS = (".heic", ".heif", ".jpg", ".jpeg")
_LIVE_SECONDS, _LIVE_TAG = 4.0, "com.apple.quicktime.content.identifier"
_BLOCK, _MOST_BLOCKS = 4096, 4096
_SETS_NAMED, _COPIES_NAMED, _SECONDS_FOR_COPIES = 10, 4, 3.0


class File(NamedTuple):
    """path: empty for an image in memory. identity: alike for all names of a file. seconds: of a whole video."""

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
    seen: dict[Hashable, File] = {}
    parts: dict[Hashable, set[tuple[int, float | None]]] = {}
    for file in files:
        if (first := seen.setdefault(file.identity, file)) is file:
            kept.append(file)
            continue
        if (had := parts.get(file.identity)) is None:
            had = parts[file.identity] = set(map(_part, first.sources))
        if new := [source for source in file.sources if _part(source) not in had]:
            had.update(map(_part, new))
            kept.append(file._replace(sources=new))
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
    """Only files of one size are opened. The search stops when enough are found, or after a few seconds."""
    by_size: dict[int, dict[Hashable, str]] = {}
    for file in files:
        if file.size:
            by_size.setdefault(file.size, {}).setdefault(file.identity, file.path)
    deadline, found = time.monotonic() + _SECONDS_FOR_COPIES, list[list[str]]()
    for size, paths in by_size.items():
        if len(paths) > 1 and len(found) <= _SETS_NAMED:
            for alike in _grouped(paths.values(), partial(_digest, size=size, blocks=1), deadline):
                if len(found) <= _SETS_NAMED:
                    found += _grouped(alike, partial(_digest, size=size, blocks=_MOST_BLOCKS), deadline)
    named = [" = ".join(paths[:_COPIES_NAMED]) + _and_more(len(paths) - _COPIES_NAMED) for paths in found[:_SETS_NAMED]]
    more = "; and others" if found[_SETS_NAMED:] else "; there may be others" if time.monotonic() > deadline else ""
    return f"identical copies are each counted: {'; '.join(named)}{more}" if found else None


def _and_more(count: int) -> str:
    return f" and {count:,} more" if count > 0 else ""


def _grouped(paths: Iterable[str], digest: Callable[[str], bytes], deadline: float) -> Iterator[list[str]]:
    groups: dict[bytes, list[str]] = {}
    for path in paths:
        if time.monotonic() > deadline:
            break
        with contextlib.suppress(OSError):
            groups.setdefault(digest(path), []).append(path)
    return (group for group in groups.values() if group[1:])


def _digest(path: str, size: int, blocks: int) -> bytes:
    """Of the whole file if it has no more blocks than that, or else of so many, evenly spread."""
    with open(os.path.expanduser(path), "rb", buffering=0) as file:
        if size <= blocks * _BLOCK:
            return xxhash.xxh3_128_digest(file.read())
        digest = xxhash.xxh3_128()
        for index in range(blocks):
            file.seek((size - _BLOCK) * (2 * index + 1) // (2 * blocks))
            digest.update(file.read(_BLOCK))
        return digest.digest()
