"""What a plan asks of one image, and conditions made of several such questions."""

import contextlib
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import date
from numbers import Integral, Real
from typing import Any

from ...settings import refuse_unknown

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
}
OF_FILES = ("file", "page", "time", "taken")
OF_PIXELS = ("brightness", "sharpness", "colourfulness", "contrast", "warmth")
KINDS = ("yes_no", "count", "number", "text", "date", "choice", "list", "caption", *OF_FILES, *OF_PIXELS)
PERIODS = ("year", "quarter", "month", "weekday", "day")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_PLAIN_TYPES: dict[object, tuple[type, str]] = {
    bool: (bool, "true or false"),
    str: (str, "text"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
}


@dataclass(frozen=True)
class Check:
    """One question, put to one image at a time. It is a condition, or a column of values.

    kind: "yes_no" or "count", judged from the picture; "number", "date" or "text", read from the page; "choice", one
        of `options`; "list", several short texts; "caption", a sentence of the model's; a fact of the file: its name
        ("file"), "page", "time" in a clip, or the date it was "taken"; or one of `OF_PIXELS`, such as "brightness",
        computed without the model.
    negated: as a condition, it holds where it otherwise would not.
    compare, bound: make a value a condition, such as `">", 20` or `">=", "2018-04-01"`. A date is compared as far as
        the bound is written, so `"=", "2018-04"` is all of April, and `"=", "--04"` is April of any year. It may
        also be `"=", "Saturday"`. A text is `"="` to any words that it holds.
    requires: a yes-or-no question asked first. After a no, a count is 0 and nothing is read.
    name: the column's heading, if not the question.
    unit: the currency or unit of `bound`. For a date that is grouped, one of `PERIODS`, such as "month".
    words: a yes-or-no check holds where these stand in the page's text. The model is asked only if there is no text.
    nonzero: `words` count only as the label of an amount that is not zero.
    with_text: for a yes-or-no check of a page of print, the model is shown the page's text beside the picture.

    In a choice's `question` and `words`, `{}` stands for each option.
    """

    question: str
    kind: str = "yes_no"
    negated: bool = False
    compare: str = ""
    bound: float | str = 0.0
    requires: str = ""
    name: str = ""
    unit: str = ""
    options: tuple[str, ...] = ()
    words: str = ""
    nonzero: bool = False
    with_text: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ValueError(f"a check's question must be text that is not empty, got {self.question!r}")
        require_types(self)
        refuse_unknown([self.kind], KINDS, "kind of check")
        refuse_unknown([self.compare] if self.compare else [], COMPARISONS, "comparison")
        refuse_unknown([self.unit] if self.is_date and self.unit else [], PERIODS, "period")
        if isinstance(self.options, str) or not all(isinstance(option, str) for option in self.options):
            raise ValueError(f"options must be a list of texts, got {self.options!r}")
        object.__setattr__(self, "options", tuple(self.options))
        if (self.kind == "choice") != bool(self.options):
            raise ValueError(f"a choice needs options, and no other kind takes them: {self.question!r} is {self.kind}")
        if self.compare and self.is_date:
            if not (self.compare == "=" and self.bound in WEEKDAYS):
                _require_date(self.bound)
        elif self.compare and not self.is_numeric:
            if self.kind == "yes_no" or self.compare != "=" or not isinstance(self.bound, str):
                raise ValueError(
                    f"only a count or a number can be compared with a number, but {self.question!r} is {self.kind}"
                )
        elif not isinstance(self.bound, int | float) or not math.isfinite(self.bound):
            raise ValueError(f"bound must be a number, got {self.bound!r}")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("count", "number", "page", "time", *OF_PIXELS)

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "taken")

    @property
    def heading(self) -> str:
        return self.name or self.question

    def __str__(self) -> str:
        bound = self.bound if isinstance(self.bound, str) else f"{self.bound:.15g} {self.unit}".strip()
        wanted = f"{self.compare} {bound}" if self.compare else "yes"
        if self.negated:
            return f"{self.question} ({f'not {wanted}' if self.compare else 'no'})"
        return f"{self.question} ({wanted})"


@dataclass(frozen=True)
class Clause:
    """Conditions in brackets: all of `checks` hold, or with `either` one of them does.

    >>> print(Clause(["A cat?", "A dog?"], either=True, negated=True))
    not (A cat? (yes) or A dog? (yes))
    """

    checks: "tuple[Check | Clause, ...]"
    either: bool = False
    negated: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        require_types(self)
        object.__setattr__(self, "checks", as_conditions(self.checks))
        if not self.checks:
            raise ValueError("a clause needs at least one check")

    @property
    def heading(self) -> str:
        return self.name or str(self)

    def __str__(self) -> str:
        return f"{'not ' * self.negated}({(' or ' if self.either else ' and ').join(map(str, self.checks))})"


Condition = Check | Clause


def is_condition(column: Condition) -> bool:
    """Whether its value is true or false."""
    return isinstance(column, Clause) or column.kind == "yes_no" or bool(column.compare)


def require_types(part: Any) -> None:
    """In a file that was edited, the text "false" would otherwise count as true."""
    for field in fields(part):
        wanted, value = _PLAIN_TYPES.get(field.type), getattr(part, field.name)
        if wanted and (not isinstance(value, wanted[0]) or (isinstance(value, bool) and field.type is not bool)):
            raise ValueError(f"{field.name} must be {wanted[1]}, got {value!r}")


def leaves(conditions: Iterable[Condition]) -> Iterator[Check]:
    for condition in conditions:
        yield from leaves(condition.checks) if isinstance(condition, Clause) else [condition]


def as_conditions(given: Any) -> tuple[Condition, ...]:
    """Each may be a question alone, or a dict of a check's or a clause's fields."""
    several = [given] if isinstance(given, str | Check | Clause | Mapping) else given
    conditions = tuple(as_column(one, "yes_no") for one in several)
    for check in leaves(conditions):
        if check.kind != "yes_no" and not check.compare:
            raise ValueError(f"{check.question!r} is no condition: make it yes_no, or give compare and bound")
    return conditions


def as_column(given: Any, kind: str) -> Condition:
    if isinstance(given, Mapping) and "checks" in given:
        return from_fields(Clause, given)
    return given if isinstance(given, Clause) else as_check(given, kind)


def as_check(given: Any, kind: str) -> Check:
    if isinstance(given, str):
        return Check(given, kind)
    return given if isinstance(given, Check) else from_fields(Check, given)


def from_fields(kind: Any, given: Any) -> Any:
    if not isinstance(given, Mapping):
        raise TypeError(f"expected a {kind.__name__} or a dict of its fields, got {given!r}")
    refuse_unknown(given, [field.name for field in fields(kind)], f"{kind.__name__} field")
    return kind(**given)


def _require_date(bound: object) -> None:
    if isinstance(bound, str):
        written = f"2000{bound[1:]}" if bound.startswith("--") else bound  # a leap year
        with contextlib.suppress(ValueError):
            if date.fromisoformat(f"{written}-01-01"[:10]).isoformat().startswith(written):
                return
    raise ValueError(f"a date's bound must be written as 2018, 2018-04, 2018-04-22 or --04, got {bound!r}")


CAPTION = Check("Describe this image in one short sentence.", "caption", name="caption")
