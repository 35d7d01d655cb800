"""From a question to what is to be measured."""

from ...engines.texts import Pages
from ...measuring.outcome import Task
from ...planning.options import read_options
from ...planning.planner import plan_for
from ...planning.reader import Reader
from ...planning.searches import with_search
from ...questions.asked import Asked
from ...questions.clips import clips_of
from ...questions.plan import Plan, Planned


def task_for(asked: Asked, reader: Reader, plan: Plan | None, pages: Pages) -> Task:
    """plan: the caller's own, if any."""
    asked = asked.with_choices_apart()
    planned = Planned(plan) if plan else with_search(asked, plan_for(asked, reader, pages), pages)
    if planned.plan is None:
        return Task(asked, planned)
    clips = clips_of(asked.numbers, asked.sources)
    return Task(asked, planned, read_options(asked.with_files_numbered().choices, asked.numbers, clips))
