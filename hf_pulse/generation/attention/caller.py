"""What a `generate` call that someone else drives was given: its images, its budget and its streamer."""

import inspect
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import torch
import xxhash
from transformers import PreTrainedModel
from transformers.generation.streamers import BaseStreamer

Digests = dict[str, list[int]]


def generate_arguments(model: PreTrainedModel) -> Mapping[str, Any] | None:
    """Returns what this thread's `model.generate` was given, or None in a decoding loop of the caller's own.

    They are read from its frame, since no hook sees them: `generate` may encode the pixels before its first pass.
    """
    if (frame := _generate_frame(model)) is None:
        return None
    named, _, keywords, values = inspect.getargvalues(frame)
    return {name: values[name] for name in named} | values.get(keywords or "", {})


def generate_keywords(model: PreTrainedModel) -> Mapping[str, Any]:
    """Returns what this thread's `model.generate` has prepared for the model, with the images that it has encoded."""
    frame = _generate_frame(model)
    return {} if frame is None else frame.f_locals.get("model_kwargs", {})


def _generate_frame(model: PreTrainedModel) -> FrameType | None:
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        if frame.f_code.co_name == "generate" and frame.f_locals.get("self") is model:
            return frame
    return None


def generate_budget(model: PreTrainedModel, prompt_length: int) -> int | None:
    """Returns the most new tokens. By the first step, `generate` has worked every limit into `max_length`."""
    length = getattr((generate_arguments(model) or {}).get("generation_config"), "max_length", None)
    return None if length is None else length - prompt_length


def streamer_for(model: PreTrainedModel, own: BaseStreamer | None) -> BaseStreamer | None:
    """Returns a strategy's own streamer, or else that of `generate`, which does not hand it on."""
    given = (generate_arguments(model) or {}).get("streamer")
    return _AfterPrompt(given) if given is not None and (own is None or own is given) else own


class _AfterPrompt:
    """Wraps a streamer to which `generate` has sent the prompt already."""

    def __init__(self, streamer: BaseStreamer) -> None:
        self._streamer, self._is_prompt, self.end = streamer, True, streamer.end

    def put(self, tokens: torch.Tensor) -> None:
        if not self._is_prompt:
            self._streamer.put(tokens)
        self._is_prompt = False


def image_digests(model: PreTrainedModel, inputs: Mapping[str, Any]) -> Digests:
    """Returns digests of the pixels and features, since other images of the same shape have the same tokens.

    Moving them, or casting them to the model's dtype, changes nothing.
    """
    return {name: digests for name, value in inputs.items() if (digests := list(_digests(value, model.dtype)))}


def holds_images(model: PreTrainedModel, inputs: Mapping[str, Any] | None, digests: Digests) -> bool:
    """Tells whether the inputs hold the images with these digests. Inputs that are not known pass."""
    return inputs is None or image_digests(model, {name: inputs.get(name) for name in digests}) == digests


def _digests(value: object, dtype: torch.dtype) -> Iterator[int]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _digests(part, dtype)
    elif torch.is_tensor(value) and (value.is_floating_point() or value.dtype == torch.uint8):
        yield xxhash.xxh3_128_intdigest(value.detach().to(dtype).cpu().ravel().view(torch.uint8).numpy().data)
