"""`attn_implementation="pulse_gated"`: stock attention, unless a forward pass brings steering."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from ...models.layers import drops_queries
from ...models.passes.steering import KEYWORD, Steering, additive
from ...models.passes.weights import AttentionVariant
from ...models.switch import GATED


def register() -> None:
    AttentionInterface.register(GATED, gated_attention)
    AttentionMaskInterface.register(GATED, gated_mask)  # without it, padding would be ignored


def gated_mask(**kwargs: Any) -> torch.Tensor | None:
    if drops_queries(kwargs.get("config")) and kwargs.get("q_length") != 1:
        kwargs["allow_is_causal_skip"] = False  # SDPA would take the remaining queries for the first ones
    return sdpa_mask(**kwargs)


def gated_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    """Turns query [batch, heads, q, dim], and key and value [batch, kv heads, kv, dim], into [batch, q, heads, dim]."""
    if kwargs.get("block_indices") is not None and attention_mask is None:
        raise ValueError(f"{GATED} cannot run block-sparse attention: load this model with its default attention")
    steering: Steering | None = kwargs.pop(KEYWORD, None)
    variant, mask, layer = (
        AttentionVariant.of(query, scaling, kwargs),
        attention_mask,
        getattr(module, "layer_idx", None),
    )
    is_causal = getattr(module, "is_causal", True) if kwargs.get("is_causal") is None else kwargs["is_causal"]
    folds = False
    if steering is not None and layer is not None and is_causal:  # a vision tower can receive the keyword too
        steering.reached = True
        is_shared_by_heads = mask is None or mask.shape[1] == 1
        folds = variant.is_plain and is_shared_by_heads and (steering.bias is not None or query.shape[2] == 1)
        folds = folds and not steering.branches
        if steering.mutual is not None:
            mask = _both_ways(mask, steering.mutual.to(key.device), query, key)
        if steering.bias is not None:
            if mask is None and 1 < query.shape[2] == steering.length:  # in training, the one pass has a bias
                mask = steering.masks.setdefault("causal", (None, _causal(query, key)))[1]
            groups = query.shape[1] // key.shape[1] if folds else 1
            mask = steering.mask(mask, query.shape[2], key, kwargs.get("sliding_window"), groups)
        _record(steering, layer, query, key, mask, variant)
        if steering.branches and variant.is_plain and mask is not None and mask.shape[1] == 1:
            return _by_branch(query, key, value, mask, steering.branches, scaling), None
    if folds:
        return _folded_sdpa(query, key, value, mask, dropout, scaling), None
    if variant.is_plain:
        return sdpa_attention_forward(module, query, key, value, mask, dropout=dropout, scaling=scaling, **kwargs)
    if mask is None and is_causal and query.shape[2] > 1:
        mask = _causal(query, key)
    weights = variant.weights(query, key, None if mask is None else additive(mask, key)).to(value.dtype)
    weights = torch.nn.functional.dropout(weights, dropout).reshape(*value.shape[:2], -1, value.shape[2])
    return _by_query(weights @ value, query), None


def _folded_sdpa(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    dropout: float,
    scaling: float | None,
) -> torch.Tensor:
    """Heads that share keys become extra queries, so keys and values are read once and never repeated."""
    folded = query.reshape(*key.shape[:2], -1, query.shape[-1])
    output = torch.nn.functional.scaled_dot_product_attention(
        folded, key, value, attn_mask=mask, dropout_p=dropout, scale=scaling
    )
    return _by_query(output, query)


def _by_branch(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor,
    branches: Sequence[tuple[int, int]],
    scaling: float | None,
) -> torch.Tensor:
    trunk, groups, parts = branches[0][0], query.shape[1] // key.shape[1], []
    for start, end in [(0, trunk), *branches]:
        seen = torch.cat([torch.arange(min(trunk, start)), torch.arange(start, end)]).to(key.device)
        visible = mask[:, :, start:end].index_select(3, seen).repeat(1, 1, groups, 1)
        keys, values = key.index_select(2, seen), value.index_select(2, seen)
        parts.append(_folded_sdpa(query[:, :, start:end], keys, values, visible, 0.0, scaling))
    return torch.cat(parts, dim=1)


def _by_query(folded: torch.Tensor, query: torch.Tensor) -> torch.Tensor:
    return folded.reshape(*query.shape[:3], -1).transpose(1, 2).contiguous()


def _record(
    steering: Steering,
    layer: int,
    query: torch.Tensor,
    key: torch.Tensor,
    mask: torch.Tensor | None,
    variant: AttentionVariant,
) -> None:
    for reading in steering.readings:
        if layer in reading.probe.layers:
            # Of a prefill, only the last query leads to a token.
            queries = 1 if query.shape[2] == steering.length else query.shape[2]
            rows = len(reading.images)
            keys = key[:rows, :, : steering.length]
            visible = None if mask is None else additive(mask[:, :, -queries:], key)
            weights = variant.weights(query[:rows, :, -queries:], keys, visible)
            reading.add_layer(layer, weights, steering.first_slot(keys.shape[2]))


def _causal(query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    """Returns the mask that a prefill has when it is given none."""
    return torch.ones(1, 1, query.shape[2], key.shape[2], dtype=torch.bool, device=key.device).tril()


def _both_ways(mask: torch.Tensor | None, mutual: torch.Tensor, query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    mask, keys = _causal(query, key) if mask is None else mask, key.shape[2]
    as_keys = torch.nn.functional.pad(mutual, (0, keys - mutual.shape[1]))
    pairs = mutual[:, None, -query.shape[2] :, None] & as_keys[:, None, None, :]
    return torch.where(pairs, True if mask.dtype == torch.bool else 0.0, mask[..., :keys])
