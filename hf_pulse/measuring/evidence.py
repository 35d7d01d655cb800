"""Running checks on images, and keeping every value."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from ..engines.looks import Look
from ..questions.amounts import Quantity, read_quantity
from ..questions.plan import COMPARISONS, Check, Plan


class Measurement(NamedTuple):
    """
    value: plain data; a probability, a count, a number, a text or a similarity. None if no number could be read.
    shown: the value as a focus block writes it. certainty: that a count, number or text is right.
    odds: the probability of each count.
    """

    value: float | str | None
    shown: str
    certainty: float = 1.0
    quantity: Quantity | None = None
    odds: Mapping[int, float] = {}


_NO_OBJECTS = Measurement(0, "0", quantity=Quantity(Decimal(0)), odds={0: 1.0})


class Evidence:
    """`taken[image][question]` holds each measurement, in the order taken. None is taken twice.

    threshold: the logit of Yes against No that counts as even. budget: the most tokens in a text or a number.
    """

    def __init__(self, threshold: float, budget: int) -> None:
        self._threshold, self._budget = threshold, budget
        self.taken: dict[int, dict[str, Measurement]] = defaultdict(dict)
        self.cut_short: list[int] = []  # images with a text that the budget ended
        self.logits: dict[tuple[int, str], float] = {}

    def measure(self, look: Look, check: Check, numbers: Sequence[int]) -> None:
        if check.requires:
            self.measure(look, Check(check.requires), numbers)
            numbers = [number for number in numbers if self._present(check, number) > 0.5]
        if numbers := [number for number in numbers if check.question not in self.taken[number]]:
            for number, measurement in zip(numbers, self._take(look, check, numbers), strict=True):
                self.taken[number][check.question] = measurement

    def _take(self, look: Look, check: Check, numbers: Sequence[int]) -> list[Measurement]:
        if check.kind == "count":
            return list(map(_count, look.counts(check.question, numbers)))
        if check.kind == "yes_no":
            logits = look.yes_against_no(check.question, numbers)
            self.logits |= {(number, check.question): logit for number, logit in zip(numbers, logits, strict=True)}
            return [
                Measurement(_sigmoid(logit), f"{'yes' if logit > self._threshold else 'no'} ({_sigmoid(logit):.2f})")
                for logit in logits
            ]
        replies = look.write(f"{check.question} Give a very brief answer.", numbers, self._budget)
        self.cut_short += [number for number, reply in zip(numbers, replies, strict=True) if not reply.ended]
        if check.kind == "text":
            return [Measurement(text or None, text, certainty, read_quantity(text)) for text, certainty, _ in replies]
        return [
            Measurement(float(found.amount) if (found := read_quantity(text)) else None, text, certainty, found)
            for text, certainty, _ in replies
        ]

    def value(self, check: Check, number: int) -> Measurement:
        """Its certainty includes that of what the check requires."""
        present = self._present(check, number)
        if present > 0.5:
            measured = self.taken[number][check.question]
            return measured._replace(certainty=measured.certainty * present)
        return (_NO_OBJECTS if check.kind == "count" else Measurement(None, ""))._replace(certainty=1 - present)

    def holds(self, check: Check, number: int) -> float:
        """The probability that a condition holds. Without a number to compare, neither it nor its negation does."""
        measured = self.value(check, number)
        if measured.value is None:
            return min(1 - measured.certainty, 0.49)
        if check.kind == "yes_no":
            chance = _sigmoid(self.logits[number, check.question] - self._threshold)
        else:
            compare = COMPARISONS[check.compare]
            agreeing = sum(
                share
                for count, share in measured.odds.items()
                if compare(count, check.bound) == compare(measured.value, check.bound)
            )
            sure = max(measured.certainty, agreeing * self._present(check, number), 0.51)
            chance = sure if compare(measured.value, check.bound) else 1 - sure
        return 1 - chance if check.negated else chance

    def in_scope(self, plan: Plan, number: int) -> float:
        """An image that lacks the number which a condition compares is not what the question is about."""
        readable = [self._present(check, number) for check in plan.checks if check.kind == "number"]
        return min(
            [*(self.holds(check, number) for check in plan.scope), *([] if plan.either else readable)], default=1.0
        )

    def passes(self, plan: Plan, number: int) -> float:
        return (max if plan.either else min)((self.holds(check, number) for check in plan.checks), default=1.0)

    def fits(self, plan: Plan, number: int) -> float:
        return min(self.in_scope(plan, number), self.passes(plan, number))

    def _present(self, check: Check, number: int) -> float:
        return self.holds(Check(check.requires), number) if check.requires else 1.0


def _count(odds: Mapping[int, float]) -> Measurement:
    count = max(odds, key=odds.__getitem__)
    return Measurement(count, f"{count} ({odds[count]:.2f})", odds[count], Quantity(Decimal(count)), odds)


def _sigmoid(logit: float) -> float:
    if math.isnan(logit):
        raise ValueError("the model's logits are not numbers; in float16, try bfloat16 or float32")
    return 1 / (1 + math.exp(-max(logit, -700)))
