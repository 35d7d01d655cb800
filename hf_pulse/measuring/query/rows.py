"""A table's rows, grouped, ordered, cut and added up. No model runs here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from ..plans.checks import Check
from ..plans.plan import AGGREGATES, Plan, image_names
from ..reading.grounding import same_name
from ..reading.measurement import Measurement
from ..values.amounts import Quantity, converted, totals
from .findings import CANNOT_TELL, MOST_NAMED, NONE, Chances, Conclusion, all_right, by_number, likeliest_text, ranked

_PERIOD_LENGTHS = {"year": 4, "month": 7, "day": 10, "": 10}
_UNKNOWN_GROUP = "unknown"


class Row(NamedTuple):
    """images: one for each file in it. values: one for each column. group, key: its `group_by` and `order_by`."""

    images: tuple[int, ...]
    values: Sequence[Measurement]
    group: Measurement | None = None
    key: Measurement | None = None

    @property
    def rank(self) -> Measurement:
        return self.key or self.values[0]

    @property
    def name(self) -> str:
        return f"Image {self.images[0]}" if self.group is None else self.group.shown


class _Incomparable(Exception):
    """Names the units."""


def from_rows(plan: Plan, chances: Chances, rows: Sequence[Row], sources: Mapping[int, str | None]) -> Conclusion:
    """`plan` is written in full. `rows` are those of the files that fit."""
    rows = [row for row in rows if not row.values or not all(value.absent for value in row.values)]
    used = [value for row in rows for value in (*row.values, row.group, row.key) if value is not None]
    sure = all_right(chances) * math.prod(value.certainty for value in used)
    if not rows or (plan.order == "descending" and plan.limit and used and all(map(_is_no_object, used))):
        return Conclusion(f"None of {len(chances)} images has such a value.", NONE, [], sure)
    is_computed = plan.order or (plan.aggregate and plan.aggregate != "count")
    if is_computed and plan.values and not (rows := [row for row in rows if _can_be_used(plan, row)]):
        return Conclusion("No value could be read.", CANNOT_TELL, None, None)
    if plan.group_by:
        rows = _grouped(plan, rows)
    try:
        ordered = _ordered(rows, plan.order == "descending") if plan.order else list(rows)
        if not (kept := ordered[plan.offset :][: plan.limit or None]):
            return Conclusion(f"There are only {len(rows)} values.", NONE, [], sure)
        if plan.gives in AGGREGATES:
            found = _of_groups(plan, kept)
        else:
            found = _aggregated(plan, kept) if plan.aggregate and not plan.group_by else _given(plan, kept, ordered)
    except _Incomparable as units:
        return Conclusion("The values cannot be compared.", CANNOT_TELL, None, None, notes=[str(units)])
    is_table = plan.group_by or (not plan.aggregate and (plan.gives == "rows" or plan.limit != 1))
    as_dicts = [_as_dict(plan, row, sources) for row in kept] if is_table else None
    return found._replace(confidence=sure * (found.confidence or 1.0), rows=as_dicts)


def _can_be_used(plan: Plan, row: Row) -> bool:
    """The latest bill stays the latest when its total is illegible."""
    return row.rank.value is not None and (not plan.aggregate or row.values[0].value is not None)


def _is_no_object(value: Measurement) -> bool:
    return bool(value.odds) and not value.value


def _grouped(plan: Plan, rows: Sequence[Row]) -> list[Row]:
    assert plan.group_by is not None
    groups: dict[str, list[Row]] = {}
    for row in rows:
        name = _UNKNOWN_GROUP if row.group is None or row.group.value is None else _told(plan.group_by, row.group)
        if plan.group_by.is_date:
            name = name[: _PERIOD_LENGTHS[plan.group_by.unit]] if name != _UNKNOWN_GROUP else name
        elif plan.group_by.kind == "text":  # OCR and the model spell one shop in several ways
            name = next((other for other in groups if same_name(name, other)), name)
        groups.setdefault(name, []).append(row)
    names = sorted(groups) if plan.group_by.is_date else list(groups)
    return [
        Row(tuple(row.images[0] for row in groups[name]), values, Measurement(name, name))
        for name in names
        for values in _of_group(plan, groups[name])
    ]


def _of_group(plan: Plan, rows: Sequence[Row]) -> list[list[Measurement]]:
    """A row's values for each currency."""
    if not plan.aggregate:
        return [[Measurement(names := image_names(row.images[0] for row in rows), names)]]
    if plan.aggregate == "count":
        return [[_measured(Quantity(Decimal(len(rows))))]]
    numeric = [at for at, column in enumerate(plan.values) if column.is_numeric or not at]
    first, *others = (_amounts(plan.aggregate, [row.values[at] for row in rows]) for at in numeric)
    return [[_measured(one), *(_joined(other) for other in others)] for one in first]


def _amounts(aggregate: str, values: Sequence[Measurement]) -> list[Quantity]:
    """One for each currency or dimension."""
    quantities = [value.quantity for value in values if value.quantity is not None]
    if aggregate == "difference":
        ordered = sorted(_comparable(values))
        if quantities:
            return [Quantity(ordered[-1] - ordered[0], totals(quantities)[0].unit)]
        first, last = (date.fromisoformat(ordered[at][:10]) for at in (0, -1))
        return [Quantity(Decimal((last - first).days), "days")]
    sums = totals(quantities)
    if aggregate == "sum":
        return sums
    counts = [len(quantities)] if len(sums) == 1 else [_count_in(one.unit, quantities) for one in sums]
    return [Quantity(round(one.amount / count, 2), one.unit) for one, count in zip(sums, counts, strict=True)]


def _count_in(unit: str, quantities: Sequence[Quantity]) -> int:
    return max(
        1,
        sum(bool(one.unit) == bool(unit) and len(totals([Quantity(one.amount, unit), one])) == 1 for one in quantities),
    )


def _measured(quantity: Quantity) -> Measurement:
    return Measurement(float(quantity.amount), str(quantity), quantity=quantity)


def _joined(quantities: Sequence[Quantity]) -> Measurement:
    if len(quantities) == 1:
        return _measured(quantities[0])
    return Measurement(text := " and ".join(map(str, quantities)), text)


def _comparable(values: Sequence[Measurement]) -> list[Any]:
    quantities = [value.quantity for value in values if value.quantity is not None]
    if len(quantities) < len(values):
        return [value.value.casefold() if isinstance(value.value, str) else value.value for value in values]
    if len(sums := totals(quantities)) > 1:
        units = ", ".join(one.unit or "no unit" for one in sums)
        raise _Incomparable(f"the values are in different units ({units}), and there are no exchange rates")
    return [(converted(one, sums[0].unit) or one).amount for one in quantities]


def _ordered(rows: Sequence[Row], descending: bool) -> list[Row]:
    # Among equal counts, the expected count says which is likelier to be the greater.
    keys = _comparable([row.rank for row in rows])
    expected = [sum(count * chance for count, chance in row.rank.odds.items()) for row in rows]
    return [rows[at] for at in sorted(range(len(rows)), key=lambda at: (keys[at], expected[at]), reverse=descending)]


def _aggregated(plan: Plan, rows: Sequence[Row]) -> Conclusion:
    images = sorted(row.images[0] for row in rows)
    if plan.aggregate == "count":
        return Conclusion(f"There are {len(rows)}.", str(len(rows)), images, None, by_number(Decimal(len(rows))))
    if plan.aggregate == "difference" and not rows[1:]:
        return Conclusion("There is only one value.", CANNOT_TELL, None, None, notes=["a difference needs two values"])
    amounts = _amounts(plan.aggregate, [row.values[0] for row in rows])
    answer = _joined(amounts).shown
    for at, column in list(enumerate(plan.values))[1:]:
        if column.is_numeric:
            other = _joined(_amounts(plan.aggregate, [row.values[at] for row in rows if row.values[at].quantity]))
            answer = f"{answer}; {column.heading} {other.shown}"
    told = (str(row.values[0].quantity or row.values[0].shown) for row in rows)
    terms = ", ".join(told) if len(rows) <= MOST_NAMED else f"{len(rows)} values"
    notes = ["the values are in different units, so each has its own figure"] if amounts[1:] else []
    found = Conclusion(f"The {plan.aggregate} of {terms} is {answer}.", answer, None, None, notes=notes)
    found = found._replace(images=images if plan.checks or plan.limit else None)
    return found if amounts[1:] else found._replace(agrees=by_number(amounts[0].amount))


def _of_groups(plan: Plan, groups: Sequence[Row]) -> Conclusion:
    """One figure, whose summary says what each group came to."""
    known = [row for row in groups if row.name != _UNKNOWN_GROUP]
    if plan.gives == "count":
        known = list({row.name: row for row in known}.values())  # a group has a row for each currency
    if not known:
        return Conclusion("No group could be read.", CANNOT_TELL, None, None)
    found = _aggregated(
        replace(plan, aggregate=plan.gives, value=plan.values[0] if plan.values else None, columns=()), known
    )
    terms = ", ".join(f"{row.name}: {row.values[0].shown}" for row in known[:MOST_NAMED])
    return found._replace(
        summary=f"{terms}. {found.summary}", images=sorted(one for row in known for one in row.images)
    )


def _given(plan: Plan, kept: Sequence[Row], ordered: Sequence[Row]) -> Conclusion:
    images = [number for row in kept for number in row.images]
    columns: Sequence[Check | None] = [None] * len(kept[0].values) if plan.group_by else plan.values
    told = ["; ".join(map(_told, columns, row.values)) for row in kept]
    if plan.gives == "rows":
        lines = "\n".join(f"{row.name}: {text}" for row, text in zip(kept, told, strict=True))
        read = sum(any(value.value is not None for value in row.values) for row in kept)
        summary = f"There are {len(kept)} groups." if plan.group_by else f"{read} of {len(kept)} images have a value."
        return Conclusion(summary, lines, images, None)
    first, top = kept[0], kept[0].values[0] if kept[0].values else Measurement(None, "")
    tied = [row for row in ordered if plan.limit and row not in kept and row.values[:1] and _ties(row, kept[-1])]
    notes = [f"the same value was found in {', '.join(row.name for row in tied[:MOST_NAMED])}"] if tied else []
    place = f"in {plan.order or 'their'} order, number {plan.offset + 1}"
    summary = f"Of {len(ordered)} values {place} is {told[0]}, in {first.name}."
    found = Conclusion(summary, ", ".join(row.name for row in kept), images, 1 / (1 + len(tied)), notes=notes)
    if plan.gives == "values":
        agrees = by_number(top.quantity.amount) if top.quantity else likeliest_text({top.shown: 1.0}, "", None).agrees
        return found._replace(answer=", ".join(told), agrees=agrees)
    if plan.group_by:
        return found._replace(agrees=lambda option: float(same_name(option.text, first.name)))
    return found._replace(agrees=ranked([row.images[0] for row in (*ordered[plan.offset :], *ordered[: plan.offset])]))


def _ties(row: Row, other: Row) -> bool:
    return row.rank.value == other.rank.value


def _told(column: Check | None, value: Measurement) -> str:
    if value.value is None:
        return NONE if value.absent else CANNOT_TELL
    if column is not None and column.kind == "yes_no":
        return value.shown.split()[0]
    return str(value.value) if value.odds else value.shown


def _as_dict(plan: Plan, row: Row, sources: Mapping[int, str | None]) -> dict[str, Any]:
    if row.group is not None and plan.group_by is not None:
        found: dict[str, Any] = {plan.group_by.heading: row.name, "images": list(row.images)}
        numeric = [column for at, column in enumerate(plan.values) if column.is_numeric or not at]
        columns = {"": [], "count": [Check("count", "count")]}.get(plan.aggregate, numeric)
    else:
        found, columns = {"image": row.images[0], "source": sources.get(row.images[0])}, list(plan.values)
    for column, value in zip(columns, row.values, strict=False):
        found[column.heading] = plain_value(column, value)
        if row.group is None:
            found[f"{column.heading}_confidence"] = confidence_of(column, value)
        if column.kind == "number":
            found[f"{column.heading}_unit"] = value.quantity.unit if value.quantity else ""
    return found


def plain_value(column: Check, value: Measurement) -> float | int | str | bool | None:
    if value.value is None or column.kind not in ("yes_no", "count"):
        return value.value
    return value.shown.startswith("yes") if column.kind == "yes_no" else int(value.value)


def confidence_of(column: Check, value: Measurement) -> float | None:
    if column.kind == "yes_no" and isinstance(value.value, float):
        return value.value if plain_value(column, value) else 1 - value.value
    return None if value.value is None else value.certainty
