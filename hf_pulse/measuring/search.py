"""Searching by the index: real checks, from the likeliest image down, for as long as they find matches."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from tqdm.auto import tqdm

from ..engines.indexing import entries, has_index
from ..engines.streaming import Stream
from ..engines.words import weights_of
from ..questions.plan import Check, Plan
from .pipeline import Measuring, Outcome

_FIND_ONE, _FIND_ALL = ("best", "any", "lookup"), ("list", "answer")
_EVERY = re.compile(r"\b(?:every|all|each|alle[mnrs]?|jede[mnrs]?|sämtliche[mnrs]?|tod[oa]s|cada)\b", re.IGNORECASE)
_FILLERS = frozenset(
    "a an and any are as at by contain do does for from has have image in is it its of on or photo picture show "
    "that the there this to while with word written".split()
)
_LEAST_PATIENCE, _CLEAR_MISS = 8, 6.0


class Search:
    """`always` holds the images that are checked whatever is found: all of them, or those that the index lacks."""

    def __init__(self, measuring: Measuring, stream: Stream, exhaustive: bool) -> None:
        assert measuring.run is not None and measuring.planned.plan is not None
        self._measuring, self._stream, self._run, self._plan = measuring, stream, measuring.run, measuring.planned.plan
        self._ranked: list[int] = []
        if not exhaustive and _may_stop_early(measuring) and has_index(stream.backend):
            self._ranked = ranked(stream, self._plan, list(self._run.wanted))
        self.always: Collection[int] = self._run.wanted.keys() - self._ranked

    def outcome(self) -> Outcome:
        """Once the run has taken those in `always`."""
        self._descend()
        outcome, skipped = self._measuring.outcome(), self._stream.pictures.skipped
        left = sum(number not in outcome.chances and number not in skipped for number in self._ranked)
        if not left or (finding := outcome.finding) is None:
            return outcome
        checked = len(outcome.chances)
        note = (
            f"{checked:,} of {checked + left:,} images were checked, those that the index ranks highest or lacks; "
            "an exhaustive search checks all"
        )
        # That no other image fits was not measured.
        confidence = finding.confidence if finding.images and self._plan.operator in _FIND_ONE else None
        return replace(outcome, finding=finding._replace(confidence=confidence, notes=[*finding.notes, note]))

    def _descend(self) -> None:
        patience, done = Patience(len(self._ranked), self._plan.operator in _FIND_ONE), 0
        hidden = not self._stream.progress or not self._ranked
        with tqdm(desc="Searching", unit="image", disable=hidden, leave=False) as bar:
            while batch := self._ranked[done : done + min(patience.left, self._stream.chunk_size)]:
                for look in self._stream(batch, quiet=True):
                    self._run.take(look)
                for number in batch:
                    patience.note(self._run.chances.get(number, 0.0))
                done += len(batch)
                bar.update(len(batch))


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


def _may_stop_early(measuring: Measuring) -> bool:
    """Only a search for what is there can. A count, a negation or "every" rests on the images that do not fit too."""
    plan = measuring.planned.plan
    if plan is None or plan.operator not in (*_FIND_ONE, *_FIND_ALL) or plan.among or not plan.conditions:
        return False
    if _EVERY.search(measuring.asked.question) or any(option.images for option in measuring.options):
        return False
    return all(check.kind == "yes_no" and not check.negated for check in plan.conditions)


def ranked(stream: Stream, plan: Plan, numbers: Sequence[int]) -> list[int]:
    """Those of `numbers` that are in the index, the likeliest to fit first; or none, if a check has no words."""
    backend = stream.backend
    weights = [weights_of(backend, _words(check)) for check in plan.conditions]
    if not all(weights):
        return []
    ids = np.array(sorted(set().union(*weights)))
    matrix = np.array([[check.get(one, 0.0) for check in weights] for one in ids])
    stream.recognise(numbers)
    rows = {number: words.scores(ids) @ matrix for number, words in entries(backend, stream.pictures, numbers)}
    if not rows:
        return []
    scores = np.array(list(rows.values()))  # [images, conditions]
    scores = (scores - scores.mean(0)) / (scores.std(0) + 1e-6)
    scope, checks = scores[:, : len(plan.scope)], scores[:, len(plan.scope) :]
    total = scope.sum(1) + (checks.max(1) if plan.either and plan.checks else checks.sum(1))
    return np.array(list(rows))[np.argsort(-total, kind="stable")].tolist()


def _words(check: Check) -> list[str]:
    return [word for word in re.findall(r"\w+", check.question) if word.lower() not in _FILLERS]
