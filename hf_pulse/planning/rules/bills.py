"""Questions about the values on bills and other documents: sums, groups, ranks and dates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...questions.checks import PERIODS, Check, Condition
from ...questions.plan import Plan
from ...reading.fields import names_total
from ..words.sentence import Sentence, Word, any_is, fits
from .asking import Asking, NoPlanError, not_understood
from .calendar import DATE, Days, take_dates
from .descriptions import descriptions_in, frame_of
from .fields import SHOP, TOTAL, columns_asked, take_bounds, take_fields, take_names
from .pictures import is_verdict
from .ranks import Rank, take_rank
from .wording import BOUND, as_fields, conditions_for, is_plural, written

_SIGNS = (
    f"bill&!content&!sort | ofbill | spend&!content | howmuch | {BOUND} (money|measure) | money (ormore|orless)"
    " | total&!content&!sum | total (?! (of|the)* (content&!name&!field|howmany)) | (mean|high|low|sum|per|each|by) the? field"
    f" | field (be|of|in|for|sum|mean)? {BOUND} | field .* (high|low|sum|mean) | ^ the? field (in|of|for) | (per|each|which|by|howmany distinct?) shop&!content | (when|howoften) (be|do) me .* (at|went) | ^ (the|what be the)? (sum|mean) (stop|$)"
    " | ^ (so|do|me)* sum (all|them|the|of|image|except|seen)* (place|name|except|stop|$) | (where|do) do? me so? (shop|went) | ask (me|all|the)* shop&plural"
)
_LONGEST_BILL = 4  # pages


def is_about_bills(asking: Asking) -> bool:
    """Not where the sign is part of a description, as in "a man paying a bill"."""
    words, found = asking.sentence.words, descriptions_in(asking.sentence)
    pictured = [
        one for one in found if one.words[0].is_("a") or fits(one.before, "photo (have|with|of|rel) $ | howmany $")
    ]
    hidden = {id(word) for one in pictured for word in one.words}
    if any(
        one.text
        and fits(one.before, "(sum|howmany|counting) (of|the)* $")
        and is_plural(one.words)
        and not any_is(one.words, "field", "name")
        for one in found
    ) and not fits(words, "spend|bill|howmuch"):
        return False
    return fits([word.tagged("content") if id(word) in hidden else word for word in words], _SIGNS)


def about_bills(asking: Asking) -> Plan | None:
    sentence = asking.sentence
    is_own = sentence.has("me&!them|bill|ofbill|(per|each) (shop|period)") or any(
        word.text.lower() == "my" for word in sentence
    )
    if asking.is_about_one_document and not is_own and not sentence.has("(each|per|which) page"):
        return None
    while verb := sentence.find("me (first|last|so)? (it: shop&went)"):
        sentence.replace(verb, "went")
    if who := sentence.find("(it: who) (spend|went|do me spend)"):
        sentence.words[who.start : who.end] = [who.words[0].tagged("which"), Word("", frozenset(["shop"]), "")]
    dates, periods = take_dates(asking)
    take_fields(asking)
    bounds = take_bounds(asking)
    named, names = take_names(asking)
    if not is_own:
        _require_bills(asking, names)
    found = descriptions_in(sentence)
    if asides := [
        one.words
        for one in found
        if not fits(one.before, "(image|one|them|which|rel) (do? not)? (have|with|be) not? $ | be .* (image|them) $")
        and not (one.is_joined and one is not found[0])
    ]:
        raise not_understood(*asides)
    frame = frame_of(sentence, found)
    # Each negation that the names have used is taken out, so that it does not also fall on a description.
    conditions = [*named, *dates, *bounds, *conditions_for(found, asking)]
    while first := frame.find("(it: first|last) (and the? last)? number? (visit|bill|moment|went|spend)") or frame.find(
        "which .* (be|enter) (it: first|last) stop? $"
    ):
        frame.replace(first, "early" if first.words[0].is_("first") else "late")
    is_compared = frame.has("er .* (than|or) | difference") or asking.sentence.has("er .* dated")
    if is_compared and (sides := _sides(names, periods)) is not None:
        return _compared(asking, frame, sides, conditions)
    if frame.has("howmuch .* er .* than .* place | howmuch .* er .* place .* than"):
        return asking.plan("difference", value=_number_asked(frame), **as_fields(conditions))
    more = frame.find("howmuch (it: er) .* (high|low) .* than .* (high|low)")
    if more := more or frame.find("howmuch .* (high|low) .* (it: over) .* (high|low)"):
        frame.replace(more, "difference")
    rank = take_rank(frame)
    if is_verdict(asking, frame):
        return _verdict(asking, frame, conditions, bounds)
    fields: dict[str, Any] = {**as_fields(conditions), "per": "page" * (asking.per == "page")}
    if (group := _take_group(frame, rank)) is not None:
        if bounds and not frame.has("bill"):
            raise NoPlanError("a bound on a group's sum cannot be planned")
        return _grouped(asking, frame, rank, {**fields, "group_by": group})
    return _ranked(asking, frame, rank, fields) if rank else _plain(asking, frame, fields)


def _require_bills(asking: Asking, names: Sequence[str]) -> None:
    """ "How much did Acme spend on research?" is a fact of a report. Only the pages tell that from "Acme total?"."""
    setting, pages = asking.setting, asking.setting.pages
    is_long = any(len(file) > _LONGEST_BILL and setting.is_page(file[0]) for file in setting.files)
    if not names and not (is_long and asking.sentence.has("column|dated")):
        return
    holding = {number for name in names for number in asking.lines_with(name) or ()}
    are_bills = pages is None or all(any(names_total(line.text) for line in pages.lines(one)) for one in holding)
    is_terse = len(names) == 1 and len(names[0].split()) <= 3 and not asking.sentence.has("column|shop")
    if (
        is_long
        or not are_bills
        or not (is_terse or asking.sentence.has("(at|from|except) the? named | named (or|than) named"))
    ):
        raise NoPlanError("it asks what a document says")


def _number_asked(frame: Sentence) -> Check:
    return next((column for column in columns_asked(frame.words) if column.is_numeric), TOTAL)


def _sides(names: Sequence[str], periods: Sequence[Days]) -> Check | None:
    """What parts the bills into the groups that are compared."""
    if names[1:]:
        return replace(written("{}"), kind="choice", options=tuple(names), name="name")
    lengths = {len(days.first.replace("--", "0000-")) if days.first == days.last else 0 for days in periods}
    if periods[1:] and len(lengths) == 1 and 0 not in lengths:
        return replace(DATE, unit={4: "year", 7: "month", 10: "day"}[lengths.pop()])
    return None


def _compared(asking: Asking, frame: Sentence, sides: Check, conditions: Sequence[Condition]) -> Plan:
    fields = {**as_fields(conditions), "group_by": sides, "value": _number_asked(frame)}
    fields["aggregate"] = "mean" if frame.has("mean") else ""
    if frame.has("howmuch|difference"):
        return asking.plan("sum", gives="difference", **fields)
    return asking.plan("largest" if frame.has("er&high") else "smallest", **fields)


def _verdict(
    asking: Asking, frame: Sentence, conditions: Sequence[Condition], bounds: Sequence[Condition]
) -> Plan | None:
    if bounds and (frame.has("sum&!total|mean") or not frame.has("bill|any|all|them|one|place|image|^ be the? named")):
        raise NoPlanError("a bound on a sum cannot be planned; ask for the sum")
    if not conditions or frame.has("none | not all"):
        return None
    if not frame.has("all|always"):
        return asking.plan("any", **as_fields(conditions))
    # In "Are all the Aldi bills under $20?", what is said last is what is asked.
    kinds = [word for word in frame if word.is_("named", "dated", "bounded", "described")]
    if len(kinds) != len(conditions) > 1:
        return None
    order = sorted(range(len(kinds)), key=lambda at: [kinds[at].is_(tag) for tag in ("described", "bounded", "dated")])
    asked = conditions[order.index(len(kinds) - 1)] if conditions[1:] else conditions[0]
    if frame.has("(named|dated|bounded|described) and"):
        return asking.plan("all", checks=tuple(conditions))
    return asking.plan("all", checks=(asked,), scope=tuple(one for one in conditions if one is not asked))


def _take_group(frame: Sentence, rank: Rank | None) -> Check | None:
    keys = "(shop|period|column|date&!sort)"
    by = "by" if rank is None or rank.limit or frame.has("group|per") else "per"
    found = frame.find(f"(per|each|{by}) each? (it: {keys})") or frame.find("period&per")
    if found is None and not (rank and rank.span):
        found = frame.find("howmany distinct? (it: shop|period)")
    # "Which shop has the oldest bill?" picks one bill, and "Which shop got the most?" adds them up.
    picks_one = rank is not None and (
        rank.by_date or frame.has("ranked (bill&!plural|total)") and not frame.has("sum&!total|mean|spend")
    )
    if found is None and (rank is not None or frame.has("often")) and not picks_one:
        found = frame.find("(which|ranked|sort|ask) (of|the|be)* (it: shop|period)")
    if found is None and rank is None and not frame.has("each|and"):
        found = frame.find("(which|ask) (the|all|distinct)* (it: shop&plural|period)")
    if found is None or (word := found.words[0]).is_("column") and word.value.is_numeric:
        return None
    frame.replace(found, "grouped")
    if word.is_("shop", "column"):
        return word.value or SHOP
    if not word.is_("date", *PERIODS):
        raise not_understood([word])
    return replace(DATE, unit=next((period for period in PERIODS if word.is_(period)), "day"))


def _grouped(asking: Asking, frame: Sentence, rank: Rank | None, fields: dict[str, Any]) -> Plan:
    if frame.has("howmany distinct? grouped"):
        return asking.plan("table", aggregate="count", gives="count", **fields)
    counts = frame.has("howmany|howoften|often | ranked (bill&plural|went)") or (
        frame.has("went") and not frame.has("spend|total|howmuch")
    )
    if frame.has("often") and rank is None:
        rank = Rank(True)
    if rank is None and not frame.has("spend|total|howmuch|sum|mean|column|howmany|howoften|per"):
        return asking.plan("table", **fields)
    fields |= (
        {"aggregate": "count"} if counts else {"value": _number_asked(frame), "aggregate": "mean" * frame.has("mean")}
    )
    if rank is not None and rank.span:
        return asking.plan("table", gives="difference", **fields | {"aggregate": fields["aggregate"] or "sum"})
    if rank is not None:
        gives = (
            "images" if rank.limit == 1 and not frame.has("howmuch | ^ what be the ranked (total|spend)") else "rows"
        )
        order = {"order": rank.order, "offset": rank.offset, "limit": rank.limit, "gives": gives}
        return asking.plan("table", **fields | {"aggregate": fields["aggregate"] or "sum"}, **order)
    if frame.has("mean") and fields["group_by"].is_date and not frame.has("mean (bill|total|column)"):
        return asking.plan("table", gives="mean", **fields | {"aggregate": "count" if counts else "sum"})
    return asking.plan("count" if counts else fields.pop("aggregate") or "sum", **fields)


def _ranked(asking: Asking, frame: Sentence, rank: Rank, fields: dict[str, Any]) -> Plan | None:
    columns = columns_asked(frame.words)
    beside = frame.find("(ranked|by) (it: column|date|shop)") or frame.find("(it: column) be the? ranked")
    key = (
        columns_asked(beside.words)[0]
        if beside and not beside.words[0].is_("shop")
        else DATE
        if rank.by_date
        else TOTAL
    )
    if frame.has("by shop") or (not rank.limit and frame.has("by column")):
        key = columns_asked(frame.find("by .").words)[0]  # type: ignore[union-attr]
    cut = {"order": rank.order, "offset": rank.offset, "limit": rank.limit}
    if rank.span or frame.has("difference"):
        value = DATE if frame.has("day|howlong") else next((one for one in columns if one.is_numeric), TOTAL)
        if value != key and not rank.limit:
            raise NoPlanError("a difference between two rows that another column picks cannot be planned")
        return asking.plan("difference", value=value, **fields, **(cut | _order_by(key, value) if rank.limit else {}))
    adds = (
        frame.has("sum&!total | mean | sum (of|for) the? ranked | ^ what do .* spend | ^ sum")
        or frame.has("howmuch|spend|sum")
        and rank.offset
        and not rank.limit
    )
    if (adds or frame.has("howmuch .* ranked") and rank.limit > 1) and rank.limit != 1:
        value = _number_asked(frame)
        return asking.plan(
            "mean" if frame.has("mean") else "sum", value=value, **fields, **cut, **_order_by(key, value)
        )
    others = [column for column in columns if column != key]
    if frame.has("^ what do me spend") and not columns:
        others = [TOTAL] * (key != TOTAL)
    if frame.has("^ where") and rank.by_date:
        others = [SHOP]
    if others and frame.has("what|howmuch|when|where|shop|ask (the|me)* (date|total|column)"):
        shown = columns if frame.has("and") else others
        gives = "values" if rank.limit == 1 else "rows"
        return asking.plan("table", columns=tuple(shown), gives=gives, **fields, **cut, **_order_by(key, shown[0]))
    names_bill = frame.has("which&!what | where | one | ranked (image|went) | what image | image&!plural")
    wants_value = frame.has("howmuch | when | what .* date") or (not names_bill and frame.has("what|total|column|date"))
    wants_value = (
        asking.setting.form == "number"
        or (wants_value and asking.setting.form != "images")
        or frame.has("^ what be the (total|column)")
    )
    return asking.plan(rank.operator(wants_value), value=key, **fields, **rank.fields)


def _order_by(key: Check, value: Check) -> dict[str, Check]:
    return {} if key == value else {"order_by": key}


def _plain(asking: Asking, frame: Sentence, fields: dict[str, Any]) -> Plan | None:
    columns, has_checks = columns_asked(frame.words), bool(fields["checks"])
    if frame.has("howmany|howoften"):
        if frame.has("howmany (thing|period)") or (frame.has("column") and not frame.has("bounded")):
            return None
        # A bill is known by its total, since a small model often denies that a receipt is one.
        return (
            asking.plan("count", **fields)
            if has_checks
            else asking.plan("table", value=TOTAL, aggregate="count", **fields)
        )
    if frame.has("difference"):
        is_amount = frame.has("total|spend|column") or asking.setting.form == "number" or not frame.has("place")
        return asking.plan("difference", value=_number_asked(frame), **fields) if is_amount else None
    if frame.has("mean"):
        return asking.plan("mean", value=_number_asked(frame), **fields)
    adds = frame.has("sum&!total | ^ sum | sum (of|for|in) (all|the|them)* (image&plural|them|all)")
    is_each = frame.has(
        "(per|in each|of each|for each|from each|at each|^ each|each .* spend|ask me? each .* (date|total|column|shop))"
    ) and not frame.has("sum&!total | across")
    lists = frame.has(
        "which&!what | which image | ^ ask&plural .* bounded | where | (what|ask) (me|the|all|any|a|of)* (named? image|one) | ^ (the|all|any)* (named? image|one) | ^ ask&plural bounded"
    )
    if (
        lists
        and not adds
        and not is_each
        and not frame.has(
            "which shop | ^ where do (?! .* bounded) | (ask|which be) (me|the)* (total|date|column|shop) | what be (me|the)* (total|date|column|shop) | howmuch | named image total"
        )
    ):
        return asking.plan("list", **fields) if has_checks else None
    if frame.has("^ column? bounded stop? $"):
        return asking.plan("list", **fields)
    if frame.has("^ where"):
        columns = [SHOP, *(one for one in columns if one != TOTAL)]
    if frame.has("thing | open") or (not columns and not frame.has("spend|sum")):
        return asking.plan("list", **fields) if has_checks and not frame.has("what|open|thing") else None
    first, *others = columns or [TOTAL]
    if is_each or (
        frame.has("^ (so|do|me)* ask&plural | what be the (total&plural)") and not adds and not frame.has("howmuch")
    ):
        return asking.plan("each", value=first, columns=tuple(others), **fields)
    if len(asking.among) == 1 and not others and not has_checks:
        return asking.plan("lookup", value=first)
    if all(column.is_numeric for column in (first, *others)):
        return asking.plan("sum", value=first, columns=tuple(others), **fields)
    gives = "values" if has_checks and not others else ""
    return asking.plan("each", value=first, columns=tuple(others), gives=gives, **fields)
