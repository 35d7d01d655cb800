"""The frames of a video, by their time from its first frame."""

import bisect
import contextlib
import functools
import io
import itertools
import math
import os
from numbers import Real

from PIL import Image

from .formats import open_picture
from .names import is_url, on_disk, open_file
from .video.animation import Animation
from .video.joins import JOINABLE, Stretch, stretches
from .video.recording import SLACK, Recording

MAX_FPS, MAX_FRAMES = 1000, 200_000


def require_fps(fps: float) -> None:
    if isinstance(fps, bool) or not isinstance(fps, Real) or not 0 < fps <= MAX_FPS:
        raise ValueError(f"fps must be a number above 0 and at most {MAX_FPS}, got {fps!r}")


def sample_times(path: str, fps: float) -> list[float]:
    return times_within(duration_of(path), fps)


def duration_of(path: str) -> float:
    with contextlib.closing(Clip(path)) as clip:
        return clip.duration()


def times_within(duration: float, fps: float) -> list[float]:
    if (count := math.ceil((duration - SLACK) * fps)) > MAX_FRAMES:  # one damaged timestamp can claim weeks
        raise ValueError(f"its {duration:,.0f} seconds make over {MAX_FRAMES:,} frames; lower fps")
    return [index / float(fps) for index in range(max(1, count))]


class AnimatedClip:
    """Reads a GIF, WebP or PNG as `Clip` reads a video."""

    def __init__(self, path: str) -> None:
        with open_file(path) as file:
            image = open_picture(io.BytesIO(file.read()))
        self.path, self.frame_at, self.close = path, Animation(image).frame_at, image.close


class Clip:
    """Reads a video. Recordings that were joined end to end follow each other, whatever their own clocks say."""

    def __init__(self, path: str) -> None:
        self.path, self._opener = path, functools.partial(open_file, path)
        self._recording = Recording(self._opener)
        try:
            self._stretches, self._starts = _joined(path, self._recording.kind)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._recording.close()

    def duration(self) -> float:
        return self._starts[-1] if self._stretches else self._recording.duration()

    def frame_at(self, time: float) -> Image.Image:
        """Returns what a player shows at that time."""
        if not self._stretches:
            return self._recording.frame_at(time)
        if time > self.duration():
            raise ValueError(f"the video ends at {self.duration():g} seconds")
        index = bisect.bisect(self._starts, time + SLACK, hi=len(self._stretches)) - 1
        if self._recording.stretch != self._stretches[index]:
            self.close()
            self._recording = Recording(self._opener, self._stretches[index])
        return self._recording.frame_at(min(max(0.0, time - self._starts[index]), self._recording.duration()))


def _joined(path: str, kind: str) -> tuple[list[Stretch], list[float]]:
    """Returns the recordings in a format that can be joined, and the times at which they start and the last ends."""
    if kind not in JOINABLE:
        return [], []
    if is_url(path):
        return _scanned.__wrapped__(path, kind, ())
    status = os.stat(os.path.expanduser(on_disk(path)))
    return _scanned(path, kind, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@functools.lru_cache(1024)
def _scanned(path: str, kind: str, version: tuple[int, ...]) -> tuple[list[Stretch], list[float]]:
    """The result is kept for each version of a file, because all of the file is read."""
    durations, opener = {}, functools.partial(open_file, path)
    with opener() as file:
        for stretch in stretches(file, kind):
            durations[stretch] = stretch.end - stretch.begin  # if it cannot be decoded, each of its frames says so
            with contextlib.suppress(ValueError), contextlib.closing(Recording(opener, stretch)) as recording:
                durations[stretch] = recording.duration()
    return list(durations), [0.0, *itertools.accumulate(durations.values())]
