"""From descriptions to checks, and from the words between them to and, or and not."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...questions.checks import Check, Clause, Condition
from ..words.sentence import Word, any_is, fits, text_of
from .asking import Asking, NoPlanError, not_understood
from .descriptions import Description

BOUNDS = {"over": ">", "under": "<", "atleast": ">=", "atmost": "<=", "exactly": "=", "ormore": ">=", "orless": "<="}
BOUND = "(over|under|atleast|atmost|exactly)"
_SUBJECT = "(image|them|one|which|any|all|none|it|place|rel)"
_PREDICATE = f"^ (?! .* (in (which|howmany)|with)) .* ({_SUBJECT} be | be .* {_SUBJECT}) (not|so|all)* (taken? (in|at|from|by)?) $"
_IRREGULAR = re.compile(r"(?i)(?:[^su]s|people|men|children|sheep|fish|deer|mice|geese|cattle|teeth|feet|[^s]i)$")


def shows(text: str) -> Check:
    return Check(f"Does this image show {text}?")


def written(words: str) -> Check:
    return Check(f'Is the word "{words}" written in this image?', words=words)


def counted(words: Sequence[Word]) -> Check:
    """ "People are wearing hats" is a clause already."""
    words = [word for at, word in enumerate(words) if at or not word.is_("the", "a")]
    bare = text_of(word for word in words if not word.is_("be") or any_is(words, "rel"))
    verb = "" if any_is(words, "be", "have") and not any_is(words, "rel") else " are"
    return Check(f"How many {text_of(words)}{verb} in this image?", "count", requires=shows(bare).question)


def is_plural(words: Sequence[Word]) -> bool:
    return any(_IRREGULAR.search(word.text) for word in words)


def sign_of(words: Sequence[Word]) -> str:
    return next(sign for word in words for tag, sign in BOUNDS.items() if word.is_(tag))


def check_for(one: Description, asking: Asking) -> Check:
    words, text = one.words, one.text
    is_mention = fits(one.before, "mention (so|a|the|of|not|colon)* $") or any_is(one.after, "mention")
    is_mention = is_mention or (
        one.is_joined and not any_is(one.before, "have", "with") and asking.sentence.has("mention")
    )
    if words[0].is_("quote") and len(words) == 1:
        is_text = is_mention or asking.is_about_documents or asking.sentence.has("mention")
        return written(words[0].value) if is_text else shows(f'"{words[0].value}"')
    if is_mention or fits(words, "^ label stop? (number|content) $") and text[-1].isalnum() and not text[-1].islower():
        return _mentioned(one)
    if words[0].is_("number") and words[1:] and fits(one.before, f"{BOUND} $"):
        return replace(counted(words[1:]), compare=sign_of(one.before[-1:]), bound=float(words[0].value.amount))
    if asking.is_about_documents and not any_is(words, "visual", "trait") and not words[0].is_("a"):
        if (check := _on_a_page(one, asking)) is not None:
            return check
    if fits(one.before, "taken (in|at|from|by) $"):
        return Check(f"Was this image taken {text_of([one.before[-1], *words])}?")
    if fits(one.before, "do $") and not one.after and len(words) > 2 and words[0].is_("a", "the"):
        return Check(f"{one.before[-1].text.capitalize()} {text}?")
    if _is_predicate(one):
        return Check(
            f"Is this image {text_of([*(word for word in one.before[-1:] if word.is_('in', 'at', 'from', 'by')), *words])}?"
        )
    is_sentence = fits(words, "^ !rel* (be|have&!ask|do) .") or fits(one.before, "colon $")
    return shows(f'"{text}"' if is_sentence else text)


def _mentioned(one: Description) -> Check:
    words = [word for at, word in enumerate(one.words) if at or not word.is_("a", "the")]
    if fits(words, ". . . . | be|have|rel|to|with") and not all(
        word.is_("name", "number", "of", "and") for word in words
    ):
        raise NoPlanError(f"{one.text!r} may be said in other words, so it cannot be looked up")
    return written(text_of(words))


def _on_a_page(one: Description, asking: Asking) -> Check | None:
    """On a document's pages a thing may be written or pictured. The text says which."""
    bare = text_of(one.words[one.words[0].is_("the") :])
    if all(word.is_("name", "number") for word in one.words) or asking.lines_with(bare):
        return written(bare)
    if one.words[0].is_("the") or any_is(one.words, "name", "yearnumber"):
        raise NoPlanError(f"{one.text!r} is something to read, not to see")
    return None


def _is_predicate(one: Description) -> bool:
    """As in "Which are blurry?", "the blurry photos" and "Which are from the beach?"."""
    is_trait = all(word.is_("trait", "quality", "and", "the", "so") for word in one.words)
    if one.words[-1].is_("image") and one.words[0].is_("a"):
        return fits(one.before, "be $")
    if fits([*one.after, *one.next], "^ (image|one)"):
        return is_trait
    if any_is(one.before[-1:], "in", "at", "from", "by") and not any_is(one.before[-1:], "of", "rel"):
        return fits(one.before, _PREDICATE) or fits(one.before, "image . $")
    is_thing = one.words[0].is_("a", "the", "number") or is_plural(one.words[:1]) or any_is(one.after, "seen", "absent")
    is_thing = (
        is_thing
        or any_is(one.before, "there")
        or fits(one.next, "^ in")
        or one.words[0].text.lower().startswith("some")
    )
    return is_trait and not any_is(one.before, "have", "with") or (not is_thing and fits(one.before, _PREDICATE))


def conditions_for(descriptions: Sequence[Description], asking: Asking) -> list[Condition]:
    """All of them have to hold. "Or" binds more tightly than "and", unless a comma or "both" says otherwise."""
    if not descriptions:
        return []
    require_anchored(descriptions)
    negated, either = _logic(descriptions)
    checks = [replace(check_for(one, asking), negated=no) for one, no in zip(descriptions, negated, strict=True)]
    loose = [
        either[at] and (any_is(one.before, "comma") or any_is(descriptions[0].before, "both"))
        for at, one in enumerate(descriptions)
    ]
    if any(loose) and not all(either[1:]) and not any(either[1 : loose.index(True)]):
        return [Clause(tuple(_joined(part, False) for part in _runs(checks, either)), either=True)]
    return [_joined(part, True) for part in _runs(checks, [not one for one in either])]


def require_anchored(descriptions: Sequence[Description]) -> None:
    """Those of one list share an anchor. "Find" is one only where there is no other."""
    lists: list[list[Description]] = []
    for one in descriptions:
        lists += [[]] * (not lists or not one.is_joined)
        lists[-1].append(one)
    is_asked_for = (
        not lists[1:]
        and fits(descriptions[0].before, "ask (so|me|all|any|the)* $")
        and not fits(descriptions[0].next, "^ for")
    )
    if not is_asked_for and (asides := [own[0].words for own in lists if not any(one.is_anchored for one in own)]):
        raise not_understood(*asides)
    if lists[1:] and (asides := [own[0].words for own in lists if not any(one.is_firm for one in own)]):
        raise not_understood(*asides)
    if asking_for := [
        one.words
        for one in descriptions
        if fits([*one.words, *one.after, *one.next[:2]], "(in|for|of|at|have) (which content|what)")
    ]:
        raise not_understood(*asking_for)
    if remarks := [
        one.words for one in descriptions if fits(one.words, "me | ^ . do&not") and not any_is(one.before, "colon")
    ]:
        raise not_understood(*remarks)
    # Such words set one image against another, which no check of a single image can judge.
    if across := [
        one.words
        for one in descriptions
        if fits(
            one.words,
            "reference | common so? so | ^ (?! .* one .* the other) .* the other | other (have|be) | between $ | image&!content (have|be)",
        )
        or fits(one.next, "^ (and|or) the? image (stop|$)")
    ]:
        raise not_understood(*across)


def _logic(descriptions: Sequence[Description]) -> tuple[list[bool], list[bool]]:
    """For each, whether it is negated, and whether "or" joins it to the one before."""
    first, last = descriptions[0], descriptions[-1]
    either = [any_is(one.before, "or") and one is not first for one in descriptions]
    for at in reversed(range(1, len(descriptions) - 1)):  # a list's commas mean what its last joint does
        either[at] |= either[at + 1] and fits(descriptions[at].before, "^ comma $")
    if fits(first.before, "oneof (the colon)? $") or any_is([*last.words, *last.after, *last.next], "orboth"):
        either = [one is not first for one in descriptions]
    negated = [_is_negative([*one.before, *one.after, *(one.next if one.is_last else ())]) for one in descriptions]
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


def _is_negative(words: Sequence[Word]) -> bool:
    return any_is(words, "allbutone") or sum(word.is_("not") for word in words) % 2 == 1


def _runs(checks: Sequence[Check], starts: Sequence[bool]) -> list[list[Check]]:
    runs: list[list[Check]] = []
    for check, is_new in zip(checks, starts, strict=True):
        runs += [[]] * (is_new or not runs)
        runs[-1].append(check)
    return runs


def _joined(checks: Sequence[Condition], either: bool) -> Condition:
    return Clause(tuple(checks), either) if checks[1:] else checks[0]


def as_fields(conditions: Sequence[Condition]) -> dict[str, object]:
    """A plan's `checks` and `either`, without brackets around the whole."""
    if len(conditions) == 1 and isinstance(only := conditions[0], Clause) and not only.negated:
        return {"checks": only.checks, "either": only.either}
    return {"checks": tuple(conditions)}
