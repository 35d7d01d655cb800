"""Several continuations of one prefix, which share its prefill."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

import torch
from torch.nn.functional import pad
from transformers import DynamicCache

from ..devices.transfers import send
from ..layers import is_plain
from ..versions import cache_keywords
from .steering import KEYWORD, Steering
from .stepper import Stepper

Branch = tuple[int, int]  # (row, branch of that row)


class Branching(Protocol):
    def step(self, feeds: Mapping[Branch, Sequence[int]]) -> torch.Tensor:
        """Feeds tokens to some branches. Returns their next logits, [len(feeds), vocabulary]."""


def branch(stepper: Stepper, views: torch.Tensor) -> Branching:
    """Each branch sees the prefix through its own bias, and its own tokens. The stepper is left as it was.

    views: [batch, branches, prefix length], the bias that each branch puts on the prefix.
    """
    if is_plain(stepper.model.config):
        return PackedBranches(stepper, views)
    keys = [(row, index) for row in range(len(views)) for index in range(views.shape[1])]
    return SeparateBranches({key: stepper.row(key[0]) for key in keys}, views)


class SeparateBranches:
    """Each branch has a cache of its own, and a pass of its own. That is exact for any kind of layer."""

    def __init__(self, steppers: Mapping[Branch, Stepper], views: torch.Tensor | None = None) -> None:
        self._steppers, self._views = steppers, views

    def step(self, feeds: Mapping[Branch, Sequence[int]]) -> torch.Tensor:
        return torch.cat([self._step(key, tokens)[:, -1] for key, tokens in feeds.items()]).float()

    def _step(self, key: Branch, tokens: Sequence[int]) -> torch.Tensor:
        stepper, bias = self._steppers[key], None
        if self._views is not None:
            view = self._views[key]
            bias = pad(view, (0, stepper.length + len(tokens) - len(view))).expand(1, 1, len(tokens), -1)
        return stepper.step(send([tokens], stepper.mask.device), bias)


class PackedBranches:
    """The branches are packed into one sequence, so that they share the prefix's cache and each pass."""

    def __init__(self, stepper: Stepper, views: torch.Tensor) -> None:
        self._stepper = stepper
        self._views = views.masked_fill(~stepper.mask[:, None], -math.inf)
        # Plain layers throughout: a sliding one would count the other branches' tokens against its window.
        self._cache = DynamicCache()
        for index, layer in enumerate(stepper.cache.layers):
            if layer.keys is not None:
                self._cache.update(layer.keys[:, :, : stepper.length], layer.values[:, :, : stepper.length], index)
        self._slots = stepper.positions.new_zeros(len(views), 0, 2)  # each fed token's branch, and its depth there
        self._fed: dict[Branch, int] = {}

    def step(self, feeds: Mapping[Branch, Sequence[int]]) -> torch.Tensor:
        # The mask goes by depth, so tokens may stand in any order. Those whose logits are wanted stand last.
        early: list[list[tuple[int, int, int]]] = [[] for _ in self._views]
        last: list[list[tuple[int, int, int]]] = [[] for _ in self._views]
        places = []
        for (row, index), run in feeds.items():
            start = self._fed.get((row, index), 0)
            *before, final = ((token, index, start + offset) for offset, token in enumerate(run))
            early[row] += before
            last[row].insert(0, final)
            places.append((row, -len(last[row])))
            self._fed[row, index] = start + len(run)
        rows = [before + finals for before, finals in zip(early, last, strict=True)]
        filler, width = (next(iter(feeds.values()))[0], -1, 0), max(map(len, rows))
        packed = send([[filler] * (width - len(row)) + row for row in rows], self._slots.device)
        tokens, branches, depths = packed.unbind(-1)
        start = self._stepper.length + self._slots.shape[1]
        self._slots = torch.cat([self._slots, packed[..., 1:]], dim=1)
        steering = self._steering(branches, depths)
        logits = self._stepper.model(
            input_ids=tokens,
            attention_mask=steering.bias,  # four dimensions, so the model builds no mask of its own
            position_ids=self._stepper.positions[:, None] + depths,
            logits_to_keep=max(map(len, last)),  # a tensor would stay on the first layer's device
            **cache_keywords(self._cache, start, tokens),
            **{KEYWORD: steering},
        ).logits
        steering.require_reached()
        return torch.stack([logits[place] for place in places]).float()

    def _steering(self, branches: torch.Tensor, depths: torch.Tensor) -> Steering:
        prefix = self._stepper.length
        of_prefix = torch.arange(-prefix, 0, device=depths.device).expand(len(depths), -1)
        distance = depths[..., None] - torch.cat([of_prefix, self._slots[..., 1]], dim=1)[:, None]
        own = (branches[..., None] == self._slots[:, None, :, 0]) & (distance[..., prefix:] >= 0)
        on_prefix = self._views[torch.arange(len(branches), device=branches.device)[:, None], branches]
        bias = torch.cat([on_prefix, on_prefix.new_zeros(()).masked_fill(~own, -math.inf)], dim=-1)
        return Steering(bias.shape[-1], bias[:, None], distance[:, None])
