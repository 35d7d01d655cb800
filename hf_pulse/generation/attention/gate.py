"""The bias that damps the images out of focus."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from transformers import Cache

from ...models.passes.kv import allocated_length

_ALIGNMENT = 16  # on CUDA, every layer would copy a mask whose rows are no multiple of this apart


class View(NamedTuple):
    """Says what a token looks at: the images in focus, if any, and in a blind block the first step that it sees."""

    images: tuple[int, ...] = ()
    since: int = 0


class Gate:
    """Builds the bias on the attention logits from each row's `View`.

    images: an image map, [batch, prompt length].
    question: [batch, prompt length], for blind blocks, which see neither these tokens nor the reply before them.
    """

    def __init__(
        self, images: torch.Tensor, strength: float, question: torch.Tensor | None, dtype: torch.dtype
    ) -> None:
        self._images, self._strength, self._question = images, strength, question
        self._views = [View()] * len(images)
        self._buffer = torch.zeros(len(images), 1, 1, 0, dtype=dtype, device=images.device)

    def bias(self, steps: Sequence[Sequence[View]], length: int, cache: Cache) -> torch.Tensor | None:
        """Returns the bias, [batch, 1, len(steps), slots], for a pass that brings `cache` to `length` tokens.

        None if nothing is gated, since any mask rules out the flash kernel. A static cache has a mask anyway, and
        compiles to one graph if it always has a bias.
        """
        allocated = allocated_length(cache)
        if not allocated and not any(map(self._changes_attention, itertools.chain(*steps))):
            return None
        width = max(length, allocated)
        if len(steps) == 1:
            return self._show(steps[0], width)
        return torch.cat([self._show(views, width).clone() for views in steps], dim=2)

    def _changes_attention(self, view: View) -> bool:
        return bool(view.images or (view.since and self._question is not None))

    def prompt_bias(self, row: int, images: Sequence[int]) -> torch.Tensor:
        """Returns, as [prompt length], the bias on one row's prompt while `images` are in focus."""
        owners = self._images[row]
        damped = owners > 0
        for image in images:
            damped = damped & (owners != image)
        # Capped so that a huge strength stays finite in half precision.
        bias = damped.to(self._buffer.dtype) * -min(self._strength, 1e4)
        return bias if self._question is None else bias.masked_fill(self._question[row], -math.inf)

    def _show(self, views: Sequence[View], width: int) -> torch.Tensor:
        """A row is rewritten only when its view changes."""
        if width > self._buffer.shape[-1]:
            size = _ALIGNMENT * math.ceil(2 * width / _ALIGNMENT)
            self._buffer = torch.nn.functional.pad(self._buffer, (0, size - self._buffer.shape[-1]))
        prompt = self._images.shape[1]
        for row, view in enumerate(views):
            if view != self._views[row]:
                self._views[row] = view
                line = self._buffer[row, 0, 0].zero_()
                if view.images:
                    line[:prompt] = self.prompt_bias(row, view.images)
                if self._question is not None:
                    line[prompt : prompt + view.since] = -math.inf
        return self._buffer[..., :width]
