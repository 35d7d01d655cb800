"""What follows from the measurements: one function for each family of operators. No model runs here."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from ..planning.options import Option
from ..questions.amounts import Quantity
from ..questions.plan import Plan, image_names
from .evidence import Evidence, Measurement

NONE = "none"
_MOST_NAMED = 20  # in a summary; the answer names them all
Chances = Mapping[int, float]  # by image


class Finding(NamedTuple):
    """`agrees` rates an option. Above a half it is this answer; below, it is only nearer or further."""

    summary: str
    answer: str
    images: list[int] | None
    confidence: float | None
    agrees: Callable[[Option], float] = lambda option: 0.0
    notes: Sequence[str] = ()


def matches(chances: Chances) -> list[int]:
    return sorted(number for number, chance in chances.items() if chance > 0.5)


def all_right(chances: Chances) -> float:
    return math.prod(max(chance, 1 - chance) for chance in chances.values())


def _tally(chances: Chances) -> str:
    found = matches(chances)
    names = image_names(found[:_MOST_NAMED]) + (" and others" if found[_MOST_NAMED:] else "")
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


def nothing(chances: Chances) -> Finding:
    return Finding(_tally(chances), NONE, [], all_right(chances), _by_chance(chances))


def best(chances: Chances) -> Finding:
    if not (found := matches(chances)):
        return nothing(chances)
    first = max(found, key=chances.__getitem__)
    odds = {number: chance / max(1 - chance, 1e-12) for number, chance in chances.items()}
    notes = [f"{len(found)} images fit, and the answer is the best of them"] if found[1:] else []
    summary = _tally(chances) + (f" Image {first} fits best." if found[1:] else "")
    confidence = chances[first] * odds[first] / sum(odds.values())
    return Finding(summary, f"Image {first}", [first], confidence, _by_chance(chances), notes)


def listed(chances: Chances) -> Finding:
    found = matches(chances)

    def agrees(option: Option) -> float:
        wrong = len(set(option.images) ^ set(found))
        return 0.0 if not option.images else 0.4 / wrong if wrong else 1.0

    return Finding(_tally(chances), image_names(found) or NONE, found, all_right(chances), agrees)


def counted(chances: Chances) -> Finding:
    found = matches(chances)
    return Finding(_tally(chances), str(len(found)), found, all_right(chances), by_number(Decimal(len(found))))


def verdict(plan: Plan, evidence: Evidence, numbers: Sequence[int]) -> Finding:
    """For "any" and "all"."""
    scope = {number: evidence.in_scope(plan, number) for number in numbers}
    about = matches(scope) or [max(scope, key=scope.__getitem__)]
    passing = {number: evidence.passes(plan, number) for number in about}
    chance = (max if plan.operator == "any" else min)(passing.values())

    def agrees(option: Option) -> float:
        rating = 0.0 if option.verdict is None else chance if option.verdict else 1 - chance
        return rating if matches(scope) else rating / 2

    if not matches(scope):
        return nothing(scope)._replace(agrees=agrees)
    one_decides = (chance > 0.5) == (plan.operator == "any")
    confidence = (max(chance, 1 - chance) if one_decides else all_right(passing)) * all_right(scope)
    images = matches(passing) if plan.operator == "any" else None
    return Finding(_tally(passing), "yes" if chance > 0.5 else "no", images, confidence, agrees)


def computed(plan: Plan, chances: Chances, values: Mapping[int, Measurement]) -> Finding:
    """For the arithmetic operators, over the `values` of the images that fit."""
    read = {number: value.quantity for number, value in values.items() if value.quantity is not None}
    unread = [number for number, value in values.items() if value.quantity is None and value.shown]
    notes = [f"no number could be read from {image_names(unread)}"] if unread else []
    sure = 0.0 if unread else all_right(chances) * math.prod(value.certainty for value in values.values())
    if not read or (plan.operator == "largest" and _no_objects(values)):
        return Finding(f"None of {len(chances)} images has such a value.", NONE, [], sure, notes=notes)
    units = sorted({quantity.unit for quantity in read.values()} - {""})
    if units[1:]:
        notes, sure = [*notes, f"the values have different units ({', '.join(units)}), which were not converted"], 0.0
    unit = units[0] if len(units) == 1 else ""
    if plan.operator in ("sum", "mean"):
        amount = sum((quantity.amount for quantity in read.values()), Decimal(0))
        total = Quantity(amount if plan.operator == "sum" else round(amount / len(read), 2), unit)
        terms = ", ".join(map(str, read.values())) if len(read) <= _MOST_NAMED else f"{len(read)} values"
        images = sorted(read) if plan.checks else None
        return Finding(
            f"The {plan.operator} of {terms} is {total}.", str(total), images, sure, by_number(total.amount), notes
        )
    sign = 1 if plan.operator in ("largest", "maximum") else -1
    # Among equal counts, the expected count says which is likelier to be the greater.
    order = sorted(read, key=lambda number: (-sign * read[number].amount, -sign * _expected(values[number])))
    top = Quantity(read[order[0]].amount, read[order[0]].unit or unit)
    if tied := [number for number in order[1:] if read[number].amount == top.amount]:
        notes, sure = [*notes, f"the same value was found in {image_names(tied[:_MOST_NAMED])}"], sure / (1 + len(tied))
    summary = f"Of {len(read)} values, the {'largest' if sign > 0 else 'smallest'} is {top}, in Image {order[0]}."
    if plan.operator in ("maximum", "minimum"):
        return Finding(summary, str(top), order[:1], sure, by_number(top.amount), notes)
    return Finding(summary, f"Image {order[0]}", order[:1], sure, ranked(order), notes)


def _no_objects(values: Mapping[int, Measurement]) -> bool:
    return all(value.odds and not value.value for value in values.values())


def _expected(value: Measurement) -> float:
    return sum(count * chance for count, chance in value.odds.items())


def ranked(order: Sequence[int]) -> Callable[[Option], float]:
    return _by_chance({number: 0.4 / place if place else 1.0 for place, number in enumerate(order)})


def table(chances: Chances, values: Mapping[int, Measurement]) -> Finding:
    rows = {number: value for number, value in values.items() if value.value is not None}
    if not rows:
        return Finding(f"None of {len(chances)} images has such a value.", NONE, [], None)
    lines = [f"Image {number}: {value.value if value.odds else value.shown}" for number, value in rows.items()]
    sure = all_right(chances) * math.prod(value.certainty for value in values.values())
    return Finding(f"{len(rows)} of {len(chances)} images have a value.", "\n".join(lines), list(rows), sure)


def likeliest_text(chances: Mapping[str, float], summary: str, images: list[int] | None) -> Finding:
    """One of several texts, such as the options, by the probability that each is true."""
    text = max(chances, key=chances.__getitem__, default="")
    others = math.prod(1 - chance for other, chance in chances.items() if other != text)
    chance = chances.get(text, 0.0)

    def agrees(option: Option) -> float:
        return chances.get(option.text, 0.0)

    if chance <= 0.5:
        return Finding("Nothing fits.", NONE, images, (1 - chance) * others, agrees)
    return Finding(summary.replace("{}", text), text, images, chance * others, agrees)


def _holds(finding: Finding, option: Option) -> bool:
    """It is the answer, or it names some of the images that are."""
    is_part = option.number is None and set() < set(option.images) <= set(finding.images or ())
    return is_part or finding.agrees(option) > 0.5


def chosen(finding: Finding, options: Sequence[Option], several: bool) -> Finding:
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
