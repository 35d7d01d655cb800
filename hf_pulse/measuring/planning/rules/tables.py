"""What is asked of the files that pass the filters: groups, ranks, shares, sums, counts and lists."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...plans.checks import OF_PIXELS, PERIODS, Check, Condition, leaves
from ...plans.plan import Plan
from ...plans.templates import PERIOD_LABELS
from ..words.sentence import Sentence, Word, one_of
from .calendar import date_check
from .descriptions import BOUND
from .draft import Columns, Draft, NoPlanError, not_understood
from .logic import all_of
from .pictures import COUNTS_IMAGES
from .places import COUNT, within
from .ranks import OF_RANKS, Rank, take_rank
from .values import PAYMENT, TOTAL
from .wording import sign_of, written

SHOP = Check("What is the shop?", "text")
_LABELS = {"": "{key}", **{period: label.format("{key}") for period, label in PERIOD_LABELS.items()}}
_ENDS = (("smallest", "largest"), ("minimum", "maximum"))  # that give the file, or its value
_PAGE = Check("Which page is it?", "page")
_COLUMN = "(total|date|column|shop)"
_COUNTS = "howmany|howoften|often|tally | (counting|share of?) (the|filter)* (bill&plural|went (?! to)|moment)"
_ADDS = "sum&!total | ^ sum | sum (of|for|in) (all|the|them)* (image&plural|them|all)"
_OF_A_FIELD = "share of? (all|the)+ numeric (?! (in|for) the? filter bill? stop)"  # and so not of the total
_LISTS = "^ (so|do|me)* ask&plural&!all | what be the total&plural"
_OF_EACH = f"per | separately | compare | (in|of|for|from|at|do|^) each | each .* spend | ask me? each .* {_COLUMN}"
_NAMES_FILES = one_of(
    "which&!what | which image | where | ^ ask&plural .* bounded | ^ column? bounded stop? $",
    "((what|ask) (me|the|all|any|a|of)* | ^ (the|all|any)*) (filter? image|one)",  # Show me the Aldi receipts.
)
_NAMES_VALUES = f"howmuch|which shop|(ask|which be) (me|the)* {_COLUMN}|named image total|^ where (do|be me) !bounded*$"
_RANKS_FILES = "which&!what | where | one | ranked (image|went) | what image | image&!plural | when .* howmuch"
_RANKS_VALUES = "(^|stop) howmuch|when .* ranked&!counting !howmuch|what .* date|^ what be the ranked? (total|numeric)"
_ASKS_WHICH = "which&!what | what (image|be) | where | ask | plural | dated | attached | filter (image|one)"
_ASKS_A_FACT = "(date|when) (do|be) pictured | which period (?! .* (high|low)) | share (?! of? (the|all)* (image|them))"
_IS_OPEN = "what (be|do) (?! me|there|(the|ask)* (howmany|image|one)) | (what|where) (.* timed|content|stop $)"
# A question that does not say whether it wants one image gets every match.
_WANTS_ONE = one_of(
    "(which|the) (image&!plural|one&!plural) | which (of (the|all|number)* (image|them))? (so|used)* third",
    "oneof (?! following) | one&!plural | stop which be it",  # One of these photos has a cat. Which?
    "^ (?! .* (plural|all|any)) .* (image|where|caption)",
)
_WANTS_ALL = "(each|all) (image&!plural|one) | ask&plural (?! the howmany) | one&plural | ^ (?! .* pictured)"
_IS_DATED = "^ (?! .* (high|low|early|late) first) .* (taken|due|bill|went|spend)"
_BY_DATE = "(first|last) (?= (and the? last)? number? filter? (visit|bill|moment|went|spend) | stop? $)"
# A small model knows a German or Spanish noun well enough to rank images by it, but says yes less readily.
_FOREIGN_THRESHOLD = -1.5


def about_files(draft: Draft) -> Plan | None:
    frame = draft.sentence
    if draft.value is None and frame.has(_ASKS_A_FACT):
        return None
    if frame.has("share"):
        return _share(draft)
    if side := frame.take("(over|under) the? mean (?! filter)"):  # above average
        middle = "median" if side.words[-1].is_("median") else "avg"
        return _where(draft, f"{{value}} {sign_of(side.words)} (SELECT {middle}({{value}}) FROM {{rows}})")
    if sides := frame.take("counting numeric than numeric"):  # more cats than dogs
        sign, one, _, other = sides.words
        return _where(draft, f"{{one}} {'>' if sign.is_('high') else '<'} {{other}}", one=one.value, other=other.value)
    if side := frame.take("((over|under) the?|(before|after) (?= place|the named (image|one)) the?) (place|named)"):
        return _beyond(draft, side.words[0], side.words[-1])
    if end := frame.take("(it: first|last) page"):
        return draft.plan("smallest" if end.words[0].is_("first") else "largest", value=_PAGE)
    for found in frame.find_all(_BY_DATE) if frame.has(_IS_DATED) else ():  # my first purchase
        frame.replace(found, "early" if found.words[0].is_("first") else "late")
    if count := frame.take(f"which (it: {COUNT}) (image|shop|period) .* (high|low)"):  # Which two were the largest?
        frame.words.insert(next(at for at, word in enumerate(frame) if word.is_("high", "low")), *count.words)
    frame.take("(howmuch|^ (?= .* by howmuch)) .*? (it: er|over) .* (than|high|low|by)", "difference")
    rank = take_rank(frame)
    if (group := _take_group(draft, rank)) is not None:
        return _grouped(draft, group, rank)
    if rank is not None:
        return _ranked(draft, rank)
    return _values(draft) if draft.value or frame.has("when .* taken | date") else _matches(draft)


def aggregate_of(frame: Sentence) -> str:
    if frame.has(_COUNTS) or (frame.has("(went|use) .* (ranked|er)") and not frame.has("spend|total|howmuch")):
        return "count"
    return "median" if frame.has("median") else "mean" if frame.has("mean") else "sum"


def extreme_of(draft: Draft, rank: Rank | None, unless: str) -> tuple[str, Check]:
    """Give SQL's `max` or `min`, and its column. Another rank is declined, as is a question that has `unless`."""
    if not rank or rank.offset or rank.limit != 1 or draft.sentence.has(unless):
        raise not_understood(word for word in draft.sentence if word.is_("ranked"))
    return "max" if rank.descending else "min", date_check(draft) if rank.by_date else draft.take_number()


def query_plan(draft: Draft, sql: str, used: str, but: Sequence[Condition] = (), **checks: Condition) -> Plan:
    """In `sql`, {rows} stands for the files that pass every filter `but` those given, and {value} for the number."""
    columns, kept = Columns(), [one for one in draft.conditions if one not in but]
    rows = f"files WHERE {columns.name(all_of(kept), 'fits')}" if kept else "files"
    checks |= {"value": draft.take_number()} if "{value}" in sql else {}
    names = {stem: columns.name(check, stem) for stem, check in checks.items()}
    return columns.plan(draft, sql.format(rows=rows, **names), used, gives="images" * sql.startswith("SELECT image "))


def _columns(draft: Draft, words: Sequence[Word]) -> list[Check]:
    """Give the values that these words ask for, in their order. "The total tax" names one."""
    sentence, date = Sentence(words), date_check(draft)
    sentence.retag("sort | (at|from) (all|the|any)* shop | when (?= .* ranked .? numeric)", "used")
    if sentence.has("numeric") and not sentence.has("total (comma|and) | (numeric comma|comma the|and the?) total"):
        sentence.retag("total|howmuch", "used")
    known = {"date": date, "when": date, "shop": SHOP, "total": TOTAL, "howmuch": TOTAL}
    asked = (word.value if word.is_("column") else known.get(tag) for word in sentence for tag in word.tags)
    return list(dict.fromkeys(filter(None, asked)))


def _share(draft: Draft) -> Plan:
    """Plan "What share of my spending in 2024 went to Aldi?", in which the part follows the verb."""
    frame, percent = draft.sentence, "SELECT printf('%.1f%%', 100 * coalesce({}, 0) / {}) FROM {{rows}}"
    if draft.value == TOTAL and frame.has("numeric") and not (draft.conditions and frame.has(_OF_A_FIELD)):
        return query_plan(draft, percent.format("sum({value})", "sum({whole})"), "share enter", whole=TOTAL)
    found = frame.find("share .* (be|went|spend|do|have|enter) (it: .*)") if draft.conditions[1:] else None
    if len(parts := [word.value for word in (found.words if found else frame) if word.is_("filter")]) != 1:
        raise NoPlanError("it is not clear which part of which whole is meant")
    whole = f"{aggregate_of(frame)}({{value}})" if draft.value else "count(*)"
    return query_plan(draft, percent.format(f"{whole} FILTER ({{part}})", whole), "share enter", parts, part=parts[0])


def _where(draft: Draft, condition: str, **checks: Check) -> Plan | None:
    """List or count the files that meet a condition in SQL."""
    rows = f"FROM (FROM {{rows}}) WHERE {condition}"
    if draft.sentence.has("howmany|howmuch (of|the)* (image|them)"):
        return query_plan(draft, f"SELECT count(*) {rows}", "howmany enter", (), **checks)
    return query_plan(draft, f"SELECT image {rows}", "enter", (), **checks) if _names_files(draft.sentence) else None


def _beyond(draft: Draft, side: Word, other: Word) -> Plan | None:
    """Plan "Which are cheaper than b.png?" and "How many came after the Aldi bill?"."""
    sign, edge = (">", "max") if side.is_("over", "after") else ("<", "min")
    checks = {"key": date_check(draft) if side.is_("before", "after") else draft.take_number()}
    checks |= {} if other.is_("place") else {"other": other.value}
    edge = f"(SELECT {edge}({{key}}) FROM files WHERE {within(other.value) if other.is_('place') else '{other}'})"
    return _where(replace(draft, among=()), f"{{key}} {sign} {edge}", **checks)


def _take_group(draft: Draft, rank: Rank | None) -> Check | None:
    frame = draft.sentence
    if (listed := frame.find("listed&listable")) and frame.has("than|er|difference|separately|compare|each (stop|$)"):
        frame.retag("than|compare|separately|between|shop|period", "used")
        return _sides(listed.words[0])
    by = "by" if rank is None or rank.limit or frame.has("group|per") else "per"  # "Sort by date" makes no groups
    patterns = [f"(per|each|{by}) each? (it: shop|period|column&!numeric|date&!sort)", "period&per"]
    patterns += ["howmany distinct? (it: shop|period) (?! group)"] * (rank is None or not rank.is_span)
    # "Which shop has the oldest bill?" picks one bill, and "Which shop got the most?" adds them up.
    is_of_one = frame.has("ranked so? (bill&!plural|total)") and not frame.has("sum&!total|mean|spend&!ranked")
    if not frame.has("each|and") if rank is None else not (rank.by_date or is_of_one):
        only = "shop&plural|period" if rank is None and not frame.has("often|repeatedly") else "shop|period|payment"
        patterns.append(f"(which|ranked|sort|ask|often) (of|the|be|all|distinct)* (it: {only})")
    if (found := next(filter(None, map(frame.find, patterns)), None)) is None:
        return None
    frame.replace(found, "grouped", *found.words[0].tags & {"per"})
    if (word := found.words[0]).is_("shop", "column"):
        return word.value or SHOP
    if not word.is_("date", *PERIODS) or frame.has(*OF_PIXELS):  # brightness is not added up by the month
        raise not_understood([word])
    return replace(date_check(draft), unit=next((period for period in PERIODS if word.is_(period)), "day"))


def _sides(listed: Word) -> Check:
    """Give the column that parts the files into the groups which a question compares."""
    checks = listed.value.checks
    lengths = {len(str(one.bound).replace("--", "0000-")) for one in checks if isinstance(one, Check) and one.is_date}
    if listed.is_("paid"):
        return PAYMENT
    if listed.is_("named") and all(one.words for one in checks):
        return replace(written("{}"), kind="choice", options=tuple(one.words for one in checks), name="name")
    if len(lengths) == 1 and all(isinstance(one, Check) for one in checks):
        return replace(checks[0], compare="", bound=0.0, unit={4: "year", 7: "month", 10: "day"}[lengths.pop()])
    raise not_understood([listed])


def _grouped(draft: Draft, group: Check, rank: Rank | None) -> Plan:
    frame, used = draft.sentence, "grouped per group distinct howmany howoften often mean moment prose"
    if tally := frame.take(f"{BOUND} number (?= image|moment|went) | repeatedly", "tally"):
        amount = tally.words[-1].value.amount if tally.words[1:] else 1
        return _having(draft, group, replace(TOTAL, compare=sign_of(tally.words), bound=float(amount)))
    if bounded := frame.find("^ (?! .* bill) .* (it: bounded)"):
        return _having(draft, group, bounded.words[0].value)
    if rank and (rank.by_date or (rank.limit and frame.has("(per|each) grouped"))):  # the dearest bill of each shop
        end, key = extreme_of(draft, rank, "spend&!ranked | mean | sum&!total")
        sql = f"SELECT {_LABELS[group.unit]}, {end}({{end}}) FROM {{rows}} GROUP BY 1 ORDER BY 1"
        return query_plan(draft, sql, f"{used} ranked date when", key=replace(group, unit=""), end=key)
    if frame.has("howmany distinct? grouped"):
        return draft.plan("table", used, group_by=group, aggregate="count", gives="count")
    if not frame.has("spend|total|howmuch|sum|mean|column|howmany|howoften|often|per|listed|ranked"):
        return draft.plan("table", f"{used} sort", group_by=group)
    aggregate, rank = aggregate_of(frame), rank or (Rank(descending=True) if frame.has("often") else None)
    fields: dict[str, Any] = {"group_by": group, "value": None if aggregate == "count" else draft.take_number()}
    if frame.has("difference"):
        used += " ranked difference between than"
        return draft.plan("table", used, gives="difference", aggregate=aggregate, **fields)
    if rank is not None and not rank.is_span:
        names_one = rank.limit == 1 and not frame.has("howmuch | ^ what be the ranked grouped? (total|spend)")
        fields |= {"gives": "images" if names_one else "rows", "aggregate": aggregate, **rank.cut}
        return draft.plan("table", f"{used} {OF_RANKS}", **fields)
    # What one spends per month on average is one figure. The average bill per month is a row for each.
    if frame.has("mean&!median") and group.is_date and not frame.has("mean (bill|total) | listed | (in|for) each"):
        if group.unit in ("day", "weekday"):
            raise NoPlanError("the days without a bill would be left out of the average")
        return draft.plan("table", used, gives="mean", aggregate=aggregate.replace("mean", "sum"), **fields)
    return draft.plan(aggregate, used, **fields)


def _having(draft: Draft, group: Check, bound: Condition) -> Plan:
    """Plan "At which shops did I spend over $30?"."""
    if not isinstance(bound, Check) or bound.negated:
        raise NoPlanError("only a plain bound can be put on a sum")
    counts_groups = draft.sentence.take("howmany distinct? grouped", "grouped")
    having = f"{aggregate_of(draft.sentence)}({{value}}) {bound.compare} {bound.bound:.15g}"
    sql = f"SELECT {_LABELS[group.unit]} FROM {{rows}} GROUP BY 1 HAVING {having} ORDER BY 1"
    sql = f"SELECT count(*) FROM ({sql})" if counts_groups else sql
    return query_plan(draft, sql, "grouped tally mean moment", [bound], key=replace(group, unit=""))


def _ranked(draft: Draft, rank: Rank) -> Plan:
    frame, used = draft.sentence, f"{OF_RANKS} column date when shop than other or enter compare"
    found = frame.find("(by|ranked) (it: column|date)") or frame.find("(it: numeric) be the? ranked")
    key = _columns(draft, found.words)[0] if found else date_check(draft) if rank.by_date else draft.value
    if key is None or frame.has("than (column|filter) | shop .* went ranked"):
        raise not_understood(word for word in frame if word.is_("ranked"))
    if rank.is_span or frame.has("difference"):
        if frame.has("difference|between|differ") and key.is_date == frame.has("day|howlong") and rank.limit in (0, 2):
            used += " difference differ between day howmany howlong"
            return draft.plan("difference", used, value=key, **rank.cut if rank.limit else {})
        raise not_understood(word for word in frame if word.is_("ranked", "difference"))
    is_cut = rank.limit > 1 or (rank.offset and not rank.limit)
    if is_cut and frame.has(_ADDS, "mean | sum (of|for) the? ranked | ^ what do .* (spend|sum) | ^ howmuch"):
        value = draft.take_number()
        order_by = None if value == key else key
        return draft.plan(aggregate_of(frame), f"{used} mean", value=value, order_by=order_by, **rank.cut)
    asks_shop = frame.has("^ where do me") or (frame.has("^ where") and rank.by_date)
    columns = _columns(draft, frame.words) or ([SHOP] if asks_shop else [TOTAL] * frame.has("^ what do .* spend"))
    if others := [column for column in columns if column != key]:  # When was the dearest purchase?
        first, *rest = columns if frame.has("and") else others
        fields = {"order_by": None if first == key else key, "gives": "values" if rank.limit == 1 else "rows"}
        return draft.plan("table", used, value=first, columns=tuple(rest), **fields, **rank.cut)
    asks_value = frame.has(_RANKS_VALUES, f"ask the total stop|^ (?! .* ({_RANKS_FILES})) .* (what|total|date|howmuch)")
    if not rank.limit:
        return draft.plan("sort", used, value=key, offset=rank.offset, order="descending" * rank.descending)
    operator = _ENDS[draft.form == "number" if draft.form else asks_value][rank.descending]
    return draft.plan(operator, used, value=key, offset=rank.offset, limit=rank.limit * (rank.limit > 1))


def _names_files(frame: Sentence) -> bool:
    return frame.has(_NAMES_FILES) and not frame.has(_OF_EACH, _ADDS, _NAMES_VALUES)


def _values(draft: Draft) -> Plan | None:
    frame, columns, has_checks = draft.sentence, _columns(draft, draft.sentence.words), bool(draft.conditions)
    if frame.has("(howmany day|howlong) .* (between|group)"):
        return draft.plan("difference", "howmany day howlong between enter", value=date_check(draft))
    if frame.has("howmany|howoften") and not frame.has("howmuch | and .* (total|sum)"):
        # A bill is known by its total, since a small model often denies that a receipt is one.
        by_total = {} if has_checks else {"value": TOTAL, "aggregate": "count"}
        return draft.plan("count" if has_checks else "table", "howmany howoften", **by_total)
    if frame.has("difference") and (frame.has("total|spend|sum|column|howmuch") or not frame.has("place")):
        return draft.plan("difference", "difference between than", value=draft.take_number())
    if frame.has("mean") and not frame.has("(mean|total|sum) and"):
        return draft.plan(aggregate_of(frame), "mean per", value=draft.take_number())
    if draft.value == TOTAL and (_names_files(frame) or not (columns or frame.has("spend|sum|^ where"))):
        return draft.plan("list", "date numeric") if has_checks and not frame.has("^ what (?! image)") else None
    first, *others = [SHOP, *(one for one in columns if one != TOTAL)] if frame.has("^ where") else columns or [TOTAL]
    fields, used = {"value": first, "columns": tuple(others)}, "column date when shop numberword"
    is_listed = frame.has(_LISTS) and not frame.has(_ADDS, "howmuch")
    if is_listed or (frame.has(_OF_EACH) and not frame.has("sum&!total | across")):
        return draft.plan("each", f"{used} per separately compare than", **fields)
    if len(draft.among) == 1 and not others and not has_checks and first.kind != "count":
        return draft.plan("lookup", used, value=first)
    if all(column.is_numeric for column in (first, *others)):
        return draft.plan("sum", used, **fields)
    return draft.plan("each", used, gives="values" if has_checks and not others else "", **fields)


def _matches(draft: Draft) -> Plan | None:
    """Plan which pictures pass the filters, or how many do."""
    frame = draft.sentence
    used = "caption fit like other following thing" + " odd" * frame.has("negated")
    if frame.has(COUNTS_IMAGES) and not frame.has("howmany the image&!plural"):  # the number of the photo with
        return draft.plan("count", f"{used} howmany sum", **{} if frame.has("filter|page|frame") else {"per": "file"})
    is_asked = draft.form == "images" or frame.has(_ASKS_WHICH)
    if not is_asked or not draft.conditions or len(draft.among) == 1 or frame.has(_IS_OPEN, "^ where .* comma be"):
        return None
    frame.take("^ (it: number|high) of (them|the image) .* negated")  # Three of these have a cat. Which does not?
    if not frame.has(_WANTS_ONE) or frame.has(_WANTS_ALL) or any(check.words for check in leaves(draft.conditions)):
        return draft.plan("list", used)
    is_foreign = frame.language != "en" and not frame.has("negated|caption") and '"' not in str(draft.conditions[0])
    return draft.plan("best", f"{used} howmany", threshold=_FOREIGN_THRESHOLD if is_foreign else 0.0)
