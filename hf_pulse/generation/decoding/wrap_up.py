"""Giving a free-form reply the same chance to answer that the plan-and-focus format gives."""

from collections.abc import Sequence

import torch
from transformers import LogitsProcessor

from ...inputs.answers.extraction import extract_answer, stated_answer
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import by_position
from ...models.prompting.vocabulary import CLOSE_THINKING, THINK_END, Vocabulary
from .constraints import Constraints
from .follower import Follower
from .script import Rule, Script, Steps

_OPENING = "\n<answer>"
_FREE_ANSWER = 16


class StockReply(Script):
    """Allows whatever the model writes."""

    def __init__(self, vocabulary: Vocabulary, end_tokens: Sequence[int]) -> None:
        super().__init__(vocabulary, end_tokens)
        self._run(self._anything())


class FreeReply(Script):
    """Allows any text. If it ends or nears its budget with no usable answer, the model is made to give one."""

    def __init__(
        self, vocabulary: Vocabulary, end_tokens: Sequence[int], asked: TextQuestion, budget: int, thinking: bool
    ) -> None:
        super().__init__(vocabulary, end_tokens)
        self._asked, self._budget, self._thinking = asked, budget, thinking
        self._run(self._reply())

    def _reply(self) -> Steps[None]:
        needed = self._answer_cost(_OPENING, self._asked)
        if self._thinking:
            needed += self._cost(CLOSE_THINKING)
        if needed * (1 if self._thinking else 2) <= self._budget:  # a smaller budget is the model's alone
            spare = 0 if self._asked.choices else min(_FREE_ANSWER, (self._budget - needed) // 4)
            watching, ended = Rule(endings=frozenset(self.end_tokens)), False
            while not ended and self.used < self._budget - needed - spare:
                ended = (token := (yield watching)) is None
                if token in self.end_tokens:  # sampled, though it was not the first choice
                    return
            yield from self._wrap_up(ended)
        yield from self._anything()

    def _wrap_up(self, ended: bool) -> Steps[None]:
        text = "".join(self.vocabulary.texts(self.tokens))
        if self._thinking and THINK_END not in text:
            yield from self._write(CLOSE_THINKING)
        else:
            # Text that was cut off may name an option in passing, or stop inside a number.
            finished = text.rpartition(THINK_END)[2].rpartition("</answer>")[0]
            choices, several = by_position(self._asked.choices), self._asked.several
            answer = extract_answer(text, choices, several) if ended else stated_answer(finished, choices, several)
            if answer is not None and (not choices or set(answer) <= set(self._asked.choices)):
                return
        self.truncated = not ended
        cause = "ended" if ended else "reached max_new_tokens"
        self.notes.append(f"the reply {cause} without a usable answer, so the model was asked for one")
        room = self._budget - self.used - self._answer_cost(_OPENING, self._asked) + 1
        yield from self._answer(_OPENING, self._asked, room, 4 * _FREE_ANSWER)
        yield Rule(only=self.end_tokens[:1])


class WrapUp(LogitsProcessor):
    """Runs one `FreeReply` for each row of one generation."""

    def __init__(self, scripts: Sequence[FreeReply], prompt_length: int) -> None:
        complaint = "beam search and assisted decoding are not supported here: use greedy decoding or sampling"
        self._scripts, self._follower = scripts, Follower(scripts, prompt_length, complaint)
        self._constraints = Constraints()

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return self._constraints(self._scripts, scores, self._follower.read(input_ids, scores))
