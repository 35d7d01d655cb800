"""Prompt prefixes whose KV cache is kept for later questions."""

from collections.abc import Hashable
from dataclasses import replace

from ..chat import Part, images_in, render, text_part, tokenize, user_chat, without_thinking
from ..decoding.stepper import Stepper
from ..image_cache import CachedModel, digest
from ..models import require_fit

_HERE = "PULSEHERE"


def split_prompt(reader: CachedModel, *parts: Part) -> tuple[str, str]:
    """A user turn that opens with `parts`, as the text before and after whatever is added to it."""
    before, _, after = render(reader.processor, [user_chat(*parts, text_part(_HERE))])[0].rpartition(_HERE)
    return before, without_thinking(after)


def cached_prefill(reader: CachedModel, prefix: str, *parts: Part) -> Stepper:
    """The stepper after `prefix`, which holds the images of `parts`. Stack or branch it, but never step it."""
    images = images_in(user_chat(*parts))

    def compute() -> Stepper:
        inputs = tokenize(reader.processor, [prefix], [images]).to(reader.model.device)
        require_fit(reader.model, inputs["input_ids"].shape[1])
        stepper = Stepper.prefill(reader.model, reader.encode_images(inputs, [images]))
        return replace(
            stepper, model=None, logits=stepper.logits[..., :0].clone()
        )  # a kept entry must not pin the model

    key: Hashable = (prefix, *map(digest, images))
    kept = reader.remember(key, compute, lambda found: sum(2 * layer.keys.nbytes for layer in found.cache.layers))
    return replace(kept, model=reader.model)
