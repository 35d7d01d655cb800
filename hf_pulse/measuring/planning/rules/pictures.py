"""Questions about what pictures show: which of them, and how many."""

from collections.abc import Sequence

from ...plans.checks import Check, Condition, leaves
from ...plans.plan import Plan
from ..words.sentence import Sentence, any_is, one_of
from .calendar import take_dates
from .context import Asking, not_understood
from .counts import count_plan, things_counted
from .descriptions import Description, is_simple
from .logic import as_fields, conditions_for
from .settling import described
from .verdicts import is_verdict, verdict

_IS_OPEN = (
    "open | prose&!caption | what (be|do) (?! me|ask|there|the? (sum|mean|high|low|howmany|image|one|first|last))"
)
_ASKS_A_NAME = "(what | (^|stop|colon|comma) (in|of|for)? which&!be) (described (?! image|one)|thing)"  # Which team
_ASKS_WHICH = "which&!where | which&be | where .* (seen|have|there|image) | howmany | ask | plural&!image"
_COUNTS_IMAGES = one_of(
    "howmany (of|the|all|so|distinct)* (image&plural|them|one|each image) | howmany image | in howmany",
    "howmany described (image|one&plural) | described image howmany",  # how many cat photos
    "howmany (so|seen)* (have|with|do? not have) | howmany be (?! there|seen)",  # How many show
    "image&plural (with|of|rel) .* howmany (so|seen)* (have|stop|$)",  # Photos with a cat: how many?
)
_OF_THEM = "(of (the|all|number)* (image|them))?"
_SINGULAR = f"allbutone | (which|the) (image&!plural|one&!plural) | which {_OF_THEM} (so|not)* third"
_PLURAL = one_of(
    "plural | (all|any) (the|of)* (image|one|them|with|rel)",
    f"which {_OF_THEM} (have&!third|be&!third|do&!third not)",  # Which show
)
_PAGE = Check("Which page is it?", "page")
# A small model knows a German or Spanish noun well enough to rank images by it, but says yes less readily.
_FOREIGN_THRESHOLD = -1.5


def about_pictures(asking: Asking) -> Plan | None:
    dates = take_dates(asking).conditions
    found, frame = described(asking)
    if asking.setting.form == "text" or frame.has(_ASKS_A_NAME) or (frame.has(_IS_OPEN) and not frame.has("howmany")):
        return None
    if not found and not dates:
        return asking.plan("count", per=asking.per or "file") if frame.has("howmany (of|the)* image&plural") else None
    if (things := things_counted(found, frame)) and not frame.has(_COUNTS_IMAGES):
        checks = conditions_for([one for one in found if one not in things], asking)
        return count_plan(asking, frame, things, [*dates, *checks])
    if is_verdict(asking, frame):
        return verdict(asking, frame, found, dates)
    return _chosen(asking, frame, found, dates) if _asks_for_images(asking, frame, found) else None


def _asks_for_images(asking: Asking, frame: Sentence, found: Sequence[Description]) -> bool:
    if len(asking.among) == 1 or (frame.has("timed") and frame.has("what|where")):
        return False
    is_where = frame.has("^ where (be|do|me)* described stop? $") and is_simple(found[0].words)
    is_implied = asking.setting.form == "images" or any(one.is_attached for one in found)
    return is_where or is_implied or frame.has(_ASKS_WHICH, "dated")


def _chosen(asking: Asking, frame: Sentence, found: Sequence[Description], dates: Sequence[Condition]) -> Plan:
    asking.require_pages_meant(frame, [one.words for one in found])
    for one in found:  # "the best profile picture" is a judgement, and nothing that a picture shows
        if any_is(one.words, "comparative", "counting") and not any_is(one.before, "have", "with"):
            raise not_understood(one.words)
    fields = {**as_fields([*conditions_for(found, asking), *dates]), "per": asking.per}
    if frame.has(_COUNTS_IMAGES) and not frame.has("howmany the image&!plural"):  # the number of the photo with
        return asking.plan("count", **fields)
    if end := frame.find("(first|last) page"):
        return asking.plan("smallest" if end.words[0].is_("first") else "largest", value=_PAGE, **fields)
    if not _wants_one(frame) or any(check.words for check in leaves(fields["checks"])):
        return asking.plan("list", **fields)
    is_foreign = asking.language != "en" and not frame.has("not|caption") and not asking.sentence.has("quote")
    return asking.plan("best", **fields, threshold=_FOREIGN_THRESHOLD if is_foreign else 0.0)


def _wants_one(frame: Sentence) -> bool:
    """A question that does not say gets every match."""
    if frame.has(_SINGULAR):
        return not frame.has("(each|all) (image&!plural|one) | ask&plural (the|me)* (image&plural|one&plural)")
    if frame.has(_PLURAL):  # One of these photos has a cat. Which?
        is_one = frame.has("oneof (?! following) | one&!plural | (stop|comma) which be it")
        return is_one and not frame.has("ask&plural|one&plural")
    return frame.has("image|one|where|third")
