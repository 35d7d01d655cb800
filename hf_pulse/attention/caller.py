"""The images of a `generate` call that someone else drives. Other images of the same shape have the same tokens."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch
import xxhash
from transformers import PreTrainedModel

Digests = dict[str, list[int]]


def generate_arguments(model: PreTrainedModel) -> Mapping[str, Any] | None:
    """What this thread's `model.generate` was given; None in a decoding loop of the caller's own.

    They are read from its frame, since no hook sees them: `generate` may encode the pixels before its first pass.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "generate" and frame.f_locals.get("self") is model:
            named, _, keywords, values = inspect.getargvalues(frame)
            return {name: values[name] for name in named} | values.get(keywords or "", {})
    return None


def image_digests(model: PreTrainedModel, inputs: Mapping[str, Any]) -> Digests:
    """Of pixels and features, by name. Moving them, or casting them to the model's dtype, changes nothing."""
    return {name: digests for name, value in inputs.items() if (digests := list(_digests(value, model.dtype)))}


def holds_images(model: PreTrainedModel, inputs: Mapping[str, Any] | None, digests: Digests) -> bool:
    """Inputs that are not known pass."""
    return inputs is None or image_digests(model, {name: inputs.get(name) for name in digests}) == digests


def _digests(value: Any, dtype: torch.dtype) -> Iterator[int]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _digests(part, dtype)
    elif torch.is_tensor(value) and (value.is_floating_point() or value.dtype == torch.uint8):
        yield xxhash.xxh3_128_intdigest(value.detach().to(dtype).cpu().ravel().view(torch.uint8).numpy().data)
