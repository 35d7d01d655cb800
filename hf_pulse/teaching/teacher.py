"""The model as its own teacher: it is asked about one picture at a time, as measured focus asks it."""

import math
from collections.abc import Sequence

from ..measuring.engines.protocol import Engine
from .replies import Sight
from .things import one, several, showing

LOWEST, LEAST_YES, HIGHEST = 1, 5, 8  # grades
_GRADE = 1.25  # in logits


def graded(question: str, logit: float, threshold: float) -> Sight:
    """The grade lets a model pick the likeliest image where it would say no to all, or yes to several."""
    return _verdict(question, min(max(LEAST_YES + math.floor((logit - threshold) / _GRADE), LOWEST), HIGHEST))


def negated(sight: Sight) -> Sight:
    return _verdict(f"{sight.text}\nNot:", LOWEST + HIGHEST - sight.value)


def together(sights: Sequence[Sight], either: bool = False) -> Sight:
    """An image has all of several things as surely as it has the faintest, and any of them as the clearest."""
    if len(sights) == 1:
        return sights[0]
    lines = [*(sight.text for sight in sights), "Either:" if either else "Both:"]
    return _verdict("\n".join(lines), (max if either else min)(sight.value for sight in sights))


def _verdict(lead: str, grade: int) -> Sight:
    """Every block ends alike, so a tally that was learnt with one condition also works with another."""
    return Sight(f"{lead} {'yes' if grade >= LEAST_YES else 'no'} {grade}", grade >= LEAST_YES, grade)


class Teacher:
    """Looks at one set of images, which are numbered from 1. `pictures` has the engine's number for each."""

    def __init__(self, engine: Engine, pictures: Sequence[int], threshold: float) -> None:
        self._engine, self._pictures, self._threshold = engine, pictures, threshold

    def sees(self, what: str, numbers: Sequence[int]) -> dict[int, Sight]:
        logits = self._engine.check(showing(what), [self._pictures[number - 1] for number in numbers])
        return {at: graded(showing(what), logit, self._threshold) for at, logit in zip(numbers, logits, strict=True)}

    def shows(self, what: str, number: int) -> bool:
        return self.sees(what, [number])[number].holds

    def counts(self, thing: str, numbers: Sequence[int]) -> dict[int, Sight]:
        """A small model seldom counts to zero, so it is first asked whether there is any."""
        sights, things = self.sees(one(thing), numbers), several(thing)
        holding = [number for number in numbers if sights[number].holds]
        odds = self._engine.count(f"How many {things} are in this image?", [self._pictures[at - 1] for at in holding])
        counts = {at: max(1, max(its, key=its.__getitem__)) for at, its in zip(holding, odds, strict=True)}
        return {
            at: Sight(f"{sight.text}\nHow many {things}? {counts.get(at, 0)}", sight.holds, counts.get(at, 0))
            for at, sight in sights.items()
        }
