"""What a question says of values that are printed on bills, labels or anything else: its fields and its filters."""

import re
from dataclasses import replace

from ...plans.checks import Check
from ..words.sentence import Found, Sentence, as_word, fits, one_of, text_of
from .calendar import take_dates
from .descriptions import BOUND, take_descriptions
from .draft import Draft, NoPlanError, not_understood
from .logic import all_of, combine
from .wording import sign_of, take_checks, written

TOTAL = Check("What is the total?", "number", requires="Is a total amount written in this image?")
PAYMENT = Check("How was it paid?", "text", name="payment")
_SAMPLE = 3  # images that are read to tell a quantity from a thing
_OWN = "content&!name&!quote&!card&!cash&!category"  # an ordinary word
_SIGNS = one_of(
    f"bill&!content&!sort | ofbill | spend&!content | howmuch | {BOUND} (money|measure) | money (ormore|orless)",
    "(^|!many) total (?! (of|the)* (content* many&!field|howmany|number))",  # not "total cats"
    f"(mean|high|low|sum|per|each|by|howmany) (of|the|all)* {_OWN}? field | field .* (high|low|sum|per|all|{BOUND})",
    f"(high|low|mean) {_OWN}? numberword&!not (?! of) | the numberword in .* sum | total&!content&!sum | my total",
    "^ (what be)? the? field (in|of|for) | mean the? content (?! content* many) | difference sum&seen between",
    "(per|each|which|by|howmany distinct?) shop&!content | (ask|sort) (me|all|the)* shop&plural | difference in field",
    "(when|howoften) (be|do) me .* (at|went) | (where|do) do? me so? (shop|went)",  # When was I at
    "^ (?! .* (content&!name|howmany)) .* (sum&!seen|mean) | payment",  # Add these up.
)
_HINTS = f"^ (?! .* {_OWN}) .* (shop|went|period|dayname|card|cash|high|low|than|computed|{BOUND} number|money)"
_ALONE = "(?! content|image|shop|spend|total)"  # and so no name, as it is in "the highest electricity bill"
_QUANTITY = f"(mean|high|low|sum&total|sum of|a (?= content+ {BOUND} number)) the? (it: {_OWN}{{1,2}}) {_ALONE}"
_FIELDS = {
    f"{_OWN}{{1,2}} date&!sort (?! filter)": "date",  # order date
    f"(high|low|mean|sum of? the?|the (?= . in .* sum)) (it: {_OWN}? numberword&!not)": "number",
    f"({_OWN}{{1,2}}|bill) numberword&!not": "text",  # invoice number
    f"(it: {_OWN}&!many? field+)": "number",  # city tax
    _QUANTITY: "number",
    f"(what be the|(group|sort) (them|the|image)* by) (it: visit? {_OWN}{{1,2}}) {_ALONE}": "text",
}
_ALIASED = ("tax", "weight", "volume")  # the word lists give these other names, such as "VAT" and "litres"
_BOUNDED = (
    "(held: (with|have|rel) (a|the)?)? (field: numeric|total)? (be|of|from|rel|spend|so&!exactly)* (no: not&!with)?"
    f" (be|spend)* (bound: {BOUND} number (?! image|moment|went) currency? | number (ormore|orless)"
    " | (of|spend) number&!yearnumber&!one (?= stop|$) | between? number (and|to) number) ((in|of)? (after: numeric))?"
)
# "The bills with a tip" have one, but "the total without tax" is another amount.
_STATED = "(^ me (?= . stop? $)|(image|it|which|howmany|be|do) .* (have|with&!except|with a|spend (?= not&!with|a)))"
_BEFORE_FILES = "(which|per|all|howmany|any|high field|(in|do|(^|!sum&!mean) of|for|sort|ask) (all|the)+) (of|the)*"
_PICTURED = one_of(
    "(indefinite|photo (have|with|of|rel)) content&!field (?! bill|over|under) !stop&!comma*",  # a man paying
    "image&!bill (do not)? (have|with) not? a bill (?! from|with|rel|of|over|under)",  # Which photo shows a receipt?
)
_BOUGHT = "(spend (in|for) | howmuch (be|do) | what do | (sum|total) (of|for|in)) the? $"
_TWO_SIDES = "named&!negated .* (and|comma|than|what) .* named&!negated|dated&listable .* (and|than) .* dated&listable"
_DESCRIBES_FILES = "(image|one|them|which&!what|rel) filter? (do? not)? (have|with|be) not? $ | be .* (image|them) $"
_NAME = "(^|!content) (it: quote | content (content|number&!money&!one|(of|amp) name)* shop&!plural?)"
_BEFORE_A_NAME = "(^|at|from|to|for|in|of|by|spend|went|not|than|between|and|or|comma|be|do|have|with|total|compare)"


def is_about_values(draft: Draft) -> bool:
    sentence = Sentence(draft.sentence)
    sentence.retag(_PICTURED, "used")
    quantity = sentence.find(_QUANTITY)  # "the highest wattage" is read, and "the highest tower" is seen
    if sentence.has(_SIGNS) or (quantity and draft.mentions(_singular(text_of(quantity.words)), _SAMPLE)):
        return True
    return sentence.has(_HINTS) and are_bills(draft)


def are_bills(draft: Draft) -> bool:
    draft = replace(draft, among=())
    return draft.are_print() and len(draft.mentions("total", _SAMPLE)) > 1


def name_the_files(draft: Draft) -> None:
    """Any noun can stand for the pictures, as "crates" does, unless it is printed on only some of them."""
    frame, draft.value = draft.sentence, TOTAL
    for found in frame.find_all(f"{_BEFORE_FILES} (it: {_OWN}&!field) (?! content&!field|image)"):
        is_bought = frame.has("bill|spend|went") or draft.mentions("total", _SAMPLE)
        if not is_bought and len(draft.mentions(_singular(found.words[0].text))) in (0, len(draft.numbers)):
            frame.replace(found, "image", *["plural"] * fits(found.words, "many"))
    frame.retag("in all&!each (?= stop|$)", "sum")
    frame.retag("me (first|last|so)? (it: shop&went)", "went")
    for found in frame.find_all("^ who|who (?= spend|went|have|do me spend|.* shop)|where (?= .* (often|counting of))"):
        frame.put(found, found.words[0].tagged("which"), *[as_word((), "shop")] * (not frame.has("shop")))


def take_values(draft: Draft) -> None:
    frame = draft.sentence
    are_own = frame.has("me | my | bill | ofbill | (per|each) (shop|period)")
    take_dates(draft)
    _take_fields(draft)
    _take_bounds(frame)
    _take_names(draft)
    take_descriptions(replace(draft, form=""))
    if (found := frame.find("described")) and not fits(frame.words[: found.start], _DESCRIBES_FILES):
        raise not_understood(found.words)
    take_checks(draft)
    for found in frame.find_all("pictured"):
        frame.put(found, found.words[0]._replace(value=replace(found.words[0].value, with_text=True)))
    of_one_shop = frame.find("which shop .* (both|times1) .* listable .* and .* listable")  # two bills have to fit
    combine(frame)
    if found := of_one_shop or frame.find(_TWO_SIDES):
        raise not_understood(found.words)  # Aldi in March and Lidl in April
    # What Acme spent on research is a fact of a report, unlike "Acme total?".
    is_fact = frame.has("^ (?= .* (column|shop|dated)) .* (^|!at&!from&!the|!at&!from the) named&!listed&!negated")
    is_lone = draft.files.is_one_document(draft.numbers) and not frame.has("(each|per|which) page")
    if not are_own and (is_lone or is_fact or (draft.files.has_report and frame.has("named|column|dated"))):
        raise NoPlanError("it asks what a document says")


def _singular(noun: str) -> str:
    return re.sub(r"(?<=x)es$|(?<![su])s$", "", re.sub(r"(?<=[rt])ies$", "y", noun))


def _field(name: str, kind: str = "number") -> Check:
    is_written = f"Is {'an' if name[0] in 'aeiouAEIOU' else 'a'} {name} written in this image?"
    return Check(f"What is the {name}?", kind, requires=is_written if kind == "number" else "", name=name)


def _take_fields(draft: Draft) -> None:
    frame = draft.sentence
    for found in frame.find_all("payment"):
        frame.replace(found, "column", "payment", value=PAYMENT)
    for pattern, kind in _FIELDS.items():
        for found in frame.find_all(pattern):
            name = next((name for name in _ALIASED if fits(found.words, f"^ {name} $")), text_of(found.words))
            check = _field(_singular(name) if kind == "number" else name, kind)
            frame.replace(found, "column", *["numeric"] * check.is_numeric, value=check)
    frame.retag("numeric (it: total&!sum)", "used")  # the tax amount
    frame.retag("(it: howmany) numeric", "howmuch")


def _take_bounds(frame: Sentence) -> None:
    """A bound is on the field beside it, and else on the total or on what its unit measures."""
    while found := frame.find(_BOUNDED):
        words = found.groups["bound"]
        amounts = sorted((word.value for word in words if word.is_("number")), key=lambda one: one.amount)
        unit = next((one.unit for one in amounts if one.unit), "")
        named = [word for word in (*found.groups["after"], *found.groups["field"]) if word.is_("column")]
        measure = next((name for name in _ALIASED if fits(words, name)), f"amount in {unit}")
        field = named[0].value if named else _field(measure) if fits(words, "measure") else TOTAL
        signs = zip((">=", "<=") if amounts[1:] else [sign_of(words)], amounts, strict=True)
        condition = all_of([replace(field, compare=sign, bound=float(one.amount), unit=unit) for sign, one in signs])
        # In "the sum of the tips over $5" the field is also what is asked for.
        kept = [word for word in found.words if word.is_("spend") or (word in named and not found.groups["held"])]
        frame.put(found, *kept, *found.groups["no"], as_word(words, "filter", "bounded", value=condition))
    for found in frame.find_all(f"{_STATED} not? (a|any)? (it: column) (?! be|bounded)"):
        field = found.words[0].value
        question = f"Is any {field.name} other than zero written in this image?"
        check = Check(question, words=field.name, nonzero=True) if field.is_numeric else written(field.name)
        frame.replace(found, "filter", value=check)


def _take_names(draft: Draft) -> None:
    frame = draft.sentence
    for found in frame.find_all("(^|!mention&!for) (it: card|cash|transfer) (?! content)"):
        bound = next(tag for tag in ("card", "cash", "transfer") if found.words[0].is_(tag))
        frame.replace(found, "filter", "paid", "listable", value=replace(PAYMENT, compare="=", bound=bound))
    for found in frame.find_all(_NAME):
        text = found.words[0].value if found.words[0].is_("quote") else re.sub(r"['’]s$", "", text_of(found.words))
        is_bought = fits(frame.words[: found.start], _BOUGHT)
        is_category = fits(found.words, "category")  # a bill for food need not say "food"
        places = set(draft.mentions(text).values()) if is_bought or is_category else set()
        if is_category and places == {"label"}:
            frame.replace(found, "filter", "named", "listable", value=written(text))
        elif places == {"item"} and not is_category:  # the coffee's own price is meant, and not its bill's total
            frame.replace(found, "column", "numeric", "item", value=_field(text))
        elif fits(frame.words[: found.start], "item (and|or|comma|than) (in|for)? $"):
            raise NoPlanError("only one item of a bill can be added up at a time")
        elif (check := _named(draft, found, text)) is not None:
            frame.replace(found, "filter", "named", "listable", value=check)


def _named(draft: Draft, found: Found, text: str) -> Check | None:
    """A name is looked for in each file's text. An ordinary word is taken for one only if some file holds it."""
    words, before, after = found.words, draft.sentence.words[: found.start], draft.sentence.words[found.end :]
    is_name, is_compound = fits(words, "name|quote"), fits(after, "^ (image|total|spend|went|one)")
    if fits(before, "mention (the|a)? $") or fits(words, "quote"):
        return written(text)
    if not is_name and (kind := Sentence(before).find("(image|one|them|which) be not? (it: for|from a) $")):
        return Check(f"Is this a bill {text_of(kind.words)} {text}?", with_text=True)
    is_described = fits(before, "(have|with) not? a !bill&!total&!spend* $ | (image|one|them|which) be not? $")
    if not is_name and (fits(words, "visual|trait|comparative|category") or is_described > is_compound):
        return None
    if not is_name and not fits(words, "service") and fits(before, "spend (in|for) $"):
        return None  # a bill for rent says so, but one for toys need not
    shorter = [text_of(words[:-1])] * words[-1].is_("shop") + [text.removesuffix("s")] * (len(text) > 4)
    is_placed = is_name or is_compound or fits(before, f"{_BEFORE_A_NAME} (the|a|me|all)* $")
    if is_placed and (standing := next((one for one in (text, *shorter) if draft.mentions(one)), None)):
        return written(standing)
    is_shop = fits(before, "(at|from|named (and|or|than|comma)) $") or (is_name and is_compound)
    return written(text) if is_shop or (is_placed and text[0].isupper() and not draft.survey) else None
