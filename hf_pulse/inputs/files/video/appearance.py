"""A decoded frame as a player shows it: its shape, its way up and its colours."""

import contextlib
import functools
from typing import Any

import numpy as np
from PIL import Image, ImageOps

# Codes of ITU-T H.273, as FFmpeg has them.
_BT709, _BT601, _BT2020, _PQ, _HLG = 1, 5, 9, 16, 18
_FULL_RANGE = 2
_PAPER_WHITE = 203  # cd/m², by ITU-R BT.2408
_KNEE = 0.5  # of paper white; brighter light is compressed
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f")
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], "f")


def as_played(frame: Any, stream: Any) -> Image.Image:
    curve, primaries = stream.codec_context.color_trc, stream.codec_context.color_primaries
    is_hdr = curve in (_PQ, _HLG)
    pixels = frame.to_ndarray(
        width=round(frame.width * (stream.sample_aspect_ratio or 1)),
        height=frame.height,
        format="rgb48le" if is_hdr else "rgb24",
        **_conversion(frame),
    )
    image = Image.fromarray(_tone_mapped(pixels, curve, primaries) if is_hdr else pixels)
    if _is_mirrored(frame):
        image = ImageOps.flip(image)  # what is left of the matrix is the rotation that FFmpeg reports
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def _conversion(frame: Any) -> dict[str, int]:
    """PyAV 15 heeds a frame's matrix and range only if they are given, and differ from the result's."""
    if not frame.format.name.startswith(("yuv", "nv", "p0")):
        return {}
    return {
        "src_colorspace": frame.colorspace,
        "dst_colorspace": _BT601 if frame.colorspace == _BT709 else _BT709,
        "src_color_range": frame.color_range,
        "dst_color_range": _FULL_RANGE,
    }


def _is_mirrored(frame: Any) -> bool:
    from av.sidedata import sidedata

    side_data_of: Any = sidedata.SideDataContainer  # its stub lacks the constructor
    # `frame.side_data` would tie the frame's memory into a reference cycle.
    with contextlib.suppress(ValueError):  # PyAV refuses a kind of side data that is newer than itself
        if (matrix := side_data_of(frame).get("DISPLAYMATRIX")) is not None:
            a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
            return a * d < b * c
    return False


def _tone_mapped(pixels: np.ndarray, curve: int, primaries: int) -> np.ndarray:
    light = _light_of(curve)[pixels]
    if curve == _HLG:  # the system gamma of a display of 1,000 cd/m², by ITU-R BT.2100
        light *= (1000 * (light @ _LUMINANCE) ** 0.2)[..., None]
    if primaries == _BT2020:
        light = light @ _BT2020_TO_BT709.T
    return _srgb_of_light()[(light * 16).clip(0, 2**16 - 1).astype(np.uint16)]


@functools.cache
def _light_of(curve: int) -> np.ndarray:
    """Maps each 16-bit signal to cd/m² for PQ, and to the scene's light from 0 to 1 for HLG."""
    signal = np.linspace(0, 1, 2**16)
    if curve == _HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype("f")
    power = signal ** (1 / 78.84375)
    return (10_000 * ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)).astype(
        "f"
    )


@functools.cache
def _srgb_of_light() -> np.ndarray:
    """Maps each sixteenth of a cd/m² to its value in sRGB."""
    light = np.arange(2**16) / (16 * _PAPER_WHITE)
    light = np.where(light <= _KNEE, light, 1 - (1 - _KNEE) * np.exp((_KNEE - light) / (1 - _KNEE)))
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * srgb).round().astype(np.uint8)
