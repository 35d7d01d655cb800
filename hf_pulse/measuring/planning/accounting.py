"""Whether a plan accounts for every word of its question. It knows nothing of how the plan was made.

A word is accounted for if it is filler, if it stands in one of the plan's checks, or if the plan does what the word
asks: "not" needs a negation, "per" a group, "April" a bound in April. No plan runs while a word is left over.
"""

import itertools
from collections.abc import Iterator, Sequence

from ...inputs.questions.numerals import read_place
from ..plans.checks import OF_PIXELS, Check, Clause, Condition
from ..plans.plan import OF_CLIPS, Plan
from ..reading.grounding import words_of
from .words.sentence import Sentence, Word

# For words with these tags, the plan has to do one of these things; `_deeds` names them. Any other tag is filler.
_NEEDED = {
    "content ambiguous weekday clock left right number nth fulldate isomonth monthname": "",
    "allbutone": "negates odd",
    "none": "all all_clips",
    "or": "either negates groups orders like sooner later >= <=",
    "orboth": "either",
    "each": "covers",
    "always": "all all_clips common",
    "wherever": "all when list",
    "other": "like odd list duplicates orders negates narrows",
    "open": "sooner later",
    "who": "reads_text",
    "when": "times_it reads_date",
    "howmany": "count count_clips times reads_count difference best",
    "howlong": "duration days_between",
    "howoften often": "count times",
    "mention": "finds_words",
    "over": "> difference",
    "under": "<",
    "atleast ormore": ">=",
    "atmost orless": "<=",
    "high": "descending like odd",
    "low": "ascending",
    "early": "first sooner date_ascending",
    "late": "last later date_descending",
    "first": "first sooner orders",
    "last": "last later orders dated",
    "sort": "orders groups",
    "sum": "sum count count_clips duration times orders",
    "mean": "mean",
    "difference": "difference",
    "per": "groups each table mean all",
    "group distinct": "groups",
    "spend total howmuch gross": "reads_number reads_date reads_text list count any all",
    "shop": "reads_text reads_choice finds_words",
    "date": "reads_date",
    "period": "dated groups_dates days_between",
    "today yesterday qn half onwards spring summer autumn winter": "dated",
    "before after since": "before bounds_dates",
    "leave": "gone",
    "like": "like odd",
    "fit": "like odd filters",
    "caption": "filters reads_caption",
    "reference": "like",
    "odd differ": "odd",
    "common": "common duplicates like odd",
    "duplicate": "duplicates like",
    "describe prose": "reads_caption scenes like",
    **{kind: f"reads_{kind}" for kind in OF_PIXELS},
}
_NEEDS = {tag: set(deeds.split()) for tags, deeds in _NEEDED.items() for tag in tags.split()}
# A word that has one of these tags too can be filler, as "one" and "may" can.
_OFTEN_FILLER = ("so", "from", "and", "a", "do", "ask", "be", "one", "in", "at", "image", "seen")
_SEE_ALL = ("answer", "find", "summary")  # the model is given the whole question


def left_over(sentence: Sentence, plan: Plan, among: Sequence[int], count: int) -> list[list[Word]]:
    """The runs of words that `plan` does not account for.

    among: the images that the question's `place` and `timed` words leave. count: of the files, as in "of the four".
    """
    if plan.operator in _SEE_ALL:
        return []
    deeds, checks = _deeds(plan), [*plan.conditions, *plan.measured]
    texts = (text for check in checks for text in (check.question, check.words, str(check.bound), *check.options))
    quoted = {_stem(word) for text in texts for word in words_of(text)}

    def is_quoted(word: Word) -> bool:
        own = [_stem(one) for one in words_of(word.text) if one != "s"]
        return (bool(own) and quoted.issuperset(own)) or (word.is_("card") and "card" in quoted)

    negations = _negations([word for word in sentence if word.is_("content") or not is_quoted(word)])

    def is_used(at: int) -> bool:
        word = sentence.words[at]
        if word.is_("excluded"):
            return bool(plan.among) and set(word.value).isdisjoint(plan.among)
        if word.is_("place", "timed"):
            return set(plan.among) == set(among) or not among or plan.reference is not None
        if is_quoted(word) or _has_value(word, plan, count):
            return True
        if sentence.find("exactly number content", at, anchored=True):
            return "=" in deeds
        if word.is_("not"):
            return negations <= sum(part.negated for part in _parts(plan)) + ("leaves_out" in deeds or "odd" in deeds)
        needs = [_NEEDS[tag] for tag in word.tags if tag in _NEEDS]
        return not needs or any(deeds & one for one in needs) or (word.is_(*_OFTEN_FILLER) and not word.is_("content"))

    runs = itertools.groupby(range(len(sentence.words)), is_used)
    return [[sentence.words[at] for at in run] for used, run in runs if not used]


def adds_negation(sentence: Sentence, plan: Plan) -> bool:
    """Whether the plan negates something, though no word of the question does."""
    return any(part.negated for part in _parts(plan)) and not sentence.has("not|none|allbutone")


def _deeds(plan: Plan) -> set[str]:
    """What a plan does: its operator, its aggregate, its comparisons, what it reads, and the rest as named here."""
    full = plan.in_full() if plan.is_table else plan
    checks, parts = [*plan.conditions, *plan.measured], list(_parts(plan))
    deeds = {plan.operator, full.aggregate, full.gives, *(check.compare for check in checks)}
    deeds |= {"reads_date" if check.is_date else f"reads_{check.kind}" for check in checks}
    orders = bool(full.order) or "difference" in deeds
    # The other end may be named too, as in "from the darkest to the brightest". "More blurry" is less sharp.
    goes_both_ways = orders and (full.limit != 1 or any(check.kind in OF_PIXELS for check in checks))
    directions = ["ascending", "descending"] if goes_both_ways else [full.order]
    named = {
        "orders": orders,
        "filters": plan.conditions,
        "narrows": plan.among,
        "groups": plan.group_by,
        "groups_dates": plan.group_by and plan.group_by.is_date,
        "negates": any(part.negated for part in parts),
        "leaves_out": full.offset and not full.limit,
        "either": plan.either or any(isinstance(part, Clause) and part.either for part in parts),
        "covers": plan.operator not in ("any", "any_clip", "best", "lookup"),
        "times_it": plan.operator in (*OF_CLIPS, "largest", "smallest"),
        "finds_words": any(check.words for check in checks),
        "dated": any(check.is_date for check in plan.conditions),
        "bounds_dates": any(check.is_date and check.compare != "=" for check in plan.conditions),
        "days_between": {"difference", "reads_date"} <= deeds,
        **{f"date_{direction}": "reads_date" in deeds for direction in directions},
    }
    return {*deeds, *directions, *(name for name, is_so in named.items() if is_so)}


def _negations(words: Sequence[Word]) -> int:
    """Two with nothing described between them cancel, as in "none is missing a cat"."""
    runs = (list(run) for _, run in itertools.groupby(words, lambda word: word.is_("content")))
    return sum(sum(word.is_("not", "none") for word in run) % 2 for run in runs)


def _has_value(word: Word, plan: Plan, count: int) -> bool:
    """Whether a number or a date is one that the plan has."""
    full, bounds = (
        plan.in_full() if plan.is_table else plan,
        [check.bound for check in plan.conditions if check.compare],
    )
    dates = [str(check.bound) for check in plan.conditions if check.is_date]
    if word.is_("fulldate", "isomonth"):
        return word.value in dates
    if word.is_("monthname"):
        return any(word.is_(f"m{int(month)}") for one in dates for month in one.replace("--", "0-").split("-")[1:2])
    if word.is_("number"):
        in_date = any(word.text in one or not word.is_("yearnumber", "money", "measure") for one in dates)
        amount = float(word.value.amount)
        return in_date or amount in (*bounds, full.limit, full.offset) or (amount == count and not word.value.unit)
    return word.is_("nth") and bool(dates or read_place(word.text, []) == full.offset + 1 > 1 or full.limit == 2)


def _parts(whole: Plan | Clause) -> Iterator[Condition]:
    for condition in whole.checks + (whole.scope if isinstance(whole, Plan) else ()):
        yield condition
        yield from () if isinstance(condition, Check) else _parts(condition)


def _stem(word: str) -> str:
    return word.removesuffix("s").removesuffix("e")
