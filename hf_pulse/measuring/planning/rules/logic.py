"""From the words between filters to and, or and not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...plans.checks import Clause, Condition
from ..words.sentence import Sentence, as_word

_GAP = (
    "(be|do|have|with|at|from|to|for|in|of|by|the|a|any|all|both|either|image|one|them|it|rel|so|seen|me|ask|taken"
    "|date|spend|mention|due|used)"
)
_ASKING = f"(?= .* (which|ask)) ({_GAP}|which)*"
_SEEN = "(seen|be|in it)*"
_OR = f"{_SEEN} comma? or (so|seen|any|with|have|be|spend|in|by)*"
_AND = f"{_SEEN} comma? and&!but (so|seen|any)*"
# A bill has one shop, one date and one payment, so "at Aldi and at Lidl" means either.
_OF_ONE_KIND = f"(image|one|total|spend|me)* be? (comma? (and|or|than)|comma|with) (?! rel|image) ({_GAP}|what)*"
# Each pattern joins two filters, as alternatives or not. The earlier ones bind more tightly.
_JOINTS = {
    **{f"{kind}&listable {_OF_ONE_KIND} {kind}&listable": True for kind in ("dated", "named", "paid")},
    f"both (it: filter {_AND} filter)": False,
    f"oneof (the? following? colon)? (it: filter (comma|{_AND}) filter)": True,
    f"filter {_AND} filter (?= be? not&absent)": True,  # where a cat and a dog are missing
    f"not {_GAP}* (it: filter {_AND} filter&!indefinite)": True,  # with no cats and dogs
    f"filter {_OR} filter": True,
}
_DENIALS = (
    # "A cat is missing", "Three have a cat. Which doesn't?"
    f"(own: filter) {_GAP}* ((stop|comma|and|colon)+ {_ASKING})? (it: not) (?! {_GAP}* (filter|column))",
    f"(it: not) ({_GAP}|concord)* (own: filter)",
    "^ (?= .*? (own: filter)) .* (it: allbutone)",
)


def combine(sentence: Sentence) -> None:
    """Join the filters that "or" or a list joins, and negate those that are denied."""
    for joint in ("and", "or"):  # a list's commas mean what its last joint does
        sentence.retag(f"filter (it: comma) (?= filter (comma filter)* comma? {joint})", joint)
    sentence.retag("allbutone (?= not)", "stop")  # All should have a cat, but one does not.
    sentence.retag(f"^ !filter* (it: but) {_GAP}* named", "not")  # everywhere but Aldi
    for pattern, either in _JOINTS.items():
        while found := sentence.find(pattern):
            first, *between, last = found.words
            clause = Clause((*_parts(first.value, either), *_parts(last.value, either)), either)
            joined = as_word(found.words, "listed", *first.tags, *last.tags, value=clause)
            sentence.put(found, joined, *(word for word in between if word.is_("than", "bill")))
    while found := next(filter(None, map(sentence.find, _DENIALS)), None):
        own = found.groups["own"][0]
        negated = as_word([own], *own.tags - {"listed"} ^ {"negated"}, value=negation(own.value))
        sentence.words[sentence.words.index(own)] = negated
        sentence.replace(found, "used", *found.words[0].tags - {"not", "concord"})
        sentence.retag("concord", "used")  # Spanish says "no hay ningún gato", and negates only once by it
        if found.words[0].is_("allbutone") or sentence.has("negated .* used"):  # All but one do. Which doesn't?
            sentence.retag("allbutone", "one")


def negation(condition: Condition) -> Condition:
    if isinstance(condition, Clause):
        return Clause(tuple(map(negation, condition.checks)), not condition.either)
    return replace(condition, negated=not condition.negated)


def all_of(conditions: Sequence[Condition]) -> Condition:
    return Clause(tuple(conditions)) if conditions[1:] else conditions[0]


def as_fields(conditions: Sequence[Condition]) -> dict[str, Any]:
    """Give a plan's `checks` and `either`, with no more brackets than they need."""
    if len(conditions) == 1 and isinstance(only := conditions[0], Clause):
        return {"checks": only.checks, "either": only.either}
    return {"checks": tuple(part for one in conditions for part in _parts(one, False))}


def _parts(condition: Condition, either: bool) -> Sequence[Condition]:
    return condition.checks if isinstance(condition, Clause) and condition.either == either else [condition]
