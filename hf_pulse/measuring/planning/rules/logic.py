"""From the words between descriptions to and, or and not."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...plans.checks import Clause, Condition
from ..words.sentence import Sentence, Word, any_is, fits, one_of, text_of
from .context import Asking, not_understood
from .descriptions import Description
from .wording import check_for

T = TypeVar("T")
# These set one image against another, which no check of a single image can judge.
_ACROSS = one_of(
    "reference | common (so? so | $) | between $ | (other|image&!content) (have|be)",
    "^ (?! .* one .* the other) .* the other",  # but "one above the other" is in one image
)


def conditions_for(descriptions: Sequence[Description], asking: Asking) -> list[Condition]:
    """All of them have to hold. "Or" binds more tightly than "and", unless a comma or "both" says otherwise."""
    if not descriptions:
        return []
    require_descriptions(descriptions)
    negated, either = _logic(descriptions)
    checks = [replace(check_for(one, asking), negated=no) for one, no in zip(descriptions, negated, strict=True)]
    has_both = any_is(descriptions[0].before, "both")
    loose = [
        is_or and (has_both or any_is(one.before, "comma")) for one, is_or in zip(descriptions, either, strict=True)
    ]
    if any(loose) and not all(either[1:]) and not any(either[1 : loose.index(True)]):
        return [Clause(tuple(_joined(part, False) for part in _runs(checks, either)), either=True)]
    return [_joined(part, True) for part in _runs(checks, [not one for one in either])]


def require_descriptions(descriptions: Sequence[Description]) -> None:
    """Unknown words that describe no picture, such as an aside, are left over. To check them would be to guess."""
    if rest := {text_of(words): words for words in _not_describing(descriptions)}:
        raise not_understood(*rest.values())


def _not_describing(descriptions: Sequence[Description]) -> Iterator[Sequence[Word]]:
    lists, first = _runs(descriptions, [not one.is_joined for one in descriptions]), descriptions[0]
    # Those of one list share an anchor. "Find" is one only where there is no other list.
    is_asked_for = not lists[1:] and fits(first.before, "ask (so|me|all|any|the)* $") and not fits(first.next, "^ for")
    for own in lists:
        is_anchored = is_asked_for or any(one.is_anchored for one in own)
        if not is_anchored or (lists[1:] and not any(one.is_firm for one in own)):
            yield own[0].words
    for one in descriptions:
        asks_more = fits([*one.words, *one.after, *one.next[:2]], "(in|for|of|at|have) (which content|what)")
        is_remark = fits(one.words, "me | ^ . do&not") and not any_is(one.before, "colon")
        is_remark = is_remark or (len(one.words) == 1 and one.text.endswith("ly") and fits(one.next, "^ have"))
        if asks_more or is_remark or fits(one.words, _ACROSS) or fits(one.next, "^ (and|or) the? image (stop|$)"):
            yield one.words


def _logic(descriptions: Sequence[Description]) -> tuple[list[bool], list[bool]]:
    """For each, whether it is negated, and whether "or" joins it to the one before."""
    first, last = descriptions[0], descriptions[-1]
    either = [any_is(one.before, "or") and one is not first for one in descriptions]
    for at in reversed(range(1, len(descriptions) - 1)):  # a list's commas mean what its last joint does
        either[at] |= either[at + 1] and fits(descriptions[at].before, "^ comma $")
    if fits(first.before, "oneof (the colon)? $") or any_is([*last.words, *last.after, *last.next], "orboth"):
        either = [one is not first for one in descriptions]
    negated = [_is_negative([*one.before, *one.after, *_said_of_it_later(one)]) for one in descriptions]
    is_bare = [
        one is not first and fits(one.before, "^ (comma|and&!but|or&!not|any|so|either)+ $") for one in descriptions
    ]
    if _is_negative(last.after):  # "where a cat and a dog are missing"
        for at in reversed(range(1, len(descriptions))):
            negated[at - 1] |= negated[at] and is_bare[at]
    for at, one in enumerate(descriptions):
        # "No cat or dog" is neither, but "no cat and a dog" has the dog.
        has_own = one.words[0].is_("a") and not either[at] and not descriptions[at - 1].words[0].is_("a", "the")
        if is_bare[at] and negated[at - 1] and not negated[at] and not has_own:
            negated[at], either[at] = True, not either[at] and any_is(first.before, "both")
        either[at] &= not fits(one.before, "or&not")
    return negated, either


def _said_of_it_later(one: Description) -> Sequence[Word]:
    """As "which doesn't?" is. A "not" in some other remark stays unused, and so stops the plan."""
    goes_on = (
        "^ ((?! stop|comma|or) .)* (stop|comma)* (allbutone | (and|so)* which (one|image)? (do|be)? (not|allbutone))?"
    )
    found = Sentence(one.next).find(goes_on) if one.is_last else None
    return found.words if found else ()


def _is_negative(words: Sequence[Word]) -> bool:
    return any_is(words, "allbutone") or sum(word.is_("not") for word in words) % 2 == 1


def _runs(items: Sequence[T], starts: Sequence[bool]) -> list[list[T]]:
    runs: list[list[T]] = []
    for item, is_new in zip(items, starts, strict=True):
        runs += [[]] * (is_new or not runs)
        runs[-1].append(item)
    return runs


def _joined(checks: Sequence[Condition], either: bool) -> Condition:
    return Clause(tuple(checks), either) if checks[1:] else checks[0]


def as_fields(conditions: Sequence[Condition]) -> dict[str, Any]:
    """A plan's `checks` and `either`, without brackets around the whole."""
    if len(conditions) == 1 and isinstance(only := conditions[0], Clause) and not only.negated:
        return {"checks": only.checks, "either": only.either}
    return {"checks": tuple(conditions)}
