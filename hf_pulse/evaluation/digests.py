"""Digests of images, so that a journal does not answer for one that has since been replaced."""

import functools
import hashlib
import os

from PIL import Image

from ..questions.sources import ImageSource, is_url, naming_failures, open_file, require_present, split_source


def image_digest(source: ImageSource) -> str:
    require_present([source])
    with naming_failures(source):
        if isinstance(source, Image.Image):
            return hashlib.sha256(
                f"{source.mode}{source.size}{source.getpalette()}".encode() + source.tobytes()
            ).hexdigest()
        path = split_source(source)[0]
        part = os.fspath(source).removeprefix(path)
        if is_url(path):
            return _digest(path) + part
        status = os.stat(path := os.path.abspath(os.path.expanduser(path)))
        return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns) + part


@functools.lru_cache(2**18)
def _file_digest(path: str, *stamps: int) -> str:
    """Many questions may name one file, and it is read once for as long as its `stamps` stay."""
    return _digest(path)


def _digest(path: str) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
