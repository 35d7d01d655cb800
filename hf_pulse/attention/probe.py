"""Attention mass by image, computed beside the attention kernel so that it changes no output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch


class Probe:
    """Collects a reading from each forward pass of one generation.

    `images` is an image map, [batch, prompt length]. The default layers are those at 0%, 50% and 100% depth.
    """

    def __init__(
        self, config: Any, images: torch.Tensor, layers: Sequence[int] | None = None, heads: Sequence[int] | None = None
    ) -> None:
        text = config.get_text_config()
        depth = text.num_hidden_layers
        self.layers = _indices("layers", (0, depth // 2, depth - 1) if layers is None else layers, depth)
        self.heads = None if heads is None else _indices("heads", heads, text.num_attention_heads)
        self.images = images
        self.count = int(images.max())
        self.readings: list[Reading] = []

    def next_reading(self, shift: int = 0) -> "Reading":
        self.readings.append(Reading(self, shift))
        return self.readings[-1]

    def mass(self, first: int = 0) -> torch.Tensor:
        """[batch, steps, images], over the forward passes from `first` on."""
        masses = [reading.mass for reading in self.readings[first:] if reading.mass is not None]
        if len(masses) < len(self.readings[first:]):
            raise RuntimeError("attention could not be recorded: this model does not pass keywords to its attention")
        return torch.cat(masses, dim=1)


@dataclass(eq=False)
class Reading:
    """One forward pass. `shift` counts the cache slots that were put before the prompt after its prefill."""

    probe: Probe
    shift: int
    mass: torch.Tensor | None = None

    def add_layer(
        self, query: torch.Tensor, key: torch.Tensor, mask: torch.Tensor | None, scale: float, start: int
    ) -> None:
        """query [batch, heads, q, dim]; key [batch, kv heads, kv, dim], from slot `start`; an additive mask."""
        images = self.probe.images
        rows, (_, heads, queries, dim) = len(images), query.shape
        folded = query[:rows].reshape(rows, key.shape[1], -1, dim).float() * scale  # fp16 products overflow
        logits = (folded @ key[:rows].float().transpose(-1, -2)).view(rows, heads, queries, -1)
        if self.probe.heads is not None:
            logits = logits[:, self.probe.heads]
        weights = (logits if mask is None else logits + mask[:rows]).softmax(-1).mean(1)
        start -= self.shift
        weights = weights[..., max(0, -start) : max(0, images.shape[1] - start)]
        owners = images[:, None, max(0, start) : max(0, start) + weights.shape[-1]].to(weights.device)
        mass = weights.new_zeros(rows, queries, self.probe.count + 1).scatter_add(
            -1, owners.expand_as(weights), weights
        )
        mass = mass[..., 1:].to(images.device) / len(self.probe.layers)
        self.mass = mass if self.mass is None else self.mass + mass


def _indices(name: str, chosen: Sequence[int], count: int) -> list[int]:
    if not chosen or not all(-count <= index < count for index in chosen):
        raise ValueError(f"{name} must be one or more indices below {count}, got {list(chosen)}")
    return sorted({index % count for index in chosen})
