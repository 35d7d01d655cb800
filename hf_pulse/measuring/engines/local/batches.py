"""Subjects that the model has been shown, and that a text can now be put to all at once."""

from collections import defaultdict
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from transformers.generation import GenerateDecoderOnlyOutput

from ....models.backend import Backend
from ....models.devices.transfers import moved, send
from ....models.passes.generating import GREEDY, generate
from ....models.passes.kv import whole_values
from ....models.passes.stepper import Stepper, join_steppers
from ....models.rows import continued
from ..protocol import Subject
from .prompts import Opening

# It yields next-token logits, [rows, vocabulary]. It is sent a token for each row that goes on, by the row's place
# among the subjects, and yields the logits of those rows alone.
Steps = Generator[torch.Tensor, Mapping[int, int], None]


class Batch(Protocol):
    def steps(self, text: str, subjects: Sequence[Subject], budget: int) -> Steps:
        """Continues each subject's prompt with `text`, and then with about `budget` tokens at most."""

    def visual_tokens(self, number: int) -> torch.Tensor:
        """Returns, as [tokens, width], the picture's attention values at half depth, centred and of length 1."""


class Prefill(NamedTuple):
    """Holds a subject's row in a stepper that is never stepped itself. `visual` is as in `Prompt`."""

    stepper: Stepper
    row: int
    visual: list[int]


@dataclass
class PrefilledBatch:
    """Each subject has a row of its own, so the model answers as if it had been shown that subject alone."""

    backend: Backend
    prefills: Mapping[Subject, Prefill]

    def steps(self, text: str, subjects: Sequence[Subject], budget: int) -> Steps:
        prefills, by_stepper = [self.prefills[one] for one in subjects], defaultdict[Stepper, list[int]](list)
        for place, prefill in enumerate(prefills):
            by_stepper[prefill.stepper].append(place)
        stepper = join_steppers([one.rows([prefills[at].row for at in places]) for one, places in by_stepper.items()])
        order = [place for places in by_stepper.values() for place in places]
        rows = [self.tokens_after(max(one.length for one in by_stepper), text)] * len(order)
        wanted = list(range(len(order)))
        while True:
            logits = stepper.step(send(rows, self.backend.device))[:, -1]
            tokens = yield logits[send(list(map(order.index, wanted)), logits.device)]
            wanted, rows = list(tokens), [[tokens.get(place, 0)] for place in order]
            stepper.retire([place in tokens for place in order])

    def tokens_after(self, length: int, text: str) -> list[int]:
        tokens = self.backend.prompts.tokens(text)
        self.backend.require_fit(length + len(tokens))
        return tokens

    def visual_tokens(self, number: int) -> torch.Tensor:
        stepper, row, visual = self.prefills[number]
        if not (layers := whole_values(stepper.cache, stepper.length)):
            raise ValueError("images cannot be compared on this model: none of its layers keeps every token")
        values = layers[len(layers) // 2][row].transpose(0, 1).flatten(1)
        values = values[send(visual, values.device)].float()
        return torch.nn.functional.normalize(values - values.mean(0))


@dataclass
class GeneratedBatch:
    """Serves a model whose prefill cannot be kept, such as one that reads images through cross-attention.

    Each question about each subject is a stock `generate` call, which is repeated if a token is not the likeliest.
    """

    backend: Backend
    openings: Mapping[Subject, Opening]

    def steps(self, text: str, subjects: Sequence[Subject], budget: int) -> Steps:
        rows = [self._alone(self.openings[subject], text, budget) for subject in subjects]
        logits = list(map(next, rows))
        while True:
            tokens = yield torch.cat(logits)
            logits = [rows[place].send(token) for place, token in tokens.items()]

    def visual_tokens(self, number: int) -> torch.Tensor:
        raise ValueError("images cannot be compared on this model, whose visual tokens are out of reach")

    def _alone(self, opening: Opening, text: str, budget: int) -> Generator[torch.Tensor, int, None]:
        inputs = moved(opening.tokenized(self.backend, text), self.backend.device)
        self.backend.require_fit(inputs["input_ids"].shape[1])
        options = {
            "max_new_tokens": budget,
            "repetition_penalty": 1.0,
            "return_dict_in_generate": True,
            "output_logits": True,
        }
        while True:
            output: GenerateDecoderOnlyOutput = generate(self.backend, inputs, **GREEDY | options)
            for logits, likeliest in zip(output.logits, output.sequences[0, -len(output.logits) :], strict=True):
                inputs = continued(inputs, [token := (yield logits)])
                if token != likeliest:
                    break
