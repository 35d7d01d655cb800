"""Prompt prefixes whose KV cache is kept for later questions."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from ...chat import Part, images_in, render, text_part, tokenize, user_chat, without_thinking
from ...decoding.stepper import Stepper
from ...families.spans import image_map
from ...image_cache import CachedModel, digest
from ...models import require_fit
from .looks import Prefilled

_HERE = "PULSEHERE"


def split_prompt(processor: Any, *parts: Part) -> tuple[str, str]:
    """A user turn that opens with `parts`, as the text before and after whatever is added to it."""
    before, _, after = render(processor, [user_chat(*parts, text_part(_HERE))])[0].rpartition(_HERE)
    return before, without_thinking(after)


def cached_prefill(reader: CachedModel, prefix: str, *parts: Part) -> Prefilled:
    """The state after `prefix`, which holds the images of `parts`."""
    images = images_in(user_chat(*parts))

    def compute() -> Prefilled:
        inputs = tokenize(reader.processor, [prefix], [images]).to(reader.model.device)
        require_fit(reader.model, inputs["input_ids"].shape[1])
        stepper = Stepper.prefill(reader.model, reader.encode_images(inputs, [images]))
        kept = replace(stepper, model=None, logits=stepper.logits[..., :0].clone())  # it must not pin the model
        return Prefilled(kept, image_map(reader.model.config, reader.processor, inputs)[0])

    def size(found: Prefilled) -> int:
        return sum(2 * layer.keys.nbytes for layer in found.stepper.cache.layers)

    key: Hashable = (prefix, *map(digest, images))
    stepper, owners = reader.remember(key, compute, size)
    return Prefilled(replace(stepper, model=reader.model), owners)
