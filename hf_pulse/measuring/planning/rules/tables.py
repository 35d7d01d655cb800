"""What is asked of the bills that count: groups, ranks, sums and lists. `fields` already say which those are."""

from dataclasses import replace
from typing import Any

from ...plans.checks import PERIODS, Check
from ...plans.plan import Plan
from ..words.sentence import Sentence, one_of
from .calendar import DATE
from .context import Asking, NoPlanError, not_understood
from .fields import SHOP, TOTAL, columns_asked, number_asked
from .ranks import Rank

_COLUMN = "(total|date|column|shop)"
_ADDS = "sum&!total | ^ sum | sum (of|for|in) (all|the|them)* (image&plural|them|all)"
_OF_EACH = f"per | (in|of|for|from|at|^) each | each .* spend | ask me? each .* {_COLUMN}"
_NAMES_BILLS = one_of(
    "which&!what | which image | where | ^ ask&plural .* bounded | ^ column? bounded stop? $",
    "((what|ask) (me|the|all|any|a|of)* | ^ (the|all|any)*) (named? image|one)",  # Show me the Aldi receipts.
)
_NAMES_VALUES = one_of(
    f"howmuch | which shop | (ask|which be) (me|the)* {_COLUMN}",
    "named image total | ^ where do (?! .* bounded)",  # Aldi receipt total
)


def take_group(frame: Sentence, rank: Rank | None) -> Check | None:
    """Its word becomes `grouped`."""
    by = "by" if rank is None or rank.limit or frame.has("group|per") else "per"  # "Sort by date" makes no groups
    patterns = [f"(per|each|{by}) each? (it: shop|period|column|date&!sort)", "period&per"]
    if rank is None or not rank.span:
        patterns.append("howmany distinct? (it: shop|period)")
    # "Which shop has the oldest bill?" picks one bill, and "Which shop got the most?" adds them up.
    is_of_one = frame.has("ranked (bill&!plural|total)") and not frame.has("sum&!total|mean|spend")
    if frame.has("often") if rank is None else not (rank.by_date or is_of_one):
        patterns.append("(which|ranked|sort|ask) (of|the|be)* (it: shop|period)")
    if rank is None and not frame.has("each|and"):
        patterns.append("(which|ask) (the|all|distinct)* (it: shop&plural|period)")
    found = next(filter(None, map(frame.find, patterns)), None)
    if found is None or ((word := found.words[0]).is_("column") and word.value.is_numeric):
        return None
    frame.replace(found, "grouped")
    if word.is_("shop", "column"):
        return word.value or SHOP
    if not word.is_("date", *PERIODS):
        raise not_understood([word])
    return replace(DATE, unit=next((period for period in PERIODS if word.is_(period)), "day"))


def grouped_plan(asking: Asking, frame: Sentence, rank: Rank | None, fields: dict[str, Any]) -> Plan:
    if frame.has("howmany distinct? grouped"):
        return asking.plan("table", aggregate="count", gives="count", **fields)
    rank = rank or (Rank(descending=True) if frame.has("often") else None)
    if rank is None and not frame.has("spend|total|howmuch|sum|mean|column|howmany|howoften|per"):
        return asking.plan("table", **fields)
    counts_visits = frame.has("went") and not frame.has("spend|total|howmuch")
    if counts_visits or frame.has("howmany|howoften|often | ranked (bill&plural|went)"):
        added = aggregate = "count"
    else:
        added, aggregate, fields["value"] = "sum", "mean" if frame.has("mean") else "sum", number_asked(frame)
    if rank is not None and rank.span:
        return asking.plan("table", gives="difference", aggregate=aggregate, **fields)
    if rank is not None:
        names_one = rank.limit == 1 and not frame.has("howmuch | ^ what be the ranked (total|spend)")
        return asking.plan("table", gives="images" if names_one else "rows", aggregate=aggregate, **fields, **rank.cut)
    # What one spends per month on average is one figure. The average bill per month is a row for each.
    if frame.has("mean") and fields["group_by"].is_date and not frame.has("mean (bill|total|column)"):
        return asking.plan("table", gives="mean", aggregate=added, **fields)
    return asking.plan(aggregate, **fields)


def ranked_plan(asking: Asking, frame: Sentence, rank: Rank, fields: dict[str, Any]) -> Plan:
    key, columns, form = _ranked_by(frame, rank), columns_asked(frame.words), asking.setting.form

    def cut(operator: str, first: Check, **more: Any) -> Plan:
        order_by = None if first == key else key
        return asking.plan(operator, value=first, order_by=order_by, **fields, **rank.cut, **more)

    if rank.span or frame.has("difference"):
        value = DATE if frame.has("day|howlong") else number_asked(frame)
        if not rank.limit and value != key:
            raise NoPlanError("a difference between two rows that another column picks cannot be planned")
        return cut("difference", value) if rank.limit else asking.plan("difference", value=value, **fields)
    adds = frame.has("sum&!total | mean | sum (of|for) the? ranked | ^ what do .* spend | ^ sum")
    adds = adds or frame.has("howmuch .* ranked" if rank.limit else "howmuch|spend|sum" if rank.offset else "^ $")
    if adds and rank.limit != 1:
        return cut("mean" if frame.has("mean") else "sum", number_asked(frame))
    unsaid = [SHOP] if frame.has("^ where") and rank.by_date else [TOTAL] * frame.has("^ what do me spend")
    others = [column for column in columns or unsaid if column != key]
    if others and frame.has(f"what|howmuch|when|where|shop|ask (the|me)* {_COLUMN}"):
        first, *rest = columns if columns and frame.has("and") else others
        return cut("table", first, columns=tuple(rest), gives="values" if rank.limit == 1 else "rows")
    names_bill = frame.has("which&!what | where | one | ranked (image|went) | what image | image&!plural")
    asks_value = frame.has("howmuch | when | what .* date | ^ what be the (total|column)")
    asks_value = asks_value or (frame.has("what|total|column|date") and not names_bill)
    wants_value = form == "number" or (asks_value and form != "images")
    return asking.plan(rank.operator(wants_value), value=key, **fields, **rank.fields)


def _ranked_by(frame: Sentence, rank: Rank) -> Check:
    patterns = ("by (it: column|date|shop)", "ranked (it: column|date)", "(it: column) be the? ranked")
    found = next(filter(None, map(frame.find, patterns)), None)
    return next(iter(columns_asked(found.words if found else ())), DATE if rank.by_date else TOTAL)


def plain_plan(asking: Asking, frame: Sentence, fields: dict[str, Any]) -> Plan | None:
    has_checks = bool(fields["checks"])
    if frame.has("howmany|howoften"):
        if frame.has("howmany (thing|period)") or (frame.has("column") and not frame.has("bounded")):
            return None
        # A bill is known by its total, since a small model often denies that a receipt is one.
        by_total = {} if has_checks else {"value": TOTAL, "aggregate": "count"}
        return asking.plan("count" if has_checks else "table", **by_total, **fields)
    if frame.has("difference"):  # "the difference between a.png and b.png" may be any difference
        is_amount = frame.has("total|spend|sum|column") or asking.setting.form == "number" or not frame.has("place")
        return asking.plan("difference", value=number_asked(frame), **fields) if is_amount else None
    if frame.has("mean"):
        return asking.plan("mean", value=number_asked(frame), **fields)
    is_each = frame.has(_OF_EACH) and not frame.has("sum&!total | across")
    if frame.has(_NAMES_BILLS) and not is_each and not frame.has(_ADDS, _NAMES_VALUES):
        return asking.plan("list", **fields) if has_checks else None
    columns = columns_asked(frame.words)
    if frame.has("^ where"):
        columns = [SHOP, *(one for one in columns if one != TOTAL)]
    if frame.has("thing|open") or not (columns or frame.has("spend|sum")):
        return asking.plan("list", **fields) if has_checks and not frame.has("what|open|thing") else None
    first, *others = columns or [TOTAL]
    fields |= {"value": first, "columns": tuple(others)}
    if is_each or (
        frame.has("^ (so|do|me)* ask&plural | what be the total&plural") and not frame.has(_ADDS, "howmuch")
    ):
        return asking.plan("each", **fields)
    if len(asking.among) == 1 and not others and not has_checks:
        return asking.plan("lookup", value=first)
    if all(column.is_numeric for column in (first, *others)):
        return asking.plan("sum", **fields)
    return asking.plan("each", gives="values" if has_checks and not others else "", **fields)
