"""The keyword that carries one forward pass's instructions to the attention function."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import torch

from .probe import Reading

KEYWORD = "pulse_steering"


@dataclass(eq=False)
class Steering:
    """Tells the attention function what to do in one forward pass.

    length: cache slots in use once this pass has run.
    bias: [batch, 1, q, slots], added to the attention logits.
    distance: like `bias`, how far back each key lies from each query. It is given when the cache is not one
        plain sequence, and `bias` is then the whole mask.
    mutual: [batch, q], prompt tokens that attend to each other both ways.
    branches: in a pass without a cache, the (start, end) of each stretch of tokens that sees only itself and what
        comes before the first of them. `bias` holds that too; this only saves computing what it hides.
    reached: set by the attention function, as proof that the model passed the keyword on.
    """

    length: int
    bias: torch.Tensor | None = None
    distance: torch.Tensor | None = None
    mutual: torch.Tensor | None = None
    branches: Sequence[tuple[int, int]] = ()
    readings: list[Reading] = field(default_factory=list)
    reached: bool = False
    masks: dict[Hashable, tuple[torch.Tensor | None, torch.Tensor]] = field(default_factory=dict)

    def first_slot(self, keys: int) -> int:
        """Returns the slot of key 0: a sliding-window layer has dropped the earliest ones."""
        return max(0, self.length - keys)

    def mask(
        self, stock: torch.Tensor | None, queries: int, key: torch.Tensor, window: int | None, groups: int
    ) -> torch.Tensor:
        """Returns the stock mask plus the bias, [batch, 1, 1 or groups * queries, keys]. Like layers share it."""
        if torch.compiler.is_compiling():
            return self._combine(stock, queries, key, window, groups)
        kind = (queries, key.shape[2], key.device, key.dtype, window, groups)
        if kind not in self.masks or self.masks[kind][0] is not stock:
            self.masks[kind] = stock, self._combine(stock, queries, key, window, groups)
        return self.masks[kind][1]

    def _combine(
        self, stock: torch.Tensor | None, queries: int, key: torch.Tensor, window: int | None, groups: int
    ) -> torch.Tensor:
        assert self.bias is not None
        mask, keys = self.bias, key.shape[2]
        if self.distance is not None and window is not None:
            mask = mask.masked_fill(self.distance >= window, -math.inf)
        if mask.shape[-1] != keys:  # never for a full static cache, so its compiled graph ignores `length`
            # A copy, because CUDA's kernels need a mask that starts at an aligned address.
            mask = mask.narrow(-1, self.first_slot(keys), keys).clone()
        mask = mask[:, :, -queries:].to(key.device, key.dtype)
        if self.distance is None and stock is not None:
            mask = mask + additive(stock[..., :keys], key)
        return mask if queries == 1 else mask.repeat(1, 1, groups, 1)

    def require_reached(self) -> None:
        if not self.reached:
            raise RuntimeError("the gate could not apply: this model does not pass keywords to its attention function")


def additive(mask: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """Returns a boolean or additive mask as an additive one, with the dtype and device of `like`."""
    mask = mask.to(like.device)
    if mask.dtype != torch.bool:
        return mask.to(like.dtype)
    return like.new_zeros(()).masked_fill(~mask, -math.inf)
