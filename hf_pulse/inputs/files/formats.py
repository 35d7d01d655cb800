"""Opening pictures with Pillow, including those that a viewer shows and `Image.open` refuses."""

import contextlib
import functools
import io
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from PIL import Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

MAX_PIXELS = 89_000_000
_CAMERA_FORMATS, _MAX_CAMERA_PIXELS = ("JPEG", "MPO", "HEIF"), 420_000_000
# Pillow recognises these, but has no decoder for them or runs another program.
_NOT_PICTURES = ("BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF")
_PNG = b"\x89PNG\r\n\x1a\n"
_PNG_METADATA = (b"tEXt", b"zTXt", b"iTXt", b"iCCP")
_WHITE_IS_ZERO, _BLACK_IS_ZERO = 0, 1
# libtiff gives values in this machine's byte order, and Pillow would swap these again.
_NATIVE = {"F;32BF": "F;32NF", "I;16BS": "I;16NS", "I;32BS": "I;32NS"}


@functools.cache
def _add_heif() -> None:
    """This waits for the first use, because importing this package must leave Pillow as it is."""
    import pillow_heif

    pillow_heif.register_heif_opener()


@functools.cache
def picture_suffixes() -> frozenset[str]:
    _add_heif()
    formats = Image.registered_extensions()
    readable = {*Image.OPEN, "MPO"}.difference(_NOT_PICTURES)
    return frozenset(suffix for suffix, name in formats.items() if name in readable)


def require_size(image: Image.Image) -> None:
    limit = _MAX_CAMERA_PIXELS if image.format in _CAMERA_FORMATS else MAX_PIXELS
    if image.width * image.height > limit:
        raise ValueError(f"{image.width} x {image.height} is over the limit of {limit:,} pixels; scale it down first")


def is_pdf(file: BinaryIO) -> bool:
    start = file.read(5)
    file.seek(0)
    return start == b"%PDF-"


def open_picture(file: BinaryIO) -> Image.Image:
    """Opens a picture without decoding it. Pillow's limits are global, so they are avoided and not changed."""
    import pillow_heif

    _add_heif()
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    with contextlib.suppress(SyntaxError, IndexError, TypeError, struct.error):  # how a plugin declines a file
        if start.startswith(b"\xff\xd8\xff"):
            return _Jpeg(file)
        if start.startswith(tuple(TiffImagePlugin.PREFIXES)):
            return _Tiff(file)
        if start[4:12] in (b"ftypheic", b"ftypheix"):
            return pillow_heif.HeifImageFile(file)
    try:
        return Image.open(_without_bad_metadata(file) if start.startswith(_PNG) else file)
    except UnidentifiedImageError:
        raise ValueError("it is damaged, or not a picture in a format that Pillow reads") from None
    except Image.DecompressionBombError:
        raise ValueError(f"it is over the limit of {MAX_PIXELS:,} pixels; scale it down first") from None


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """It is not needed, and a resolution of an unusual type would make Pillow decline the file."""


class _Tiff(TiffImagePlugin.TiffImageFile):
    """It can be turned past a page that Pillow cannot decode. `fault` says why the present page is one."""

    fault = ""
    is_negative = False

    def _setup(self) -> None:
        tags, photometric = self.tag_v2, TiffImagePlugin.PHOTOMETRIC_INTERPRETATION
        try:
            # Beyond 8 bits, Pillow either refuses WhiteIsZero or ignores it.
            is_deep = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,))) > 8
            self.fault, self.is_negative = "", is_deep and tags.get(photometric) == _WHITE_IS_ZERO
            if self.is_negative:
                tags[photometric] = _BLACK_IS_ZERO
            super()._setup()
            if self.use_load_libtiff and isinstance(args := self.tile[0].args, tuple) and args[0] in _NATIVE:
                self.tile = [self.tile[0]._replace(args=(_NATIVE[args[0]], *args[1:]))]
        except Exception as error:
            self.fault = f"unknown code {error}" if isinstance(error, KeyError) else str(error) or type(error).__name__
            self._mode, self._size, self.tile = "L", (1, 1), []


def _without_bad_metadata(png: BinaryIO) -> BinaryIO:
    """A text or profile that is damaged, or unpacks to over a megabyte, makes Pillow refuse the whole picture."""
    if not (bad := list(_bad_chunks(png))):
        return png
    png.seek(0)
    data = bytearray(png.read())
    for chunk in reversed(bad):
        del data[chunk]
    return io.BytesIO(data)


def _bad_chunks(png: BinaryIO) -> Iterator[slice]:
    start, stream = png.seek(len(_PNG)), PngImagePlugin.PngStream(png)
    while len(header := png.read(8)) == 8:
        length, kind = struct.unpack(">I4s", header)
        if kind == b"IEND" or not kind.isalpha():
            return
        if kind in _PNG_METADATA:
            try:
                stream.crc(kind, stream.call(kind, start + 8, length))
            except (ValueError, SyntaxError, OSError, IndexError, zlib.error):
                yield slice(start, start + length + 12)
        start = png.seek(start + length + 12)
