import bisect
import re
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from hf_pulse.inputs.files.images import load_image, read_ahead
from hf_pulse.inputs.files.listing import list_images
from hf_pulse.inputs.files.names import ImageError, split_source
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
    ("turn", "red"),
    [
        ((0, 1, -1, 0), (40, 8)),
        ((0, -1, 1, 0), (8, 56)),
        ((-1, 0, 0, -1), (56, 40)),
        ((-1, 0, 0, 1), (56, 8)),
        ((1, 0, 0, -1), (8, 40)),
        ((0, 1, 1, 0), (8, 8)),
        ((0, -1, -1, 0), (40, 56)),
    ],
)
def test_a_phone_video_is_turned_and_mirrored_as_it_says(tmp_path, turn, red):
    stored = Image.new("RGB", (64, 48), "blue")
    stored.paste("red", (0, 0, 16, 16))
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


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("a.ts", {}, {}),
        ("a.m2ts", {}, {}),
        ("a.ts", {"ticks": range(9000, 9080)}, {}),  # so far back that FFmpeg takes the clock to have wrapped
        ("a.ts", {}, {"ticks": range(36000, 36080)}),
        ("a.ts", {}, {"muxer": {"mpegts_start_pid": "400"}}),
        ("a.ts", {}, {"codec": "mpeg2video", "muxer": {"mpegts_start_pid": "400"}}),
        ("a.mpg", {"codec": "mpeg2video"}, {"codec": "mpeg2video"}),
    ],
)
def test_recordings_joined_end_to_end_are_all_read(tmp_path, name, first, second):
    parts = [(FRAMES[:80], first), ([frame.resize((128, 96)) for frame in FRAMES[80:160]], second), (FRAMES[160:], {})]
    codec = {"codec": first.get("codec", "libx264")}
    data = [Path(write_video(tmp_path / name, frames, **codec | how)).read_bytes() for frames, how in parts]
    (tmp_path / name).write_bytes(b"".join(data))
    sources = list_images(tmp_path / name, fps=10)
    assert list(map(number_in, read_ahead(sources))) == list(range(200))
    assert [number_in(load_image(source)) for source in sources[::-33]] == list(range(200))[::-33]
    with pytest.raises(ImageError, match="ends at 20 seconds"):
        load_image(f"{tmp_path / name}#t=21")


def test_a_recording_that_was_cut_mid_frame_does_not_hide_the_next(tmp_path):
    first, second = (Path(write_video(tmp_path / "a.ts", part)).read_bytes() for part in (FRAMES[:40], FRAMES[40:80]))
    (tmp_path / "a.ts").write_bytes(first[: len(first) * 2 // 3 + 5] + second[len(second) // 4 + 7 :])
    numbers = list(map(number_in, read_ahead(list_images(tmp_path / "a.ts", fps=10))))
    assert (numbers[:20], numbers[-20:]) == (list(range(20)), list(range(60, 80)))


@pytest.mark.parametrize("top_byte", [0, 0x7F])
def test_one_damaged_timestamp_is_not_a_join(tmp_path, top_byte):
    path = Path(write_video(tmp_path / "a.ts", FRAMES[:60], bf="0", ticks=range(9000, 9060)))
    data = bytearray(path.read_bytes())
    data[list(re.finditer(b"\0\0\1\xe0", data))[5].start() + 10] = top_byte
    path.write_bytes(data)
    assert list(map(number_in, read_ahead(list_images(path)))) == [0, 10, 20, 30, 40, 50]


def spoil(path, numbers):
    data = bytearray(Path(path).read_bytes())
    with av.open(path) as container:
        for number, packet in enumerate(container.demux()):
            if number in numbers:
                data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    Path(path).write_bytes(data)


def test_a_bad_packet_costs_its_own_frame_alone(tmp_path):
    spoil(path := write_video(tmp_path / "a.mp4", FRAMES[:60], g="50", bf="0", qp="1"), [15])
    images = list(read_ahead(list_images(path, fps=10)))
    assert not any(isinstance(image, ImageError) for image in images)
    assert len({image.tobytes() for image in images[16:50]}) > 25
    assert number_in(images[15]) == 14
    assert load_image(f"{path}#t=3") == images[30]


def test_an_old_frame_does_not_stand_in_for_a_damaged_stretch(tmp_path):
    spoil(path := write_video(tmp_path / "a.mp4", FRAMES[:60], g="10", bf="0"), range(20, 40))
    read = [str(one)[-21:] if isinstance(one, ImageError) else number_in(one) for one in read_ahead(list_images(path))]
    assert read == [0, 10, "that frame is damaged", "that frame is damaged", 40, 50]


def flat_video(path, yuv, codec="libx264", **tags):
    planes = np.repeat(np.uint8(yuv), [64 * 48, 32 * 24, 32 * 24]).reshape(-1, 64)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 10, options={"qp": "0", "lossless": "1", **tags})
        stream.codec_context.width, stream.codec_context.height = 64, 48
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(planes, format="yuv420p")), *stream.encode()])
    return load_image(f"{path}#t=0").getpixel((9, 9))


@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
@pytest.mark.parametrize("levels", ["tv", "pc"])
@pytest.mark.parametrize(
    ("matrix", "red", "blue"), [("bt709", 0.2126, 0.0722), ("bt470bg", 0.299, 0.114), ("bt2020nc", 0.2627, 0.0593)]
)
def test_colours_follow_the_videos_own_matrix_and_range(tmp_path, codec, levels, matrix, red, blue):
    r, g, b = colour = (40, 200, 60)
    y = red * r + (1 - red - blue) * g + blue * b
    yuv = np.array([y, (b - y) / (2 - 2 * blue), (r - y) / (2 - 2 * red)])
    yuv = yuv * [219, 224, 224] / 255 + [16, 128, 128] if levels == "tv" else np.add(yuv, [0, 128, 128])
    shown = flat_video(tmp_path / "a.mkv", yuv.round(), codec, colorspace=matrix, color_range=levels)
    assert shown == pytest.approx(colour, abs=3)


@pytest.mark.parametrize(("curve", "white", "grey"), [("smpte2084", 0.58, 0.38), ("arib-std-b67", 0.75, 0.38)])
def test_hdr_is_not_washed_out(tmp_path, curve, white, grey):
    """The levels of white paper and of a grey card in ITU-R BT.2408."""
    tags = {"color_trc": curve, "color_primaries": "bt2020", "colorspace": "bt2020nc"}
    paper, card = (flat_video(tmp_path / "a.mp4", (16 + 219 * level, 128, 128), **tags) for level in (white, grey))
    assert min(paper) > 225
    assert card == pytest.approx((105,) * 3, abs=12)
