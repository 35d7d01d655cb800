"""A picture as a viewer shows it: its way up, its shape and its colours."""

import contextlib
import functools
import hashlib
import io
import math
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps

from .formats import MAX_PIXELS, require_size

_TAG = ExifTags.Base
_DEPTHS = (8, 10, 12, 14, 16)
_TURNS = "FLIP_LEFT_RIGHT ROTATE_180 FLIP_TOP_BOTTOM TRANSPOSE ROTATE_270 TRANSVERSE ROTATE_90".split()
_BY_ORIENTATION = {orientation: Image.Transpose[turn] for orientation, turn in enumerate(_TURNS, 2)}
_LEAST_STRETCH, _MOST_STRETCH = 1.02, 4.5  # a fax's is 1.04, 1.92, 2.08 or 4.16; more is a mistake in the header


def as_shown(image: Image.Image, size: int | None, is_own: bool = False) -> Image.Image:
    """Returns a new, upright RGB image, reduced by a whole factor that leaves its shorter side at least `size`.

    is_own: it was opened here. So it may be decoded at a smaller size, and its colour profile is applied, whereas a
    caller's image keeps its values as it would in transformers.
    """
    require_size(image)
    if is_own and (factor := _reduction(image, size)) > 1:
        factor = max(factor, 1 << (_reduction(image, None) - 1).bit_length())  # JPEG can halve as it decodes
        image.draft(None, (image.width // factor or 1, image.height // factor or 1))
    tags, aspect = getattr(image, "tag_v2", {}), _pixel_aspect(image)
    bits, is_negative = int(np.max(tags.get(_TAG.BitsPerSample, 8))), getattr(image, "is_negative", False)
    image.load()  # which turns a TIFF upright, and takes its orientation away
    given, turn = image, _BY_ORIENTATION.get(_orientation(image))
    profile = image.info.get("icc_profile") if is_own else None
    if image.mode.startswith("I") or image.mode == "F":
        image = _in_eight_bits(np.asarray(image, dtype=np.float32), image.mode == "F", bits)
    elif image.mode == "RGB" and bits == 16:  # Pillow has kept the high byte of each value
        image = _in_eight_bits(np.asarray(image, dtype=np.float32) * 257, False, bits)
    if is_negative:
        image = ImageOps.invert(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    if image.mode == "CMYK":
        image = _in_srgb(image, profile)
    if image.mode != "RGB":
        image = image.convert("RGB")
    if turn is not None:
        image = image.transpose(turn)
    if aspect != 1:
        image = image.resize((round(image.width * max(aspect, 1)), round(image.height / min(aspect, 1))))
    if (factor := _reduction(image, size)) > 1:
        image = image.reduce(factor)
    image = _in_srgb(image.copy() if image is given else image, profile)
    image.info = {}  # or its orientation would be applied again
    return image


def _reduction(image: Image.Image, size: int | None) -> int:
    return max(min(image.size) // size if size else 1, math.ceil(math.sqrt(image.width * image.height / MAX_PIXELS)))


def _orientation(image: Image.Image) -> int:
    """`ImageOps.exif_transpose` writes the other tags out again, and fails on any that has an unusual type."""
    with contextlib.suppress(Exception):
        value: Any = image.getexif()[_TAG.Orientation]
        return int(value[0] if isinstance(value, tuple | bytes) else value)
    return 1


def _pixel_aspect(image: Image.Image) -> float:
    """Returns the width of an upright pixel over its height. Outside scans and faxes, viewers take it for 1."""
    with contextlib.suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        if (tags := getattr(image, "tag_v2", None)) is not None:
            aspect = float(tags[_TAG.YResolution]) / float(tags[_TAG.XResolution])
        else:
            aspect = image.info["dpi"][1] / image.info["dpi"][0] if image.mode == "1" else 1
        if _LEAST_STRETCH < max(aspect, 1 / aspect) < _MOST_STRETCH:
            return 1 / aspect if _orientation(image) > 4 else aspect
    return 1


def _in_srgb(image: Image.Image, profile: object) -> Image.Image:
    transform = _to_srgb(profile, image.mode) if isinstance(profile, bytes) else None
    return image if transform is None else transform.apply(image)


@functools.lru_cache(16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """Returns None for a profile that is sRGB already, is damaged, or describes another mode."""
    with contextlib.suppress(Exception):
        from PIL import ImageCms

        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if not (source.profile.profile_description or "").startswith("sRGB"):
            no_cache: Any = 0x40  # so that threads can share it
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=no_cache)
    return None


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


def digest(image: Image.Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()[:32]
