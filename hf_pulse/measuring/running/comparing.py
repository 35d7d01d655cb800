"""The operators that weigh pictures against each other: like, common, odd and answer."""

import math
from collections.abc import Sequence

from ...inputs.questions.choices import Option
from ..plans.checks import Check
from ..plans.plan import Plan, image_names
from ..reading.measurement import Measurement, Unit
from . import conclusions
from .conclusions import Chances, Conclusion
from .conditions import holds
from .evidence import Evidence

_SUBJECT = "What is the main subject of this image, in one or two words?"
_OBJECT = "Name the largest object in this image."
# A cat and a dog share no name that the model would give either.
_CLASSES = ["a person", "an animal", "a vehicle", "food", "a room", "a document"]
_MOST_CANDIDATES, _MOST_IN_VIEW = 8, 8


class Comparing:
    def __init__(self, plan: Plan, reference: int | None, options: Sequence[Option], evidence: Evidence) -> None:
        self._plan, self._reference, self._evidence = plan, reference, evidence
        self._offered = [option.text for option in options if not option.nothing]
        self._candidates = list(self._offered) if plan.operator == "common" else []
        self._similarities: dict[int, float] = {}
        # Some image is always the most similar. To say "none", it has to lack the reference's subject too.
        if self._reference is not None and len(self._offered) < len(options):
            self._candidates = self._name_things([self._reference], [_SUBJECT])

    def take(self, numbers: Sequence[int]) -> None:
        """Of pictures that fit."""
        plan, evidence = self._plan, self._evidence
        if plan.operator in ("common", "odd") and numbers and not self._candidates:
            self._candidates = self._name_things(numbers[:4], [_SUBJECT, _OBJECT])
            self._candidates += _CLASSES if plan.operator == "odd" else []
        for candidate in self._candidates:
            evidence.measure(_shows(candidate), [(number,) for number in numbers])
        new = [number for number in numbers if number not in self._similarities]
        if plan.operator == "like" and self._reference is not None and new:
            self._similarities |= zip(new, evidence.reader.engine.compare(self._reference, new), strict=True)
            for number in new:
                similarity, question = self._similarities[number], f"How like Image {self._reference} is this image?"
                evidence.taken[number][question] = Measurement(similarity, f"{similarity:.2f}")

    def conclusion(self, kept: Chances) -> Conclusion:
        return {"like": self._like, "common": self._common, "odd": self._odd}.get(self._plan.operator, _in_view)(kept)

    def _name_things(self, numbers: Sequence[int], questions: Sequence[str]) -> list[str]:
        names = []
        for question in questions:
            for number, seen in zip(numbers, self._evidence.reader.glance(question, numbers), strict=True):
                self._evidence.taken[number][question] = seen
                names.append(seen.shown.lower())
        return list(dict.fromkeys(filter(None, names)))[:_MOST_CANDIDATES]

    def _like(self, kept: Chances) -> Conclusion:
        order = sorted(kept, key=lambda number: -self._similarities[number])
        if any(self._evidence.chance(_shows(subject), (order[0],)) <= 0.5 for subject in self._candidates):
            return Conclusion(
                f"The closest, Image {order[0]}, does not show {self._candidates[0]}.", conclusions.NONE, [], None
            )
        summary = f"Image {order[0]} is the most like Image {self._reference}."
        return Conclusion(summary, f"Image {order[0]}", order[:1], None, conclusions.ranked(order))

    def _shown(self, kept: Chances) -> dict[str, dict[int, float]]:
        return {
            name: {number: self._evidence.chance(_shows(name), (number,)) for number in kept}
            for name in self._candidates
        }

    def _common(self, kept: Chances) -> Conclusion:
        lowest = {name: min(chances.values()) for name, chances in self._shown(kept).items()}
        found = conclusions.likeliest_text(lowest, f"All {len(kept)} images show {{}}.", None)
        # Things that the model never named were never checked.
        return found if self._offered else found._replace(confidence=None)

    def _odd(self, kept: Chances) -> Conclusion:
        splits = []
        for name, chances in self._shown(kept).items():
            odd = min(chances, key=chances.__getitem__)
            rest = math.prod(chance for number, chance in chances.items() if number != odd)
            splits.append(((1 - chances[odd]) * rest, odd, name))
        chance, odd, name = max(splits, default=(0.0, 0, ""))
        agrees = conclusions.ranked(list(dict.fromkeys(number for _, number, _ in sorted(splits, reverse=True))))
        if chance < 0.05:
            summary = "No image lacks what all the others show."
            return Conclusion(summary, conclusions.NONE, [], None, lambda option: agrees(option) / 2)
        return Conclusion(f"Every image but Image {odd} shows {name}.", f"Image {odd}", [odd], chance, agrees)


def chosen_on(evidence: Evidence, value: Check, unit: Unit, offered: Sequence[Option]) -> Conclusion:
    """A lookup with choices puts each of them to the image."""
    checks = {option.text: _is_answer(value, option) for option in offered}
    for check in checks.values():
        evidence.measure(check, [unit])
    chances = {text: holds(evidence, check, unit) for text, check in checks.items()}
    return conclusions.likeliest_text(chances, f"In Image {unit[0]}: {{}}.", [unit[0]])


def _is_answer(value: Check, option: Option) -> Check:
    if option.verdict is not None:
        return Check(value.question, negated=not option.verdict)
    return Check(f'{value.question} Is the answer "{option.text}"?')


def _in_view(kept: Chances) -> Conclusion:
    shown = sorted(sorted(kept, key=lambda number: -kept[number])[:_MOST_IN_VIEW])
    notes = [f"only {len(shown)} of the {len(kept)} images that fit stayed in view"] if len(shown) < len(kept) else []
    return Conclusion(f"The model answered with {image_names(shown)} in view.", "", shown, None, notes=notes)


def _shows(thing: str) -> Check:
    return Check(f"Does this image show {thing}?")
