"""Questions about the images as a set: likeness, what they share, copies, groups and captions."""

from dataclasses import replace

from ...plans.checks import CAPTION, Check
from ...plans.plan import Plan
from ..words.sentence import Sentence, one_of, text_of
from .draft import Draft

_NOT_LIKE = "^ (be | do (?! me) | whether | open | what (be|do) (?! the? (like|high)))"
_COPIES = "duplicate | (^ be (any|number)|which .* be) .* common stop? $"  # Are any two the same?
_ODD = one_of(
    "odd | (not|differ) .* (like|other|set) | fit .* not",  # not like the others
    "differ (one|image&!plural) | the differ (stop|$) | which .* be (the|high)* differ",
)
_NOT_ODD = "what be? differ | howmany | between | not .* odd | (odd|not|differ) .* not | not .* differ"
_CAPTIONS = one_of(
    "describe .* (all|each|per) | (each|per) .* describe | describe&caption .* (image&plural|them)",
    "what .* each (image|one|them)? (have|stop|$)",  # What does each photo show?
)
_COMMON = "common | (what|thing|following|which) .* (all&!each|in (all|both)|always) | (all|both) .* (what|thing|which)"
_LIKE = one_of(
    "^ (?= .* (place&!several|reference)) .* (like|common|duplicate|reference .* place)", "like the image | like fit"
)
_GROUPS = "(group|sort (?= .* in)) (the|them|image|all|of|each|one|set)* (by|in|so|colon) (group|number|the|of|colon)*"


def about_the_set(draft: Draft) -> Plan | None:
    sentence, form = draft.sentence, draft.form
    if found := sentence.find(f"^ (so|do|me)* {_GROUPS} (it: (?! shop|period) .+ (and|or|comma) .+)"):
        parts = Sentence(found.words).find_all("!and&!or&!comma&!stop+")  # by animals, people and places
        group = Check("Does this image show {}?", "choice", options=tuple(text_of(one.words) for one in parts))
        return Plan("table", group_by=replace(group, name="group"), among=draft.among)
    # A choice has to be made, so an unknown word is passed over, as are all in a question of plain likeness.
    if form == "images" and sentence.has("^ (?! .* (common content|quote)) (?= .* like) .* (place|reference)"):
        sentence.retag("content&!fit|prose|first|late", "used")
    elif form and sentence.has("place|common|all"):
        sentence.take("(^|!indefinite&!have&!with&!there&!counting&!not) (it: content&!quote&!comparative&!many)")
    if sentence.has("content"):  # none of the rest names a thing
        return None
    if sentence.has(_COPIES) and not sentence.has("place&!several|what|thing"):
        per = "page" if draft.files.is_one_document(draft.numbers) else "file"
        return draft.plan("duplicates", "duplicate common number other", per=per)
    if form in ("", "images") and sentence.has(_ODD) and not sentence.has(_NOT_ODD) and len(draft.numbers) > 2:
        return draft.plan("odd", "odd not differ like other allbutone common high low than thing")
    is_like = sentence.has(_LIKE) or (form == "images" and sentence.has("like | place .* from | from .* place"))
    if is_like and form in ("", "images") and not sentence.has(_NOT_LIKE):
        return _like(draft)
    if not form and sentence.has(_CAPTIONS) and not sentence.has("common|thing|what .* seen"):
        return draft.plan("each", "describe per", value=CAPTION, per="page" if draft.is_about_documents else "")
    if sentence.has(_COMMON, "in all | thing .* all") if form == "text" else not form and sentence.has(_COMMON):
        return draft.plan("common", "common thing always like duplicate")
    return None


def _like(draft: Draft) -> Plan | None:
    sentence, named = draft.sentence, "(it: place&!several)"
    found = sentence.find(f"like (to|of|with|for|so|the|high|like)* {named}") or sentence.find(named)
    reference, *others = found.words[0].value if found else draft.asked.numbers[:1]
    among = tuple(number for number in draft.among if number != reference)
    used = "like compare common duplicate reference other high thing"
    return None if others else draft.plan("like", used, reference=reference, among=among)
