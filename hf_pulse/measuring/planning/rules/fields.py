"""The values that a question about bills names, the bounds on them, and the names that pick the bills."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from ...plans.checks import Check, Clause, Condition
from ...reading.grounding import holds_words
from ...values.amounts import find_quantities
from ...values.units import is_currency, read_currency
from ..words.sentence import Found, Sentence, Word, any_is, fits, one_of, text_of
from .calendar import DATE
from .context import Asking, NoPlanError, not_understood
from .wording import BOUND, sign_of, written

TOTAL = Check("What is the total?", "number", requires="Is a total amount written in this image?")
SHOP = Check("What is the shop?", "text")
_PAYMENT = Check("How was it paid?", "text", name="payment")
_OWN = "content&!name&!quote&!card&!cash"
_ALONE = "(?! content|image|shop|spend|total)"  # and so no name, as it is in "the highest electricity bill"
_BY = "(group|sort|spend|total|image) (them|the|image)* by"
_FIELDS = {
    f"{_OWN}{{1,2}} date&!sort": "date",  # due date
    f"({_OWN}{{1,2}}|bill) numberword&!not": "text",  # invoice number
    f"{_OWN}? field total?": "number",  # city tax
    f"(mean|high|low) (it: {_OWN}{{1,2}}) {_ALONE}": "number",
    f"(what be the|per|each|{_BY}) (it: visit? {_OWN}{{1,2}}) {_ALONE}": "text",
}
_AMOUNTS = one_of(
    f"{BOUND} number | number (ormore|orless) | (of|spend) money (stop|$)",
    "between number and number | from? number to number",
)
_BOUNDED = (
    "(either: or)? (held: (with|have|rel) (a|the)?)? (field: column|total)? (be|of|rel|spend|so)* (no: not&!with)?"
    f" (be|spend)* (bound: {_AMOUNTS}) ((in|of)? (after: column))?"
)
_NAME = "(quote | content (content|number&!money|(of|amp) name)* shop&!plural?)"
_SLOT = "(^ total|at|from|to|for|in|of|by|spend|went|except|not|than|between|and|or|comma|be|do|^) (the|a|me|all)* $"


def number_field(name: str) -> Check:
    name = re.sub(r"(?<=x)es$|(?<![su])s$", "", name)
    article = "an" if name[0] in "aeiouAEIOU" else "a"
    return Check(f"What is the {name}?", "number", requires=f"Is {article} {name} written in this image?", name=name)


def take_fields(asking: Asking) -> None:
    """Each field's name becomes one `column` word, whose value is its check."""
    sentence = asking.sentence
    for pattern, kind in _FIELDS.items():
        while found := sentence.find(pattern):
            name = text_of(word for word in found.words if kind != "number" or not word.is_("total"))
            check = number_field(name) if kind == "number" else Check(f"What is the {name}?", kind, name=name)
            sentence.replace(found, "column", value=check)


def take_bounds(asking: Asking) -> list[Condition]:
    """A bound is on the field beside it, and else on the total."""
    sentence, conditions = asking.sentence, list[Condition]()
    while found := sentence.find(_BOUNDED):
        named = [word for word in (*found.groups["after"], *found.groups["field"]) if word.is_("column")]
        if named and named[0].value.kind != "number":
            raise not_understood(found.words)
        condition = _bounded(named[0].value if named else TOTAL, found)
        if found.groups["either"] and conditions:
            condition = Clause((conditions.pop(), condition), either=True)
        conditions.append(condition)
        # In "the sum of the tips over $5" the field is also what is asked for.
        kept = [word for word in found.words if word.is_("spend") or (word in named and not found.groups["held"])]
        sentence.put(found, *kept, Word(text_of(found.groups["bound"]), frozenset(["bounded"])))
    for found in sentence.take_all("image .* (it: (do? not)? (with|have) not? (a|any)? column)", "bounded"):  # a tip
        conditions.append(replace(stated(found.words[-1].value), negated=any_is(found.words, "not")))
    return conditions


def stated(field: Check) -> Check:
    """Whether a bill has that field."""
    if field.kind != "number":
        return written(field.name)
    return Check(f"Is any {field.name} other than zero written in this image?", words=field.name, nonzero=True)


def _bounded(field: Check, found: Found) -> Condition:
    words, negated = found.groups["bound"], bool(found.groups["no"])
    amounts = [word.value for word in words if word.is_("number")]
    unit = next((amount.unit for amount in amounts if amount.unit), "")
    if not amounts[1:]:
        sign = "=" if words[0].is_("of", "spend") else sign_of(words)
        return replace(field, compare=sign, bound=float(amounts[0].amount), unit=unit, negated=negated)
    edges = zip((">=", "<="), sorted(float(one.amount) for one in amounts), strict=True)
    return Clause(tuple(replace(field, compare=sign, bound=edge, unit=unit) for sign, edge in edges), negated=negated)


def take_names(asking: Asking) -> tuple[list[Condition], list[str]]:
    """The conditions, and the names themselves. Names in one list are alternatives: a bill is from one shop."""
    sentence, names, at = asking.sentence, list[str](), 0
    lists: list[tuple[bool, list[Condition]]] = []
    while found := sentence.find(_NAME, at):
        at, before = found.start + 1, sentence.words[: found.start]
        if (item := _line_item(asking, found)) is not None:
            if sentence.has("item"):
                raise NoPlanError("only one item of a bill can be added up at a time")
            sentence.replace(found, "column", "item", value=item)
        elif (condition := _named(asking, found)) is None:
            at = found.end
        else:
            if (
                not lists
                or not fits(before, "named (comma|and|or|than|do|me|spend|at|from|to|for|in|the|image|one|total)+ $")
                or not fits(before, "(comma|and|or|than) (do|me|spend|at|from|to|for|in|the)* $")
            ):
                lists.append(
                    (
                        fits(
                            before,
                            "(not|except) (be|do|me|spend|at|from|to|for|in|the|with|by|image|one|rel|all|went)* $",
                        ),
                        [],
                    )
                )
            lists[-1][1].append(condition)
            names.append(_text(found.words))
            sentence.replace(found, "named")
    conditions = [Clause(tuple(one), True, no) if one[1:] else replace(one[0], negated=no) for no, one in lists]
    return conditions, names


def _text(words: Sequence[Word]) -> str:
    return words[0].value if words[0].is_("quote") else re.sub(r"['’]s$", "", text_of(words))


def _line_item(asking: Asking, found: Found) -> Check | None:
    """ "How much did I spend on coffee?" wants the coffee's price, if that stands on a line among others."""
    if not fits(
        asking.sentence.words[: found.start],
        "(spend|howmuch (be|do)|sum|total of|column (and|comma)) (in|for|of)? the? $",
    ) or any_is(found.words, "card", "cash"):
        return None
    lines = list((asking.lines_with(_text(found.words)) or {}).values())
    amounts = ([one.quantity for one in find_quantities(line.text)] for line in lines)
    is_priced = (any(is_currency(unit) or amount.as_tuple().exponent == -2 for amount, unit in own) for own in amounts)
    return number_field(_text(found.words)) if lines and all(is_priced) else None


def _named(asking: Asking, found: Found) -> Condition | None:
    words, text = found.words, _text(found.words)
    before, after = asking.sentence.words[: found.start], asking.sentence.words[found.end :]
    if fits(words, "^ (card|cash) $") and not fits(before, "(mention|for) a? $"):
        return replace(_PAYMENT, compare="=", bound="card" if words[0].is_("card") else "cash")
    if (read_currency(text) and fits(before, "in $")) or (
        any_is(words, "visual", "trait", "comparative") and not any_is(words, "name")
    ):
        return None
    if fits(
        before,
        "(image|one|them|which) .* (have|with) not? a content* . *$".replace(
            "content* . *$", "((?! bill|total|spend) .)* $"
        ),
    ) and not any_is(words, "name", "quote"):
        return None  # a description, as in "receipts with a stain on the back"
    is_compound = fits(after, "^ (image|total|spend|went|one)")
    if not (
        any_is(words, "name", "quote") or is_compound or fits(before, _SLOT) or fits(before, "(mention|have|with) $")
    ):
        return None
    if fits(before, "(image|one|them|which) be not? $") and not any_is(words, "name", "quote") and not is_compound:
        return None  # as in "Which bills are unpaid?"
    if words[-1].is_("shop") and not asking.lines_with(text):
        text = _text(words[:-1])
    spellings = [text, text.removesuffix("s")] if len(text) > 4 else [text]
    standing = next((one for one in spellings if asking.lines_with(one)), None)
    paths = (os.path.basename(asking.setting.parts[number][0]) for number in asking.numbers)
    if not standing and any(holds_words(text, path) for path in paths):
        return Check("What is the file's name?", "file", compare="=", bound=text)
    if standing or any_is(words, "name", "quote") or fits(before, "(at|from|mention|^|^ total) $"):
        return written(standing or text)
    if fits(before, "(in|for|at a) $") or fits(after, "^ (image|spend)"):
        return Check(f"Is this a bill {'from a' if fits(before, 'a $') else 'for'} {text}?")
    return written(text) if fits(before, "(spend|howmuch be|to|do|except|than) the? $") and len(words) <= 2 else None


def columns_asked(words: Sequence[Word]) -> list[Check]:
    """In the order of asking."""
    known = {"date": DATE, "when": DATE, "shop": SHOP, "total": TOTAL, "howmuch": TOTAL}
    checks = [
        word.value if word.is_("column") else next((known[tag] for tag in known if word.is_(tag)), None)
        for at, word in enumerate(words)
        if not word.is_("sort") and not fits(words[: at + 1], "(at|from) (all|the|any)* shop $")
    ]
    columns = list(dict.fromkeys(filter(None, checks)))
    # "The total tax" and "how much tax" name one field.
    is_alone = not fits(words, "total (comma|and) | (comma|and) the? total")
    return (
        [one for one in columns if one != TOTAL]
        if is_alone and any(one.is_numeric and one != TOTAL for one in columns)
        else columns
    )


def number_asked(frame: Sentence) -> Check:
    return next((column for column in columns_asked(frame.words) if column.is_numeric), TOTAL)
