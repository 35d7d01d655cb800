import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import tiny
from hf_pulse import load_image
from hf_pulse.questions.images import list_images
from local_server import serving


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


@pytest.mark.parametrize("side", [30_000, 10_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    tiny.picture(1).save(path := tmp_path / "huge.png")
    data = path.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(ValueError, match="limit of 89,000,000 pixels; scale it down"):
        load_image(path)


def test_a_url(tmp_path):
    tiny.picture(1).save(tmp_path / "a b.png")
    served = {"/a%20b.png": (200, (tmp_path / "a b.png").read_bytes())}
    with serving(lambda request: served.get(request.path, (404, b""))) as base:
        assert load_image(f"{base}/a b.png").tobytes() == tiny.picture(1).tobytes()
        with pytest.raises(ValueError, match=r"gone\.png.*404"):
            load_image(f"{base}/gone.png")


def test_a_folder_lists_its_images_in_natural_order(tmp_path):
    for name in ("10.png", "2.JPG", "notes.txt", "._2.JPG"):
        (tmp_path / name).touch()
    assert list_images(tmp_path) == [str(tmp_path / "2.JPG"), str(tmp_path / "10.png")]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="holds no images"):
        list_images([tmp_path / "empty"])
