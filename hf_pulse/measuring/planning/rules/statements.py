"""Statements that are true or false, and questions whose answer is yes or no.

A statement is cut into clauses. Each says something of a scope, such as "the left image", "both" or "exactly one".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ...plans.checks import Check, leaves
from ...plans.plan import Plan
from ..words.sentence import Sentence, Word, as_word, fits, one_of
from ..words.tagging import tagged
from .descriptions import BOUND, SIMPLE
from .draft import Columns, Draft, NoPlanError, not_understood
from .logic import all_of, negation
from .places import COUNT, take_places, within
from .ranks import take_rank
from .tables import aggregate_of, extreme_of, query_plan
from .wording import sign_of

_PLAIN = "(truth|!content&!not&!place&!which)"
_LEAD_INS = (
    f"^ {_PLAIN}* truth (?= stop|colon|comma|rel|quote | (?! image|have|there) {_PLAIN}* (stop|colon) .)"
    f" ((?! stop|colon|rel|comma) {_PLAIN})* (stop|colon|comma|rel)* (?= .)",
    f"(stop|comma) {_PLAIN}* (truth|whether|right asks) {_PLAIN}* $",
)
_ASKS_OTHERWISE = (
    "which&!rel | (^|!the) howmany&!of | howmuch | when | open | prose | er (?! .* than) .* or | or .* er stop"
    " | (^|stop|comma|me|so) which | which&!the (image|one|of|them)"
)
_ASKS_WHETHER = one_of(
    "whether | ^ (do me (spend|went|ever|taken)|stop? (any|none)|in (all|both|place)) | do me .* in (all|any|both|set)",
    "^ did | ^ stop spend .* than | ^ sum of content .* be .? number stop? $",  # Spanish asks with the verb alone
    "(^|stop|comma|colon) (so|and)* (be|do|have&!ask) (?! me+ so* (ask&!use|howmany|so&!seen&!taken|sum|sort|group))",
    "(^|stop|comma) me? do? seen&!ask&!so (me|also|any)* (a|content|in) | ^ a? content+ (seen+|always) stop $",
    "^ (not | !ask&!stop* (place|all|both|none|either|one&!rel)) (of|the|image|them)* (have|be|do) !stop* stop? $",
    "^ (seen|not|a|the|number)* content !ask* (in|from) (all|any|both|always|place|exactly|one|the other) !ask* $",
    "^ exactly oneof (the|number|image|them)+ (have|be|do) !stop* stop? $",
    "^ stop? the? image (with|of|rel) .* content .* ((stop|colon) (seen|any|a)* content|have also)",
)
_OF_FILES = "image|them|place|set|video|one|any|all|none|both|always|there|seen|mention|taken|it|than|equal|me"
_SIDES = (
    "(in|and|but|while|than|as|comma|stop|do|^) (it: the (nths: left|right)) (?! of|content&!doing)",
    "(it: the (nths: left|right|nth)) (?= have|be|do|a)",
    "(^|stop|comma) (it: (nths: left|right)) colon",
)
_THEM = "(?= (of|the|so|number|name|months|yearnumber)* content? image&!content | (of|the|so)* (them|one) (?! content))"
_ALONE = "(?= have|be|do|stop|comma|with|rel|seen|and|$)"
_ALL = f"always | (all|both) (the&so|number)? ({_THEM}|{_ALONE}) | all (?= a|{BOUND} money)"
_SCOPES = {
    "notall": f"not&!absent&!have (seen|in)* ({_ALL})",
    "counted": f"({BOUND} (number|oneof) | {COUNT}&!one (ormore|orless)?) (?! content) {_THEM}"
    f" | {BOUND} one (?= have|do)",
    "none": f"(none|not&!be&!do&!have&!with&!absent) (?! content) {_THEM} | (none|not&either) (?! do place) {_ALONE}",
    "all": _ALL,
    "other": "the other (?! content)",
    "any": f"(any|a (?! image of)|one|either) (?! content&!name) {_THEM} | (any|either) {_ALONE} | ever | any&plural",
}
_QUANTIFIERS = {"all": "bool_and", "notall": "NOT bool_and", "none": "NOT bool_or", "any": "bool_or"}
_COMPARES = "than&!rel (?! number|scope&counted) | equal | counting&er"
_OF_NO_ONE_IMAGE = one_of(
    "(all&!scope|only) (of|the)* content&!name",  # "All the dogs run" and "only zebras" say what is not there, too.
    "(common|differ) of? content|spend common|distinct image|sum .* content and|comma and one|!not have one (stop|$)",
)
_ONE_OR_OTHER = "scope&any .* scope&other"
_EXTREME = "(the (high|low) | (?! er) (high|low|early|late)) filter? (bill|total|one|numeric|stop|$)"
_BARE_NUMBER = (
    f"(^|(?! {BOUND}|the|a|content) .) (it: number&!one&!yearnumber&!money (?= content|of the content)"
    f" | (?= {SIMPLE} (stop|and|comma|in (scope|place)|$)) one&number)"
)

Clause = tuple[Word, Draft]  # its scope, and the rest of it


def take_lead_in(draft: Draft) -> None:
    """A statement loses words such as "Is this true?"."""
    sentence = draft.sentence
    if [found for found in map(sentence.take, _LEAD_INS) if found]:
        quoted = sentence.find("^ (it: quote) (be|truth|stop)* $")
        sentence.words = [*(tagged(quoted.words[0].value) if quoted else sentence)]
        draft.form = draft.form or "verdict"


def is_verdict(draft: Draft) -> bool:
    is_asked = draft.sentence.has(_ASKS_WHETHER) and not draft.sentence.has(_ASKS_OTHERWISE)
    return draft.form == "verdict" if draft.form else is_asked


def about_statement(draft: Draft, take: Callable[[Draft], None]) -> Plan | None:
    sentence, columns = draft.sentence, Columns()
    if sentence.has("^ (be|do)") and not sentence.has(_OF_FILES) and draft.value is None:
        return None  # Is the camera moving?
    if draft.value and (times := sentence.find(f"repeatedly | {BOUND}? number moment")):  # each visit is a bill
        sentence.replace(times, "scope", "image", "counted", value=times.words)
    if len(draft.files.groups) == 2:  # the dog on the left
        take_places(draft, *_SIDES)
    if not draft.asked.choices or not sentence.has("asks | ^ (be&!there|do|ask|me)"):
        draft.form = ""  # no word is passed over as an aside
    clauses = [_clause(draft.copy(words), take) for words in _cut(sentence)]
    if not clauses[1:] and (plan := _of_extreme(*clauses[0]) or _as_operator(*clauses[0])):
        return plan
    if len(joints := {"OR" if clause.sentence.has("joint&or") else "AND" for _, clause in clauses[1:]}) > 1:
        raise NoPlanError('a statement with both "and" and "or" can be read in two ways')
    parts = [_said(*clause, last, columns) for last, clause in zip([None, *clauses], clauses, strict=False)]
    for _, clause in clauses:
        clause.require_understood("scope joint mean sum thing")
    sql = f"SELECT {f' {joints.pop()} '.join(parts) if joints else parts[0]} FROM files"
    return columns.plan(draft.copy(word for word in sentence if word.is_("excluded")), sql, among=())


def _cut(sentence: Sentence) -> Iterator[Sequence[Word]]:
    """Each clause but the first begins with its joint. It has a scope of its own, or is a sentence by itself."""
    sentence.retag("((place|other) have | (and|but|comma) (?= none in place)) (it: none)", "not", "zero")
    sentence.retag("not .* and (it: not&either) do place", "so")  # and neither does the right
    for kind, pattern in _SCOPES.items():
        for found in sentence.find_all(pattern):
            sentence.replace(found, "scope", "image", kind, value=found.words)
    start, plain = 0, "!and&!or&!comma&!rel"
    for found in sentence.find_all("(comma|stop)? (and|but|or|while) | comma | stop"):
        own, rest = sentence.words[start : found.start], sentence.words[found.end :]
        has_scope = fits(rest, f"^ (not|in|so|there|do)* (scope|place) | ^ {plain}* content {plain}* in (scope|place)")
        is_next = has_scope or (found.words[1:] and fits(rest, f"^ {plain}* (be|have)"))
        if is_next and fits(own, "scope|place") and fits(own, "content") and fits(rest, "content|not|place|other"):
            yield own
            start = found.start
            sentence.replace(found, "joint", "used", *found.words[-1].tags & {"or", "not"})
    yield sentence.words[start:]


def _clause(draft: Draft, take: Callable[[Draft], None]) -> Clause:
    """The scope is taken out of a description that it interrupts, as in "The panda in one image is eating"."""
    sentence, scopes = draft.sentence, [word for word in draft.sentence if word.is_("scope", "place")]
    sentence.retag("howmany .* be (it: common)", "equal")  # The number of dogs is the same.
    sentence.retag("counting&!er (?= content .* as)", "equal")
    if found := sentence.find(f"(howmany|sum of) (rest: content+ .*) be (bound: {BOUND}? number) stop? $"):
        sentence.put(found, as_word((), "have"), *found.groups["bound"], *found.groups["rest"])
    scope = as_word((), "compared") if sentence.has(_COMPARES) else scopes[0] if scopes else as_word((), "open")
    if scopes[1:] and not scope.is_("compared") and not fits(scopes, "^ ((all|both)+|(scope&any)+) $"):
        raise NoPlanError("it is said of the images together")
    if scope.is_("any") and sentence.has("not&!absent&!with .* scope"):  # A cat is not in any of them.
        scope = scope.tagged("all")
    if sentence.has("only in? place | place only (have|stop|$)"):
        scope = scope.tagged("place", "only")
    inside = "content (it: (in|from) (scope|place) (of|the|so)* (image|them)?) (be|have|content)"
    if not scope.is_("compared") and sentence.take(inside):
        sentence.words.insert(0, as_word((), "have"))
    if found := sentence.find(_OF_NO_ONE_IMAGE):
        raise not_understood(found.words)
    for found in sentence.find_all(_BARE_NUMBER):  # in a statement, "two dogs" are exactly two
        sentence.put(found, as_word((), "exactly"), *found.words)
    take(draft)
    is_added = sentence.has("sum | across .* numbered | numbered .* across")
    return as_word((), "open") if scope.is_("all") and is_added else scope, draft


def _of_extreme(scope: Word, draft: Draft) -> Plan | None:
    """Plan "Is the oldest Aldi bill over $9?" and "Is b.png the darkest?". What is said last is what is asked."""
    if not fits([scope], "open | place&!several") or not draft.sentence.has(_EXTREME):
        return None
    end, key = extreme_of(draft, take_rank(draft.sentence), "^ !filter&!place* $")
    asked = {} if scope.is_("place") else {"asked": draft.conditions[-1]}
    sql = f"SELECT bool_and({'{asked}' if asked else within(scope.value)}) FROM (FROM {{rows}})"
    sql += f" WHERE {{key}} = (SELECT {end}({{key}}) FROM {{rows}})"
    return query_plan(replace(draft, among=()), sql, "ranked", [*asked.values()], key=key, **asked)


def _as_operator(scope: Word, draft: Draft) -> Plan | None:
    """Most questions are an `any` or an `all`, perhaps of some files only: "Do all with a dog have a sofa?"."""
    frame, filters = draft.sentence, [word for word in draft.sentence if word.is_("filter")]
    if not filters or _is_added(scope, draft) or scope.is_("counted", "notall", "other", "only", "compared"):
        return None
    # In "Are all the Aldi bills under $20?", what is said last is what is asked.
    asked = [word for word in filters if not word.is_("attached")] or filters
    asked = asked[-1:] if draft.value and scope.is_("all") and not frame.has("filter and") else asked
    checks, narrowing = [word.value for word in asked], tuple(word.value for word in filters if word not in asked)
    is_denial = scope.is_("open") and frame.has("negated") and not filters[1:] and not frame.has("absent|attached")
    is_all = is_denial or scope.is_("all", "none") or fits([scope], "several&!any")
    checks = [negation(all_of(checks))] if scope.is_("none") else checks
    return draft.plan("all" if is_all else "any", "thing" + " common" * is_all, checks=checks, scope=narrowing)


def _is_added(scope: Word, draft: Draft) -> bool:
    """With no image named, "there are two flutes" counts those of all, as "I spent over $9 at Aldi" adds up."""
    is_together = scope.is_("open") or (scope.is_("several") and draft.sentence.has("sum"))
    return is_together and any(one.is_numeric for one in leaves(draft.conditions))


def _said(scope: Word, draft: Draft, last: Clause | None, columns: Columns) -> str:
    """Give the SQL for one clause. `last` is the clause before it."""
    conditions, here = draft.conditions, [within(scope.value)] if scope.is_("place") else []
    if scope.is_("compared"):
        return _compared(draft, columns)
    if _is_added(scope, draft):
        bounds = [one for one in conditions if isinstance(one, Check) and one.is_numeric and not one.negated]
        others = [one for one in conditions if one not in bounds]
        if any(one.is_numeric or not draft.value for one in leaves(others)):
            raise NoPlanError("only a plain bound can be put on a sum")
        where = [*here, *(columns.name(one, "fits") for one in others)]
        return " AND ".join(f"{_added(draft, one, where, columns)} {one.compare} {one.bound:.15g}" for one in bounds)
    if not conditions and last and last[1].conditions:  # but the right one does not
        said = all_of(last[1].conditions)
        any_at_all = draft.sentence.has("zero") and isinstance(said, Check) and said.requires  # "has none"
        conditions = [negation(Check(any_at_all) if any_at_all else said) if draft.sentence.take("not") else said]
    if not conditions or (draft.sentence.has("attached") and conditions[1:]):
        raise NoPlanError("the statement cannot be checked on each image apart")
    name = columns.name(all_of(conditions), "fits")
    if scope.is_("other"):
        if last is None or len(draft.files.groups) != 2 or not last[0].is_("place", "any", "counted"):
            raise NoPlanError("it is not clear which image the other one is")
        if last[0].is_("place"):
            return f"bool_or({name}) FILTER (NOT {within(last[0].value)})"
        return f"bool_or({name}) AND bool_and({name} OR {columns.name(all_of(last[1].conditions), 'fits')})"
    if scope.is_("counted"):
        count = next((word.value.amount for word in scope.value if word.is_("number")), 1)
        return f"count(*) FILTER ({name}) {sign_of(scope.value)} {count:.15g}"
    if scope.is_("only"):
        return f"bool_and({name} = ({here[0]}))"
    kind = next((kind for kind in _QUANTIFIERS if scope.is_(kind)), "all" if scope.is_("several") else "any")
    return f"{_QUANTIFIERS[kind]}({name}){''.join(f' FILTER ({one})' for one in here)}"


def _compared(draft: Draft, columns: Columns) -> str:
    """Two sums are compared: of two things, or of one thing in two images, shops or periods."""
    frame, files = draft.sentence, draft.files.groups
    sign, listed = frame.find("(atleast|atmost)? equal|er|over|under"), frame.take("listed&listable")
    places = [word.value for word in frame if word.is_("place") and not word.is_("several")]
    values = [word.value for word in frame if word.is_("numeric")] or [draft.take_number()]
    if not values[1:] and len(places) < 2 == len(files) and frame.has("equal | ^ !than* place", _ONE_OR_OTHER):
        places = sorted(files, key=lambda file: [file] != places)  # the other image goes unsaid
    sides = [columns.name(one, "fits") for one in listed.words[0].value.checks] if listed else [*map(within, places)]
    if sign is None or max(len(values), len(sides)) != 2 or (frame.has("scope") and values[1:]):
        raise NoPlanError("it is not clear which two things are compared")
    compare = ">" if sign.words[0].is_("high") else "<" if sign.words[0].is_("low") else sign_of(sign.words)
    compare += " 2 *" * sign.words[-1].is_("double")
    where = [columns.name(one, "fits") for one in draft.conditions]
    frame.retag("(atleast|atmost)? equal|over|under|than|numeric", "used")
    sums = [_added(draft, values[at], [*where, *sides[at:][:1]], columns) for at in (0, -1)]
    frame.retag("er|often|moment", "used")
    orders = (sums, sums[::-1]) if frame.has(_ONE_OR_OTHER) else (sums,)
    return f"({' OR '.join(f' {compare} '.join(order) for order in orders)})"


def _added(draft: Draft, value: Check, where: Sequence[str], columns: Columns) -> str:
    name = columns.name(replace(value, compare="", bound=0.0, unit=""), "value")
    only = f" FILTER ({' AND '.join(where)})" if where else ""
    return f"coalesce({aggregate_of(draft.sentence)}({name}){only}, 0)"
