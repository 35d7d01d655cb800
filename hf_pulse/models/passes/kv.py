"""Copying and joining a decoder's KV caches."""

import copy
from collections.abc import Iterator, Sequence

import torch
from torch.nn.functional import pad
from transformers import Cache


def known_length(cache: Cache) -> int | None:
    """Returns the tokens in a cache, if they can be told without waiting for the device."""
    lengths = (layer.get_seq_length() for layer in cache.layers if getattr(layer, "keys", None) is not None)
    return None if cache.is_compileable else next((length for length in lengths if isinstance(length, int)), None)


def allocated_length(cache: Cache) -> int:
    """Returns the slots of a static cache, which shows attention all of them, used or not. It is 0 for any other."""
    sizes = (getattr(layer, "max_cache_len", 0) for layer in cache.layers)
    return max(sizes, default=0) if cache.is_compileable else 0


def cache_bytes(cache: Cache) -> int:
    return sum(tensor.nbytes for layer in cache.layers for tensor in _tensors(vars(layer)))


def _tensors(values: dict[str, object]) -> Iterator[torch.Tensor]:
    for value in values.values():
        if isinstance(value, dict):
            yield from _tensors(value)
        elif isinstance(value, torch.Tensor):
            yield value


def forked(cache: Cache, is_plain: bool) -> Cache:
    """Returns a dynamic cache that can grow on its own. Only a recurrent state is copied, as it changes in place."""
    if is_plain:
        fork = copy.copy(cache)
        fork.layers = list(map(copy.copy, cache.layers))
        return fork
    shared = (getattr(layer, name, None) for layer in cache.layers for name in ("keys", "values"))
    return copy.deepcopy(cache, {id(tensor): tensor for tensor in shared})


def stacked(caches: Sequence[Cache], length: int) -> Cache:
    """Returns the rows of dynamic caches with plain layers, padded on the left to `length`. None is changed."""
    cache = forked(caches[0], True)
    for joined, *layers in zip(cache.layers, *(one.layers for one in caches), strict=True):
        if joined.keys is None:  # it reads another layer's
            continue
        longest = max(layer.keys.shape[2] for layer in layers)
        for name in ("keys", "values"):
            states = [getattr(layer, name) for layer in layers]
            setattr(joined, name, torch.cat([pad(state, (0, 0, longest - state.shape[2], 0)) for state in states]))
        if joined.is_sliding:
            joined.cumulative_length = length
    return cache


def whole_values(cache: Cache, length: int) -> list[torch.Tensor]:
    """Returns the values of the layers that attend to all `length` tokens, [batch, heads, length, dim] each."""
    layers = [layer for layer in cache.layers if getattr(layer, "values", None) is not None]
    full = [layer.values for layer in layers if not layer.is_sliding]
    return full or [layer.values for layer in layers if layer.values.shape[2] == length]
