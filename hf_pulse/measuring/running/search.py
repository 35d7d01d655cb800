"""Searching a large folder: real checks from the likeliest picture down, until a sample of the rest finds nothing."""

import math
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..engines.cached import Cached
from ..engines.protocol import Progress
from ..plans.checks import Check, Clause, Condition, leaves
from ..reading.grounding import content_words
from ..reading.passages import bm25
from .answer import Task
from .conclusions import Conclusion
from .run import Run

SMALL = 50  # so many pictures are checked without ranking them
_EVERY = re.compile(r"\b(?:every|all|each|alle[mnrs]?|jede[mnrs]?|sämtliche[mnrs]?|tod[oa]s|cada)\b", re.IGNORECASE)
_WORDING = re.compile(r'^(?:does|is) (?:this|the) (?:image|photo|picture|page)(?: show| contain| have)? |["?]', re.I)
_AT_ONCE, _LEAST_DEPTH, _SAMPLE = 8, 24, 16
_FURTHER = 3  # times the rank of its last match, that a list goes on for


def may_stop_early(run: Run, task: Task) -> bool:
    """Only a search for what is there can. A count, a negation or "every" rests on the images that do not fit too."""
    if not run.matches_wanted or run.plan.among or run.filter is None:
        return False
    if _EVERY.search(task.asked.question) or any(option.images for option in task.options):
        return False
    is_plain = all(check.kind == "yes_no" and not check.words for check in leaves([run.filter]))
    return is_plain and not _negates(run.filter)


def _negates(condition: Condition) -> bool:
    return condition.negated or (isinstance(condition, Clause) and any(map(_negates, condition.checks)))


class Search:
    """`always` holds the images that are checked whatever is found: all of them, or those that were not ranked."""

    def __init__(self, run: Run, may_stop: bool) -> None:
        self._run, self._reader, self._finds_one = run, run.evidence.reader, run.matches_wanted == "one"
        self._checks = list(leaves([run.filter] if run.filter else []))
        self._ranks: dict[int, int] = {}  # from 1, in order
        self._free, self._taken = set[int](), set[int]()  # those whose checks are in the cache; those that were checked
        self._last_match, self._sampled, self._failure = 0, 0, ""
        if may_stop and self._reader.index is not None and len(numbers := list(run.wanted)) > SMALL:
            self._free = self._cached(numbers)
            if len(numbers) - len(self._free) > _AT_ONCE:
                self._ranks = {number: rank for rank, number in enumerate(self._in_order(numbers), 1)}
                self._failure = self._reader.index.failure
        self.always: Collection[int] = run.wanted.keys() - self._ranks

    def descend(self, done: Progress) -> None:
        """Once the run has taken those in `always`."""
        ranked, depth = list(self._ranks), 0
        while depth < len(ranked):
            start, depth = depth, max(depth + _AT_ONCE, 0 if self._finds_one else self._depth_wanted())
            self._take(ranked[start:depth], done)
            if self._finds_one and self._last_match:
                break
            if depth >= self._depth_wanted() and (rest := [one for one in ranked[depth:] if one not in self._taken]):
                sample = _spread(rest, _SAMPLE)
                self._take(sample, done)
                if not any(map(self._fits, sample)):
                    self._sampled = len(sample)
                    break
        unpaid = [number for number in ranked if number not in self._taken and number not in self._free]
        self._take(ranked if len(unpaid) <= _AT_ONCE else sorted(self._free.intersection(ranked)), done)

    def qualified(self, finding: Conclusion, skipped: Collection[int]) -> Conclusion:
        """With a note on what was not checked, or on why everything was."""
        if self._failure:
            return finding._replace(notes=[*finding.notes, f"every image was checked, since {self._failure}"])
        checked = self._run.chances
        if not (left := sum(number not in checked and number not in skipped for number in self._ranks)):
            return finding
        note = f"{len(checked):,} of {len(checked) + left:,} images were checked, the likeliest first. "
        if self._sampled:
            most = math.ceil(left * (1 - 0.05 ** (1 / self._sampled)))
            note += (
                f"None in a sample of {self._sampled} from the rest fits, so with 95% confidence at most {most:,} of "
                f"the other {left:,} do. Small things in the background are the likeliest to be missed"
            )
        else:
            note += "Others may fit too"
        # That no other image fits was not measured.
        confidence = finding.confidence if finding.images and self._finds_one else None
        return finding._replace(
            confidence=confidence, notes=[*finding.notes, f"{note}; an exhaustive search checks all"]
        )

    def _take(self, numbers: Sequence[int], done: Progress) -> None:
        if new := [number for number in numbers if number not in self._taken]:
            self._taken.update(new)
            for chunk in self._reader.engine.chunks(new, self._run.questions, done):
                self._run.take(chunk)
            self._last_match = max([self._last_match, *(self._ranks[one] for one in new if self._fits(one))])

    def _fits(self, number: int) -> bool:
        return self._run.chances.get(number, 0.0) > 0.5

    def _depth_wanted(self) -> int:
        """In a larger folder, more pictures outrank a match by chance."""
        return max(_LEAST_DEPTH, 2 * math.isqrt(len(self._ranks))) + _FURTHER * self._last_match

    def _cached(self, numbers: Sequence[int]) -> set[int]:
        if not isinstance(engine := self._reader.engine, Cached) or self._reader.detail == "high":
            return set()
        return set.intersection(*(engine.checked(check.question, numbers) for check in self._checks))

    def _in_order(self, numbers: Sequence[int]) -> list[int]:
        """The likeliest first. A PDF's page has the better of its ranks by its text and by its look."""
        assert self._reader.index is not None
        phrases = [_WORDING.sub("", check.question) for check in self._checks]
        if not (rows := dict(sorted(self._reader.index(phrases, numbers).items()))):
            return []
        scores = np.array(list(rows.values()))  # [images, conditions]
        scores = (scores - scores.mean(0)) / (scores.std(0) + 1e-6)
        assert self._run.filter is not None
        total = _combined(self._run.filter, dict(zip(self._checks, scores.T, strict=True)))
        by_look = np.array(list(rows))[np.argsort(-total, kind="stable")].tolist()
        texts = {one: " ".join(line.text for line in own) for one in rows if (own := self._reader.pages.printed(one))}
        pages, found = list(texts), bm25(list(texts.values()), content_words(" ".join(phrases)))
        by_text = {pages[at]: rank for rank, at in enumerate(sorted(found, key=lambda at: -found[at]))}
        ranks = {number: min(rank + 0.5, by_text.get(number, math.inf)) for rank, number in enumerate(by_look)}
        return sorted(ranks, key=ranks.__getitem__)


def _combined(condition: Condition, scores: Mapping[Check, np.ndarray]) -> np.ndarray:
    if isinstance(condition, Check):
        return scores[condition]
    parts = np.array([_combined(part, scores) for part in condition.checks])
    return parts.max(0) if condition.either else parts.sum(0)


def _spread(numbers: Sequence[int], count: int) -> list[int]:
    """Evenly, so that a question which is asked again checks the same ones."""
    return list(dict.fromkeys(numbers[(2 * at + 1) * len(numbers) // (2 * count)] for at in range(count)))
