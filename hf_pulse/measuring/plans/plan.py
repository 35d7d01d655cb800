"""A plan: the columns to measure in each file, and a query that combines them or an operator that stands for one."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from ...settings import refuse_unknown
from .checks import Check, Clause, Condition, as_check, as_column, as_conditions, is_condition, leaves, require_types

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
    "median": "Give the median of the values.",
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
ARITHMETIC = ("sum", "mean", "median", "largest", "smallest", "maximum", "minimum", "difference")
AGGREGATES = ("sum", "mean", "median", "count", "difference")
# What the table `files` has without being asked, with each column's type.
FILE_COLUMNS = {
    "image": "INTEGER",
    "source": "VARCHAR",
    "name": "VARCHAR",
    "page": "INTEGER",
    "seconds": "DOUBLE",
    "duration": "DOUBLE",
    "taken": "TIMESTAMP",
}
# The operators that are short ways to write a table. A field that the plan sets itself takes precedence.
TABLES: dict[str, dict[str, Any]] = {
    "table": {},
    "each": {},
    "sum": {"aggregate": "sum"},
    "mean": {"aggregate": "mean"},
    "median": {"aggregate": "median"},
    "difference": {"aggregate": "difference"},
    "largest": {"order": "descending", "limit": 1, "gives": "images"},
    "smallest": {"order": "ascending", "limit": 1, "gives": "images"},
    "maximum": {"order": "descending", "limit": 1, "gives": "values"},
    "minimum": {"order": "ascending", "limit": 1, "gives": "values"},
    "sort": {"order": "ascending", "gives": "images"},
}


@dataclass(frozen=True)
class Plan:
    """`Plan("query", columns=..., sql=...)` measures the columns, and runs one `SELECT` on the table `files`.

    Most other operators are short ways to write such a plan. For them an image fits if it meets `scope` and `checks`.

    operator: how the results combine; one of `OPERATORS`.
    checks: each is a `Check`, or a `Clause` of several. either: one of them is enough.
    scope: which images the question is about. It differs from `checks` for "any" and "all", and under `either`.
    value: what is counted or read in the images that fit. columns: further values, for a table.
    among: the images to check, by their numbers from 1 or their paths; empty means all. without: those to leave out.
    reference: the image that "like" compares the others with.
    threshold: added to the config's; the logit of Yes against No above which a check holds.
    per: "file" or "page". By default a document is one thing, except that the pages of a lone one can be listed.

    A table has a row for each file that fits. These fields shape it, in this order:

    group_by: a column whose equal values make one row, with the `aggregate` of the others (by default, their sum).
    order: "ascending" or "descending", by `order_by` or else the first column. A yes-or-no column is ordered by its
        probability.
    offset, limit: the rows to pass over, and the most to keep; 0 keeps all.
    aggregate: without groups, one of `AGGREGATES`, such as the "sum", of the rows that are left.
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
    among: tuple[int | str, ...] = ()
    reference: int | str | None = None
    threshold: float = 0.0
    columns: tuple[Condition, ...] = ()
    per: str = ""
    group_by: Check | None = None
    order: str = ""
    offset: int = 0
    limit: int = 0
    aggregate: str = ""
    gives: str = ""
    order_by: Check | None = None
    sql: str = ""
    without: tuple[int | str, ...] = ()

    def __post_init__(self) -> None:
        require_types(self)
        refuse_unknown([self.operator], OPERATORS, "operator")
        for name in ("among", "without", "columns"):
            if isinstance(given := getattr(self, name), str) or not isinstance(given, Iterable):
                raise ValueError(f"{name} must be a list, got {given!r}")
        kind = "number" if self.operator in ARITHMETIC or self.aggregate or self.order else "text"
        typed = {
            "checks": as_conditions(self.checks),
            "scope": as_conditions(self.scope),
            "value": None if self.value is None else as_check(self.value, kind),
            "columns": tuple(as_column(column, "text") for column in self.columns),
            "group_by": None if self.group_by is None else as_check(self.group_by, "text"),
            "order_by": None if self.order_by is None else as_check(self.order_by, "number"),
            "among": tuple(dict.fromkeys(self.among)),
            "without": tuple(dict.fromkeys(self.without)),
        }
        for name, value in typed.items():
            object.__setattr__(self, name, value)
        for name, allowed in CHOICES.items():
            refuse_unknown(filter(None, [getattr(self, name)]), allowed, f"value of {name}")
        if min(self.offset, self.limit) < 0:
            raise ValueError(f"offset and limit must be whole numbers from 0, got {self.offset!r} and {self.limit!r}")
        if self.operator == "query":
            return self._require_query()
        if unused := [name for name in ("sql", *(() if self.is_table else _OF_TABLES)) if getattr(self, name)]:
            raise ValueError(f"the operator {self.operator!r} takes no {unused[0]}")
        if len(self.values) < len(self.columns) + (self.value is not None):
            raise ValueError("only the operator 'query' takes a clause as a column")
        if self.order_by and (self.group_by or not (self.order or "order" in TABLES[self.operator])):
            raise ValueError("order_by needs an order, and does not go with group_by")
        if self.gives in _OF_GROUPS and not self.group_by:
            raise ValueError(f"gives={self.gives!r} needs group_by; without groups, use aggregate")
        if missing := self._missing():
            raise ValueError(f"the operator {self.operator!r} needs {missing}")

    def _require_query(self) -> None:
        if unused := [one.name for one in fields(self) if one.name not in _OF_QUERIES and getattr(self, one.name)]:
            raise ValueError(f"the operator 'query' takes no {unused[0]}: say that in its columns and its sql")
        if not self.sql.strip():
            raise ValueError("the operator 'query' needs sql, such as SELECT count(*) FROM files")
        names = ["image", "source", *(column.heading.lower() for column in self.columns)]
        if twice := [name for at, name in enumerate(names) if name in names[:at]]:
            raise ValueError(f"the table files already has a column {twice[0]!r}: give yours another name")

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
        return tuple(one for one in (self.value, *self.columns) if isinstance(one, Check))

    @property
    def measured(self) -> tuple[Check, ...]:
        """The values, and what the rows are grouped or ordered by."""
        return (*self.values, *filter(None, [self.group_by, self.order_by]))

    @property
    def all_checks(self) -> list[Check]:
        """Every check in the conditions, the columns and the values, however deep."""
        return list(leaves([*self.scope, *self.checks, *self.columns, *self.measured]))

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
        steps += [f"Without {_in_short(self.without)}."] if self.without else []
        if self.sql:
            columns = "; ".join(f"{one.heading}: {_described(one)}" for one in self.columns)
            return " ".join([*steps, f"Columns: {columns or 'none'}.", f"Query: {' '.join(self.sql.split())}"])
        if self.reference is not None:
            steps.append(f"The reference is {_in_short((self.reference,))}.")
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
_OF_QUERIES = ("operator", "columns", "sql", "among", "without", "per", "gives", "threshold")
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


def _described(column: Condition) -> str:
    return (
        str(column)
        if isinstance(column, Clause) or is_condition(column)
        else f"{_with_options(column)} ({column.kind})"
    )


def image_names(numbers: Any) -> str:
    return ", ".join(f"Image {number}" for number in numbers)


def _in_short(images: tuple[int | str, ...]) -> str:
    """A stretch of a video can be thousands of frames."""
    names = [one if isinstance(one, str) else f"Image {one}" for one in images]
    return ", ".join(names) if len(names) <= _MOST_LISTED else f"{len(names)} images from {names[0]} to {names[-1]}"
