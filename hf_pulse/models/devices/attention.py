"""Attention for a vision tower in bfloat16 on an AMD CPU, where the fused kernel is no faster than in float32."""

from typing import Any

import torch
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_NAME = "pulse_head_by_head"
_TOWERS = ("idefics3_vision", "smolvlm_vision", "siglip_vision_model")  # their attention is plain, and not causal


def attend_head_by_head(model: PreTrainedModel) -> None:
    """Changes only a tower that is known to suit it."""
    if getattr(type(getattr(model.config, "vision_config", None)), "model_type", None) in _TOWERS:
        AttentionInterface.register(_NAME, _head_by_head)
        AttentionMaskInterface.register(_NAME, sdpa_mask)
        model.set_attn_implementation({"vision_config": _NAME})


def _head_by_head(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    mask: torch.Tensor | None,
    **kwargs: Any,
) -> tuple[torch.Tensor, None]:
    """One head's weights fit in the CPU's cache, and oneDNN multiplies them in hardware."""
    if mask is not None or query.requires_grad or not query.is_cpu or query.dtype != torch.bfloat16:
        return sdpa_attention_forward(module, query, key, value, mask, **kwargs)
    heads = zip(*(states.flatten(0, 1) for states in (query * kwargs["scaling"], key, value)), strict=True)
    output = torch.stack([(queries @ keys.T).softmax(-1) @ values for queries, keys, values in heads])
    return output.view(query.shape).transpose(1, 2).contiguous(), None
