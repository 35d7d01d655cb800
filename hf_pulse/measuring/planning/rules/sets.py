"""Questions about the images as a set: likeness, what they share, copies, groups, captions and their order."""

from dataclasses import replace

from ...plans.checks import CAPTION, OF_PIXELS, PERIODS, Check
from ...plans.plan import Plan
from ..words.sentence import Sentence, any_is, one_of, text_of
from .calendar import date_check, take_dates
from .context import Asking
from .descriptions import descriptions_in
from .logic import as_fields, conditions_for
from .ranks import take_rank
from .wording import is_plural

_YES_OR_NO = "^ (be&!which|do (?! me))"
_COPIES = "duplicate | (^ be (any|number)|which .* be) .* common stop? $"  # Are any two the same?
_ODD = one_of(
    "odd | (not|differ) .* (like|other|set) | fit .* not",  # not like the others
    "differ (one|image&!plural) | the differ (stop|$) | which .* be (the|high)* differ",
)
_NOT_ODD = (
    "what be? differ | open | difference | howmany | between | not .* odd | (odd|not|differ) .* not | not .* differ"
)
_CAPTIONS = one_of(
    "describe .* (all|image&plural|them) | (each|per) .* describe",
    "what .* each (image|one|them)? (have|stop|$)",  # What does each photo show?
)
_COMMON = "common | (what|thing|following) .* (all&!each|in (all|both)|always) | all .* (what|thing)"
_GROUPS = (
    "^ (so|do|me)* (group|sort|so) (the|them|image|all|of|each|one|set)* (by|in|so|colon) (group|number|the|of|colon)*"
)
_DATED = "early | late | date | when .* taken"
_SUPERLATIVE = "(be|ask|^) the (it: comparative&!er | counting content&!name) (image|one)? (stop|$|of|in)"


def about_the_set(asking: Asking) -> Plan | None:
    sentence, form = asking.sentence, asking.setting.form
    plan = _by_period(asking.copy()) or _in_groups(asking) or _in_order(asking.copy())
    if plan is not None or sentence.has("content&!fit"):  # none of the rest names anything to look for
        return plan
    if sentence.has(_COPIES) and not sentence.has("place&!several|what|thing"):
        return asking.plan("duplicates", per="page" if asking.is_about_one_document else "file")
    if form in ("", "images") and sentence.has(_ODD) and not sentence.has(_NOT_ODD):
        return asking.plan("odd") if len(asking.numbers) > 2 else None
    if form in ("", "images") and _asks_for_likeness(asking):
        return _like(asking)
    is_each = sentence.has(_CAPTIONS) and sentence.has("each|per|all|caption")
    if is_each and not form and not sentence.has("common | thing | what .* seen"):
        return asking.plan("each", value=CAPTION, per="page" if asking.is_about_documents else "")
    is_common = (sentence.has(_COMMON) or (form == "text" and sentence.has("in all"))) and not sentence.has(
        "mention | so&!ask all"
    )
    return asking.plan("common") if is_common and form in ("", "text") else None


def _asks_for_likeness(asking: Asking) -> bool:
    sentence = asking.sentence
    if sentence.has(_YES_OR_NO, "^ open | thing | ^ what (be|do)"):
        return False
    if sentence.has("place&!several|reference"):
        return sentence.has("like|common|duplicate")
    return sentence.has("like" if asking.setting.form else "like the image | like fit")


def _like(asking: Asking) -> Plan | None:
    sentence, numbers = asking.sentence, asking.setting.asked.numbers
    named = "(it: place&!several)"
    found = sentence.find(f"like (to|of|with|for|so|the|high|like)* {named}") or sentence.find(named)
    if found and found.words[0].value[1:]:
        return None
    reference = found.words[0].value[0] if found else numbers[0]
    among = tuple(number for number in asking.among if number != reference)
    if not among and (excluded := {one for word in sentence if word.is_("excluded") for one in word.value}):
        among = tuple(number for number in numbers if number not in {reference, *excluded})
    return Plan("like", reference=reference, among=among)


def _by_period(asking: Asking) -> Plan | None:
    sentence = asking.sentence
    found = sentence.take("(group|sort|howmany) .* (by|per|each) (it: period)")
    if not (unit := found and next((period for period in PERIODS if found.words[0].is_(period)), None)):
        return None
    checks = [*take_dates(asking).conditions, *conditions_for(descriptions_in(sentence), asking)]
    group = replace(date_check(asking), unit=unit)
    return asking.plan("count" if sentence.has("howmany") else "table", group_by=group, **as_fields(checks))


def _in_groups(asking: Asking) -> Plan | None:
    """That the user names."""
    found = asking.sentence.find(f"{_GROUPS} (it: .+?) stop? $")
    if not (found and any_is(found.words, "and", "or", "comma") and asking.sentence.has("group | sort .* in")):
        return None
    names = tuple(text_of(part.words) for part in Sentence(found.words).take_all("((?! and|or|comma) .)+"))
    return asking.plan("table", group_by=Check("Does this image show {}?", "choice", options=names, name="group"))


def _in_order(asking: Asking) -> Plan | None:
    """By a quality of the pixels, by date, or by how readily the model grants a superlative."""
    sentence = asking.sentence
    if sentence.has(_YES_OR_NO):
        return None
    dates = take_dates(asking).conditions
    value = _take_quality(sentence) or _take_superlative(asking)
    while found := sentence.find("taken (it: first|last)"):
        sentence.replace(found, "early" if found.words[0].is_("first") else "late")
    described = descriptions_in(sentence, ("early", "late", "taken"))
    if not (value or sentence.has(_DATED)) or not all(one.is_attached for one in described):
        return None
    fields = {**as_fields([*dates, *conditions_for(described, asking)]), "value": value or date_check(asking)}
    if (rank := take_rank(sentence)) is not None:
        return asking.plan(rank.operator(not value and sentence.has("when | what .* date")), **fields, **rank.fields)
    if value or not sentence.has("when|what"):
        return None
    return asking.plan("each", gives="values" * (len(asking.among) == 1), **fields)


def _take_quality(sentence: Sentence) -> Check | None:
    """The quality's words become plain `high` and `low`."""
    kind = None
    while found := sentence.find("(degree: high&!quality|low&!quality)? quality (?! content&!quality)"):
        word, degree = found.words[-1], found.groups["degree"]
        own = next(one for one in OF_PIXELS if word.is_(one))
        if kind not in (None, own) or not (degree or word.is_("high", "low") or sentence.has("sort|by quality")):
            return None
        is_high = (not word.is_("low", "inverse")) != any_is(degree, "low")
        is_ranked = bool(degree) or word.is_("high", "low") or sentence.has("(from|to) quality")
        sentence.replace(found, ("high" if is_high else "low") if is_ranked else "column")
        kind = own
    return Check(f"What is its {kind}?", kind, name=kind) if kind else None


def _take_superlative(asking: Asking) -> Check | None:
    """Two images are better shown to the model together."""
    found = asking.sentence.find(_SUPERLATIVE)
    is_count = found and (asking.sentence.has("there") or (found.words[1:] and is_plural(found.words)))
    if found is None or is_count or len(asking.setting.files) <= 2:
        return None
    asking.sentence.replace(found, "high")
    return Check(f"Is this one of the {text_of(found.words)} images?")
