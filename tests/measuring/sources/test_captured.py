from datetime import UTC, datetime

import pillow_heif
import pytest
from PIL import Image, ImageFile

from hf_pulse.measuring.sources.captured import capture_time
from media import numbered, write_pages, write_video

TAKEN = datetime(2021, 7, 4, 18, 30, 5)


def exif_of(written):
    exif = Image.Exif()
    exif[306] = "2024:01:01 00:00:00"  # when it was last edited
    exif[0x8769] = {36867: written}
    return exif.tobytes()


@pytest.mark.parametrize("suffix", ["jpg", "heic", "tif", "png", "webp"])
def test_a_photograph_gives_its_time_without_being_decoded(tmp_path, monkeypatch, suffix):
    pillow_heif.register_heif_opener()
    numbered(1).save(path := tmp_path / f"a.{suffix}", exif=exif_of("2021:07:04 18:30:05"))
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("decoded"))
    assert capture_time(path) == capture_time(f"{path}#page=1") == capture_time(Image.open(path)) == TAKEN


@pytest.mark.parametrize(
    ("written", "time"), [("2021-07-04T18:30:05+02:00", TAKEN), ("0000:00:00 00:00:00", None), ("  :  :  ", None)]
)
def test_what_cameras_write_in_its_place(tmp_path, written, time):
    numbered(1).save(path := tmp_path / "a.jpg", exif=exif_of(written))
    assert capture_time(path) == time


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_video_gives_its_time_in_the_local_zone(tmp_path, name):
    path = write_video(tmp_path / name, [numbered(1)], metadata={"creation_time": "2021-07-04T18:30:05Z"})
    assert capture_time(path) == capture_time(f"{path}#t=0")
    assert capture_time(path).astimezone() == TAKEN.replace(tzinfo=UTC)


def test_an_exported_iphone_video_keeps_the_cameras_time(tmp_path):
    tags = {"creation_time": "2024-01-01T00:00:00Z", "com.apple.quicktime.creationdate": "2021-07-04T18:30:05+0900"}
    path = write_video(tmp_path / "a.mov", [numbered(1)], muxer={"movflags": "use_metadata_tags"}, metadata=tags)
    assert capture_time(path) == TAKEN


def test_anything_else_has_none(tmp_path):
    numbered(1).save(tmp_path / "a.png")
    write_pages(tmp_path / "a.pdf", [numbered(1)])
    write_video(tmp_path / "a.mp4", [numbered(1)])
    write_video(tmp_path / "a.mkv", [numbered(1)], metadata={"creation_time": "1970-01-01T00:00:00Z"})
    (tmp_path / "empty.jpg").touch()
    assert set(map(capture_time, [*tmp_path.iterdir(), tmp_path / "missing.jpg", numbered(1)])) == {None}
