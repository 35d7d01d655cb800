"""Whether a file or page meets a plan's conditions, from what was measured."""

from collections.abc import Sequence
from decimal import Decimal

from ..plans.checks import COMPARISONS, Check, Clause, Condition, leaves
from ..plans.plan import Plan
from ..reading.grounding import holds_words
from ..reading.measurement import Measurement, Unit, unread
from ..values.amounts import converted
from .evidence import Evidence, is_read

UNKNOWN = 0.49  # the chance given where a value is missing: neither a condition nor its negation holds


def chance_of(evidence: Evidence, condition: Condition, unit: Unit) -> float | None:
    """None if it rests on a value that could not be read or compared."""
    if isinstance(condition, Clause):
        chance = joined([chance_of(evidence, part, unit) for part in condition.checks], condition.either)
    elif condition.kind == "yes_no":
        chance = evidence.chance(condition, unit)
    elif (measured := evidence.value(condition, unit)).absent:
        return min(1 - measured.certainty, UNKNOWN)
    else:
        chance = _compared(condition, measured)
    return 1 - chance if condition.negated and chance is not None else chance


def verdict_on(evidence: Evidence, clause: Clause, unit: Unit) -> Measurement:
    """As a yes-or-no check's value, with the line that it rests on. There is none where a value is missing."""
    chance, used = chance_of(evidence, clause, unit), [(one, evidence.value(one, unit)) for one in leaves([clause])]
    notes = "; ".join(dict.fromkeys(filter(None, (why_unknown(one, value) or value.note for one, value in used))))
    is_absent = any(value.absent for _, value in used)
    if chance is None or is_absent:
        return unread(notes)._replace(absent=is_absent)
    source = next((value for _, value in used if value.line), used[0][1])
    return Measurement(chance, "yes" if chance > 0.5 else "no", page=source.page, line=source.line, note=notes)


def joined(chances: Sequence[float | None], either: bool) -> float | None:
    known = (max if either else min)((one for one in chances if one is not None), default=float(not either))
    return known if None not in chances or (known > 0.5) == either else None


def holds(evidence: Evidence, condition: Condition, unit: Unit) -> float:
    return _or_unknown(chance_of(evidence, condition, unit))


def in_scope(evidence: Evidence, plan: Plan, unit: Unit) -> float:
    """A picture that lacks the value which a condition compares is not what the question is about."""
    compared = [] if plan.either else [one for one in plan.checks if isinstance(one, Check) and is_read(one)]
    lacking = [1 - value.certainty for one in compared if (value := evidence.value(one, unit)).absent]
    return min([*(holds(evidence, one, unit) for one in plan.scope), *lacking], default=1.0)


def passes(evidence: Evidence, plan: Plan, unit: Unit) -> float | None:
    return joined([chance_of(evidence, one, unit) for one in plan.checks], plan.either) if plan.checks else 1.0


def fits(evidence: Evidence, plan: Plan, unit: Unit) -> float:
    return min(in_scope(evidence, plan, unit), _or_unknown(passes(evidence, plan, unit)))


def why_unknown(check: Check, measured: Measurement) -> str:
    """Of a value that was read, but cannot be compared with the bound."""
    if check.compare and measured.value is not None and _compared(check, measured) is None:
        return f"{measured.shown} cannot be compared with an amount in {check.unit}"
    return ""


def _compared(check: Check, measured: Measurement) -> float | None:
    if measured.value is None:
        return None
    compare, sure = COMPARISONS[check.compare], max(measured.certainty, 0.51)
    if isinstance(check.bound, str):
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


def _or_unknown(chance: float | None) -> float:
    return UNKNOWN if chance is None else chance
