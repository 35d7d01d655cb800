"""Questions that go to the model as they were written, once the plan has found the images that they are about."""

from ...plans.checks import Check
from ...plans.plan import Plan
from ..words.sentence import Word, fits, text_of
from .descriptions import SIMPLE
from .draft import Draft
from .pictures import take_things
from .statements import is_verdict

_MOST_IN_VIEW = 8
_THIS = Word("this image", frozenset(["image"]))
_IS_OPEN = "what|open|where|when|howmuch|howmany|which (content|thing|of)|ask|have&third what"
_COMPUTES = "mean|sum&!total|share|difference|than&!rel|duplicate|high|low|sort|me spend|which (image|one|of)"
_OF_OTHERS = "other | reference | high&!er | low&!er | which (image|one|of) | ^ which&!what"
_EACH = "(per|each) (of|the)* (image|one|them|(?= stop|$)) (?! with|rel)"
_THE_ONE_WITH = "(in|of|for|from) (it: the (image&!plural|one) (with|of|rel) .* content .*?) (comma|stop|$)"
_TAGS = Check("List a few tags for this image, separated by commas.", "text", name="tags")


def as_written(draft: Draft) -> Plan | None:
    sentence, is_open = draft.sentence, draft.sentence.has(_IS_OPEN) or draft.form == "text"
    if sentence.has("byname|timed" if draft.form == "verdict" else "place|timed"):
        return _of_named(draft, is_open or not sentence.has("^ (be|do|whether)"))
    if is_verdict(draft):
        return None
    if sentence.has("tags") and not sentence.has("content|which"):
        return draft.plan("each", "tags per", value=_TAGS)
    if sentence.has(_COMPUTES) or (not is_open and not sentence.has("describe")):
        return None
    if not draft.form and not sentence.has("howmuch .* me") and (found := sentence.find(_EACH)):
        sentence.put(found, _THIS._replace(text="for this image") if found.words[0].is_("per") else _THIS)
        return draft.copy(found.words).plan("each", "per", value=Check(text_of(sentence), "text"))
    if draft.files.is_one_document(draft.numbers) or sentence.has("(howmuch|howmany) .* me | spend"):
        return None
    if found := sentence.find(_THE_ONE_WITH):
        take_things(scope := draft.copy(found.words))
        # A long description may hold the end of the question, as in "What is the man in the photo with a dog wearing?".
        if fits(found.words, f"(with|of|have) {SIMPLE} $") or sentence.words[found.end :][1:]:
            sentence.put(found, _THIS)
        return scope.plan("lookup", value=Check(text_of(sentence), "text"))
    return None


def _of_named(draft: Draft, is_open: bool) -> Plan | None:
    sentence, numbers = draft.sentence, draft.numbers
    if numbers[1:] or sentence.has("^ (?! except) .* other", "reference" + "|prose" * (not draft.form)) or not is_open:
        names_others = sentence.has(_OF_OTHERS) and not sentence.has("timed")
        if not draft.among or names_others or not sentence.has("timed|byname|ofvideo"):
            return None
        spread = (numbers[round(at * (len(numbers) - 1) / (_MOST_IN_VIEW - 1))] for at in range(_MOST_IN_VIEW))
        return Plan("answer", among=tuple(spread) if sentence.has("timed|ofvideo") else draft.among)
    is_compared = sentence.has("absent | differ | odd | image&!content (?! of|place) | like&!fit | than&!rel")
    if draft.form == "images" or is_compared or (sentence.has("which&!what content") and draft.form != "text"):
        return None
    for found in sentence.find_all("place|timed"):
        sentence.put(found, _THIS._replace(text="in this image") if found.words[0].is_("timed") else _THIS)
    return Plan("lookup", value=Check(text_of(sentence), "text"), among=draft.among)
