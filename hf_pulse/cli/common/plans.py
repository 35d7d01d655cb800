"""`ask --plan-only` and `ask --plan FILE`: seeing a plan as data, and running one that was edited."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from ...inputs.questions.question import Question
from ...measuring.plans.plan import Plan
from ...measuring.plans.saved import as_plan, images_of, plan_file
from ...measuring.plans.templates import as_query
from ...measuring.query.files import checked_statement
from ...measuring.reporting.terminal import on_one_line
from ...measuring.running.pipeline import sources_of
from ...measuring.sources.texts import Texts
from ...methods.measured.tasks import task_for
from ...settings import read_json
from .arguments import cache_from, progress


def add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    plans = parser.add_mutually_exclusive_group()
    plans.add_argument(
        "--plan-only", action="store_true", help="print the plan's columns and query as JSON, and load no model"
    )
    plans.add_argument("--plan", metavar="FILE", help="run this plan, such as one from --plan-only that you edited")


def plan_from(arguments: argparse.Namespace, config: Any) -> Plan | None:
    """config: the method's. Whatever is wrong with the two flags is refused here."""
    if (arguments.plan or arguments.plan_only) and not getattr(config, "measures", False):
        raise ValueError(f"only measured focus runs a plan, not --method {arguments.method}")
    if arguments.plan_only and config.planner == "model":
        raise ValueError("--plan-only loads no model; the model's plan is in the output of --json")
    if not arguments.plan:
        return None
    if arguments.question[1:]:
        raise ValueError("--plan goes with one question")
    try:
        if (plan := as_plan(read_json(arguments.plan))).sql:
            checked_statement(plan.sql, plan.columns)
        return plan
    except (TypeError, ValueError) as error:
        raise ValueError(f"{arguments.plan} is not a plan: {error}") from error


def print_plans(questions: Sequence[Question], arguments: argparse.Namespace) -> None:
    """One question's plan is laid out for editing. Several take a line each, with null where there is none."""
    pages = Texts(questions[0].images, cache := cache_from(arguments))
    try:
        for question in questions:
            task, written = task_for(question.asked(), None, pages), None
            progress(on_one_line(task.planned.line))
            if plan := task.planned.plan:
                sources = sources_of(task.asked)
                checked = [sources[number] for number in images_of(plan, sources)[0]]
                written = plan_file(as_query(plan, checked, bool(task.options)) or plan, sources)
            print(json.dumps(written, indent=None if questions[1:] else 2))
    finally:
        cache.flush()
