"""From a description to the check that is put to each image, in the user's own words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...plans.checks import Check
from ..words.sentence import Word, any_is, fits, text_of
from .context import Asking, NoPlanError
from .descriptions import Description

BOUND = "(over|under|atleast|atmost|exactly)"
_SIGNS = {"over": ">", "under": "<", "atleast": ">=", "atmost": "<=", "exactly": "=", "ormore": ">=", "orless": "<="}
_SUBJECT = "(image|them|one|which|any|all|none|it|place|rel)"
_NOT_A_PLACE = "^ (?! .* (in (which|howmany)|with))"  # as it is in "In which photos are dogs?"
_PREDICATE = f"{_NOT_A_PLACE} .* ({_SUBJECT} be | be .* {_SUBJECT}) (not|so|all)* (taken? (in|at|from|by)?) $"
_PLURAL = re.compile(r"(?i)(?:[^su]s|people|men|children|sheep|fish|deer|mice|geese|cattle|teeth|feet|[^s]i)$")


def shows(text: str) -> Check:
    return Check(f"Does this image show {text}?")


def written(words: str) -> Check:
    return Check(f'Is the word "{words}" written in this image?', words=words)


def counted(words: Sequence[Word]) -> Check:
    """The words may be a clause already, as "people are wearing hats" is."""
    words = _without_article(words)
    is_clause = any_is(words, "be", "have") and not any_is(words, "rel")
    things = text_of(word for word in words if not (is_clause and word.is_("be")))
    question = f"How many {text_of(words)}{' are' * (not is_clause)} in this image?"
    return Check(question, "count", requires=shows(things).question)


def is_plural(words: Sequence[Word]) -> bool:
    return any(_PLURAL.search(word.text) for word in words)


def sign_of(words: Sequence[Word]) -> str:
    return next(sign for word in words for tag, sign in _SIGNS.items() if word.is_(tag))


def check_for(one: Description, asking: Asking) -> Check:
    words, text, lead = one.words, one.text, one.before[-1:]
    if fits(words, "^ quote $"):
        is_text = asking.is_about_documents or asking.sentence.has("mention")
        return written(words[0].value) if is_text else shows(f'"{words[0].value}"')
    if _is_mentioned(one, asking):
        return _mentioned(one)
    if fits(words, "^ number .") and fits(lead, BOUND):
        return replace(counted(words[1:]), compare=sign_of(lead), bound=float(words[0].value.amount))
    if asking.is_about_documents and (check := _on_a_page(one, asking)) is not None:
        return check
    if fits(one.before, "taken (in|at|from|by) $"):
        return Check(f"Was this image taken {text_of([*lead, *words])}?")
    if fits(lead, "do") and not one.after and fits(words, "^ (a|the) . ."):  # When does the man open the door?
        return Check(f"{lead[0].text.capitalize()} {text}?")
    if _is_predicate(one):
        return Check(f"Is this image {text_of([*lead, *words] if fits(lead, 'in|at|from|by') else words)}?")
    is_sentence = fits(words, "^ !rel* (be|have&!ask|do) .") or fits(lead, "colon")
    return shows(f'"{text}"' if is_sentence else text)


def _without_article(words: Sequence[Word]) -> Sequence[Word]:
    return words[1:] if fits(words, "^ (a|the) .") else words


def _is_mentioned(one: Description, asking: Asking) -> bool:
    is_label = fits(one.words, "^ label stop? (number|content) $") and not one.text[-1].islower()  # Figure 2
    goes_on = one.is_joined and not any_is(one.before, "have", "with") and asking.sentence.has("mention")
    return is_label or goes_on or fits(one.before, "mention (so|a|the|of|not|colon)* $") or any_is(one.after, "mention")


def _mentioned(one: Description) -> Check:
    words = _without_article(one.words)
    if fits(words, ". . . . | be|have|rel|to|with") and not fits(words, "^ (name|number|of|and)+ $"):
        raise NoPlanError(f"{one.text!r} may be said in other words, so it cannot be looked up")
    return written(text_of(words))


def _on_a_page(one: Description, asking: Asking) -> Check | None:
    """On a document's pages a thing may be written or pictured. The text says which."""
    if fits(one.words, "^ a | visual | trait"):
        return None
    bare = text_of(_without_article(one.words))
    if fits(one.words, "^ (name|number)+ $") or asking.lines_with(bare):
        return written(bare)
    if fits(one.words, "^ the | name | yearnumber"):
        raise NoPlanError(f"{one.text!r} is something to read, not to see")
    return None


def _is_predicate(one: Description) -> bool:
    """As in "Which are blurry?", "the blurry photos" and "Which are from the beach?"."""
    is_trait = fits(one.words, "^ (trait|quality|and|the|so)+ $")
    if fits(one.words, "^ a .* image $"):
        return fits(one.before, "be $")
    if fits(one.following, "^ (image|one)"):
        return is_trait
    if any_is(one.before[-1:], "in", "at", "from", "by") and not any_is(one.before[-1:], "of", "rel"):
        return fits(one.before, _PREDICATE, "image . $")
    if is_trait and not any_is(one.before, "have", "with"):
        return True
    first = one.words[0]
    is_noun = first.is_("a", "the", "number") or is_plural([first]) or first.text.lower().startswith("some")
    is_somewhere = any_is(one.after, "seen", "absent") or any_is(one.before, "there") or fits(one.next, "^ in")
    return not is_noun and not is_somewhere and fits(one.before, _PREDICATE)
