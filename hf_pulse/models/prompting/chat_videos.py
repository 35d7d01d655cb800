"""The frames that a chat's `{"type": "video"}` part stands for, and how a processor takes them."""

import math
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from transformers import ProcessorMixin
from transformers.video_utils import VideoMetadata

from ...inputs.files.images import read_ahead
from ...inputs.files.names import ImageError, ImageSource, frame_source, naming_failures, source_name, split_source
from ...inputs.questions.chat import Part

MOST_FRAMES = 32
_TICKS = 1000  # a second; a processor takes a frame's time as its index over the frame rate
_SHORTER_SIDE = 720  # no video processor's default needs more pixels


class Frame(NamedTuple):
    """`name` is the frame as a `Result` gives its source."""

    source: ImageSource
    time: float
    name: str


def frames_of(part: Part, number: int = 1, between: tuple[float, float] = (0.0, math.inf)) -> list[Frame]:
    """Samples at the part's `fps`, 1 by default, and thins to its `num_frames`. `number` names a video with no path.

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
    evenly = map(round, np.linspace(0, len(video) - 1, min(most, len(video))))
    return [_frame(video[index], index / fps, f"video{number}") for index in evenly]


def _frame(given: Any, time: float, video: str) -> Frame:
    if (name := source_name(given)) and (own_time := split_source(name)[2]) is not None:
        return Frame(given, own_time, name)
    if not isinstance(given, str | os.PathLike | Image.Image):  # an array or a tensor, with its channels first or last
        pixels = np.asarray(given)
        given = Image.fromarray(pixels if pixels.shape[-1] == 3 else pixels.transpose(1, 2, 0))
    return Frame(given, time, frame_source(video, time))


def frames_together(processor: ProcessorMixin) -> int:
    """Returns how many frames share their tokens."""
    return getattr(getattr(processor, "video_processor", None), "temporal_patch_size", None) or 1


def video_keywords(processor: ProcessorMixin, rows: Sequence[Sequence[list[Frame]]]) -> dict[str, Any]:
    group = frames_together(processor)
    videos = [frames + frames[-1:] * (-len(frames) % group) for row in rows for frames in row]
    pixels = list(map(_pixels, videos))
    metadata = list(map(_metadata, videos, pixels))
    return {"videos": pixels, "video_metadata": metadata, "do_sample_frames": False}


def _pixels(frames: list[Frame]) -> np.ndarray:
    images: list[Image.Image] = []
    for image in read_ahead([frame.source for frame in frames], _SHORTER_SIDE):
        if isinstance(image, ImageError):
            raise image
        images.append(image.resize(images[0].size) if images else image)
    return np.stack(list(map(np.asarray, images)))


def _metadata(frames: list[Frame], pixels: np.ndarray) -> VideoMetadata:
    times = [frame.time for frame in frames]
    duration = times[-1] + (times[1] - times[0] if times[1:] else 0) or 1.0
    return VideoMetadata(
        total_num_frames=round(duration * _TICKS),
        fps=_TICKS,
        width=pixels.shape[2],
        height=pixels.shape[1],
        duration=duration,
        frames_indices=[round(time * _TICKS) for time in times],
    )
