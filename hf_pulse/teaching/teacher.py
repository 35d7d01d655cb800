"""Measured focus as a teacher: it runs a plan, and writes the reply that a model should have given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..generation.focus.config import PulseFocusConfig
from ..inputs.files.names import ImageSource
from ..inputs.questions.choices import Option
from ..inputs.questions.question import Question
from ..measuring.engines.local.engine import LocalEngine
from ..measuring.plans.checks import Check
from ..measuring.plans.plan import Plan
from ..measuring.reading.measurement import Measurement
from ..measuring.running.answer import MeasuredAnswer, Task
from ..measuring.running.conclusions import matches
from ..measuring.running.pipeline import measure
from ..measuring.sources.texts import Texts
from ..methods.measured.tasks import task_for
from ..models.backend import Backend
from .things import MARGIN

_OF_FITS = ("best", "list", "count", "any", "all")
_LEAST_CERTAINTY = 0.4  # of a count or a value


class Step(NamedTuple):
    """A focus block, and the result so far that the plan after it states."""

    image: int
    seen: str
    so_far: str


class Reply(NamedTuple):
    """`opening` is what the first plan states. It `is_sure` if no measurement was near the threshold, or odd."""

    opening: str
    steps: Sequence[Step]
    summary: str
    answer: str
    is_sure: bool

    @property
    def text(self) -> str:
        blocks = (
            f" Next focus: I{step.image}</plan>\n<focus:I{step.image}>{step.seen}</focus>\n<plan>{step.so_far}."
            for step in self.steps
        )
        ending = f" END</plan>\nSummary: {self.summary}\n<answer>{self.answer}</answer>"
        return f"<plan>{self.opening}.{''.join(blocks)}{ending}"


class Teacher:
    """Answers questions about one set of images, which are numbered from 1.

    A small model learns to combine only in small steps, so each plan carries the result so far. The images are visited
    from the last to the first, because counting down to one is easier to learn than stopping at the right number.
    """

    def __init__(self, backend: Backend, images: Mapping[int, ImageSource], threshold: float) -> None:
        local = LocalEngine(backend, images)
        self._engine, self._pages = local.cached(), Texts(images, backend.cache, local.pictures)
        self._config = PulseFocusConfig.measured(threshold=threshold)

    def reply(self, question: Question, plan: Plan | None = None) -> Reply | None:
        """Returns None where no plan fits, or the plan cannot be followed one image at a time."""
        task = task_for(question.asked(), plan, self._pages)
        if (plan := task.planned.plan) is None or not (
            plan.operator in (*_OF_FITS, "sum", "largest", "smallest", "maximum", "minimum")
            or (plan.operator == "common" and task.options)
        ):
            return None
        if (outcome := self._measured(task)).answer is None or self._pages.skipped:
            return None
        order = sorted(outcome.chances, reverse=True)
        if plan.operator == "common":
            opening, steps, stated = self._striking_out(outcome, task, order)
        else:
            stated = [value for taken in outcome.taken.values() for value in taken.values()]
            opening = f"{_heading(plan)}: {'0' if plan.operator == 'sum' else 'none'}"
            steps = [
                Step(number, _lines(outcome.taken[number]), self._so_far(outcome, task, order[:count]))
                for count, number in enumerate(order, 1)
            ]
        summary = ", ".join(task.asked.choices[letter] for letter in outcome.answer) if task.options else outcome.answer
        return Reply(opening, steps, summary, outcome.answer, not outcome.notes and all(map(self._is_clear, stated)))

    def _measured(self, task: Task) -> MeasuredAnswer:
        return measure([task], self._engine, self._pages, self._config)[0]

    def _so_far(self, outcome: MeasuredAnswer, task: Task, seen: Sequence[int]) -> str:
        plan = task.planned.plan
        assert plan is not None
        if plan.operator in _OF_FITS:
            fitting = matches(outcome.chances)
            names = [f"I{number}" for number in seen if (number in fitting) != (plan.operator == "all")]
            return f"{_heading(plan)}: {', '.join(names) or 'none'}"
        partly = self._measured(Task(task.asked, task.planned._replace(plan=replace(plan, among=tuple(sorted(seen))))))
        found = partly.finding.images if partly.finding and plan.operator in ("largest", "smallest") else None
        if found:
            value = list(partly.taken[found[0]].values())[-1]
            return f"{_heading(plan)}: {_word(value)} in I{found[0]}"
        return f"{_heading(plan)}: {partly.answer or 'none'}"

    def _striking_out(
        self, outcome: MeasuredAnswer, task: Task, order: Sequence[int]
    ) -> tuple[str, list[Step], list[Measurement]]:
        """Each choice is checked until an image lacks it. Also returns the measurements that the steps rest on.

        A block names the choices that it sees. Asked about each in turn, a small model says no to all the faint ones.
        """
        left, steps, stated = [option for option in task.options if not option.nothing], [], list[Measurement]()
        opening = f"Left: {', '.join(option.letter for option in left)}"
        for number in order:
            values = {one: outcome.taken[number][f"Does this image show {one.text}?"] for one in left}
            stated += values.values()
            left = [option for option in left if _word(values[option]) == "yes"]
            seen = f"Which does this image show: {_listed(list(values))}? {_listed(left)}"
            steps.append(Step(number, seen, f"Left: {', '.join(option.letter for option in left) or 'none'}"))
        settled = [step.so_far for step in steps].index(steps[-1].so_far) if len(left) < 2 else len(steps)
        return opening, steps[: settled + 1], stated

    def _is_clear(self, value: Measurement) -> bool:
        if _word(value) not in ("yes", "no") or not isinstance(value.value, float):
            return value.certainty >= _LEAST_CERTAINTY
        logit = math.log(max(value.value, 1e-9) / max(1 - value.value, 1e-9))
        return abs(logit - self._config.threshold) >= MARGIN


def _heading(plan: Plan) -> str:
    if plan.operator not in _OF_FITS:
        return plan.operator.capitalize()
    is_negated = len(plan.checks) == 1 and isinstance(plan.checks[0], Check) and plan.checks[0].negated
    return "Without" if is_negated != (plan.operator == "all") else "Found"


def _listed(options: Sequence[Option]) -> str:
    return ", ".join(f"{option.text} ({option.letter})" for option in options) or "none"


def _lines(taken: Mapping[str, Measurement]) -> str:
    return "\n".join(f"{question} {_word(value)}" for question, value in taken.items())


def _word(value: Measurement) -> str:
    """Leaves out the probability, which a model cannot know."""
    return value.shown.rpartition(" (")[0] or value.shown or "none"
