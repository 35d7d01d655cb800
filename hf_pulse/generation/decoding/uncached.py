"""Running with a KV cache on a checkpoint that says `use_cache: false`, as training often leaves it."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from transformers import PreTrainedModel

from ...models.passes.stepper import Stepper
from ...models.versions import cache_in, cache_keywords
from ..attention.caller import generate_keywords


@contextmanager
def cache_switched_on(model: PreTrainedModel) -> Iterator[None]:
    """Within this context, the caller's own `generate` uses a cache."""
    if was_off := model.generation_config.use_cache is False:
        model.generation_config.use_cache = True
    try:
        yield
    finally:
        if was_off:
            model.generation_config.use_cache = False


def supply_cache(model: PreTrainedModel, prompt: torch.Tensor) -> None:
    """Gives a cache to the running `generate`, whose first pass kept none. That takes a second pass over the prompt.

    A logits processor can hand nothing back to the decoding loop, so the loop's keywords are changed in its frame.
    """
    keywords = generate_keywords(model)
    if model.generation_config.use_cache is not False or not keywords or keywords.get("use_cache"):
        return
    frame = inspect.currentframe()
    while frame and not (frame.f_locals.get("self") is model and "model_kwargs" in frame.f_locals):
        frame = frame.f_back
    if frame and cache_in(keywords) is None:
        cache = Stepper.prefill(model, {**keywords, "input_ids": prompt}).cache
        frame.f_locals["model_kwargs"].update(cache_keywords(cache, prompt.shape[1], prompt[:, -1:]))
