"""Attention weights written out, with the variations that a fused kernel lacks."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch


class AttentionVariant(NamedTuple):
    """Says how one layer turns queries and keys into weights.

    softcap: the bound on a logit, before any mask or gate.
    position_bias: [batch, heads, q, kv], added to the logits.
    sinks: [batch or 1, heads, q or 1, 1], a logit that takes weight and has no value.
    """

    scale: float
    softcap: float | None = None
    position_bias: torch.Tensor | None = None
    sinks: torch.Tensor | None = None

    @classmethod
    def of(cls, query: torch.Tensor, scaling: float | None, keywords: Mapping[str, Any]) -> "AttentionVariant":
        """Reads the variant from the arguments of an attention function."""
        by_head = keywords.get("s_aux")
        sinks = keywords.get("sinks") if by_head is None else by_head.view(1, -1, 1, 1)
        return cls(scaling or query.shape[-1] ** -0.5, keywords.get("softcap"), keywords.get("position_bias"), sinks)

    @property
    def is_plain(self) -> bool:
        return self.softcap is None and self.position_bias is None and self.sinks is None

    def weights(self, query: torch.Tensor, key: torch.Tensor, mask: torch.Tensor | None) -> torch.Tensor:
        """Returns [rows, heads, q, kv] in fp32, for the first rows, last queries and first keys. `mask` is additive."""
        rows, heads, queries, dim = query.shape
        folded = query.reshape(rows, key.shape[1], -1, dim).float() * self.scale  # fp16 products overflow
        logits = (folded @ key.float().transpose(-1, -2)).view(rows, heads, queries, -1)
        if self.softcap is not None:
            logits = (logits / self.softcap).tanh() * self.softcap
        for addend in (self.position_bias, mask):
            if addend is not None:
                logits = logits + addend[:rows, :, -queries:, : key.shape[2]]
        if self.sinks is not None:
            logits = torch.cat([logits, self.sinks[:rows, :, -queries:].expand(rows, heads, queries, 1)], -1)
        # Finite, or the row of a padding token, which sees nothing, would turn into NaN.
        return logits.clamp(min=torch.finfo(logits.dtype).min).softmax(-1)[..., : key.shape[2]]
