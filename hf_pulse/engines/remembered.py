"""A look that answers from the cache where it can, and reaches the model only for the rest."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..versioning import __version__
from .looks import Look, Steps, Written
from .reuse import TENSORS, facts, recall_of

_MEASUREMENTS = facts("measurements")


@dataclass
class Remembered(Look):
    """Only the keys of `images` count. opened: a real look at some of them. frame: the text around a question."""

    digests: Mapping[int, str]
    opened: Callable[[Sequence[int]], Look]
    frame: tuple[str, str]

    def yes_against_no(self, question: str, numbers: Sequence[int]) -> list[float]:
        return self._recalled(("yes", question), numbers, lambda look, new: look.yes_against_no(question, new))

    def counts(self, question: str, numbers: Sequence[int]) -> list[dict[int, float]]:
        def pairs(look: Look, new: Sequence[int]) -> list[Any]:
            return [list(odds.items()) for odds in look.counts(question, new)]

        return list(map(dict, self._recalled(("count", question), numbers, pairs)))

    def write(self, question: str, numbers: Sequence[int], budget: int) -> list[Written]:
        name = ("write", question, budget, self.backend.end_tokens)
        replies = self._recalled(name, numbers, lambda look, new: look.write(question, new, budget))
        return [Written(*reply) for reply in replies]

    def visual_tokens(self, number: int) -> torch.Tensor:
        def compute() -> dict[str, torch.Tensor]:
            return {"tokens": self.opened([number]).visual_tokens(number)}

        kept = recall_of(self.backend).remember(TENSORS, self._name("visual", number), compute)
        return kept["tokens"].to(self.backend.device)

    def _recalled(
        self, what: Any, numbers: Sequence[int], compute: Callable[[Look, Sequence[int]], list[Any]]
    ) -> list[Any]:
        recall = recall_of(self.backend)
        kept = recall.get_all(_MEASUREMENTS, [self._name(what, number) for number in numbers])
        values = dict(zip(numbers, kept, strict=True))
        first: dict[str, int] = {}  # with those pixels, which a still scene's frames share
        stand_ins = [first.setdefault(self.digests[number], number) for number in numbers]
        if new := [number for number in first.values() if values[number] is None]:
            for number, value in zip(new, compute(self.opened(new), new), strict=True):
                values[number] = value
                recall.put(_MEASUREMENTS, self._name(what, number), value)
        return [values[number] for number in stand_ins]

    def _name(self, what: Any, number: int) -> Any:
        """A release may word a check differently."""
        return __version__, self.frame, what, self.digests[number]

    def _steps(self, text: str, numbers: Sequence[int]) -> Steps:
        raise NotImplementedError
