"""`ask --plan-only` and `ask --plan FILE`: seeing a plan as data, and running one that was edited."""

import argparse
import json
from collections.abc import Sequence
from typing import Any

from ..inputs.questions.question import Question
from ..measuring.plans.plan import Plan
from ..measuring.plans.saved import as_plan, plan_as_dict
from ..measuring.reporting.terminal import on_one_line
from ..settings import read_json
from .common import cache_from, finish_import, progress


def add_plan_arguments(parser: argparse.ArgumentParser) -> None:
    plans = parser.add_mutually_exclusive_group()
    plans.add_argument("--plan-only", action="store_true", help="print the plan as JSON, and load no model")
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
        return as_plan(read_json(arguments.plan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{arguments.plan} is not a plan: {error}") from error


def print_plans(questions: Sequence[Question], arguments: argparse.Namespace) -> None:
    """One question's plan is laid out for editing. Several take a line each, with null where there is none."""
    finish_import()
    from ..measuring.planning.by_rules import read
    from ..measuring.sources.texts import Texts
    from ..methods.measured.tasks import task_for

    pages = Texts(questions[0].images, cache := cache_from(arguments))
    try:
        for question in questions:
            planned = task_for(question.asked(), read, None, pages).planned
            progress(on_one_line(planned.line))
            print(json.dumps(plan_as_dict(planned.plan), indent=None if questions[1:] else 2))
    finally:
        cache.flush()
