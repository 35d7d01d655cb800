"""Compare whole runs, overall and by subtask, with paired intervals and McNemar's test."""

import argparse
import json

from ..evaluation.scoring.judge import Judge
from .common.arguments import require_paths


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a journal, or a folder with journals under it")
    parser.add_argument("--baseline", help="a run's name or a method; default: cot, else direct, else the oldest run")
    parser.add_argument("--rescore", action="store_true", help="read and score the saved replies with today's rules")
    add_judge_arguments(parser)
    parser.add_argument("--json", action="store_true")


def add_judge_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--judge", metavar="URL", help="an OpenAI-compatible API that scores answers in prose")
    parser.add_argument("--judge-model", metavar="NAME", help="the model to ask there")


def judge_from(arguments: argparse.Namespace) -> Judge | None:
    if bool(arguments.judge) != bool(arguments.judge_model):
        raise ValueError("--judge and --judge-model go together")
    return Judge(arguments.judge, arguments.judge_model) if arguments.judge else None


def run(arguments: argparse.Namespace) -> None:
    judge = judge_from(arguments)
    require_paths(*arguments.runs)

    from ..evaluation.comparison import compare
    from ..evaluation.marking import judged, rescored
    from ..evaluation.runs import read_runs
    from ..evaluation.tables import to_markdown

    runs = read_runs(arguments.runs)
    runs = rescored(runs) if arguments.rescore else runs
    tables = compare(judged(runs, judge) if judge else runs, arguments.baseline)
    print(json.dumps(tables) if arguments.json else to_markdown(tables))
