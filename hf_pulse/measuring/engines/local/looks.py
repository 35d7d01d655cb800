"""Putting one question to several images whose prefill is done, and reading the model's answer for each."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from ....generation.attention.gate import Gate
from ....models.backend import Backend
from ....models.devices.transfers import send
from ....models.kv import whole_values
from ....models.passes.branches import branch
from ....models.passes.stepper import Stepper, together
from ....models.prompting.vocabulary import CLOSE_THINKING
from ..protocol import Subject, Written
from .scores import number_tokens, verdicts

# Yields next-token logits, [images, vocabulary], and is sent one token for each image.
Steps = Generator[torch.Tensor, list[int], None]
_THINK = "<think>"
_MOST_MARKS = 2
_PLAINEST = "Is there anything here?"


class Prefilled(NamedTuple):
    """A stepper of one row that is never stepped itself, and that row's image map, [length]."""

    stepper: Stepper
    owners: torch.Tensor


@dataclass
class Look(ABC):
    """Some subjects that questions can be put to."""

    backend: Backend
    images: Mapping[Any, Any]

    @abstractmethod
    def _steps(self, text: str, subjects: Sequence[Subject]) -> Steps: ...

    @abstractmethod
    def visual_tokens(self, number: int) -> torch.Tensor:
        """[tokens, width]: the image's attention values at half depth, centred and of length 1."""

    def _ask(self, question: str, subjects: Sequence[Subject]) -> Steps:
        """A model that sets out to think is asked again, with its thinking opened and closed for it."""
        prompts = self.backend.prompts
        text = self.backend.vocabulary.defuse(question) + prompts.to_answer
        logits = next(steps := self._steps(text, subjects))
        if (logits.softmax(-1)[:, prompts.tokens(_THINK)[0]] > 0.5).any():
            logits = next(steps := self._steps(text + _THINK + CLOSE_THINKING, subjects))
        while True:
            logits = steps.send((yield logits))

    def yes_against_no(self, question: str, subjects: Sequence[Subject]) -> list[float]:
        """The logit of Yes less that of No. A mark that the model puts first, as for bold text, is passed over."""
        steps, vocabulary = self._ask(f"{question} Answer yes or no.", subjects), self.backend.vocabulary
        rows = first = verdicts(vocabulary, next(steps))
        found = {at: row.logit for at, row in enumerate(rows) if not row.is_other}
        for _ in range(_MOST_MARKS):
            if len(found) < len(rows):
                rows = verdicts(vocabulary, steps.send([row.likeliest for row in rows]))
                found = {at: row.logit for at, row in enumerate(rows) if row.mass > 0.5} | found
        if not found and question == _PLAINEST:
            raise ValueError(
                f"this model answers a check with {vocabulary.pieces[first[0].likeliest]!r}, and not with yes or no: "
                "use an instruction-tuned model, or the method direct"
            )
        if not found:  # one odd reply must not end a run, but a model that never says yes or no has to be refused
            self.yes_against_no(_PLAINEST, subjects[:1])
        return [found.get(at, row.logit) for at, row in enumerate(first)]

    def counts(self, question: str, subjects: Sequence[Subject]) -> list[dict[int, float]]:
        """The probability of each count. Only the likeliest first token is followed to a second digit."""
        # A template that ends in a colon leaves a space to write, which some tokenizers join to the digit.
        vocabulary, space = self.backend.vocabulary, "" if self.backend.prompts.to_answer[-1:].isspace() else " "
        spelt = [vocabulary.spell(f"{space}{digit}") for digit in range(10)]
        steps = self._ask(f"{question} Answer with a number.", subjects)
        logits = next(steps)
        for token in spelt[0][:-1] if len({tokens[:-1] for tokens in spelt}) == 1 else ():
            logits = steps.send([token] * len(subjects))
        tokens = number_tokens(vocabulary, [tokens[-1] for tokens in spelt])
        first = [dict(zip(tokens, row, strict=True)) for row in logits[:, list(tokens.values())].softmax(-1).tolist()]
        leading = [max(odds, key=odds.__getitem__) for odds in first]
        digits = [vocabulary.spell(str(digit))[-1] for digit in range(10)]
        second = steps.send([tokens[number] for number in leading]).softmax(-1)[:, digits]
        found = [{count: share for count, share in odds.items() if count < 10 or share > 1e-4} for odds in first]
        for odds, tens, units in zip(found, leading, second.tolist(), strict=True):
            if tens:
                for count, chance in enumerate(units, 10 * tens):
                    odds[count] = odds.get(count, 0.0) + odds[tens] * chance
                odds[tens] *= max(0.0, 1 - sum(units))
        return found

    def write(self, question: str, subjects: Sequence[Subject], budget: int) -> list[Written]:
        """The first line of each greedy reply."""
        return self._greedy(self._ask(question, subjects), len(subjects), budget)

    def _greedy(self, steps: Steps, rows: int, budget: int) -> list[Written]:
        vocabulary, ends = self.backend.vocabulary, self.backend.end_tokens
        replies = [list[tuple[int, float]]() for _ in range(rows)]
        logits, running = next(steps), set(range(rows))
        for step in range(1, budget + 1):
            chances, best = torch.stack(logits[:, : len(vocabulary.pieces)].softmax(-1).max(-1)).tolist()
            tokens = list(map(int, best))
            for row in list(running):
                token = tokens[row]
                replies[row].append((token, chances[row]))
                text = "".join(vocabulary.texts([token for token, _ in replies[row]]))
                if token in ends or token in vocabulary.special or "\n" in text.lstrip():
                    running.remove(row)
            if not running or step == budget:
                break
            filler = vocabulary.spell("\n")[0]  # a finished row must not be fed a control token, such as an image's
            logits = steps.send([token if row in running else filler for row, token in enumerate(tokens)])
        return [self._written(reply, row not in running) for row, reply in enumerate(replies)]

    def _written(self, reply: Sequence[tuple[int, float]], ended: bool) -> Written:
        pieces = list(zip(self.backend.vocabulary.texts([token for token, _ in reply]), reply, strict=True))
        digits = [chance for piece, (_, chance) in pieces if any(map(str.isdigit, piece))]
        words = [chance for piece, (_, chance) in pieces if piece.strip()]
        text = "".join(piece for piece, _ in pieces).strip().partition("\n")[0].strip()
        return Written(text.removesuffix("."), float(torch.tensor(digits or words[:1]).prod()), ended)


class _AfterPrefill(Look):
    """`images` holds a `Prefilled` for each."""

    @abstractmethod
    def _owner(self, number: Subject) -> int:
        """The image's value in its image map."""

    def _tokens(self, text: str, number: Subject) -> list[int]:
        tokens = self.backend.prompts.tokens(text)
        self.backend.require_fit(self.images[number].stepper.length + len(tokens))
        return tokens

    def visual_tokens(self, number: int) -> torch.Tensor:
        stepper, owners = self.images[number]
        if not (layers := whole_values(stepper.cache, stepper.length)):
            raise ValueError("images cannot be compared on this model: none of its layers keeps every token")
        values = layers[len(layers) // 2][0].transpose(0, 1).flatten(1).float()
        values = values[(owners == self._owner(number)).to(values.device)]
        return torch.nn.functional.normalize(values - values.mean(0))


class Apart(_AfterPrefill):
    """Each image has a prefill of its own, so the model answers exactly as if it had been shown that image alone."""

    def _steps(self, text: str, subjects: Sequence[Subject]) -> Steps:
        stepper = together([self.images[number].stepper.row(0) for number in subjects])
        rows = [self._tokens(text, number) for number in subjects]
        while True:
            rows = [[token] for token in (yield stepper.step(send(rows, self.backend.device))[:, -1].float())]

    def _owner(self, number: Subject) -> int:
        return 1


@dataclass
class Shared(_AfterPrefill):
    """The images have one prefill. A question names its image, and the gate damps the others."""

    gate: Gate

    def _steps(self, text: str, subjects: Sequence[Subject]) -> Steps:
        views = torch.stack([self.gate.prompt_bias(0, [self._owner(number)]) for number in subjects])
        branches = branch(self.images[subjects[0]].stepper, views[None])
        feeds = [self._tokens(f"Look at image {self._owner(number)}. {text}", number) for number in subjects]
        while True:
            with self.backend.gating():
                logits = branches.step({(0, index): tokens for index, tokens in enumerate(feeds)})
            feeds = [[token] for token in (yield logits)]

    def _owner(self, number: Subject) -> int:
        return list(self.images).index(number) + 1
