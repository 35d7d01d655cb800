"""Questions that no checks can answer, about more than a model can take in: they are searched for, or summarised."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.chat import MAX_IMAGES
from ..documents.mentions import parts_named
from ..documents.ranking import asks_about_looks
from ..documents.summary import asks_summary
from ..plans.checks import Check
from ..plans.plan import Plan, Planned
from ..reading.fields import MOST_BILL_PAGES
from ..sources.texts import Pages
from .names import sentence_of
from .rules.bills import is_about_bills
from .rules.context import Asking, NoPlanError, Setting
from .rules.places import take_places

_MOST_IN_VIEW, _MOST_COMPARED = 20, 8
_MOST_WORDS = 25  # a longer question about a picture is a problem to solve, and not a thing to look up
_TOGETHER = re.compile(r"(?i)\b(?:compar\w+|differ\w*|same|similar\w*|both|common|untersch\w+|vergleich\w*)\b")
_LOOKS_UP = re.compile(
    r"(?i)^\W*(?:wh(?:at|o|om|ose|en|ere|ich)|how (?:much|many|long)|wa(?:s|nn)|wer|wie|welche|qu[ié]|cu[aá])"
)


def with_search(asked: TextQuestion, planned: Planned, pages: Pages) -> Planned:
    """`planned`, unless finding and reading is the better way."""
    asked = asked._replace(question=unicodedata.normalize("NFC", asked.question))
    setting = Setting(asked, pages=pages)
    if setting.clips or not asked.numbers:
        return planned
    asking = Asking(sentence_of(asked.question, setting)[0], setting)
    if planned.plan and not _needs_pages_read(planned.plan, replace(asking, among=planned.plan.among)):
        return planned
    asking.among = _files_meant(asking.copy())
    question = _without_file_names(asked)
    is_summary = not asked.choices and asks_summary(question)
    may_refuse = planned.plan is None and not asked.choices and not is_summary
    if may_refuse and _combines_bills(asking):
        return planned._replace(is_refused=True)
    if not _is_searched(asking, planned.prose and not is_summary, is_summary):
        return planned._replace(is_refused=may_refuse and any(asked.sources) and asking.sentence.has("missingfile"))
    return Planned(Plan("summary" if is_summary else "find", value=Check(question, "text"), among=asking.among))


def _needs_pages_read(plan: Plan, asking: Asking) -> bool:
    """Whether the plan would put to every page a question whose answer is written on one."""
    question = asking.setting.asked.question
    if plan.operator == "answer" or (plan.operator == "lookup" and not plan.conditions):
        return asking.is_about_documents
    if not asking.is_about_one_document or plan.per == "page" or plan.columns:
        return False
    if plan.operator == "sum" and plan.values[0].kind == "count" and not plan.among:
        is_pictured = asks_about_looks(question) and not parts_named(question)
        return not is_pictured and asking.look_like_print()
    if plan.operator == "best":
        return (
            asking.setting.form != "images"
            and not asking.sentence.has("image&!content")
            and asking.sentence.has("^ what")
        )
    return plan.operator == "each" and plan.values[0].kind in ("text", "number", "date") and not plan.conditions


def _combines_bills(asking: Asking) -> bool:
    """No one page holds such an answer, so a search would give one bill's figure for that of all."""
    files = [file for file in asking.setting.files if file[0] in asking.numbers]
    are_short = len(files) > 1 and all(len(file) <= MOST_BILL_PAGES for file in files)
    combines = asking.sentence.has("spend|total|sum|mean|high|low|difference|per|each|bill&plural|howmuch .* me")
    is_seen = bool(_TOGETHER.search(asking.setting.asked.question)) and not asking.sentence.has("spend|total|howmuch")
    return are_short and combines and not is_seen and is_about_bills(asking) and asking.look_like_print()


def _is_searched(asking: Asking, is_prose: bool, is_summary: bool) -> bool:
    asked, count = asking.setting.asked, len(asking.numbers)
    if count <= _MOST_COMPARED and (is_prose or (count > 1 and _TOGETHER.search(asked.question))):
        return False
    if any(map(asking.setting.is_page, asking.numbers)):
        return True
    if asked.choices:
        return count > MAX_IMAGES
    if count > _MOST_IN_VIEW:
        return True
    is_lookup = len(asked.question.split()) <= _MOST_WORDS and bool(_LOOKS_UP.match(asked.question))
    return (is_lookup or is_summary) and asking.look_like_print()


def _files_meant(asking: Asking) -> tuple[int, ...]:
    """Whole files, since a page's printed number may not be its place. Empty means all."""
    named = {number for _, _, numbers in asking.setting.asked.files_named() for number in numbers}
    with suppress(NoPlanError):
        take_places(asking)
        named = set(asking.among)
    files = [file for file in asking.setting.files if named.intersection(file)]
    return tuple(number for file in files for number in file) if len(files) < len(asking.setting.files) else ()


def _without_file_names(asked: TextQuestion) -> str:
    question = asked.question
    for start, end, numbers in reversed(asked.files_named()):
        page = re.search(r"(?i)(?:page|p\.|seite|p[aá]gina)[ =]?(\d+)", question[start:end])
        question = question[:start] + (f"page {page[1]}" if page and not numbers[1:] else "the file") + question[end:]
    return question
