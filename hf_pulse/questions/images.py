"""Loading images so that the model sees what a viewer shows."""

import io
import os
import re
import urllib.request
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

ImageSource = str | os.PathLike[str] | Image.Image
MAX_PIXELS = 89_000_000
MAX_DOWNLOAD_BYTES = 256 * 2**20
_URL = re.compile(r"https?://|file://|data:image/", re.IGNORECASE)
_SUFFIXES = frozenset(".avif .bmp .gif .heic .jfif .jpeg .jpg .png .ppm .tif .tiff .webp".split())


class ImageError(ValueError):
    """An image that is missing, unreadable or too large."""


def load_image(source: ImageSource) -> Image.Image:
    """Return an upright RGB image for a path, a URL or a PIL image. Transparent parts become white."""
    too_large = f"over the limit of {MAX_PIXELS:,} pixels; scale it down first"
    try:
        if isinstance(source, Image.Image):
            image = source
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # refused just below
                image = Image.open(download(source) if is_url(source) else Path(source).expanduser())
        try:
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(f"{image.width} x {image.height} is {too_large}")
            return _to_rgb(ImageOps.exif_transpose(image))
        finally:
            if image is not source:
                image.close()
    except Image.DecompressionBombError as error:
        raise ImageError(f"cannot read image {describe(source)}: it is {too_large}") from error
    except (OSError, ValueError, SyntaxError, TypeError) as error:
        raise ImageError(
            f"cannot read image {describe(source)}: {getattr(error, 'strerror', None) or error}"
        ) from error


def require_present(sources: Iterable[ImageSource]) -> None:
    for source in sources:
        if (
            not isinstance(source, Image.Image)
            and not is_url(source)
            and not os.path.lexists(os.path.expanduser(source))
        ):
            raise ImageError(f"cannot read image {describe(source)}: no such file or folder")


def is_url(source: object) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def is_image_name(text: str) -> bool:
    """By its ending alone."""
    return os.path.splitext(text.partition("?")[0])[1].lower() in _SUFFIXES


def describe(source: ImageSource) -> str:
    if isinstance(source, Image.Image):
        return str(getattr(source, "filename", "") or "(in memory)")
    return str(source)[:300]


def source_name(source: object) -> str | None:
    """The path or URL, or None for an image that is given by its content."""
    return str(source) if isinstance(source, str | os.PathLike) and not str(source).startswith("data:") else None


def list_images(sources: ImageSource | Iterable[ImageSource]) -> list[ImageSource]:
    """Expand each folder to the images under it, in natural order (2.jpg before 10.jpg). Nothing is opened."""
    found: list[ImageSource] = []
    for source in [sources] if isinstance(sources, str | os.PathLike | Image.Image) else sources:
        if isinstance(source, str | os.PathLike) and os.path.isdir(folder := os.path.expanduser(source)):
            found += _images_under(Path(folder))
        else:
            found.append(source)
    return found


def _images_under(folder: Path) -> list[str]:
    files = [
        str(path)
        for path in folder.rglob("*")
        if path.suffix.lower() in _SUFFIXES and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not files:
        raise ImageError(f"the folder {folder} holds no images")
    return sorted(files, key=lambda name: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()), name))


def download(url: object) -> io.BytesIO:
    with urllib.request.urlopen(str(url).replace(" ", "%20"), timeout=30) as response:
        data = response.read(MAX_DOWNLOAD_BYTES + 1)
    if len(data) > MAX_DOWNLOAD_BYTES:
        raise ValueError(f"it is over the download limit of {MAX_DOWNLOAD_BYTES >> 20} MiB")
    return io.BytesIO(data)


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow clips these modes at 255, which would turn a 16-bit photograph white.
        values: np.ndarray = np.asarray(image, dtype=np.float32)
        if image.mode.startswith("I;16") or values.max() > 255:
            values = values / 257
        elif image.mode == "F" and values.max() <= 1:
            values = values * 255
        image = Image.fromarray(values.round().clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
