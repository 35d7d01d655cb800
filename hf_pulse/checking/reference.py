"""What the methods should compute: one pass over the whole text, through the model's own eager attention."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from ..models.backend import Backend
from ..models.prompting.prompts import Inputs
from ..models.rows import continued
from ..models.switch import decoder_attention, switch

Edit = Callable[[torch.Tensor], torch.Tensor]  # of a layer's additive mask, [1, 1 or heads, queries, keys]
_NAME = "pulse_reference"
_pass: ContextVar[tuple[Edit, dict[int, torch.Tensor], int]] = ContextVar(_NAME)


class Expected(NamedTuple):
    """A reply's logits are [tokens, vocabulary]. Each layer's weights are [tokens, keys], averaged over the heads."""

    logits: torch.Tensor
    weights: dict[int, torch.Tensor]


def _attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor,
    **kwargs: Any,
) -> tuple[torch.Tensor, torch.Tensor]:
    eager = sys.modules[type(module).__module__].eager_attention_forward
    if (layer := getattr(module, "layer_idx", None)) is None or not getattr(module, "is_causal", True):
        return eager(module, query, key, value, attention_mask, **kwargs)
    edit, kept, count = _pass.get()
    output, weights = eager(module, query, key, value, edit(attention_mask), **kwargs)
    kept[layer] = weights[0, :, -count:].float().mean(0).cpu()
    return output, weights


@contextmanager
def attending(backend: Backend, name: str | None) -> Iterator[None]:
    """Runs the decoder on the attention of that name. None keeps it as it is."""
    before = decoder_attention(backend.model)
    switch(backend.model, name or before)
    try:
        yield
    finally:
        switch(backend.model, before)


def stock_logits(backend: Backend, inputs: Inputs, tokens: Sequence[int]) -> torch.Tensor:
    """Returns the logits that predict each token, with nothing of this package in the way."""
    return backend.model(**continued(inputs, tokens[:-1])).logits[0, -len(tokens) :].float().cpu()


def expected(backend: Backend, inputs: Inputs, tokens: Sequence[int], edit: Edit = lambda mask: mask) -> Expected:
    AttentionInterface.register(_NAME, _attention)
    AttentionMaskInterface.register(_NAME, eager_mask)
    weights: dict[int, torch.Tensor] = {}
    _pass.set((edit, weights, len(tokens)))
    with attending(backend, _NAME):
        return Expected(stock_logits(backend, inputs, tokens), weights)


def adding(bias: torch.Tensor) -> Edit:
    """The bias is [length, length], and minus infinity hides a key."""
    return lambda mask: (mask + bias[-mask.shape[2] :].to(mask)).clamp(min=torch.finfo(mask.dtype).min)


def gate(
    backend: Backend, owners: torch.Tensor, tokens: Sequence[int], strength: float, hidden: torch.Tensor | None
) -> Edit:
    """Writes out the bias that a reply's text calls for. `hidden` marks what blind blocks do not see of the prompt."""
    start, opened = len(owners), None
    bias = torch.zeros(start + len(tokens) - 1, start + len(tokens) - 1)
    for step in range(len(tokens) - 1):
        block = re.search(r"<focus:I(\d+)>(?!.*</focus>)", backend.prompts.text(tokens[: step + 1]), re.DOTALL)
        opened = None if block is None else step if opened is None else opened
        if block is not None and opened is not None:
            row = bias[start + step]
            row[:start] = -strength * ((owners > 0) & (owners != int(block[1])))
            if hidden is not None:
                row[:start][hidden] = row[start : start + opened] = -torch.inf
    return adding(bias)
