"""From a question to a plan that accounts for every word of it, or to the reason why there is none."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.choices import Option
from ..plans.checks import Check, Clause
from ..plans.plan import IN_SEQUENCE, Plan, Planned
from ..sources.texts import Pages
from .by_rules import Reader, accounted, read
from .follow_ups import with_earlier_turns
from .names import sentence_of
from .options import read_options
from .rules.bills import about_one_bill
from .rules.calendar import TAKEN
from .rules.context import Asking, NoPlanError, Setting
from .rules.descriptions import descriptions_in
from .rules.places import take_places
from .rules.videos import keep_to_period
from .rules.wording import shows

_MOST_WORDS = 120
_WANTS_SENTENCES = (
    "(^|stop) (so|do|me|to)* (prose | ask (me|a|so|content)* prose)",  # Tell me a story
    "what be (the|them|image|video|set|place|it)+ so stop? $",  # What is this report about?
)
_MOMENTS = ("when", "first", "last", "gone")
_POINTING = ("best", "list", "largest", "smallest", "like")
# The operators whose answer can be matched with choices of each form.
_ANSWERS_WITH = {
    "images": (*_POINTING, "odd", "duplicates", *_MOMENTS),
    "verdict": ("any", "all", "any_clip", "all_clips", "gone", "before", "duplicates"),
    "number": ("count", "sum", "mean", "difference", "maximum", "minimum", "table", "times", "count_clips"),
    "period": (*_POINTING, "duration", *_MOMENTS),
    "clips": (*_POINTING, "odd", "clips", *_MOMENTS),
}


def plan_for(asked: TextQuestion, reader: Reader = read, pages: Pages | None = None) -> Planned:
    """`asked` has its choices apart, and still holds any file names. `pages` decide between two likely readings."""
    asked = asked._replace(question=unicodedata.normalize("NFC", asked.question))
    setting = Setting(asked, pages=pages)
    setting = replace(setting, options=read_options(asked.with_files_numbered().choices, asked.numbers, setting.clips))
    if len(asked.question.split()) > _MOST_WORDS:
        return Planned(None, reason="the question is too long to plan")
    sentence, language = sentence_of(asked.question, setting)
    prose = not asked.choices and sentence.has(*_WANTS_SENTENCES)
    try:
        if len(asked.numbers) < 2 and not setting.clips:
            raise NoPlanError("there are not several images")
        asking = Asking(sentence, setting, language)
        with_earlier_turns(asking)
        take_places(asking)
        if setting.clips:
            keep_to_period(asking)
        plan = _fitted(accounted(reader(asking.copy()), asking), setting.options, asked)
        if asked.choices and pages and TAKEN in plan.values and not any(map(pages.taken, asking.numbers)):
            raise NoPlanError("the pictures have no capture dates")  # one has to be chosen, so their look must do
        return Planned(plan, prose=prose and plan.operator == "answer")
    except NoPlanError as reason:
        return Planned(None, prose=prose, reason=str(reason))


def condition_for(asked: TextQuestion, pages: Pages | None) -> Clause | None:
    """What a yes-or-no question about each bill comes to, if every word of it is accounted for."""
    setting = Setting(asked, pages=pages)
    sentence, language = sentence_of(unicodedata.normalize("NFC", asked.question), setting)
    asking = Asking(sentence, setting, language)
    try:
        if len(sentence.words) > _MOST_WORDS or not asking.look_like_print():
            return None
        return None if (plan := about_one_bill(asking.copy())) is None else Clause(accounted(plan, asking).checks)
    except (NoPlanError, ValueError):
        return None


def subjects_of(asked: TextQuestion) -> tuple[Check, ...]:
    """A check for each thing that a question speaks of. They rank the images where no plan fits."""
    found = descriptions_in(sentence_of(unicodedata.normalize("NFC", asked.question), Setting(asked))[0])
    return tuple(shows(one.text) for one in found if one.words[0].is_("a", "the", "name", "quote"))


def _fitted(plan: Plan, options: Sequence[Option], asked: TextQuestion) -> Plan:
    """Choices that are single images are the only candidates, and any other image is the reference."""
    offered = [option for option in options if not option.nothing]
    forms = [form for form in _ANSWERS_WITH if all(getattr(option, form) not in (None, ()) for option in offered)]
    takes_text = plan.operator in ("lookup", "answer", "find", "common", *IN_SEQUENCE) or (
        plan.is_table and not forms and (plan.group_by or plan.in_full().gives == "values")
    )
    if offered and not takes_text and not any(plan.operator in _ANSWERS_WITH[form] for form in forms):
        raise NoPlanError("the choices are not of the kind that a plan could answer with")
    if (
        plan.operator not in _POINTING
        or plan.group_by
        or not offered
        or any(len(option.images) != 1 for option in offered)
    ):
        return plan
    if not (among := tuple(one.images[0] for one in offered if one.images[0] in asked.numbers)):
        raise NoPlanError("the choices name no image")
    others = [number for number in asked.numbers if number not in among]
    if plan.operator == "like" and plan.reference in among and others:
        plan = replace(plan, reference=others[0])
    among = tuple(number for number in among if number in plan.among or not plan.among) or among
    return replace(
        plan, operator="best" if plan.operator == "list" and not asked.several else plan.operator, among=among
    )
