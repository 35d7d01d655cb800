"""Questions about the values on bills and other documents: which bills count, and what is asked of them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...plans.checks import Check, Clause, Condition, leaves
from ...plans.plan import Plan
from ...reading.fields import MOST_BILL_PAGES, names_total
from ..words.sentence import Sentence, any_is, fits, implied, one_of
from .calendar import DATE, Days, take_dates
from .context import Asking, NoPlanError, not_understood
from .descriptions import descriptions_in, frame_of
from .fields import number_asked, stated, take_bounds, take_fields, take_names
from .logic import as_fields, conditions_for
from .ranks import take_rank
from .tables import grouped_plan, plain_plan, ranked_plan, take_group
from .verdicts import is_verdict
from .wording import BOUND, is_plural, written

_SIGNS = one_of(
    f"bill&!content&!sort | ofbill | spend&!content | howmuch | {BOUND} (money|measure) | money (ormore|orless)",
    "total&!content&!sum | total (?! (of|the)* (content&!name&!field|howmany))",  # but not "total cats"
    "difference sum&seen between",  # the difference in total
    "(mean|high|low|sum|per|each|by) the? field | field .* (high|low|sum|mean)",
    f"field (be|of|in|for|sum|mean)? {BOUND} | ^ the? field (in|of|for)",
    "(per|each|which|by|howmany distinct?) shop&!content | ask (me|all|the)* shop&plural",
    "(when|howoften) (be|do) me .* (at|went) | (where|do) do? me so? (shop|went)",  # When was I at
    "^ (the|what be the)? (sum|mean) (stop|$) | what do all? them all? sum",
    "^ (so|do|me)* sum (all|them|the|of|image|except|seen)* (place|name|except|stop|$)",  # Add these up.
)
_DESCRIBES_BILLS = "(image|one|them|which|rel) (do? not)? (have|with|be) not? $ | be .* (image|them) $"
_HAS_FIELD = "(^|be|have|with) (a|any)? (it: column) (so|seen|ask|spend|have)* stop? $"
_BY_DATE = (
    "(it: first|last) (and the? last)? number? (visit|bill|moment|went|spend)",  # my first purchase
    "which .* (be|enter) (it: first|last) stop? $",
)
_BETWEEN_ENDS = (
    "howmuch (it: er) .* (high|low) .* than .* (high|low)",  # How much more was the largest than the smallest?
    "howmuch .* (high|low) .* (it: over) .* (high|low)",
)


def is_about_bills(asking: Asking) -> bool:
    """Not where the sign is part of a description, as in "a man paying a bill", or where things are counted."""
    words, pictured = asking.sentence.words, set[int]()
    for one in descriptions_in(asking.sentence):
        is_counted = fits(one.before, "(sum|howmany|counting) (of|the)* $") and not any_is(one.words, "field", "name")
        if is_counted and is_plural(one.words) and not fits(words, "spend|bill|howmuch"):
            return False
        if one.words[0].is_("a") or fits(one.before, "photo (have|with|of|rel) $ | howmany $"):
            pictured.update(map(id, one.words))
    return fits([word.tagged("content") if id(word) in pictured else word for word in words], _SIGNS)


def about_bills(asking: Asking) -> Plan | None:
    sentence = asking.sentence
    says_my = any(word.text.lower() == "my" for word in sentence)
    are_bills = says_my or sentence.has("me | bill | ofbill | (per|each) (shop|period)")
    if asking.is_about_one_document and not are_bills and not sentence.has("(each|per|which) page"):
        return None
    while verb := sentence.find("me (first|last|so)? (it: shop&went)"):
        sentence.replace(verb, "went")
    if who := sentence.find("(it: who) (spend|went|do me spend)"):
        sentence.put(who, who.words[0].tagged("which"), implied("shop"))
    dates, periods = take_dates(asking)
    take_fields(asking)
    bounds = take_bounds(asking)
    named, names = take_names(asking)
    if not are_bills:
        _require_bills(asking, names)
    found = descriptions_in(sentence)
    for at, one in enumerate(found):
        if not fits(one.before, _DESCRIBES_BILLS) and not (at and one.is_joined):
            raise not_understood(one.words)
    frame, conditions = frame_of(sentence, found), [*named, *dates, *bounds, *conditions_for(found, asking)]
    conditions = list(map(_with_text, conditions))
    is_compared = frame.has("er .* (than|or|dated) | difference")
    if is_compared and (sides := _sides(names, periods)) is not None:
        return _compared(asking, frame, {**as_fields(conditions), "group_by": sides})
    return _asked_of(asking, frame, conditions, bool(bounds))


def about_one_bill(asking: Asking) -> Plan | None:
    """A table's yes-or-no column, as far as code can decide it: by dates, bounds, names and fields."""
    dates = take_dates(asking)[0]
    take_fields(asking)
    conditions = [*dates, *take_bounds(asking), *take_names(asking)[0]]
    if found := asking.sentence.take(_HAS_FIELD, "bounded"):
        conditions.append(stated(found.words[0].value))
    if not conditions or descriptions_in(asking.sentence) or asking.sentence.has("column|high|low"):
        return None
    is_exact = all(_is_exact(asking, one) for one in leaves(conditions) if one.kind == "yes_no")
    return asking.plan("any", checks=tuple(conditions)) if is_exact else None


def _is_exact(asking: Asking, check: Check) -> bool:
    """A bill for food, or in English, need not say so. A name that stands on some bill is meant as it is written."""
    is_name = check.words[:1].isupper() and asking.lines_with(check.words)
    return bool(check.nonzero or is_name or (check.words and asking.sentence.has("mention")))


def _with_text(condition: Condition) -> Condition:
    if isinstance(condition, Clause):
        return replace(condition, checks=tuple(map(_with_text, condition.checks)))
    return replace(condition, with_text=condition.kind == "yes_no" and not condition.words)


def _asked_of(asking: Asking, frame: Sentence, conditions: Sequence[Condition], is_bounded: bool) -> Plan | None:
    fields = {**as_fields(conditions), "per": "page" * (asking.per == "page")}
    if frame.has("howmuch .* er .* (than .* place | place .* than)"):
        return asking.plan("difference", value=number_asked(frame), **fields)
    for pattern in _BY_DATE:
        while end := frame.find(pattern):
            frame.replace(end, "early" if end.words[0].is_("first") else "late")
    for pattern in _BETWEEN_ENDS:
        frame.take(pattern, "difference")
    rank = take_rank(frame)
    if is_verdict(asking, frame):
        return _verdict(asking, frame, conditions, is_bounded)
    if (group := take_group(frame, rank)) is None:
        return ranked_plan(asking, frame, rank, fields) if rank else plain_plan(asking, frame, fields)
    if is_bounded and not frame.has("bill"):
        raise NoPlanError("a bound on a group's sum cannot be planned")
    return grouped_plan(asking, frame, rank, {**fields, "group_by": group})


def _require_bills(asking: Asking, names: Sequence[str]) -> None:
    """What Acme spent on research is a fact of a report. Only the pages tell that from "Acme total?"."""
    setting, sentence, pages = asking.setting, asking.sentence, asking.setting.pages
    is_long = any(len(file) > MOST_BILL_PAGES and setting.is_page(file[0]) for file in setting.files)
    if not names and not (is_long and sentence.has("column|dated")):
        return
    is_terse = len(names) == 1 and len(names[0].split()) <= 3 and not sentence.has("column|shop")
    names_shops = is_terse or sentence.has("(at|from|except) the? named | named (or|than) named")
    holding = (number for name in names for number in asking.lines_with(name) or ())
    have_totals = (any(names_total(line.text) for line in pages.lines(one)) for one in holding) if pages else ()
    if is_long or not names_shops or not all(have_totals):
        raise NoPlanError("it asks what a document says")


def _sides(names: Sequence[str], periods: Sequence[Days]) -> Check | None:
    """What parts the bills into the groups that are compared."""
    if names[1:]:
        return replace(written("{}"), kind="choice", options=tuple(names), name="name")
    lengths = {len(days.first.replace("--", "0000-")) if days.first == days.last else 0 for days in periods}
    if periods[1:] and len(lengths) == 1 and 0 not in lengths:
        return replace(DATE, unit={4: "year", 7: "month", 10: "day"}[lengths.pop()])
    return None


def _compared(asking: Asking, frame: Sentence, fields: dict[str, Any]) -> Plan:
    fields |= {"value": number_asked(frame), "aggregate": "mean" * frame.has("mean")}
    if frame.has("howmuch|difference"):
        return asking.plan("sum", gives="difference", **fields)
    return asking.plan("largest" if frame.has("er&high") else "smallest", **fields)


def _verdict(asking: Asking, frame: Sentence, conditions: Sequence[Condition], is_bounded: bool) -> Plan | None:
    is_of_each = frame.has("bill|any|all|them|one|place|image|^ be the? named") and not frame.has("sum&!total|mean")
    if is_bounded and not is_of_each:
        raise NoPlanError("a bound on a sum cannot be planned; ask for the sum")
    if not conditions or frame.has("none | not all"):
        return None
    if not frame.has("all|always"):
        return asking.plan("any", **as_fields(conditions))
    if not conditions[1:] or frame.has("(named|dated|bounded|described) and"):
        return asking.plan("all", checks=tuple(conditions))
    # In "Are all the Aldi bills under $20?", what is said last is what is asked. `conditions` are in the tags' order.
    said = [word for tag in ("named", "dated", "bounded", "described") for word in frame if word.is_(tag)]
    if len(said) != len(conditions):
        return None
    asked = max(zip(said, conditions, strict=True), key=lambda pair: frame.words.index(pair[0]))[1]
    return asking.plan("all", checks=(asked,), scope=tuple(one for one in conditions if one is not asked))
