"""Whether a file or page meets a plan's conditions, from what was measured."""

from collections.abc import Sequence
from datetime import date
from decimal import Decimal

from ...inputs.files.names import split_source
from ..plans.checks import COMPARISONS, WEEKDAYS, Check, Clause, Condition, is_condition, leaves
from ..reading.grounding import holds_words
from ..reading.measurement import Measurement, Unit, unread
from ..values.amounts import converted
from .evidence import Evidence

UNKNOWN = 0.49  # the chance given where a value is missing: neither a condition nor its negation holds


def parts_of(evidence: Evidence, check: Check, unit: Unit) -> list[Unit]:
    """A document is measured whole. A clip is measured frame by frame, since its frames show the same things again."""
    is_clip = unit[1:] and split_source(evidence.sources.get(unit[0]) or "")[2] is not None
    return [(number,) for number in unit] if is_clip and (check.compare or check.kind == "count") else [unit]


def value_of(evidence: Evidence, column: Condition, unit: Unit) -> Measurement:
    """A column's cell. A clip counts as its fullest frame."""
    if isinstance(column, Clause) or is_condition(column):
        return verdict_on(evidence, column, unit)
    return _fullest(evidence, column, unit)


def verdict_on(evidence: Evidence, condition: Condition, unit: Unit) -> Measurement:
    """The condition's probability, with the line that it rests on. There is none where a value is missing."""
    chance, used = (
        chance_of(evidence, condition, unit),
        [(one, _fullest(evidence, one, unit)) for one in leaves([condition])],
    )
    notes = "; ".join(dict.fromkeys(filter(None, (why_unknown(one, value) or value.note for one, value in used))))
    absent = [value.certainty for _, value in used if value.absent]
    if absent and (chance is None or chance <= 0.5 or condition.negated):
        return Measurement(None, "", max(absent), note=notes, absent=True)
    if chance is None:
        return unread(notes)
    source = next(
        (value for _, value in used if value.line), next((value for one, value in used if not one.negated), unread(""))
    )
    return Measurement(chance, "yes" if chance > 0.5 else "no", page=source.page, line=source.line, note=notes)


def chance_of(evidence: Evidence, condition: Condition, unit: Unit) -> float | None:
    """None if it rests on a value that could not be read or compared."""
    if isinstance(condition, Clause):
        chance = _joined([chance_of(evidence, part, unit) for part in condition.checks], condition.either)
    elif condition.kind == "yes_no":
        chance = evidence.chance(condition, unit)
    else:
        values = [evidence.value(condition, part) for part in parts_of(evidence, condition, unit)]
        if not (present := [value for value in values if not value.absent]):
            return min(1 - values[0].certainty, UNKNOWN)
        chance = _joined([_compared(condition, value) for value in present], either=True)
    return 1 - chance if condition.negated and chance is not None else chance


def holds(evidence: Evidence, condition: Condition, unit: Unit) -> float:
    return UNKNOWN if (chance := chance_of(evidence, condition, unit)) is None else chance


def _fullest(evidence: Evidence, check: Check, unit: Unit) -> Measurement:
    values = (evidence.value(check, part) for part in parts_of(evidence, check, unit))
    return max(values, key=lambda value: (not value.absent, value.quantity.amount if value.quantity else 0))


def _joined(chances: Sequence[float | None], either: bool) -> float | None:
    known = (max if either else min)((one for one in chances if one is not None), default=float(not either))
    return known if None not in chances or (known > 0.5) == either else None


def why_unknown(check: Check, measured: Measurement) -> str:
    """Of a value that was read, but cannot be compared with the bound."""
    if check.compare and measured.value is not None and _compared(check, measured) is None:
        return f"{measured.shown} cannot be compared with an amount in {check.unit}"
    return ""


def _compared(check: Check, measured: Measurement) -> float | None:
    if measured.value is None:
        return None
    compare, sure = COMPARISONS[check.compare], max(measured.certainty, 0.51)
    if check.is_date and check.bound in WEEKDAYS:
        is_met = WEEKDAYS[date.fromisoformat(str(measured.value)[:10]).weekday()] == check.bound
    elif isinstance(check.bound, str):
        text = f"-{str(measured.value)[4:]}" if check.is_date and check.bound[0] == "-" else str(measured.value)
        is_met = compare(text[: len(check.bound)], check.bound) if check.is_date else holds_words(check.bound, text)
    elif measured.quantity is None or (quantity := converted(measured.quantity, check.unit)) is None:
        return None
    else:
        is_met = compare(quantity.amount, Decimal(str(check.bound)))
        if measured.odds:  # other counts may lead to the same verdict
            agreeing = sum(share for count, share in measured.odds.items() if compare(count, check.bound) == is_met)
            sure = max(sure, min(1.0, agreeing * measured.certainty / max(measured.odds.values())))
    return sure if is_met else 1 - sure
