"""Answer questions about images, documents and videos."""

import argparse
import sys
from pathlib import Path

from ..api.kept import table_among
from ..inputs.files.listing import list_images
from ..inputs.files.names import require_present
from ..inputs.questions.asked import refers_by_position
from ..inputs.questions.question import Question
from ..methods.options import configure, with_adapter
from ..methods.served import require_served
from ..methods.table import DEFAULT_METHOD, METHODS
from .common.answers import add_output_arguments, deliver, require_outputs, show_notes
from .common.arguments import (
    add_adapter_argument,
    add_cache_argument,
    add_config_arguments,
    add_model_arguments,
    add_reading_arguments,
    add_server_arguments,
    config_from,
    finish_import,
    progress,
    pulse_from,
    require_model_arguments,
    streamer_to,
)
from .common.plans import add_plan_arguments, plan_from, print_plans
from .table import table_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file, a folder, a URL, or a saved table")
    parser.add_argument(
        "-q",
        "--question",
        action="append",
        required=True,
        help="repeat it for several; <image> marks the next image, <image 2> the second",
    )
    parser.add_argument("--method", choices=list(METHODS), help=f"default: {DEFAULT_METHOD}")
    parser.add_argument(
        "--choice", action="append", metavar="TEXT", help="an option, of every question; repeat it for each"
    )
    parser.add_argument("--several", action="store_true", help="more than one option may be right")
    add_reading_arguments(parser)
    parser.add_argument("--exhaustive", action="store_true", help="check every image, even of a large folder")
    add_plan_arguments(parser)
    add_output_arguments(parser)
    parser.add_argument(
        "--trace", metavar="FILE", help="save the trace, for `hf-pulse analyze`; numbered if there are several"
    )
    add_model_arguments(parser)
    add_adapter_argument(parser)
    add_server_arguments(parser)
    add_cache_argument(parser)
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    # Whatever can be refused is refused before torch is imported, or else before the model loads.
    questions, trace_files = arguments.question, _trace_files(arguments)
    arguments.method, config = with_adapter(arguments.method, config_from(arguments), arguments.adapter)
    method = configure(arguments.method, config)
    plan = plan_from(arguments, method.config)
    require_model_arguments(arguments)
    if is_served := arguments.server is not None:
        require_served(method, arguments.trace)
    require_outputs(arguments, [arguments.trace, *trace_files])
    require_present(arguments.images)
    if path := table_among(arguments.images):
        if arguments.method != DEFAULT_METHOD or arguments.trace or arguments.plan_only:
            raise ValueError("a table is asked without --method, --trace and --plan-only; --json shows the plan")
        show_notes((table := table_from(path, arguments)).listing)
        answers = [table.ask(one, plan, arguments.choice, arguments.several) for one in questions]
        deliver(questions, answers, table.listing, [], arguments)
        return
    images = list_images(arguments.images, arguments.fps, refers_by_position(questions, arguments.choice))
    asked = [Question.create(images, question, arguments.choice, arguments.several) for question in questions]
    if arguments.plan_only:
        print_plans(asked, arguments)
        return

    measures = getattr((method.inner or method).config, "measures", False)
    if not is_served and arguments.method != "scan" and not measures:
        finish_import()
        from ..models.prompting.prompts import require_image_count

        require_image_count(len(images))
    show_notes(images)
    pulse, stream = pulse_from(arguments), sys.stderr if arguments.json or arguments.paths else sys.stdout
    progress(f"Running {arguments.method}; images: {len(images)} ...")
    results = pulse.ask(
        images,
        questions,
        arguments.method,
        choices=arguments.choice,
        # A measured answer's trace costs a replay.
        trace=bool(arguments.trace or (arguments.html and not measures and not is_served)),
        config=config,
        streamer=None if is_served else streamer_to(stream, pulse.processor),
        progress=True,
        plan=plan,
        several=arguments.several,
        exhaustive=arguments.exhaustive,
        max_new_tokens=arguments.max_new_tokens,
    )
    deliver(questions, results, images, trace_files, arguments, with_text=is_served)


def _trace_files(arguments: argparse.Namespace) -> list[Path]:
    """Several questions' traces are numbered: `t.json` stands for `t.1.json`, `t.2.json` and so on."""
    if not arguments.trace:
        return []
    path, count = Path(arguments.trace), len(arguments.question)
    return [path] if count == 1 else [path.parent / f"{path.stem}.{n}{path.suffix}" for n in range(1, count + 1)]
