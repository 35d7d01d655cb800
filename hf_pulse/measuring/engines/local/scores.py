"""Which tokens stand for yes, no and each number, and what a model's logits say of them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import torch

from ....models.prompting.vocabulary import Vocabulary


class Verdict(NamedTuple):
    """logit: that of Yes less that of No. mass: the probability of either. chance: that of the `likeliest` token."""

    logit: float
    mass: float
    chance: float
    likeliest: int

    @property
    def is_other(self) -> bool:
        """The model means to write something else. An untrained one, which means nothing, does not."""
        return self.mass < 1e-3 and self.chance > 0.5


def verdicts(vocabulary: Vocabulary, logits: torch.Tensor) -> list[Verdict]:
    """For each row of next-token logits, [rows, vocabulary]."""
    yes, no = (
        {vocabulary.spell(space + word)[0] for space in ("", " ") for word in (verdict, verdict.lower())}
        for verdict in ("Yes", "No")
    )
    scores = logits[:, : len(vocabulary.pieces)].log_softmax(-1)
    agrees, denies = (scores[:, sorted(tokens)].logsumexp(-1) for tokens in (yes - no, no - yes))
    columns = torch.stack([agrees - denies, agrees.exp() + denies.exp(), *scores.exp().max(-1)], 1)
    return [Verdict(logit, mass, chance, int(token)) for logit, mass, chance, token in columns.tolist()]


def number_tokens(vocabulary: Vocabulary, digits: Sequence[int]) -> dict[int, int]:
    """By value: the ten `digits`, and the tokens that are longer numbers, as Llama 3's go up to 999."""
    pieces = vocabulary.pieces
    longer = (token for digit in digits[1:] for token in vocabulary.starting_with(pieces[digit]))
    whole = {int(pieces[token]): token for token in longer if re.fullmatch(" ?[0-9]{2,3}", pieces[token])}
    return dict(enumerate(digits)) | whole
