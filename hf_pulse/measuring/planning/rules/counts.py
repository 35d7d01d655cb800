"""Questions that count things in pictures: in all, in each, and where there are the most."""

from collections.abc import Sequence

from ...plans.checks import Condition
from ...plans.plan import Plan
from ..words.sentence import Sentence, any_is, fits
from .context import Asking, NoPlanError, not_understood
from .descriptions import Description, is_simple
from .logic import as_fields, require_descriptions
from .ranks import take_rank
from .wording import counted, is_plural


def things_counted(found: Sequence[Description], frame: Sentence) -> list[Description]:
    things: list[Description] = []
    for at, one in enumerate(found):
        is_led = fits(one.before, "(howmany|counting|sum|mean) (of|the|all|one|with|so|distinct|sum)* $")
        is_followed = fits(one.following, "^ (be|the|seen|colon|stop|comma)* (counting|howmany (stop|in|sum|$))")
        is_listed = at > 0 and found[at - 1] in things and fits(one.before, "^ (comma|and|or)+ $")
        if (
            is_listed
            or (is_led and not fits(one.next, "^ (image|one&plural)"))
            or (is_followed and not one.is_attached)
        ):
            things.append(one)
    is_asked_later = len(found) == 1 and is_plural(found[0].words) and frame.has("described .* have the? counting")
    return list(found) if is_asked_later else things  # Oranges: which has the fewest?


def count_plan(asking: Asking, frame: Sentence, things: Sequence[Description], checks: Sequence[Condition]) -> Plan:
    require_descriptions(things)
    for one in things:
        _require_pictured(asking, one)
    value, *others = (counted(one.words) for one in things)
    fields, rank = {**as_fields(checks), "value": value, "per": asking.per}, take_rank(frame)
    if others and (rank or frame.has("difference")):
        raise not_understood(things[1].words)
    if frame.has("difference"):
        return asking.plan("difference", **fields)
    if rank is not None:
        asks_number = frame.has("^ (?! .* (image&!plural|one|where)) (what be|howmany|the? (high|low) howmany)")
        wants_count = asking.setting.form == "number" or (asks_number and asking.setting.form != "images")
        return asking.plan(rank.operator(wants_count), **fields, **rank.fields)
    is_each = frame.has("(per|in each|^ each) (image|one|them|stop|$)") and not frame.has("sum")
    return asking.plan("mean" if frame.has("mean") else "each" if is_each else "sum", columns=tuple(others), **fields)


def _require_pictured(asking: Asking, one: Description) -> None:
    """The number of users that a service had is written somewhere. Where both are likely, the text decides."""
    words, in_documents = one.words, asking.is_about_documents
    if fits(one.before[-3:], "not") or any_is(one.after, "not"):
        raise NoPlanError("what is not there cannot be counted")
    verbs = [*words[1:][-1:], *(words[1:2] if fits(words, "^ . content (in|by|for|to) the") else ())]
    is_past = any(word.text in ("was", "were", "had") for word in words[1:]) or any(
        one.text.endswith("ed") for one in verbs
    )
    is_fact = is_past or any_is(words[1:], "do", "name", "yearnumber", "quote")
    is_fact = is_fact or (in_documents and fits(one.next, "^ dated"))
    is_surely_seen = any_is(words, "visual") or any_is(one.after, "seen") or (is_simple(words) and not in_documents)
    if not is_fact and not is_surely_seen and (in_documents or asking.look_like_print()):
        lines = asking.lines_with(next(word.text for word in words if word.is_("content")))
        is_fact = bool(lines) or (in_documents and (lines is None or not is_simple(words)))
    if is_fact:
        raise NoPlanError(f"the number of {one.text!r} is one to read, not to count")
