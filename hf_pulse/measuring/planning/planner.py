"""From a question to a plan by rules over its words, or to the reason why they decline. No model is needed."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import Option
from ..plans.checks import Check, Clause, leaves
from ..plans.plan import IN_SEQUENCE, Plan, Planned
from .follow_ups import with_earlier_turns
from .options import forms_of, read_options
from .rules.calendar import TAKEN
from .rules.descriptions import take_caption
from .rules.draft import Draft, Files, NoPlanError, Survey, UnanswerableError
from .rules.pictures import take_things
from .rules.places import sentence_of, take_places
from .rules.sets import about_the_set
from .rules.statements import about_statement, is_verdict, take_lead_in
from .rules.tables import about_files
from .rules.values import are_bills, is_about_values, name_the_files, take_values
from .rules.verbatim import as_written
from .rules.videos import about_videos, keep_to_period
from .rules.wording import shows
from .suggestion import query_for, things_in
from .words.sentence import as_word

_MOST_WORDS = 120
_WANTS_SENTENCES = (
    "(^|stop) (so|do|me|to)* (prose | ask (me|a|so|content)* prose)",  # Tell me a story
    "what be (the|them|image|video|set|place|it)+ so stop? $",  # What is this report about?
)
_COMBINES = "spend|total|sum|mean|high|low|difference|per|each|share|computed|bill&plural|shop&plural|howmuch .* me"
_OF_LOOKS = "^ (?! .* (spend|sum|total|mean|me|bill|money|period|shop)) .* (differ|common|like|difference|which&!what)"
_ORDERS = "^ do me|howmany|howmuch|howoften|early|late|first|last|than|over|under|between|before|after|money|period"
_MOMENTS = ("when", "first", "last", "gone")
_POINTING = ("best", "list", "largest", "smallest", "like")
# The operators whose answer can be matched with choices of each form.
_ANSWERS_WITH = {
    "images": (*_POINTING, "odd", "duplicates", *_MOMENTS),
    "verdict": ("any", "all", "any_clip", "all_clips", "gone", "before", "duplicates"),
    "number": ("count", "sum", "mean", "median", "difference", "maximum", "minimum", "table", "times", "count_clips"),
    "period": (*_POINTING, "duration", *_MOMENTS),
    "clips": (*_POINTING, "odd", "clips", *_MOMENTS),
}


def plan_for(asked: TextQuestion, survey: Survey | None = None) -> Planned:
    """`asked` has its choices apart, and still holds any file names. Without `survey`, the wording alone decides."""
    if len(asked.question.split()) > _MOST_WORDS:
        return Planned(None, reason="the question is too long to plan")
    draft = draft_of(asked, survey)
    options = read_options(draft.asked.with_files_numbered(), draft.files.clips)
    draft.form = next(iter(forms_of(options)), "")
    prose = not asked.choices and draft.sentence.has(*_WANTS_SENTENCES) and not draft.sentence.has("compare .* spend")
    if len(asked.numbers) < 2 and not draft.files.clips:
        return Planned(None, prose, "there are not several images")
    try:
        plan = _fitted(_by_rules(draft.copy()), options, asked)
        if asked.choices and survey and TAKEN in plan.values and not any(survey.capture_dates(asked.numbers)):
            raise NoPlanError("the pictures have no capture dates")  # one has to be chosen, so their look must do
        return Planned(plan, prose=prose and plan.operator == "answer")
    except NoPlanError as error:
        reason = str(error) if prose else f"{error}; to say exactly what you mean, start from `{query_for(draft)}`"
        is_final = isinstance(error, UnanswerableError)
        is_refused = not asked.choices and not prose and (is_final or _combines_bills(draft))
        return Planned(None, prose, reason, is_refused)


def condition_for(asked: TextQuestion, survey: Survey | None) -> Clause | None:
    """Give the condition that a yes-or-no question about each bill comes to, if code can decide all of it."""
    with suppress(NoPlanError, ValueError):
        if len(asked.question.split()) <= _MOST_WORDS and (draft := draft_of(asked, survey)).are_print():
            draft.sentence.words.insert(0, as_word((), "me"))  # so the files are taken for bills
            name_the_files(draft)
            take_values(draft)
            draft.require_understood()
            if draft.conditions and all(_is_exact(draft, one) for one in leaves(draft.conditions)):
                return Clause(tuple(draft.conditions))
    return None


def subjects_of(asked: TextQuestion) -> tuple[Check, ...]:
    """Give a check for each thing that a question speaks of. They rank the images where no plan fits."""
    things = things_in(draft_of(asked).sentence)
    return tuple(shows(thing.text) for thing in things if thing.is_("a", "the", "name", "quote"))


def _is_exact(draft: Draft, check: Check) -> bool:
    """A bill for food, or in English, need not say so. A name that stands on some bill is meant as it is written."""
    is_name = check.words[:1].isupper() and draft.mentions(check.words)
    return bool(check.kind != "yes_no" or check.nonzero or is_name or (check.words and draft.sentence.has("mention")))


def draft_of(asked: TextQuestion, survey: Survey | None = None) -> Draft:
    asked, files = asked._replace(question=unicodedata.normalize("NFC", asked.question)), Files(asked)
    return Draft(sentence_of(asked.question, asked, files.clips), asked, files, survey)


def _by_rules(draft: Draft) -> Plan:
    """Give the first plan that a rule makes. If none does, the first reason is raised."""
    take_lead_in(draft)
    with_earlier_turns(draft)
    if not is_verdict(draft):
        take_caption(draft.sentence)
    take_places(draft)
    if draft.files.clips:
        keep_to_period(draft)
    is_of_time, reasons = bool(draft.files.clips) and not is_about_values(draft), list[NoPlanError]()
    for rule in (*[about_videos] * is_of_time, about_the_set, _about_each, as_written):
        try:
            if (plan := rule(draft.copy())) is not None:
                return plan
        except UnanswerableError:
            raise
        except (NoPlanError, ValueError) as reason:  # a plan refuses such things as the 40th of March
            reasons.append(NoPlanError(str(reason)))
    raise reasons[0] if reasons else NoPlanError("the question cannot be answered by checking each image apart")


def _about_each(draft: Draft) -> Plan | None:
    if is_about_values(draft):
        name_the_files(draft)
    take = take_values if draft.value else take_things
    if is_verdict(draft):
        return about_statement(draft, take)
    take(draft)
    return about_files(draft)


def _combines_bills(draft: Draft) -> bool:
    """No one page holds such an answer, so a model or a search would give one bill's figure for that of all."""
    sentence, files = draft.sentence, draft.files
    if len(files.groups) < 2 or files.has_report or files.clips or sentence.has(_OF_LOOKS):
        return False
    if sentence.has(_COMBINES) and sentence.has("me spend|my|shop|bill&plural&!visit") and is_about_values(draft):
        return draft.are_print()
    return sentence.has(_COMBINES, _ORDERS, "them|except|differ|like&!fit|both|common|all") and are_bills(draft)


def _fitted(plan: Plan, options: Sequence[Option], asked: TextQuestion) -> Plan:
    """Choices that are single images are the only candidates, and any other image is the reference."""
    offered, forms = [option for option in options if not option.nothing], forms_of(options)
    takes_text = plan.operator in ("query", "lookup", "answer", "common", *IN_SEQUENCE) or (
        plan.is_table and forms == ["text"] and (plan.group_by or plan.in_full().gives == "values")
    )
    if offered and not takes_text and not any(plan.operator in _ANSWERS_WITH.get(form, ()) for form in forms):
        raise NoPlanError("the choices are not of the kind that a plan could answer with")
    if plan.operator not in _POINTING or plan.group_by or {len(option.images) for option in offered} != {1}:
        return plan
    if not (among := tuple(one.images[0] for one in offered if one.images[0] in asked.numbers)):
        raise NoPlanError("the choices name no image")
    others = [number for number in asked.numbers if number not in among]
    if plan.operator == "like" and plan.reference in among and others:
        plan = replace(plan, reference=others[0])
    among = tuple(number for number in among if number in plan.among or not plan.among) or among
    operator = "best" if plan.operator == "list" and not asked.several else plan.operator
    return replace(plan, operator=operator, among=among)
