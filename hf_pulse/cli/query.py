"""Measure typed columns in every file, and combine them with one SQL query."""

import argparse
import json

from ..api.kept import table_among
from ..api.pulse import query_plan
from ..inputs.files.listing import list_images
from ..inputs.files.names import require_present
from ..measuring.plans.saved import plan_file
from .common.answers import add_output_arguments, deliver, require_outputs, show_notes
from .common.arguments import (
    add_cache_argument,
    add_column_argument,
    add_model_arguments,
    add_reading_arguments,
    add_server_arguments,
    pulse_from,
    require_model_arguments,
)
from .table import table_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, a folder, a URL, or a saved table")
    add_column_argument(parser)
    parser.add_argument(
        "--sql",
        required=True,
        help="one SELECT on the table files, which has your columns and image, source, name, page, seconds and taken",
    )
    parser.add_argument("--per", choices=("file", "page"), help="a row for each file, or for each page and frame")
    parser.add_argument("--plan-only", action="store_true", help="check the query, and print it as a plan file")
    add_output_arguments(parser)
    add_reading_arguments(parser)
    add_model_arguments(parser)
    add_server_arguments(parser)
    add_cache_argument(parser)


def run(arguments: argparse.Namespace) -> None:
    table = table_from(path, arguments) if (path := table_among(arguments.sources)) else None
    plan = (
        table.plan(arguments.column, arguments.sql)
        if table
        else query_plan(arguments.column, arguments.sql, arguments.per)[0]
    )
    require_model_arguments(arguments)
    require_outputs(arguments, [])
    require_present(arguments.sources)
    if arguments.plan_only:
        print(json.dumps(plan_file(plan, {}), indent=2))
        return
    show_notes(images := table.listing if table else list_images(arguments.sources, arguments.fps))
    if table:
        result = table.ask(arguments.sql, plan)
    else:
        result = pulse_from(arguments).query(images, arguments.column, arguments.sql, per=arguments.per, progress=True)
    deliver([arguments.sql], [result], images, [], arguments)
