"""Measured focus inside `generate`: measure first, then force the reply that reports it."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ...choices import by_position
from ...decoding.features import with_encoded
from ...decoding.script import Script
from ...decoding.wrap_up import FreeReply, StockReply
from ...families.spans import Spans
from ...focus.config import PulseFocusConfig
from ...focus.session import Choices, Session
from ...questions.asked import Asked
from ...questions.plan import Plan, as_plan
from ...result import Result, read_prose, read_reply
from .in_prompt import looks_apart, looks_shared
from .looks import Look
from .measuring import Outcome, measure, shared_gate
from .running import require_images
from .transcript import Transcript, room_in

Plans = Plan | Mapping[str, Any] | Sequence[Plan | Mapping[str, Any] | None] | None


def session_for(
    model: Any,
    processor: Any,
    inputs: Mapping[str, Any],
    config: PulseFocusConfig | None,
    choices: Choices,
    spans: Spans | None,
    plan: Plans,
) -> Session:
    if getattr(config, "measures", False):
        return MeasuredSession(model, processor, inputs, config, choices, spans, plan=plan)
    if plan is not None:
        raise ValueError("a plan needs PulseFocusConfig.measured()")
    return Session(model, processor, inputs, config, choices, spans)


class MeasuredSession(Session):
    """`outcomes` holds one for each row, where the caller has measured already."""

    def __init__(
        self,
        model: Any,
        processor: Any,
        inputs: Mapping[str, Any],
        config: PulseFocusConfig | None,
        choices: Choices = None,
        spans: Spans | None = None,
        known: Sequence[Asked] = (),
        plan: Plans = None,
        outcomes: Sequence[Outcome] = (),
    ) -> None:
        super().__init__(model, processor, inputs, config, choices, spans, known)
        self._processor, self._inputs = processor, inputs
        plans = plan if isinstance(plan, Sequence) and not isinstance(plan, str) else [plan] * len(self.rows)
        if len(plans) != len(self.rows):
            raise ValueError(f"plan must be one Plan, or one for each of the {len(self.rows)} rows; got {len(plans)}")
        self._plans = [None if one is None else as_plan(one) for one in plans]
        for one, row in zip(self._plans, self.rows, strict=True):
            if one is not None:
                require_images(one, row.numbers)
        self._given = outcomes

    def check_budget(self, budget: int | None) -> None:
        room_in(self.vocabulary, budget, any(self._thinking))

    def _prepare(self, keywords: Mapping[str, Any]) -> None:
        looks = functools.cache(lambda: self._looks(with_encoded(self._inputs, keywords if self._copies == 1 else {})))
        self._outcomes = self._given or [
            measure(self.model, self._processor, row, _of_row(looks, index), self.config, plan)
            for index, (row, plan) in enumerate(zip(self.rows, self._plans, strict=True))
        ]
        self.is_decided = all(outcome.is_computed for outcome in self._outcomes)

    def _looks(self, inputs: Mapping[str, Any]) -> list[Look]:
        if (strength := shared_gate(self.config)) is None:
            return looks_apart(self.model, self._processor, inputs, self._images)
        hidden = torch.zeros_like(self._images) if self._question is None else self._question
        return looks_shared(self.model, self._processor, inputs, self._images, hidden, strength)

    def _script(self, index: int) -> Script:
        outcome, row, thinking = self._outcomes[index // self._copies], self.row(index), self._thinks(index)
        if outcome.finding is not None:
            return Transcript(
                self.vocabulary, self.end_tokens, self.config, outcome, row.numbers, self._budget, thinking
            )
        if not (choices := outcome.asked.choices):
            return StockReply(self.vocabulary, self.end_tokens)
        budget = self._budget or sys.maxsize
        return FreeReply(self.vocabulary, self.end_tokens, by_position(choices), "".join(choices), budget, thinking)

    def _result(self, index: int, script: Script, tokens: list[int]) -> Result:
        outcome = self._outcomes[index // self._copies]
        result = read_reply(self.vocabulary, tokens, by_position(outcome.asked.choices), script.notes)
        if outcome.is_computed:
            result = Result(result.text, None, result.blocks, tokens, list(script.notes))
        elif isinstance(script, StockReply) and (outcome.planned.prose or result.answer is None):
            result = read_prose(self.vocabulary, tokens, script.done)
        if outcome.finding is not None and not result.text.endswith("</answer>"):
            result.notes.append("the text was cut short; give max_new_tokens to the logits processor too")
        return outcome.report_in(result)


def _of_row(looks: Callable[[], list[Look]], index: int) -> Callable[[Sequence[int]], list[Look]]:
    return lambda numbers: [looks()[index]]
