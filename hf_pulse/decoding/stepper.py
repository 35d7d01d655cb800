"""One KV cache, stepped with explicit positions."""

import copy
import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import DynamicCache, PreTrainedModel

from ..attention.gate import bias_width
from ..attention.probe import Probe
from ..attention.steering import KEYWORD, Steering
from ..backend.versions import cache_keywords, prompt_positions


@dataclass(eq=False)
class Stepper:
    """A batch of sequences. Nothing is read from the model between passes, so any number can share one.

    mask: [batch, slots], false on left padding. positions: [batch], the next token's.
    probes: each with the number of slots put before its prompt since the prefill.
    logits: [batch, kept, vocabulary], from the latest pass.
    """

    model: PreTrainedModel
    cache: Any
    mask: torch.Tensor
    positions: torch.Tensor
    logits: torch.Tensor
    probes: dict[Probe, int] = field(default_factory=dict)
    compiled: Any = None

    @classmethod
    def prefill(
        cls, model: PreTrainedModel, inputs: Mapping[str, Any], cache: Any = None, probe: Probe | None = None
    ) -> "Stepper":
        """Run a left-padded prompt, given as a processor returns it or as `custom_generate` receives it."""
        ids = inputs["input_ids"].to(model.device)
        mask = torch.ones_like(ids) if inputs.get("attention_mask") is None else inputs["attention_mask"].to(ids.device)
        positions = prompt_positions(model, inputs, mask).to(ids.device)
        cache = DynamicCache(config=model.config) if cache is None else cache
        steering = Steering(ids.shape[1], readings=[probe.next_reading()] if probe else [])
        named = inspect.signature(model.forward).parameters
        keywords = {name: value for name, value in inputs.items() if name in named and value is not None}
        keywords.update(input_ids=ids, attention_mask=mask, position_ids=positions, logits_to_keep=1)
        logits = model(**{**keywords, **cache_keywords(cache, 0, ids), KEYWORD: steering}).logits
        following = positions[..., -1].reshape(-1, positions.shape[-2])[-1].expand(len(ids)) + 1
        # A tracer's hook may have joined the prefill; its probe is carried on with the caller's.
        return cls(model, cache, mask.bool(), following, logits, {reading.probe: 0 for reading in steering.readings})

    @classmethod
    def stack(cls, steppers: Sequence["Stepper"]) -> "Stepper":
        """The rows of several dynamic caches as one batch. The first one's probes go on, and none is changed."""
        first, length = steppers[0], max(stepper.length for stepper in steppers)
        cache = copy.copy(first.cache)
        cache.layers = []
        for layers in zip(*(stepper.cache.layers for stepper in steppers), strict=True):
            longest = max(layer.keys.shape[2] for layer in layers)
            joined = copy.copy(layers[0])
            for name in ("keys", "values"):
                states = [getattr(layer, name) for layer in layers]
                setattr(joined, name, torch.cat([pad(state, (0, 0, longest - state.shape[2], 0)) for state in states]))
            if joined.is_sliding:
                joined.cumulative_length = length
            cache.layers.append(joined)
        return cls(
            first.model,
            cache,
            torch.cat([pad(stepper.mask, (length - stepper.length, 0)) for stepper in steppers]),
            torch.cat([stepper.positions for stepper in steppers]),
            torch.cat([stepper.logits for stepper in steppers]),
            {probe: shift + length - first.length for probe, shift in first.probes.items()},
        )

    def row(self, index: int) -> "Stepper":
        """One row of a dynamic cache, which shares its tensors. Probes are left behind."""
        cache, rows = copy.copy(self.cache), slice(index, index + 1)
        cache.layers = [copy.copy(layer) for layer in self.cache.layers]
        for layer in cache.layers:
            layer.keys, layer.values = layer.keys[rows], layer.values[rows]
        return Stepper(self.model, cache, self.mask[rows], self.positions[rows], self.logits[rows])

    @property
    def length(self) -> int:
        return self.mask.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(layer.keys.nbytes + layer.values.nbytes for layer in self.cache.layers)

    def width_after(self, count: int) -> int:
        """The width of the bias for a step of `count` tokens."""
        return bias_width(self.cache, self.length + count)

    def step(self, tokens: torch.Tensor, bias: torch.Tensor | None = None, keep: int = 1) -> torch.Tensor:
        """Feed tokens [batch, q] under bias [batch, 1, q, width]. Returns the last `keep` positions' logits."""
        start, count = self.length, tokens.shape[1]
        # A compiled graph is tied to its inputs' strides, and a slice of a growing sequence changes them.
        tokens = tokens.to(self.mask.device).clone(memory_format=torch.contiguous_format)
        width = self.width_after(count)
        self.mask = pad(self.mask, (0, count), value=True)
        positions = self.positions[:, None] + torch.arange(count, device=tokens.device)
        self.positions = self.positions + count
        steering = Steering(
            self.length, bias, readings=[probe.next_reading(shift) for probe, shift in self.probes.items()]
        )
        forward = self.compiled if self.compiled is not None and count == 1 else self.model
        self.logits = forward(
            input_ids=tokens,
            attention_mask=pad(self.mask, (0, width - self.length)),  # one shape for a static cache, so one graph
            position_ids=positions,
            logits_to_keep=keep,
            **cache_keywords(self.cache, start, tokens),
            **{KEYWORD: steering},
        ).logits
        if bias is not None:
            steering.require_reached()
        return self.logits
