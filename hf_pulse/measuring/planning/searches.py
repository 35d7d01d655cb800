"""Questions that no checks can answer, about more than a model can take in: they are searched for, or summarised."""

import unicodedata

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.chat import MAX_IMAGES
from ..documents.mentions import parts_named
from ..documents.ranking import asks_about_looks
from ..documents.summary import asks_summary
from ..plans.checks import Check
from ..plans.plan import Plan, Planned
from .files import Files, Survey
from .planner import files_meant
from .words.tagging import tagged

_MOST_IN_VIEW, _MOST_COMPARED = 20, 8
_MOST_WORDS = 25  # a longer question about a picture is a problem to solve, and not a thing to look up
_TOGETHER = "compare|differ|difference|like&!fit|both|common"
_LOOKS_UP = "^ (stop|so)* (which|who|when|howmuch|howmany|howlong)"


def with_search(asked: TextQuestion, planned: Planned, survey: Survey) -> Planned:
    """Give `planned`, unless finding and reading is the better way."""
    asked, files = asked._replace(question=unicodedata.normalize("NFC", asked.question)), Files(asked)
    if files.clips or not asked.numbers or planned.is_refused:
        return planned
    if planned.plan and not _needs_pages_read(planned.plan, asked, files, survey):
        return planned
    among, question = files_meant(asked), _without_file_names(asked, files)
    is_summary = not asked.choices and asks_summary(question)
    if not _is_searched(asked._replace(numbers=among or asked.numbers), files, survey, planned.prose, is_summary):
        return planned
    return Planned(Plan("summary" if is_summary else "find", value=Check(question, "text"), among=among))


def _needs_pages_read(plan: Plan, asked: TextQuestion, files: Files, survey: Survey) -> bool:
    """Say whether the plan would put to every page a question whose answer is written on one."""
    numbers = sorted(set(asked.numbers).intersection(plan.among or asked.numbers).difference(plan.without))
    if plan.operator == "answer" or (plan.operator == "lookup" and not plan.conditions):
        return files.are_documents(numbers)
    if not files.is_one_document(numbers) or plan.per == "page" or plan.columns:
        return False
    if plan.operator == "sum" and plan.values[0].kind == "count" and not plan.among:
        is_pictured = asks_about_looks(asked.question) and not parts_named(asked.question)
        return not is_pictured and survey.are_print(numbers)
    return plan.operator == "each" and plan.values[0].kind in ("text", "number", "date") and not plan.conditions


def _is_searched(asked: TextQuestion, files: Files, survey: Survey, is_prose: bool, is_summary: bool) -> bool:
    count, sentence = len(asked.numbers), tagged(asked.question)
    if count <= _MOST_COMPARED and ((is_prose and not is_summary) or (count > 1 and sentence.has(_TOGETHER))):
        return False
    if any(number in files.pages for number in asked.numbers):
        return True
    if asked.choices:
        return count > MAX_IMAGES
    if count > _MOST_IN_VIEW:
        return True
    is_lookup = len(asked.question.split()) <= _MOST_WORDS and sentence.has(_LOOKS_UP)
    return (is_lookup or is_summary) and survey.are_print(asked.numbers)


def _without_file_names(asked: TextQuestion, files: Files) -> str:
    question = asked.question
    for start, end, numbers in reversed(asked.files_named()):
        is_page = numbers[0] in files.pages and list(numbers) not in files.groups and not numbers[1:]
        question = question[:start] + (f"page {files.pages[numbers[0]]}" if is_page else "the file") + question[end:]
    return question
