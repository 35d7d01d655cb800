"""How much of a large image a processor can use, found by giving it one, so that no family need be known."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image, ImageOps

from ...inputs.questions.chat import image_part, user_chat
from ..backend import Backend

_PROBE = 2560
_LEAST = 600  # so an image is reduced only from 1,200 pixels on its shorter side
_GLANCE = 1024**2  # pixels; a model that takes any size would spend 12,000 tokens on a phone's photograph
_CLOSE, _CLOSE_IN_TILES = 2048, 1024  # the longest side of a close look; each tile is a run of the vision tower


def processor_state(backend: Backend) -> str:
    """Returns a text that changes with any setting of how images are prepared."""
    processor = backend.processor
    sizes = sorted((name, value) for name, value in vars(processor).items() if isinstance(value, int | float | str))
    return f"{processor.image_processor!r}{sizes}"


def needed_size(backend: Backend) -> int | None:
    """Returns the `size` for `load_image`: the side of a square with as many pixels as the model is ever given."""

    def measure() -> int | None:
        inputs = backend.prompts.encode([user_chat(image_part(Image.new("RGB", (_PROBE, _PROBE))))])
        pixels = [part.numel() for part in inputs.values() if torch.is_tensor(part) and part.is_floating_point()]
        side = math.isqrt(max(pixels) // 3) if pixels else _PROBE
        return max(side, _LEAST) if side < 0.85 * _PROBE else None  # or else it might take still more

    return backend.vocabulary.remember(("size", processor_state(backend)), measure)


def glance(backend: Backend, image: Image.Image) -> Image.Image:
    """Reduces an image to what a check needs, for a model whose tokens grow with the pixels without a low bound."""
    if image.width * image.height <= _GLANCE or needed_size(backend) is not None:
        return image
    return _within(image, int(max(image.size) * math.sqrt(_GLANCE / (image.width * image.height))))


def close_look(backend: Backend, image: Image.Image) -> Image.Image:
    """Returns the image with the detail that reading needs. That depends on the model, and never on the device."""
    return _within(image, _CLOSE_IN_TILES if _tile_side(backend) else _CLOSE)


def tiling_keywords(backend: Backend, images: Sequence[Image.Image]) -> dict[str, Any]:
    """Returns the keywords with which a processor that has a switch for tiles keeps these images' detail."""
    if not images or not (tile := _tile_side(backend)):
        return {}
    side = tile * min(math.ceil(max(max(image.size) for image in images) / tile), 4)
    return {"images_kwargs": {"do_image_splitting": True, "size": {"longest_edge": side}}}


def _tile_side(backend: Backend) -> int | None:
    images = backend.processor.image_processor
    sizes = dict(getattr(images, "max_image_size", None) or {})
    return sizes.get("longest_edge") if hasattr(images, "do_image_splitting") else None


def _within(image: Image.Image, side: int) -> Image.Image:
    return image if max(image.size) <= side else ImageOps.contain(image, (side, side), Image.Resampling.LANCZOS)
