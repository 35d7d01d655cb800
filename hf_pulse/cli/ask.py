"""Answer one question about some images."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ..questions.images import list_images, require_present
from ..questions.question import Question
from . import names
from .common import (
    add_config_arguments,
    add_model_arguments,
    config_from,
    finish_import,
    load,
    progress,
    require_model_arguments,
    streamer_to,
)
from .outputs import require_writable, write_table

if TYPE_CHECKING:
    from ..methods.result import Result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", nargs="*", metavar="IMAGE", help="a file, a folder or a URL")
    parser.add_argument("-q", "--question", required=True, help="<image> marks the next image, <image 2> the second")
    parser.add_argument("--method", choices=names.methods(), default=names.DEFAULT_METHOD, help="default: %(default)s")
    parser.add_argument("--choice", action="append", metavar="TEXT", help="an option; repeat it for each")
    parser.add_argument("--several", action="store_true", help="more than one option may be right")
    parser.add_argument("--fps", type=float, default=1.0, help="frames taken from a second of video (default: 1)")
    printed = parser.add_mutually_exclusive_group()
    printed.add_argument("--json", action="store_true", help="print one JSON object, and stream to standard error")
    printed.add_argument("--paths", action="store_true", help="print only the files that the answer points at")
    parser.add_argument("--csv", metavar="FILE", help="write each image's measurements")
    parser.add_argument("--html", metavar="FILE", help="write a report of where the model looked")
    parser.add_argument("--trace", metavar="FILE", help="save the trace, for `hf-pulse analyze`")
    add_model_arguments(parser)
    add_config_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    # Whatever can be refused is refused before torch is imported, or else before the model loads.
    config = config_from(arguments)
    require_model_arguments(arguments)
    require_writable(report=arguments.html, trace=arguments.trace, table=arguments.csv)
    require_present(arguments.images)
    images = list_images(arguments.images, arguments.fps)
    Question.create(images, arguments.question, arguments.choice, arguments.several)

    finish_import()
    from ..asking import ask
    from ..backend.prompts import require_image_count
    from ..methods.options import configure

    method = configure(arguments.method, config)
    if arguments.method != "scan" and not getattr(method.config, "measures", False):
        require_image_count(len(images))
    model, processor = load(arguments)
    progress(f"Running {arguments.method}; images: {len(images)} ...")
    result = ask(
        model,
        processor,
        images,
        arguments.question,
        arguments.method,
        arguments.choice,
        trace=bool(arguments.html or arguments.trace),
        config=config,
        streamer=streamer_to(sys.stderr if arguments.json or arguments.paths else sys.stdout, processor),
        progress=True,
        several=arguments.several,
        max_new_tokens=arguments.max_new_tokens,
    )
    for note in result.notes:
        progress(f"note: {note}")
    if result.confidence is not None:
        progress(f"Confidence: {result.confidence:.2f}")
    for number in result.shortlist or ():
        progress(f"Image {number}: {images[number - 1]}")
    _print(result, arguments)
    if arguments.csv:
        write_table(result, arguments.csv)
    if result.trace is not None and arguments.trace:
        result.trace.save(arguments.trace)
    if result.trace is not None and arguments.html:
        Path(arguments.html).write_text(result.trace.to_html(), encoding="utf-8", errors="replace")


def _print(result: "Result", arguments: argparse.Namespace) -> None:
    files = {number: result.sources[number - 1] or "(in memory)" for number in result.images or ()}
    answer = f"Answer: {result.answer or '(none)'}"
    if arguments.json:
        print(json.dumps(result.to_dict()))
    elif arguments.paths:
        progress(answer if result.images is not None else f"{answer}\nnote: this answer points at no files")
        sys.stdout.writelines(f"{path}\n" for path in files.values())
    else:
        print(answer, *(f"Image {number}: {path}" for number, path in files.items()), sep="\n")
