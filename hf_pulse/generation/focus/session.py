"""What the two ways of decoding PulseFocus share: the prompt's layout, a grammar for each row, and the gate."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch

from ...inputs.answers.blocks import parse_blocks
from ...inputs.answers.result import Result, build_result
from ...inputs.questions.asked import TextQuestion
from ...models.backend import Backend
from ...models.passes.loop import Output, generated_rows
from ...models.prompting.prompts import Inputs
from ..attention.gate import Gate, View
from ..attention.hook import copies_of
from ..decoding.constraints import Constraints
from ..decoding.replies import Reply, read_reply
from ..decoding.script import Script
from .blind import question_tokens
from .config import PulseFocusConfig
from .grammar import Grammar
from .prompt import is_copied, repeats_instruction
from .taught import mismatches

# By (row, image number): the tokens of that image's block, from the one that completes its opening tag.
Drafts = dict[tuple[int, int], list[int]]


class Session:
    """Holds one batch of prompts, with its image map and questions. Each call of `start` begins a generation.

    is_decided: whether every token of the latest generation was decided at its start.
    """

    def __init__(
        self,
        backend: Backend,
        inputs: Inputs,
        config: PulseFocusConfig,
        images: torch.Tensor,
        rows: Sequence[TextQuestion],
    ) -> None:
        config = runnable_config(backend, config)
        self.backend, self.config, self.prompt = backend, config, inputs["input_ids"]
        self.inputs, self.images, self._rows = inputs, images, rows
        mask = inputs.get("attention_mask", torch.ones_like(self.prompt))
        self._question = question_tokens(backend.prompts, self.prompt, mask, images) if config.blind else None
        self._thinking = [backend.vocabulary.opens_thinking(row) for row in self.prompt[:, -16:].tolist()]
        self.grammars: list[Script] = []
        self.is_decided, self.copies = False, 1
        self._mismatches = mismatches(backend, config)
        for mismatch in self._mismatches:
            warnings.warn(mismatch, stacklevel=4)

    @property
    def drafts_alone(self) -> bool:
        """Tells whether blind blocks have to be written from a prompt of their image alone."""
        return self.config.blind and not self.config.measures and self.backend.is_recurrent

    def check_budget(self, budget: int | None) -> None:
        self.start(self.prompt, budget)

    def start(self, input_ids: torch.Tensor, budget: int | None, keywords: Mapping[str, Any] | None = None) -> None:
        """`keywords` are those that `generate` has for the model, where they are known."""
        self.copies = copies_of(self.prompt, input_ids)
        if not self.copies:
            raise ValueError("the inputs given to generate differ from those that this object was made with")
        if self.copies > 1:
            self.backend.require_copyable(self.inputs)
        require_attention(self.backend, self.config)
        self._budget = budget
        self._prepare(keywords or {})
        self.grammars = [self._script(row) for row in range(len(input_ids))]
        self.drafts: Drafts = {}
        self._constraints = Constraints()
        images, question = (
            None if layout is None else layout.repeat_interleave(self.copies, 0).to(self.backend.device)
            for layout in (self.images, self._question)
        )
        assert images is not None
        self.gate = Gate(images, self.config.gate_strength, question, self.backend.model.dtype)

    def row(self, index: int) -> TextQuestion:
        return self._rows[index // self.copies]

    def decided_lengths(self) -> list[int]:
        """Returns the length of each row's reply. Call it only where `is_decided`."""
        return [len(self._script(row).write_forced(sys.maxsize)) for row in range(len(self.grammars))]

    def new_grammar(self, index: int, only: int | None = None) -> Grammar:
        row, thinking = self.row(index), self._thinks(index)
        return Grammar(self.backend.vocabulary, self.backend.end_tokens, self.config, row, self._budget, thinking, only)

    def _thinks(self, index: int) -> bool:
        return self._thinking[index // self.copies]

    def _prepare(self, keywords: Mapping[str, Any]) -> None:
        """A subclass works out here whatever has to be known before the first token."""

    def _script(self, index: int) -> Script:
        return self.new_grammar(index)

    def decided_token(self, row: int) -> int | None:
        """Returns the next token, if the format or a draft has already decided it."""
        grammar = self.grammars[row]
        if grammar.forced is None and grammar.focus and (draft := self.drafts.get((row, grammar.focus[0]))) is not None:
            if (written := grammar.used - grammar.since) < len(draft):
                return draft[written]
            grammar.interrupt()
        return grammar.forced

    def constrained(self, scores: torch.Tensor, ranked: Sequence[list[int]] | None = None) -> torch.Tensor:
        """Returns each row's scores under its draft or its grammar."""
        decided = list(map(self.decided_token, range(len(self.grammars))))
        return self._constraints(self.grammars, scores, ranked, decided)

    def views(self, focus: Sequence[tuple[int, ...]]) -> list[View]:
        """Returns what each row's latest token looks at, with the images counted as they stand in the prompt."""
        return [
            View(tuple(self.row(index).numbers.index(number) + 1 for number in numbers), grammar.since)
            for index, (grammar, numbers) in enumerate(zip(self.grammars, focus, strict=True))
        ]

    def results(self, output: Output) -> list[Result]:
        return [build_result(reply, self.row(index)) for index, reply in enumerate(self.replies(output))]

    def replies(self, output: Output) -> list[Reply]:
        rows = generated_rows(output, self.prompt.shape[1])
        if len(rows) != len(self.grammars) or any(
            tokens[: grammar.used] != grammar.tokens[: len(tokens)]
            for tokens, grammar in zip(rows, self.grammars, strict=True)
        ):
            raise ValueError("results() takes the output of the latest generate call that used this object")
        replies, notes = [], [*self._mismatches, *self._notes()]
        for index, (tokens, grammar) in enumerate(zip(rows, self.grammars, strict=True)):
            for token in tokens[grammar.used :]:  # without the stopping criteria, the last one is still unseen
                grammar.advance(token)
            replies.append(self._reply(index, grammar, grammar.tokens[: len(tokens)]).after(notes))
        return replies

    def _notes(self) -> list[str]:
        """Returns what the gate could not do on this model."""
        if self.config.measures and self.backend.ungateable:
            return ungated_notes(self.backend)
        if not (self.config.steers and (note := self.backend.ungated_layers)):
            return []
        return [f"{note}, so each blind block was written from its image alone" if self.drafts_alone else note]

    def _reply(self, index: int, script: Script, tokens: list[int]) -> Reply:
        reply = read_reply(self.backend.vocabulary, tokens, self.row(index), script.notes)
        answer, notes, blocks = reply.answer, list(reply.notes), parse_blocks(reply.text)
        if not (is_whole := reply.text.endswith("</answer>")):
            answer = answer if blocks and blocks[-1].kind == "answer" else None
            notes.append("the reply was cut short; raise max_new_tokens")
        if self.config.taught and script.closed:
            notes.append(f"the model left {script.closed} of its blocks open, and code closed them")
        if (is_empty := is_copied(answer, blocks)) or repeats_instruction(blocks):
            answer = None if is_empty else answer
            notes.append(
                "the model copied the instructions into its reply instead of following them, as small models do; "
                "use the default method, pulse_measured, or teach it the format with `hf-pulse teach`"
            )
        return replace(reply, answer=answer, notes=notes).after(truncated=script.truncated or not is_whole)


def ungated_notes(backend: Backend) -> list[str]:
    """Returns the note that a measured answer gets on a model without the gate."""
    reason = backend.ungateable
    return [f"each image was checked alone, and the gate was not used: {reason}"] if reason else []


def runnable_config(backend: Backend, config: PulseFocusConfig) -> PulseFocusConfig:
    """Measured focus needs no gate, so it does without one on a model that has none."""
    return config.replace(gate_strength=0.0, blind=False) if config.measures and backend.ungateable else config


def require_attention(backend: Backend, config: PulseFocusConfig) -> None:
    if config.steers:
        backend.require_gating()
    if config.blind and not (config.sweep or config.measures) and backend.is_recurrent:
        raise ValueError(f"blind=True needs sweep=True on this model: {backend.ungated_layers}")
