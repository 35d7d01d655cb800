"""The frames of one unbroken recording, by their time from its first frame."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from PIL import Image

from .appearance import as_played
from .container import ByteRange, open_video, picture_streams
from .joins import Stretch

SLACK = 0.001  # times are written to the millisecond
_FAR = 10**6  # seconds, past the end of any video
_SEEK_BEYOND = 5.0  # seconds ahead, from which a seek costs less than the frames between
_LONGEST_STAND_IN = 0.5  # seconds for which a frame may show in place of damaged ones


class Recording:
    """Frames that are asked for in order are decoded as one stream, of which two frames are held."""

    _container: Any
    _stream: Any
    _shown: Any
    _next: Any
    _lost: list[float]
    _seeks_exactly: bool

    def __init__(self, opener: Callable[[], BinaryIO], stretch: Stretch | None = None) -> None:
        self._opener, self.stretch, self._open = opener, stretch, contextlib.ExitStack()
        try:
            self._rewind()
        except BaseException:
            self.close()
            raise
        self._start = self._time(self._shown)

    @property
    def kind(self) -> str:
        return self._container.format.name

    def close(self) -> None:
        self._open.close()

    def frame_at(self, time: float) -> Image.Image:
        """Returns what a player shows at that time."""
        target = self._start + time + SLACK
        ahead = self._next is not None and target > self._time(self._next) + _SEEK_BEYOND
        if (ahead and self._seeks_exactly) or target < self._time(self._shown):
            self._seek(target)
        while self._next is not None and self._time(self._next) <= target:
            self._shown, self._next = self._next, next(self._frames, None)
        is_stale, image = self._is_stale(target), as_played(self._shown, self._stream)
        if self._next is None and target > self._time(self._shown) + SLACK and time > (duration := self.duration()):
            raise ValueError(f"the video ends at {duration:g} seconds")
        if is_stale:
            raise ValueError("that frame is damaged")
        return image

    def duration(self) -> float:
        """Reads the last packets, since a header's figure may be missing, or count the sound or a part that is cut."""
        import av

        if self.stretch is not None:
            return self.stretch.end - self._start
        end = None
        with contextlib.suppress(av.FFmpegError):
            self._container.seek(int((self._start + _FAR) / self._stream.time_base), stream=self._stream)
            end = max(self._packet_ends(), default=None)
        if end is None:
            self._reopen()
            end = max(self._packet_ends(), default=self._start)
        self._rewind()
        return end - self._start

    def _is_stale(self, target: float) -> bool:
        """Tells whether the frame that shows has stood in for damaged ones for too long to be taken for them."""
        shown, following = self._time(self._shown), math.inf if self._next is None else self._time(self._next)
        self._lost = [time for time in self._lost if time > shown]
        return bool(self._lost) and min(self._lost) <= target and following - shown > _LONGEST_STAND_IN

    def _packet_ends(self) -> Iterator[float]:
        for packet in self._container.demux(self._stream):
            if packet.pts is not None and not packet.is_discard:
                yield float((packet.pts + (packet.duration or self._usual_ticks())) * self._stream.time_base)

    def _usual_ticks(self) -> int:
        return round(1 / ((self._stream.guessed_rate or 25) * self._stream.time_base))

    def _reopen(self) -> None:
        self.close()
        file, stretch = self._open.enter_context(self._opener()), self.stretch
        opened = open_video(ByteRange(file, stretch.start, stretch.stop), stretch.kind) if stretch else open_video(file)
        self._container = self._open.enter_context(opened)
        streams = picture_streams(self._container)
        self._stream = next((one for one in streams if stretch and one.id == stretch.stream), streams[0])
        if self._stream.codec_context is None:  # decoding would crash the process
            raise ValueError("it is damaged, or in a codec that PyAV lacks")
        self._seeks_exactly = self.kind != "mpeg"  # there, times after a seek are guesses

    def _rewind(self) -> None:
        self._reopen()
        if not self._begin(self._decoded()):
            raise ValueError("none of its frames can be decoded")

    def _seek(self, target: float) -> None:
        """Some formats land after the place asked for, or between key frames. Those are tried again from earlier."""
        back = 0.0
        while self._seeks_exactly and target - back > self._start + SLACK:
            self._container.seek(int((target - back) / self._stream.time_base), stream=self._stream)
            frames = itertools.dropwhile(lambda frame: not frame.key_frame, self._decoded())
            if self._begin(frames) and self._time(self._shown) <= target:
                return
            back = 4 * back + 1
        self._rewind()

    def _decoded(self) -> Iterator[Any]:
        """The decoder goes on after a bad packet, and conceals it in the frames that depend on it."""
        import av

        self._lost = []
        for packet in self._container.demux(self._stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                    self._lost.append(float(ticks * self._stream.time_base))

    def _begin(self, frames: Iterator[Any]) -> bool:
        self._frames = self._timed(frames)
        self._shown = next(self._frames, None)
        self._next = next(self._frames, None)
        return self._shown is not None

    def _timed(self, frames: Iterator[Any]) -> Iterator[Any]:
        """AVI keeps only the times at which frames are decoded. A frame with no valid time follows the last."""
        following, by_decoding = 0, self.kind == "avi"
        for frame in frames:
            ticks = frame.dts if by_decoding else frame.pts
            is_valid = ticks is not None and not (self.stretch and ticks * self._stream.time_base > self.stretch.end)
            frame.pts = ticks if is_valid else following
            following = frame.pts + self._usual_ticks()
            yield frame

    def _time(self, frame: Any) -> float:
        return float(frame.pts * self._stream.time_base)
