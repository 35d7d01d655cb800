"""Looks for a model whose prefill cannot be shared, such as one that reads images through cross-attention."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ....models.prompting.prompts import Inputs
from ....models.rows import continued
from ..protocol import Subject, Written
from .looks import Look, Steps
from .showing import Shown


@dataclass
class Whole(Look):
    """`images` holds a `Shown` for each. Each check of each is a stock `generate` call of its own."""

    def _steps(self, text: str, numbers: Sequence[Subject]) -> Steps:
        rows = [self._prompt(text, number) for number in numbers]
        while True:
            tokens = yield torch.cat([self._generate(inputs, 1).logits[0] for inputs in rows])
            rows = [continued(inputs, [token]) for inputs, token in zip(rows, tokens, strict=True)]

    def write(self, question: str, numbers: Sequence[Subject], budget: int) -> list[Written]:
        """In one call for each image, where step by step the image would be encoded for every token."""
        text = self.backend.vocabulary.defuse(question) + self.backend.prompts.to_answer
        replies = (self._generate(self._prompt(text, number), budget).logits for number in numbers)
        return [self._greedy(_replayed(logits), 1, len(logits))[0] for logits in replies]

    def visual_tokens(self, number: int) -> torch.Tensor:
        raise ValueError("images cannot be compared on this model, whose visual tokens are out of reach")

    def _prompt(self, text: str, subject: Subject) -> Inputs:
        shown: Shown = self.images[subject]
        return shown.inputs(self.backend, text)

    def _generate(self, inputs: Inputs, budget: int) -> Any:
        return self.backend.model.generate(
            **inputs,
            max_new_tokens=budget,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            return_dict_in_generate=True,
            output_logits=True,
            pad_token_id=self.backend.padding,
        )


def _replayed(logits: Sequence[torch.Tensor]) -> Steps:
    for step in logits:  # noqa: UP028 (a tuple cannot be sent the tokens)
        yield step
