"""Pictures through Pillow, so that the model sees what a viewer shows."""

import functools
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

MAX_PIXELS = 89_000_000
_TOO_LARGE = f"over the limit of {MAX_PIXELS:,} pixels; scale it down first"
# Pillow recognises these, but has no decoder for them or runs another program.
_NOT_PICTURES = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_BITS_PER_SAMPLE = 258
_DEPTHS = (8, 10, 12, 14, 16)


@functools.cache
def _add_heif() -> None:
    """On first use, because importing this package leaves Pillow as it is."""
    import pillow_heif

    pillow_heif.register_heif_opener()


@functools.cache
def picture_suffixes() -> frozenset[str]:
    _add_heif()
    formats = Image.registered_extensions()
    readable = {*Image.OPEN, "MPO"}.difference(_NOT_PICTURES)
    return frozenset(suffix for suffix, name in formats.items() if name in readable)


def open_picture(file: BinaryIO) -> Image.Image:
    """Only the header is read."""
    _add_heif()
    try:
        return Image.open(file)
    except UnidentifiedImageError:
        raise ValueError("it is damaged, or not a picture in a format that Pillow reads") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it is {_TOO_LARGE}") from None


def as_shown(image: Image.Image, size: int | None) -> Image.Image:
    """A new, upright RGB image, reduced by a whole factor that leaves at least `size` pixels on its shorter side."""
    if image.width * image.height > MAX_PIXELS:
        raise ValueError(f"{image.width} x {image.height} is {_TOO_LARGE}")
    bits = int(np.max(getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, 8)))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I") or image.mode == "F":
        image = _in_eight_bits(np.asarray(image, dtype=np.float32), image.mode == "F", bits)
    elif image.mode == "RGB" and bits == 16:  # Pillow has kept the high byte of each value
        image = _in_eight_bits(np.asarray(image, dtype=np.float32) * 257, False, bits)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode != "RGB":
        image = image.convert("RGB")
    factor = min(image.size) // size if size else 1
    return image.reduce(factor) if factor > 1 else image


def _in_eight_bits(values: np.ndarray, floating: bool, bits: int) -> Image.Image:
    """Pillow would clip at 255. Sensors store 10 to 14 bits in 16, and measurements have a range of their own."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if floating and low >= 0 and 0.1 < high <= 1:
        low, high = 0, 1
    elif not floating and low >= 0 and high < 2**16:
        low, high = 0, next(2**depth - 1 for depth in ((bits,) if bits == 12 else _DEPTHS) if high < 2**depth)
    elif low == high:
        low, high = 0, max(high, 255)
    scaled = (np.nan_to_num(values, nan=low, posinf=high, neginf=low) - low) * (255 / (high - low))
    return Image.fromarray(scaled.round().clip(0, 255).astype(np.uint8))
