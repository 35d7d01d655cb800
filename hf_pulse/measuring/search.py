"""Searching by the index: real checks, from the likeliest image down, for as long as they find matches."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..engines.protocol import Engine, Progress
from ..questions.checks import Check
from ..questions.plan import Plan
from .findings import Finding
from .outcome import Task
from .running import Run

# Takes lists of words and image numbers. Gives each image that it holds a score for each list.
Index = Callable[[Sequence[Sequence[str]], Sequence[int]], Mapping[int, Any]]
_FIND_ONE, _FIND_ALL = ("best", "any", "lookup"), ("list", "answer")
_EVERY = re.compile(r"\b(?:every|all|each|alle[mnrs]?|jede[mnrs]?|sämtliche[mnrs]?|tod[oa]s|cada)\b", re.IGNORECASE)
_FILLERS = frozenset(
    "a an and any are as at by contain do does for from has have image in is it its of on or photo picture show "
    "that the there this to while with word written".split()
)
_LEAST_PATIENCE, _MOST_AT_ONCE, _CLEAR_MISS = 8, 10, 6.0


class Search:
    """`always` holds the images that are checked whatever is found: all of them, or those that the index lacks."""

    def __init__(self, task: Task, run: Run, index: Index | None) -> None:
        self._run, self._plan = run, run.plan
        self._ranked = _ranked(index, run.plan, list(run.wanted)) if index and _may_stop_early(task, run.plan) else []
        self.always: Collection[int] = run.wanted.keys() - self._ranked

    def descend(self, engine: Engine, done: Progress) -> None:
        """Once the run has taken those in `always`."""
        patience, seen = Patience(len(self._ranked), self._plan.operator in _FIND_ONE), 0
        while batch := self._ranked[seen : seen + min(patience.left, _MOST_AT_ONCE)]:
            for chunk in engine.chunks(batch, (), done):
                self._run.take(chunk)
            for number in batch:
                patience.note(self._run.chances.get(number, 0.0))
            seen += len(batch)

    def qualified(self, finding: Finding, skipped: Collection[int]) -> Finding:
        checked = self._run.chances
        if not (left := sum(number not in checked and number not in skipped for number in self._ranked)):
            return finding
        note = (
            f"{len(checked):,} of {len(checked) + left:,} images were checked, those that the index ranks highest or "
            "lacks; an exhaustive search checks all"
        )
        # That no other image fits was not measured.
        confidence = finding.confidence if finding.images and self._plan.operator in _FIND_ONE else None
        return finding._replace(confidence=confidence, notes=[*finding.notes, note])


class Patience:
    """How many more images to check if all of them clearly fail. A match renews it, and a near miss costs less.

    It grows with the folder, where more images outrank a match by chance, and with the matches, which thin out slowly.
    """

    def __init__(self, count: int, finds_one: bool) -> None:
        self._least, self._finds_one = max(_LEAST_PATIENCE, math.sqrt(count) / 3), finds_one
        self._seen, self._matches, self._spent = 0, 0, 0.0

    def note(self, chance: float) -> None:
        self._seen += 1
        if chance > 0.5:
            self._matches, self._spent = self._matches + 1, 0.0
        else:
            self._spent += min(max(math.log((1 - chance) / max(chance, 1e-9)) / _CLEAR_MISS, 0.25), 1.0)

    @property
    def left(self) -> int:
        if self._finds_one and self._matches:
            return max(0, _LEAST_PATIENCE - self._seen)
        allowed = max(self._least, self._matches / 2) if self._matches else 3 * self._least
        return max(0, math.ceil(allowed - self._spent)) if self._seen else _LEAST_PATIENCE


def _may_stop_early(task: Task, plan: Plan) -> bool:
    """Only a search for what is there can. A count, a negation or "every" rests on the images that do not fit too."""
    if plan.operator not in (*_FIND_ONE, *_FIND_ALL) or plan.among or not plan.conditions:
        return False
    if _EVERY.search(task.asked.question) or any(option.images for option in task.options):
        return False
    return all(
        isinstance(check, Check) and check.kind == "yes_no" and not check.negated and not check.words
        for check in plan.scope + plan.checks
    )


def _ranked(index: Index, plan: Plan, numbers: Sequence[int]) -> list[int]:
    """Those of `numbers` that are in the index, the likeliest to fit first."""
    rows = index(list(map(_words, plan.conditions)), numbers)
    if not rows:
        return []
    scores = np.array(list(rows.values()))  # [images, conditions]
    scores = (scores - scores.mean(0)) / (scores.std(0) + 1e-6)
    scope, checks = scores[:, : len(plan.scope)], scores[:, len(plan.scope) :]
    total = scope.sum(1) + (checks.max(1) if plan.either and plan.checks else checks.sum(1))
    return np.array(list(rows))[np.argsort(-total, kind="stable")].tolist()


def _words(check: Check) -> list[str]:
    return [word for word in re.findall(r"\w+", check.question) if word.lower() not in _FILLERS]
