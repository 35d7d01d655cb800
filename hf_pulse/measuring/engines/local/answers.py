"""Reading yes or no, a count or a line of text from the tokens that a model expects next.

Each kind of answer is a generator for one subject. It yields the token to go on with, is sent the model's next
prediction, and returns the value. So a value never depends on the rest of its batch.
"""

import math
import re
from collections.abc import Callable, Collection, Generator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from ....models.backend import Backend
from ....models.devices.transfers import send
from ....models.prompting.vocabulary import CLOSE_THINKING
from ..protocol import Subject, Written
from .batches import Batch

_THINK = "<think>"
_MOST_MARKS = 2
_PLAINEST = "Is there anything here?"
T = TypeVar("T")


class Prediction(NamedTuple):
    """Holds the likeliest next token and its probability, and the log-probability of each token that was asked for."""

    token: int
    chance: float
    scores: dict[int, float]

    def score(self, tokens: Collection[int]) -> float:
        return float(np.logaddexp.reduce([self.scores[token] for token in tokens]))


Answer = Generator[int, Prediction, T]


def checks(backend: Backend, question: str, batch: Batch, subjects: Sequence[Subject]) -> list[float]:
    """Returns the logit of Yes less that of No. A mark that comes first, as for bold text, is passed over."""
    spell = backend.vocabulary.spell
    yes, no = ({spell(one)[0] for form in (word, word.lower()) for one in (form, f" {form}")} for word in ("Yes", "No"))
    yes, no = yes - no, no - yes

    def verdict(first: Prediction) -> Answer[tuple[float, int | None]]:
        """Returns the logit, and the token that the model writes if it gives no verdict."""
        # An untrained model, which is sure of no token, does not count as writing something else.
        if math.exp(first.score(yes | no)) < 1e-3 and first.chance > 0.5:
            latest = first
            for _ in range(_MOST_MARKS):
                if math.exp((latest := (yield latest.token)).score(yes | no)) > 0.5:
                    return latest.score(yes) - latest.score(no), None
            return first.score(yes) - first.score(no), first.token
        return first.score(yes) - first.score(no), None

    verdicts = _answers(backend, f"{question} Answer yes or no.", batch, subjects, verdict, yes | no)
    # One odd reply must not end a run, but a model that never says yes or no has to be refused.
    if len(others := [token for _, token in verdicts if token is not None]) == len(verdicts):
        if question == _PLAINEST:
            raise ValueError(
                f"this model answers a check with {backend.vocabulary.pieces[others[0]]!r}, and not with yes or no: "
                "use an instruction-tuned model, or the method direct"
            )
        checks(backend, _PLAINEST, batch, subjects[:1])
    return [logit for logit, _ in verdicts]


def counts(backend: Backend, question: str, batch: Batch, subjects: Sequence[Subject]) -> list[dict[int, float]]:
    """Returns the probability of each count. Only the likeliest first token is followed to a second digit."""
    # A template that ends in a colon leaves a space to write, which some tokenizers join to the digit.
    vocabulary, space = backend.vocabulary, "" if backend.prompts.to_answer[-1:].isspace() else " "
    spelt, pieces = [vocabulary.spell(f"{space}{digit}") for digit in range(10)], vocabulary.pieces
    lead_in = spelt[0][:-1] if len({tokens[:-1] for tokens in spelt}) == 1 else ()
    numbers = {digit: tokens[-1] for digit, tokens in enumerate(spelt)}
    longer = [token for tokens in spelt[1:] for token in vocabulary.starting_with(pieces[tokens[-1]])]
    numbers |= {int(pieces[one]): one for one in longer if re.fullmatch(" ?[0-9]{2,3}", pieces[one])}  # as in Llama 3
    digits = [vocabulary.spell(str(digit))[-1] for digit in range(10)]

    def count(first: Prediction) -> Answer[dict[int, float]]:
        for token in lead_in:
            first = yield token
        total = first.score(numbers.values())
        odds = {number: math.exp(first.scores[token] - total) for number, token in numbers.items()}
        odds = {number: share for number, share in odds.items() if number < 10 or share > 1e-4}
        if tens := max(odds, key=odds.__getitem__):
            second = yield numbers[tens]
            for number, token in enumerate(digits, 10 * tens):
                odds[number] = odds.get(number, 0.0) + odds[tens] * math.exp(second.scores[token])
            odds[tens] *= max(0.0, 1 - math.exp(second.score(digits)))
        return odds

    return _answers(backend, f"{question} Answer with a number.", batch, subjects, count, {*numbers.values(), *digits})


def lines(backend: Backend, question: str, budget: int, batch: Batch, subjects: Sequence[Subject]) -> list[Written]:
    """Returns the first line of each greedy reply."""
    vocabulary, ends = backend.vocabulary, backend.vocabulary.special.union(backend.end_tokens)

    def line(first: Prediction) -> Answer[Written]:
        reply = [first]
        while True:
            pieces = vocabulary.texts([one.token for one in reply])
            if (ended := reply[-1].token in ends or "\n" in "".join(pieces).lstrip()) or len(reply) >= budget:
                break
            reply.append((yield reply[-1].token))
        digits = [one.chance for piece, one in zip(pieces, reply, strict=True) if any(map(str.isdigit, piece))]
        words = [one.chance for piece, one in zip(pieces, reply, strict=True) if piece.strip()]
        text = "".join(pieces).strip().partition("\n")[0].strip()
        return Written(text.removesuffix("."), math.prod(digits or words[:1], start=1.0), ended)

    return _answers(backend, question, batch, subjects, line, (), budget)


def _answers(
    backend: Backend,
    question: str,
    batch: Batch,
    subjects: Sequence[Subject],
    answer: Callable[[Prediction], Answer[T]],
    scored: Collection[int],
    budget: int = 1,
) -> list[T]:
    """Where the model sets out to think, it is asked again with its thinking opened and closed for it."""
    text, think = backend.vocabulary.defuse(question) + backend.prompts.to_answer, backend.prompts.tokens(_THINK)[0]
    values, left = dict[Subject, T](), subjects
    for ending in ("", _THINK + CLOSE_THINKING):
        steps = batch.steps(text + ending, left, budget)
        running = {
            place: answer(first)
            for place, first in enumerate(_predictions(backend, next(steps), scored))
            if ending or first.token != think or first.chance <= 0.5
        }
        latest: dict[int, Prediction | None] = dict.fromkeys(running)
        while latest:
            tokens = {}
            for place, prediction in latest.items():
                try:
                    tokens[place] = running[place].send(prediction)  # type: ignore[arg-type]
                except StopIteration as end:
                    values[left[place]] = end.value
            latest = dict(zip(tokens, _predictions(backend, steps.send(tokens), scored), strict=True)) if tokens else {}
        if not (left := [subject for subject in left if subject not in values]):
            break
    return [values[subject] for subject in subjects]


def _predictions(backend: Backend, logits: torch.Tensor, scored: Collection[int]) -> list[Prediction]:
    """One read from the device serves every row."""
    scores = logits[:, : len(backend.vocabulary.pieces)].float().log_softmax(-1)
    best, tokens = scores.max(-1, keepdim=True)
    rows = torch.cat([tokens, best.exp(), scores[:, send(list(scored), scores.device)]], 1).tolist()
    return [Prediction(int(token), chance, dict(zip(scored, rest, strict=True))) for token, chance, *rest in rows]
