import struct
import subprocess
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

import tiny
from hf_pulse import load_image
from hf_pulse.inputs.files.images import read_ahead
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.inputs.files.names import ImageError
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


def exif_of(*entries):
    """From (tag, type, count, four bytes of value), since Pillow writes only the usual types."""
    table = b"".join(struct.pack("<HHI4s", *entry) for entry in sorted(entries))
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + table + bytes(4) + b"\1\0\0\0" * 8


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_no_other_exif_tag_of_any_type_keeps_a_picture_from_being_turned(tmp_path, suffix):
    path, sideways = tmp_path / f"a.{suffix}", numbered(0b1011).rotate(90, expand=True)
    for tag in (256, 271, 273, 282, 296, 306, 700, 34665, 34853):
        for kind in range(1, 13):
            for count, value in ((0, b""), (1, b"7"), (2, b"\x26")):
                others = [(282, 3, 1, b"H"), (296, 3, 1, b"\2")]
                entries = {entry[0]: entry for entry in (*others, (274, 3, 1, b"\6"), (tag, kind, count, value))}
                entries[tag] = (tag, kind, count, b"\x26" if kind in (5, 10, 12) else value)
                sideways.save(path, exif=exif_of(*entries.values()))
                image = ImageOps.exif_transpose(load_image(path))  # as transformers does
                assert (image.size, number_in(image)) == ((64, 48), 0b1011), entries[tag]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "tif", "heic"])
def test_each_orientation_is_applied_once(tmp_path, orientation, suffix):
    pillow_heif.register_heif_opener()
    exif, stored = Image.Exif(), numbered(0b1011)
    exif[274] = orientation
    stored.paste("red", (0, 0, 64, 16))
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes())
    with path.open("rb") as file:
        assert load_image(path).tobytes() == ImageOps.exif_transpose(Image.open(file)).tobytes()


@pytest.mark.filterwarnings("error")
def test_a_photograph_of_200_megapixels_is_read(tmp_path):
    numbered(0b1011).convert("L").resize((16320, 12240), Image.Resampling.NEAREST).save(path := tmp_path / "a.jpg")
    for size, shape in {None: (8160, 6120), 1000: (2040, 1530)}.items():
        image = load_image(path, size)
        assert (image.size, number_in(image)) == (shape, 0b1011)


@pytest.mark.parametrize("place", [33, -12])  # before and after the pixels
@pytest.mark.parametrize(
    ("kind", "start", "wrong"),
    [
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0", 0),
        (b"zTXt", b"Raw profile type xmp\0\0", 0),
        (b"iCCP", b"x\0\0", 0),
        (b"tEXt", b"Comment\0", 1),
    ],
)
def test_large_or_damaged_metadata_does_not_cost_a_png(tmp_path, place, kind, start, wrong):
    numbered(5).save(path := tmp_path / "a.png")
    data, body = path.read_bytes(), kind + start + zlib.compress(b" " * 2 * PngImagePlugin.MAX_TEXT_CHUNK)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body) ^ wrong)
    path.write_bytes(data[:place] + chunk + data[place:])
    assert load_image(path).tobytes() == numbered(5).tobytes()


@pytest.mark.parametrize(
    ("name", "settings", "shape"),
    [
        ("a.tif", {"dpi": (204, 98), "compression": "group3"}, (1728, 2290)),
        ("a.tif", {"dpi": (204, 98), "tiffinfo": {274: 6}}, (2290, 1728)),
        ("a.tif", {"dpi": (100, 200)}, (3456, 1100)),
        ("a.tif", {"dpi": (300, 1)}, (1728, 1100)),
        ("a.png", {"dpi": (204, 98)}, (1728, 2290)),
    ],
)
def test_a_fax_has_the_shape_of_its_paper(tmp_path, name, settings, shape):
    Image.new("1", (1728, 1100)).save(tmp_path / name, **settings)
    assert load_image(tmp_path / name).size == shape


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 65535), ("f4", 1)])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_white_is_zero_at_any_depth(tmp_path, order, dtype, top, compression):
    values = (np.array([[0, 0.2, 1]]) * top).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", values, photometric="miniswhite", byteorder=order, compression=compression)
    assert np.asarray(load_image(tmp_path / "a.tif"))[0, :, 0].tolist() == [255, 204, 0]


@pytest.mark.parametrize("bad", range(3))
@pytest.mark.parametrize("fault", [{"Compression": 9999}, {"BitsPerSample": (7, 7, 7)}, {"StripOffsets": 10**6}])
def test_a_bad_tiff_page_costs_that_page_alone(tmp_path, bad, fault):
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as file:
        for number in range(3):
            file.write(np.asarray(numbered(number)), compression="zlib", metadata=None)
    with tifffile.TiffFile(path, mode="r+") as file:
        for name, value in fault.items():
            file.pages[bad].tags[name].overwrite(value)
    read = list(read_ahead(list_images(path)))
    assert f"a.tif#page={bad + 1}: " in str(read.pop(bad))
    assert list(map(number_in, read)) == [number for number in range(3) if number != bad]


def test_a_files_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    for given, colour in {swapped: (30, 90, 200), profile: (200, 90, 30), b"junk": (200, 90, 30)}.items():
        Image.new("RGB", (8, 8), (200, 90, 30)).save(path := tmp_path / "a.png", icc_profile=given)
        assert load_image(path).getpixel((0, 0)) == pytest.approx(colour, abs=1)
        assert load_image(Image.open(path)).getpixel((0, 0)) == (200, 90, 30)


def test_a_plain_picture_needs_no_code_for_listings_videos_documents_or_downloads(tmp_path):
    Image.new("RGB", (8, 8)).save(path := tmp_path / "a.png")
    program = (
        "import sys, importlib.util\n"
        # The package's own start imports transformers, which takes seconds.
        "sys.modules['hf_pulse'] = importlib.util.module_from_spec(importlib.util.find_spec('hf_pulse'))\n"
        "from hf_pulse.inputs.files.images import load_image\n"
        "load_image(sys.argv[1])\n"
        "print(*sorted(name.rpartition('.')[2] for name in sys.modules if '.inputs.files.' in name))"
    )
    loaded = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["formats", "images", "names", "pixels"]
