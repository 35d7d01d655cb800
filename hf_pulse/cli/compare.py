"""Compare finished runs, overall and by subtask, with paired intervals and McNemar's test."""

import argparse
import json

from ..evaluation.comparison import compare, to_markdown
from ..evaluation.journal import journal_files, read_records


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="a journal, or a folder with journals under it")
    parser.add_argument("--baseline", help="default: cot, else direct, else the oldest run")
    parser.add_argument("--json", action="store_true")


def run(arguments: argparse.Namespace) -> None:
    tables = compare(read_records(journal_files(arguments.runs)), arguments.baseline)
    print(json.dumps(tables) if arguments.json else to_markdown(tables))
