"""Several continuations of one prefix, packed into one sequence so that they share its KV cache."""

import math
from collections.abc import Mapping, Sequence

import torch
from transformers import DynamicCache

from ..attention.steering import KEYWORD, Steering
from ..backend.versions import cache_keywords
from .stepper import Stepper

Branch = tuple[int, int]  # (row, branch of that row)


class Branches:
    """Each branch sees the prefix through its own bias, and its own tokens. The stepper is left as it was.

    views: [batch, branches, prefix length], the bias that each branch puts on the prefix.
    """

    def __init__(self, stepper: Stepper, views: torch.Tensor) -> None:
        self._stepper = stepper
        self._views = views.masked_fill(~stepper.mask[:, None], -math.inf)
        # Plain layers throughout: a sliding one would count the other branches' tokens against its window.
        self._cache = DynamicCache()
        for index, layer in enumerate(stepper.cache.layers):
            self._cache.update(layer.keys[:, :, : stepper.length], layer.values[:, :, : stepper.length], index)
        self._slots = stepper.positions.new_zeros(len(views), 0, 2)  # each fed token's branch, and its depth there
        self._fed: dict[Branch, int] = {}

    def step(self, feeds: Mapping[Branch, Sequence[int]]) -> torch.Tensor:
        """Feed tokens to some branches in one pass. Returns their next logits, [len(feeds), vocabulary]."""
        rows: list[list[tuple[int, int, int]]] = [[] for _ in self._views]
        last = []
        for (row, branch), run in feeds.items():
            start = self._fed.get((row, branch), 0)
            rows[row] += [(token, branch, start + index) for index, token in enumerate(run)]
            self._fed[row, branch] = start + len(run)
            last.append(len(rows[row]) - 1)
        filler = (next(iter(feeds.values()))[0], -1, 0)
        width = max(map(len, rows))
        packed = self._slots.new_tensor([row + [filler] * (width - len(row)) for row in rows])
        tokens, branches, depths = packed.unbind(-1)
        start = self._stepper.length + self._slots.shape[1]
        self._slots = torch.cat([self._slots, packed[..., 1:]], dim=1)
        steering = self._steering(branches, depths)
        kept = sorted(set(last))
        logits = self._stepper.model(
            input_ids=tokens,
            attention_mask=steering.bias,  # four dimensions, so the model builds no mask of its own
            position_ids=self._stepper.positions[:, None] + depths,
            logits_to_keep=tokens.new_tensor(kept),
            **cache_keywords(self._cache, start, tokens),
            **{KEYWORD: steering},
        ).logits
        steering.require_reached()
        return logits[[row for row, _ in feeds], [kept.index(column) for column in last]].float()

    def _steering(self, branches: torch.Tensor, depths: torch.Tensor) -> Steering:
        prefix = self._stepper.length
        key_depths = torch.cat(
            [torch.arange(-prefix, 0).to(depths).expand(len(depths), -1), self._slots[..., 1]], dim=1
        )
        distance = depths[..., None] - key_depths[:, None]
        own = (branches[..., None] == self._slots[:, None, :, 0]) & (distance[..., prefix:] >= 0)
        on_prefix = self._views[torch.arange(len(branches), device=branches.device)[:, None], branches]
        bias = torch.cat([on_prefix, on_prefix.new_zeros(()).masked_fill(~own, -math.inf)], dim=-1)
        return Steering(bias.shape[-1], bias[:, None], distance[:, None])
