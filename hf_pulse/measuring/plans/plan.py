"""A plan: which images a question is about, what to read in them, and how to combine that."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, NamedTuple

from ...settings import refuse_unknown
from .checks import Check, Condition, as_check, as_conditions, from_fields, leaves

_MOST_LISTED = 20
# Each operator, as the plan block states it. These need every frame of a video.
OF_CLIPS = {
    "when": "Give the times that fit.",
    "first": "Give the first time that fits.",
    "last": "Give the last time that fits.",
    "gone": "Give the times at which it stops fitting.",
    "duration": "Add up the time that fits.",
    "times": "Count the stretches of time that fit.",
    "clips": "List the videos that fit.",
    "count_clips": "Count the videos that fit.",
    "any_clip": "Say whether any video fits.",
    "all_clips": "Say whether every video fits.",
    "scenes": "Say what each scene shows.",
    "sooner": "Name the check that holds first.",
    "later": "Name the check that is the last to hold.",
    "before": "Say whether the checks first hold in this order.",
}
IN_SEQUENCE = ("sooner", "later", "before")
OPERATORS = {
    "query": "Run the query.",
    "best": "Name the image that fits best.",
    "list": "List the images that fit.",
    "count": "Count the images that fit.",
    "any": "Say whether any image fits.",
    "all": "Say whether every image fits.",
    "sum": "Add the values.",
    "mean": "Average the values.",
    "largest": "Name the image with the largest value.",
    "smallest": "Name the image with the smallest value.",
    "maximum": "Give the largest value.",
    "minimum": "Give the smallest value.",
    "each": "Give each value.",
    "sort": "Put the images in the order of their values.",
    "difference": "Take the smallest value from the largest.",
    "table": "Give the rows.",
    "find": "Find the pages that hold the answer, and read them.",
    "summary": "Summarise all the pages.",
    "lookup": "Give the value of the image that fits best.",
    "like": "Name the image most like the reference.",
    "common": "Name what every image shows.",
    "odd": "Name the image that lacks what the others show.",
    "duplicates": "Name the images that are copies of each other.",
    "answer": "Answer with the images that fit in view.",
    **OF_CLIPS,
}
ARITHMETIC = ("sum", "mean", "largest", "smallest", "maximum", "minimum", "difference")
AGGREGATES = ("sum", "mean", "count", "difference")
# The operators that are short ways to write a table. A field that the plan sets itself takes precedence.
TABLES: dict[str, dict[str, Any]] = {
    "table": {},
    "each": {},
    "sum": {"aggregate": "sum"},
    "mean": {"aggregate": "mean"},
    "difference": {"aggregate": "difference"},
    "largest": {"order": "descending", "limit": 1, "gives": "images"},
    "smallest": {"order": "ascending", "limit": 1, "gives": "images"},
    "maximum": {"order": "descending", "limit": 1, "gives": "values"},
    "minimum": {"order": "ascending", "limit": 1, "gives": "values"},
    "sort": {"order": "ascending", "gives": "images"},
}


@dataclass(frozen=True)
class Plan:
    """An image fits if it is `among` those named, meets all of `scope`, and meets `checks`.

    operator: how the results combine; one of `OPERATORS`.
    checks: each is a `Check`, or a `Clause` of several. either: one of them is enough.
    scope: which images the question is about. It differs from `checks` for "any" and "all", and under `either`.
    value: what is counted or read in the images that fit. columns: further values, for a table.
    among: image numbers, from 1. Empty means all.
    reference: the image that "like" compares the others with.
    threshold: added to the config's; the logit of Yes against No above which a check holds.
    per: "file" or "page". By default a document is one thing, except that the pages of a lone one can be listed.

    A table has a row for each file that fits. These fields shape it, in this order:

    group_by: a column whose equal values make one row, with the `aggregate` of the others (by default, their sum).
    order: "ascending" or "descending", by `order_by` or else the first column. A yes-or-no column is ordered by its
        probability.
    offset, limit: the rows to pass over, and the most to keep; 0 keeps all.
    aggregate: without groups, one "sum", "mean", "count" or "difference" of the rows that are left.
    gives: whether the answer is the "rows", or only their "images" or their "values"; or one figure made of the
        groups: their "count", their "mean", or the "difference" between the largest and the smallest.

    A check may be given as its question alone, or as a dict.

    >>> Plan("list", ["Does this image show a cat?"]).checks[0].kind
    'yes_no'
    >>> second = Plan("maximum", value="What is the total?", offset=1).in_full()
    >>> second.order, second.offset, second.limit, second.gives
    ('descending', 1, 1, 'values')
    """

    operator: str
    checks: tuple[Condition, ...] = ()
    either: bool = False
    scope: tuple[Condition, ...] = ()
    value: Check | None = None
    among: tuple[int, ...] = ()
    reference: int | None = None
    threshold: float = 0.0
    columns: tuple[Check, ...] = ()
    per: str = ""
    group_by: Check | None = None
    order: str = ""
    offset: int = 0
    limit: int = 0
    aggregate: str = ""
    gives: str = ""
    order_by: Check | None = None
    sql: str = ""

    def __post_init__(self) -> None:
        refuse_unknown([self.operator], OPERATORS, "operator")
        kind = "number" if self.operator in ARITHMETIC or self.aggregate or self.order else "text"
        typed = {
            "checks": as_conditions(self.checks),
            "scope": as_conditions(self.scope),
            "value": None if self.value is None else as_check(self.value, kind),
            "columns": tuple(as_check(column, "text") for column in self.columns),
            "group_by": None if self.group_by is None else as_check(self.group_by, "text"),
            "order_by": None if self.order_by is None else as_check(self.order_by, "number"),
            "among": tuple(dict.fromkeys(self.among)),
        }
        for name, value in typed.items():
            object.__setattr__(self, name, value)
        for name, allowed in CHOICES.items():
            refuse_unknown(filter(None, [getattr(self, name)]), allowed, f"value of {name}")
        if not all(isinstance(count, int) and count >= 0 for count in (self.offset, self.limit)):
            raise ValueError(f"offset and limit must be whole numbers from 0, got {self.offset!r} and {self.limit!r}")
        if not (self.is_table or self.sql) and (unused := [name for name in _OF_TABLES if getattr(self, name)]):
            raise ValueError(f"the operator {self.operator!r} takes no {unused[0]}")
        if self.order_by and (self.group_by or not (self.order or "order" in TABLES[self.operator])):
            raise ValueError("order_by needs an order, and does not go with group_by")
        if self.gives in _OF_GROUPS and not self.group_by:
            raise ValueError(f"gives={self.gives!r} needs group_by; without groups, use aggregate")
        if missing := self._missing():
            raise ValueError(f"the operator {self.operator!r} needs {missing}")

    def _missing(self) -> str:
        first = self.values[0] if self.values else None
        aggregate = self.aggregate or TABLES.get(self.operator, {}).get("aggregate", "count")
        if self.operator in IN_SEQUENCE and not self.checks[1:]:
            return "at least two checks"
        if self.operator == "scenes":
            return ""
        if self.operator in ("best", "list", "count", "any", "all", *OF_CLIPS) and not self.checks and not self.per:
            return "" if self.is_table else "at least one check"
        if aggregate != "count" and not (first and (first.is_numeric or (first.is_date and aggregate == "difference"))):
            return "a value that is a count or a number"
        if self.operator in ARITHMETIC and not self.group_by and (not first or first.kind in ("text", "choice")):
            return "a value that is a count or a number, a date, or a yes-or-no check"
        if self.operator in ("each", "sort", "table", "lookup", "find") and not (first or self.group_by):
            return "a value"
        return "a reference" if self.operator == "like" and self.reference is None else ""

    @property
    def conditions(self) -> tuple[Check, ...]:
        """Every check in `scope` and `checks`, however deep."""
        return tuple(leaves(self.scope + self.checks))

    @property
    def values(self) -> tuple[Check, ...]:
        return self.columns if self.value is None else (self.value, *self.columns)

    @property
    def measured(self) -> tuple[Check, ...]:
        """The values, and what the rows are grouped or ordered by."""
        return (*self.values, *filter(None, [self.group_by, self.order_by]))

    @property
    def is_table(self) -> bool:
        return self.operator in TABLES or (self.operator == "count" and self.group_by is not None)

    def in_full(self) -> "Plan":
        """A table's plan, with the fields that its operator stands for."""
        implied = {"gives": "rows", **TABLES.get(self.operator, {"aggregate": "count"})}
        if self.group_by and self.operator not in ("table", "each"):
            implied.setdefault("aggregate", "sum" if self.values and self.values[0].is_numeric else "count")
        elif self.group_by and self.values and self.values[0].is_numeric:
            implied["aggregate"] = "sum"
        return replace(self, operator="table", **{name: getattr(self, name) or one for name, one in implied.items()})

    def __str__(self) -> str:
        steps = [f"Among {_in_short(self.among)}."] if self.among else []
        if self.reference is not None:
            steps.append(f"The reference is Image {self.reference}.")
        if self.scope:
            steps.append(f"Only where: {' and '.join(map(str, self.scope))}.")
        if self.checks:
            joint = ", then " if self.operator in IN_SEQUENCE else " or " if self.either else " and "
            steps.append(f"Check: {joint.join(map(str, self.checks))}.")
        steps += [f"Value: {_with_options(value)}" for value in self.values]
        if self.group_by:
            period = f" ({self.group_by.unit})" if self.group_by.unit else ""
            steps.append(f"Group by: {_with_options(self.group_by)}{period}")
        if self.order_by:
            steps.append(f"Order by: {self.order_by.question}")
        steps += [text.format(value) for name, text in _STEPS.items() if (value := getattr(self, name))]
        return " ".join([*steps, _GIVES[self.gives] if self.gives else OPERATORS[self.operator]])


_OF_GROUPS = {
    "count": "Count the groups.",
    "mean": "Average the groups.",
    "difference": "Take the smallest group from the largest.",
}
_GIVES = {"rows": "Give the rows.", "images": "Name the rows.", "values": "Give the values.", **_OF_GROUPS}
CHOICES = {
    "per": ("file", "page"),
    "order": ("ascending", "descending"),
    "aggregate": AGGREGATES,
    "gives": tuple(_GIVES),
}
_OF_TABLES = ("columns", "group_by", "order", "offset", "limit", "aggregate", "gives", "order_by")
_STEPS = {
    "per": "Go by {}.",
    "order": "In {} order.",
    "offset": "Pass over {}.",
    "limit": "Keep {}.",
    "aggregate": "Take the {}.",
}


class Planned(NamedTuple):
    """Without a plan the reply is a stock one: `reason` says why, and `prose` whether it wants sentences.

    is_refused: a stock reply could only be a guess, so there is none.
    """

    plan: Plan | None
    prose: bool = False
    reason: str = ""
    is_refused: bool = False

    @property
    def line(self) -> str:
        """For the user, before the work starts."""
        return f"Plan: {self.plan}" if self.plan else f"Plan: none, since {self.reason}."


def _with_options(check: Check) -> str:
    return f"{check.question} ({', '.join(check.options)})" if check.options else check.question


def as_plan(given: "Plan | Mapping[str, Any]") -> Plan:
    """A plan, or one as `Result.to_dict` writes it."""
    return given if isinstance(given, Plan) else from_fields(Plan, given)


def plan_as_dict(part: Any) -> Any:
    """A plan as plain data, without the fields that have their defaults.

    >>> plan_as_dict(Plan("list", [Check("Is it red?", negated=True)]))
    {'operator': 'list', 'checks': [{'question': 'Is it red?', 'negated': True}]}
    """
    if is_dataclass(part):
        given = (one.name for one in fields(part) if getattr(part, one.name) != one.default)
        return {name: plan_as_dict(getattr(part, name)) for name in given}
    return list(map(plan_as_dict, part)) if isinstance(part, tuple) else part


def image_names(numbers: Any) -> str:
    return ", ".join(f"Image {number}" for number in numbers)


def _in_short(numbers: tuple[int, ...]) -> str:
    """A stretch of a video can be thousands of frames."""
    if len(numbers) <= _MOST_LISTED:
        return image_names(numbers)
    return f"{len(numbers)} images from Image {min(numbers)} to Image {max(numbers)}"
