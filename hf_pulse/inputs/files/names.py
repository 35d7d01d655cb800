"""What names a picture: a path, a URL or a PIL image, or a part of a file, as in `scan.pdf#page=2` or `a.mp4#t=4.5`."""

import contextlib
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from PIL import Image

if TYPE_CHECKING:
    from .downloads import Downloads

ImageSource = str | os.PathLike[str] | Image.Image
VIDEO_SUFFIXES = frozenset(".3g2 .3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split())
_URL = re.compile(r"https?://|file://|data:image/", re.IGNORECASE)
_PART = re.compile(r"#(?:page=([0-9]+)|t=([0-9]+(?:\.[0-9]+)?))\Z")


class ImageError(ValueError):
    """Is raised for an image that is missing, unreadable or too large."""


class Url(str):
    """Carries its run's downloads wherever the URL is passed, so that they last as long as the run."""

    downloads: "Downloads"

    @classmethod
    def within(cls, downloads: "Downloads", text: str) -> "Url":
        url = cls(text)
        url.downloads = downloads
        return url

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return str, (str(self),)


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def split_source(source: str | os.PathLike[str]) -> tuple[str, int | None, float | None]:
    """Returns the file's path or URL, the page from 1 or None, and the time in seconds or None."""
    name = os.fspath(source)
    part = _PART.search(name)
    if part is None or os.path.lexists(os.path.expanduser(name)):
        return name, None, None
    page, time = part.groups()
    return _like(name, name[: part.start()]), int(page) if page else None, float(time) if time else None


def part_of(source: str) -> str:
    """Returns what follows the file's name, such as `#page=2`, or ""."""
    return source.removeprefix(split_source(source)[0])


def page_source(path: str, page: int) -> str:
    return _like(path, f"{path}#page={page}")


def frame_source(path: str, time: float) -> str:
    return _like(path, f"{path}#t={time:.3f}".rstrip("0").rstrip("."))


def _like(source: str, text: str) -> str:
    return Url.within(source.downloads, text) if isinstance(source, Url) else text


def suffix_of(path: str) -> str:
    return os.path.splitext(re.split("[?#]", path)[0] if is_url(path) else path)[1].lower()


def on_disk(path: str) -> str:
    """Returns the path as it is stored. Apple devices store "ä" as "a" and a mark, and a keyboard types one letter."""
    if path.isascii() or os.path.lexists(os.path.expanduser(path)):
        return path
    folder, name = os.path.split(path)
    if folder == path:
        return path
    folder, wanted = on_disk(folder), unicodedata.normalize("NFC", name)
    with contextlib.suppress(OSError):
        names = sorted(os.listdir(os.path.expanduser(folder) or "."), key=lambda one: one != name)
        name = next((one for one in names if unicodedata.normalize("NFC", one) == wanted), name)
    return os.path.join(folder, name)


def open_file(path: str) -> io.BytesIO | io.BufferedReader:
    """Returns the bytes at a path or a URL."""
    if not is_url(path):
        return open(os.path.expanduser(on_disk(path)), "rb")
    from .downloads import download

    return io.BytesIO(path.downloads.read(path) if isinstance(path, Url) else download(path))


def require_present(sources: Iterable[ImageSource]) -> None:
    for source in sources:
        if isinstance(source, Image.Image) or is_url(source):
            continue
        if not os.path.lexists(os.path.expanduser(on_disk(split_source(source)[0]))):
            raise ImageError(f"cannot read image {describe(source)}: no such file or folder")


@contextlib.contextmanager
def naming_failures(source: ImageSource, kind: str = "image") -> Iterator[None]:
    """Decoders raise errors of every type on a damaged file. Each becomes one line that names it."""
    try:
        yield
    except ImageError:
        raise
    except Exception as error:
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        raise ImageError(f"cannot read {kind} {describe(source)}: {' '.join(cause.split())}") from error


def describe(source: ImageSource) -> str:
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or "(in memory)")
    return str(source)[:300]


def source_name(source: object) -> str | None:
    """Returns the path or URL, or None for an image that is given by its content."""
    return str(source) if isinstance(source, str | os.PathLike) and not str(source).startswith("data:") else None
