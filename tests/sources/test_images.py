import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import tiny
from hf_pulse import load_image
from hf_pulse.sources.images import ImageError, list_images, read_ahead
from media import number_in, numbered


def test_exif_orientation_turns_the_image_upright(tmp_path):
    stored = Image.new("RGB", (40, 20), "blue")
    stored.paste("red", (0, 0, 20, 20))
    exif = Image.Exif()
    exif[274] = 6
    stored.save(path := tmp_path / "été à la mer.JPG", "JPEG", exif=exif)
    for source in (path, str(path), Image.open(path)):
        image = load_image(source)
        assert image.size == (20, 40)
        assert image.getpixel((10, 5))[0] > 240 > 20 > image.getpixel((10, 35))[0]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "png"), ("LA", "png"), ("P", "gif"), ("CMYK", "jpg"), ("RGBA", "webp")]
)
def test_other_modes_look_the_same(tmp_path, mode, suffix):
    Image.new("RGB", (8, 8), (102, 102, 102)).convert(mode).save(path := tmp_path / f"grey.{suffix}")
    image = load_image(path)
    assert image.mode == "RGB"
    assert np.abs(np.asarray(image, dtype=int) - 102).max() <= 2


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_sixteen_bits_are_scaled_not_clipped(tmp_path, suffix):
    Image.fromarray(np.array([[0, 32896, 65535]], dtype=np.uint16)).save(path := tmp_path / f"deep.{suffix}")
    assert np.asarray(load_image(path))[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_black_text_on_a_transparent_ground_stays_visible(tmp_path, mode):
    drawing = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    drawing.convert(mode).save(path := tmp_path / "text.png")
    assert np.asarray(load_image(path))[0].tolist() == [[0, 0, 0], [255, 255, 255]]


@pytest.mark.parametrize("damage", ["truncated", "missing", "text", "empty"])
def test_a_bad_file_is_named_in_one_line(tmp_path, damage):
    tiny.picture(1).save(path := tmp_path / "photo.png")
    content = {"truncated": path.read_bytes()[:400], "text": b"hello", "empty": b""}.get(damage)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(ValueError, match=r"^cannot read image .*photo\.png: [^\n]+$"):
        load_image(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [30_000, 10_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    tiny.picture(1).save(path := tmp_path / "huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ValueError, match="limit of 89,000,000 pixels; scale it down"):
        load_image(path)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([0, 2055, 4095], np.uint16),
        ([0, 513, 1023], np.uint16),
        ([-1000, 1010, 3000], np.int32),
        ([0, 0.502, 1], np.float32),
        ([0, 0.00502, 0.01], np.float32),
        ([np.nan, 2.51, 5, 0], np.float32),
        ([-2, 0.01, 2], np.float32),
        ([0, 502_000, 1e6], np.float32),
    ],
)
def test_a_tiff_of_any_range_is_neither_black_nor_white(tmp_path, values, dtype):
    Image.fromarray(np.array([values], dtype=dtype)).save(path := tmp_path / "deep.tif")
    assert np.asarray(load_image(path))[0, :3, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize("suffix", "heic HEIF jp2 pgm pnm mpo tga pcx jpe".split())
def test_whatever_pillow_reads_is_listed_and_read(tmp_path, suffix):
    path, picture = tmp_path / f"a.{suffix}", numbered(0b10110)
    pillow_heif.from_pillow(picture).save(path) if suffix.lower().startswith("hei") else picture.save(path)
    assert [number_in(load_image(source)) for source in list_images(tmp_path)] == [0b10110]


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_large_picture_is_reduced_to_no_less_than_the_model_needs(tmp_path, suffix):
    exif = Image.Exif()
    exif[274] = 3
    numbered(1).resize((1600, 1200)).save(path := tmp_path / f"a.{suffix}", exif=exif)
    sizes = {size: load_image(path, size=size).size for size in (None, 2000, 601, 600, 300, 50)}
    assert sizes == dict.fromkeys((None, 2000, 601), (1600, 1200)) | {600: (800, 600), 300: (400, 300), 50: (67, 50)}
    assert number_in(load_image(path, size=50)) == 128


def test_reading_ahead_is_lazy_ordered_and_outlives_a_bad_file(tmp_path):
    sources, taken = [tmp_path / f"{number}.png" for number in range(30)], []
    for number, path in enumerate(sources):
        numbered(number).save(path)
    sources[2].write_bytes(b"no")
    sources[3] = numbered(3)
    images = read_ahead(taken.append(source) or source for source in sources)
    assert not taken
    first, second, bad = next(images), next(images), next(images)
    assert len(taken) < 10
    assert isinstance(bad, ImageError) and "2.png" in str(bad)
    assert list(map(number_in, [first, second, *images])) == [0, 1, *range(3, 30)]
