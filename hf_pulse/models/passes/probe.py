"""Attention mass by image, computed beside the attention kernel so that it changes no output."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from transformers import PretrainedConfig

from ..devices.transfers import send
from ..layers import attention_layers, layer_types


class Probe:
    """Collects a reading from each forward pass of one generation.

    `images` is an image map, [batch, prompt length]. The default layers are the first, the middle and the last of
    those that have attention weights.
    """

    def __init__(
        self,
        config: PretrainedConfig,
        images: torch.Tensor,
        layers: Sequence[int] | None = None,
        heads: Sequence[int] | None = None,
    ) -> None:
        kinds, usable = layer_types(config), attention_layers(config)
        spread = (usable[0], usable[len(usable) // 2], usable[-1])
        self.layers = _indices("layers", spread if layers is None else layers, len(kinds))
        if others := [layer for layer in self.layers if layer not in usable]:
            raise ValueError(f"layer {others[0]} is {kinds[others[0]]} and cannot be traced: choose among {usable}")
        self.heads = None if heads is None else _indices("heads", heads, config.get_text_config().num_attention_heads)
        self.images = images
        self.count = int(images.max())
        self.readings: list[Reading] = []

    def next_reading(self, shift: int = 0, running: Sequence[int] | None = None) -> "Reading":
        """`running` lists the rows that are still in the batch, if some have left it."""
        for latest in self.readings[-1:]:  # a CUDA graph's next run overwrites its outputs
            latest.masses = {layer: mass.clone() for layer, mass in latest.masses.items()}
        rows = None if running is None else send([row for row in running if row < len(self.images)], self.images.device)
        self.readings.append(Reading(self, shift, rows))
        return self.readings[-1]

    def mass(self, first: int = 0) -> torch.Tensor:
        """Returns the mass, [batch, steps, images], over the forward passes from `first` on."""
        if any(len(reading.masses) < len(self.layers) for reading in self.readings[first:]):
            raise RuntimeError("attention could not be recorded: this model does not pass keywords to its attention")
        return torch.cat([torch.stack([*one.masses.values()]).mean(0) for one in self.readings[first:]], dim=1)


@dataclass(eq=False)
class Reading:
    """Holds one forward pass's masses. `shift` counts the slots put before the prompt after its prefill."""

    probe: Probe
    shift: int
    rows: torch.Tensor | None
    masses: dict[int, torch.Tensor] = field(default_factory=dict)

    @property
    def images(self) -> torch.Tensor:
        return self.probe.images if self.rows is None else self.probe.images[self.rows]

    def add_layer(self, layer: int, weights: torch.Tensor, start: int) -> None:
        """Sums a layer's weights by image. They are [batch, heads, q, kv], on the keys from slot `start` on."""
        images, start = self.images, start - self.shift
        if self.probe.heads is not None:
            weights = torch.stack([weights[:, head] for head in self.probe.heads], 1)
        weights = weights.mean(1)[..., max(0, -start) : max(0, images.shape[1] - start)]
        owners = images[:, None, max(0, start) : max(0, start) + weights.shape[-1]].to(weights.device)
        mass = weights.new_zeros(*weights.shape[:2], self.probe.count + 1)
        mass = mass.scatter_add(-1, owners.expand_as(weights), weights)[..., 1:].to(images.device)
        if self.rows is not None:
            mass = mass.new_zeros(len(self.probe.images), *mass.shape[1:]).index_copy(0, self.rows, mass)
        self.masses[layer] = mass


def _indices(name: str, chosen: Sequence[int], count: int) -> list[int]:
    if not chosen or not all(-count <= index < count for index in chosen):
        raise ValueError(f"{name} must be one or more indices below {count}, got {list(chosen)}")
    return sorted({index % count for index in chosen})
