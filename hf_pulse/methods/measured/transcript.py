"""A measured reply: the plan, a focus block for each image's measurements, the summary and the answer."""

import sys
from collections.abc import Sequence

from ...generation.decoding.script import TAGS, Part, Script, Section, Steps
from ...generation.focus.config import PulseFocusConfig
from ...measuring.query.outcome import MeasuredAnswer, by_relevance
from ...models.prompting.vocabulary import CLOSE_THINKING, Vocabulary

_OPEN, _END, _CLOSE_FOCUS = "<plan>", "END</plan>\nSummary:", "</focus>\n<plan>"
_OPEN_ANSWER, _CLOSE_ANSWER = "\n<answer>", "</answer>"
_CLOSING: tuple[Part, ...] = (("</focus>", ()), (_CLOSE_FOCUS.removeprefix("</focus>"), None))
_PROSE = Section((), (*TAGS, "</"))


def room_in(vocabulary: Vocabulary, budget: int | None, thinking: bool) -> int:
    """The tokens left beside the tags that every reply has."""
    tags = [_OPEN, _END, _OPEN_ANSWER, _CLOSE_ANSWER, *([CLOSE_THINKING] if thinking else [])]
    least = sum(len(vocabulary.spell(text)) for text in tags)
    if budget is not None and budget <= least:
        raise ValueError(f"max_new_tokens={budget} is too few: the shortest well-formed reply takes {least + 1}")
    return sys.maxsize if budget is None else budget - least


class Transcript(Script):
    """Only the "answer" operator leaves the model any token to choose. `numbers` are the images that may be named.

    What does not fit the budget is left out: first focus blocks, then the plan, then the summary.
    """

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
        self._config, self._outcome, self._finding = config, outcome, outcome.finding
        self._room = room_in(vocabulary, budget, thinking)
        self._run(self._reply(numbers, thinking))

    def _reply(self, numbers: Sequence[int], thinking: bool) -> Steps[None]:
        answer = self._answer_text(self._finding.answer)
        for_model = 0 if self._outcome.is_computed else min(self._room * 3 // 4, self._wanted_by_model())
        self._room -= for_model
        summary = self._if_it_fits(f" {self._finding.summary}", "summary")
        plan = self._if_it_fits(f"{self._outcome.planned.plan or 'None.'} ", "plan")
        blocks = self._blocks(numbers)
        parts: list[Part] = [(text, None) for text in (CLOSE_THINKING if thinking else "", _OPEN, plan)]
        for number, text in sorted(blocks.items()):
            parts += [(_opening([number]), (number,)), (text, None), *_CLOSING]
        if not self._outcome.is_computed:
            self._room += for_model
            parts, answer = yield from self._answer_in_view(parts)
        ending = (_END, summary, _OPEN_ANSWER, answer, _CLOSE_ANSWER)
        yield from self._write_parts(*parts, *((text, None) for text in ending))

    def _answer_text(self, answer: str) -> str:
        text = whole = self._spellable(answer)
        while (excess := self._cost(text) - self._room) > 0:
            text = "".join(self.vocabulary.texts(self.vocabulary.spell(text)[:-excess])).rstrip("\ufffd")
        if text != whole:
            self.notes.append("the text holds only the start of the answer, for want of tokens")
        self._room -= self._cost(text)
        return text

    def _if_it_fits(self, text: str, name: str) -> str:
        if (cost := self._cost(text := self._spellable(text))) > self._room:
            self.notes.append(f"the text leaves out the {name}, for want of tokens")
            return ""
        self._room -= cost
        return text

    def _blocks(self, numbers: Sequence[int]) -> dict[int, str]:
        blocks = {}
        for number in by_relevance(self._outcome, numbers)[: self._config.max_cycles]:
            taken = self._outcome.taken[number].items()
            text = self._spellable("\n".join(f"{question} {measured.shown}" for question, measured in taken))
            if (cost := self._block_cost((number,), text)) > self._room:
                break
            blocks[number], self._room = text, self._room - cost
        if len(blocks) < (measured := sum(map(bool, self._outcome.taken.values()))):
            self.notes.append(
                f"{measured} images were measured, and the text shows {len(blocks)}; all are in the evidence"
            )
        return blocks

    def _block_cost(self, images: Sequence[int], text: str) -> int:
        return self._cost(_opening(images) + text) + self._cost(_CLOSE_FOCUS)

    def _wanted_by_model(self) -> int:
        lead_in, options = self._prompt_in_view()
        words = self._choice_cost(options) + 1 if options else 2 * (self._config.answer_budget or sys.maxsize)
        return self._block_cost(self._finding.images or (), lead_in) + words

    def _choice_cost(self, options: dict[str, str]) -> int:
        """Of picking in the focus block, and of copying the pick as the answer."""
        if self._outcome.asked.several:
            return 2 * sum(self._cost(f", {letter}") for letter in options) + self._cost(".")
        return self._cost(*options.values()) + 1

    def _prompt_in_view(self) -> tuple[str, dict[str, str]]:
        """A blind block cannot see the question, so it repeats it."""
        asked = self._outcome.asked.with_files_numbered()
        options = {letter: self._spellable(f" {text} ({letter})") for letter, text in asked.choices.items()}
        listed = "".join(f"\n{letter}. {text}" for letter, text in asked.choices.items() if asked.several)
        return self._spellable(f"Question: {asked.question}{listed}\nAnswer:"), options

    def _answer_in_view(self, before: list[Part]) -> Steps[tuple[list[Part], str]]:
        """One focus block on the images that fit, whose words are then copied as the answer.

        Returns what is left to write of the blocks, and the answer.
        """
        images, (lead_in, options) = tuple(self._finding.images or ()), self._prompt_in_view()
        self._room -= self._block_cost(images, lead_in)
        if self._room < (self._choice_cost(options) if options else 2):
            self.notes.append("max_new_tokens left the model no room to answer")
            self.truncated = True
            return before, ""
        yield from self._write_parts(*before, (_opening(images), images), (lead_in, None))
        start = self.used
        if self._outcome.asked.several:
            answer = "".join(sorted((yield from self._several(" ", list(options), "."))))
        elif options:
            answer = list(options)[(yield from self._choose(list(options.values())))]
        else:
            yield from self._limited(_PROSE, self._room // 2, self._config.answer_budget or None, required=True)
            answer = "".join(self.vocabulary.texts(self.tokens[start:])).strip()
        self._room -= self.used - start
        return list(_CLOSING), self._answer_text(answer)

    def _spellable(self, text: str) -> str:
        quoted = self._quote(text)
        return "".join(character if self.vocabulary.can_spell(character) else "?" for character in quoted)


def _opening(images: Sequence[int]) -> str:
    names = ",".join(f"I{number}" for number in images)
    return f"Next focus: {names}</plan>\n<focus:{names}>"
