"""Search a method's options on labelled questions, report on a held-out part, and save the config."""

import argparse
import json
import re
from typing import Any

from ..evaluation.tables import markdown_table
from ..extras import require
from ..methods.options import configure, option_names, reconfigure
from ..methods.table import DEFAULT_METHOD, METHODS
from ..settings import read_value
from .common.arguments import (
    add_cache_argument,
    add_config_arguments,
    add_model_arguments,
    assignment,
    cache_from,
    config_from,
    finish_import,
    load,
    progress,
    require_model_arguments,
    require_paths,
)
from .common.outputs import replacing, require_writable, require_writable_folder

_COMMA = re.compile(r',(?=(?:[^"]*"[^"]*")*[^"]*$)')  # outside quotes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("questions", metavar="QUESTIONS", help="a JSON Lines or CSV file")
    tunable = list(filter(option_names, METHODS))
    parser.add_argument("--method", choices=tunable, default=DEFAULT_METHOD, help="default: %(default)s")
    parser.add_argument("--output", default="pulse_config.json", metavar="FILE", help="default: %(default)s")
    parser.add_argument(
        "--try", dest="tried", action="append", default=[], metavar="FIELD=A,B", help="search only these"
    )
    parser.add_argument(
        "--held-out", type=float, default=0.5, help="the share kept for the report (default: %(default)s)"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--journal", default="pulse_journal", metavar="FOLDER", help="lets a search resume")
    parser.add_argument("--json", action="store_true")
    add_model_arguments(parser)
    add_cache_argument(parser)
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require_paths(arguments.questions)
    require_model_arguments(arguments)
    require_writable(config=arguments.output)
    require_writable_folder(arguments.journal)
    method = configure(arguments.method, config_from(arguments))
    tried = {name: list(map(read_value, _COMMA.split(values))) for name, values in map(assignment, arguments.tried)}
    for name, values in tried.items():
        for value in values:
            reconfigure(method, {name: value})  # refuses a bad one
    require("scipy", "stats")

    finish_import()
    from ..evaluation.question_file import read_questions
    from ..evaluation.runner import Runner
    from ..evaluation.tuning import candidates_for, split, tune
    from ..models.backend import Backend

    candidates = dict(tried or candidates_for(method.config))
    if arguments.method == "plan_focus":
        candidates.pop("gate_strength", None)
    search, held_out = split(read_questions(arguments.questions), arguments.held_out, arguments.seed)
    options = {"max_new_tokens": arguments.max_new_tokens} if arguments.max_new_tokens else {}
    runner = Runner(Backend(*load(arguments), cache_from(arguments)), method, arguments.journal, options=options)
    best, report = tune(runner, search, held_out, candidates)
    try:
        print(json.dumps(report) if arguments.json else _summary(report))
    finally:  # a closed pipe loses no file
        with replacing("config", arguments.output) as draft:
            best.config.save(draft)
    progress(f"Saved {arguments.output}; use it with --method {arguments.method} --config {arguments.output}")


def _summary(report: dict[str, Any]) -> str:
    rows = [[trial["change"], f"{trial['accuracy']:.1f}", f"{trial['truncated']:.1f}"] for trial in report["trials"]]
    head = ["change to the best so far", f"accuracy on {report['searched_on']} questions", "truncated %"]
    summary = "\n\nOn {samples} held-out questions: {start:.1f} before, {tuned:.1f} tuned; "
    summary += "{gain:+.1f} [{low:+.1f}, {high:+.1f}], p={p:.2g}"
    return markdown_table(head, rows) + summary.format(**report["held_out"])
