"""What follows from the measurements: one function for each family of operators. No model runs here."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from ...inputs.questions.choices import Option
from ..plans.plan import image_names

NONE, CANNOT_TELL = "none", "cannot tell"
MOST_NAMED = 20  # in a summary; the answer names them all
Chances = Mapping[int, float]  # by image


class Conclusion(NamedTuple):
    """`agrees` rates an option. Above a half it is this answer; below, it is only nearer or further."""

    summary: str
    answer: str
    images: list[int] | None
    confidence: float | None
    agrees: Callable[[Option], float] = lambda option: 0.0
    notes: Sequence[str] = ()
    rows: list[dict[str, Any]] | None = None


def matches(chances: Chances) -> list[int]:
    return sorted(number for number, chance in chances.items() if chance > 0.5)


def all_right(chances: Chances) -> float:
    return math.prod(max(chance, 1 - chance) for chance in chances.values())


def _tally(chances: Chances) -> str:
    found = matches(chances)
    names = image_names(found[:MOST_NAMED]) + (" and others" if found[MOST_NAMED:] else "")
    verb = "fits" if len(found) == 1 else "fit"
    return f"{len(found)} of {len(chances)} images {verb}" + (f": {names}." if found else ".")


def _by_chance(chances: Chances) -> Callable[[Option], float]:
    return lambda option: min((chances.get(number, 0.0) for number in option.images), default=0.0)


def by_number(amount: Decimal) -> Callable[[Option], float]:
    def agrees(option: Option) -> float:
        if option.number is None:
            return 0.0
        return 1.0 if option.number == amount else 0.4 / (1 + float(abs(option.number - amount)))

    return agrees


def nothing(chances: Chances) -> Conclusion:
    return Conclusion(_tally(chances), NONE, [], all_right(chances), _by_chance(chances))


def best(chances: Chances) -> Conclusion:
    if not (found := matches(chances)):
        return nothing(chances)
    first = max(found, key=chances.__getitem__)
    odds = {number: chance / max(1 - chance, 1e-12) for number, chance in chances.items()}
    notes = [f"{len(found)} images fit, and the answer is the best of them"] if found[1:] else []
    summary = _tally(chances) + (f" Image {first} fits best." if found[1:] else "")
    confidence = chances[first] * odds[first] / sum(odds.values())
    return Conclusion(summary, f"Image {first}", [first], confidence, _by_chance(chances), notes)


def listed(chances: Chances) -> Conclusion:
    found = matches(chances)

    def agrees(option: Option) -> float:
        wrong = len(set(option.images) ^ set(found))
        return 0.0 if not option.images else 0.4 / wrong if wrong else 1.0

    return Conclusion(_tally(chances), image_names(found) or NONE, found, all_right(chances), agrees)


def counted(chances: Chances) -> Conclusion:
    found = matches(chances)
    return Conclusion(_tally(chances), str(len(found)), found, all_right(chances), by_number(Decimal(len(found))))


def verdict(is_any: bool, scope: Chances, passed: Mapping[int, float | None]) -> Conclusion:
    """For "any" and "all". `passed` is None where a value could not be read."""
    about = matches(scope) or [max(scope, key=scope.__getitem__)]
    passing = {number: chance for number in about if (chance := passed[number]) is not None}
    chance = (max if is_any else min)(passing.values(), default=float(not is_any))

    def agrees(option: Option) -> float:
        rating = 0.0 if option.verdict is None else chance if option.verdict else 1 - chance
        return rating if matches(scope) else rating / 2

    if not matches(scope):
        return nothing(scope)._replace(agrees=agrees)
    if not (one_decides := (chance > 0.5) == is_any) and len(passing) < len(about):
        return Conclusion(_tally(passing), CANNOT_TELL, None, None, agrees, ["the answer depends on a missing value"])
    confidence = (max(chance, 1 - chance) if one_decides else all_right(passing)) * all_right(scope)
    images = matches(passing) if is_any else None
    return Conclusion(_tally(passing), "yes" if chance > 0.5 else "no", images, confidence, agrees)


def ranked(order: Sequence[int]) -> Callable[[Option], float]:
    return _by_chance({number: 0.4 / place if place else 1.0 for place, number in enumerate(order)})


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
