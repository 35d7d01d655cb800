"""A measured reply as tokens, for `generate` and for a trace."""

import sys
from collections.abc import Sequence

from ...generation.decoding.script import TAGS as FORBIDDEN
from ...generation.decoding.script import Script, Section, Steps
from ...generation.focus.config import PulseFocusConfig
from ...measuring.running.answer import MeasuredAnswer
from ...models.prompting.vocabulary import CLOSE_THINKING, Vocabulary
from .layout import CLOSING, TAGS, Layout, Part, focus_on

_PROSE = Section((), (*FORBIDDEN, "</"))


def room_in(vocabulary: Vocabulary, budget: int | None, thinking: bool) -> int:
    """The tokens left beside the tags that every reply has."""
    least = sum(len(vocabulary.spell(text)) for text in (*TAGS, *([CLOSE_THINKING] if thinking else [])))
    if budget is not None and budget <= least:
        raise ValueError(f"max_new_tokens={budget} is too few: the shortest well-formed reply takes {least + 1}")
    return sys.maxsize if budget is None else budget - least


class SpeltLayout(Layout):
    """A layout in one model's tokens."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        outcome: MeasuredAnswer,
        numbers: Sequence[int],
        most_blocks: int | None,
        room: int,
    ) -> None:
        self._vocabulary = vocabulary
        super().__init__(outcome, numbers, most_blocks, room)

    @property
    def tokens(self) -> list[int]:
        spell = self._vocabulary.spell
        return min(list(spell(self.text)), [token for part in self.parts for token in spell(part)], key=len)

    def cost(self, text: str) -> int:
        return len(self._vocabulary.spell(text))

    def quoted(self, text: str) -> str:
        return _spellable(self._vocabulary, super().quoted(text))

    def fitted_answer(self, answer: str) -> str:
        text = whole = self.quoted(answer)
        while (excess := self.cost(text) - self.room) > 0:
            text = "".join(self._vocabulary.texts(self._vocabulary.spell(text)[:-excess])).rstrip("\ufffd")
        if text != whole:
            self.notes.append("the text holds only the start of the answer, for want of tokens")
        self.room -= self.cost(text)
        return text


class Transcript(Script):
    """Only the "answer" operator leaves the model any token to choose. `numbers` are the images that may be named."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        end_tokens: Sequence[int],
        config: PulseFocusConfig,
        outcome: MeasuredAnswer,
        numbers: Sequence[int],
        budget: int | None,
        thinking: bool,
    ) -> None:
        super().__init__(vocabulary, end_tokens)
        assert outcome.finding is not None
        self._config, self._outcome, self._images = config, outcome, tuple(outcome.finding.images or ())
        room = room_in(vocabulary, budget, thinking)
        for_model = 0 if outcome.is_computed else min(room * 3 // 4, self._wanted_by_model())
        self._layout = layout = SpeltLayout(vocabulary, outcome, numbers, config.max_cycles, room - for_model)
        layout.room += for_model
        self.notes += layout.notes
        layout.notes = self.notes
        self._run(self._reply(thinking))

    def _reply(self, thinking: bool) -> Steps[None]:
        parts, answer = [(CLOSE_THINKING if thinking else "", None), *self._layout.opening], self._layout.answer
        if not self._outcome.is_computed:
            parts, answer = yield from self._answer_in_view(parts)
        yield from self._write_parts(*parts, *self._layout.ending(answer))

    def _wanted_by_model(self) -> int:
        lead_in, options = self._prompt_in_view()
        words = self._choice_cost(options) + 1 if options else 2 * (self._config.answer_budget or sys.maxsize)
        return self._cost(focus_on(self._images) + lead_in) + self._cost("".join(tag for tag, _ in CLOSING)) + words

    def _choice_cost(self, options: dict[str, str]) -> int:
        """The tokens for picking in the focus block, and for copying the pick as the answer."""
        if self._outcome.asked.several:
            return 2 * sum(self._cost(f", {letter}") for letter in options) + self._cost(".")
        return self._cost(*options.values()) + 1

    def _prompt_in_view(self) -> tuple[str, dict[str, str]]:
        """A blind block cannot see the question, so it repeats it."""
        asked = self._outcome.asked.with_files_numbered()
        listed = "".join(f"\n{letter}. {text}" for letter, text in asked.choices.items() if asked.several)
        texts = [f"Question: {asked.question}{listed}\nAnswer:"]
        texts += [f" {text} ({letter})" for letter, text in asked.choices.items()]
        lead_in, *options = (_spellable(self.vocabulary, self._quote(text)) for text in texts)
        return lead_in, dict(zip(asked.choices, options, strict=True))

    def _answer_in_view(self, before: list[Part]) -> Steps[tuple[list[Part], str]]:
        """One focus block on the images that fit, whose words are then copied as the answer.

        Returns what is left to write of the blocks, and the answer.
        """
        layout, images, (lead_in, options) = self._layout, self._images, self._prompt_in_view()
        layout.room -= layout.block_cost(images, lead_in)
        if layout.room < (self._choice_cost(options) if options else 2):
            self.notes.append("max_new_tokens left the model no room to answer")
            self.truncated = True
            return before, ""
        yield from self._write_parts(*before, (focus_on(images), images), (lead_in, None))
        start = self.used
        if self._outcome.asked.several:
            answer = "".join(sorted((yield from self._several(" ", list(options), "."))))
        elif options:
            answer = list(options)[(yield from self._choose(list(options.values())))]
        else:
            yield from self._limited(_PROSE, layout.room // 2, self._config.answer_budget or None, required=True)
            answer = "".join(self.vocabulary.texts(self.tokens[start:])).strip()
        layout.room -= self.used - start
        return list(CLOSING), layout.fitted_answer(answer)


def _spellable(vocabulary: Vocabulary, text: str) -> str:
    return "".join(character if vocabulary.can_spell(character) else "?" for character in vocabulary.defuse(text))
