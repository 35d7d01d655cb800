"""Statements that are true or false, such as "One of the images shows a cup with a handle, and it is red"."""

from ...questions.checks import Check
from ...questions.plan import Plan
from ..words.sentence import Sentence, Word, any_is
from .asking import Asking, NoPlanError

_SUBJECT = "place | (all|both|any|one|a) (of|the|a)* image&!content"
_ACROSS = (
    "the other | sum | howmany | common | set | er .* than | (exactly|atmost|none|not|nth) (of|the|one|any|all)* image"
)


def is_claim(asking: Asking) -> bool:
    return asking.setting.form == "verdict" and not asking.sentence.has("^ (be&!there|do|have|whether) | asks")


def as_claim(asking: Asking) -> Plan | None:
    """The whole statement is put to each image that it is about. It may name those images only once."""
    sentence = asking.sentence
    if not is_claim(asking):
        return None
    subject = sentence.find(_SUBJECT)
    if subject is not None:
        sentence.replace(subject, "thisimage")
    words = subject.words if subject else ()
    is_all = any_is(words, "all", "both")
    # With no image named, "there are two flutes" counts those of all the images.
    is_shared = subject is None and sentence.has(
        "number&!one | exactly | atmost | all | both | none | not | one .* one"
    )
    if (
        is_shared
        or sentence.has(f"{_ACROSS} | place | image&!content | (exactly|atmost|not) thisimage")
        or (is_all and sentence.has("(comma|and) (one|any)|oneof|comma and (a|not)"))
    ):
        raise NoPlanError("it is said of the images together")
    text = Sentence(
        Word("this image", word.tags, word.lead) if word.is_("thisimage") else word for word in sentence
    ).text
    return asking.plan("all" if is_all else "any", checks=(Check(f'Is this true? "{text[0].upper()}{text[1:]}"'),))
