"""Measured focus inside `generate`: measure first, then force the reply that reports it."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from ...generation.decoding.replies import Reply, read_prose, read_reply
from ...generation.decoding.script import Script
from ...generation.decoding.wrap_up import FreeReply, StockReply
from ...generation.focus.config import PulseFocusConfig
from ...generation.focus.session import Session
from ...inputs.files.names import ImageSource
from ...inputs.questions.asked import TextQuestion
from ...measuring.plans.saved import as_plan, images_of
from ...measuring.running.answer import MeasuredAnswer
from ...measuring.running.pipeline import sources_of
from ...models.backend import Backend
from ...models.prompting.prompts import Inputs, pictures_in
from ...models.vision.features import with_encoded
from .engines import PromptEngines
from .transcript import Transcript, room_in
from .workspace import Workspace


class MeasuredSession(Session):
    """`plan` is the caller's own, or a list with one for each row. `outcomes` are given if already measured."""

    def __init__(
        self,
        backend: Backend,
        inputs: Inputs,
        config: PulseFocusConfig,
        images: torch.Tensor,
        rows: Sequence[TextQuestion],
        plan: Any = None,
        outcomes: Sequence[MeasuredAnswer] = (),
    ) -> None:
        super().__init__(backend, inputs, config, images, rows)
        plans = plan if isinstance(plan, list | tuple) else [plan] * len(rows)
        if len(plans) != len(rows):
            raise ValueError(f"plan must be one Plan, or one for each of the {len(rows)} rows; got {len(plans)}")
        self._plans, self._given = [None if one is None else as_plan(one) for one in plans], outcomes
        for own, row in zip(self._plans, rows, strict=True):
            if own is not None:
                images_of(own, sources_of(row))

    def check_budget(self, budget: int | None) -> None:
        room_in(self.backend.vocabulary, budget, any(self._thinking))

    def _prepare(self, keywords: Mapping[str, Any]) -> None:
        # The images that `generate` has encoded are repeated for each copy, so they serve only when there is one.
        inputs = with_encoded(self.inputs, keywords if self.copies == 1 else {})
        engines = PromptEngines(self.backend, inputs, self.images, shared_gate(self.config), self._question)
        self._outcomes = self._given or [self._measured(index, engines) for index in range(len(self._rows))]
        self.is_decided = all(outcome.is_computed for outcome in self._outcomes)

    def _measured(self, index: int, engines: PromptEngines) -> MeasuredAnswer:
        row, sources, config = self._rows[index], self._sources(index), self.config
        engine = engines.of_row(index, sources)
        # Inputs that were not made here hold the pixels only as the model takes them.
        config = config if sources else config.replace(detail="low", capable=False)
        workspace = Workspace(engine, engine, self.backend.cache, config, model=self.backend.model)
        return workspace.answers([row], self._plans[index])[0]

    def _sources(self, index: int) -> dict[int, ImageSource]:
        """A file is better than its pixels, for a PDF's own text and a photograph's date."""
        pictures, row = pictures_in(self.inputs), self._rows[index]
        if pictures is None or len(pictures[index]) != len(row.numbers):
            return {}
        names = row.sources or [None] * len(row.numbers)
        return {number: name or image for number, name, image in zip(row.numbers, names, pictures[index], strict=True)}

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
            reply = replace(reply, answer=outcome.answer, notes=script.notes)
        elif isinstance(script, StockReply) and (outcome.planned.prose or reply.answer is None):
            reply = read_prose(vocabulary, tokens, script.done)
        if outcome.finding is not None and not reply.text.endswith("</answer>"):
            note = "the text was cut short; give max_new_tokens to the logits processor too"
            reply = replace(reply, notes=[*reply.notes, note])
        is_whole = script.done or reply.text.endswith("</answer>")
        truncated = not outcome.is_computed and (script.truncated or not is_whole)
        return reply.after(outcome.notes, truncated=truncated, **outcome.found)


def shared_gate(config: PulseFocusConfig) -> float | None:
    """λ for a prefill that the images share, or None. Images apart cannot mix, so no gate means a shared one."""
    return config.gate_strength if config.shared_prefill or not config.gate_strength else None
