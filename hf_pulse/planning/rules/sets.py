"""Questions about the images as a set: likeness, what they share, copies, groups, captions and their order."""

from dataclasses import replace

from ...questions.checks import CAPTION, OF_PIXELS, PERIODS, Check
from ...questions.plan import Plan
from ..words.sentence import Sentence, any_is, text_of
from .asking import Asking
from .calendar import date_check, take_dates
from .descriptions import descriptions_in
from .ranks import take_rank
from .wording import as_fields, conditions_for, is_plural

_ODD = "odd | (not|differ) .* (like|other|set) | fit .* not | differ (one|image&!plural) | the differ (stop|$) | which .* be (the|high)* differ"
_COMMON = "common | (what|thing|following) .* (all&!each|in (all|both)|always) | all .* (what|thing)"


def about_the_set(asking: Asking) -> Plan | None:
    """None of these names anything to look for, but for the groups."""
    sentence, form = asking.sentence, asking.setting.form
    if (plan := _in_groups(asking.copy()) or _in_order(asking.copy())) is not None or sentence.has("content&!fit"):
        return plan
    if sentence.has("duplicate | (^ be (any|number)|which .* be) .* common stop? $") and not sentence.has(
        "place&!several|what|thing"
    ):
        return asking.plan("duplicates", per="page" if asking.is_about_one_document else "file")
    if (
        form in ("", "images")
        and sentence.has(_ODD)
        and not sentence.has("what be? differ | open | difference | howmany | between | not .* odd")
    ):
        return asking.plan("odd") if len(asking.numbers) > 2 else None
    if (
        form in ("", "images")
        and sentence.has("like|common|duplicate")
        and (
            sentence.has("place&!several|reference")
            or sentence.has("like")
            and (form or sentence.has("like the image | like fit"))
        )
        and not sentence.has("thing|^ what (be|do)")
        and not sentence.has("^ (be&!which|do (?! me)|open)")
    ):
        return _like(asking)
    is_each = sentence.has(
        "describe .* (all|image&plural|them) | (each|per) .* describe | what .* each (image|one|them)? (have|stop|$)"
    )
    if (
        is_each
        and not form
        and not sentence.has("common | thing | what .* seen")
        and sentence.has("each|per|all|caption")
    ):
        return asking.plan("each", value=CAPTION, per="page" if asking.is_about_documents else "")
    return (
        asking.plan("common")
        if sentence.has(_COMMON) and not sentence.has("mention|so&!ask all") and form in ("", "text")
        else None
    )


def _like(asking: Asking) -> Plan | None:
    sentence, numbers = asking.sentence, asking.setting.asked.numbers
    found = sentence.find("like (to|of|with|for|so|the|high|like)* (it: place&!several)") or sentence.find(
        "place&!several"
    )
    if found and found.words[0].value[1:]:
        return None
    reference = found.words[0].value[0] if found else numbers[0]
    among = tuple(number for number in asking.among if number != reference)
    if not among and (excluded := {one for word in sentence if word.is_("excluded") for one in word.value}):
        among = tuple(number for number in numbers if number not in {reference, *excluded})
    return Plan("like", reference=reference, among=among)


def _in_groups(asking: Asking) -> Plan | None:
    sentence = asking.sentence
    if found := sentence.find(
        "(group|sort|howmany) .* (by|per|each) (it: period) | (group|howmany) .* (it2: period&per)".replace(
            " | (group|howmany) .* (it2: period&per)", ""
        )
    ):
        unit = next((period for period in PERIODS if found.words[0].is_(period)), None)
        sentence.replace(found)
        checks = [*take_dates(asking).conditions, *conditions_for(descriptions_in(sentence), asking)]
        group = replace(date_check(asking), unit=unit or "")
        return (
            asking.plan("count" if sentence.has("howmany") else "table", group_by=group, **as_fields(checks))
            if unit
            else None
        )
    found = sentence.find(
        "^ (so|do|me)* (group|sort|so) (the|them|image|all|of|each|one|set)* (by|in|so|colon) (group|number|the|of|colon)* (it: .+?) stop? $"
    )
    if found is None or not any_is(found.words, "and", "or", "comma") or not sentence.has("group | sort .* in"):
        return None
    names, rest = [], Sentence(found.words)
    while part := rest.take("(?! and|or|comma) . ((?! and|or|comma) .)*"):
        names.append(text_of(part.words))
    return asking.plan(
        "table", group_by=Check("Does this image show {}?", "choice", options=tuple(names), name="group")
    )


def _in_order(asking: Asking) -> Plan | None:
    """By a quality of the pixels, by date, or by how readily the model grants a superlative."""
    sentence = asking.sentence
    if not sentence.has(
        "quality|early|late|date|when .* taken|taken (first|last)|comparative|counting content"
    ) or sentence.has("^ (be&!which|do (?! me))"):
        return None
    dates = take_dates(asking).conditions
    value = _take_quality(sentence)
    while found := sentence.find("taken (it: first|last)"):
        sentence.replace(found, "early" if found.words[0].is_("first") else "late")
    if (
        value is None
        and len(asking.setting.files) > 2
        and (found := sentence.find(_SUPERLATIVE))
        and not sentence.has("there")
        and not (found.words[1:] and is_plural(found.words))
    ):
        value = Check(f"Is this one of the {text_of(found.words)} images?")
        sentence.replace(found, "high")
    found_all = descriptions_in(sentence, ("early", "late", "taken"))
    if (
        value is None
        and not sentence.has("early|late|date|when .* taken")
        or any(not one.is_attached for one in found_all)
    ):
        return None
    fields = as_fields([*dates, *conditions_for(found_all, asking)])
    rank, value = take_rank(sentence), value or date_check(asking)
    if rank is None:
        return (
            asking.plan("each", value=value, gives="values" * (len(asking.among) == 1), **fields)
            if value.is_date and sentence.has("when|what")
            else None
        )
    return asking.plan(
        rank.operator(value.is_date and sentence.has("when|what .* date")), value=value, **fields, **rank.fields
    )


_SUPERLATIVE = "(be|ask|^) the (it: comparative&!er | counting content&!name) (image|one)? (stop|$|of|in)"


def _take_quality(sentence: Sentence) -> Check | None:
    """The quality's words become plain `high` and `low`."""
    kind = None
    while found := sentence.find("(degree: high&!quality|low&!quality)? quality (?! content&!quality)"):
        word, degree = found.words[-1], found.groups["degree"]
        if not (degree or word.is_("high", "low") or sentence.has("sort|by quality")):
            return None
        own = next(one for one in OF_PIXELS if word.is_(one))
        if kind not in (None, own):
            return None
        is_high = (not word.is_("low", "inverse")) != any_is(degree, "low")
        is_ranked = bool(degree) or word.is_("high", "low") or sentence.has("from quality | to quality")
        sentence.replace(found, ("high" if is_high else "low") if is_ranked else "column")
        kind = own
    return Check(f"What is its {kind}?", kind, name=kind) if kind else None
