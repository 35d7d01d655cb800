"""How much of a large image a processor can use, found by giving it one, so that no family need be known."""

import math

import torch
from PIL import Image

from ..questions.chat import image_part, user_chat
from .backend import Backend

_PROBE = 2560
_LEAST = 600  # so an image is reduced only from 1,200 pixels on its shorter side


def image_settings(backend: Backend) -> str:
    processor = backend.processor
    sizes = sorted((name, value) for name, value in vars(processor).items() if isinstance(value, int | float | str))
    return f"{processor.image_processor!r}{sizes}"


def needed_size(backend: Backend) -> int | None:
    """The `size` for `load_image`: the side of a square with as many pixels as the model is ever given."""
    memo, key = backend.vocabulary.memo, ("size", image_settings(backend))
    if key not in memo:
        inputs = backend.prompts.encode([user_chat(image_part(Image.new("RGB", (_PROBE, _PROBE))))])
        pixels = [part.numel() for part in inputs.values() if torch.is_tensor(part) and part.is_floating_point()]
        side = math.isqrt(max(pixels) // 3) if pixels else _PROBE
        memo[key] = max(side, _LEAST) if side < 0.85 * _PROBE else None  # or else it might take still more
    return memo[key]
