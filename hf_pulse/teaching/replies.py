"""The reply that a model is taught to write. No model runs here.

A small model learns to combine only in small steps. So the first plan says what to look for, in the same words however
the question was put, and every plan carries the result so far.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

IN_ONE, IN_ALL = "Look at one image", "Keep what all show"  # the openings where the choices are things


class Sight(NamedTuple):
    """A focus block's `text`, and whether the image `holds` what is sought.

    value: the grade, count, amount or date that the text ends with, if any.
    """

    text: str
    holds: bool
    value: Any = None


class Standing(NamedTuple):
    """What a plan `states`, and the `answer` that this comes to. It `is_tied` if another image is as good."""

    states: str
    answer: str
    is_tied: bool = False


Sights = Mapping[int, Sight]  # by image, in the order of looking
Tally = Callable[[Sights], Standing]


class Step(NamedTuple):
    """A focus block, and the result so far that the plan after it states."""

    image: int
    seen: str
    so_far: str


class Reply(NamedTuple):
    """`opening` is what the first plan states. Without an `answer` it is a drill, which ends where that plan does."""

    opening: str
    steps: Sequence[Step]
    summary: str = ""
    answer: str = ""

    @property
    def text(self) -> str:
        if not self.answer:
            return f"<plan>{self.opening}. Next focus: I{self.steps[0].image}"
        blocks = (
            f" Next focus: I{step.image}</plan>\n<focus:I{step.image}>{step.seen}</focus>\n<plan>{step.so_far}."
            for step in self.steps
        )
        ending = f" END</plan>\nSummary: {self.summary}\n<answer>{self.answer}</answer>"
        return f"<plan>{self.opening}.{''.join(blocks)}{ending}"


def steps_of(sights: Sights, tally: Tally) -> list[Step]:
    seen = list(sights.items())
    return [Step(number, sight.text, tally(dict(seen[:at])).states) for at, (number, sight) in enumerate(seen, 1)]


def extreme(is_most: bool, bar: int | None) -> Tally:
    """Keeps the image with the most or the least. No image is named unless it passes `bar`."""

    def tally(sights: Sights) -> Standing:
        values = {"none": bar} if bar is not None else {}
        values |= {f"I{number}": sight.value for number, sight in sights.items() if sight.value is not None}
        heading = "Most" if is_most else "Least"
        if not values:
            return Standing(f"{heading}: none", "none")
        best = (max if is_most else min)(values, key=values.__getitem__)
        is_tied = best != "none" and list(values.values()).count(values[best]) > 1
        return Standing(f"{heading}: {values[best]} in {best}", best.replace("I", "Image "), is_tied)

    return tally


def listed(sights: Sights) -> Standing:
    found = [number for number, sight in sights.items() if sight.holds]
    names = ", ".join(f"I{number}" for number in found) or "none"
    return Standing(f"Found: {names}", ", ".join(f"Image {number}" for number in sorted(found)) or "none")


def counted(sights: Sights) -> Standing:
    count = sum(sight.holds for sight in sights.values())
    return Standing(f"Images: {count}", str(count))


def summed(sights: Sights) -> Standing:
    total = sum(sight.value or 0 for sight in sights.values())
    return Standing(f"Sum: {total}", str(total))


def judged(heading: str, is_true: Callable[[list[bool]], bool]) -> Tally:
    """Keeps whether a claim is true of the images seen so far."""

    def tally(sights: Sights) -> Standing:
        verdict = "yes" if is_true([sight.holds for sight in sights.values()]) else "no"
        return Standing(f"{heading}: {verdict}", verdict)

    return tally


ALL, SOME, HOLDS = judged("All", all), judged("Some", any), judged("Holds", all)
NEITHER, ONE = judged("Neither", lambda holds: not any(holds)), judged("One", lambda holds: sum(holds) == 1)


def struck_out(things: Sequence[str], order: Sequence[int], shows: Callable[[str, int], bool]) -> list[Step]:
    """Each block names the things that it sees among those that are left, until fewer than two are.

    Asked about each thing in turn, a small model says no to all the faint ones.
    """
    steps = []
    for number in order:
        asked, things = ", ".join(things), [thing for thing in things if shows(thing, number)]
        left = ", ".join(things) or "none"
        steps.append(Step(number, f"Which does this image show: {asked}? {left}", f"Left: {left}"))
        if len(things) < 2:
            break
    return steps
