"""Questions that go to the model as they were written, once the plan has found the images that they are about."""

from collections.abc import Sequence

from ...plans.checks import Check
from ...plans.plan import Plan
from ..words.sentence import Sentence, Word
from .context import Asking
from .descriptions import descriptions_in, is_simple
from .logic import as_fields, conditions_for
from .verdicts import is_claim
from .wording import written

_MOST_IN_VIEW = 8
_THIS = Word("this image", frozenset(["thisimage"]))
_EACH = "(it: (per|each) (of|the)* (image|one|them|(?= stop|$)))"


def as_written(asking: Asking) -> Plan | None:
    sentence, setting = asking.sentence, asking.setting
    is_open = (
        sentence.has("what|open|where|when|howmuch|howmany|which (content|thing|of)|ask|have&third what")
        or setting.form == "text"
    )
    if is_claim(asking):
        return None
    if sentence.has("place|timed"):
        return _of_named(asking, is_open or not sentence.has("^ (be&!which|do)"))
    if sentence.has("howmany .* (high|low) | which (image|one|of) | sum .* each | each image (with|rel)"):
        return None
    if (is_open or sentence.has("describe")) and not setting.form and (found := sentence.find(_EACH)):
        sentence.words[found.start : found.end] = [
            _THIS if not found.words[0].is_("per") else _THIS._replace(text="for this image")
        ]
        return asking.plan("each", value=_question(sentence), per=asking.per)
    if not is_open or asking.is_about_one_document:
        return None
    if found := sentence.find(
        "(in|of|for|from) (it: the (image&!plural&!content|one) (with|of|rel) .* content .*?) (comma|stop|$)"
    ):
        scope = descriptions_in(Sentence(found.words))
        checks = as_fields(conditions_for(scope, asking))
        # A long description may hold the end of the question, as in "What is the man in the photo with a dog wearing?".
        if sentence.find("comma", found.end, anchored=True) or all(is_simple(one.words) for one in scope):
            sentence.words[found.start : found.end] = [_THIS]
        return asking.plan("lookup", value=_question(sentence), **checks)
    if found := sentence.find("^ .{1,3} (do|be) me .{0,4} (at|from) (it: name+) (stop|$)") or sentence.find(
        "in the (it: name+) bill&!plural"
    ):
        check = written(Sentence(found.words).text.removesuffix("'s"))
        return asking.plan("lookup", value=_question(sentence), checks=(check,))
    return None


def _of_named(asking: Asking, is_open: bool) -> Plan | None:
    sentence, numbers = asking.sentence, asking.numbers
    if asking.is_about_documents:  # find, then read
        return None
    if numbers[1:] or sentence.has("prose|other|reference") or not is_open:
        if not asking.among or (
            sentence.has("other|reference|which (image|one|of)|^ which") and not sentence.has("timed")
        ):
            return None
        is_named = sentence.has("timed|byname|ofvideo")
        return (
            Plan("answer", among=_spread(numbers) if sentence.has("timed|ofvideo") else asking.among)
            if is_named
            else None
        )
    if asking.setting.form == "images" or sentence.has(
        "absent | which&!what content | image&!content | like&!fit .* place | place .* like | fit .* place"
    ):
        return None
    words = (
        _THIS._replace(text="in this image") if one.is_("timed") else _THIS if one.is_("place") else one
        for one in sentence
    )
    return asking.plan("lookup", value=_question(Sentence(words)))


def _question(sentence: Sentence) -> Check:
    return Check(sentence.text, "text")


def _spread(frames: Sequence[int]) -> tuple[int, ...]:
    """As many as a model is shown at once, from the first to the last."""
    last = len(frames) - 1
    return tuple(dict.fromkeys(frames[round(at * last / (_MOST_IN_VIEW - 1))] for at in range(_MOST_IN_VIEW)))
