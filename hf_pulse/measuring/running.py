"""Carrying out a plan: which checks are put to which images, in one pass over them."""

import math
from collections.abc import Callable, Collection, Container, Iterable, Sequence

from ..engines.looks import Look
from ..planning.options import Option
from ..questions.clips import Clip
from ..questions.plan import ARITHMETIC, Check, Plan, image_names
from . import findings
from .evidence import Evidence, Measurement
from .findings import Chances, Finding
from .times import Times

# Gives looks that cover the images asked for, but for any that cannot be read.
Looks = Callable[[Sequence[int]], Iterable[Look]]
_SUBJECT = Check("What is the main subject of this image, in one or two words?", "text")
_OBJECT = Check("Name the largest object in this image.", "text")
# A cat and a dog share no name that the model would give either.
_CLASSES = ["a person", "an animal", "a vehicle", "food", "a room", "a document"]
_MOST_CANDIDATES, _MOST_IN_VIEW = 8, 8


def require_images(plan: Plan, numbers: Collection[int]) -> None:
    for number in (*plan.among, *([] if plan.reference is None else [plan.reference])):
        if number not in numbers:
            raise ValueError(f"the plan names image {number!r}, but the images are numbered 1 to {len(numbers)}")
    if not set(plan.among or numbers) - {plan.reference}:
        raise ValueError("the plan has no image to check")


class Run:
    """One plan on one question's images: `start` it, let it `take` looks at those `wanted`, and read its `finding`."""

    def __init__(
        self, plan: Plan, options: Sequence[Option], looks: Looks, evidence: Evidence, clips: Sequence[Clip]
    ) -> None:
        self._plan, self._options, self._looks, self._evidence = plan, options, looks, evidence
        self._offered = [option for option in options if not option.nothing]
        self._candidates = [option.text for option in self._offered] if plan.operator == "common" else []
        self._similarities: dict[int, float] = {}
        self.chances: dict[int, float] = {}  # that each image which was read fits
        self._times = Times(plan, clips, self.chances, evidence, options)
        self._best: tuple[float, Look | None] = (-1.0, None)  # kept for a lookup, which would encode the image again
        self.wanted: dict[int, int] = {}  # each image's place in the order of checking

    def start(self, numbers: Sequence[int]) -> None:
        plan = self._plan
        self.wanted = {number: place for place, number in enumerate(plan.among or numbers) if number != plan.reference}
        if plan.reference is not None:
            self._study_reference(plan.reference)

    def take(self, look: Look, among: Container[int] | None = None) -> None:
        among = self.wanted if among is None else among
        if numbers := sorted(filter(among.__contains__, look.images), key=self.wanted.__getitem__):
            self._check(look, numbers)
            if self._plan.operator == "lookup" and (top := max(self.chances[one] for one in numbers)) > self._best[0]:
                self._best = top, look

    def finding(self, several: bool) -> Finding:
        found = self._times.finding(self._combine)
        if self._plan.operator == "answer" and found.images:
            return found  # the model is yet to write it
        unread = set(self.wanted) - set(self.chances)
        options = [option for option in self._options if unread.isdisjoint(option.images) or option.number is not None]
        return findings.chosen(found, options, several) if options else found

    def _study_reference(self, number: int) -> None:
        for look in self._looks([number]):
            self._reference = look.visual_tokens(number)
            # Some image is always the most similar. To say "none", it has to lack the reference's subject too.
            if len(self._offered) < len(self._options):
                self._candidates = self._name_things(look, [number], [_SUBJECT])

    def _check(self, look: Look, numbers: list[int]) -> None:
        plan, evidence = self._plan, self._evidence
        for check in plan.conditions:
            evidence.measure(look, check, numbers)
        self.chances |= {number: evidence.fits(plan, number) for number in numbers}
        kept = [number for number in numbers if self.chances[number] > 0.5]
        if plan.operator in ("common", "odd") and not self._candidates:
            self._candidates = self._name_things(look, kept[:4], [_SUBJECT, _OBJECT])
            self._candidates += _CLASSES if plan.operator == "odd" else []
        for candidate in self._candidates:
            evidence.measure(look, _shows(candidate), kept)
        if plan.value and plan.operator != "lookup":
            evidence.measure(look, plan.value, kept)
        for number in kept if plan.operator == "like" else ():
            similarity = float((self._reference @ look.visual_tokens(number).T).amax(-1).mean())
            self._similarities[number] = similarity
            question = f"How like Image {plan.reference} is this image?"
            evidence.taken[number][question] = Measurement(similarity, f"{similarity:.2f}")

    def _name_things(self, look: Look, numbers: list[int], checks: list[Check]) -> list[str]:
        for check in checks:
            self._evidence.measure(look, check, numbers)
        names = (self._evidence.value(check, number).shown.lower() for check in checks for number in numbers)
        return list(dict.fromkeys(filter(None, names)))[:_MOST_CANDIDATES]

    def _combine(self) -> Finding:
        plan, chances, evidence = self._plan, self.chances, self._evidence
        kept = findings.matches(chances)
        if plan.operator in ("best", "list", "count"):
            return {"best": findings.best, "list": findings.listed, "count": findings.counted}[plan.operator](chances)
        if plan.operator in ("any", "all"):
            return findings.verdict(plan, evidence, list(chances))
        if plan.value and plan.operator in (*ARITHMETIC, "each"):
            values = {number: evidence.value(plan.value, number) for number in kept}
            return (
                findings.table(chances, values) if plan.operator == "each" else findings.computed(plan, chances, values)
            )
        # Where a choice has to be made, the closest image is a better guide than none.
        must_choose = plan.operator == "lookup" and self._options and self._offered == list(self._options)
        if not kept and not must_choose:
            return findings.nothing(chances)
        combine = {"lookup": self._lookup, "like": self._like, "common": self._common, "odd": self._odd}
        return combine.get(plan.operator, _in_view)({number: chances[number] for number in kept} or chances)

    def _lookup(self, kept: Chances) -> Finding:
        value, source = self._plan.value, findings.best(self.chances)
        assert value is not None
        number = max(kept, key=kept.__getitem__)
        checks = {option.text: _is_answer(value, option) for option in self._offered}
        best = self._best[1]
        for look in [best] if best and number in best.images else self._looks([number]):
            for check in checks.values() or [value]:
                self._evidence.measure(look, check, [number])
        if checks:
            chances = {text: self._evidence.holds(check, number) for text, check in checks.items()}
            found = findings.likeliest_text(chances, f"In Image {number}: {{}}.", [number])
        elif (read := self._evidence.value(value, number)).value is None:
            found = Finding(f"Nothing could be read from Image {number}.", findings.NONE, [], None)
        else:
            text = str(read.value) if read.odds else read.shown
            found = Finding(f"In Image {number}: {text}.", text, [number], read.certainty)
        notes = source.notes if source.images else [f"no image fits, so the closest, Image {number}, was used"]
        sure = (source.confidence or 0.0) if source.images else kept[number]
        return found._replace(confidence=found.confidence and found.confidence * sure, notes=notes)

    def _like(self, kept: Chances) -> Finding:
        order = sorted(kept, key=lambda number: -self._similarities[number])
        if any(self._evidence.holds(_shows(subject), order[0]) <= 0.5 for subject in self._candidates):
            return Finding(
                f"The closest, Image {order[0]}, does not show {self._candidates[0]}.", findings.NONE, [], None
            )
        summary = f"Image {order[0]} is the most like Image {self._plan.reference}."
        return Finding(summary, f"Image {order[0]}", order[:1], None, findings.ranked(order))

    def _shown(self, kept: Chances) -> dict[str, dict[int, float]]:
        return {
            name: {number: self._evidence.holds(_shows(name), number) for number in kept} for name in self._candidates
        }

    def _common(self, kept: Chances) -> Finding:
        lowest = {name: min(chances.values()) for name, chances in self._shown(kept).items()}
        found = findings.likeliest_text(lowest, f"All {len(kept)} images show {{}}.", None)
        # Things that the model never named were never checked.
        return found if self._offered else found._replace(confidence=None)

    def _odd(self, kept: Chances) -> Finding:
        splits = []
        for name, chances in self._shown(kept).items():
            odd = min(chances, key=chances.__getitem__)
            rest = math.prod(chance for number, chance in chances.items() if number != odd)
            splits.append(((1 - chances[odd]) * rest, odd, name))
        chance, odd, name = max(splits, default=(0.0, 0, ""))
        agrees = findings.ranked(list(dict.fromkeys(number for _, number, _ in sorted(splits, reverse=True))))
        if chance < 0.05:
            summary = "No image lacks what all the others show."
            return Finding(summary, findings.NONE, [], None, lambda option: agrees(option) / 2)
        return Finding(f"Every image but Image {odd} shows {name}.", f"Image {odd}", [odd], chance, agrees)


def _in_view(kept: Chances) -> Finding:
    shown = sorted(sorted(kept, key=lambda number: -kept[number])[:_MOST_IN_VIEW])
    notes = [f"only {len(shown)} of the {len(kept)} images that fit stayed in view"] if len(shown) < len(kept) else []
    return Finding(f"The model answered with {image_names(shown)} in view.", "", shown, None, notes=notes)


def _shows(thing: str) -> Check:
    return Check(f"Does this image show {thing}?")


def _is_answer(value: Check, option: Option) -> Check:
    if option.verdict is not None:
        return Check(value.question, negated=not option.verdict)
    return Check(f'{value.question} Is the answer "{option.text}"?')
