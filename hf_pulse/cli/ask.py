"""Answer questions about images, documents and videos."""

import argparse
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..inputs.files.images import Listing, list_images, require_present
from ..inputs.questions.asked import refers_by_position
from ..inputs.questions.question import Question
from ..measuring.reporting.measurements import measurement_rows
from ..measuring.reporting.terminal import answer_lines, on_one_line, path_line
from ..measuring.tables.spreadsheet import write_csv
from ..methods.options import configure, with_adapter
from ..methods.served.method import require_served
from ..methods.table import DEFAULT_METHOD, METHODS
from .common import (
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
from .outputs import replacing, require_writable, write_report
from .plans import add_plan_arguments, plan_from, print_plans
from .report import report

if TYPE_CHECKING:
    from ..inputs.answers.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file, a folder or a URL")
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
    printed = parser.add_mutually_exclusive_group()
    printed.add_argument(
        "--json", action="store_true", help="print a line of JSON for each question, and stream to standard error"
    )
    printed.add_argument("--paths", action="store_true", help="print only the files that the answer points at")
    parser.add_argument("-0", "--null", action="store_true", help="as --paths, with a NUL after each, for xargs -0")
    parser.add_argument("--csv", metavar="FILE", help="write each image's measurements")
    parser.add_argument("--html", metavar="FILE", help="write a page with the answer and what it rests on")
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
    if arguments.null and arguments.json:
        raise ValueError("-0 prints paths, so it does not go with --json")
    arguments.paths |= arguments.null
    questions, trace_files = arguments.question, _trace_files(arguments)
    arguments.method, config = with_adapter(arguments.method, config_from(arguments), arguments.adapter)
    method = configure(arguments.method, config)
    plan = plan_from(arguments, method.config)
    require_model_arguments(arguments)
    if is_served := arguments.server is not None:
        require_served(method, arguments.trace)
    for path in (arguments.trace, *trace_files):
        require_writable(report=arguments.html, trace=path, table=arguments.csv)
    require_present(arguments.images)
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
    for note in images.notes:
        progress(f"note: {on_one_line(note)}")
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
    try:
        for question, result in zip(questions, results, strict=True):
            if is_served:
                print("\n".join(map(on_one_line, result.text.split("\n"))), file=stream)
            _print(result, question if questions[1:] else None, images, arguments)
        if arguments.paths:
            _print_paths(results, arguments.null)
    finally:  # a closed pipe loses no file
        _write(results, trace_files, images, arguments)


def _trace_files(arguments: argparse.Namespace) -> list[Path]:
    """Several questions' traces are numbered: `t.json` stands for `t.1.json`, `t.2.json` and so on."""
    if not arguments.trace:
        return []
    path, count = Path(arguments.trace), len(arguments.question)
    return [path] if count == 1 else [path.parent / f"{path.stem}.{n}{path.suffix}" for n in range(1, count + 1)]


def _print(result: "Result", question: str | None, images: Listing, arguments: argparse.Namespace) -> None:
    """question: given if it is one of several."""
    show = progress if arguments.json or arguments.paths else partial(print, flush=True)
    if question is not None:
        show(f"\nQuestion: {question}")
    for note in result.notes:
        if note not in images.notes:
            progress(f"note: {on_one_line(note)}")
    if result.confidence is not None:
        progress(f"Confidence: {result.confidence:.2f}")
    for number in result.shortlist or ():
        progress(f"Image {number}: {images[number - 1]}")
    if arguments.json:
        print(json.dumps(result.to_dict() if question is None else {"question": question, **result.to_dict()}))
    else:
        show("\n".join(answer_lines(result, with_files=not arguments.paths)))
    if arguments.paths and result.images is None:
        progress("note: this answer points at no files")


def _print_paths(results: "list[Result]", null: bool) -> None:
    named = (result.sources[number - 1] for result in results for number in result.images or ())
    paths = list(dict.fromkeys(source or "(in memory)" for source in named))
    sys.stdout.writelines(f"{path}\0" if null else f"{path_line(path)}\n" for path in paths)
    if not null and any(path_line(path) != path for path in paths):
        progress("note: a name with a line break or a control character is quoted; -0 prints it as it is")


def _write(results: "list[Result]", trace_files: list[Path], images: Listing, arguments: argparse.Namespace) -> None:
    """One file's failure does not cost the others."""
    failures: list[str] = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except (ValueError, OSError) as error:
            failures.append(str(error))

    if arguments.csv:
        with attempt(), replacing("table", arguments.csv) as draft:
            write_csv(measurement_rows(arguments.question, results), draft)
    for result, path in zip(results, trace_files, strict=False):
        if result.trace is not None:
            with attempt(), replacing("trace", path) as draft:
                result.trace.save(draft)
    if arguments.html:
        with attempt():
            write_report(report(arguments.question, results, images, arguments.choice or ()), arguments.html)
    if failures:
        raise ValueError("; ".join(failures))
