"""An answer with what it rests on, and the choice that agrees with it."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ...inputs.questions.choices import Option
from ..plans.plan import image_names

NONE, CANNOT_TELL = "none", "cannot tell"
MOST_NAMED = 20  # in a summary; the answer names them all
Chances = Mapping[int, float]  # by image
Rating = Callable[[Option], float]


class Conclusion(NamedTuple):
    """`agrees` rates an option. Above a half it is this answer; below, it is only nearer or further."""

    summary: str
    answer: str
    images: list[int] | None
    confidence: float | None
    agrees: Rating = lambda option: 0.0
    notes: Sequence[str] = ()
    rows: list[dict[str, Any]] | None = None

    def noting(self, *notes: str) -> "Conclusion":
        return self._replace(notes=[*self.notes, *notes])


def matches(chances: Chances) -> list[int]:
    return sorted(number for number, chance in chances.items() if chance > 0.5)


def tally(chances: Chances) -> str:
    found = matches(chances)
    names = image_names(found[:MOST_NAMED]) + (" and others" if found[MOST_NAMED:] else "")
    verb = "fits" if len(found) == 1 else "fit"
    return f"{len(found)} of {len(chances)} images {verb}" + (f": {names}." if found else ".")


def by_chance(chances: Chances) -> Rating:
    return lambda option: min((chances.get(number, 0.0) for number in option.images), default=0.0)


def by_number(amount: Decimal) -> Rating:
    def agrees(option: Option) -> float:
        if option.number is None:
            return 0.0
        return 1.0 if option.number == amount else 0.4 / (1 + float(abs(option.number - amount)))

    return agrees


def lead(chances: Chances) -> float:
    """The probability that the likeliest image fits, and is the one that was meant among those that do."""
    odds = [chance / max(1 - chance, 1e-12) for chance in chances.values() if chance > 0.5] or [1.0]
    return max(chances.values()) * max(odds) / sum(odds)


def nothing(chances: Chances) -> Conclusion:
    sure = math.prod(1 - chance for chance in chances.values())
    return Conclusion(tally(chances), NONE, [], sure, by_chance(chances))


def ranked(order: Sequence[int]) -> Rating:
    return by_chance({number: 0.4 / place if place else 1.0 for place, number in enumerate(order)})


def likeliest_text(chances: Mapping[str, float], summary: str, images: list[int] | None) -> Conclusion:
    """One of several texts, such as the options, by the probability that each is true."""
    text = max(chances, key=chances.__getitem__, default="")
    others = math.prod(1 - chance for other, chance in chances.items() if other != text)
    chance = chances.get(text, 0.0)

    def agrees(option: Option) -> float:
        return chances.get(option.text, 0.0)

    if chance <= 0.5:
        return Conclusion("Nothing fits.", NONE, images, (1 - chance) * others, agrees)
    return Conclusion(summary.replace("{}", text), text, images, chance * others, agrees)


def _holds(finding: Conclusion, option: Option) -> bool:
    """It is the answer, or it names some of the images that are."""
    is_part = option.number is None and set() < set(option.images) <= set(finding.images or ())
    return is_part or finding.agrees(option) > 0.5


def chosen(finding: Conclusion, options: Sequence[Option], several: bool) -> Conclusion:
    """The finding with a letter for its answer, or with `several` the letter of each option that holds."""
    offered = [option for option in options if not option.nothing]
    if several and (holding := [option for option in offered if _holds(finding, option)]):
        return finding._replace(answer="".join(option.letter for option in holding))
    nearest = max(offered, key=finding.agrees, default=None)
    if nearest is not None and finding.agrees(nearest) > 0.5:
        return finding._replace(answer=nearest.letter)
    if nearest is None or len(offered) < len(options):
        letter = next(option.letter for option in options if option.nothing)
        return finding._replace(answer=letter, images=None if finding.images is None else [])
    note = f"no choice fits what was found ({finding.answer}), so the nearest was taken"
    return finding._replace(answer=nearest.letter, confidence=finding.agrees(nearest), notes=[*finding.notes, note])
