"""The frames that a chat's `{"type": "video"}` part stands for."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from ...inputs.files.names import ImageSource, frame_source, naming_failures, source_name, split_source
from ...inputs.questions.chat import Part

MOST_FRAMES = 32


class Frame(NamedTuple):
    """`name` is the frame as a `Result` gives its source."""

    source: ImageSource
    time: float
    name: str


def frames_of(part: Part, number: int = 1, between: tuple[float, float] = (0.0, math.inf)) -> list[Frame]:
    """At the part's `fps`, 1 by default, thinned evenly to its `num_frames`. `number` names a video with no path.

    between: the first and the last time to take from a file.
    """
    from ...inputs.files.frames import require_fps, sample_times  # a chat of images needs no video decoder

    video, fps, most = part["video"], part.get("fps", 1.0), part.get("num_frames", MOST_FRAMES)
    require_fps(fps)
    if video is None or not isinstance(most, int) or most < 1:
        raise ValueError('a video in the chat needs a "video", "url" or "path", and any "num_frames" must be 1 or more')
    if isinstance(video, str | os.PathLike):
        with naming_failures(path := os.fspath(video), "video"):
            video = [frame_source(path, time) for time in sample_times(path, fps) if between[0] <= time <= between[1]]
    if not len(video):
        raise ValueError("a video in the chat has no frames")
    return [_frame(video[index], index / fps, f"video{number}") for index in _evenly(range(len(video)), most)]


def _evenly(items: Sequence[Any], most: int) -> list[Any]:
    """At most so many, from the first to the last."""
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def _frame(given: Any, time: float, video: str) -> Frame:
    if (name := source_name(given)) and (own_time := split_source(name)[2]) is not None:
        return Frame(given, own_time, name)
    if not isinstance(given, str | os.PathLike | Image.Image):  # an array or a tensor, with its channels first or last
        pixels = np.asarray(given)
        given = Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels.transpose(1, 2, 0))
    return Frame(given, time, frame_source(video, time))
