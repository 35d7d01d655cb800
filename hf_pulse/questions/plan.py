"""A plan: checks to put to each image, and a way to combine their values."""

import math
import operator
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from ..settings import refuse_unknown

COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le, "=": operator.eq}
_KINDS = ("yes_no", "count", "number", "text")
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
}
OPERATORS = {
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
    "lookup": "Give the value of the image that fits best.",
    "like": "Name the image most like the reference.",
    "common": "Name what every image shows.",
    "odd": "Name the image that lacks what the others show.",
    "answer": "Answer with the images that fit in view.",
    **OF_CLIPS,
}
ARITHMETIC = ("sum", "mean", "largest", "smallest", "maximum", "minimum")


@dataclass(frozen=True)
class Check:
    """One question, put to one image at a time.

    kind: "yes_no", "count", "number" (written in the image) or "text".
    negated: as a condition, it holds where it otherwise would not.
    compare, bound: make a count or a number a condition, such as `">", 20`.
    requires: a yes-or-no question asked first. After a no, a count is 0 and nothing is read.
    """

    question: str
    kind: str = "yes_no"
    negated: bool = False
    compare: str = ""
    bound: float = 0.0
    requires: str = ""

    def __post_init__(self) -> None:
        if not isinstance(self.question, str) or not self.question.strip():
            raise ValueError(f"a check's question must be text that is not empty, got {self.question!r}")
        refuse_unknown([self.kind], _KINDS, "kind of check")
        refuse_unknown([self.compare] if self.compare else [], COMPARISONS, "comparison")
        if self.compare and not self.is_numeric:
            raise ValueError(f"only a count or a number can be compared, but {self.question!r} is {self.kind}")
        if not isinstance(self.bound, int | float) or not math.isfinite(self.bound):
            raise ValueError(f"bound must be a number, got {self.bound!r}")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("count", "number")

    def __str__(self) -> str:
        wanted = f"{self.compare} {self.bound:.15g}" if self.compare else "yes"
        if self.negated:
            return f"{self.question} ({f'not {wanted}' if self.compare else 'no'})"
        return f"{self.question} ({wanted})"


@dataclass(frozen=True)
class Plan:
    """An image fits if it is `among` those named, meets every check of `scope`, and meets `checks`.

    operator: how the results combine; one of `OPERATORS`.
    either: one of `checks` is enough.
    scope: which images the question is about. It differs from `checks` for "any" and "all", and under `either`.
    value: what is counted or read in the images that fit.
    among: image numbers, from 1. Empty means all.
    reference: the image that "like" compares the others with.
    threshold: added to the config's; the logit of Yes against No above which a check holds.

    A check may be given as its question alone, or as a dict.

    >>> Plan("list", ["Does this image show a cat?"]).checks[0].kind
    'yes_no'
    """

    operator: str
    checks: tuple[Check, ...] = ()
    either: bool = False
    scope: tuple[Check, ...] = ()
    value: Check | None = None
    among: tuple[int, ...] = ()
    reference: int | None = None
    threshold: float = 0.0

    def __post_init__(self) -> None:
        refuse_unknown([self.operator], OPERATORS, "operator")
        for name in ("checks", "scope"):
            given = getattr(self, name)
            checks = [given] if isinstance(given, str | Check | Mapping) else given
            object.__setattr__(self, name, tuple(_check(check, "yes_no") for check in checks))
        if self.value is not None:
            object.__setattr__(self, "value", _check(self.value, "number" if self.operator in ARITHMETIC else "text"))
        object.__setattr__(self, "among", tuple(dict.fromkeys(self.among)))
        for check in self.conditions:
            if check.kind != "yes_no" and not check.compare:
                raise ValueError(f"{check.question!r} is no condition: make it yes_no, or give compare and bound")
        if missing := self._missing():
            raise ValueError(f"the operator {self.operator!r} needs {missing}")

    def _missing(self) -> str:
        if self.operator in ("best", "list", "count", "any", "all", *OF_CLIPS) and not self.checks:
            return "at least one check"
        if self.operator in ARITHMETIC and not (self.value and self.value.is_numeric):
            return "a value that is a count or a number"
        if self.operator in ("each", "lookup") and not self.value:
            return "a value"
        return "a reference" if self.operator == "like" and self.reference is None else ""

    @property
    def conditions(self) -> tuple[Check, ...]:
        return self.scope + self.checks

    def __str__(self) -> str:
        steps = [f"Among {_in_short(self.among)}."] if self.among else []
        if self.reference is not None:
            steps.append(f"The reference is Image {self.reference}.")
        if self.scope:
            steps.append(f"Only where: {' and '.join(map(str, self.scope))}.")
        if self.checks:
            steps.append(f"Check: {(' or ' if self.either else ' and ').join(map(str, self.checks))}.")
        if self.value:
            steps.append(f"Value: {self.value.question}")
        return " ".join([*steps, OPERATORS[self.operator]])


def as_plan(given: "Plan | Mapping[str, Any]") -> Plan:
    """A plan, or one as `Result.to_dict` writes it."""
    return given if isinstance(given, Plan) else _from_fields(Plan, given)


def image_names(numbers: Any) -> str:
    return ", ".join(f"Image {number}" for number in numbers)


def _in_short(numbers: tuple[int, ...]) -> str:
    """A stretch of a video can be thousands of frames."""
    if len(numbers) <= _MOST_LISTED:
        return image_names(numbers)
    return f"{len(numbers)} images from Image {min(numbers)} to Image {max(numbers)}"


def _check(given: Any, kind: str) -> Check:
    if isinstance(given, str):
        return Check(given, kind)
    return given if isinstance(given, Check) else _from_fields(Check, given)


def _from_fields(kind: Any, given: Any) -> Any:
    if not isinstance(given, Mapping):
        raise TypeError(f"expected a {kind.__name__} or a dict of its fields, got {given!r}")
    refuse_unknown(given, [field.name for field in fields(kind)], f"{kind.__name__} field")
    return kind(**given)
