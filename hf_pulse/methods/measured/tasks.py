"""From a question to what is to be measured."""

from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.clips import clips_of
from ...measuring.planning.by_rules import Reader
from ...measuring.planning.options import read_options
from ...measuring.planning.planner import plan_for
from ...measuring.planning.searches import with_search
from ...measuring.plans.plan import Plan, Planned
from ...measuring.query.outcome import Task
from ...measuring.sources.texts import Pages


def task_for(asked: TextQuestion, reader: Reader, plan: Plan | None, pages: Pages) -> Task:
    """plan: the caller's own, if any."""
    asked = asked.with_choices_apart()
    planned = Planned(plan) if plan else with_search(asked, plan_for(asked, reader, pages), pages)
    if planned.plan is None:
        return Task(asked, planned)
    clips = clips_of(asked.numbers, asked.sources)
    return Task(asked, planned, read_options(asked.with_files_numbered().choices, asked.numbers, clips))
