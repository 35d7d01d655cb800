import bisect
import struct
from pathlib import Path

import av
import pytest
from PIL import Image

from hf_pulse.sources.images import ImageError, list_images, load_image, read_ahead, split_source
from media import number_in, numbered, write_sound, write_video

FRAMES = list(map(numbered, range(200)))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("a.mp4", {}),
        ("open.mp4", {"x264-params": "open-gop=1"}),
        ("a.mkv", {}),
        ("live.mkv", {"muxer": {"live": "1"}}),  # no duration, and no index
        ("a.mts", {}),
        ("a.avi", {"codec": "mpeg4"}),
        ("b.avi", {}),
        ("a.mpg", {"codec": "mpeg2video", "rate": 30, "bf": "2"}),
        ("late.mp4", {"ticks": range(73, 273)}),
        ("late.mkv", {"ticks": range(73, 273)}),
        ("uneven.mkv", {"ticks": [*range(50), *range(170, 470, 2)]}),
        ("uneven.mp4", {"ticks": [*range(50), *range(170, 320)], "bf": "0"}),
    ],
)
def test_each_time_gives_the_frame_that_a_player_shows(tmp_path, name, settings):
    path = write_video(tmp_path / name, FRAMES, **settings)
    ticks, rate = settings.get("ticks", range(200)), settings.get("rate", 10)
    starts = [(tick - ticks[0]) / rate for tick in ticks]
    times = [half / 2 for half in range(200) if half / 2 <= starts[-1]]
    sources = list_images(path, fps=2)
    assert sources == [f"{path}#t={time:g}" for time in times]
    streamed = list(read_ahead(sources))
    assert list(map(number_in, streamed)) == [bisect.bisect(starts, time) - 1 for time in times]
    assert [load_image(source) for source in sources[::-3]] == streamed[::-3]
    assert list(read_ahead(sources[::-7] + sources[::13])) == streamed[::-7] + streamed[::13]


def test_rounded_times_still_name_their_own_frames(tmp_path):
    sources = list_images(write_video(tmp_path / "a.mp4", FRAMES[:7], rate=3), fps=3)
    assert [split_source(source)[2] for source in sources[:3]] == [0, 0.333, 0.667]
    assert list(map(number_in, read_ahead(sources))) == list(range(7))
    assert sources.notes == ("1 video was sampled at 3 frames a second",)


def test_consecutive_frames_are_one_stream(tmp_path, monkeypatch):
    sources, opened, real = list_images(write_video(tmp_path / "a.mp4", FRAMES)), [], av.open
    monkeypatch.setattr(av, "open", lambda *given, **named: opened.append(1) or real(*given, **named))
    assert (len(list(read_ahead(sources))), len(opened)) == (20, 1)


@pytest.mark.parametrize(
    ("turn", "red"), [((0, 1, -1, 0), (24, 8)), ((0, -1, 1, 0), (24, 56)), ((-1, 0, 0, -1), (56, 24))]
)
def test_a_phone_video_is_upright(tmp_path, turn, red):
    stored = Image.new("RGB", (64, 48), "blue")
    stored.paste("red", (0, 0, 16, 48))
    data = Path(write_video(path := tmp_path / "phone.mov", [stored] * 3)).read_bytes()
    a, b, c, d = (value << 16 for value in turn)
    matrix = data.index(b"tkhd") + 44
    path.write_bytes(data[:matrix] + struct.pack(">5i", a, b, 0, c, d) + data[matrix + 20 :])
    image = load_image(f"{path}#t=0")
    assert image.size == ((64, 48) if a else (48, 64))
    assert image.getpixel(red)[0] > 200


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_title_that_is_not_utf8_does_not_matter(tmp_path, name):
    path = Path(write_video(tmp_path / name, FRAMES[:20], metadata={"title": "Cafe!"}))
    path.write_bytes(path.read_bytes().replace(b"Cafe!", "Café!".encode("latin-1")))
    assert list(map(number_in, read_ahead(list_images(path)))) == [0, 10]


def test_a_video_that_was_cut_gives_the_frames_that_it_has(tmp_path):
    data = Path(write_video(path := tmp_path / "a.mp4", FRAMES, muxer={"movflags": "faststart"})).read_bytes()
    path.write_bytes(data[: (data.index(b"mdat") + len(data)) // 2])
    numbers = [number_in(image) for image in read_ahead(list_images(path)[:-1])]
    assert 5 < len(numbers) < 15
    assert numbers == list(range(0, 200, 10))[: len(numbers)]


def test_a_bad_video_is_named_in_one_line_and_skipped_in_a_folder(tmp_path):
    good = write_video(tmp_path / "good.mp4", FRAMES[:5])
    (tmp_path / "cut.mp4").write_bytes(Path(good).read_bytes()[:300])
    (tmp_path / "codec.mp4").write_bytes(Path(good).read_bytes().replace(b"avc1", b"none"))
    write_sound(tmp_path / "sound.mp4")
    listing = list_images(tmp_path)
    assert listing == [f"{good}#t=0"]
    for name, cause in {"cut.mp4": "is damaged", "codec.mp4": "is damaged", "sound.mp4": "has sound but"}.items():
        with pytest.raises(ImageError, match=rf"^cannot read video \S+{name}: it {cause}[^\n]+$") as raised:
            list_images(tmp_path / name)
        assert str(raised.value) in listing.notes[0]
    with pytest.raises(ImageError, match=r"good\.mp4#t=9: the video ends at 0\.5 seconds"):
        load_image(f"{good}#t=9")
    with pytest.warns(UserWarning, match="only the first frame"):
        assert number_in(load_image(good)) == 0


def test_a_video_that_claims_to_last_weeks_is_refused(tmp_path):
    with pytest.raises(ImageError, match="over 200,000 frames; lower fps"):
        list_images(write_video(tmp_path / "a.mkv", FRAMES[:3], rate=1, ticks=[0, 1, 900_000], bf="0"))


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf"), "2", None, True])
def test_a_bad_rate_is_refused(fps):
    with pytest.raises(ValueError, match="fps must be a number above 0"):
        list_images([], fps)
