"""Measured focus inside `generate`: measure first, then force the reply that reports it."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch

from ...decoding.script import Script
from ...decoding.wrap_up import FreeReply, StockReply
from ...engines.in_prompt import looks_apart, looks_shared, looks_whole
from ...engines.looks import Look
from ...jobs.replies import Reply, read_prose, read_reply
from ...measuring.pipeline import Outcome, measure, shared_gate
from ...measuring.running import Looks, require_images
from ...models.backend import Backend
from ...models.features import with_encoded
from ...prompting.prompts import Inputs
from ...questions.asked import Asked
from ...questions.plan import Plan
from ..focus.config import PulseFocusConfig
from ..focus.session import Session
from .transcript import Transcript, room_in


class MeasuredSession(Session):
    """For each row, `plans` holds the caller's plan or None. `outcomes` are given where the caller has measured."""

    def __init__(
        self,
        backend: Backend,
        inputs: Inputs,
        config: PulseFocusConfig,
        images: torch.Tensor,
        rows: Sequence[Asked],
        plans: Sequence[Plan | None] = (),
        outcomes: Sequence[Outcome] = (),
    ) -> None:
        super().__init__(backend, inputs, config, images, rows)
        for plan, row in zip(plans, rows, strict=False):
            if plan is not None:
                require_images(plan, row.numbers)
        self._plans, self._given = plans, outcomes

    def check_budget(self, budget: int | None) -> None:
        room_in(self.backend.vocabulary, budget, any(self._thinking))

    def _prepare(self, keywords: Mapping[str, Any]) -> None:
        # The images that `generate` has encoded are repeated for each copy, so they serve only when there is one.
        inputs = with_encoded(self.inputs, keywords if self.copies == 1 else {})
        looks = functools.cache(partial(self._looks, inputs))
        self._outcomes = self._given or [
            measure(self.backend, row, _of_row(looks, index), self.config, plan)
            for index, (row, plan) in enumerate(zip(self._rows, self._plans, strict=True))
        ]
        self.is_decided = all(outcome.is_computed for outcome in self._outcomes)

    def _looks(self, inputs: Inputs) -> list[Look]:
        if self.backend.ungateable or self.backend.family.immovable:
            return looks_whole(self.backend, self.inputs)
        # No mask hides the question from a recurrent state.
        if (strength := shared_gate(self.config)) is None or (self.config.blind and self.backend.is_recurrent):
            return looks_apart(self.backend, inputs, self.images)
        hidden = torch.zeros_like(self.images) if self._question is None else self._question
        return looks_shared(self.backend, inputs, self.images, hidden, strength)

    def _script(self, index: int) -> Script:
        vocabulary, ends = self.backend.vocabulary, self.backend.end_tokens
        outcome, thinking = self._outcomes[index // self.copies], self._thinks(index)
        if outcome.finding is not None:
            return Transcript(vocabulary, ends, self.config, outcome, self.row(index).numbers, self._budget, thinking)
        if not outcome.asked.choices:
            return StockReply(vocabulary, ends)
        return FreeReply(vocabulary, ends, outcome.asked, self._budget or sys.maxsize, thinking)

    def _reply(self, index: int, script: Script, tokens: list[int]) -> Reply:
        outcome, vocabulary = self._outcomes[index // self.copies], self.backend.vocabulary
        reply = read_reply(vocabulary, tokens, outcome.asked, script.notes)
        if outcome.finding is not None and outcome.is_computed:
            reply = replace(reply, answer=outcome.finding.answer, notes=script.notes)
        elif isinstance(script, StockReply) and (outcome.planned.prose or reply.answer is None):
            reply = read_prose(vocabulary, tokens, script.done)
        if outcome.finding is not None and not reply.text.endswith("</answer>"):
            note = "the text was cut short; give max_new_tokens to the logits processor too"
            reply = replace(reply, notes=[*reply.notes, note])
        is_whole = script.done or reply.text.endswith("</answer>")
        truncated = not outcome.is_computed and (script.truncated or not is_whole)
        return reply.after(outcome.notes, truncated=truncated, **outcome.found)


def _of_row(looks: Callable[[], list[Look]], index: int) -> Looks:
    return lambda numbers: [looks()[index]]
