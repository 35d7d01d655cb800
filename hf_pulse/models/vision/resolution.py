"""How much of a large image a processor can use, found by giving it one, so that no family need be known."""

import math
from collections.abc import Callable
from typing import Any

import torch
from PIL import Image, ImageOps

from ...inputs.questions.chat import image_part, user_chat
from ..backend import Backend

_PROBE = 2560
_LEAST = 600  # so an image is reduced only from 1,200 pixels on its shorter side
_GLANCE = 1024**2  # pixels; a model that takes any size would spend 12,000 tokens on a phone's photograph
_CLOSE_ON_CPU, _CLOSE = 1024, 2048  # the longest side of a close look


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


def glance(backend: Backend, image: Image.Image) -> Image.Image:
    """With the detail that a check needs, where the model's tokens grow with the pixels and have no low bound."""
    if image.width * image.height <= _GLANCE or needed_size(backend) is not None:
        return image
    return within(image, int(max(image.size) * math.sqrt(_GLANCE / (image.width * image.height))))


def close_look(backend: Backend) -> tuple[int, Callable[[Image.Image], dict[str, Any]]]:
    """The longest side that the device can afford, and what makes the processor keep an image's detail."""
    images = backend.processor.image_processor
    tile = dict(getattr(images, "max_image_size", None) or {}).get("longest_edge")

    def keywords(image: Image.Image) -> dict[str, Any]:
        if not tile or not hasattr(images, "do_image_splitting"):
            return {}
        side = tile * min(math.ceil(max(image.size) / tile), 4)
        return {"images_kwargs": {"do_image_splitting": True, "size": {"longest_edge": side}}}

    return _CLOSE_ON_CPU if backend.device.type == "cpu" else _CLOSE, keywords


def within(image: Image.Image, side: int) -> Image.Image:
    return image if max(image.size) <= side else ImageOps.contain(image, (side, side), Image.Resampling.LANCZOS)
