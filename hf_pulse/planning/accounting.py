"""Whether a plan accounts for every word of its question. It knows nothing of how the plan was made.

A word is accounted for if it is filler, if it stands in one of the plan's checks, or if the plan does what the word
asks: "not" needs a negation, "per" a group, "April" a bound in April. No plan runs while a word is left over.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from ..questions.checks import OF_PIXELS, Check, Clause, Condition
from ..questions.numerals import read_place
from ..questions.plan import IN_SEQUENCE, OF_CLIPS, Plan
from ..reading.grounding import words_of
from .words.sentence import Sentence, Word
from .words.tagging import SEASONS

_SEE_ALL = ("answer", "find", "summary")  # the model is given the whole question


class _Facts:
    """What a plan does."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.operator = plan, plan.operator
        self.full = plan.in_full() if plan.is_table else plan
        self.checks = [*plan.conditions, *plan.measured]
        self.parts = list(_parts(plan.scope + plan.checks))

    def is_(self, *operators: str) -> bool:
        return self.operator in operators

    def has_kind(self, *kinds: str) -> bool:
        return any(check.kind in kinds for check in self.checks)

    def compares(self, *signs: str) -> bool:
        return any(check.compare in signs for check in self.checks)

    def computes(self, *aggregates: str) -> bool:
        return self.full.aggregate in aggregates or self.full.gives in aggregates

    @cached_property
    def words(self) -> set[str]:
        texts = (
            text for check in self.checks for text in (check.question, check.words, str(check.bound), *check.options)
        )
        return {_stem(word) for text in texts for word in words_of(text)}

    @cached_property
    def dates(self) -> list[str]:
        return [str(check.bound) for check in self.checks if check.is_date and check.compare]

    @cached_property
    def numbers(self) -> set[float]:
        bounds = (check.bound for check in self.checks if check.compare and not isinstance(check.bound, str))
        return {*bounds, self.full.limit, self.full.offset}

    @property
    def negates(self) -> bool:
        return (
            any(part.negated for part in self.parts)
            or self.is_("odd")
            or bool(self.full.offset and not self.full.limit)
        )

    @property
    def orders(self) -> bool:
        return bool(self.full.order) or self.computes("difference")

    def goes(self, order: str) -> bool:
        """The other end may be named too, as in "from the darkest to the brightest". "More blurry" is less sharp."""
        return self.full.order == order or (self.orders and (self.full.limit != 1 or self.has_kind(*OF_PIXELS)))


_Test = Callable[[_Facts], object]
# What a plan must do for a word with that tag. A tag that is not here is filler.
_NEEDS: dict[str, _Test] = {
    "allbutone": lambda plan: plan.negates,
    "none": lambda plan: plan.is_("all", "all_clips"),
    "or": lambda plan: (
        plan.plan.either
        or plan.negates
        or plan.is_(*IN_SEQUENCE, "like")
        or plan.plan.group_by
        or any(isinstance(one, Clause) and one.either for one in plan.parts)
        or plan.compares(">=", "<=")
        or (plan.orders and plan.plan.among)
    ),
    "orboth": lambda plan: plan.plan.either,
    "each": lambda plan: plan.plan.is_table or not plan.is_("any", "any_clip", "best", "lookup"),
    "always": lambda plan: plan.is_("all", "all_clips", "common"),
    "other": lambda plan: (
        plan.is_("like", "odd", "list", "duplicates") or plan.orders or plan.negates or plan.plan.among
    ),
    "open": lambda plan: plan.is_("sooner", "later"),
    "who": lambda plan: plan.has_kind("text"),
    "when": lambda plan: plan.is_(*OF_CLIPS, "largest", "smallest") or plan.has_kind("date", "taken"),
    "howmany": lambda plan: (
        plan.is_("count", "count_clips", "times")
        or plan.has_kind("count")
        or plan.computes("count", "difference")
        or plan.is_("best")
    ),
    "howlong": lambda plan: plan.is_("duration") or (plan.computes("difference") and plan.has_kind("date", "taken")),
    "howoften": lambda plan: plan.is_("times", "count") or plan.computes("count"),
    "often": lambda plan: plan.computes("count"),
    "mention": lambda plan: any(check.words for check in plan.checks),
    **{
        tag: lambda plan, signs=signs: plan.compares(*signs)
        for tag, signs in {
            "under": ("<",),
            "atleast": (">=",),
            "atmost": ("<=",),
            "ormore": (">=",),
            "orless": ("<=",),
        }.items()
    },  # type: ignore[misc]
    "over": lambda plan: plan.compares(">") or plan.computes("difference"),
    "high": lambda plan: plan.goes("descending") or plan.is_("like", "odd") or plan.computes("count") and plan.orders,
    "low": lambda plan: plan.goes("ascending"),
    "early": lambda plan: plan.is_("first", "sooner") or (plan.goes("ascending") and plan.has_kind("date", "taken")),
    "late": lambda plan: plan.is_("last", "later") or (plan.goes("descending") and plan.has_kind("date", "taken")),
    "first": lambda plan: plan.is_("first", "sooner") or plan.orders,
    "last": lambda plan: plan.is_("last", "later") or plan.orders or plan.dates,
    "sort": lambda plan: plan.orders or plan.plan.group_by,
    "sum": lambda plan: (
        plan.computes("sum", "count") or plan.is_("count", "count_clips", "duration", "times") or plan.orders
    ),
    "mean": lambda plan: plan.computes("mean"),
    "difference": lambda plan: plan.computes("difference"),
    "wherever": lambda plan: plan.is_("all", "when", "list"),
    "per": lambda plan: plan.plan.group_by or plan.is_("each", "table", "mean", "all"),
    "group": lambda plan: plan.plan.group_by,
    "distinct": lambda plan: plan.plan.group_by,
    **dict.fromkeys(
        ["spend", "total", "howmuch", "gross"],
        lambda plan: (
            plan.has_kind("number") or plan.is_("list", "count", "any", "all") or plan.has_kind("date", "text")
        ),
    ),
    "shop": lambda plan: plan.has_kind("text", "choice") or any(check.words for check in plan.checks),
    "date": lambda plan: plan.has_kind("date", "taken"),
    "period": lambda plan: (
        plan.dates
        or (plan.plan.group_by and plan.plan.group_by.is_date)
        or (plan.computes("difference") and plan.has_kind("date", "taken"))
    ),
    **dict.fromkeys(["today", "yesterday", "qn", "half", "onwards", *SEASONS], lambda plan: plan.dates),
    **dict.fromkeys(
        ["before", "after", "since"],
        lambda plan: plan.is_("before") or (plan.dates and plan.compares("<", ">", "<=", ">=")),
    ),
    "leave": lambda plan: plan.is_("gone"),
    "like": lambda plan: plan.is_("like", "odd"),
    "fit": lambda plan: plan.is_("like", "odd") or plan.plan.conditions,
    "reference": lambda plan: plan.is_("like"),
    "odd": lambda plan: plan.is_("odd"),
    "differ": lambda plan: plan.is_("odd"),
    "common": lambda plan: plan.is_("common", "duplicates", "like", "odd"),
    "duplicate": lambda plan: plan.is_("duplicates", "like"),
    "describe": lambda plan: plan.has_kind("caption") or plan.is_("scenes"),
    "caption": lambda plan: plan.checks,
    "prose": lambda plan: plan.has_kind("caption") or plan.is_("scenes"),
    **{kind: lambda plan, kind=kind: plan.has_kind(kind) for kind in OF_PIXELS},  # type: ignore[misc]
    **dict.fromkeys(
        [
            "content",
            "ambiguous",
            "weekday",
            "clock",
            "left",
            "right",
            "number",
            "nth",
            "fulldate",
            "isomonth",
            "monthname",
        ],
        lambda plan: False,
    ),
}
_FILLER = ("so", "from", "and", "a", "do", "ask", "be", "one", "in", "at", "image", "seen")


def left_over(sentence: Sentence, plan: Plan, among: Sequence[int], count: int) -> list[list[Word]]:
    """The runs of words that `plan` does not account for.

    among: the images that the question's `place` and `timed` words leave. count: of the files, as in "of the four".
    """
    if plan.operator in _SEE_ALL:
        return []
    facts = _Facts(plan)
    negations = sum(word.is_("not") and not _is_quoted(word, facts) for word in sentence)
    # "None is missing a cat" asks for the cat.
    is_even = negations % 2 == (1 if sentence.has("none") else 0)

    exact = {id(word) for at, word in enumerate(sentence) if sentence.find("exactly number content", at, anchored=True)}

    def is_used(word: Word) -> bool:
        if word.is_("excluded"):
            return bool(plan.among) and set(word.value).isdisjoint(plan.among)
        if word.is_("place", "timed"):
            return (
                not among or {*plan.among, *filter(None, [plan.reference])} == set(among) or plan.reference is not None
            )
        if _is_quoted(word, facts) or _has_value(word, facts, count):
            return True
        if id(word) in exact:
            return facts.compares("=")
        if word.is_("not"):
            return facts.negates or is_even
        tests = [_NEEDS[tag] for tag in word.tags if tag in _NEEDS]
        return not tests or any(test(facts) for test in tests) or (word.is_(*_FILLER) and not word.is_("content"))

    return [list(run) for used, run in itertools.groupby(sentence, is_used) if not used]


def adds_negation(sentence: Sentence, plan: Plan) -> bool:
    """Whether the plan negates something, though no word of the question does."""
    return any(part.negated for part in _Facts(plan).parts) and not sentence.has("not|none|allbutone")


def _is_quoted(word: Word, facts: _Facts) -> bool:
    own = [one for one in words_of(word.text) if one != "s"]
    return bool(own) and facts.words.issuperset(map(_stem, own)) or (word.is_("card") and "card" in facts.words)


def _has_value(word: Word, facts: _Facts, count: int) -> bool:
    """Whether a number or a date is the one that the plan has."""
    if word.is_("fulldate", "isomonth"):
        return word.value in facts.dates
    if word.is_("monthname"):
        return any(
            word.is_(f"m{int(month)}") for one in facts.dates for month in one.replace("--", "0-").split("-")[1:2]
        )
    if word.is_("number"):
        amount = float(word.value.amount)
        in_date = any(word.text in one or not word.is_("yearnumber", "money", "measure") for one in facts.dates)
        return in_date or amount in facts.numbers or (amount == count and not word.value.unit)
    return word.is_("nth") and bool(
        facts.dates or read_place(word.text, []) == facts.full.offset + 1 > 1 or facts.full.limit == 2
    )


def _parts(conditions: Sequence[Condition]) -> Iterator[Condition]:
    for condition in conditions:
        yield condition
        yield from () if isinstance(condition, Check) else _parts(condition.checks)


def _stem(word: str) -> str:
    return word.removesuffix("s").removesuffix("e")
