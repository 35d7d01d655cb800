"""Questions about what pictures show: which, how many, whether, and where the most."""

from collections.abc import Sequence
from dataclasses import replace

from ...questions.checks import Check, Clause, Condition, leaves
from ...questions.plan import Plan
from ..words.sentence import Sentence, Word, any_is, fits
from .asking import Asking, NoPlanError, not_understood
from .calendar import take_dates
from .claims import is_claim
from .descriptions import Description, descriptions_in, frame_of, is_simple
from .ranks import take_rank
from .wording import as_fields, conditions_for, counted, is_plural, require_anchored

_IMAGES = "(all|the|of|any|other|distinct)* (image|them|one|video)"
_COUNTS_IMAGES = "howmany described (image|one&plural) | described image howmany | howmany (of|the|all|so|distinct)* (image&plural|them|one|each image) | in howmany | howmany (so|seen)* (have|with|do? not have) | howmany be (?! there|seen) | howmany image | image&plural (with|of|rel) .* howmany (so|seen)* (have|stop|$)"
_OPENS_VERDICT = "(^|stop|comma|colon) (so|and)* (be|do|have&!ask) (?! me+ so* (ask|howmany|so&!seen&!taken)) | whether | ^ stop? (any|none|wherever) | ^ stop (all|each) (the|image|them)* (have|be) | ^ did me | (^|stop|comma) me? seen&!ask&!so described | ^ stop the image (with|of|rel) .* described .* described | ^ all (one|image&!plural)? have"
_PAGE = Check("Which page is it?", "page")
# A small model knows a German or Spanish noun well enough to rank images by it, but says yes less readily.
_FOREIGN_THRESHOLD = -1.5


def about_pictures(asking: Asking) -> Plan | None:
    dates = take_dates(asking).conditions
    found, frame = described(asking)
    if asking.setting.form == "text":
        return None
    if frame.has(
        "open | prose&!caption | what (be|do) (?! me|ask|the? (sum|mean|high|low|howmany|image|one|first|last)|there)"
    ) and not frame.has("howmany"):
        return None
    if frame.has("(what | (^|stop|colon|comma) (in|of|for)? which&!be) (described (?! image|one)|thing)"):
        return None  # it asks for a name or a fact
    if not found and not dates:
        return _pages_counted(asking, frame)
    things = [one for one in found if _is_counted(one)]
    if not things and len(found) == 1 and is_plural(found[0].words) and frame.has("described .* have the? counting"):
        things = found
    if things and not frame.has(_COUNTS_IMAGES):
        return _of_counts(
            asking, frame, things, [*dates, *conditions_for([one for one in found if one not in things], asking)]
        )
    if is_verdict(asking, frame):
        return _verdict(asking, frame, found, dates)
    is_asked = frame.has("which&!where|which&be|where .* (seen|have|there|image)|howmany|ask|plural&!image") or any(
        one.is_attached for one in found
    )
    is_asked = is_asked or frame.has("^ where (be|do|me)* described stop? $") and is_simple(found[0].words)
    if (
        len(asking.among) == 1
        or frame.has("timed")
        and frame.has("what|where")
        or not (is_asked or asking.setting.form == "images" or dates)
    ):
        return None
    _require_pages_meant(asking, frame, found)
    if judged := [
        one.words
        for one in found
        if any_is(one.words, "comparative", "counting") and not any_is(one.before, "have", "with")
    ]:
        raise not_understood(*judged)
    fields = {**as_fields([*conditions_for(found, asking), *dates]), "per": asking.per}
    if frame.has(_COUNTS_IMAGES) and not frame.has("howmany the image&!plural"):
        return asking.plan("count", **fields)
    if end := frame.find("(first|last) page"):
        return asking.plan("smallest" if end.words[0].is_("first") else "largest", value=_PAGE, **fields)
    if not _wants_one(frame) or any(check.words for check in leaves(fields["checks"])):  # type: ignore[arg-type]
        return asking.plan("list", **fields)
    is_foreign = asking.language != "en" and not frame.has("not|caption") and not asking.sentence.has("quote")
    return asking.plan("best", **fields, threshold=_FOREIGN_THRESHOLD * is_foreign)


def described(asking: Asking, trailing: Sequence[str] = ()) -> tuple[list[Description], Sentence]:
    """The descriptions, and the question's frame around them."""
    sentence = asking.sentence
    _settle_ambiguous(asking)
    # "The panda in one image is opening its mouth" is one description.
    inside = (
        "content (it: in (all|any|one|a|the|of)* (image&!content|them|place|video&!content)) (be|have|content&!name)"
    )
    if not sentence.has("image .* content .* image") and (moved := sentence.find(inside)):
        if not sentence.has("(howmany|high|low) .* content in"):
            sentence.replace(moved)
            end = len(sentence.words) - sentence.words[-1].is_("stop")
            sentence.words[end:end] = moved.words
    if found := sentence.find("number (ormore|orless) content"):
        found = found._replace(end=found.end - 1)
        sign = "atleast" if found.words[1].is_("ormore") else "atmost"
        sentence.words[found.start : found.end] = [found.words[1].tagged(sign), found.words[0]]
    found_all = descriptions_in(sentence, trailing)
    if len(asking.setting.files) == 2 and (
        compared := [one.words for one in found_all if any_is(one.words, "comparative", "er")]
    ):
        raise NoPlanError(f"{not_understood(*compared)}; the two images have to be seen together")
    return found_all, frame_of(sentence, found_all)


def _settle_ambiguous(asking: Asking) -> None:
    sentence = asking.sentence
    while found := sentence.find(
        "(image|one|them|video|moment) comma? (it: in? which&rel) (?! be it|be them|number|one|image|stop|$)"
    ):
        sentence.replace(found, "rel")
    if found := sentence.find("^ (it: where) (a|the|there|content) .* comma (be|do)"):
        sentence.words[found.start : found.end] = [Word("", frozenset(["image"]), ""), found.words[0].tagged("rel")]
    if found := sentence.find("^ (it: numberword&!not) (content|image)"):
        sentence.replace(found, "howmany")
    if found := sentence.find("nobody"):
        sentence.words[found.start : found.end] = [
            found.words[0].tagged("not"),
            Word("a person", frozenset(["content", "a"])),
        ]
    # In "Which tickets mention a refund?", the tickets are the images.
    container = "(which&!what|all|any|howmany) (of|the)* (it: content&!name&!quote{1,2}) (do? not)? (have&!own&!content|mention)"
    if (found := sentence.find(container)) and not sentence.has("image&!content"):
        sentence.words.insert(found.end, Word("", frozenset(["image", *["plural"] * is_plural(found.words)]), ""))
    # "The most cats" counts them, and "the largest cat" describes one.
    at = 0
    while found := sentence.find("(it: high|low) content", at):
        at, rest = found.end, sentence.words[found.end : found.end + 3]
        is_count = found.words[0].is_("counting") and (
            asking.language != "en" or is_plural([one for one in rest if one.is_("content")])
        )
        is_count = is_count or fits(sentence.words[found.end :], "^ content+ howmany (stop|$)")
        if not is_count and not found.words[0].is_("content"):
            sentence.replace(found, "content", "comparative")
    # "Which dog is wearing a hat?" wants the picture of it.
    if (found := sentence.find("^ which&!what (it: content&!name{1,2} (be|have)) (a|content)")) and not sentence.has(
        "name|yearnumber|comparative|high|low|image"
    ):
        if not asking.is_about_documents and asking.setting.form in ("", "images"):
            sentence.words[found.start : found.start] = [
                Word("", frozenset(["image", *["plural"] * is_plural(found.words[:-1])]), ""),
                Word("", frozenset(["have"]), ""),
            ]


def is_verdict(asking: Asking, frame: Sentence) -> bool:
    if asking.setting.form:
        return asking.setting.form == "verdict"
    if frame.has(
        "which&!rel | which&!the (image|one|of|them|have|be|do|not) | ^ which | (stop|comma|me|so) which | howmany | howmuch | when"
    ):
        return False
    terse = "^ (seen|not)* described (seen|not|absent)* (in|from)? (all|any|always) | ^ described seen+ stop $ | ^ the? described? (image|them) (be|have)? all | ^ all described | do me .* in (all|any|both) | ^ (the? image (with|of) described|described image) (stop|colon|have) (seen|any)? described"
    return frame.has(f"{_OPENS_VERDICT} | {terse}")


def _verdict(asking: Asking, frame: Sentence, found: Sequence[Description], dates: Sequence[Condition]) -> Plan | None:
    has_images = frame.has("image|them|place|set|video|one|any|all|none")
    is_statement = is_claim(asking)
    if is_statement and (found[1:] or fits(found[0].words, "comma and") if found else True):
        return None  # it is checked as a whole
    if not has_images and not frame.has("there|seen|mention|it have|taken|both|always") and not is_statement:
        return None
    _require_pages_meant(asking, frame, found)
    # These are said of the images together, or say one thing of one image and another of the next.
    is_numbered = any(fits([*one.before[-1:], one.words[0]], "number&!one $ | (exactly|atmost) one") for one in found)
    names_one = frame.has("place&!both | (each|any|one|a) (of|the)* (image|them) | always")
    if (is_numbered and not names_one) or frame.has(
        "sum | place .* (each|oneof|one) image | (each|oneof|one) image .* place | (exactly|atmost|number&!one) (one|any|number)? (of the)? image&!content | place .* place | not all | (^|be|do|stop) all (of|the)* described (?! seen|image|one)"
    ):
        raise NoPlanError("it is said of the images together")
    if any(one.is_joined and any_is(one.before, "image", "place") for one in found) or frame.has("^ not described"):
        raise NoPlanError("it is said of the images together")
    scoping = [one for at, one in enumerate(found) if _chain_start(found, at).is_attached]
    scope = conditions_for(scoping, asking) if len(scoping) < len(found) else []
    checks = conditions_for([one for one in found if not scope or one not in scoping], asking)
    is_all = frame.has(
        "all|always|none|place&both|both (image|them|of|place|have|fit|stop|$) | wherever | not&!absent (be|seen)* (in|from) any | not described seen* in any"
    )
    is_all = is_all and not frame.has("all .* described .* (do|be) any")
    is_all = is_all or frame.has("^ (whether|colon)* not image")
    if frame.has("none") or (frame.has("there not described") and not frame.has("all|a image")):
        is_all, checks = True, [_opposite(checks)] if frame.has("none") else checks
    fields = as_fields(checks or dates)
    return asking.plan("all" if is_all else "any", scope=(*scope, *(dates if checks else ())), per=asking.per, **fields)


def _chain_start(found: Sequence[Description], at: int) -> Description:
    return next(
        found[one]
        for one in range(at, -1, -1)
        if not one or not found[one].is_joined or any_is(found[one].before, "be", "do")
    )


def _opposite(conditions: Sequence[Condition]) -> Condition:
    whole = Clause(tuple(conditions)) if conditions[1:] else conditions[0]
    return replace(whole, negated=not whole.negated)


def _wants_one(frame: Sentence) -> bool:
    """A question that does not say gets every match."""
    if frame.has(
        "allbutone | (which|the) (image&!plural|one&!plural) | which (of (the|all|number)* (image|them))? (so|not)* third"
    ):
        return not frame.has("(each|all) (image&!plural|one) | ask&plural (the|me)* (image&plural|one&plural)")
    if frame.has(
        "plural | (all|any) (the|of)* (image|one|them|with|rel) | which (of (the|all)* (image|them))? (have|be|do)&!third".replace(
            "(have|be|do)&!third", "(have&!third|be&!third|do&!third not)"
        )
    ):
        return frame.has(
            "oneof | one&!plural | (stop|comma) which (be it|be them&!plural)? stop? $".replace(
                "(be it|be them&!plural)?", "(be it)"
            )
        ) and not frame.has("ask&plural|one&plural")
    return frame.has("image|one|where|third")


def _is_counted(one: Description) -> bool:
    return (
        fits(one.before, "(howmany|counting|sum|mean) (of|the|all|one|with|so|distinct|sum)* $")
        and not fits(one.next, "^ (image|one&plural)")
        or fits([*one.after, *one.next], "^ (be|the|seen|colon|stop|comma)* (counting|howmany (stop|in|sum|$))")
        and not one.is_attached
    )


def _of_counts(asking: Asking, frame: Sentence, things: list[Description], checks: list[Condition]) -> Plan | None:
    require_anchored(things)
    for one in things:
        _require_pictured(asking, one)
    value, rank = counted(things[0].words), take_rank(frame)
    fields = {**as_fields(checks), "value": value, "per": asking.per}
    if any(fits(one.before[-3:], "not") or any_is(one.after, "not") for one in things):
        raise NoPlanError("what is not there cannot be counted")
    if frame.has("difference"):
        return asking.plan("difference", **fields)
    if rank is not None:
        wants_count = (
            frame.has("^ (?! .* (image&!plural|one|where)) (what be|howmany|the? (high|low) howmany)")
            and asking.setting.form != "images"
        )
        return asking.plan(rank.operator(wants_count or asking.setting.form == "number"), **fields, **rank.fields)
    if frame.has("mean"):
        return asking.plan("mean", **fields)
    if frame.has("(per|in each|^ each) (image|one|them|stop|$)") and not frame.has("sum"):
        return asking.plan("each", **fields)
    return asking.plan("sum", **fields)


def _require_pictured(asking: Asking, one: Description) -> None:
    """ "How many users did the service have?" asks for a number that is written. Where both are likely, the text decides."""
    words = one.words
    is_past = any(
        word.text in ("was", "were", "had") or (word.text.endswith("ed") and word is words[-1]) for word in words[1:]
    )
    is_fact = (
        is_past
        or any_is(words[1:], "do", "name", "yearnumber", "quote")
        or fits(words, ". content (in|by|for|to) the")
        and words[1].text.endswith("ed")
    )
    is_open = (
        not any_is(words, "visual")
        and not any_is(one.after, "seen")
        and (asking.is_about_documents or not is_simple(words))
    )
    if is_open and not is_fact:
        lines = asking.lines_with(next(word.text for word in words if word.is_("content")))
        is_fact = bool(lines) or (asking.is_about_documents and (lines is None or not is_simple(words)))
    if is_fact or fits(one.next, "^ dated") and asking.is_about_documents:
        raise NoPlanError(f"the number of {one.text!r} is one to read, not to count")


def _require_pages_meant(asking: Asking, frame: Sentence, found: Sequence[Description]) -> None:
    """ "Is there a refund for students?" is about what a document says, and not about how its pages look."""
    if not asking.is_about_documents:
        return
    is_visible = all(any_is(one.words, "visual", "label") for one in found) and found
    if frame.has("caption") or not (
        is_visible or frame.has("mention | page | which .* image | (all|any|howmany) .* image")
    ):
        raise NoPlanError("it asks what the document says")


def _pages_counted(asking: Asking, frame: Sentence) -> Plan | None:
    return asking.plan("count", per=asking.per or "file") if frame.has("howmany (of|the)* image&plural") else None
