"""Handing a processor the frames that were sampled from its videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from transformers import ProcessorMixin
from transformers.video_utils import VideoMetadata

from ...inputs.files.images import read_ahead
from ...inputs.files.names import ImageError
from .chat_videos import Frame

_TICKS = 1000  # a second; a processor takes a frame's time as its index over the frame rate
_SHORTER_SIDE = 720  # no video processor's default needs more pixels


def frames_together(processor: ProcessorMixin) -> int:
    """How many frames share their tokens."""
    return getattr(getattr(processor, "video_processor", None), "temporal_patch_size", None) or 1


def video_keywords(processor: ProcessorMixin, rows: Sequence[Sequence[list[Frame]]]) -> dict[str, Any]:
    group = frames_together(processor)
    videos = [frames + frames[-1:] * (-len(frames) % group) for row in rows for frames in row]
    pixels = list(map(_pixels, videos))
    metadata = list(map(_metadata, videos, pixels))
    return {"videos": pixels, "video_metadata": metadata, "do_sample_frames": False}


def _pixels(frames: list[Frame]) -> np.ndarray:
    images: list[Any] = []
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
