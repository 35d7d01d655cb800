"""A question with its plan, and what came of running it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ...inputs.answers.cells import Cell
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import Option
from ..capable.views import Usage
from ..plans.plan import Planned
from ..reading.measurement import Measurement
from .conclusions import CANNOT_TELL, Conclusion


class Task(NamedTuple):
    """`asked` has its choices apart, and `options` says what each stands for."""

    asked: TextQuestion
    planned: Planned
    options: Sequence[Option] = ()


@dataclass
class MeasuredAnswer:
    """Without a `finding` no plan fits. `chances` holds the probability that each image which was read fits."""

    asked: TextQuestion
    planned: Planned
    finding: Conclusion | None = None
    taken: Mapping[int, Mapping[str, Measurement]] = field(default_factory=dict)
    chances: Mapping[int, float] = field(default_factory=dict)
    cells: Sequence[Cell] = ()
    doubtful: Sequence[int] = ()
    usage: Usage | None = None

    def refused(self, cause: str) -> "MeasuredAnswer":
        return replace(self, finding=Conclusion("No plan fits.", CANNOT_TELL, None, None, notes=[cause]))

    @property
    def is_computed(self) -> bool:
        """Otherwise the model writes the answer."""
        return self.finding is not None and bool(self.finding.answer)

    @property
    def answer(self) -> str | None:
        return None if self.finding is None or self.finding.answer == CANNOT_TELL else self.finding.answer

    @property
    def notes(self) -> Sequence[str]:
        if self.finding is None:
            return [f"no plan fits, so the reply is a stock one: {self.planned.reason}"]
        return self.finding.notes

    @property
    def found(self) -> dict[str, Any]:
        """For the `Result`."""
        if self.finding is None:
            return {}
        return {
            "plan": self.planned.plan,
            "images": self.finding.images,
            "checked": len(self.chances) + bool(self.planned.plan and self.planned.plan.reference),
            "evidence": {
                number: {question: measured.value for question, measured in taken.items()}
                for number, taken in self.taken.items()
            },
            "confidence": self.finding.confidence,
            "rows": self.finding.rows,
            "cells": list(self.cells),
            "doubtful": list(self.doubtful),
            "pages_read": self.usage and len(self.usage.pages),
            "tokens_used": self.usage and self.usage.tokens,
        }


def by_relevance(outcome: MeasuredAnswer, numbers: Sequence[int]) -> list[int]:
    """Those of `numbers` that were measured: first the ones that the answer points at, then the likeliest to fit."""
    named = set(outcome.finding.images or ()) if outcome.finding else set()
    measured = [number for number in numbers if outcome.taken.get(number)]
    return sorted(measured, key=lambda number: (number not in named, -outcome.chances.get(number, 1.0)))
