"""Questions that no checks can answer, about more than a model can take in: they are searched for, or summarised."""

from contextlib import suppress

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.chat import MAX_IMAGES
from ..documents.mentions import parts_named
from ..documents.ranking import asks_about_looks
from ..documents.summary import asks_summary
from ..plans.checks import Check
from ..plans.plan import Plan, Planned
from .planner import draft_of
from .rules.draft import Draft, NoPlanError, Survey
from .rules.places import take_places

_MOST_IN_VIEW, _MOST_COMPARED = 20, 8
_MOST_WORDS = 25  # a longer question about a picture is a problem to solve, and not a thing to look up
_TOGETHER = "compare|differ|difference|like&!fit|both|common"
_LOOKS_UP = "^ (stop|so)* (which|who|when|howmuch|howmany|howlong)"


def with_search(asked: TextQuestion, planned: Planned, survey: Survey) -> Planned:
    """Give `planned`, unless finding and reading is the better way."""
    draft = draft_of(asked, survey)
    if draft.files.clips or not asked.numbers or planned.is_refused:
        return planned
    if planned.plan and not _needs_pages_read(planned.plan, draft):
        return planned
    draft.among, question = _files_meant(draft.copy()), _without_file_names(draft)
    is_summary = not asked.choices and asks_summary(question)
    if not _is_searched(draft, planned.prose, is_summary):
        return planned
    return Planned(Plan("summary" if is_summary else "find", value=Check(question, "text"), among=draft.among))


def _needs_pages_read(plan: Plan, draft: Draft) -> bool:
    """Say whether the plan would put to every page a question whose answer is written on one."""
    files, question = draft.files, draft.asked.question
    numbers = sorted(set(draft.numbers).intersection(plan.among or draft.numbers).difference(plan.without))
    if plan.operator == "answer" or (plan.operator == "lookup" and not plan.conditions):
        return files.are_documents(numbers)
    if not files.is_one_document(numbers) or plan.per == "page" or plan.columns:
        return False
    if plan.operator == "sum" and plan.values[0].kind == "count" and not plan.among:
        return (bool(parts_named(question)) or not asks_about_looks(question)) and draft.are_print()
    return plan.operator == "each" and plan.values[0].kind in ("text", "number", "date") and not plan.conditions


def _files_meant(draft: Draft) -> tuple[int, ...]:
    """Give the images of the files that a question names, or none if it means all. A page stands for its file."""
    named = set(draft.images_of("byname"))
    with suppress(NoPlanError):
        take_places(draft)
        named = set(draft.among)
    files = [file for file in draft.files.groups if named.intersection(file)]
    return tuple(number for file in files for number in file) if files != draft.files.groups else ()


def _is_searched(draft: Draft, is_prose: bool, is_summary: bool) -> bool:
    count, sentence = len(draft.numbers), draft.sentence
    if count <= _MOST_COMPARED and ((is_prose and not is_summary) or (count > 1 and sentence.has(_TOGETHER))):
        return False
    if any(number in draft.files.pages for number in draft.numbers):
        return True
    if draft.asked.choices or count > _MOST_IN_VIEW:
        return not draft.asked.choices or count > MAX_IMAGES
    is_lookup = len(draft.asked.question.split()) <= _MOST_WORDS and sentence.has(_LOOKS_UP)
    return (is_lookup or is_summary) and draft.are_print()


def _without_file_names(draft: Draft) -> str:
    question, files = draft.asked.question, draft.files
    for start, end, (first, *others) in reversed(draft.asked.files_named()):
        is_page = first in files.pages and not others and [first] not in files.groups
        question = question[:start] + (f"page {files.pages[first]}" if is_page else "the file") + question[end:]
    return question
