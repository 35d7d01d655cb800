"""One KV cache, stepped with explicit positions."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import Cache, DynamicCache, PreTrainedModel

from ..devices.transfers import send
from ..layers import is_plain
from ..versions import cache_keywords, following_position, prompt_positions
from . import kv
from .probe import Probe
from .steering import KEYWORD, Steering


@dataclass(eq=False)
class Stepper:
    """Steps a batch of sequences. Nothing is read from the model between passes, so any number can share one.

    mask: [batch, slots], false on left padding. padded: whether there is any. positions: [batch], the next token's.
    logits: [batch, kept, vocabulary], from the latest pass.
    probes: each with the number of slots put before its prompt since the prefill.
    running: once some rows have been retired, the places of the others. The cache, mask and positions hold only those.
    """

    model: PreTrainedModel
    cache: Cache
    mask: torch.Tensor
    padded: bool
    positions: torch.Tensor
    logits: torch.Tensor
    probes: dict[Probe, int] = field(default_factory=dict)
    compiled: Callable[..., Any] | None = None
    running: list[int] | None = None

    @classmethod
    @torch.no_grad()
    def prefill(
        cls, model: PreTrainedModel, inputs: Mapping[str, Any], cache: Cache | None = None, probe: Probe | None = None
    ) -> "Stepper":
        """Runs a left-padded prompt, given as a processor returns it or as `custom_generate` receives it."""
        ids = inputs["input_ids"].to(model.device)
        mask = torch.ones_like(ids) if inputs.get("attention_mask") is None else inputs["attention_mask"].to(ids.device)
        positions = prompt_positions(model, inputs, mask).to(ids.device)
        padded = not mask.all()  # read before the pass, which a GPU would otherwise have to finish first
        cache = DynamicCache(config=model.config) if cache is None else cache
        steering = Steering(ids.shape[1], readings=[probe.next_reading()] if probe else [])
        named = inspect.signature(model.forward).parameters
        keywords = {name: value for name, value in inputs.items() if name in named and value is not None}
        keywords.update(input_ids=ids, attention_mask=mask, position_ids=positions, logits_to_keep=1)
        logits = model(**{**keywords, **cache_keywords(cache, 0, ids), KEYWORD: steering}).logits[:, -1:]
        # A tracer's hook may have joined the prefill; its probe is carried on with the caller's.
        probes = {reading.probe: 0 for reading in steering.readings}
        return cls(model, cache, mask.bool(), padded, following_position(positions, len(ids)), logits, probes)

    def row(self, index: int) -> "Stepper":
        return self.rows([index])

    def rows(self, indices: Sequence[int]) -> "Stepper":
        """Returns some rows of a dynamic cache, without probes. Stepping them leaves this stepper as it is."""
        fork = replace(self, cache=kv.forked(self.cache, is_plain(self.model.config)), probes={})
        if list(indices) != list(range(len(self.mask))):
            fork.logits = self.logits[send(indices, self.logits.device)]
            fork._select(indices)  # noqa: SLF001
        return fork

    def retire(self, is_running: Sequence[bool]) -> None:
        """Spends no more work on finished rows. `step` still takes every row, and gives those logits of zero.

        A static cache has a fixed shape, so there all rows stay.
        """
        before = range(len(is_running)) if self.running is None else self.running
        kept = [at for at, row in enumerate(before) if is_running[row]]
        if len(kept) < len(before) and not kv.allocated_length(self.cache):
            self.running = [before[at] for at in kept]
            self._select(kept)

    def _select(self, indices: Sequence[int]) -> None:
        index = send(indices, self.mask.device)
        self.cache.reorder_cache(index)
        self.mask, self.positions = self.mask[index], self.positions[index]

    @property
    def length(self) -> int:
        return self.mask.shape[1]

    @property
    def nbytes(self) -> int:
        return kv.cache_bytes(self.cache)

    @torch.no_grad()
    def step(self, tokens: torch.Tensor, bias: torch.Tensor | None = None, keep: int = 1) -> torch.Tensor:
        """Feeds tokens [batch, q] under bias [batch, 1, q, slots]. Returns the last `keep` positions' logits."""
        if self.running is None:
            self.logits = self._forward(tokens, bias, keep)
            return self.logits
        self.logits = self.logits.new_zeros(len(tokens), keep, self.logits.shape[-1])
        if self.running:
            rows = send(self.running, self.mask.device)
            logits = self._forward(tokens.to(rows.device)[rows], None if bias is None else bias[rows], keep)
            self.logits.index_copy_(0, rows.to(logits.device), logits)
        return self.logits

    def _forward(self, tokens: torch.Tensor, bias: torch.Tensor | None, keep: int) -> torch.Tensor:
        start, count = self.length, tokens.shape[1]
        # A compiled graph is tied to its inputs' strides, and a slice of a growing sequence changes them.
        tokens = tokens.to(self.mask.device).clone(memory_format=torch.contiguous_format)
        self.mask = pad(self.mask, (0, count), value=True)
        positions = self.positions[:, None] + torch.arange(count, device=tokens.device)
        self.positions = self.positions + count
        steering = Steering(
            self.length,
            bias,
            readings=[probe.next_reading(shift, self.running) for probe, shift in self.probes.items()],
        )
        forward = self.compiled if self.compiled is not None and count == 1 else self.model
        logits = forward(
            input_ids=tokens,
            attention_mask=self._padding_mask(count),
            position_ids=positions,
            logits_to_keep=count if self.probes else keep,  # a model may skip the queries whose logits are not kept
            **cache_keywords(self.cache, start, tokens),
            **{KEYWORD: steering},
        ).logits[:, -keep:]
        if bias is not None:
            steering.require_reached()
        return logits if forward is self.model else logits.clone()  # a CUDA graph's next run overwrites its output

    def _padding_mask(self, count: int) -> torch.Tensor | None:
        if allocated := kv.allocated_length(self.cache):
            # One shape, so one compiled graph. For several tokens, a recurrent layer reads the mask's last columns.
            return pad(self.mask, (0, max(0, allocated - self.length))) if count == 1 else self.mask
        return self.mask if self.padded else None  # the model would wait for the device to find it all true


class StepperGroup:
    """Runs steppers whose caches cannot be joined in turn, as if they were one batch."""

    def __init__(self, steppers: Sequence[Stepper]) -> None:
        self._steppers = steppers

    @property
    def logits(self) -> torch.Tensor:
        return torch.cat([stepper.logits for stepper in self._steppers])

    def step(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.cat([stepper.step(tokens[rows]) for stepper, rows in self._shares()])

    def retire(self, is_running: Sequence[bool]) -> None:
        for stepper, rows in self._shares():
            stepper.retire(is_running[rows])

    def _shares(self) -> Iterator[tuple[Stepper, slice]]:
        start = 0
        for stepper in self._steppers:
            yield stepper, slice(start, start := start + len(stepper.logits))


def join_steppers(steppers: Sequence[Stepper]) -> Stepper | StepperGroup:
    """Returns the rows of several dynamic caches as one batch, which takes them over with the first one's probes."""
    first, length = steppers[0], max(stepper.length for stepper in steppers)
    if len(steppers) == 1:
        return first
    if not is_plain(first.model.config):
        return StepperGroup(steppers)
    return Stepper(
        first.model,
        kv.stacked([stepper.cache for stepper in steppers], length),
        torch.cat([pad(stepper.mask, (length - stepper.length, 0)) for stepper in steppers]),
        any(stepper.padded or stepper.length < length for stepper in steppers),
        torch.cat([stepper.positions for stepper in steppers]),
        torch.cat([stepper.logits for stepper in steppers]),
        {probe: shift + length - first.length for probe, shift in first.probes.items()},
    )
