"""`attn_implementation="pulse_gated"`: stock SDPA, unless a forward pass brings steering."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from ..backend.switch import GATED
from .steering import KEYWORD, Steering, additive


def register() -> None:
    AttentionInterface.register(GATED, gated_attention)
    AttentionMaskInterface.register(GATED, sdpa_mask)  # without it, padding would be ignored


def gated_attention(
    module: Any,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    """query [batch, heads, q, dim], key and value [batch, kv heads, kv, dim] -> [batch, q, heads, dim]."""
    if kwargs.get("s_aux") is not None or kwargs.get("softcap") is not None:
        raise ValueError(f"{GATED} does not support models with attention sinks or soft-capped attention logits")
    steering: Steering | None = kwargs.pop(KEYWORD, None)
    layer = getattr(module, "layer_idx", None)
    if steering is not None and layer is not None:  # a vision tower can receive the keyword too
        steering.reached = True
        if steering.mutual is not None:
            attention_mask = _both_ways(attention_mask, steering.mutual.to(key.device), key)
        if steering.bias is not None:
            groups = query.shape[1] // key.shape[1]
            attention_mask = steering.folded_mask(attention_mask, key, kwargs.get("sliding_window"), groups)
        _record(steering, layer, query, key, attention_mask, scaling)
        if steering.bias is not None:
            return _folded_sdpa(query, key, value, attention_mask, dropout, scaling), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, dropout=dropout, scaling=scaling, **kwargs)


def _folded_sdpa(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, dropout: float, scaling: float | None
) -> torch.Tensor:
    """Heads that share keys become extra queries, so keys and values are read once and never repeated."""
    batch, heads, queries, dim = query.shape
    output = torch.nn.functional.scaled_dot_product_attention(
        query.reshape(batch, key.shape[1], -1, dim), key, value, attn_mask=mask, dropout_p=dropout, scale=scaling
    )
    return output.reshape(batch, heads, queries, -1).transpose(1, 2).contiguous()


def _record(
    steering: Steering,
    layer: int,
    query: torch.Tensor,
    key: torch.Tensor,
    mask: torch.Tensor | None,
    scale: float | None,
) -> None:
    for reading in steering.readings:
        if layer in reading.probe.layers:
            # Of a prefill, only the last query leads to a token.
            queries = 1 if query.shape[2] == steering.length else query.shape[2]
            keys = key[:, :, : steering.length]
            visible = None if mask is None else additive(mask[:, :, -queries:, : keys.shape[2]], key)
            start = steering.first_slot(keys.shape[2])
            reading.add_layer(query[:, :, -queries:], keys, visible, scale or query.shape[-1] ** -0.5, start)


def _both_ways(mask: torch.Tensor | None, mutual: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    queries, keys = mutual.shape[1], key.shape[2]
    if mask is None:
        mask = torch.ones(queries, keys, dtype=torch.bool, device=key.device).tril()
    pairs = mutual[:, None, :, None] & torch.nn.functional.pad(mutual, (0, keys - queries))[:, None, None, :]
    return torch.where(pairs, True if mask.dtype == torch.bool else 0.0, mask[..., :keys])
