"""Digests of images, so that a journal does not answer for one that has since been replaced."""

import functools
import hashlib
import os

from PIL import Image

from ..inputs.files.names import ImageSource, is_url, naming_failures, open_file, require_present, split_source


class Digests:
    """For one run, in which each file is looked at once, however many questions, pages and frames name it."""

    def __init__(self) -> None:
        self._known: dict[str, str] = {}

    def of(self, source: ImageSource) -> str:
        if isinstance(source, Image.Image):
            with naming_failures(source):
                pixels = f"{source.mode}{source.size}{source.getpalette()}".encode() + source.tobytes()
            return hashlib.sha256(pixels).hexdigest()
        path = split_source(source)[0]
        if path.startswith("data:"):  # too long to keep
            return _current_digest(path)
        if path not in self._known:
            self._known[path] = _current_digest(path)
        return self._known[path] + os.fspath(source).removeprefix(path)


def _current_digest(path: str) -> str:
    require_present([path])
    with naming_failures(path):
        if is_url(path):
            return _digest(path)
        status = os.stat(absolute := os.path.abspath(os.path.expanduser(path)))
        return _file_digest(absolute, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(2**18)
def _file_digest(path: str, *stamps: int) -> str:
    """Many runs may name one file, and it is read once for as long as its `stamps` stay."""
    return _digest(path)


def _digest(path: str) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
