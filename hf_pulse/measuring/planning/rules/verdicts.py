"""Questions whose answer is yes or no, and statements that are true or false."""

from collections.abc import Sequence
from dataclasses import replace

from ...plans.checks import Check, Clause, Condition
from ...plans.plan import Plan
from ..words.sentence import Sentence, Word, any_is, fits, one_of
from .context import Asking, NoPlanError
from .descriptions import Description
from .logic import as_fields, conditions_for

_ASKS_OTHERWISE = one_of(
    "which&!rel | howmany | howmuch | when",
    "(^|stop|comma|me|so) which | which&!the (image|one|of|them|have|be|do|not)",
)
_ASKS_WHETHER = one_of(
    "whether | ^ did me | ^ stop? (any|none|wherever)",
    "(^|stop|comma|colon) (so|and)* (be|do|have&!ask) (?! me+ so* (ask|howmany|so&!seen&!taken))",  # not "Can you list"
    "(^|stop|comma) me? do? seen&!ask&!so (me|also|any)* (described|in)",  # Sale un gato
    "^ stop (all|each) (the|image|them)* (have|be) | ^ stop the image (with|of|rel) .* described .* described",
    "^ in all image described | ^ all (one|image&!plural)? have",
    "^ the? described? (image|them) (be|have)? all | ^ all described",
    "^ (seen|not)* described (seen|not|absent)* (in|from)? (all|any|always) | ^ described seen+ stop $",  # cat in all?
    "^ (the? image (with|of) described|described image) (stop|colon|have) (seen|any)? described",  # cat pic - a dog?
    "do me .* in (all|any|both) | ^ do me .* described in set",
)
_OF_ALL = one_of(
    "all | always | none | wherever | place&both | both (image|them|of|place|have|fit|stop|$)",
    "not&!absent (be|seen)* (in|from) any | not described seen* in any",  # A cat is not in any of them.
)
_OF_ONE_IMAGE = "place&!both | (each|any|one|a) (of|the)* (image|them) | always"
# These are said of the images together, or say one thing of one image and another of the next.
_TOGETHER = one_of(
    "sum | not all | ^ not described | (exactly|atmost|number&!one) (one|any|number)? (of the)? image&!content",
    "place .* (place | (each|oneof|one) image) | (each|oneof|one) image .* place",
    "(^|be|do|stop) all (of|the)* described (?! seen|image|one)",  # All the dogs are running.
)
_CLAIM_IS_OF = "place | (all|both|any|one|a) (of|the|a)* image&!content"
_CLAIMED_TOGETHER = one_of(
    "place | image&!content | the other | sum | howmany | common | set | er .* than",
    "(exactly|atmost|not) thisimage | (exactly|atmost|none|not|nth) (of|the|one|any|all)* image",
)


def is_verdict(asking: Asking, frame: Sentence) -> bool:
    if asking.setting.form:
        return asking.setting.form == "verdict"
    return frame.has(_ASKS_WHETHER) and not frame.has(_ASKS_OTHERWISE)


def is_claim(asking: Asking) -> bool:
    return asking.setting.form == "verdict" and not asking.sentence.has("^ (be&!there|do|have|whether) | asks")


def verdict(asking: Asking, frame: Sentence, found: Sequence[Description], dates: Sequence[Condition]) -> Plan | None:
    if is_claim(asking):
        if len(found) != 1 or fits(found[0].words, "comma and"):
            return None  # it is checked as a whole
    elif not frame.has("image|them|place|set|video|one|any|all|none|both|always|there|seen|mention|taken|it have"):
        return None
    asking.require_pages_meant(frame, [one.words for one in found])
    is_numbered = any(fits([*one.before[-1:], one.words[0]], "number&!one $ | (exactly|atmost) one") for one in found)
    goes_to_another = any(one.is_joined and any_is(one.before, "image", "place") for one in found)
    if frame.has(_TOGETHER) or goes_to_another or (is_numbered and not frame.has(_OF_ONE_IMAGE)):
        raise _together()
    scoping = [one for at, one in enumerate(found) if _head_of_list(found[: at + 1]).is_attached]
    scope = conditions_for(scoping, asking) if len(scoping) < len(found) else []
    checks = conditions_for([one for one in found if not scope or one not in scoping], asking)
    if frame.has("none") and checks:
        whole = Clause(tuple(checks)) if checks[1:] else checks[0]
        checks = [replace(whole, negated=not whole.negated)]
    is_denial = frame.has("^ (whether|colon|be)* not image") or (
        frame.has("there not described") and not frame.has("a image")
    )
    is_all = is_denial or (frame.has(_OF_ALL) and not frame.has("all .* described .* (do|be) any"))
    fields = {**as_fields(checks or dates), "scope": (*scope, *(dates if checks else ())), "per": asking.per}
    return asking.plan("all" if is_all else "any", **fields)


def as_claim(asking: Asking) -> Plan | None:
    """The whole statement is put to each image that it is about. It may name those images only once."""
    sentence = asking.sentence
    if not is_claim(asking):
        return None
    subject = sentence.take(_CLAIM_IS_OF, "thisimage")
    is_all = subject is not None and any_is(subject.words, "all", "both")
    # With no image named, "there are two flutes" counts those of all the images.
    is_shared = subject is None and sentence.has(
        "number&!one | exactly | atmost | all | both | none | not | one .* one"
    )
    goes_on = is_all and sentence.has("(comma|and) (one|any) | oneof | comma and (a|not)")  # and one dog is sitting
    if is_shared or goes_on or sentence.has(_CLAIMED_TOGETHER):
        raise _together()
    text = Sentence(Word("this image", one.tags, one.lead) if one.is_("thisimage") else one for one in sentence).text
    return asking.plan("all" if is_all else "any", checks=(Check(f'Is this true? "{text[0].upper()}{text[1:]}"'),))


def _together() -> NoPlanError:
    return NoPlanError("it is said of the images together")


def _head_of_list(found: Sequence[Description]) -> Description:
    return next((one for one in found[:0:-1] if not one.is_joined or any_is(one.before, "be", "do")), found[0])
