"""The settings under which a family's published scores were measured, as lmms-eval's wrappers have them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field

from .backend import Backend


@dataclass(frozen=True)
class Published:
    """`wrapper` is the name by which lmms-eval's tasks choose a prompt for the family."""

    model_types: tuple[str, ...] = ()
    wrapper: str = ""
    image_settings: Mapping[str, int] = field(default_factory=dict)
    total_patches: int | None = None
    system_prompt: str = ""

    def for_model(self, backend: Backend) -> "Published":
        """Returns these settings, or empty ones for a checkpoint of another family."""
        return self if type(backend.model.config).model_type in self.model_types else Published()

    def images_beside(self, given: Mapping[str, int]) -> dict[str, int]:
        """A published bound gives way to the user's opposite one."""
        settings = {**self.image_settings, **given}
        for low, high in (("min_pixels", "max_pixels"), ("min_patches", "max_patches")):
            if low in settings and high in settings and settings[low] > settings[high]:
                settings |= {high: settings[low]} if low in given else {low: settings[high]}
        return settings | dict(given)


INTERNVL = Published(("internvl",), "internvl_hf", {"min_patches": 1, "max_patches": 12}, total_patches=64)
QWEN3_VL = Published(
    ("qwen3_vl", "qwen3_vl_moe"),
    "qwen3_vl",
    {"min_pixels": 200_704, "max_pixels": 1_605_632},
    system_prompt="You are a helpful assistant.",
)


def tiles_each(backend: Backend, images: int, total: int | None) -> int | None:
    """Returns the most tiles for each of a prompt's images, or None where the processor's own limit is low enough."""
    if total is None or not images:
        return None
    if not hasattr(backend.processor.image_processor, "max_patches"):
        raise ValueError(f"total_patches does not apply to {type(backend.processor.image_processor).__name__}")
    share = max(1, total // images)
    return share if share < backend.processor.image_processor.max_patches else None


def with_tiles(backend: Backend, tiles: int | None) -> Backend:
    """Always a new backend, since the weights may have changed. The caller's processor is left as it is."""
    processor = backend.processor
    if tiles is not None:
        processor = copy.copy(processor)
        images = processor.image_processor = copy.copy(processor.image_processor)
        images.min_patches, images.max_patches = min(images.min_patches, tiles), tiles
    return Backend(backend.model, processor, backend.cache, backend.batch_size)
