"""Digests of images, so that a journal does not answer for one that has since been replaced."""

import functools
import hashlib
import os

from PIL import Image

from ..questions.images import ImageError, ImageSource, describe, download, is_url, require_present


def image_digest(source: ImageSource) -> str:
    try:
        if isinstance(source, Image.Image):
            return hashlib.sha256(
                f"{source.mode}{source.size}{source.getpalette()}".encode() + source.tobytes()
            ).hexdigest()
        if is_url(source):
            return hashlib.sha256(download(source).getvalue()).hexdigest()
    except (OSError, ValueError) as error:
        raise ImageError(f"cannot read image {describe(source)}: {error}") from error
    require_present([source])
    status = os.stat(path := os.path.abspath(os.path.expanduser(source)))
    return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.lru_cache(2**18)
def _file_digest(path: str, *stamps: int) -> str:
    """Many questions may name one file, and it is read once for as long as its `stamps` stay."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
