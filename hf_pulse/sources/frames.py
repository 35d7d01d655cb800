"""The frames of a video, by their time from its first frame."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from numbers import Real
from typing import Any, BinaryIO

from PIL import Image

from .names import open_file

VIDEO_SUFFIXES = frozenset(".3g2 .3gp .avi .flv .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split())
MAX_FPS, MAX_FRAMES = 1000, 200_000
_SLACK = 0.001  # times are written to the millisecond
_FAR = 10**6  # seconds, past the end of any video
_SEEK_BEYOND = 5.0  # seconds ahead, from which a seek costs less than the frames between


def require_fps(fps: float) -> None:
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 0 < fps <= MAX_FPS:
        raise ValueError(f"fps must be a number above 0 and at most {MAX_FPS}, got {fps!r}")


def sample_times(path: str, fps: float) -> list[float]:
    with contextlib.closing(Clip(path)) as clip:
        duration = clip.duration()
    if (count := math.ceil((duration - _SLACK) * fps)) > MAX_FRAMES:  # one damaged timestamp can claim weeks
        raise ValueError(f"its {duration:,.0f} seconds make over {MAX_FRAMES:,} frames; lower fps")
    return [index / float(fps) for index in range(max(1, count))]


def open_video(file: BinaryIO) -> Any:
    import av

    # Before 19, a title that is not UTF-8 is an error unless this is given. From 19 there is no such option.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        return av.open(file, "r", **lenient)
    except (av.FFmpegError, OSError) as error:
        raise ValueError("it is damaged, or not a video") from error


class Clip:
    """An open video. Frames that are asked for in order are decoded as one stream, of which two frames are held."""

    _container: Any
    _stream: Any
    _shown: Any
    _next: Any
    _seeks_exactly: bool

    def __init__(self, path: str) -> None:
        self.path, self._open = path, contextlib.ExitStack()
        try:
            self._rewind()
        except BaseException:
            self.close()
            raise
        self._start = self._time(self._shown)

    def close(self) -> None:
        self._open.close()

    def frame_at(self, time: float) -> Image.Image:
        """What a player shows at that time."""
        target = self._start + time + _SLACK
        ahead = self._next is not None and target > self._time(self._next) + _SEEK_BEYOND
        if (ahead and self._seeks_exactly) or target < self._time(self._shown):
            self._seek(target)
        while self._next is not None and self._time(self._next) <= target:
            self._shown, self._next = self._next, next(self._frames, None)
        if self._next is None and target > self._time(self._shown) + _SLACK:
            frame, duration = self._shown, self.duration()
            if time > duration:
                raise ValueError(f"the video ends at {duration:g} seconds")
            return self._upright(frame)
        return self._upright(self._shown)

    def duration(self) -> float:
        """From the last packets, because a header's figure may be missing, or count the sound or a part that is cut."""
        import av

        end = None
        with contextlib.suppress(av.FFmpegError):
            self._container.seek(int((self._start + _FAR) / self._stream.time_base), stream=self._stream)
            end = max(self._packet_ends(), default=None)
        if end is None:
            self._reopen()
            end = max(self._packet_ends(), default=self._start)
        self._rewind()
        return end - self._start

    def _packet_ends(self) -> Iterator[float]:
        for packet in self._container.demux(self._stream):
            if packet.pts is not None and not packet.is_discard:
                yield float((packet.pts + (packet.duration or self._usual_ticks())) * self._stream.time_base)

    def _usual_ticks(self) -> int:
        return round(1 / ((self._stream.guessed_rate or 25) * self._stream.time_base))

    def _reopen(self) -> None:
        import av

        self.close()
        self._container = self._open.enter_context(open_video(self._open.enter_context(open_file(self.path))))
        cover = av.stream.Disposition.attached_pic
        streams = [stream for stream in self._container.streams.video if not stream.disposition & cover]
        if not streams:
            raise ValueError("it has sound but no picture" if self._container.streams.audio else "it has no picture")
        self._stream = streams[0]
        if self._stream.codec_context is None:  # decoding would crash the process
            raise ValueError("it is damaged, or in a codec that PyAV lacks")
        self._seeks_exactly = self._container.format.name != "mpeg"  # there, times after a seek are guesses

    def _rewind(self) -> None:
        self._reopen()
        if not self._begin(self._container.decode(self._stream)):
            raise ValueError("none of its frames can be decoded")

    def _seek(self, target: float) -> None:
        """Some formats land after the place asked for, or between key frames. Those are tried again from earlier."""
        back = 0.0
        while self._seeks_exactly and target - back > self._start + _SLACK:
            self._container.seek(int((target - back) / self._stream.time_base), stream=self._stream)
            frames = itertools.dropwhile(lambda frame: not frame.key_frame, self._container.decode(self._stream))
            if self._begin(frames) and self._time(self._shown) <= target:
                return
            back = 4 * back + 1
        self._rewind()

    def _begin(self, frames: Iterator[Any]) -> bool:
        self._frames = self._timed(frames)
        self._shown = next(self._frames, None)
        self._next = next(self._frames, None)
        return self._shown is not None

    def _timed(self, frames: Iterator[Any]) -> Iterator[Any]:
        """AVI keeps only the times at which frames are decoded. A frame with no time follows the one before."""
        following, by_decoding = 0, self._container.format.name == "avi"
        for frame in frames:
            ticks = frame.dts if by_decoding else frame.pts
            frame.pts = following if ticks is None else ticks
            following = frame.pts + self._usual_ticks()
            yield frame

    def _time(self, frame: Any) -> float:
        return float(frame.pts * self._stream.time_base)

    def _upright(self, frame: Any) -> Image.Image:
        width = round(frame.width * (self._stream.sample_aspect_ratio or 1))
        image = Image.fromarray(frame.to_ndarray(width=width, height=frame.height, format="rgb24"))
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image
