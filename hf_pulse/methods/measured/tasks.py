"""From a question to what is to be measured."""

from ...generation.focus.config import PulseFocusConfig
from ...inputs.questions.asked import TextQuestion
from ...inputs.questions.clips import clips_of
from ...measuring.capable.planning import ModelPlanError, plan_by_model
from ...measuring.engines.protocol import Engine
from ...measuring.planning.options import read_options
from ...measuring.planning.planner import plan_for
from ...measuring.planning.searches import with_search
from ...measuring.plans.plan import Plan, Planned
from ...measuring.reading.survey import PageSurvey
from ...measuring.running.answer import Task
from ...measuring.sources.texts import Pages


def task_for(
    asked: TextQuestion,
    plan: Plan | None,
    pages: Pages,
    engine: Engine | None = None,
    config: PulseFocusConfig | None = None,
) -> Task:
    """`plan` is the caller's own, if any. Otherwise a capable model plans, and the rules do so for any other."""
    asked = asked.with_choices_apart()
    planned = Planned(plan) if plan else None
    planner = config.planner if config else "reader"
    if not planned and engine and config and (planner == "model" or (planner == "auto" and config.capable)):
        try:
            planned = plan_by_model(asked, engine, pages)
        except ModelPlanError as failure:
            planned = Planned(None, reason=str(failure), is_refused=True) if planner == "model" else None
    planned = planned or with_search(asked, plan_for(asked, survey := PageSurvey(pages)), survey)
    if planned.plan is None:
        return Task(asked, planned)
    clips = clips_of(asked.numbers, asked.sources)
    return Task(asked, planned, read_options(asked.with_files_numbered(), clips))
