"""Run lmms-eval with this package's tasks, for one or more methods. Other options are passed on to it."""

import argparse
import contextlib
import json
import os
import sys
from importlib.resources import files
from pathlib import Path
from typing import Any

from ..extras import require
from ..harness.manifests import MODELS
from ..methods.options import configure, option_names
from ..methods.served import require_served
from ..methods.table import METHODS
from ..models.adapters import model_for
from ..settings import read_json, refuse_unknown
from .common.arguments import (
    add_adapter_argument,
    add_server_arguments,
    finish_import,
    progress,
    require_paths,
    require_server_arguments,
)
from .common.outputs import require_writable_folder
from .compare import add_judge_arguments, judge_from

NAME = "eval"


def tasks_path() -> str:
    return str(files("lmms_tasks"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", help=f"a checkpoint, or one of: {', '.join(MODELS)}")
    parser.add_argument("--model-args", "--model_args", default="", metavar="NAME=VALUE,...")
    parser.add_argument(
        "--methods",
        "--method",
        action="extend",
        nargs="+",
        help="default: cot,pulse; with --server, direct,pulse_measured; with --adapter, pulse",
    )
    parser.add_argument("--tasks", help="separated by commas (default: pulse_needles, or pulse_local with --questions)")
    parser.add_argument("--output", "--output_path", default="runs", metavar="FOLDER", help="default: %(default)s")
    parser.add_argument("--batch-size", "--batch_size", default="auto", help="default: 16 on a GPU, and else 1")
    parser.add_argument("--config", metavar="FILE", help="a saved config, for the methods that it fits")
    parser.add_argument("--trace", action="store_true", help="record attention, for `hf-pulse analyze`")
    parser.add_argument("--questions", metavar="FILE", help="the questions of pulse_local")
    parser.add_argument("--data", metavar="FOLDER", help="local copies of the benchmarks")
    parser.add_argument("--coco", metavar="FOLDER", help="for pulse_visual_haystacks and pulse_kinds")
    add_adapter_argument(parser)
    add_server_arguments(parser)
    add_judge_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require_paths(arguments.questions, arguments.data, arguments.coco, arguments.config)
    require_writable_folder(arguments.output)
    refuse_unknown(_listed(arguments.methods or []), METHODS, "method")
    require_server_arguments(arguments)
    arguments.model = model_for(arguments.model, arguments.adapter)
    for method in _listed(arguments.methods or ["direct"]) if arguments.server else ():
        require_served(configure(method), arguments.trace)
    judge = judge_from(arguments)

    finish_import()
    from ..evaluation.comparison import compare
    from ..evaluation.marking import judged
    from ..evaluation.question_file import read_questions
    from ..evaluation.runs import read_runs
    from ..evaluation.tables import to_markdown

    if arguments.questions:
        read_questions(arguments.questions)  # a fault in it is reported before anything slow
    if judge:
        judge.accepts("What is the capital of France?", "Paris", "Paris")  # likewise
    with contextlib.redirect_stdout(sys.stderr):  # it binds its log to standard output as it is imported
        command = require("lmms_eval.__main__", "eval")
    for name in ("questions", "data", "coco"):
        if (path := getattr(arguments, name)) is not None:
            os.environ[f"HF_PULSE_{name.upper()}"] = str(Path(path).expanduser().resolve(strict=True))
    given = require("lmms_eval.utils", "eval").simple_parse_args_string(arguments.model_args)
    given = {
        "journal": os.path.join(arguments.output, "journal"),
        "trace": arguments.trace,
        "do_image_splitting": "auto",
        **{name: value for name in ("server", "concurrency", "adapter") if (value := getattr(arguments, name))},
        **given,
    }
    if arguments.model not in MODELS:
        given.setdefault("pretrained", arguments.model)
    usual = "direct,pulse_measured" if "server" in given else "pulse" if "adapter" in given else "cot,pulse"
    methods = _listed(arguments.methods or [given.get("method", usual)])
    tasks, failures = arguments.tasks or ("pulse_local" if arguments.questions else "pulse_needles"), []
    for method, model_args in _by_method(methods, given, arguments.config).items():
        options = {
            "--model": arguments.model if arguments.model in MODELS else "pulse_hf",
            "--model_args": ",".join(f"{name}={_quoted(value)}" for name, value in model_args.items()),
            "--tasks": tasks,
            "--include_path": tasks_path(),
            "--batch_size": arguments.batch_size,
            "--output_path": os.path.join(arguments.output, method),
        }
        results = _evaluate(command, [*(word for pair in options.items() for word in pair), *arguments.passed_on])
        if results is not None:
            progress(require("lmms_eval.utils", "eval").make_table(results))
            failures += [
                f"{method} on {task}" for task, row in results["results"].items() if row.get("failed,none") == 100
            ]
    if os.environ.get("RANK", "0") != "0":
        return
    runs = read_runs([given["journal"]])
    records = [record for one in runs for record in one.records]
    if failures or all(record.error for record in records):
        first = next((record.error for record in reversed(records) if record.error), None)
        where = f" for {', '.join(failures)}" if failures else ""
        raise ValueError(f"every sample failed{where}; the last: {first}")
    runs = judged(runs, judge) if judge else runs
    try:
        print(to_markdown(compare(runs)))
    except ValueError as error:  # the evaluation itself succeeded
        progress(f"No comparison: {error}")


def _listed(words: list[str]) -> list[str]:
    return [name.strip() for name in ",".join(words).split(",") if name.strip()]


def _evaluate(command: Any, words: list[str]) -> Any:
    """lmms-eval's own `main` swallows a failure and exits with 0, so the function under it is called."""
    before, sys.argv = sys.argv, ["lmms-eval", *words]
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return command.cli_evaluate_single(command.parse_eval_args()[1])[0]
    finally:
        sys.argv = before


def _by_method(methods: list[str], given: dict[str, Any], config: str | None) -> dict[str, dict[str, Any]]:
    """Gives each method its model arguments. A config or a field goes to the methods that it fits, and must fit one."""
    from ..harness.arguments import config_fields

    refuse_unknown(methods, METHODS, "method")
    given = given | ({"config": config} if config else {})
    saved = read_json(given["config"]) if "config" in given else {}
    chosen = {}
    for method in methods:
        kind = type(METHODS[method].config).__name__
        fits = bool(saved) and saved.get("type", kind) == kind and kind != "Settings"
        wraps = "answer_with" in option_names(method)
        answering = {name: value for name, value in given.items() if wraps and name.endswith("answer_with")}
        inner = configure(method, (saved if fits else {}) | answering).inner
        own = {*option_names(method), *(option_names(inner.name) if inner else ())}
        own |= {"config"} if fits else set()
        chosen[method] = {
            name: value for name, value in given.items() if name in own or name not in config_fields() | {"config"}
        }
        chosen[method]["method"] = method
    if unused := set(given).difference(*chosen.values()):
        raise ValueError(f"{', '.join(sorted(unused))} fits none of the methods {', '.join(methods)}")
    return chosen


def _quoted(value: Any) -> str:
    """lmms-eval splits model arguments at commas outside quotes."""
    needs_quotes = isinstance(value, str) and value[:1] not in ("{", '"', "'") and any(mark in value for mark in ",'")
    return json.dumps(value, ensure_ascii=False) if needs_quotes else str(value)
