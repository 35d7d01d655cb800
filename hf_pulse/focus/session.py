"""What the two ways of decoding PulseFocus share: the prompt's layout, a grammar for each row, and the gate."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from ..attention.gate import Gate, View
from ..attention.hook import copies_of
from ..choices import by_position, letters_for
from ..compat import misplaces_copies
from ..decoding.script import Script
from ..decoding.vocabulary import vocabulary_of
from ..families.spans import Spans, image_map
from ..models import end_tokens, require_gated_attention, require_prompt, require_softmax_layers, unwrap
from ..questions.asked import Asked
from ..result import Result, generated_rows, read_reply
from .blind import question_tokens
from .config import PulseFocusConfig
from .conversation import turns_of
from .grammar import Grammar
from .prompt import is_copied, without_instruction

Choices = Sequence[str] | Sequence[Sequence[str] | None] | None


class Session:
    """One prompt batch. `start` begins a generation on it, any number of times.

    known: each row's question, where the caller has it. Otherwise it is read from the tokens.
    is_decided: whether every token of the latest generation was decided at its start.
    """

    def __init__(
        self,
        model: Any,
        processor: Any,
        inputs: Mapping[str, Any],
        config: PulseFocusConfig | None,
        choices: Choices = None,
        spans: Spans | None = None,
        known: Sequence[Asked] = (),
    ) -> None:
        self.model, self.config = unwrap(model), PulseFocusConfig() if config is None else config
        if not isinstance(self.config, PulseFocusConfig):
            raise TypeError(f"config must be a PulseFocusConfig, got {type(config).__name__}")
        self.prompt = require_prompt(self.model, inputs)
        self.check_attention()
        self.vocabulary = vocabulary_of(processor.tokenizer)
        self.end_tokens = end_tokens(self.model, processor.tokenizer)
        self._images = image_map(self.model.config, processor, inputs, spans)
        mask = inputs.get("attention_mask", torch.ones_like(self.prompt))
        self._question = question_tokens(processor, self.prompt, mask, self._images) if self.config.blind else None
        self._thinking = [self.vocabulary.opens_thinking(row) for row in self.prompt[:, -16:].tolist()]
        sources = getattr(inputs, "image_sources", None) or [()] * len(self.prompt)
        self.rows = list(known) or [
            self._read_row(processor, row, mask[row].bool().cpu(), options, sources[row])
            for row, options in enumerate(_by_row(choices, len(self.prompt)))
        ]
        self.grammars: list[Script] = []
        self.is_decided = False
        self._copies, self._misplaces_copies = 1, misplaces_copies(self.model, inputs)

    def _read_row(self, processor: Any, row: int, real: torch.Tensor, options: Any, sources: Sequence[Any]) -> Asked:
        owners = self._images[row, real].tolist()
        choices = dict(zip(letters_for(options), map(str, options or ()), strict=True))
        asked = Asked(range(1, max(owners) + 1), choices, sources=sources or [None] * max(owners))
        if not (self.config.recall or self.config.measures):
            return asked
        earlier, question = turns_of(processor, self.prompt[row].cpu()[real].tolist(), owners)
        return asked._replace(question=without_instruction(question), earlier=earlier)

    def check_attention(self) -> None:
        require_softmax_layers(self.model)
        if self.config.steers:
            require_gated_attention(self.model)

    def check_budget(self, budget: int | None) -> None:
        self.start(self.prompt, budget)

    def start(self, input_ids: torch.Tensor, budget: int | None, keywords: Mapping[str, Any] | None = None) -> None:
        """`keywords` are those that `generate` has for the model, where they are known."""
        self._copies = copies_of(self.prompt, input_ids)
        if not self._copies:
            raise ValueError("the inputs given to generate differ from those that this object was made with")
        if self._copies > 1 and self._misplaces_copies:
            raise ValueError(
                "with num_return_sequences or beam search, this transformers mixes up the images: "
                "use num_beams=1, and repeat the chat for more replies"
            )
        self.check_attention()
        self._budget = budget
        self._prepare(keywords or {})
        self.grammars = [self._script(row) for row in range(len(input_ids))]
        images, question = (
            None if layout is None else layout.repeat_interleave(self._copies, 0).to(self.model.device)
            for layout in (self._images, self._question)
        )
        assert images is not None
        self.gate = Gate(images, self.config.gate_strength, question, self.model.dtype)

    def row(self, index: int) -> Asked:
        return self.rows[index // self._copies]

    def new_grammar(self, index: int, only: int | None = None) -> Grammar:
        row, thinking = self.row(index), self._thinks(index)
        return Grammar(self.vocabulary, self.end_tokens, self.config, row, self._budget, thinking, only)

    def _thinks(self, index: int) -> bool:
        return self._thinking[index // self._copies]

    def _prepare(self, keywords: Mapping[str, Any]) -> None:
        """Whatever has to be known before the first token."""

    def _script(self, index: int) -> Script:
        return self.new_grammar(index)

    def advance(self, tokens: torch.Tensor) -> None:
        for grammar, token in zip(self.grammars, tokens.tolist(), strict=True):
            grammar.advance(token)

    def done(self, device: torch.device) -> torch.Tensor:
        return torch.tensor([grammar.done for grammar in self.grammars], device=device)

    def views(self) -> list[View]:
        """What each row's latest token looks at, with images counted as they stand in the prompt."""
        return [
            View(tuple(self.row(index).numbers.index(number) + 1 for number in grammar.focus), grammar.since)
            for index, grammar in enumerate(self.grammars)
        ]

    def results(self, output: Any) -> list[Result]:
        rows = generated_rows(output, self.prompt.shape[1])
        if len(rows) != len(self.grammars) or any(
            tokens[: grammar.used] != grammar.tokens[: len(tokens)]
            for tokens, grammar in zip(rows, self.grammars, strict=True)
        ):
            raise ValueError("results() takes the output of the latest generate call that used this object")
        results = []
        for index, (tokens, grammar) in enumerate(zip(rows, self.grammars, strict=True)):
            for token in tokens[grammar.used :]:  # without the stopping criteria, the last one is still unseen
                grammar.advance(token)
            results.append(self._result(index, grammar, grammar.tokens[: len(tokens)]))
            results[-1].sources = list(self.row(index).sources)
        return results

    def _result(self, index: int, script: Script, tokens: list[int]) -> Result:
        result = read_reply(self.vocabulary, tokens, by_position(self.row(index).choices), script.notes)
        if not result.text.endswith("</answer>"):
            result.answer = result.answer if result.blocks and result.blocks[-1].kind == "answer" else None
            result.notes.append("the reply was cut short; give max_new_tokens to the logits processor too")
        if is_copied(result.answer, result.blocks):
            result.answer = None
            result.notes.append("the model copied the instructions instead of answering; use pulse_measured")
        return result


def _by_row(choices: Any, rows: int) -> list[Any]:
    if choices is None or all(isinstance(choice, str | int | float) for choice in choices):
        return [choices] * rows
    if len(choices) != rows:
        raise ValueError(
            f"choices must be one list of texts, or one for each of the {rows} rows; got {len(choices)} lists"
        )
    return list(choices)
