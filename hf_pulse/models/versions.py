"""Everything that differs between the supported versions of transformers."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from transformers import Cache, GenerationConfig, GenerationMixin, PreTrainedModel

# Older versions silently ignore `cache=`; newer ones deprecate `past_key_values=`.
_PREPARED = inspect.signature(GenerationMixin.prepare_inputs_for_generation).parameters
CACHE = "cache" if "cache" in _PREPARED else "past_key_values"
FEATURES = "mm_encoder_outputs"
_PIXELS = ("pixel_values", "image_patches", "pixel_attention_mask", "image_sizes", "batch_num_images")
_GRIDS = ("image_grid_thw", "video_grid_thw", "target_sizes", "target_sizes_videos")


def cache_in(kwargs: Mapping[str, Any]) -> Cache | None:
    """Returns the KV cache among the keywords of a forward pass, or None."""
    return kwargs.get(CACHE)


def cache_keywords(cache: Cache, start: int, tokens: torch.Tensor) -> dict[str, Any]:
    """Returns the keywords that write `tokens` to `cache` from slot `start` on."""
    keywords = {CACHE: cache, "use_cache": True}
    if "cache_position" in _PREPARED:
        keywords["cache_position"] = torch.arange(start, start + tokens.shape[1], device=tokens.device)
    return keywords


def compiled_forward(
    model: PreTrainedModel, config: GenerationConfig, model_kwargs: Mapping[str, Any]
) -> Callable[..., Any] | None:
    """Returns the compiled model where stock `generate` would compile it: not if it is offloaded, for example."""
    compiles = model._valid_auto_compile_criteria(model_kwargs, config)  # noqa: SLF001
    return model.get_compiled_call(config.compile_config) if compiles else None


def accepts_features(model: PreTrainedModel) -> bool:
    """Tells whether the model takes encoded images in place of pixels."""
    return FEATURES in inspect.signature(model.forward).parameters


def is_pixels(name: str) -> bool:
    """Tells whether the input of that name is one that encoded images stand in for."""
    return name.startswith(_PIXELS)


def misplaces_copies(model: PreTrainedModel, inputs: Mapping[str, Any]) -> bool:
    """Tells whether `num_return_sequences` would repeat each tile rather than each row, and so mix up the images."""
    pixels = inputs.get("pixel_values")
    flat = pixels is not None and "image_grid_thw" not in inputs and len(pixels) != len(inputs["input_ids"])
    return flat and not accepts_features(model)


def prompt_positions(model: PreTrainedModel, inputs: Mapping[str, Any], mask: torch.Tensor) -> torch.Tensor:
    """Returns position ids of a prompt: [batch, length], or [axes, batch, length] for Qwen-VL."""
    if (given := inputs.get("position_ids")) is not None:
        return given
    rope_index = getattr(model.base_model, "get_rope_index", None)
    if rope_index is None or all(inputs.get(name) is None for name in _GRIDS):
        return (mask.long().cumsum(-1) - 1).clamp(min=0)
    known = {**inputs, "attention_mask": mask}
    return rope_index(**{name: known[name] for name in inspect.signature(rope_index).parameters if name in known})[0]


def following_position(positions: torch.Tensor, rows: int) -> torch.Tensor:
    """Returns each row's next position after a prompt. Text after an image goes on from its highest, on any axis."""
    spatial = positions[-3:].amax(0) if positions.ndim == 3 else positions
    return spatial.amax(-1).expand(rows) + 1
