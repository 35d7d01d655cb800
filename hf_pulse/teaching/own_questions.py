"""A user's own question as a lesson: measured focus answers it, and its measurements are written out as a reply."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal

from ..generation.focus.config import PulseFocusConfig
from ..inputs.questions.question import Question
from ..measuring.engines.local.engine import LocalEngine
from ..measuring.plans.checks import Check
from ..measuring.plans.plan import Plan
from ..measuring.reading.measurement import Measurement
from ..measuring.running.pipeline import measure
from ..measuring.sources.texts import Texts
from ..methods.measured.tasks import task_for
from ..models.backend import Backend
from . import replies
from .replies import Reply, Sight, Tally, extreme, steps_of, struck_out
from .teacher import LOWEST, graded, negated, together
from .things import showing

_OF_FITS: dict[str, Tally] = {"best": replies.listed, "list": replies.listed, "count": replies.counted}
_OF_FITS |= {"any": replies.SOME, "all": replies.ALL}
_OF_VALUES: dict[str, Tally] = {"sum": replies.summed}
_OF_VALUES |= dict.fromkeys(["largest", "maximum"], extreme(True, None))
_OF_VALUES |= dict.fromkeys(["smallest", "minimum"], extreme(False, None))


def measured_reply(backend: Backend, question: Question, threshold: float) -> Reply | None:
    """Returns None where no plan fits, or the plan cannot be followed one image at a time."""
    engine = LocalEngine(backend, question.images)
    pages = Texts(question.images, backend.cache, engine.pictures)
    task = task_for(question.asked(), None, pages)
    plan, things = task.planned.plan, [option.text for option in task.options if not option.nothing]
    if plan is None or not (plan.operator in _OF_FITS | _OF_VALUES or (plan.operator == "common" and things)):
        return None
    (outcome,) = measure([task], engine.cached(), pages, PulseFocusConfig.measured(threshold=threshold))
    if outcome.answer is None or pages.skipped or not (order := sorted(outcome.chances, reverse=True)):
        return None
    summary = ", ".join(task.asked.choices[letter] for letter in outcome.answer) if task.options else outcome.answer
    lines = {number: _lines(outcome.taken[number], threshold) for number in order}
    if plan.operator == "common":
        steps = struck_out(things, order, lambda thing, number: lines[number][showing(thing)].holds)
        return Reply(replies.IN_ALL if order[1:] else replies.IN_ONE, steps, summary, outcome.answer)
    goal, tally = _goal(plan), _OF_FITS.get(plan.operator) or _OF_VALUES[plan.operator]
    sights = {number: _joined(lines[number], outcome.chances[number] > 0.5) for number in order}
    if plan.value is None and (is_negated := _plain_checks(plan)):
        tally = extreme(True, LOWEST - 1) if plan.operator == "best" else tally
        for number in order:
            each = [negated(line) if is_negated[asked] else line for asked, line in lines[number].items()]
            sights[number] = together(each, plan.either)
    return Reply(f"{goal}. {tally({}).states}", steps_of(sights, tally), summary, outcome.answer)


def _lines(taken: Mapping[str, Measurement], threshold: float) -> dict[str, Sight]:
    """A verdict gets a grade in place of its probability, which a model cannot know."""
    lines = {}
    for question, (value, shown, *_) in taken.items():
        word = shown.rpartition(" (")[0] or shown or "none"
        if word in ("yes", "no") and isinstance(value, float):
            lines[question] = graded(question, math.log(max(value, 1e-9) / max(1 - value, 1e-9)), threshold)
        else:
            exact = Decimal(f"{value:.15g}") if isinstance(value, int | float) else value
            lines[question] = Sight(f"{question} {word}", True, exact)
    return lines


def _joined(lines: Mapping[str, Sight], fits: bool) -> Sight:
    """An image has the value that its last line gives, unless it does not fit or that line is a no."""
    *_, last = [Sight("", False), *lines.values()]
    return Sight("\n".join(line.text for line in lines.values()), fits, last.value if fits and last.holds else None)


def _goal(plan: Plan) -> str:
    """Words it as the drawn lessons do, where the checks allow that."""
    sought = [
        f"{'not ' * check.negated}{shown[1]}"
        if isinstance(check, Check) and (shown := re.fullmatch(r"Does this image show (.+)\?", check.question))
        else str(check)
        for check in plan.checks
    ]
    parts = [f"Find {(' or ' if plan.either else ' and ').join(sought)}"] * bool(sought)
    if plan.value is not None:
        counted = re.fullmatch(r"How many (.+) are in this image\?", plan.value.question)
        parts.append(f"Count {counted[1]}" if counted else f'Read "{plan.value.question}"')
    return ". ".join(parts) or "Look at each"


def _plain_checks(plan: Plan) -> dict[str, bool]:
    """Returns whether each check is negated, or nothing unless all are such as the drawn lessons grade."""
    plain = [one for one in plan.checks if isinstance(one, Check) and one.kind == "yes_no" and not one.requires]
    return {check.question: check.negated for check in plain if len(plain) == len(plan.checks) and not plan.scope}
