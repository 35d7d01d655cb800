"""From a description to the check that is put to each image, in the user's own words."""

from collections.abc import Sequence
from dataclasses import replace

from ...plans.checks import Check
from ..words.sentence import Sentence, Word, fits, text_of
from .descriptions import BOUND
from .draft import Draft, NoPlanError

_SIGNS = {"over": ">", "under": "<", "atleast": ">=", "atmost": "<=", "ormore": ">=", "orless": "<=", "unequal": "<>"}
_SUBJECT = "(image|them|one|which|any|all|none|it|place|rel)"
# "Which are blurry?" and "Which are from the beach?", but not "In which photos are dogs?"
_PREDICATE = f"^ (?! .* (in (which|howmany)|with)) .* ({_SUBJECT} be | be .* {_SUBJECT}) (not|so|all|to be)*"


def shows(text: str) -> Check:
    return Check(f"Does this image show {text}?")


def written(words: str) -> Check:
    return Check(f'Is the word "{words}" written in this image?', words=words)


def counted(words: Sequence[Word]) -> Check:
    """The words may be a clause already, as "people are wearing hats" is."""
    words = _bare(words)
    is_clause = fits(words, "be|have") and not fits(words, "rel")
    things = text_of(word for word in words if not (is_clause and word.is_("be")))
    question = f"How many {text_of(words)}{' are' * (not is_clause)} in this image?"
    return Check(question, "count", requires=shows(things).question)


def sign_of(words: Sequence[Word]) -> str:
    return next((sign for word in words for tag, sign in _SIGNS.items() if word.is_(tag)), "=")


def take_checks(draft: Draft) -> None:
    """Each description becomes a filter."""
    frame = draft.sentence
    for found in frame.find_all("described"):
        word, before, after = found.words[0], frame.words[: found.start], frame.words[found.end :]
        check = _check_for(draft, word.value, before, after)
        frame.replace(found, "filter", "pictured", *word.tags - {"described"}, value=check)


def _check_for(draft: Draft, words: Sequence[Word], before: Sequence[Word], after: Sequence[Word]) -> Check:
    text, lead = text_of(words), before[-1:]
    if fits(words, "^ quote $"):
        is_text = draft.is_about_documents or fits([*draft.sentence, *words], "^ (?! .* (caption|fit)) .* mention")
        return written(words[0].value) if is_text else shows(f'"{words[0].value}"')
    if fits(words, f"^ {BOUND} number"):
        return replace(counted(words[2:]), compare=sign_of(words[:1]), bound=float(words[1].value.amount))
    is_label = fits(words, "^ label stop? (number|content) $") and not text[-1].islower()  # Figure 2
    if is_label or fits(before, "mention (so|the|of|not|colon|filter|and|or|comma)* $") or fits(after, "^ be? mention"):
        if fits(_bare(words), ". . . . | be|have|rel|to|with") and not fits(words, "^ (the|name|number|of|and)+ $"):
            raise NoPlanError(f"{text!r} may be said in other words, so it cannot be looked up")
        return written(text_of(_bare(words)))
    if draft.is_about_documents and not fits(words, "^ a | visual | trait"):  # it may be written or pictured
        if fits(words, "^ (name|number)+ $") or draft.mentions(text_of(_bare(words))):
            return written(text_of(_bare(words)))
        if fits(words, "^ the | name | yearnumber"):
            raise NoPlanError(f"{text!r} is something to read, not to see")
    if fits(before, "taken (in|at|from|by) $"):
        return Check(f"Was this image taken {text_of([*lead, *words])}?")
    if fits(lead, "do") and fits(words, "^ (a|the) . !be* . $") and fits(after, "^ (stop|timed|$)"):
        return Check(f"{lead[0].text.capitalize()} {text}?")  # When does the man open the door?
    if words[0].is_("purpose") or (fits(lead, "image|one") and fits(words, "^ content&many (a|the)")):
        return Check(f"Is this an image {'that ' * words[0].is_('many')}{text}?")  # Which photo immortalises a cat?
    if fits(before, f"({_PREDICATE} taken? | image) (in|at|from|by) $") and not fits(lead, "of|rel"):
        return Check(f"Is this image {text_of([*lead, *words])}?")
    is_trait = fits(words, "^ (trait|quality|and|the|so)+ $") and not fits(lead, "have|with")
    is_noun = fits(words, "^ (a|the|number|many) !itself*$") or fits(after, "^ (image|one | .? (seen|absent|in))")
    if is_trait or (not is_noun and fits(before, f"{_PREDICATE} $") and not fits(before, "there")):
        return Check(f"Is this image {text}?")
    return shows(f'"{text}"' if fits(words, "^ !rel* (be|have&!ask|do) .") else text)


def _bare(words: Sequence[Word]) -> Sequence[Word]:
    found = Sentence(words).find("^ (of? (a|the))? (it: .+)")
    return found.words if found else words
