"""Reaching the forward passes of a `generate` call that someone else drives."""

import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from transformers import Cache, PreTrainedModel

from ...models.passes.kv import known_length
from ...models.passes.steering import KEYWORD, Steering
from ...models.versions import CACHE, cache_in

_handles: dict[int, int] = {}  # the id of each hook's model


class ForwardPass:
    """Holds the keywords of a forward pass that is about to run."""

    def __init__(self, kwargs: dict[str, Any]) -> None:
        self._kwargs = kwargs
        self.tokens: torch.Tensor = kwargs["input_ids"]
        self.cache: Cache = kwargs[CACHE]

    @cached_property
    def past(self) -> int:
        """Counts the tokens in the cache. A static one keeps their number on the device, so reading it there waits."""
        steering = self._kwargs.get(KEYWORD)
        if steering is not None:
            return steering.length - self.tokens.shape[1]
        return known_length(self.cache) or int(self.cache.get_seq_length())

    def is_prefill_of(self, prompt: torch.Tensor) -> bool:
        return self.past == 0 and copies_of(prompt, self.tokens) > 0

    def steering(self) -> Steering:
        """Returns this pass's steering, which every hook and the stepper share."""
        return self._kwargs.setdefault(KEYWORD, Steering(self.past + self.tokens.shape[1]))


def before_forward(model: PreTrainedModel, method: Callable[[ForwardPass], None]) -> Callable[[], object]:
    """Calls a bound method before each cached forward pass. Returns the function that ends this.

    The hook holds the method's object weakly and goes with it, so an abandoned object leaves nothing on the model.
    """
    reference = weakref.WeakMethod(method)

    @torch.compiler.disable
    def hook(module: Any, args: Any, kwargs: dict[str, Any] | None = None) -> Any:
        # torch omits `kwargs` when another thread is adding or removing this hook.
        if kwargs is None or kwargs.get("input_ids") is None or cache_in(kwargs) is None:
            return None
        if (callback := reference()) is not None:
            callback(ForwardPass(kwargs))
        return args, kwargs

    handle = model.register_forward_pre_hook(hook, with_kwargs=True)
    _handles[handle.id] = id(model)

    def remove() -> None:
        handle.remove()
        del _handles[handle.id]

    return weakref.finalize(method.__self__, remove)  # type: ignore[attr-defined]


def is_watched(model: PreTrainedModel) -> bool:
    """Tells whether anything, such as a recorder, is waiting for the model's forward passes."""
    return id(model) in list(_handles.values())


def copies_of(prompt: torch.Tensor, tokens: torch.Tensor) -> int:
    """Returns how often `tokens` repeats each row of `prompt`, as `num_return_sequences` does, or else 0."""
    copies = len(tokens) // len(prompt)
    return copies if copies and torch.equal(prompt.repeat_interleave(copies, 0).to(tokens.device), tokens) else 0
