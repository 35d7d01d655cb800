"""The settings by which processors limit the pixels and the tiles of an image, under one set of names."""

from collections.abc import Mapping
from typing import Any

from transformers import BaseImageProcessor, ProcessorMixin

IMAGE_SETTINGS = ("min_pixels", "max_pixels", "min_patches", "max_patches", "longest_edge", "do_image_splitting")


def image_settings(processor: ProcessorMixin) -> dict[str, Any]:
    """Returns the values of those settings that this processor has, as `set_images` takes them."""
    images = processor.image_processor
    values = {name: _size(images).get(_edge(images, name), getattr(images, name, None)) for name in IMAGE_SETTINGS}
    return {name: value for name, value in values.items() if value is not None}


def set_images(processor: ProcessorMixin, settings: Mapping[str, Any]) -> None:
    images = processor.image_processor
    for name, value in settings.items():
        size, edge, is_switch = _size(images), _edge(images, name), name.startswith("do_")
        if edge not in size and not hasattr(images, name):
            raise ValueError(f"{type(images).__name__} has no setting {name!r}")
        if not isinstance(value, bool if is_switch else int):
            raise ValueError(f"{name} must be {'true or false' if is_switch else 'an integer'}, got {value!r}")
        if edge in size:
            images.size = type(images.size)(**{**size, edge: value})
        if hasattr(images, name):
            setattr(images, name, value)


def _size(images: BaseImageProcessor) -> dict[str, int]:
    return {edge: value for edge, value in dict(getattr(images, "size", None) or {}).items() if value is not None}


def _edge(images: BaseImageProcessor, name: str) -> str:
    """Returns the entry of the processor's `size` that a setting stands for. Qwen-VL's "edges" are areas."""
    areas = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}
    return areas.get(name, "") if hasattr(images, "merge_size") else name
