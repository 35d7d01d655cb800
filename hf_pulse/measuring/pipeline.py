"""From a question to its measurements and what follows from them, however the images are reached."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch

from ..models.backend import Backend
from ..planning.model_reader import reader_for
from ..planning.options import read_options
from ..planning.planner import Planned, plan_for
from ..questions.asked import Asked
from ..questions.clips import clips_of
from ..questions.plan import Plan, image_names
from .evidence import Evidence, Measurement
from .findings import Finding
from .running import Looks, Run, require_images

_LONGEST_VALUE = 256


class Options(Protocol):
    """What measuring reads of a `PulseFocusConfig`."""

    @property
    def threshold(self) -> float: ...
    @property
    def focus_budget(self) -> int | None: ...
    @property
    def planner(self) -> str: ...
    @property
    def gate_strength(self) -> float: ...
    @property
    def shared_prefill(self) -> bool: ...


@dataclass
class Outcome:
    """Without a `finding` no plan fits. `chances` holds the probability that each image which was read fits."""

    asked: Asked
    planned: Planned
    finding: Finding | None = None
    taken: Mapping[int, Mapping[str, Measurement]] = field(default_factory=dict)
    chances: Mapping[int, float] = field(default_factory=dict)

    @property
    def is_computed(self) -> bool:
        """Otherwise the model writes the answer."""
        return self.finding is not None and bool(self.finding.answer)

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
        confidence = self.finding.confidence
        return {
            "plan": self.planned.plan,
            "images": self.finding.images,
            "checked": len(self.chances) + bool(self.planned.plan and self.planned.plan.reference),
            "evidence": {
                number: {question: measured.value for question, measured in taken.items()}
                for number, taken in self.taken.items()
            },
            "confidence": None if confidence is None else confidence * self.planned.certainty,
        }


class Measuring:
    """A question with its plan, and a `run` of that unless none fits. No image is looked at until the run starts."""

    def __init__(self, backend: Backend, asked: Asked, looks: Looks, config: Options, plan: Plan | None) -> None:
        self.asked = asked = asked.with_choices_apart()
        self.planned = Planned(plan) if plan else plan_for(asked, reader_for(backend, config.planner))
        self.run: Run | None = None
        if (plan := self.planned.plan) is not None:
            require_images(plan, set(asked.numbers))
            self._evidence = Evidence(config.threshold + plan.threshold, config.focus_budget or _LONGEST_VALUE)
            clips = clips_of(asked.numbers, asked.sources)
            self.options = read_options(asked.with_files_numbered().choices, asked.numbers, clips)
            self.run = Run(plan, self.options, looks, self._evidence, clips)

    def outcome(self) -> Outcome:
        if self.run is None:
            return Outcome(self.asked, self.planned)
        finding = self.run.finding(self.asked.several)
        if cut := sorted(set(self._evidence.cut_short))[:8]:
            note = f"focus_budget cut short a text from {image_names(cut)}"
            finding = finding._replace(notes=[*finding.notes, note])
        return Outcome(self.asked, self.planned, finding, self._evidence.taken, self.run.chances)


@torch.no_grad()
def measure(backend: Backend, asked: Asked, looks: Looks, config: Options, plan: Plan | None) -> Outcome:
    measuring = Measuring(backend, asked, looks, config, plan)
    if (run := measuring.run) is not None:
        run.start(asked.numbers)
        for look in looks(list(run.wanted)):
            run.take(look)
    return measuring.outcome()


def shared_gate(config: Options) -> float | None:
    """λ for a prefill that the images share, or None. Images apart cannot mix, so no gate means a shared one."""
    return config.gate_strength if config.shared_prefill or not config.gate_strength else None


def by_relevance(outcome: Outcome, numbers: Sequence[int]) -> list[int]:
    """Those of `numbers` that were measured: first the ones that the answer points at, then the likeliest to fit."""
    named = set(outcome.finding.images or ()) if outcome.finding else set()
    measured = [number for number in numbers if outcome.taken.get(number)]
    return sorted(measured, key=lambda number: (number not in named, -outcome.chances.get(number, 1.0)))
